"""Two classes, with a cut-off on the probability of the second."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from riata.evaluation import curves
from riata.evaluation.assessment import Assessment
from riata.evaluation.cutoffs import FIXED, YOUDEN, CutoffMetrics, Rule
from riata.evaluation.formatting import number
from riata.evaluation.intervals import Estimate
from riata.evaluation.metrics import Predictions
from riata.evaluation.scoring import Scorer
from riata.language import Message, tr
from riata.targets.base import Baseline, Link, Marks, marks_inside
from riata.targets.classes import LAYOUT, Classes

# With a smaller share in one class, accuracy and the cut-off 0.5 mislead.
RARE = 0.2
_ROUND_PROBABILITIES = np.array([0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.99])


@dataclass(frozen=True)
class Binary(Classes):
    """The second class is the positive one."""

    is_rare: bool = False

    task, family = "binary", "binomial"
    grades = (0.8, 0.6, 0.4)  # AUCs of 0.9, 0.8 and 0.7
    layout = replace(
        LAYOUT,
        verdict=("accuracy", "recall", "specificity", "auc"),
        details=(*LAYOUT.details, ("decision",)),
        paired=(*LAYOUT.paired, "decision"),
    )
    papers = (
        *Classes.papers,
        "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating prediction models. "
        "Medical Decision Making 26, 565–574.",
    )
    linear_models = Message("The linear models were logistic regressions on standardised columns.")

    def __post_init__(self) -> None:
        if self.rule:
            object.__setattr__(self, "metrics", CutoffMetrics(self.rule, self.cutoff))
        if self.rule or self.is_rare:
            verdict = ("auc", "recall", "specificity") if self.rule else ("auc",)
            compared = (*verdict, "precision", "npv") if self.rule else ("auc", "log_loss", "brier")
            object.__setattr__(self, "layout", replace(Binary.layout, verdict=verdict, compared=compared, plain="auc"))

    def for_cases(self, y: np.ndarray, weights: np.ndarray) -> Self:
        return replace(self, is_rare=bool(self.null_prediction(y, weights).min() < RARE))

    def with_rule(self, rule: Rule) -> Self:
        return replace(self, rule=rule, cutoff=rule.value if rule.kind == FIXED else None)

    def settled(self, scorer: Scorer, predictions: Predictions, rows: np.ndarray | None = None) -> Self:
        if not isinstance(self.metrics, CutoffMetrics):
            return self
        return replace(self, cutoff=self.metrics.settled(scorer.held_out, predictions, rows).cutoff)

    def at_cutoffs(self) -> Sequence[Self]:
        rules = [self.rule, Rule(YOUDEN), Rule(FIXED)] if self.rule or self.is_rare else []
        return [self.with_rule(rule) for rule in dict.fromkeys(rules) if rule]

    def facts(self) -> dict[str, Any]:
        return {"threshold": self.cutoff, "threshold_rule": str(self.rule)} if self.rule else {}

    @classmethod
    def restore(cls, description: Mapping[str, Any]) -> Self:
        found = super().restore(description)
        if "threshold" not in description:
            return found
        if not 0 <= (cutoff := float(description["threshold"])) <= 1:
            raise ValueError("The threshold is not a probability.")
        return replace(found, rule=Rule.read(description["threshold_rule"]), cutoff=cutoff)

    def decided(self, predicted: np.ndarray) -> np.ndarray:
        return self.metrics.called(predicted)

    @property
    def positive(self) -> Any:
        return self.classes[1]

    @property
    def suits_classes(self) -> bool:
        return len(self.classes) == 2

    def score_of(self, prediction: Any) -> np.ndarray:
        return np.diff(np.log(prediction))

    def assess(self, scorer: Scorer, predictions: Predictions) -> Assessment:
        held_out, tested = scorer.held_out, np.concatenate(scorer.held_out.tests)
        risks = np.concatenate(predictions)[:, 1]
        decision = curves.decision_curve(held_out.y[tested] == 1, risks, held_out.weights[tested])
        return replace(
            super().assess(scorer, predictions), decision=decision, cutoff=self.settled(scorer, predictions).cutoff
        )

    def skill(self, scores: Mapping[str, Estimate]) -> float:
        return 2 * scores["auc"].estimate - 1

    def link(self, baseline: Baseline | None = None) -> Link:
        return Link(
            score=tr("log odds"),
            formulas=(f"P({self.positive}) = 1 / (1 + exp(−{tr('log odds')}))",),
            note=tr("The coefficients add up to the log odds of the positive class."),
            outcomes=(tr("Probability of “{label}”", label=self.positive),),
            ratio_titles=(tr("Odds ratio per unit"), tr("Odds ratio per SD")),
            ratio_note=tr("An odds ratio above 1 raises the odds of “{label}”.", label=self.positive),
        )

    def nomogram_marks(self, low: float, high: float, baseline: Baseline) -> list[Marks]:
        marks = _ROUND_PROBABILITIES[(logit(_ROUND_PROBABILITIES) >= low) & (logit(_ROUND_PROBABILITIES) <= high)]
        marks = marks if len(marks) >= 3 else marks_inside(expit(low), expit(high))
        marks = marks[(marks > 0) & (marks < 1)]
        return [(marks, logit(marks))]

    def direction(self, names: str, rising: bool) -> str:
        values = {"names": names, "label": self.positive}
        if rising:
            return tr("Other things equal, higher values of {names} make “{label}” more likely.", **values)
        return tr("Other things equal, higher values of {names} make “{label}” less likely.", **values)

    def turn(self, name: str, peak: bool) -> str:
        values = {"name": name, "label": self.positive}
        if peak:
            return tr(
                "Other things equal, the chance of “{label}” rises with {name} at first, and then falls.", **values
            )
        return tr("Other things equal, the chance of “{label}” falls with {name} at first, and then rises.", **values)

    def tile_name(self, metric: str) -> str | None:
        if label := {"specificity": self.classes[0], "recall": self.classes[1]}.get(metric):
            return tr("“{label}” found ({metric})", label=label, metric=str(self.metrics.labels[metric].name).lower())
        return super().tile_name(metric)

    def against_baseline(self, shown: Mapping[str, str], baseline: Mapping[str, str]) -> str:
        if not self.at_cutoffs():
            return super().against_baseline(shown, baseline)
        return tr(
            "On rows that it had not seen, its probabilities had an error (log loss) of {error}, against {guess} for "
            "giving every row the same one.",
            error=shown["log_loss"],
            guess=baseline["log_loss"],
        )

    def expectation(self, interval: str) -> str:
        if not self.at_cutoffs():
            return super().expectation(interval)
        return tr("On new rows of the same kind, expect an AUC of {range} (95% interval).", range=interval)

    def strengths(self, scores: Mapping[str, Estimate], shown: Mapping[str, str], best: Assessment) -> Iterator[str]:
        if self.at_cutoffs():  # which have their own sentences
            return
        yield tr(
            "It recognised {recall} of the “{positive}” rows and {specificity} of the “{negative}” rows.",
            recall=shown["recall"],
            specificity=shown["specificity"],
            positive=self.classes[1],
            negative=self.classes[0],
        )
        if scores["recall"].estimate < 0.5:
            yield tr(
                "It answers “{label}” only when that is more likely than not; acting on lower probabilities would find "
                "more, with more false alarms.",
                label=self.positive,
            )

    def cutoff_notes(self) -> list[Message]:
        message = Message(
            "The model answers “{label}” from a probability of {cutoff} (--threshold {rule}).",
            label=self.positive,
            cutoff=number(self.cutoff),
            rule=str(self.rule),
        )
        return [message] if self.rule else []

    def score_note(self) -> str:
        if not self.rule:
            return tr("The positive class is “{label}”.", label=self.positive)
        return tr(
            "The positive class is “{label}”, and each model calls it by its own cut-off (--threshold {rule}).",
            label=self.positive,
            rule=str(self.rule),
        )

    def calling_methods(self) -> Iterator[str]:
        if self.rule is None:
            yield from super().calling_methods()
        elif self.rule.kind == FIXED:
            yield tr("Rows were called positive from a probability of {value:.12g}.", value=self.rule.value)
        else:
            yield tr("Rows were called positive from a probability cut-off ({rule}).", rule=self.rule.name)
        if self.at_cutoffs():
            yield tr(
                "Data-driven cut-offs, such as that of the highest Youden index, were chosen for each fold from the "
                "cross-validated predictions of its training rows, and for the final model from those of all rows."
            )

    def data_methods(self, y: np.ndarray) -> Iterator[str]:
        yield tr("The positive class was “{label}” (n = {count:,}).", label=self.positive, count=int(y.sum()))

    def scoring_methods(self) -> Iterator[str]:
        yield from super().scoring_methods()
        yield tr("Net benefit was assessed by decision curve analysis (Vickers and Elkin, 2006).")
