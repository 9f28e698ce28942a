"""How one model did on rows that it had not seen."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from riata.evaluation.agreement import UNKNOWN, Agreement
from riata.evaluation.counts import Frequencies
from riata.evaluation.curves import Calibration, Curve, DecisionCurve, mean_curve
from riata.evaluation.intervals import Estimate
from riata.evaluation.metrics import Predictions
from riata.evaluation.scoring import Scorer
from riata.evaluation.survival.assessment import Horizon, RiskGroups


@dataclass(frozen=True)
class Assessment:
    """The `metrics`, in the order to show them, and what the report's panels draw. A target fills those that it has."""

    metrics: dict[str, Estimate]
    rows: np.ndarray  # indices into Data.y of the rows scored; for a --test file, into that file
    observed: np.ndarray  # for each of them, as in Data.y
    predicted: np.ndarray  # numbers, or rows × classes probabilities; the mean over repeats
    residuals: np.ndarray | None = None  # observed minus predicted
    confusion: np.ndarray | None = None  # observed × predicted counts; the mean over repeats, rounded
    by_class: dict[str, dict[str, float]] = field(default_factory=dict)  # recall, specificity, precision, f1 and auc
    # Curves by class, against the rest. A two-class study has only the positive class, and a number its name.
    roc: dict[str, Curve] = field(default_factory=dict)
    precision_recall: dict[str, Curve] = field(default_factory=dict)
    calibration: dict[str, Calibration] = field(default_factory=dict)
    decision: DecisionCurve | None = None
    horizons: dict[float, Horizon] = field(default_factory=dict)
    risk_groups: RiskGroups | None = None
    called: np.ndarray | None = None  # each row's class, at the cut-off of its fold in the first repeat
    cutoff: float | None = None  # of the model fitted to all rows, or of the one that was tested
    frequencies: Frequencies | None = None
    agreement: Agreement | None = None  # its slope and intercept are among the metrics too

    @classmethod
    def of(cls, scorer: Scorer, predictions: Predictions) -> Assessment:
        """With the fields that every target has."""
        tested, pooled = np.concatenate(scorer.held_out.tests), np.concatenate(predictions)
        rows, place, times = np.unique(tested, return_inverse=True, return_counts=True)
        total = np.zeros((len(rows), *pooled.shape[1:]))
        np.add.at(total, place, pooled)
        return cls(scorer.estimates(predictions), rows, scorer.held_out.y[rows], (total.T / times).T)

    def overall_roc(self, horizon: float | None) -> Curve | None:
        """At the horizon, of the positive class, or else the average over the classes."""
        curves = [self.horizons[horizon].roc] if horizon else [curve for curve in self.roc.values() if len(curve.x)]
        return mean_curve(curves) if len(curves) > 1 else next(iter(curves), None)

    def with_agreement(self, agreement: Agreement, predictions: Predictions) -> Assessment:
        """A model that gives all rows of a fold the same prediction has no slope, though its folds differ."""
        if not any((np.ptp(fold, axis=0) > 1e-12 * abs(fold).max(axis=0)).any() for fold in predictions):
            agreement = replace(agreement, slope=UNKNOWN)
        return replace(self, agreement=agreement, metrics=self.metrics | agreement.metrics)
