"""The kinds of fitted model, as plain data. Each takes an encoded matrix, and gives its target's predictions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from riata.evaluation.survival.groups import RISK_GROUPS, risk_cutoffs
from riata.evaluation.survival.metrics import outcome_of, scored_times, with_risk_groups
from riata.explanations.attribution import Attribution, Scale
from riata.linear.families.registry import family_named
from riata.targets import Target
from riata.terms.encoding import Encoding
from riata.terms.splines import Spline

Arrays = Mapping[str, np.ndarray]
Rows = tuple[Any, Any, np.ndarray | None]  # X, y and the weights
_CORRECTION = "correction_"  # starts the names of a second forest's arrays


@dataclass(frozen=True)
class Predictor(ABC):
    kind: ClassVar[str]  # its name in model.riata
    encoding: ClassVar[str]  # the kind of `Encoding` that it reads
    first_format: ClassVar[int] = 2  # of model.riata, in which it is written so that earlier releases can open it

    target: Target

    @classmethod
    def suits(cls, target: Target) -> bool:
        return cls.kind == target.forest_kind

    def for_target(self, target: Target) -> Self:
        """The same fit, predicting for other horizons."""
        return replace(self, target=target)

    @abstractmethod
    def predict(self, matrix: np.ndarray) -> np.ndarray: ...

    def explain(self, matrix: np.ndarray, means: np.ndarray) -> Attribution:
        """The terms' Shapley values. `means` are the terms' in training. Every model that can be saved has them."""
        raise NotImplementedError

    @abstractmethod
    def describe(self) -> tuple[dict[str, Any], Arrays]:
        """What is saved, as JSON and as arrays."""

    @classmethod
    @abstractmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, encoder: Encoding) -> Self:
        """The inverse of `describe`. Raises KeyError, TypeError or ValueError unless it fits the encoder."""


@dataclass(frozen=True)
class Linear(Predictor):
    """`coefficients` is outputs × terms, in the terms' own units. `present` are the classes that it was fitted to."""

    kind, encoding = "linear", "dummies"

    family: str
    intercepts: np.ndarray
    coefficients: np.ndarray
    present: np.ndarray | None = None
    baseline: Arrays = field(default_factory=dict)
    curves: Mapping[int, Spline] = field(default_factory=dict)  # what some terms add to their lines, if `Additive`

    @classmethod
    def suits(cls, target: Target) -> bool:
        return True

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """Rows × outputs."""
        lines = matrix @ self.coefficients.T + self.intercepts
        return sum((curve.at(matrix[:, term]) for term, curve in self.curves.items()), lines)

    def contribution(self, term: int, values: np.ndarray) -> np.ndarray:
        """What one term adds to the scores at these values: values × outputs."""
        line = values[:, None] * self.coefficients[:, term]
        return np.asarray(line + self.curves[term].at(values) if term in self.curves else line)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Rows × terms × outputs. With the intercepts they add up to the scores."""
        parts = matrix[:, :, None] * self.coefficients.T
        for term in self.curves:
            parts[:, term] = self.contribution(term, matrix[:, term])
        return np.asarray(parts)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        predicted = self.target.from_scores(self.family, self.scores(matrix), self.baseline)
        return self.target.for_all_classes(predicted, self.present)

    def explain(self, matrix: np.ndarray, means: np.ndarray) -> Attribution:
        typical = (means * self.coefficients).T  # the curves' own means are 0
        return Attribution.of_sum(self.contributions(matrix), typical, self.intercepts, family_named(self.family))

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        return {"family": self.family}, {
            "intercepts": self.intercepts,
            "coefficients": self.coefficients,
            **self.baseline,
        }

    @classmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, encoder: Encoding) -> Self:
        family = description["family"]
        intercepts, coefficients = (arrays[name].astype(np.float64) for name in ("intercepts", "coefficients"))
        outputs = family_named(family).outputs(len(target.classes))
        kind = family_named(family)
        if kind.has_classes != target.is_discrete or kind.has_intercept == target.has_baseline:
            raise ValueError("The family does not fit the target.")
        shaped = (intercepts.shape, coefficients.shape) == ((outputs,), (outputs, len(encoder.sources_)))
        if not (shaped and np.isfinite(intercepts).all() and np.isfinite(coefficients).all()):
            raise ValueError("The coefficients do not fit the columns or the classes.")
        return cls(target, family, intercepts, coefficients, baseline=target.read_baseline(arrays))


class Additive(Linear):
    """A linear model with `curves`. It is a kind of its own, so that no reader takes its lines for the whole."""

    kind = "additive"

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        description, arrays = super().describe()
        return description | {"curves": [{"term": term, **own._asdict()} for term, own in self.curves.items()]}, arrays

    @classmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, encoder: Encoding) -> Self:
        lines = super().restore(target, description, arrays, encoder)
        curves = {int(own["term"]): Spline.from_dict(own, len(lines.intercepts)) for own in description["curves"]}
        if not all(0 <= term < len(encoder.sources_) for term in curves):
            raise ValueError("The curves do not fit the columns.")
        return replace(lines, curves=curves)


@dataclass(frozen=True)
class Forest(Predictor):
    """With a `slope`, its predictions are calibrated about the null prediction `center`.

    A number's forest may add a `correction`, which is a forest of its residuals. The sum is kept within `bounds`.
    """

    kind, encoding = "forest", "codes"

    trees: Any  # the engine's forest: an estimator would make a prediction wait for scikit-learn to load
    arrays: Callable[[], Arrays]
    even_votes: float = 1.0
    slope: float = 1.0
    center: Any = None
    present: np.ndarray | None = None
    correction: Forest | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def of(cls, target: Target, estimator: Any, rows: Rows | None = None) -> Self:
        return cls(target, estimator.forest_, estimator.to_arrays, present=getattr(estimator, "classes_", None))

    def means(self, matrix: np.ndarray) -> np.ndarray:
        """Of the leaves' values."""
        from riata.forest.predicting.averaging import predict

        means = self.target.for_all_classes(predict(self.trees, matrix), self.present)
        return means + self.correction.predict(matrix)[:, None] if self.correction else means

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self._from_means(self.means(matrix))

    def explain(self, matrix: np.ndarray, means: np.ndarray) -> Attribution:
        found = Attribution.of_forest(
            self.trees, matrix, Scale.PROBABILITY if self.target.classes else Scale.PREDICTION
        )
        if self.correction:
            added = self.correction.explain(matrix, means)
            found = replace(found, values=found.values + added.values, base=found.base + added.base)
        return found.through(self._from_means, self.means(matrix))

    def _from_means(self, means: np.ndarray) -> np.ndarray:
        predicted = np.clip(self.target.from_forest(means, self.trees.size, self.even_votes), *self.bounds)
        return predicted if self.center is None else self.target.calibrated(predicted, self.center, self.slope)

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        calibration = {} if self.center is None else {"calibration": {"slope": self.slope, "center": self.center}}
        description, arrays = {"even_votes": self.even_votes, **calibration}, dict(self.arrays())
        if self.correction:
            description["correction"], own = self.correction.describe()
            description["bounds"] = self.bounds
            arrays |= {_CORRECTION + name: array for name, array in own.items()}
        return description, arrays

    @classmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, encoder: Encoding) -> Self:
        from riata.models.forest.arrays import read_forest

        classes, terms = len(target.classes), len(encoder.sources_)
        second = {name.removeprefix(_CORRECTION): own for name, own in arrays.items() if name.startswith(_CORRECTION)}
        arrays = {name: own for name, own in arrays.items() if not name.startswith(_CORRECTION)}
        trees, votes = read_forest(arrays, classes > 0), float(description["even_votes"])
        labelled = np.array_equal(arrays.get("classes", []), np.arange(classes)) and not arrays.get("hard_voting")
        shaped = (len(arrays["categorical"]), trees.trees.values.shape[1]) == (terms, max(classes, 1))
        if not (shaped and labelled and 0 <= votes < np.inf):
            raise ValueError("The forest does not fit the columns or the classes.")
        forest = cls(target, trees, partial(dict, arrays), votes)
        if "correction" in description:
            low, high = map(float, description["bounds"])
            if classes or not low <= high:
                raise ValueError("The correction does not fit the forest.")
            correction = cls.restore(target, description["correction"], second, encoder)
            forest = replace(forest, correction=correction, bounds=(low, high))
        if "calibration" not in description:
            return forest
        slope, center = (
            float(description["calibration"]["slope"]),
            np.array(description["calibration"]["center"], float),
        )
        if not (0 < slope <= 10 and center.size == max(classes, 1) and center.ndim < 2 and np.isfinite(center).all()):
            raise ValueError("The calibration does not fit the forest.")
        return replace(forest, slope=slope, center=center)


@dataclass(frozen=True)
class SurvivalForest(Predictor):
    """Its risk groups are cut at the out-of-bag risks of the training `rows`, if `of` is given those."""

    kind, encoding = "survival_forest", "codes"

    trees: Any
    leaf_times: Any
    arrays: Callable[[], Arrays]
    cutoffs: np.ndarray

    @classmethod
    def of(cls, target: Target, estimator: Any, rows: Rows | None = None) -> Self:
        risks = np.zeros(0)
        if rows:
            X, y, weights = rows
            risks = estimator._out_of_bag_means(X, outcome_of(y), np.ones(len(y)) if weights is None else weights)[:, 0]
        cutoffs = risk_cutoffs(risks)
        return cls(target, estimator.forest_, estimator.leaf_times_, estimator.to_arrays, cutoffs)

    def means(self, matrix: np.ndarray) -> np.ndarray:
        return self.predict(matrix)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        from riata.forest.predicting.averaging import predict
        from riata.forest.survival.curves import predict_survival

        curves = predict_survival(self.trees, self.leaf_times, matrix, scored_times(self.target.horizons))
        return with_risk_groups(predict(self.trees, matrix)[:, 0], self.cutoffs, curves)

    def explain(self, matrix: np.ndarray, means: np.ndarray) -> Attribution:
        return Attribution.of_forest(self.trees, matrix, Scale.RISK)

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        return {"cutoffs": self.cutoffs}, self.arrays()

    @classmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, encoder: Encoding) -> Self:
        from riata.models.forest.arrays import read_survival_forest

        cutoffs = np.array(description["cutoffs"], float)
        if len(arrays["categorical"]) != len(encoder.sources_) or cutoffs.shape != (RISK_GROUPS - 1,):
            raise ValueError("The forest does not fit the columns or the risk groups.")
        return cls(target, *read_survival_forest(arrays), partial(dict, arrays), cutoffs)


FORESTS: dict[str, type[Forest] | type[SurvivalForest]] = {Forest.kind: Forest, SurvivalForest.kind: SurvivalForest}


def forest_predictor(target: Target, estimator: Any, rows: Rows | None = None) -> Any:
    """Of a fitted `target.forest`."""
    return FORESTS[target.forest_kind].of(target, estimator, rows)
