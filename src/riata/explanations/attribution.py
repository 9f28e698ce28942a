"""Shapley values of a model's terms, as arrays. Nothing here loads Numba until a forest is explained."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
from scipy import sparse

from riata.language import tr
from riata.linear.families.family import Family


class Scale(StrEnum):
    """What a row's values and its base value add up to."""

    PREDICTION = "prediction"
    PROBABILITY = "probability"
    LOG_ODDS = "log odds"
    CLASS_SCORE = "class score"
    LOG_MEAN = "log mean"
    RISK = "risk score"

    @classmethod
    def of(cls, family: Family) -> Scale:
        """That of a linear predictor."""
        links = {"identity": cls.PREDICTION, "logit": cls.LOG_ODDS, "softmax": cls.CLASS_SCORE, "log": cls.LOG_MEAN}
        return links[family.link_name] if family.has_intercept else cls.RISK

    @property
    def of_classes(self) -> bool:
        return self in (Scale.PROBABILITY, Scale.LOG_ODDS, Scale.CLASS_SCORE)

    def words(self, output: object = None) -> str:
        """In the current language, for one class or target, or for all."""
        label = tr("each class") if output is None else f"“{output}”"
        return {
            Scale.PREDICTION: tr("the prediction") if output is None else tr("the predicted {label}", label=label),
            Scale.PROBABILITY: tr("the probability of {label}", label=label),
            Scale.LOG_ODDS: tr("the log odds of {label}", label=label),
            Scale.CLASS_SCORE: tr("the score of {label}", label=label),
            Scale.LOG_MEAN: tr("the logarithm of the prediction"),
            Scale.RISK: tr("the risk score"),
        }[self]


@dataclass(frozen=True)
class Attribution:
    """`values` is rows × terms × outputs, and `base` has an entry for each output. Each class is an output."""

    values: np.ndarray
    base: np.ndarray
    scale: Scale

    @classmethod
    def of_forest(cls, forest: Any, X: Any, scale: Scale, n_jobs: int | None = None) -> Attribution:
        from riata.forest.explaining.shapley import shapley_values

        return cls(*shapley_values(forest, X, n_jobs), scale)

    @classmethod
    def of_sum(cls, parts: np.ndarray, means: np.ndarray, intercepts: Any, family: Family) -> Attribution:
        """For scores that are intercepts plus a part for each term. A term's value is its part less that part's mean.

        `parts` is rows × terms × outputs, and is overwritten.
        """
        parts -= means
        base, scale = intercepts + means.sum(axis=0), Scale.of(family)
        if scale is Scale.LOG_ODDS:  # those of the first class are minus those of the second
            return cls(parts * [-1, 1], base * [-1, 1], scale)
        return cls(parts, base, scale)

    def by_column(self, sources: np.ndarray, columns: int) -> Attribution:
        """With the terms of each column added up. `sources` gives each term's column."""
        rows, terms, outputs = self.values.shape
        members = sparse.csr_array((np.ones(terms), (sources, np.arange(terms))), shape=(columns, terms))
        sums = members @ self.values.swapaxes(0, 1).reshape(terms, rows * outputs)
        return replace(self, values=sums.reshape(columns, rows, outputs).swapaxes(0, 1))

    def times(self, exposures: np.ndarray) -> Attribution:
        """Of predictions that are multiplied by a number for each row. Each row then has its own base."""
        if self.scale is Scale.LOG_MEAN:
            with np.errstate(divide="ignore"):
                return replace(self, base=self.base + np.log(exposures)[:, None])
        return replace(self, values=self.values * exposures[:, None, None], base=self.base * exposures[:, None])

    def through(self, function: Callable[[np.ndarray], np.ndarray], outputs: np.ndarray) -> Attribution:
        """Values that add up to a smooth `function` of the `outputs` that these add up to, rows × outputs.

        They are multiplied by the function's slope from the base to the row (the rescale rule of Shrikumar et al.,
        2017). Several outputs move there one at a time, in both orders. For a straight line it changes only the units.
        """
        (rows, count), base = outputs.shape, np.ravel(function(self.base[None]))

        def at(points: np.ndarray) -> np.ndarray:
            return np.asarray(function(points)).reshape(rows, len(base))

        slopes = np.zeros((rows, count, len(base)))
        sizes = abs(self.values).sum(axis=(1, 2))
        sizes[sizes == 0] = 1
        least = np.sqrt(np.finfo(float).eps * (abs(self.base).max() + sizes) * sizes)  # a shorter step is all rounding
        for order in (range(count), range(count)[::-1]):
            points = np.tile(self.base, (rows, 1))
            for output in order:
                before, step = at(points.copy()), outputs[:, output] - self.base[output]
                step = np.where(abs(step) < least, least, step)
                points[:, output] += step
                slopes[:, output] += (at(points) - before) / step[:, None] / 2
                points[:, output] = outputs[:, output]
        return replace(self, values=self.values @ slopes, base=base)
