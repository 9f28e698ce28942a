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
from riata.linear.families import base as families
from riata.models import inputs
from riata.models.linear.preparing import as_offsets

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Path:
    """Fits at k falling alphas. Multinomial `coefs` and `intercepts` have an axis of classes after the first."""

    alphas: Floats
    coefs: Floats  # k × p, in the original units
    intercepts: Floats
    certificate: Floats  # the largest breach of the optimality conditions, as a share of each alpha
    explained: Floats  # the share of the null deviance (for squared error, R²), before any relaxing
    iterations: Indices
    deviations: Floats  # of the columns
    forced: Any = False  # whether each column goes unpenalised
    family: str = "gaussian"
    l1_ratio: float = 1.0
    standardize: bool = True
    feature_names: list[str] | None = None
    classes: Any = None  # binomial coefficients are for the second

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
        """The coefficients and intercept at an alpha, or where `norms` reaches a budget. A list adds a first axis.

        They are interpolated between neighbouring fits, which is exact for `lars_path`.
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
    def predict(
        self, X: Any, alpha: Any = None, *, norm: Any = None, offset: Any = None, kind: str = "response"
    ) -> Any:
        """Rows × alphas (× classes), or without the alphas' axis at one alpha or norm.

        `kind` is "response" for means or probabilities, "link" for the linear predictor, or "class" for labels.
        """
        inputs.check_choice(
            kind, "kind", ("response", "link") if self.classes is None else ("response", "link", "class")
        )
        coefs, intercepts = (self.coefs, self.intercepts) if alpha is norm is None else self.at(alpha, norm=norm)
        matrix = inputs.as_matrix_in_place(self._in_fitted_order(X), 1)
        predictor = inputs.linear_predictor(matrix, coefs, self.feature_names) + intercepts
        multinomial = self.coefs.ndim == 3
        if offset is not None:
            offsets = as_offsets(offset, len(predictor), len(self.classes) if multinomial else 1)
            offsets = offsets if multinomial else offsets[:, 0]
            predictor += offsets[:, None] if coefs.ndim == self.coefs.ndim else offsets
        if kind == "class":
            return self.classes[predictor.argmax(axis=-1) if multinomial else (predictor > 0).astype(int)]
        return predictor if kind == "link" else families.mean_of(families.FAMILIES[self.family], predictor, -1)

    def _in_fitted_order(self, X: Any) -> Any:
        names = inputs.feature_names(X)
        if not names or not self.feature_names or names == self.feature_names:
            return X
        labels = dict(zip(names, inputs.column_labels(X), strict=True))
        if missing := [name for name in self.feature_names if name not in labels]:
            raise InputError(f"X lacks columns that the path was fitted on: {missing[:8]}.")
        wanted = [labels[name] for name in self.feature_names]
        return X.select(wanted) if hasattr(type(X), "select") else X[wanted]

    def plot(
        self,
        against: str = "alpha",
        *,
        label: Any = None,
        marks: Mapping[str, float] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """The standardised coefficients against "alpha", "norm" or "explained". `label` picks a multinomial class."""
        from riata.plots.paths import plot_path

        inputs.check_choice(against, "against", ("alpha", "norm", "explained"))
        coefs = self.standardized_coefs
        if coefs.ndim == 3:
            classes = self.classes.tolist()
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


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LarsPath(Path):
    """A path at its knots. The criteria are NaN when the noise variance is neither given nor estimable."""

    events: list[tuple[int, int, bool]]  # the knot, the column, and whether it enters
    df: Indices  # the columns active on the way to each knot, and the intercept
    noise_variance: float
    cp: Floats
    aic: Floats
    bic: Floats

    @property
    def order(self) -> list[str]:
        """The entries and exits, such as ["+bmi", "+s5", "-s3"]."""
        names = inputs.names_or_numbers(self.feature_names, len(self.deviations))
        return [("+" if enters else "-") + names[column] for _, column, enters in self.events]


@dataclass(frozen=True, repr=False, eq=False)
class CVPath:
    path: Path  # on all rows, at the best l1_ratio
    mean_loss: Floats  # squared error or deviance, for each alpha
    se_loss: Floats
    fold_losses: Floats  # folds × alphas
    searched: dict[float, float]  # the least loss at each l1_ratio
    curves: list[tuple[Floats, Floats]]  # the alphas and the folds' losses at each l1_ratio

    def __repr__(self) -> str:
        return f"CVPath(alpha_min={self.alpha_min:.4g}, alpha_1se={self.alpha_1se:.4g}, path={self.path})"

    @property
    def alphas(self) -> Floats:
        return self.path.alphas

    @property
    def l1_ratio(self) -> float:
        return self.path.l1_ratio

    @property
    def index_min(self) -> int:
        # Rounding must not choose between fits that are the same.
        return int(np.argmax(self.mean_loss <= self.mean_loss.min() * (1 + 1e-10)))

    @property
    def index_1se(self) -> int:
        return int(np.argmax(self.mean_loss <= self.mean_loss[self.index_min] + self.se_loss[self.index_min]))

    @property
    def alpha_min(self) -> float:
        return float(self.alphas[self.index_min])

    @property
    def alpha_1se(self) -> float:
        """The largest alpha whose loss is within one standard error of the least."""
        return float(self.alphas[self.index_1se])

    @lazy_on_dask
    def predict(self, X: Any, alpha: Any = None, *, offset: Any = None, kind: str = "response") -> Any:
        """As `Path.predict`, at `alpha_min` unless told."""
        return self.path.predict(X, self.alpha_min if alpha is None else alpha, offset=offset, kind=kind)

    def plot(self, *, ax: Axes | None = None) -> Figure:
        from riata.plots.paths import plot_cv

        shown, squared = self.alphas > 0, self.path.family == "gaussian"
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
