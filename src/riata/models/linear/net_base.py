"""The parts of the elastic net's estimators: numbers or classes, at one alpha or tuned."""

from __future__ import annotations

from dataclasses import field
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from riata.blocks.lazy import lazy_on_dask
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.families.registry import FAMILIES, family_for_classes, family_named
from riata.linear.penalties.registry import PENALTIES
from riata.models import frames, inputs
from riata.models.base import RoutesGroups, absent, estimator, remember_columns
from riata.models.checks import Checks
from riata.models.ignored import IgnoredByNets
from riata.models.linear.base import LinearModel
from riata.models.linear.dataset import Dataset, prepare
from riata.models.linear.fitting import cv_path_of, path_of
from riata.models.linear.options import ClassifierOptions, Options, as_l1_ratios
from riata.models.linear.passages import documented
from riata.models.linear.results import CVPath, Path, likeliest
from riata.models.scoring import ScoresSources
from riata.runtime.threads import limited_threads, one_blas_thread

_FOR_NUMBERS = [name for name, family in FAMILIES.items() if not (family.has_classes or family.has_events)]
_AS_IN_FIT_PATH = (
    *("fit_intercept", "standardize", "penalty", "gamma", "penalty_factor", "column_groups", "upper_bounds"),
    *("adaptive", "relax", "solver", "tol", "max_iter"),
)
_POLISHED = 1e-6  # a certificate that a further fit at the chosen alpha would not improve


@estimator(kw_only=True)
class Net(LinearModel, IgnoredByNets):
    fit_intercept: bool = True
    standardize: bool = True
    penalty: str = "lasso"
    gamma: float | None = None
    penalty_factor: Any = None
    column_groups: Any = None
    lower_bounds: Any = None
    upper_bounds: Any = None
    positive: bool = False
    adaptive: bool = False
    relax: float = 0.0
    solver: str = "auto"
    tol: float = 1e-7
    max_iter: int = 100_000
    random_state: Any = 0
    _several_targets: ClassVar[bool] = False

    def _options(self, **own: Any) -> Options:
        raise NotImplementedError

    def _shared_options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in _AS_IN_FIT_PATH}
        return options | {"lower_bounds": 0.0 if self.positive else self.lower_bounds}


@estimator(kw_only=True)
class Regressor(ScoresSources, RegressorMixin, Net):
    family: str = "gaussian"
    power: float | None = None

    dual_gap_ = absent(
        "There is no dual_gap_. Read certificate_, the largest violation of the optimality conditions over alpha."
    )

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix of one row."""
        return sparse.csr_matrix(self.coef_)

    def _options(self, **own: Any) -> Options:
        inputs.check_choice(self.family, "family", _FOR_NUMBERS)
        return Options(family=self.family, power=self.power, **self._shared_options(), **own)

    @lazy_on_dask
    @documented
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The fitted means.

        Parameters
        ----------
        $new_X
        $offset

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        >>> import riata
        >>> model = riata.Lasso(0, family="poisson").fit([[0], [1], [2]], [1, 2, 4])
        >>> model.predict([[3]]).round(3)
        array([8.])
        """
        return family_named(self.family, power=self.power).mean(self._linear_predictor(X, offset))


@estimator(kw_only=True)
class Classifier(ScoresSources, ClassifierMixin, Net):
    class_weight: Any = None
    grouped: bool = False

    def _options(self, **own: Any) -> Options:
        return ClassifierOptions(class_weight=self.class_weight, grouped=self.grouped, **self._shared_options(), **own)

    def _keep_fit(self, path: Path, index: int) -> None:
        super()._keep_fit(path, index)
        self.classes_, self.intercept_ = path.classes, np.atleast_1d(self.intercept_)
        self.coef_, self.standardized_coef_ = np.atleast_2d(self.coef_, self.standardized_coef_)

    @lazy_on_dask
    @documented
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The log odds of the second class, or with more classes a score for each.

        Parameters
        ----------
        $new_X
        $offset

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)

        Examples
        --------
        $wine
        >>> riata.LogisticNet().fit(X, y).decision_function(X).shape
        (178, 3)
        """
        scores = self._linear_predictor(X, offset)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @lazy_on_dask
    @documented
    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """The logarithm of each class's probability, which stays exact where the probability rounds to 0 or 1.

        Parameters
        ----------
        $new_X
        $offset

        Returns
        -------
        ndarray of shape (n_samples, n_classes)

        Examples
        --------
        $wine
        >>> riata.LogisticNet().fit(X, y).predict_log_proba(X[:1]).round(1)
        array([[-0. , -6.6, -8.1]])
        """
        scores = self._linear_predictor(X, offset)
        return family_for_classes(len(self.classes_)).log_probabilities(scores)

    @lazy_on_dask
    @documented
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Each class's probability, in the order of `classes_`.

        Parameters
        ----------
        $new_X
        $offset

        Returns
        -------
        ndarray of shape (n_samples, n_classes)

        Examples
        --------
        $wine
        >>> riata.LogisticNet(0.1).fit(X, y).predict_proba(X[:1]).round(2)
        array([[0.84, 0.12, 0.04]])
        """
        scores = self._linear_predictor(X, offset)
        return family_for_classes(len(self.classes_)).predict(scores)

    @lazy_on_dask
    @documented
    def predict(self, X: Any, offset: Any = None) -> Any:
        """The likeliest class.

        Parameters
        ----------
        $new_X
        $offset

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        $wine
        >>> riata.LogisticNet().fit(X, y).predict(X[::70])
        array([0, 1, 2])
        """
        scores = self._linear_predictor(X, offset)
        return self.classes_[likeliest(scores)]


@estimator(kw_only=True)
class MultiTask(ScoresSources, RegressorMixin, Net):
    penalty: str = field(default="lasso", init=False)
    gamma: float | None = field(default=None, init=False)
    lower_bounds: Any = field(default=None, init=False)
    upper_bounds: Any = field(default=None, init=False)
    positive: bool = field(default=False, init=False)
    _several_targets: ClassVar[bool] = True

    def _options(self, **own: Any) -> Options:
        return Options(**self._shared_options(), **own)

    def _keep(self, coef: Floats, intercept: Any, deviations: Floats, centers: Floats) -> None:
        super()._keep(np.atleast_2d(coef), np.atleast_1d(intercept), deviations, centers)

    @lazy_on_dask
    @documented
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The fitted values, `X @ coef_.T + intercept_`.

        Parameters
        ----------
        $new_X
        offset : array-like of shape (n_samples,), optional
            Added to every target.

        Returns
        -------
        ndarray of shape (n_samples, n_targets)

        Examples
        --------
        >>> import riata
        >>> riata.MultiTaskLasso(2.5).fit([[-1], [1]], [[-3, -4], [3, 4]]).predict([[2]]).round(6)
        array([[3., 4.]])
        """
        predictor = self._linear_predictor(X)
        frames.check_row_order(X, offset=offset)
        return predictor if offset is None else predictor + inputs.as_offsets(offset, len(predictor), 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags


def _has_squared_error(model: Any) -> bool:
    family = FAMILIES.get(getattr(model, "family", ""))
    return family is not None and family.quadratic


@estimator()
class AtOneAlpha(Net):
    alpha: float = 1.0
    l1_ratio: float = 1.0

    @documented
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit at `alpha`.

        Parameters
        ----------
        $X
        $y
        $sample_weight
        $offset

        $self

        Examples
        --------
        >>> import riata
        >>> riata.Lasso(0.5).fit([[-1], [1]], [-2, 2]).coef_.round(6)
        array([1.5])
        """
        return self._fit(X, y, sample_weight, offset)

    def _fit(self, X: Any, y: Any, sample_weight: Any, offset: Any, strata: Any = None) -> Self:
        options, alpha = self._options(l1_ratio=self.l1_ratio), self._alpha()
        with one_blas_thread():
            data = prepare(
                X, y, options, sample_weight, offset, n_alphas=1, strata=strata, several_targets=self._several_targets
            )
            self._keep_fit(path_of(data, alpha), 0)
        remember_columns(self, X, data.description.width, data.description.names)
        self._statistics = data.statistics
        return self

    @available_if(_has_squared_error)
    @documented
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Add rows to a gaussian fit. The result is the fit on all rows so far, of which only the moments are kept.

        Parameters
        ----------
        $X
        $y
        $sample_weight
        $offset

        $self

        Examples
        --------
        >>> import riata
        >>> riata.Lasso(0.5).partial_fit([[-1]], [-2]).partial_fit([[1]], [2]).coef_.round(6)
        array([1.5])
        """
        options, alpha = self._options(l1_ratio=self.l1_ratio), self._alpha()
        statistics = self._with_more_rows(X, y, sample_weight, offset, Checks(options.family_for()))
        self._keep_fit(path_of(Dataset.of_statistics(statistics, options), alpha), 0)
        self._statistics = statistics
        return self

    def _alpha(self) -> float:
        if np.ndim(self.alpha):
            raise InputError("alpha must be one number. For several, use fit_path or a CV class.")
        return self.alpha


@estimator(kw_only=True)
class Tuned(RoutesGroups, Net):
    l1_ratio: Any = 1.0
    alphas: Any = 100
    eps: float | None = None
    cv: Any = 10
    rule: str = "min"
    n_jobs: int | None = None

    @documented
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, offset: Any = None) -> Self:
        """Choose the penalty by cross-validation, and fit all rows at it.

        Parameters
        ----------
        $X
        $y
        $sample_weight
        $groups
        $offset

        $self

        Examples
        --------
        $diabetes
        >>> riata.LassoCV(cv=5).fit(X, y, groups=X["age"]).mse_path_.shape
        (100, 5)
        """
        return self._fit(X, y, sample_weight, groups, offset)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, offset: Any, strata: Any = None) -> Self:
        inputs.check_choice(self.rule, "rule", ("min", "1se"))
        counted, ratios = isinstance(self.alphas, Integral), as_l1_ratios(self.l1_ratio)
        alphas = None if counted else inputs.as_alphas(self.alphas)
        count = self.alphas if alphas is None else len(alphas)
        options = self._options(l1_ratio=ratios[0], n_alphas=count, alpha_min_ratio=self.eps)
        cv, fits = 10 if self.cv is None else self.cv, count * len(ratios)
        with limited_threads(self.n_jobs), one_blas_thread():
            data = prepare(
                X, y, options, sample_weight, offset, groups, cv, self.random_state, fits, strata, self._several_targets
            )
            self.cv_path_ = found = cv_path_of(data, alphas, ratios)
            index = found.index_min if self.rule == "min" else found.index_1se
            self.alpha_, self.l1_ratio_ = float(found.alphas[index]), found.l1_ratio
            self.alphas_, self.mse_path_ = _curves(found, shared_grid=not counted)
            # A further fit might end at another local optimum of a penalty that is not convex.
            if found.path.certificate[index] < _POLISHED or self.solver == "cd" or not PENALTIES[self.penalty].convex:
                self._keep_fit(found.path, index)
            else:
                self._keep_fit(path_of(data.with_l1_ratio(self.l1_ratio_), self.alpha_), 0)
        remember_columns(self, X, data.description.width, data.description.names)
        return self


def _curves(found: CVPath, shared_grid: bool) -> tuple[Floats, Floats]:
    """`alphas_` and `mse_path_` in scikit-learn's shapes. A grid that is shorter than another repeats its last fit."""
    if len(found.curves) == 1:
        return found.alphas, found.fold_losses.T
    places = np.arange(max(len(alphas) for alphas, _ in found.curves))
    grids = np.array([alphas.take(places, mode="clip") for alphas, _ in found.curves])
    losses = np.array([losses.T.take(places, axis=0, mode="clip") for _, losses in found.curves])
    return found.alphas if shared_grid else grids, losses
