"""What `fit_path`, `cv_path` and `lars_path` give back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from riata.blocks.lazy import lazy_on_dask
from riata.errors import InputError
from riata.language import tr
from riata.linear.arrays import Floats, Indices
from riata.linear.families.family import Family
from riata.linear.families.registry import family_named
from riata.models import frames, inputs
from riata.models.linear.passages import documented

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def likeliest(scores: Floats) -> Any:
    """Class numbers from linear predictors, whose last axis has the outputs. A single one is the second's log odds."""
    return scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores[..., 0] > 0).astype(int)


@documented
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Path:
    """Fits at falling alphas, as `fit_path`, `ridge_path` and `lars_path` give them.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
    coefs : ndarray of shape (n_alphas, n_features) or (n_alphas, n_classes, n_features)
        In the original units. The middle axis is for a multinomial path's classes, or for several targets.
    intercepts : ndarray of shape (n_alphas,) or (n_alphas, n_classes)
    certificate : ndarray of shape (n_alphas,)
        The largest violation of the optimality conditions, as a share of each alpha.
    explained : ndarray of shape (n_alphas,)
        The share of the null deviance, before any relaxing. For squared error it is R².
    iterations : ndarray of shape (n_alphas,)
        The solver's steps.
    deviations : ndarray of shape (n_features,)
        The columns' standard deviations.
    centers : ndarray of shape (n_features,)
        The columns' means, or 0 with no intercept.
    forced : ndarray of shape (n_features,) or False
        Whether each column goes unpenalised.
    family, power, l1_ratio, standardize
        The options of the fit.
    feature_names : list of str or None
    classes : ndarray or None
        The sorted labels. Binomial coefficients are for the second.

    Examples
    --------
    $diabetes
    >>> path = riata.fit_path(X, y, alphas=[20, 5, 1])
    >>> path
    Path(gaussian, l1_ratio=1, 3 alphas from 20 to 1, up to 7 of 10 columns)
    >>> path.explained.round(2)
    array([0.37, 0.49, 0.51])
    """

    alphas: Floats
    coefs: Floats
    intercepts: Floats
    certificate: Floats
    explained: Floats
    iterations: Indices
    deviations: Floats
    centers: Floats
    forced: Any = False
    family: str = "gaussian"
    power: float | None = None
    l1_ratio: float = 1.0
    standardize: bool = True
    feature_names: list[str] | None = None
    classes: Any = None

    @property
    def _family(self) -> Family:
        return family_named(self.family, power=self.power)

    @property
    def _outputs(self) -> int:
        return self.coefs.shape[1] if self.coefs.ndim > 2 else 1

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.family}, l1_ratio={self.l1_ratio:g}, {len(self.alphas)} alphas from "
            f"{self.alphas[0]:.3g} to {self.alphas[-1]:.3g}, "
            f"up to {self.sizes.max()} of {len(self.deviations)} columns)"
        )

    @property
    def standardized_coefs(self) -> Floats:
        """The change for one standard deviation of each column."""
        return self.coefs * self.deviations

    @property
    def sizes(self) -> Indices:
        """The number of columns in use at each alpha."""
        return self.coefs.reshape(len(self.alphas), -1, len(self.deviations)).any(axis=1).sum(axis=1)

    @property
    def norms(self) -> Floats:
        """The coefficients' size on the scale that is penalised: their L1 norm, or for ridge their L2 norm."""
        coefs = self.standardized_coefs if self.standardize else self.coefs
        return np.linalg.norm(coefs.reshape(len(coefs), -1), 1 if self.l1_ratio else 2, axis=1)

    def at(self, alpha: Any = None, *, norm: Any = None) -> tuple[Floats, Any]:
        """The coefficients and intercept at an alpha, or where `norms` reaches a budget.

        They are interpolated between neighbouring fits, which is exact for `lars_path`.

        Parameters
        ----------
        alpha : float or list of float, optional
            Within the path. A list adds a first axis to the results.
        norm : float or list of float, optional
            In place of `alpha`.

        Returns
        -------
        coefs : ndarray
        intercept : float or ndarray

        Examples
        --------
        >>> import riata
        >>> coefs, intercept = riata.lars_path([[-1], [1]], [1, 5]).at(0.5)
        >>> coefs.round(6), float(intercept)
        (array([1.5]), 3.0)
        """
        given = np.asarray(norm if alpha is None else alpha)
        numbers = given.dtype.kind in "iuf" and given.ndim <= 1 and given.size
        if (alpha is None) == (norm is None) or not numbers or not (given >= 0).all():
            raise InputError("Give either alpha or norm, as one number or a list, 0 or above.")
        # Before the path's start the answer is known only if the penalty has already removed all that it can.
        if alpha is None:
            places, wanted, open_start = self.norms, given, False
        else:
            places, wanted, open_start = -self.alphas, -1.0 * given, not np.any(self.coefs[0] * (self.forced == 0))
        fits = [self._between(places, float(place), open_start) for place in wanted.ravel()]
        if not given.ndim:
            return fits[0]
        return np.array([coefs for coefs, _ in fits]), np.array([intercept for _, intercept in fits])

    def _between(self, places: Floats, wanted: float, open_start: bool) -> tuple[Floats, Any]:
        """The fit where `places`, one for each alpha, first reach `wanted`."""
        first, furthest = places[0], places.max()
        too_early = wanted < first - 1e-12 * abs(first) and not open_start
        too_late = wanted > furthest + 1e-12 * abs(furthest) and self.alphas[-1] > 0
        if too_early or too_late:
            low, high = sorted(np.abs([first, furthest]))
            raise InputError(
                f"The path covers {low:.4g} to {high:.4g}, not {abs(wanted):.4g}. Fit it with more alphas."
            )
        if not first < wanted <= furthest:
            end = 0 if wanted <= first else -1
            return self.coefs[end].copy(), self.intercepts[end].copy()
        after = int(np.argmax(places >= wanted))
        share = (wanted - places[after - 1]) / (places[after] - places[after - 1])
        pair, shares = slice(after - 1, after + 1), np.array([1 - share, share])
        return np.einsum("i,i...", shares, self.coefs[pair]), shares @ self.intercepts[pair]

    @lazy_on_dask
    @documented
    def predict(
        self, X: Any, alpha: Any = None, *, norm: Any = None, offset: Any = None, kind: str = "response"
    ) -> Any:
        """Predict at every alpha, or at those given. A frame's columns may come in any order.

        Parameters
        ----------
        $new_X
        alpha, norm : float or list of float, optional
            As in `at`.
        $offset
        kind : {"response", "link", "class"}, default="response"
            Means or probabilities, the linear predictor, or labels.

        Returns
        -------
        ndarray of shape (n_samples, n_alphas) or (n_samples, n_alphas, n_classes)
            At one alpha or norm, without the alphas' axis.

        Examples
        --------
        >>> import riata
        >>> riata.fit_path([[-1], [1]], [1, 5], alphas=[2, 1, 0]).predict([[1]]).round(6)
        array([[3., 4., 5.]])
        """
        family, outputs = self._family, self._outputs
        inputs.check_choice(kind, "kind", ("response", "link", "class") if family.has_classes else ("response", "link"))
        coefs, intercepts = (self.coefs, self.intercepts) if alpha is norm is None else self.at(alpha, norm=norm)
        matrix = inputs.as_matrix_in_place(self._in_fitted_order(X), 1)
        predictor = inputs.linear_predictor(matrix, coefs, self.feature_names) + intercepts
        scores = predictor if outputs > 1 else predictor[..., None]
        if offset is not None:
            frames.check_row_order(X, offset=offset)
            offsets = inputs.as_offsets(offset, len(scores), outputs if family.has_classes else 1)
            scores += offsets[:, None] if coefs.ndim == self.coefs.ndim else offsets  # and so does the predictor
        if kind == "class":
            return self.classes[likeliest(scores)]
        return predictor if kind == "link" else family.mean(predictor)

    def _in_fitted_order(self, X: Any) -> Any:
        names = frames.feature_names(X)
        if not names or not self.feature_names or names == self.feature_names:
            return X
        positions = {name: position for position, name in enumerate(names)}
        if missing := [name for name in self.feature_names if name not in positions]:
            raise InputError(f"X lacks columns that the path was fitted on: {missing[:8]}.")
        return frames.take_columns(X, [positions[name] for name in self.feature_names])

    @documented
    def plot(
        self,
        against: str = "alpha",
        *,
        label: Any = None,
        marks: Mapping[str, float] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Draw the standardised coefficients along the path.

        Parameters
        ----------
        against : {"alpha", "norm", "explained"}, default="alpha"
            The horizontal axis.
        label : object, optional
            The class to show of a multinomial path, or the number of one of several targets. By default the last.
        marks : dict, optional
            Places on that axis to mark, by their captions.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default in a new figure.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        $diabetes
        >>> riata.fit_path(X, y).plot("norm").axes[0].get_xlabel()
        'Norm of the coefficients'
        """
        from riata.plots.paths import plot_path

        inputs.check_choice(against, "against", ("alpha", "norm", "explained"))
        coefs = self.standardized_coefs
        if self._outputs > 1:
            classes = list(range(self._outputs)) if self.classes is None else self.classes.tolist()
            label = classes[-1] if label is None else label
            inputs.check_choice(label, "label", classes)
            coefs = coefs[:, classes.index(label)]
        names = inputs.names_or_numbers(self.feature_names, coefs.shape[1])
        places, xlabel = {
            "alpha": (self.alphas, "alpha"),
            "norm": (self.norms, tr("Norm of the coefficients")),
            "explained": (self.explained, tr("Share of the deviance explained")),
        }[against]
        log_x = against == "alpha" and self.alphas[-1] > 0
        return plot_path(places, coefs, names, xlabel=xlabel, log_x=log_x, marks=marks, ax=ax)


@documented
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LarsPath(Path):
    """A `Path` at its knots, as `lars_path` gives it.

    Attributes
    ----------
    events : list of (int, int, bool)
        The knot, the column, and whether it enters.
    df : ndarray of shape (n_knots,)
        The columns active on the way to each knot, and the intercept.
    noise_variance : float
        NaN if it was neither given nor estimable, and then so are the criteria.
    cp, aic, bic : ndarray of shape (n_knots,)
        Mallows' Cp, and Akaike's and Schwarz's criteria.

    Examples
    --------
    $diabetes
    >>> riata.lars_path(X, y).order[-2:]
    ['-s3', '+s3']
    """

    events: list[tuple[int, int, bool]]
    df: Indices
    noise_variance: float
    cp: Floats
    aic: Floats
    bic: Floats

    @property
    def order(self) -> list[str]:
        """The entries and exits, such as ["+bmi", "+s5", "-s3"]."""
        names = inputs.names_or_numbers(self.feature_names, len(self.deviations))
        return [("+" if enters else "-") + names[column] for _, column, enters in self.events]


@documented
@dataclass(frozen=True, repr=False, eq=False)
class CVPath:
    """A cross-validated path, as `cv_path` gives it.

    Attributes
    ----------
    path : Path
        On all rows, at the best `l1_ratio`.
    mean_loss, se_loss : ndarray of shape (n_alphas,)
        The held-out squared error or deviance, and its standard error over the folds.
    fold_losses : ndarray of shape (n_folds, n_alphas)
    searched : dict
        The least loss at each `l1_ratio`.
    curves : list of (ndarray, ndarray)
        The alphas and the folds' losses at each `l1_ratio`.

    Examples
    --------
    $diabetes
    >>> tuned = riata.cv_path(X, y, alphas=[20, 5, 1])
    >>> tuned.alpha_min, tuned.alpha_1se
    (1.0, 5.0)
    """

    path: Path
    mean_loss: Floats
    se_loss: Floats
    fold_losses: Floats
    searched: dict[float, float]
    curves: list[tuple[Floats, Floats]]

    def __repr__(self) -> str:
        return f"CVPath(alpha_min={self.alpha_min:.4g}, alpha_1se={self.alpha_1se:.4g}, path={self.path})"

    @property
    def alphas(self) -> Floats:
        """The grid, largest first."""
        return self.path.alphas

    @property
    def l1_ratio(self) -> float:
        """The best of those searched."""
        return self.path.l1_ratio

    @property
    def index_min(self) -> int:
        """The position of `alpha_min`."""
        # Rounding must not choose between fits that are the same.
        least = self.mean_loss.min()
        return int(np.argmax(self.mean_loss <= least + 1e-10 * abs(least)))

    @property
    def index_1se(self) -> int:
        """The position of `alpha_1se`."""
        return int(np.argmax(self.mean_loss <= self.mean_loss[self.index_min] + self.se_loss[self.index_min]))

    @property
    def alpha_min(self) -> float:
        """The alpha with the least loss."""
        return float(self.alphas[self.index_min])

    @property
    def alpha_1se(self) -> float:
        """The largest alpha whose loss is within one standard error of the least."""
        return float(self.alphas[self.index_1se])

    @lazy_on_dask
    @documented
    def predict(self, X: Any, alpha: Any = None, *, offset: Any = None, kind: str = "response") -> Any:
        """As `Path.predict`, at `alpha_min` unless told.

        Parameters
        ----------
        $new_X
        alpha : float or list of float, optional
            Within the path.
        $offset
        kind : {"response", "link", "class"}, default="response"
            Means or probabilities, the linear predictor, or labels.

        Returns
        -------
        ndarray

        Examples
        --------
        $diabetes
        >>> riata.cv_path(X, y).predict(X[:2]).round()
        array([204.,  70.])
        """
        return self.path.predict(X, self.alpha_min if alpha is None else alpha, offset=offset, kind=kind)

    @documented
    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Draw the held-out loss against alpha, with its standard error, `alpha_min` and `alpha_1se`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default in a new figure.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        $diabetes
        >>> riata.cv_path(X, y).plot().axes[0].get_ylabel()
        'Mean squared error'
        """
        from riata.plots.paths import plot_cv

        shown, squared = self.alphas > 0, self.path._family.quadratic
        return plot_cv(
            self.alphas[shown],
            self.mean_loss[shown],
            self.se_loss[shown],
            ylabel=tr("Mean squared error") if squared else tr("Mean deviance"),
            alpha_min=self.alpha_min,
            alpha_1se=self.alpha_1se,
            counts=self.path.sizes[shown] if self.l1_ratio else None,
            ax=ax,
        )
