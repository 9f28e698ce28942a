"""What the linear estimators share."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from riata.blocks.from_dask import is_source
from riata.blocks.lazy import lazy_on_dask
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.models import frames, inputs
from riata.models.base import check_columns, remember_columns
from riata.models.checks import Checks
from riata.models.first_pass import SufficientStatistics
from riata.models.linear.passages import documented
from riata.models.linear.results import Path


class LinearModel(BaseEstimator):
    coef_: Floats
    intercept_: Any
    standardized_coef_: Floats
    _statistics: SufficientStatistics | None = None

    def _keep(self, coef: Floats, intercept: Any, deviations: Floats, centers: Floats) -> None:
        self.coef_, self.standardized_coef_, self._centers = coef, coef * deviations, centers
        self.intercept_ = intercept if intercept.ndim else float(intercept)

    def _keep_fit(self, path: Path, index: int) -> None:
        self._keep(path.coefs[index].copy(), path.intercepts[index], path.deviations, path.centers)
        self.certificate_, self.n_iter_ = float(path.certificate[index]), int(path.iterations[index])

    def _with_more_rows(self, X: Any, y: Any, sample_weight: Any, offset: Any, checks: Checks) -> SufficientStatistics:
        """The statistics of the rows so far and these."""
        earlier = self._statistics
        if earlier is None and hasattr(self, "coef_"):
            raise InputError(
                "The last fit kept no moments to add rows to, as happens with wide, sparse or imputed X. "
                "Start a new estimator, and give it every batch through partial_fit."
            )
        if earlier and not is_source(X) and np.ndim(X) == 2:
            check_columns(self, X, np.shape(X)[1])
        added = SufficientStatistics.of(X, y, sample_weight, offset, checks)
        if earlier:
            return earlier.merge(added)
        description = added.description.require(1)
        remember_columns(self, X, description.width, description.names)
        return added

    def _linear_predictor(self, X: Any, offset: Any = None) -> Floats:
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        matrix = inputs.as_matrix_in_place(X, 1)
        check_columns(self, X, matrix.shape[1])
        predictor = inputs.linear_predictor(matrix, self.coef_, frames.feature_names(X)) + self.intercept_
        if offset is not None:
            frames.check_row_order(X, offset=offset)
            predictor += inputs.as_offsets(offset, len(predictor), np.size(self.intercept_)).reshape(predictor.shape)
        return predictor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LeastSquaresModel(LinearModel):
    """A model whose prediction is its linear predictor."""

    @lazy_on_dask
    @documented
    def predict(self, X: Any) -> Floats:
        """The fitted values, `X @ coef_.T + intercept_`.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)

        Examples
        --------
        >>> import riata
        >>> riata.LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).predict([[10]]).round(6)
        array([21.])
        """
        return self._linear_predictor(X)
