"""The target, in the form that the one grower takes for every kind of forest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Response(NamedTuple):
    """Splits are chosen on the rows' `scores`, and a leaf predicts the weighted mean of its rows' `values`.

    A kind of target is a constructor that says what those are.
    """

    labels: np.ndarray  # by row: which row of `values` it has
    values: np.ndarray  # the distinct targets × outputs
    scores: np.ndarray  # by row: the target as a number near 1 in size
    weights: np.ndarray  # by row: positive, with mean 1
    one_hot: bool = False  # whether `values` is the identity matrix, so that a row adds to one output only
    ordered: bool = True  # if not, the scores mean nothing, and splits are chosen on each label's weight

    @classmethod
    def of_classes(cls, labels: np.ndarray, count: int, weights: np.ndarray) -> Response:
        """The Gini impurity of two classes is twice the variance of their 0/1 scores, so they split as numbers do."""
        scores = labels.astype(np.float64)
        return cls(
            labels.astype(np.uint32), np.eye(count), scores, relative_weights(weights), one_hot=True, ordered=count <= 2
        )

    @classmethod
    def of_numbers(cls, y: np.ndarray, weights: np.ndarray) -> Response:
        values, labels = np.unique(y.astype(np.float64), return_inverse=True)
        centred = values / 2 - values[len(values) // 2] / 2
        scores = centred / (np.abs(centred).max() or 1)
        return cls(labels.astype(np.uint32), values.reshape(-1, 1), scores[labels], relative_weights(weights))

    @property
    def observed(self) -> np.ndarray:
        """Rows × outputs: what a perfect forest would predict."""
        return self.values.take(self.labels, axis=0)

    def take(self, rows: np.ndarray) -> Response:
        """A copy with only these rows. Labels and weights keep their meaning, so trees grown on parts can be joined."""
        return self._replace(
            labels=self.labels[rows], values=self.values.copy(), scores=self.scores[rows], weights=self.weights[rows]
        )


def relative_weights(weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.max()
    return np.maximum(weights / weights.mean(), 1e-100)
