"""Ridge regression and least squares as scikit-learn estimators."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context

from riata.blocks.from_dask import is_source
from riata.blocks.source import Batch, Source
from riata.docstrings import with_shared
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.ridge.solver import DIRECT_LIMIT, RidgeSolver, direct_solver
from riata.linear.ridge.validation import generalized_cv, ridge_grid
from riata.models import inputs
from riata.models.base import RoutesGroups, absent, estimator
from riata.models.checks import Description
from riata.models.ignored import IgnoredByLeastSquares, IgnoredByRidge, IgnoredByRidgeCV, described
from riata.models.linear.passages import PASSAGES, documented
from riata.models.linear.ridge.base import BaseRidge, RidgeAtOneAlpha
from riata.models.linear.ridge.data import FOLDS, RidgeData, RidgeInMemory
from riata.runtime.threads import limited_threads

_SQUARED_ERROR = (None, "neg_mean_squared_error")


@with_shared(PASSAGES | {"ignored": described(IgnoredByLeastSquares)})
@estimator(kw_only=True)
class LinearRegression(RidgeAtOneAlpha, IgnoredByLeastSquares):
    """Least squares, which minimises Σ w_i (y_i - b0 - x_i·b)², for one target or several.

    The rank is judged on standardised columns, so their units do not matter.

    Parameters
    ----------
    fit_intercept : bool, default=True
        If false, b0 is 0.
    standardize : bool, default=True
        Of several solutions it gives the shortest: on the standardised scale, or if false in the original units.
    $ridge_solver
    $positive
    n_jobs : int, optional
        The number of threads. By default all cores.
    $ignored

    Attributes
    ----------
    $ridge_attributes
    singular_ : ndarray
        The singular values of the centred X.
    $columns

    Examples
    --------
    $diabetes
    >>> model = riata.LinearRegression().fit(X, y)
    >>> model.rank_, model.coef_[:3].round(2)
    (10, array([ -0.04, -22.86,   5.6 ]))
    """

    n_jobs: int | None = None

    def _fit(self, given: Batch, cv: Any = None) -> Self:
        with limited_threads(self.n_jobs):
            return super()._fit(given, cv)

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred, weighted X in its own units. Those beyond `rank_` are 0."""
        root, scales = self._inference.root, self._deviations if self._scaling()["standardize"] else 1.0
        # On the scale on which the solution is the shortest, `root` is X's pseudo-inverse but for a rotation.
        rotated = np.linalg.pinv(root[root.any(axis=1)] * scales, 0).T * scales
        values = np.linalg.svd(rotated, compute_uv=False)
        return np.pad(values, (0, min(self._rows, self.n_features_in_) - len(values)))


@with_shared(PASSAGES | {"ignored": described(IgnoredByRidge)})
@estimator()
class Ridge(RidgeAtOneAlpha, IgnoredByRidge):
    """Ridge regression (Hoerl and Kennard, 1970), for one target or several.

    With the sample weights w as given, and penalty factors v, it minimises::

        Σ w_i (y_i - b0 - x_i·b)² + alpha Σ v_j b_j²

    A fit with `positive` or `penalty_factor` has no standard errors and no `partial_fit`.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty, 0 or above.
    $scaling
    $ridge_solver
    $positive
    $penalty_factor
    $ignored

    Attributes
    ----------
    $ridge_attributes
    $columns

    Examples
    --------
    $diabetes
    >>> model = riata.Ridge(100).fit(X, y)
    >>> round(model.df_, 2), model.coef_[:3].round(2)
    (6.59, array([  0.03, -16.9 ,   4.84]))
    """

    alpha: float = 1.0
    _: KW_ONLY
    penalty_factor: Any = None

    n_iter_ = 1  # scikit-learn asks for it wherever there is a max_iter

    def _alpha(self) -> float:
        alphas = inputs.as_alphas(self.alpha)
        if len(alphas) > 1:
            raise InputError("alpha must be one number. To choose one, use RidgeCV; for one a target, fit each apart.")
        return float(alphas[0])

    def _path_options(self) -> dict[str, Any]:
        factors = {} if self.penalty_factor is None else {"penalty_factor": self.penalty_factor}
        return super()._path_options() | factors


@with_shared(PASSAGES | {"ignored": described(IgnoredByRidgeCV)})
@estimator()
class RidgeCV(RoutesGroups, BaseRidge, IgnoredByRidgeCV):
    """`Ridge`, which minimises Σ w_i (y_i - b0 - x_i·b)² + alpha ‖b‖², at the alpha that predicts best.

    By default that is judged by the exact leave-one-out error, with the columns' scales held fixed. With `cv` or
    `groups`, or a sparse X with more than 8,000 rows and columns, it uses folds instead, as `cv_path` does.

    Parameters
    ----------
    alphas : int or array-like, default=100
        The length of a grid that spans the data's eigenvalues, or the alphas themselves.
    criterion : {"loo", "gcv"}, default="loo"
        Without folds: leave-one-out, or generalised cross-validation (Golub, Heath and Wahba, 1979).
    cv : int, splitter, iterable of (train, test) or array-like of shape (n_samples,), optional
        As in `cv_path`. Where folds are needed and none are given, there are 5.
    scoring : str or callable, optional
        With folds and X in memory, any scikit-learn scorer. Without folds, "r2", "neg_mean_squared_error" or
        "neg_root_mean_squared_error". By default the squared error.
    $scaling
    $ridge_solver
    alpha_per_target : bool, default=False
        Refused if true for several targets. Use `MultiOutputRegressor`.
    $ignored

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    alphas_ : ndarray of shape (n_alphas,)
        The grid, largest first.
    cv_loss_ : ndarray of shape (n_alphas,)
        At each alpha, the mean squared error or minus the score.
    best_score_ : float
        Minus the least of those.
    $ridge_attributes
    $columns

    Examples
    --------
    $diabetes
    >>> model = riata.RidgeCV([0.1, 1, 10, 100]).fit(X, y)
    >>> model.alpha_, model.cv_loss_.round()
    (1.0, array([3030., 3001., 3000., 3001.]))
    """

    alphas: Any = 100
    _: KW_ONLY
    criterion: str = "loo"
    cv: Any = None
    scoring: Any = None
    alpha_per_target: bool = False

    cv_results_ = absent(
        "RidgeCV keeps no error for each row. cv_loss_ has their mean at each of alphas_, largest alpha first."
    )

    @documented
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, and fit all rows at it.

        Parameters
        ----------
        $X
        $targets
        $sample_weight
        $groups

        $self

        Examples
        --------
        $diabetes
        >>> riata.RidgeCV([1, 1000]).fit(X, y, groups=X["age"]).alpha_
        1.0
        """
        inputs.check_choice(self.criterion, "criterion", ("loo", "gcv"))
        if is_source(X) and self.scoring not in _SQUARED_ERROR:
            raise InputError("On streamed rows RidgeCV tunes the squared error. Leave scoring out.")
        cv = self.cv
        if cv is None and (groups is not None or (isinstance(X, Source) and "groups" in X.fields())):
            cv = FOLDS
        return self._fit(Batch(X, y, sample_weight, groups=groups), cv)

    def _method(self, description: Description) -> str:
        method, shape = super()._method(description), (description.rows, description.width)
        if method == "auto" and self.cv is None and min(shape) <= DIRECT_LIMIT:
            return direct_solver(*shape)
        return method

    def _choose_alpha(self, ridge: RidgeData) -> float:
        alphas = self._grid(ridge.solver)
        losses = self._losses(ridge, alphas)
        best = int(np.nanargmin(losses))
        self.alphas_, self.cv_loss_, self.alpha_, self.best_score_ = alphas, losses, float(alphas[best]), -losses[best]
        return self.alpha_

    def _grid(self, solver: RidgeSolver) -> Floats:
        if self.alpha_per_target and len(solver.levels) > 1:
            raise InputError("RidgeCV chooses one alpha. For one a target, use MultiOutputRegressor(RidgeCV()).")
        if self.alphas is None or isinstance(self.alphas, Integral):
            count = int(self.alphas or 100)
            return ridge_grid(solver, min(count, 25) if solver.solver == "cg" else count)
        return inputs.as_alphas(self.alphas)

    def _losses(self, ridge: RidgeData, alphas: Floats) -> Floats:
        if ridge.data.cv is None and ridge.solver.solver != "cg":
            errors = ridge.leave_one_out(alphas) if self.criterion == "loo" else generalized_cv(ridge.solver, alphas)
            return self._as_losses(errors, ridge.solver).mean(axis=1)
        if self.scoring not in _SQUARED_ERROR:
            assert isinstance(ridge, RidgeInMemory)
            return -self._scores_on_folds(ridge, alphas)
        squares, weights = zip(*ridge.fold_errors(alphas), strict=True)
        return np.sum(squares, axis=0) / np.sum(weights)

    def _as_losses(self, errors: Floats, solver: RidgeSolver) -> Floats:
        """Minus the score, from the mean squared errors: alphas × targets."""
        if self.scoring in _SQUARED_ERROR:
            return errors
        if self.scoring == "neg_root_mean_squared_error":
            return np.sqrt(errors)
        if self.scoring == "r2":
            variances = [np.cov(target, aweights=solver.weights, ddof=0) or 1 for target in solver.targets]
            return errors / np.array(variances) - 1
        raise InputError(f"Leave-one-out gives squared errors only. For scoring={self.scoring!r}, add cv=10.")

    def _scores_on_folds(self, ridge: RidgeInMemory, alphas: Floats) -> Floats:
        from sklearn.model_selection import GridSearchCV

        X, y, weights, *_ = ridge.data.batch
        model = Ridge(fit_intercept=self.fit_intercept, standardize=self.standardize, solver=self.solver)
        search = GridSearchCV(
            model, {"alpha": alphas}, scoring=self.scoring, cv=ridge.splits(), refit=False, error_score="raise"
        )
        weighted = {} if (weights == 1).all() else {"sample_weight": weights}
        with config_context(enable_metadata_routing=False):
            search.fit(X if sparse.issparse(X) else np.asarray(X), y.squeeze(), **weighted)
        return search.cv_results_["mean_test_score"]
