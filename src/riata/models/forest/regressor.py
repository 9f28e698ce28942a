"""The random forest for numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import column_or_1d

from riata.blocks.lazy import lazy_on_dask
from riata.docstrings import with_shared
from riata.errors import InputError
from riata.forest.growing.response import Response
from riata.language import tr
from riata.models import inputs
from riata.models.base import estimator
from riata.models.forest.arrays import read_number_forest
from riata.models.forest.base import BaseForest
from riata.models.forest.inputs import check_one_target
from riata.models.forest.inspection import PartialDependence
from riata.models.forest.parameters import Allowed, one_of
from riata.models.forest.passages import PASSAGES
from riata.models.scoring import ScoresSources


@with_shared(PASSAGES)
@estimator(kw_only=True)
class RandomForestRegressor(ScoresSources, RegressorMixin, BaseForest):
    """A random forest for a numeric target. It takes NaN, text, categories and sparse matrices as they are.

    Each tree grows on a bootstrap sample. At each node it takes, among `max_features` random columns, the split that
    most lowers the weighted sum of squared errors. The forest averages its leaves' means.

    Parameters
    ----------
    $n_estimators
    criterion : {"squared_error", "friedman_mse"}, default="squared_error"
        Both choose the same splits.
    max_features : int, float, "sqrt", "log2" or None, default=1/3
        The columns tried at each split: a count, a fraction, a function of their number, or None for all, which is
        scikit-learn's default.
    $min_samples_leaf
    $growth
    $ignored

    Attributes
    ----------
    $attributes
    oob_score_ : float
        With `oob_score`: the out-of-bag R².
    oob_prediction_ : ndarray of shape (rows,)
        With `oob_score`: the out-of-bag predictions, or NaN for a row that every tree saw.
    oob_errors_ : ndarray of shape (n_estimators,)
        With `oob_score`: the out-of-bag mean squared error after each tree.

    References
    ----------
    $references

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from riata import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> forest = RandomForestRegressor(oob_score=True, random_state=0).fit(X, y)
    >>> round(forest.oob_score_, 1)
    0.4
    >>> sorted(X.columns[forest.feature_importances_ > 0.25])
    ['bmi', 's5']
    """

    criterion: str = "squared_error"
    max_features: float | str | None = 1 / 3

    _allowed: ClassVar[dict[str, list[Allowed]]] = BaseForest._allowed | {
        "criterion": [one_of("squared_error", "friedman_mse")]
    }

    @lazy_on_dask
    @with_shared(PASSAGES)
    def predict(self, X: Any) -> np.ndarray:
        """The mean of the trees' predictions.

        Parameters
        ----------
        $new_rows

        Returns
        -------
        ndarray of shape (rows,)
            One number for each row.

        Examples
        --------
        $example_forest
        >>> forest.predict(pd.DataFrame({"city": ["Lima"], "rooms": [None]}))
        array([4.])
        """
        return self._outputs(X)[:, 0]

    def _read_y(self, y: Any, rows: int, start: int = 0) -> np.ndarray:
        """Unlike a linear model, a forest takes numbers that are too large to square."""
        check_one_target(y)
        numbers = column_or_1d(y, warn=True).astype(np.float64)
        inputs.check_length(numbers, "y", rows)
        if not (finite := np.isfinite(numbers)).all():
            row = start + finite.argmin()
            raise InputError(f"y has NaN or infinity at row {row} (counting from 0). Leave that row out.")
        return numbers

    def _response(self, y: np.ndarray, weights: np.ndarray) -> Response:
        return Response.of_numbers(y, weights)

    def _oob_error(self, outputs: np.ndarray, response: Response, predicted: np.ndarray) -> float:
        return float(np.mean(self._row_losses(outputs, response.observed), where=predicted))

    def _oob_error_title(self) -> str:
        return tr("Out-of-bag mean squared error")

    def _set_out_of_bag(self, outputs: np.ndarray) -> tuple[np.ndarray, Callable[..., float]]:
        self.oob_prediction_ = outputs[:, 0]
        return self.oob_prediction_, r2_score

    def _row_losses(self, outputs: np.ndarray, observed: np.ndarray) -> np.ndarray:
        return np.square(outputs - observed)[:, 0]

    def _name_outputs(self, dependence: PartialDependence) -> PartialDependence:
        return replace(dependence, average=dependence.average[:, 0])

    def _describe_leaf(self, value: np.ndarray) -> str:
        return f"{value[0]:.15g}"

    def _restore_forest(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.forest_ = read_number_forest(arrays)
