"""Metrics as functions of sums over rows.

Sums add across folds and take any number of row weightings at once, so a thousand bootstrap samples cost a few matrix
products.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from riata.evaluation.intervals import Estimate, Spread
from riata.language import Message
from riata.runtime.threads import lazy

Tally = dict[str, np.ndarray]
# For each fold, the predictions for its test rows.
Predictions = Sequence[np.ndarray]


@dataclass(frozen=True)
class HeldOut:
    """The rows that were predicted. `tests` and `rows` index the others: by fold, and each row once."""

    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    tests: list[np.ndarray]
    rows: np.ndarray
    test_to_train: float  # 0 for a test set, whose intervals are for one fitted model
    center: float = 0.0  # near y
    exposures: np.ndarray | None = None  # of counts; the predictions already include them
    trains: list[np.ndarray] | None = None  # by fold, where they are listed

    @lazy
    def group_count(self) -> int:
        """Among the scored rows."""
        return int(np.count_nonzero(np.bincount(self.groups[self.rows])))

    def subjects(self, among: np.ndarray | slice = slice(None)) -> float:
        """How many independent rows these of the scored `rows` amount to: their groups, or Kish's effective number."""
        weights, groups = self.weights[self.rows[among]], self.groups[self.rows[among]]
        return float(min(np.count_nonzero(np.bincount(groups)), weights.sum() ** 2 / (weights @ weights or 1)))


@dataclass(frozen=True)
class Label:
    """What a metric is called. A `share` is written as a percentage in sentences."""

    name: Message
    meaning: Message
    share: bool = False


CALIBRATION_LABELS = {
    "calibration_slope": Label(
        Message("Calibration slope"),
        Message("1 is perfect. Below 1 the predictions are too extreme, and above 1 too cautious."),
    ),
    "calibration_intercept": Label(
        Message("Calibration intercept"),
        Message("0 is perfect. Below 0 the predictions are too high on average, and above 0 too low."),
    ),
}


class Metrics(ABC):
    """How predictions of one kind are scored."""

    labels: ClassVar[Mapping[str, Label]]
    loss: ClassVar[str]  # the primary metric, which chooses among models
    skill: ClassVar[str]  # the one that is easiest to read, where higher is better
    clear_skill: ClassVar[float]  # a skill that is well above chance

    @abstractmethod
    def row_losses(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Each row's part in the primary metric."""

    @abstractmethod
    def tally(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, center: float) -> Tally:
        """The sums behind every metric. `weights` is (..., rows); `center` is the same in all folds, and near y."""

    @abstractmethod
    def of(self, sums: Tally) -> Tally:
        """Every metric, in the order to show them, and NaN where it is undefined."""

    @abstractmethod
    def intervals(
        self, values: Mapping[str, float], spreads: Mapping[str, Spread], held_out: HeldOut, predictions: Predictions
    ) -> dict[str, Estimate]:
        """Intervals around `values`, from their `spreads` between folds or bootstrap samples."""

    def tally_of(self, held_out: HeldOut, fold: int, predictions: Predictions, weights: np.ndarray) -> Tally:
        """The `tally` of one fold, from the weights of all rows."""
        test = held_out.tests[fold]
        return self.tally(held_out.y[test], predictions[fold], weights[..., test], held_out.center)

    def of_rows(self, y: np.ndarray, weights: np.ndarray | None) -> Self:
        """The same for any part of these rows, with whatever must be estimated from all of them."""
        return self

    def of_mean_loss(self, mean: Any) -> Any:
        """The primary metric, from the mean of `row_losses`."""
        return mean

    def consistent(self, shifts: dict[str, float], values: Tally) -> dict[str, float]:
        """Corrections to the metrics, with those that follow from another worked out from it."""
        return shifts

    def is_lead(self, gain: Estimate, scores: Mapping[str, Estimate]) -> bool:
        """Whether a model's loss is surely below a baseline's, or is below it while its skill is surely clear.

        A few confident misses can blur the loss of a model that plainly ranks the rows well.
        """
        return bool(gain.high < 0 or (gain.estimate < 0 and scores[self.skill].low > self.clear_skill))

    def mean_loss(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
        """The primary metric of one set of predictions."""
        return float(self.of_mean_loss(np.average(self.of_rows(y, weights).row_losses(y, predicted), weights=weights)))

    def score(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> dict[str, float]:
        """Every metric of one set of predictions."""
        sums = self.of_rows(y, weights).tally(
            y, predicted, np.ones(len(y)) if weights is None else weights, float(y.mean())
        )
        return {name: float(value) for name, value in self.of(sums).items()}


def add(tallies: list[Tally]) -> Tally:
    return {name: np.sum([sums[name] for sums in tallies], axis=0) for name in tallies[0]}


def between_strata(losses: np.ndarray, strata: np.ndarray, held_out: HeldOut) -> float:
    """The variance of a mean loss that stratified folds hide, as another sample would have other shares of the strata.

    `losses` and `strata` are of each fold's rows in turn.
    """
    if len(held_out.tests) == 1:
        return 0.0
    weights, strata = held_out.weights[np.concatenate(held_out.tests)], strata.astype(int)
    means = np.nan_to_num(ratio(np.bincount(strata, weights * losses), np.bincount(strata, weights)))
    return float(np.cov(means[strata], aweights=weights, ddof=0)) / held_out.subjects()


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def known_mean(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis of what is not NaN."""
    return ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))
