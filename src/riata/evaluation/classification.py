"""The metrics of predicted classes. `y` holds class indices, and `predicted` is rows × classes probabilities."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from riata.evaluation.intervals import Estimate, Spread
from riata.evaluation.metrics import CALIBRATION_LABELS, HeldOut, Label, Metrics, Predictions, Tally, known_mean, ratio
from riata.language import Message

SMALLEST_PROBABILITY = 1e-15
_LOSSES = ("log_loss", "brier")


class ClassificationMetrics(Metrics):
    """Two classes are scored on the second, and more by the mean over the classes."""

    labels: ClassVar[Mapping[str, Label]] = {
        "auc": Label(
            Message("AUC"),
            Message(
                "How often a row of a class is ranked above a row outside it. Guessing gets 0.5, and 1 is perfect."
            ),
        ),
        "accuracy": Label(Message("Accuracy"), Message("The share of rows put in the right class."), share=True),
        "balanced_accuracy": Label(
            Message("Balanced accuracy"), Message("Accuracy with every class counted equally."), share=True
        ),
        "recall": Label(
            Message("Recall"),
            Message("Of the rows in a class, the share that is found. Also called sensitivity."),
            share=True,
        ),
        "specificity": Label(
            Message("Specificity"),
            Message("Of the rows outside a class, the share that is kept out of it."),
            share=True,
        ),
        "precision": Label(
            Message("Precision"), Message("Of the rows put in a class, the share that belongs there."), share=True
        ),
        "npv": Label(
            Message("NPV"),
            Message("The negative predictive value: of the rows called negative, the share that is."),
            share=True,
        ),
        "f1": Label(Message("F1"), Message("The harmonic mean of recall and precision.")),
        "log_loss": Label(
            Message("Log loss"),
            Message("The error of the probabilities. It punishes confident mistakes most. Lower is better."),
        ),
        "brier": Label(
            Message("Brier score"), Message("The mean squared error of the probabilities. Lower is better.")
        ),
        **CALIBRATION_LABELS,
    }
    loss, skill, clear_skill = "log_loss", "auc", 0.55

    def row_losses(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(predicted[np.arange(len(y)), y], SMALLEST_PROBABILITY))

    def called(self, predicted: np.ndarray) -> np.ndarray:
        """Each row's class."""
        return predicted.argmax(axis=1)

    def for_pooled(self, held_out: HeldOut, predictions: Predictions) -> ClassificationMetrics:
        """Ready to call the rows of all folds, one fold after another."""
        return self

    def tally(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, center: float) -> Tally:
        sums, classes = self._tally_without_auc(y, predicted, weights), predicted.shape[1]
        # Both of two classes have the same AUC.
        ranked = [1, 1] if classes == 2 else range(classes)
        ordered = {index: ordered_pairs(y == index, predicted[:, index], weights) for index in set(ranked)}
        sums["ordered"] = np.stack([ordered[index] for index in ranked], axis=-1)
        sums["pairs"] = sums["actual"] * (weights @ (1 - np.eye(classes)).take(y, axis=0))
        return sums

    def _tally_without_auc(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Tally:
        classes = predicted.shape[1]
        actual, called = (np.eye(classes).take(labels, axis=0) for labels in (y, self.called(predicted)))
        errors = actual - predicted
        return {
            "weight": weights.sum(axis=-1),
            "loss": weights @ self.row_losses(y, predicted),
            "actual": weights @ actual,
            "called": weights @ called,
            "right": weights @ (actual * called),
            "brier": weights @ np.einsum("ij,ij->i", errors, errors) / (2 if classes == 2 else 1),
            **dict.fromkeys(("ordered", "pairs"), np.zeros(classes)),
        }

    def of(self, sums: Tally) -> Tally:
        by_class, weight = class_metrics(sums), sums["weight"]
        binary = sums["actual"].shape[-1] == 2
        overall = {name: values[..., 1] if binary else known_mean(values) for name, values in by_class.items()}
        return {
            "auc": overall.pop("auc"),
            "accuracy": ratio(sums["right"].sum(axis=-1), weight),
            "balanced_accuracy": known_mean(by_class["recall"]),
            **overall,
            "log_loss": ratio(sums["loss"], weight),
            "brier": ratio(sums["brier"], weight),
        }

    def intervals(
        self, values: Mapping[str, float], spreads: Mapping[str, Spread], held_out: HeldOut, predictions: Predictions
    ) -> dict[str, Estimate]:
        pooled = np.concatenate(predictions)
        called = np.bincount(self.called(pooled), minlength=pooled.shape[1])
        rows, subjects = _class_counts(held_out, pooled.shape[1])
        hidden = self._hidden_variance(held_out, pooled, subjects) if len(held_out.tests) > 1 else {}
        one_class_each = subjects.sum() == held_out.group_count
        estimates = {}
        for name, value in values.items():
            spread = spreads[name].plus(hidden.get(name, 0.0))
            if name in _LOSSES:
                estimates[name] = spread.positive(max(value, 0.0))
                continue
            trials = [_trials(name, value, counts, called) for counts in (rows, subjects)]
            # Where a subject has one class, its rows add little to a comparison between the classes.
            by_subject = one_class_each and name in ("auc", "balanced_accuracy")
            estimates[name] = spread.proportion(value, min(trials) if by_subject else trials[0], min(trials))
        return estimates

    def _hidden_variance(self, held_out: HeldOut, pooled: np.ndarray, subjects: np.ndarray) -> dict[str, float]:
        """What stratified folds of one sample hide: another would have other class shares, and a bolder or shyer fit.

        Each is moved both ways by two standard errors. A class grows commoner in the rows and in the predicted odds.
        """
        tested, counts = np.concatenate(held_out.tests), np.maximum(subjects, 1)
        y, base_rates, steps = held_out.y[tested], pooled.mean(axis=0) + SMALLEST_PROBABILITY, 2 / np.sqrt(counts)
        # Classes × rows, as NumPy is slow along a short last axis.
        lifts, weights = pooled.T.copy() / base_rates[:, None], held_out.weights[tested]

        def moved(mix: np.ndarray, boldness: float = 0.0) -> Tally:
            odds = (base_rates * np.exp(mix))[:, None] * (lifts ** np.exp(boldness) if boldness else lifts)
            return self.of(self._tally_without_auc(y, (odds / odds.sum(axis=0)).T.copy(), weights * np.exp(mix)[y]))

        usual, others = moved(0 * steps), []
        for sign in (1, -1):
            others += [moved(0 * steps, sign * steps.max()), *(moved(sign * mix) for mix in np.diag(steps))]
        variances = {name: np.nansum([(other[name] - usual[name]) ** 2 for other in others]) / 8 for name in usual}
        # Training and test rows also share their class mix, which flatters a loss by about a part in n / 2.
        for name in _LOSSES:
            variances[name] += (2 * usual[name] / counts.sum()) ** 2
        return {name: float(variance) for name, variance in variances.items()}


def ordered_pairs(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the pairs in which the positive row scores above the negative one. Ties count half."""
    order = np.argsort(score)
    positives, negatives = order[positive[order] != 0], order[positive[order] == 0]
    below = np.zeros((*weights.shape[:-1], len(negatives) + 1))
    np.cumsum(weights.take(negatives, axis=-1), axis=-1, out=below[..., 1:])
    left = np.searchsorted(score[negatives], score[positives], side="left")
    right = np.searchsorted(score[negatives], score[positives], side="right")
    return np.vecdot(weights.take(positives, axis=-1), below.take(left, axis=-1) + below.take(right, axis=-1)) / 2


def class_metrics(sums: Tally) -> dict[str, np.ndarray]:
    """Each class against the rest, along the last axis. A class that occurs but is never predicted has precision 0."""
    actual, called, right = sums["actual"], sums["called"], sums["right"]
    others = actual.sum(axis=-1, keepdims=True) - actual
    return {
        "auc": ratio(sums["ordered"], sums["pairs"]),
        "recall": ratio(right, actual),
        "specificity": 1 - ratio(called - right, others),
        "precision": ratio(right, np.where(called > 0, called, actual)),
        "f1": ratio(2 * right, actual + called),
    }


def _class_counts(held_out: HeldOut, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """For each class, its scored rows (Kish's effective number, if weighted) and its groups."""
    y, weights, groups = (values[held_out.rows] for values in (held_out.y, held_out.weights, held_out.groups))
    squares = np.bincount(y, weights**2, classes)
    rows = np.bincount(y, weights, classes) ** 2 / np.where(squares > 0, squares, 1)
    return rows, np.bincount(np.flatnonzero(np.bincount(groups * classes + y)) % classes, minlength=classes).astype(
        float
    )


def _trials(metric: str, value: float, counts: np.ndarray, called: np.ndarray) -> float:
    """The number of coin tosses that would give a proportion as precise as this metric can at best be."""
    total = counts.sum()
    if metric == "accuracy":
        return float(total)
    if metric in ("precision", "npv") and len(called) == 2:
        return float(total * called[int(metric == "precision")] / called.sum())
    averaged = len(counts) > 2 or metric == "balanced_accuracy"
    inside = counts[counts > 0] if averaged else counts[1:]
    outside = total - inside
    tried = outside if metric == "specificity" else inside
    trials = auc_trials(value, inside, outside) if metric == "auc" else tried
    return float(len(trials) ** 2 / (1 / trials).sum()) if trials.all() else 0.0


def auc_trials(value: float, inside: Any, outside: Any) -> Any:
    """From Hanley and McNeil's variance, as modified by Newcombe (2006), for so many rows in a class and outside it."""
    overlap = (1 - value) / (2 - value) + value / (1 + value)
    return inside * outside / (1 + ((inside + outside) / 2 - 1) * overlap)
