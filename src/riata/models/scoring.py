"""`score` for estimators that take sources."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from riata.blocks.from_dask import is_source, open_source
from riata.blocks.lazy import predict_batch
from riata.blocks.source import Batch
from riata.errors import InputError
from riata.models.frames import check_row_order


class ScoresSources:
    """It goes before scikit-learn's mixin among the bases."""

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """R² for numbers, and accuracy for classes.

        Parameters
        ----------
        X : array, sparse matrix, data frame or source of shape (n_samples, n_features)
            With the columns of the fit. A Dask array or frame, or a `riata.blocks.Source`, is read a batch at a time.
        y : array-like of shape (n_samples,)
            The true values. A `Source` brings its own.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight in the score.
        offset : array-like of shape (n_samples,), optional
            For a model whose `predict` takes one, with X in memory.

        Returns
        -------
        float

        Examples
        --------
        >>> import riata
        >>> X, y = [[0], [1], [2], [3]], [0, 2, 1, 3]
        >>> round(riata.LinearRegression().fit(X, y).score(X, y), 2)
        0.64
        """
        model: Any = self
        metric = accuracy_score if is_classifier(model) else r2_score
        if not is_source(X):
            check_row_order(X, y=y, sample_weight=sample_weight)
            predictions = model.predict(X) if offset is None else model.predict(X, offset=offset)
            return float(metric(y, predictions, sample_weight=sample_weight))
        if offset is not None:
            raise InputError("score takes an offset only with X in memory. Score predict(X, offset) yourself.")
        source = open_source(X, y, sample_weight)
        parts = source.reduce(partial(_outcomes, model.predict, source.names), operator.add)
        truth, predictions, weights = map(np.concatenate, zip(*parts, strict=True))
        return float(metric(truth, predictions, sample_weight=weights))


def _outcomes(predict: Any, names: list[str] | None, batch: Batch) -> list[tuple[Any, ...]]:
    check_row_order(batch.X, y=batch.y, sample_weight=batch.weights)
    weights = np.ones(len(batch.y)) * np.asarray(1 if batch.weights is None else batch.weights)
    return [(np.array(batch.y), *predict_batch(predict, names, batch), weights)]
