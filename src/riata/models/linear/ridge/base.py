"""How ridge and least squares are fitted."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from riata.blocks.from_dask import is_source
from riata.blocks.source import Batch
from riata.linear.families.gaussian import Gaussian
from riata.linear.ridge.inference import DeferredInference
from riata.linear.ridge.solver import SOLVERS, RidgeSolver
from riata.linear.settings import Settings
from riata.models import frames, ignored, inputs
from riata.models.base import estimator, remember_columns
from riata.models.checks import Checks, Description
from riata.models.first_pass import SufficientStatistics
from riata.models.linear.passages import documented
from riata.models.linear.paths import ridge_path
from riata.models.linear.ridge.data import RidgeData, ridge_data
from riata.models.linear.ridge.standard_errors import ModelWithInference
from riata.models.scoring import ScoresSources
from riata.models.training import read_training_data
from riata.runtime.threads import one_blas_thread

_CHECKS = Checks(Gaussian(), several_targets=True)


@estimator(kw_only=True)
class BaseRidge(ScoresSources, MultiOutputMixin, RegressorMixin, ModelWithInference):
    fit_intercept: bool = True
    standardize: bool = True
    solver: str = "auto"

    def _choose_alpha(self, ridge: RidgeData) -> float:
        raise NotImplementedError

    @property
    def _penalized(self) -> bool:
        return True

    def _scaling(self) -> dict[str, Any]:
        # Least squares has no scale to set, and with no intercept it needs any constant column.
        scaled = self.standardize and (self.fit_intercept or self._penalized)
        return {"standardize": bool(scaled), "fit_intercept": bool(self.fit_intercept)}

    def _settings(self, description: Description) -> Settings:
        inputs.check_choice(self.solver, "solver", SOLVERS + ignored.RIDGE_SOLVERS)
        return Settings.plain(description.width, resolution=description.resolution, **self._scaling())

    def _method(self, description: Description) -> str:
        return "auto" if self.solver in ignored.RIDGE_SOLVERS else self.solver

    def _fit(self, given: Batch, cv: Any = None) -> Self:
        data = read_training_data(given, _CHECKS, cv, needs_moments=True)
        description = data.description
        with one_blas_thread(), data.naming_bad_values():
            ridge = ridge_data(data, self._settings(description), self._method(description))
            alpha = self._choose_alpha(ridge)
            self._solve(ridge.solver_at(alpha), alpha, description)
        remember_columns(self, given.X, description.width, description.names)
        return self

    def _solve(self, solver: RidgeSolver, alpha: float, description: Description) -> None:
        coefs = solver.solve(alpha)
        self._deferred = DeferredInference(solver, alpha, coefs)
        if not solver.converged:
            text = "Conjugate gradients did not converge, so every coefficient may be off. Use a larger alpha."
            warnings.warn(text, ConvergenceWarning, stacklevel=4)
        own = slice(None) if description.target_shape else 0
        self._keep(coefs[own], solver.intercepts(coefs)[own], solver.scaling.deviation, solver.scaling.center)
        self.solver_, self._statistics = solver.solver, SufficientStatistics.kept(description, solver.moments)
        self._rows, self._deviations = description.row_count.present, solver.scaling.deviation


def _has_closed_form(model: RidgeAtOneAlpha) -> bool:
    if model._path_options():
        raise AttributeError("For partial_fit with positive=True or a penalty_factor, use ElasticNet(l1_ratio=0).")
    return True


@estimator(kw_only=True)
class RidgeAtOneAlpha(BaseRidge):
    positive: bool = False

    def _alpha(self) -> float:
        return 0.0

    def _choose_alpha(self, ridge: RidgeData) -> float:
        return self._alpha()

    @property
    def _penalized(self) -> bool:
        return self._alpha() > 0

    def _path_options(self) -> dict[str, Any]:
        """What only the elastic net's solver offers."""
        return {"lower_bounds": 0} if self.positive else {}

    @documented
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit one target or several.

        Parameters
        ----------
        $X
        $targets
        $sample_weight

        $self

        Examples
        --------
        >>> import riata
        >>> riata.Ridge(2).fit([[-1], [1]], [[-2, 4], [2, -4]]).coef_.round(6)
        array([[ 1.],
               [-2.]])
        """
        return self._fit(Batch(X, y, sample_weight))

    def _fit(self, given: Batch, cv: Any = None) -> Self:
        return self._fit_as_paths(given.X, given.y, given.weights) if self._path_options() else super()._fit(given, cv)

    def _fit_as_paths(self, X: Any, y: Any, sample_weight: Any) -> Self:
        if not is_source(X):
            frames.check_row_order(X, y=y, sample_weight=sample_weight)
            y = inputs.as_numbers(y, "y", inputs.as_matrix_in_place(X).shape[0])
        several, options = getattr(y, "ndim", 1) > 1, self._path_options() | self._scaling()
        paths = [ridge_path(X, own, self._alpha(), sample_weight, **options) for own in (y.T if several else [y])]
        coefs, intercepts = np.vstack([path.coefs for path in paths]), np.hstack([path.intercepts for path in paths])
        own = slice(None) if several else 0
        self._keep(coefs[own], intercepts[own], paths[0].deviations, paths[0].centers)
        remember_columns(self, X, coefs.shape[1], paths[0].feature_names)
        self.solver_, self._deferred, self._statistics = "active_set", None, None
        return self

    @available_if(_has_closed_form)
    @documented
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The result is the fit on all rows so far, of which only the moments are kept.

        Parameters
        ----------
        $X
        $targets
        $sample_weight

        $self

        Examples
        --------
        >>> import riata
        >>> riata.Ridge(2).partial_fit([[-1]], [-2]).partial_fit([[1]], [2]).coef_.round(6)
        array([1.])
        """
        alpha = self._alpha()
        description, moments = self._with_more_rows(X, y, sample_weight, None, _CHECKS)
        with one_blas_thread():
            solver = RidgeSolver.of_moments(moments, description.row_count.present, self._settings(description))
            self._solve(solver, alpha, description)
        return self
