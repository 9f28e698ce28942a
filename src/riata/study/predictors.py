"""The two kinds of fitted model, as plain data. Both take an encoded matrix, and give numbers or probabilities."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax


@dataclass(frozen=True)
class Linear:
    """`coefficients` is outputs × terms, in the terms' own units. Only a multinomial model has several outputs."""

    family: str
    intercepts: np.ndarray
    coefficients: np.ndarray

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        scores = matrix @ self.coefficients.T + self.intercepts
        if self.family == "multinomial":
            return softmax(scores, axis=1)
        if self.family == "binomial":
            return expit(scores * [-1, 1])
        return np.exp(scores[:, 0]) if self.family == "poisson" else scores[:, 0]

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {"intercepts": self.intercepts, "coefficients": self.coefficients}
        return {"kind": "linear", "family": self.family}, arrays


@dataclass(frozen=True)
class Forest:
    """A random forest. For classes, `even_votes` more trees vote for all alike, so that none is called impossible."""

    trees: Any  # the engine's forest: an estimator would make a prediction wait for scikit-learn to load
    has_classes: bool
    arrays: Callable[[], dict[str, np.ndarray]]
    even_votes: float = 1.0

    @staticmethod
    def of(estimator: Any) -> Forest:
        return Forest(estimator.forest_, hasattr(estimator, "classes_"), estimator.to_arrays)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        from riata.forest.predicting.averaging import predict

        outputs, count = predict(self.trees, matrix), self.trees.size
        if not self.has_classes:
            return outputs[:, 0]
        return np.asarray((outputs * count + self.even_votes / outputs.shape[1]) / (count + self.even_votes))

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"kind": "forest", "even_votes": self.even_votes}, self.arrays()


Predictor = Linear | Forest


def restore(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray], terms: int, classes: int) -> Predictor:
    """The inverse of `describe`. Raises KeyError, TypeError or ValueError unless it fits these terms and classes."""
    if description["kind"] == "forest":
        from riata.models.forest.arrays import read_forest

        trees, votes = read_forest(arrays, classes > 0), float(description["even_votes"])
        labelled = np.array_equal(arrays.get("classes", []), np.arange(classes)) and not arrays.get("hard_voting")
        shaped = (len(arrays["categorical"]), trees.trees.values.shape[1]) == (terms, max(classes, 1))
        if not (shaped and labelled and 0 <= votes < np.inf):
            raise ValueError("The forest does not fit the columns or the classes.")
        return Forest(trees, classes > 0, partial(dict, arrays), votes)
    family = description["family"]
    intercepts, coefficients = (arrays[name].astype(np.float64) for name in ("intercepts", "coefficients"))
    suits = {"gaussian": classes == 0, "poisson": classes == 0, "binomial": classes == 2, "multinomial": classes >= 2}
    outputs = classes if family == "multinomial" else 1
    if (
        description["kind"] != "linear"
        or not suits[family]
        or (intercepts.shape, coefficients.shape) != ((outputs,), (outputs, terms))
        or not (np.isfinite(intercepts).all() and np.isfinite(coefficients).all())
    ):
        raise ValueError("The coefficients do not fit the columns or the classes.")
    return Linear(family, intercepts, coefficients)
