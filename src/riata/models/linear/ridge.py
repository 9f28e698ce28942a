"""Ridge regression and least squares as scikit-learn estimators."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from riata.blocks.from_dask import is_source
from riata.blocks.gathering import FoldMoments
from riata.blocks.lazy import lazy_on_dask
from riata.blocks.source import Source
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.design.base import design_of
from riata.linear.path.settings import Settings
from riata.linear.ridge import errors as ridge_errors
from riata.linear.ridge.solving import DIRECT_LIMIT, SOLVERS, RidgeProblem, direct_solver
from riata.models import inputs
from riata.models.base import absent, estimator
from riata.models.census import Census, Checks, survey
from riata.models.folds import splits_of
from riata.models.linear.increments import Seen, with_more_rows
from riata.models.linear.paths import fit_path
from riata.models.linear.results import Path
from riata.models.linear.source_problem import leave_moments, open_source
from riata.models.linear.source_ridge import MomentRidge, condensed, held_out, leave_one_out, needs_rows
from riata.models.linear.standard_errors import ModelWithInference
from riata.models.scoring import ScoresSources
from riata.models.source_folds import with_folds
from riata.runtime.threads import limited_threads, one_blas_thread, parallel_map

_SKLEARN_SOLVERS = ("svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")  # they all mean "auto"
_SQUARED_ERROR = (None, "neg_mean_squared_error")


def ridge_path(X: Any, y: Any = None, alphas: Any = None, sample_weight: Any = None, **options: Any) -> Path:
    """The ridge trace, on `Ridge`'s scale of alpha. The options are those of `fit_path`."""
    if is_source(X):
        source = open_source(X, y, sample_weight)
        total = survey(source, Checks("number", source.names, source.impute)).census.weight
    else:
        total = inputs.as_weights(sample_weight, np.shape(y)[0]).sum()
    given = None if alphas is None else inputs.as_alphas(alphas)
    scaled = None if given is None else given / total
    path = fit_path(X, y, l1_ratio=0, alphas=scaled, sample_weight=sample_weight, **options)
    return replace(path, alphas=path.alphas * total if given is None else given)


@estimator(kw_only=True)
class _LeastSquares(ScoresSources, MultiOutputMixin, RegressorMixin, ModelWithInference):
    fit_intercept: bool = True
    standardize: bool = True
    solver: str = "auto"

    def _choose_alpha(self, problem: RidgeProblem, X: Any, groups: Any) -> float:
        raise NotImplementedError

    def _choose_alpha_by_passes(self, problem: RidgeProblem, source: Source, moments: FoldMoments) -> float:
        return self._choose_alpha(problem, None, None)

    def _with_folds(self, source: Source, checks: Checks) -> tuple[Source, int]:
        return source, 0

    @property
    def _penalized(self) -> bool:
        return True

    def _scaling(self) -> dict[str, Any]:
        # Least squares has no scale to set, and with no intercept it needs any constant column.
        scaled = self.standardize and (self.fit_intercept or self._penalized)
        return {"standardize": bool(scaled), "fit_intercept": bool(self.fit_intercept)}

    def _settings(self, census: Census) -> Settings:
        inputs.check_choice(self.solver, "solver", SOLVERS + _SKLEARN_SOLVERS)
        return replace(Settings.plain(census.width), resolution=census.resolution, **self._scaling())

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> Self:
        if is_source(X):
            return self._fit_source(X, open_source(X, y, sample_weight, None, groups))
        names, matrix = inputs.feature_names(X), inputs.as_matrix_in_place(X)
        rows = matrix.shape[0]
        y, weights = inputs.as_numbers(y, "y", rows), np.array(inputs.as_weights(sample_weight, rows))
        census, targets = Census.of(matrix, y, weights, names), np.array(y.reshape(rows, -1).T, order="C")
        with one_blas_thread(), inputs.naming_bad_values(matrix, names):
            problem = MomentRidge(design_of(matrix), targets, weights, self._settings(census), self._solver(matrix))
            return self._solve(X, problem, census, self._choose_alpha(problem, matrix, groups))

    def _fit_source(self, X: Any, source: Source) -> Self:
        checks = Checks("numbers", source.names, source.impute)
        source, count = self._with_folds(source, checks)
        census, moments = survey(source, checks, count)
        assert moments
        leave_moments(X, moments)
        with one_blas_thread():
            checked, whole, settings = source.map(checks), moments.whole().filled(), self._settings(census)
            problem = MomentRidge.of(whole, census.weighted_rows, settings)
            alpha = self._choose_alpha_by_passes(problem, checked, moments)
            if needs_rows(problem, alpha):
                problem = condensed(checked, whole, census.weighted_rows, settings)
            problem.moments = None if source.impute else whole  # more rows would change what fills the gaps
            return self._solve(X, problem, census, alpha)

    def _solve(self, X: Any, problem: MomentRidge, census: Census, alpha: float) -> Self:
        coefs = problem.solve(alpha)
        self._evidence = ridge_errors.Evidence(problem, alpha, coefs)
        if not problem.converged:
            text = "Conjugate gradients did not converge, so every coefficient may be off. Use a larger alpha."
            warnings.warn(text, ConvergenceWarning, stacklevel=4)
        own = slice(None) if census.target_shape else 0
        self._remember(X, coefs[own], problem.intercepts(coefs)[own], problem.scaling.deviation, census.names)
        self.solver_, self._seen = problem.solver, problem.moments and Seen(census, problem.moments)
        self._rows, self._deviations = census.weighted_rows, problem.scaling.deviation
        return self

    def _solver(self, X: Any) -> str:
        return "auto" if self.solver in _SKLEARN_SOLVERS else self.solver

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        return self._linear_predictor(X)


def _takes_more_rows(model: _AtOneAlpha) -> bool:
    if model.positive:
        raise AttributeError("For partial_fit with positive=True, use ElasticNet(l1_ratio=0, positive=True).")
    return True


@estimator(kw_only=True)
class _AtOneAlpha(_LeastSquares):
    positive: bool = False
    # scikit-learn's settings. They have no effect.
    copy_X: bool = True
    tol: float | None = None

    def _alpha(self) -> float:
        return 0.0

    def _choose_alpha(self, problem: RidgeProblem, X: Any, groups: Any) -> float:
        return self._alpha()

    @property
    def _penalized(self) -> bool:
        return self._alpha() > 0

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return self._fit_positive(X, y, sample_weight) if self.positive else self._fit(X, y, sample_weight)

    def _fit_positive(self, X: Any, y: Any, sample_weight: Any) -> Self:
        """Bounds leave no closed form, so each target goes to the elastic net's solver."""
        if not is_source(X):
            y = inputs.as_numbers(y, "y", inputs.as_matrix_in_place(X).shape[0])
        several = getattr(y, "ndim", 1) > 1
        paths = [
            ridge_path(X, target, self._alpha(), sample_weight, lower_bounds=0, **self._scaling())
            for target in (y.T if several else [y])
        ]
        coefs, intercepts = np.vstack([path.coefs for path in paths]), np.hstack([path.intercepts for path in paths])
        own = slice(None) if several else 0
        self._remember(X, coefs[own], intercepts[own], paths[0].deviations, paths[0].feature_names)
        self.solver_, self._evidence, self._seen = "active_set", None, None
        return self

    @available_if(_takes_more_rows)
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The result is the fit on all rows so far, of which only the moments are kept."""
        census, moments = with_more_rows(self, "numbers", X, y, sample_weight)
        with one_blas_thread():
            problem = MomentRidge.of(moments, census.weighted_rows, self._settings(census))
            return self._solve(None if hasattr(self, "coef_") else X, problem, census, self._alpha())


@estimator(kw_only=True)
class LinearRegression(_AtOneAlpha):
    """Least squares, for one target or several. The rank is judged on standardised columns, so units do not matter.

    Of several solutions it gives the shortest, on the standardised scale unless `standardize=False`.
    `positive=True` allows no negative coefficient.
    """

    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        if self.n_jobs is None:
            return super().fit(X, y, sample_weight)
        with limited_threads(self.n_jobs):
            return super().fit(X, y, sample_weight)

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred, weighted X in its own units. Those beyond `rank_` are 0."""
        root, scales = self._inference.root, self._deviations if self._scaling()["standardize"] else 1.0
        # On the scale on which the solution is the shortest, `root` is X's pseudo-inverse but for a rotation.
        rotated = np.linalg.pinv(root[root.any(axis=1)] * scales, 0).T * scales
        values = np.linalg.svd(rotated, compute_uv=False)
        return np.pad(values, (0, min(self._rows, self.n_features_in_) - len(values)))


@estimator()
class Ridge(_AtOneAlpha):
    """Minimises Σ w_i (y_i - b0 - x_i·b)² + alpha ‖b‖² (Hoerl and Kennard, 1970), for one target or several.

    `solver` is "auto", "spectral" (on the columns' products), "dual" (on the rows') or "cg" (for large sparse X).
    `positive=True` allows no negative coefficient. After `fit`: `coef_`, `intercept_` and `standardized_coef_`, and
    without that bound `df_`, `noise_variance_`, `covariance_`, `standard_errors_` and `summary()`.
    """

    alpha: float = 1.0
    _: KW_ONLY
    # scikit-learn's settings. They have no effect.
    max_iter: int | None = None
    random_state: Any = None

    n_iter_ = 1  # scikit-learn asks for it wherever there is a max_iter

    def _alpha(self) -> float:
        alphas = inputs.as_alphas(self.alpha)
        if len(alphas) > 1:
            raise InputError("alpha must be one number. To choose one, use RidgeCV; for one a target, fit each apart.")
        return float(alphas[0])


@estimator()
class RidgeCV(_LeastSquares):
    """`Ridge` at the alpha with the least exact leave-one-out error, or the least GCV if `criterion="gcv"`.

    Those two hold the columns' scales fixed. With `cv` or `groups`, or a sparse X with more than 8,000 rows and
    columns, it uses folds instead, as `cv_path` does. `alphas` is a list, or a count to span the data's eigenvalues.
    `scoring` is any scikit-learn scorer with folds, and otherwise "r2" or a negative (root) mean squared error.
    After `fit` there are also `alpha_`, `alphas_`, `cv_loss_` (at each, the mean squared error or minus the score) and
    `best_score_`.
    """

    alphas: Any = 100
    _: KW_ONLY
    criterion: str = "loo"
    cv: Any = None
    scoring: Any = None
    # scikit-learn's settings. The first is refused for several targets, and the rest have no effect.
    alpha_per_target: bool = False
    gcv_mode: str | None = None
    store_cv_results: bool = False

    cv_results_ = absent(
        "RidgeCV keeps no error for each row. cv_loss_ has their mean at each of alphas_, largest alpha first."
    )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        inputs.check_choice(self.criterion, "criterion", ("loo", "gcv"))
        return self._fit(X, y, sample_weight, groups)

    def _solver(self, X: Any) -> str:
        solver = super()._solver(X)
        if solver == "auto" and self.cv is None and min(X.shape) <= DIRECT_LIMIT:
            return direct_solver(*X.shape)
        return solver

    def _with_folds(self, source: Source, checks: Checks) -> tuple[Source, int]:
        if self.scoring not in _SQUARED_ERROR:
            raise InputError("On streamed rows RidgeCV tunes the squared error. Leave scoring out.")
        if self.cv is None and "groups" not in source.fields():
            return source, 0
        return with_folds(source, checks, self.cv or 5, 0)

    def _grid(self, problem: RidgeProblem) -> Floats:
        if self.alpha_per_target and len(problem.levels) > 1:
            raise InputError("RidgeCV chooses one alpha. For one a target, use MultiOutputRegressor(RidgeCV()).")
        if self.alphas is None or isinstance(self.alphas, Integral):
            count = int(self.alphas or 100)
            return ridge_errors.ridge_grid(problem, min(count, 25) if problem.solver == "cg" else count)
        return inputs.as_alphas(self.alphas)

    def _choose_alpha(self, problem: RidgeProblem, X: Any, groups: Any) -> float:
        alphas = self._grid(problem)
        if self.cv is None and groups is None and problem.solver != "cg":
            criterion = ridge_errors.leave_one_out if self.criterion == "loo" else ridge_errors.generalized_cv
            return self._best(alphas, self._as_losses(criterion(problem, alphas), problem).mean(axis=1))
        splits = splits_of(self.cv or 5, X, problem.targets[0], problem.weights, groups, None, 0)
        if self.scoring not in _SQUARED_ERROR:
            return self._best(alphas, -self._scores_on_folds(problem, X, alphas, splits))
        return self._best_on_folds(alphas, lambda split: ridge_errors.held_out(problem, alphas, *split), splits)

    def _as_losses(self, errors: Floats, problem: RidgeProblem) -> Floats:
        """Minus the score, from the mean squared errors: alphas × targets."""
        if self.scoring in _SQUARED_ERROR:
            return errors
        if self.scoring == "neg_root_mean_squared_error":
            return np.sqrt(errors)
        if self.scoring == "r2":
            variances = [np.cov(target, aweights=problem.weights, ddof=0) or 1 for target in problem.targets]
            return errors / np.array(variances) - 1
        raise InputError(f"Leave-one-out gives squared errors only. For scoring={self.scoring!r}, add cv=10.")

    def _scores_on_folds(self, problem: RidgeProblem, X: Any, alphas: Floats, splits: list[Any]) -> Floats:
        from sklearn.model_selection import GridSearchCV

        ridge = Ridge(fit_intercept=self.fit_intercept, standardize=self.standardize, solver=self.solver)
        search = GridSearchCV(
            ridge, {"alpha": alphas}, scoring=self.scoring, cv=splits, refit=False, error_score="raise"
        )
        weights = {} if (problem.weights == 1).all() else {"sample_weight": problem.weights}
        with config_context(enable_metadata_routing=False):
            search.fit(X if sparse.issparse(X) else np.asarray(X), problem.targets.T.squeeze(), **weights)
        return search.cv_results_["mean_test_score"]

    def _choose_alpha_by_passes(self, problem: RidgeProblem, source: Source, moments: FoldMoments) -> float:
        alphas = self._grid(problem)
        if folds := moments.folds():
            return self._best_on_folds(alphas, lambda fold: held_out(problem.settings, alphas, *fold()), folds)
        if self.criterion == "loo":
            return self._best(alphas, leave_one_out(source, problem, alphas).mean(axis=1))
        return self._best(alphas, ridge_errors.generalized_cv(problem, alphas).mean(axis=1))

    def _best_on_folds(self, alphas: Floats, score: Callable[[Any], tuple[Floats, float]], folds: list[Any]) -> float:
        errors, weights = zip(*parallel_map(score, folds), strict=True)
        return self._best(alphas, np.sum(errors, axis=0) / np.sum(weights))

    def _best(self, alphas: Floats, losses: Floats) -> float:
        best = int(np.nanargmin(losses))
        self.alphas_, self.cv_loss_, self.alpha_, self.best_score_ = alphas, losses, float(alphas[best]), -losses[best]
        return self.alpha_
