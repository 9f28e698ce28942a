"""`score` for estimators that take sources."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from riata.blocks.from_dask import is_source
from riata.blocks.lazy import predict_batch
from riata.blocks.source import Batch
from riata.errors import InputError
from riata.models.linear.source_problem import open_source


class ScoresSources:
    """It goes before scikit-learn's mixin among the bases."""

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """R² for numbers, and accuracy for classes."""
        model: Any = self
        metric = accuracy_score if is_classifier(model) else r2_score
        if not is_source(X):
            predictions = model.predict(X) if offset is None else model.predict(X, offset=offset)
            return float(metric(y, predictions, sample_weight=sample_weight))
        if offset is not None:
            raise InputError("score takes an offset only with X in memory. Score predict(X, offset) yourself.")
        source = open_source(X, y, sample_weight)
        parts = source.reduce(partial(_outcomes, model.predict, source.names), operator.add)
        truth, predictions, weights = map(np.concatenate, zip(*parts, strict=True))
        return float(metric(truth, predictions, sample_weight=weights))


def _outcomes(predict: Any, names: list[str] | None, batch: Batch) -> list[tuple[Any, ...]]:
    weights = np.ones(len(batch.y)) * np.asarray(1 if batch.weights is None else batch.weights)
    return [(np.array(batch.y), *predict_batch(predict, names, batch), weights)]
