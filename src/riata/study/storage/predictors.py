"""The kinds of fitted model, as plain data. Each takes an encoded matrix, and gives its target's predictions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from riata.linear.families.registry import family_named
from riata.targets import Target

Arrays = Mapping[str, np.ndarray]


class Predictor(ABC):
    kind: ClassVar[str]  # its name in model.riata
    encoding: ClassVar[str]  # the kind of `Encoding` that it reads

    @abstractmethod
    def predict(self, matrix: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def describe(self) -> tuple[dict[str, Any], Arrays]:
        """What is saved, as JSON and as arrays."""

    @classmethod
    @abstractmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, terms: int) -> Self:
        """The inverse of `describe`. Raises KeyError, TypeError or ValueError unless it fits the target and terms."""


@dataclass(frozen=True)
class Linear(Predictor):
    """`coefficients` is outputs × terms, in the terms' own units. `present` are the classes that it was fitted to."""

    kind, encoding = "linear", "dummies"

    target: Target
    family: str
    intercepts: np.ndarray
    coefficients: np.ndarray
    present: np.ndarray | None = None

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        predicted = family_named(self.family).predict(matrix @ self.coefficients.T + self.intercepts)
        return self.target.for_all_classes(predicted, self.present)

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        return {"family": self.family}, {"intercepts": self.intercepts, "coefficients": self.coefficients}

    @classmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, terms: int) -> Self:
        family = description["family"]
        intercepts, coefficients = (arrays[name].astype(np.float64) for name in ("intercepts", "coefficients"))
        outputs = family_named(family).outputs(len(target.classes))
        if family_named(family).has_classes != target.is_discrete:
            raise ValueError("The family does not fit the target.")
        shaped = (intercepts.shape, coefficients.shape) == ((outputs,), (outputs, terms))
        if not (shaped and np.isfinite(intercepts).all() and np.isfinite(coefficients).all()):
            raise ValueError("The coefficients do not fit the columns or the classes.")
        return cls(target, family, intercepts, coefficients)


@dataclass(frozen=True)
class Forest(Predictor):
    kind, encoding = "forest", "codes"

    target: Target
    trees: Any  # the engine's forest: an estimator would make a prediction wait for scikit-learn to load
    arrays: Callable[[], Arrays]
    even_votes: float = 1.0
    present: np.ndarray | None = None

    @classmethod
    def of(cls, target: Target, estimator: Any) -> Self:
        return cls(target, estimator.forest_, estimator.to_arrays, present=getattr(estimator, "classes_", None))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        from riata.forest.predicting.averaging import predict

        means = self.target.for_all_classes(predict(self.trees, matrix), self.present)
        return self.target.from_forest(means, self.trees.size, self.even_votes)

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        return {"even_votes": self.even_votes}, self.arrays()

    @classmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, terms: int) -> Self:
        from riata.models.forest.arrays import read_forest

        classes = len(target.classes)
        trees, votes = read_forest(arrays, classes > 0), float(description["even_votes"])
        labelled = np.array_equal(arrays.get("classes", []), np.arange(classes)) and not arrays.get("hard_voting")
        shaped = (len(arrays["categorical"]), trees.trees.values.shape[1]) == (terms, max(classes, 1))
        if not (shaped and labelled and 0 <= votes < np.inf):
            raise ValueError("The forest does not fit the columns or the classes.")
        return cls(target, trees, partial(dict, arrays), votes)


PREDICTORS: dict[str, type[Predictor]] = {predictor.kind: predictor for predictor in (Linear, Forest)}
