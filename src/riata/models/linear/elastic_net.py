"""The lasso, the elastic net and penalised logistic regression as scikit-learn estimators.

They are shells on `fit_path`, `cv_path` and `lars_path`, where the objective and the options are described.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, field
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from riata.blocks.from_dask import is_source
from riata.blocks.lazy import lazy_on_dask
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.families import base as families
from riata.models import inputs
from riata.models.base import LinearModel, absent, estimator
from riata.models.census import classes_of
from riata.models.linear.increments import with_more_rows
from riata.models.linear.paths import cv_path, fit_path, lars_path, path_and_rows, path_of
from riata.models.linear.preparing import Options
from riata.models.linear.results import CVPath, Path
from riata.models.linear.source_problem import SourceProblem, open_source
from riata.models.scoring import ScoresSources
from riata.runtime.threads import limited_threads


@estimator(kw_only=True)
class _Net(LinearModel):
    fit_intercept: bool = True
    standardize: bool = True
    penalty_factor: Any = None
    lower_bounds: Any = None
    upper_bounds: Any = None
    positive: bool = False
    adaptive: bool = False
    relax: float = 0.0
    solver: str = "auto"
    tol: float = 1e-7
    max_iter: int = 100_000
    random_state: Any = 0  # shuffles a count of folds; the solvers draw no random numbers
    # scikit-learn's ways to reach the same optimum. They have no effect.
    precompute: Any = "auto"
    selection: str = "cyclic"
    warm_start: bool = False
    copy_X: bool = True
    verbose: Any = 0

    def _options(self, X: Any, y: Any) -> dict[str, Any]:
        shared = ("fit_intercept", "standardize", "penalty_factor", "upper_bounds", "adaptive", "relax", "solver")
        options = {name: getattr(self, name) for name in (*shared, "tol", "max_iter")}
        return options | {"lower_bounds": 0.0 if self.positive else self.lower_bounds}

    def _keep(self, X: Any, path: Path, index: int) -> None:
        self._remember(X, path.coefs[index].copy(), path.intercepts[index], path.deviations, path.feature_names)
        self.certificate_, self.n_iter_ = float(path.certificate[index]), int(path.iterations[index])


@estimator(kw_only=True)
class _Regressor(ScoresSources, RegressorMixin, _Net):
    family: str = "gaussian"

    dual_gap_ = absent(
        "There is no dual_gap_. Read certificate_, the largest breach of the optimality conditions as a share of alpha."
    )

    @property
    def sparse_coef_(self) -> Any:
        return sparse.csr_matrix(self.coef_)

    def _options(self, X: Any, y: Any) -> dict[str, Any]:
        inputs.check_choice(self.family, "family", ("gaussian", "poisson"))
        return super()._options(X, y) | {"family": self.family}

    @lazy_on_dask
    def predict(self, X: Any, offset: Any = None) -> Floats:
        return families.mean_of(families.FAMILIES[self.family], self._linear_predictor(X, offset), -1)


@estimator(kw_only=True)
class _Classifier(ScoresSources, ClassifierMixin, _Net):
    class_weight: Any = None

    def _options(self, X: Any, y: Any) -> dict[str, Any]:
        labels = classes_of(open_source(X, y)) if is_source(X) else np.asarray(y)
        distinct = set(labels.ravel().tolist()) if labels.dtype == object else np.unique(labels)
        family = "multinomial" if len(distinct) > 2 else "binomial"
        return super()._options(X, y) | {"family": family, "class_weight": self.class_weight}

    def _keep(self, X: Any, path: Path, index: int) -> None:
        super()._keep(X, path, index)
        self.classes_, self.intercept_ = path.classes, np.atleast_1d(self.intercept_)
        self.coef_, self.standardized_coef_ = np.atleast_2d(self.coef_, self.standardized_coef_)

    @lazy_on_dask
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log odds of the second class, or with more classes a score for each."""
        scores = self._linear_predictor(X, offset)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @lazy_on_dask
    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        scores = self._linear_predictor(X, offset)
        return log_expit(scores * (-1, 1)) if scores.shape[1] == 1 else log_softmax(scores, axis=1)

    @lazy_on_dask
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        scores = self._linear_predictor(X, offset)
        if scores.shape[1] == 1:
            return families.mean_of(families.BINOMIAL, scores * (-1, 1), 1)
        return families.mean_of(families.MULTINOMIAL, scores, 1)

    @lazy_on_dask
    def predict(self, X: Any, offset: Any = None) -> Any:
        scores = self.decision_function(X, offset)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]


@estimator()
class _AtOneAlpha(_Net):
    alpha: float = 1.0
    l1_ratio: float = 1.0

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        options = Options(l1_ratio=self.l1_ratio, **self._options(X, y))
        path, self._seen = path_and_rows(X, y, sample_weight, offset, self._alphas(), options)
        self._keep(X, path, 0)
        return self

    @available_if(lambda self: getattr(self, "family", None) == "gaussian")
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Add rows. The result is the fit on all rows so far, of which only the moments are kept."""
        options, alphas = Options(l1_ratio=self.l1_ratio, **self._options(X, y)), self._alphas()
        census, moments = seen = with_more_rows(self, "number", X, y, sample_weight, offset)
        settings = options.settings(census.names, census.width, 1, census.resolution)
        path = path_of(SourceProblem(moments, [], census, settings), alphas, options)
        self._keep(None if hasattr(self, "coef_") else X, path, 0)
        self._seen = seen
        return self

    def _alphas(self) -> Floats:
        if np.ndim(self.alpha):
            raise InputError("alpha must be one number. For several, use fit_path or a CV class.")
        return inputs.as_alphas(self.alpha)


@estimator(kw_only=True)
class _Tuned(_Net):
    l1_ratio: Any = 1.0
    alphas: Any = 100  # how many, or which
    n_alphas: int | None = None  # scikit-learn's older name for how many
    eps: float | None = None  # the smallest alpha over the largest; by default the grid grows as needed
    cv: Any = 10
    rule: str = "min"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, offset: Any = None) -> Self:
        inputs.check_choice(self.rule, "rule", ("min", "1se"))
        options = self._options(X, y) | {"sample_weight": sample_weight, "offset": offset}
        search = self._grid() | {"l1_ratio": self.l1_ratio, "random_state": self.random_state}
        with limited_threads(self.n_jobs):
            self.cv_path_ = found = cv_path(X, y, self.cv, groups, **search, **options)
            index = found.index_min if self.rule == "min" else found.index_1se
            self.alpha_, self.l1_ratio_ = float(found.alphas[index]), found.l1_ratio
            self.alphas_, self.mse_path_ = _curves(found, shared_grid="alphas" in search)
            if found.path.certificate[index] < 1e-6 or self.solver == "cd":
                self._keep(X, found.path, index)
            else:
                self._keep(X, fit_path(X, y, l1_ratio=self.l1_ratio_, alphas=self.alpha_, **options), 0)
        return self

    def _grid(self) -> dict[str, Any]:
        if self.alphas is not None and not isinstance(self.alphas, Integral):
            return {"alphas": self.alphas, "alpha_min_ratio": self.eps}
        count = self.alphas if self.n_alphas is None else self.n_alphas
        return {"n_alphas": 100 if count is None else count, "alpha_min_ratio": self.eps}


def _curves(found: CVPath, shared_grid: bool) -> tuple[Floats, Floats]:
    """`alphas_` and `mse_path_` in scikit-learn's shapes. A grid that is shorter than another repeats its last fit."""
    if len(found.curves) == 1:
        return found.alphas, found.fold_losses.T
    places = np.arange(max(len(alphas) for alphas, _ in found.curves))
    grids = np.array([alphas.take(places, mode="clip") for alphas, _ in found.curves])
    losses = np.array([losses.T.take(places, axis=0, mode="clip") for _, losses in found.curves])
    return found.alphas if shared_grid else grids, losses


@estimator()
class ElasticNet(_AtOneAlpha, _Regressor):
    """Linear or poisson regression with a mix of L1 and L2 penalties (Zou and Hastie, 2005). See `fit_path`.

    After `fit`: `coef_`, `intercept_`, `standardized_coef_`, and `certificate_`, the largest breach of the optimality
    conditions as a share of alpha.
    """

    l1_ratio: float = 0.5


@estimator()
class Lasso(_AtOneAlpha, _Regressor):
    """The lasso (Tibshirani, 1996): an `ElasticNet` with the L1 penalty alone."""

    l1_ratio: float = field(default=1.0, init=False)


@estimator()
class LogisticNet(_AtOneAlpha, _Classifier):
    """Penalised logistic regression, for two or more classes. See `fit_path`.

    `coef_` has one row for two classes, and otherwise one for each.
    """

    alpha: float = 0.01


@estimator(kw_only=True)
class ElasticNetCV(_Tuned, _Regressor):
    """An `ElasticNet` whose alpha, and `l1_ratio` if that is a list, are chosen by `cv_path`.

    `rule` is "min" or "1se". After `fit` there are also `alpha_`, `l1_ratio_`, `alphas_`, `mse_path_` (the loss,
    alphas × folds) and `cv_path_`. Several `l1_ratio` add a first axis to `mse_path_`, and to `alphas_` unless the
    alphas were given.
    """

    l1_ratio: Any = 0.5


@estimator(kw_only=True)
class LassoCV(_Tuned, _Regressor):
    """A `Lasso` whose alpha is chosen by `cv_path`. See `ElasticNetCV`."""

    l1_ratio: Any = field(default=1.0, init=False)


@estimator(kw_only=True)
class LogisticNetCV(_Tuned, _Classifier):
    """A `LogisticNet` tuned on deviance by `cv_path`. See `ElasticNetCV`."""


@estimator()
class LassoLars(ScoresSources, RegressorMixin, LinearModel):
    """The lasso by least angle regression, at `alpha` or at the knot that is best by "cp", "aic" or "bic".

    With `max_iter`, it goes no further than that many steps. After `fit` there are also `alpha_`, `path_` (see
    `lars_path`), `alphas_`, `coef_path_`, `active_` and `n_iter_`.
    """

    alpha: float = 1.0
    _: KW_ONLY
    criterion: str | None = None
    noise_variance: float | None = None
    fit_intercept: bool = True
    standardize: bool = True
    max_iter: int | None = None
    # scikit-learn's settings. The first two are refused, and the rest have no effect.
    positive: bool = False
    jitter: float | None = None
    precompute: Any = "auto"
    eps: float | None = None
    fit_path: bool = True
    copy_X: bool = True
    verbose: Any = 0
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        inputs.check_choice(self.criterion, "criterion", (None, "cp", "aic", "bic"))
        if self.positive:
            raise InputError("LassoLars has no bounds. Use Lasso(alpha, positive=True).")
        if self.jitter:
            raise InputError("LassoLars adds no noise to y, and needs none to get past ties. Leave jitter out.")
        if self.max_iter is not None and self.max_iter < 0:
            raise InputError(f"max_iter cannot be negative; got {self.max_iter!r}.")
        options = {name: getattr(self, name) for name in ("noise_variance", "fit_intercept", "standardize")}
        path = lars_path(X, y, sample_weight=sample_weight, alpha_min=0.0 if self.criterion else self.alpha, **options)
        if self.criterion and np.isnan(path.noise_variance):
            raise InputError("Least squares fits these rows exactly, so give noise_variance, or use LassoCV.")
        knots = slice(None if self.max_iter is None else int(self.max_iter) + 1)
        self.path_, self.alphas_, self.coef_path_ = path, path.alphas[knots], path.coefs[knots].T
        last = len(self.alphas_) - 1
        self.n_iter_ = max(last, 1)  # scikit-learn's checks allow no 0
        index = int(np.argmin(getattr(path, self.criterion)[knots])) if self.criterion else last
        self._remember(X, path.coefs[index].copy(), path.intercepts[index], path.deviations, path.feature_names)
        self.alpha_, self.certificate_ = float(path.alphas[index]), float(path.certificate[index])
        self.active_ = list({column: None for _, column, _ in path.events if self.coef_[column]})
        return self

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        return self._linear_predictor(X)
