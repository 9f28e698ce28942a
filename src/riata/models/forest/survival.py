"""The random forest for times to an event."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import ceil, sqrt
from typing import Any, ClassVar

import numpy as np

from riata.blocks.from_dask import is_source
from riata.blocks.lazy import lazy_on_dask
from riata.docstrings import with_shared
from riata.errors import InputError
from riata.forest.coding.codes import encode_compactly
from riata.forest.growing.grower import TreeBatch
from riata.forest.growing.response import Response
from riata.forest.growing.training import TrainingSet, TreeParameters
from riata.forest.survival.curves import predict_survival
from riata.forest.survival.leaves import LeafTimes, fill_leaves
from riata.forest.survival.scores import EXPECTED, grow_survival_trees, survival_response
from riata.forest.survival.storage import leaf_times_to_arrays
from riata.language import Message, tr
from riata.models.base import estimator
from riata.models.forest.arrays import read_survival_forest
from riata.models.forest.base import BaseForest
from riata.models.forest.fitting import WeightedRows
from riata.models.forest.inputs import read_rows
from riata.models.forest.inspection import PartialDependence
from riata.models.forest.parameters import NONE, Allowed, one_of
from riata.models.forest.passages import PASSAGES
from riata.models.frames import check_row_order
from riata.models.inputs import as_weights, check_length
from riata.survival.concordance import concordance
from riata.survival.outcome import EVENT, as_outcome, as_times

_IN_MEMORY = Message("A survival forest is fitted and scored on a table in memory. Load the table, or a sample of it.")


@with_shared(PASSAGES)
@estimator(kw_only=True)
class RandomSurvivalForest(BaseForest):
    """A random forest for censored times to an event. It takes NaN, text, categories and sparse matrices as they are.

    y has the columns (time, event) or (start, stop, event), or is scikit-survival's structured array.

    Each tree grows on a bootstrap sample. At each node it takes, among `max_features` random columns, the split that
    most lowers the squared error of the rows' log-rank scores. A third of the trees stress early times, and so see
    hazards that cross. A row's curve is the Kaplan-Meier estimate from the rows that share its leaves. Nothing assumes
    that hazards are proportional.

    Parameters
    ----------
    $n_estimators
    criterion : {"log_rank"}, default="log_rank"
        There is no other.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        The columns tried at each split: a count, a fraction, a function of their number, or None for all. The square
        root is rounded up.
    min_samples_leaf : int or float, optional
        The fewest distinct rows in a leaf: a count, or a fraction of all rows. By default, the fourth root of their
        number.
    $growth
    $ignored

    Attributes
    ----------
    event_times_ : ndarray
        The times at which the curves step: those of the events, or 255 of them if there are more.
    $attributes
    oob_score_ : float
        With `oob_score`: the out-of-bag concordance.
    oob_prediction_ : ndarray of shape (rows,)
        With `oob_score`: the out-of-bag risks, or NaN for a row that every tree saw.
    oob_errors_ : ndarray of shape (n_estimators,)
        With `oob_score`: one minus the out-of-bag concordance after each tree.

    References
    ----------
    Ishwaran, H., Kogalur, U. B., Blackstone, E. H. and Lauer, M. S. (2008). Random survival forests. Annals of Applied
    Statistics, 2, 841-860.

    Hothorn, T., Lausen, B., Benner, A. and Radespiel-Tröger, M. (2004). Bagging survival trees. Statistics in
    Medicine, 23, 77-91.

    Examples
    --------
    >>> import numpy as np
    >>> from riata import RandomSurvivalForest
    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(1000, 5))
    >>> death, dropout = random.exponential(np.exp(-X[:, 2])), random.exponential(2, 1000)
    >>> y = np.column_stack([np.minimum(death, dropout), death <= dropout])
    >>> forest = RandomSurvivalForest(oob_score=True, random_state=0).fit(X, y)
    >>> round(forest.oob_score_, 1), int(forest.feature_importances_.argmax())
    (0.7, 2)
    >>> forest.predict_survival(X, [0.5, 1, 2]).shape
    (1000, 3)
    """

    criterion: str = "log_rank"
    max_features: float | str | None = "sqrt"
    min_samples_leaf: float | None = None  # type: ignore[assignment]

    _allowed: ClassVar[dict[str, list[Allowed]]] = BaseForest._allowed | {
        "criterion": [one_of("log_rank")],
        "min_samples_leaf": [*BaseForest._allowed["min_samples_leaf"], NONE],
    }

    @property
    def event_times_(self) -> np.ndarray:
        """The times at which the curves step."""
        self._forest()
        return self.leaf_times_.times

    @lazy_on_dask
    @with_shared(PASSAGES)
    def predict(self, X: Any) -> np.ndarray:
        """Each row's risk, which is higher for earlier events.

        It is the mean, over the row's leaves, of ``log((observed + 1) / (expected + 1))`` for their events, and so
        reads as a log hazard ratio against the whole table, shrunk towards 0.

        Parameters
        ----------
        $new_rows

        Returns
        -------
        ndarray of shape (rows,)
            One risk for each row.

        Examples
        --------
        $example_survival
        >>> (forest.predict([[0], [1]]) > 0).tolist()
        [False, True]
        """
        return self._outputs(X)[:, 0]

    @lazy_on_dask
    @with_shared(PASSAGES)
    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """The probability that a row has no event up to and including each time.

        Parameters
        ----------
        $new_rows
        times : float or array-like
            In the units of y. After the last of `event_times_` the data say nothing, and the curves stay flat.

        Returns
        -------
        ndarray of shape (rows, times)
            A curve for each row.

        Examples
        --------
        $example_survival
        >>> forest.predict_survival([[0], [1]], [1, 5]).tolist()
        [[1.0, 1.0], [1.0, 0.0]]
        """
        forest = self._forest()
        return predict_survival(forest, self.leaf_times_, read_rows(self, X), as_times(times), n_jobs=self.n_jobs)

    @with_shared(PASSAGES)
    def oob_survival(self, X: Any, y: Any, times: Any, sample_weight: Any = None) -> np.ndarray:
        """The curve of each training row, from the trees that never saw it. The forest keeps no rows, so give them.

        Parameters
        ----------
        X, y : array-like
            Those of the fit, in their order.
        times : float or array-like
            In the units of y.
        sample_weight : array-like of shape (rows,), optional
            That of the fit.

        Returns
        -------
        ndarray of shape (rows, times)
            NaN for a row that every tree saw, or whose weight is 0.

        Examples
        --------
        $example_survival
        >>> forest.oob_survival(X, y, 5)[:2].tolist()
        [[1.0], [0.0]]
        """
        check_row_order(X, y=y, sample_weight=sample_weight)
        forest, X, times = self._forest(), read_rows(self, X), as_times(times)
        rows = self._weighted_rows(X, self._read_y(y, X.shape[0]), sample_weight)
        if (oob_mask := self._oob_mask(rows)) is None:
            message = Message(
                "Out-of-bag curves need the X, y and weights that this forest was fitted to, in their order, and "
                "bootstrap=True. For other rows, use predict_survival."
            )
            raise InputError(message)
        survival = np.full((X.shape[0], len(times)), np.nan)
        survival[rows.kept] = predict_survival(forest, self.leaf_times_, rows.X, times, oob_mask, self.n_jobs)
        return survival

    @with_shared(PASSAGES)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance: the share of comparable pairs of rows in which the higher risk has the earlier event.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, columns)
            With the columns of the fit.
        y : array-like
            Their times and events, as for `fit`.
        sample_weight : array-like of shape (rows,), optional
            A pair weighs the product of its rows' weights.

        Returns
        -------
        float
            0.5 is chance. NaN if no pair can be compared.

        Examples
        --------
        $example_survival
        >>> forest.score([[0], [1]], [[8, 0], [3, 1]])
        1.0
        """
        if is_source(X):
            raise InputError(_IN_MEMORY)
        check_row_order(X, y=y, sample_weight=sample_weight)
        risk = self.predict(X)
        return _concordance(self._read_y(y, len(risk)), risk, as_weights(sample_weight, len(risk)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _fit_source(self, X: Any, y: Any, sample_weight: Any) -> None:
        raise InputError(_IN_MEMORY)

    def _read_y(self, y: Any, rows: int, start: int = 0) -> np.ndarray:
        outcome = as_outcome(y, needs_event=False)
        check_length(outcome[:, EVENT], "y", rows)
        return outcome

    def _response(self, y: np.ndarray, weights: np.ndarray) -> Response:
        return survival_response(as_outcome(y), weights)  # the rows that have weight must hold an event

    def _columns_to_try(self, columns: int) -> float | str | None:
        return ceil(sqrt(columns)) if self.max_features == "sqrt" else self.max_features

    def _leaf_size(self, rows: int) -> float:
        """A curve needs more rows than a mean does, and a longer table can spare more."""
        return round(rows**0.25) if self.min_samples_leaf is None else self.min_samples_leaf

    def _grow(self, training: TrainingSet, seeds: np.ndarray, first: int) -> list[TreeBatch]:
        return grow_survival_trees(training, seeds, first, self.n_jobs)

    def _finish_leaves(self, rows: WeightedRows, seeds: np.ndarray, parameters: TreeParameters) -> None:
        forest = self.forest_
        codes = encode_compactly(forest.select(rows.X), forest.bins, self.n_jobs)
        self.leaf_times_: LeafTimes
        self.forest_, self.leaf_times_ = fill_leaves(forest, codes, rows.response, seeds, parameters.draws, self.n_jobs)

    def _oob_error(self, outputs: np.ndarray, response: Response, predicted: np.ndarray) -> float:
        return 1 - _concordance(response.observed[predicted, :EXPECTED], outputs[predicted, 0])

    def _oob_error_title(self) -> str:
        return tr("1 − out-of-bag concordance")

    def _set_out_of_bag(self, outputs: np.ndarray) -> tuple[np.ndarray, Callable[..., float]]:
        self.oob_prediction_ = outputs[:, 0]
        return self.oob_prediction_, _concordance

    def _row_losses(self, outputs: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Minus the log likelihood, but for a constant, if the risk is a log hazard ratio against these rows."""
        return observed[:, EXPECTED] * np.exp(outputs[:, 0]) - observed[:, EVENT] * outputs[:, 0]

    def _name_outputs(self, dependence: PartialDependence) -> PartialDependence:
        return replace(dependence, average=dependence.average[:, 0])

    def _describe_leaf(self, value: np.ndarray) -> str:
        return f"{value[0]:.3g}"

    def _target_arrays(self) -> dict[str, np.ndarray]:
        return leaf_times_to_arrays(self.leaf_times_)

    def _restore_forest(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.forest_, self.leaf_times_ = read_survival_forest(arrays)


def _concordance(outcome: np.ndarray, risk: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(concordance(outcome, risk, weights).value)
