"""The probability from which the positive class is called, and the metrics of calling it there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riata.errors import InputError
from riata.evaluation.classification import ClassificationMetrics
from riata.evaluation.intervals import Estimate, Spread
from riata.evaluation.metrics import HeldOut, Predictions, Tally, ratio
from riata.language import Message, tr

YOUDEN, SENSITIVITY, SPECIFICITY, FIXED = "youden", "sensitivity", "specificity", "fixed"
PARTS = 5  # of a lone test set, each of which gets its cut-off from the others


@dataclass(frozen=True)
class Rule:
    """How a cut-off is chosen. `value` is the fixed probability, or the least sensitivity or specificity."""

    kind: str
    value: float = 0.5

    @classmethod
    def read(cls, given: object) -> Rule:
        kind, _, number = str(given).lower().replace(" ", "").rpartition("=")
        if (kind, number) == ("", YOUDEN):
            return cls(YOUDEN)
        kinds = {"": FIXED, "recall": SENSITIVITY, SENSITIVITY: SENSITIVITY, SPECIFICITY: SPECIFICITY}
        try:
            value = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            value = np.nan
        if kind not in kinds or not 0 < value < 1:
            message = Message(
                "--threshold takes a probability such as 0.2, youden, sensitivity=0.9 or specificity=0.9, with numbers "
                'between 0 and 1, but not "{given}".',
                given=given,
            )
            raise InputError(message)
        return cls(kinds[kind], value)

    def __str__(self) -> str:
        return {FIXED: f"{self.value:.12g}", YOUDEN: YOUDEN}.get(self.kind, f"{self.kind}={self.value:.12g}")

    @property
    def name(self) -> str:
        """In the current language."""
        share = f"{100 * self.value:.6g}%"
        return {
            FIXED: tr("fixed"),
            YOUDEN: tr("Youden's point"),
            SENSITIVITY: tr("for a sensitivity of {share}", share=share),
            SPECIFICITY: tr("for a specificity of {share}", share=share),
        }[self.kind]

    def cutoff(self, risks: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float:
        """Midway between two distinct risks. `positive` is each row's outcome, or its chance."""
        if self.kind == FIXED:
            return self.value
        levels, rank = np.unique(-risks, return_inverse=True)
        found, alarms = (np.r_[0, np.bincount(rank, weights * own).cumsum()] for own in (positive, 1 - positive))
        found, alarms = found / (found[-1] or 1), alarms / (alarms[-1] or 1)
        if self.kind == YOUDEN:
            place = np.argmax(found - alarms)
        elif self.kind == SENSITIVITY:
            place = np.argmax(found >= self.value - 1e-12)
        else:
            place = np.flatnonzero(1 - alarms >= self.value - 1e-12)[-1]
        return float(np.r_[1, -(levels[:-1] + levels[1:]) / 2, 0][place])


@dataclass(frozen=True, eq=False)
class CutoffMetrics(ClassificationMetrics):
    """Of two classes. With no `cutoff`, each fold gets its own from the held-out predictions of its training rows."""

    rule: Rule
    cutoff: Any = None  # a number, or one for each row

    def settled(self, held_out: HeldOut, predictions: Predictions, rows: np.ndarray | None = None) -> CutoffMetrics:
        """With the cut-off that the held-out predictions of these rows give, or those of all."""
        if self.cutoff is not None:
            return self
        tested, risks = np.concatenate(held_out.tests), np.concatenate(predictions)[:, 1]
        among = np.ones(len(tested), bool) if rows is None else np.isin(tested, rows)
        if len(np.unique(held_out.y[tested[among]])) < 2:
            # As in the first period of a forward validation. No outcome may be used, so the risks stand in for them.
            own = risks if among.all() else risks[: len(predictions[0])]
            return replace(self, cutoff=self.rule.cutoff(own, own, np.ones(len(own))))
        tested = tested[among]
        return replace(self, cutoff=self.rule.cutoff(risks[among], held_out.y[tested], held_out.weights[tested]))

    def for_fold(self, held_out: HeldOut, fold: int, predictions: Predictions) -> CutoffMetrics:
        test = held_out.tests[fold]
        if self.cutoff is not None:
            return self
        if len(held_out.tests) > 1:
            train = held_out.trains[fold] if held_out.trains else np.setdiff1d(held_out.rows, test)
            return self.settled(held_out, predictions, train)
        parts = held_out.groups[test] % PARTS
        cutoffs = [self.settled(held_out, predictions, test[parts != part]).cutoff for part in range(PARTS)]
        return replace(self, cutoff=np.array(cutoffs)[parts])

    def for_pooled(self, held_out: HeldOut, predictions: Predictions) -> CutoffMetrics:
        cutoffs = [
            np.broadcast_to(self.for_fold(held_out, fold, predictions).cutoff, len(own))
            for fold, own in enumerate(predictions)
        ]
        return replace(self, cutoff=np.concatenate(cutoffs))

    def called(self, predicted: np.ndarray) -> np.ndarray:
        return (predicted[:, 1] >= (self.rule.value if self.cutoff is None else self.cutoff)).astype(np.intp)

    def tally_of(self, held_out: HeldOut, fold: int, predictions: Predictions, weights: np.ndarray) -> Tally:
        own = self.for_fold(held_out, fold, predictions)
        return ClassificationMetrics.tally_of(own, held_out, fold, predictions, weights)

    def of(self, sums: Tally) -> Tally:
        metrics, npv = list(super().of(sums).items()), ratio(sums["right"], sums["called"])[..., 0]
        place = [name for name, _ in metrics].index("precision") + 1
        return dict([*metrics[:place], ("npv", npv), *metrics[place:]])

    def intervals(
        self, values: Mapping[str, float], spreads: Mapping[str, Spread], held_out: HeldOut, predictions: Predictions
    ) -> dict[str, Estimate]:
        own = self.for_pooled(held_out, predictions)
        return ClassificationMetrics.intervals(own, values, spreads, held_out, predictions)


@dataclass(frozen=True)
class OperatingPoint:
    """The best model at one rule's cut-off. `cutoff` is from all the cross-validated predictions."""

    rule: Rule
    cutoff: float
    validated: dict[str, Estimate]
    holdout: dict[str, Estimate] | None
