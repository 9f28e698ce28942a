"""A linear model plus a forest of its residuals, as plain data. Both read the forest's codes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from riata.explanations.attribution import Attribution
from riata.linear.families.registry import family_named
from riata.study.storage.predictors import Arrays, Forest, Linear, Predictor
from riata.targets import Target
from riata.terms.encoding import Encoding


class Lines(NamedTuple):
    """A linear model of codes. Each column adds nothing on average."""

    mean: float
    slopes: np.ndarray
    centers: np.ndarray
    effects: dict[int, np.ndarray]  # of a category's levels, then of an unseen label, then of a missing one

    @classmethod
    def of(cls, model: Linear, dummies: Encoding, codes: Encoding) -> Lines:
        """`model` reads the `dummies` of some of the columns of `codes`."""
        (coefficients,), places = model.coefficients, {name: j for j, name in enumerate(codes.feature_names_in_)}
        (slopes, centers), effects = np.zeros((2, len(places))), {}
        for index, name in enumerate(dummies.feature_names_in_):
            own, column = dummies.sources_ == index, places[name]
            if index in dummies.levels_:
                centered = np.r_[0, coefficients[own]] - coefficients[own] @ dummies.means_[own]
                by_level = dict(zip(dummies.levels_[index], centered, strict=True))
                effects[column] = np.array([*map(by_level.get, codes.levels_[column]), 0, by_level.get(None, 0)])
            else:
                (slopes[column],), (centers[column],) = coefficients[own], dummies.means_[own]
        return cls(float(model.intercepts[0] + coefficients @ dummies.means_), slopes, centers, effects)

    def parts(self, matrix: np.ndarray) -> np.ndarray:
        """Rows × columns. With the mean they add up to the prediction."""
        parts = (matrix - self.centers) * self.slopes
        parts[np.isnan(parts)] = 0
        for column, effects in self.effects.items():
            parts[:, column] = effects[np.nan_to_num(matrix[:, column], nan=-1).astype(np.intp)]
        return np.asarray(parts)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.asarray(self.mean + self.parts(matrix).sum(axis=1))


@dataclass(frozen=True)
class ResidualForest(Predictor):
    kind, encoding, first_format = "residual_forest", "codes", 3

    lines: Lines
    forest: Forest

    @classmethod
    def suits(cls, target: Target) -> bool:
        return family_named(target.family).quadratic

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.asarray(self.lines.predict(matrix) + self.forest.predict(matrix))

    def explain(self, matrix: np.ndarray, means: np.ndarray) -> Attribution:
        found = self.forest.explain(matrix, means)
        parts = self.lines.parts(matrix)[:, :, None]
        return replace(found, values=found.values + parts, base=found.base + self.lines.mean)

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        description, arrays = self.forest.describe()
        effects = {str(column): own for column, own in self.lines.effects.items()}
        return description | {"lines": self.lines._asdict() | {"effects": effects}}, arrays

    @classmethod
    def restore(cls, target: Target, description: Mapping[str, Any], arrays: Arrays, encoder: Encoding) -> Self:
        stored = description["lines"]
        effects = {int(column): np.array(own, float) for column, own in stored["effects"].items()}
        slopes, centers = np.array([stored["slopes"], stored["centers"]], float)
        lines = Lines(float(stored["mean"]), slopes, centers, effects)
        leveled = all(own.shape == (len(encoder.levels_[column]) + 2,) for column, own in effects.items())
        finite = np.isfinite(np.hstack([*lines[:3], *effects.values()])).all()
        if not (leveled and finite and slopes.shape == encoder.sources_.shape):
            raise ValueError("The lines do not fit the columns.")
        return cls(target, lines, Forest.restore(target, description, arrays, encoder))
