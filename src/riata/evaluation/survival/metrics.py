"""The metrics of predicted survival.

`y` has the columns (time, event) or (start, stop, event). A prediction has a risk, a risk group, and then the chance of
being free of the event at each of `scored_times`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from riata.evaluation.classification import auc_trials, ordered_pairs
from riata.evaluation.intervals import Estimate, Spread
from riata.evaluation.metrics import (
    CALIBRATION_LABELS,
    HeldOut,
    Label,
    Metrics,
    Predictions,
    Tally,
    between_strata,
    known_mean,
    ratio,
)
from riata.evaluation.survival.censoring import Censoring
from riata.language import Message
from riata.survival.concordance import concordance
from riata.survival.outcome import EVENT, STOP, as_outcome

RISK, GROUP, CURVE = 0, 1, slice(2, None)
STEPS = 10  # of the integral of the Brier score
# A concordance is about as precise as a proportion of so many trials for each event, at best.
TRIALS_PER_EVENT = 2


def outcome_of(y: np.ndarray) -> np.ndarray:
    return as_outcome(y, needs_event=False)


def scored_times(horizons: Sequence[float]) -> np.ndarray:
    """The horizons, and equal steps up to the last of them."""
    return np.union1d(horizons, max(horizons, default=0) * (np.arange(1, STEPS + 1) / STEPS))


def with_risk_groups(risks: np.ndarray, cutoffs: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Predictions, from their parts."""
    return np.column_stack([risks, np.searchsorted(cutoffs, risks), curves])


@dataclass(frozen=True, eq=False)
class _Weighted(Metrics):
    """Metrics that weigh rows by the `censoring`, which by default is that of the rows at hand."""

    horizons: tuple[float, ...] = ()
    censoring: Censoring | None = None

    def of_rows(self, y: np.ndarray, weights: np.ndarray | None) -> Self:
        return replace(self, censoring=Censoring.of(outcome_of(y), weights))

    def _censoring(self, outcome: np.ndarray) -> Censoring:
        return self.censoring or Censoring.of(outcome)

    def _squared_errors(self, y: np.ndarray, survival: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Rows × times."""
        outcome = outcome_of(y)
        cases, controls = self._censoring(outcome).at_times(outcome, times)
        return np.asarray(cases * survival**2 + controls * (1 - survival) ** 2)

    def survival_at(self, predicted: np.ndarray, horizon: float) -> np.ndarray:
        return predicted[:, CURVE][:, np.searchsorted(scored_times(self.horizons), horizon)]

    def cases_and_weights(self, y: np.ndarray, horizon: float) -> tuple[np.ndarray, np.ndarray]:
        """Whose event has come by the horizon, and each row's weight there: 0 if it is not known."""
        outcome = outcome_of(y)
        cases, controls = self._censoring(outcome).at_times(outcome, np.array([horizon]))
        return cases[:, 0] > 0, (cases + controls)[:, 0]

    def _pairs(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, horizon: float) -> np.ndarray:
        """The weight of the pairs of a case and a control that are in the right order, and of all of them."""
        cases, factors = self.cases_and_weights(y, horizon)
        weights = weights * factors
        ordered = ordered_pairs(cases, -self.survival_at(predicted, horizon), weights)
        return np.array([ordered, (weights @ cases) * (weights @ ~cases)])

    def _auc_interval(self, value: float, spread: Spread, held_out: HeldOut, horizons: Sequence[float]) -> Estimate:
        trials = 0.0
        for horizon in horizons:
            cases, factors = self.cases_and_weights(held_out.y[held_out.rows], horizon)
            counts = [held_out.subjects(rows) for rows in (cases, ~cases & (factors > 0))]
            trials = max(trials, float(auc_trials(np.clip(np.nan_to_num(value), 0, 1), *counts)))
        return spread.proportion(value, trials, trials)

    def _loss_interval(self, value: float, spread: Spread, held_out: HeldOut, predictions: Predictions) -> Estimate:
        y = held_out.y[np.concatenate(held_out.tests)]
        spread = spread.plus(between_strata(self.row_losses(y, np.concatenate(predictions)), y[:, -1], held_out))
        return spread.positive(max(value, 0.0))


@dataclass(frozen=True, eq=False)
class SurvivalMetrics(_Weighted):
    """Times beyond the rows' follow-up are left out of the mean AUC and of the integral."""

    labels: ClassVar[Mapping[str, Label]] = {
        "concordance": Label(
            Message("Concordance"),
            Message(
                "Harrell's C-index: how often, of two rows, the one with the higher risk has the event first. Guessing "
                "gets 0.5, and 1 is perfect."
            ),
        ),
        "uno_concordance": Label(
            Message("Uno's concordance"),
            Message("The same up to the last horizon, weighted so that it does not depend on the censoring."),
        ),
        "time_auc": Label(
            Message("Time-dependent AUC"),
            Message(
                "How often a row whose event came by a horizon is ranked above a row still free of it, averaged over "
                "the horizons."
            ),
        ),
        "integrated_brier": Label(
            Message("Integrated Brier score"),
            Message(
                "The mean squared error of the predicted chances, averaged over time up to the last horizon and "
                "weighted for censoring. Lower is better."
            ),
        ),
        **CALIBRATION_LABELS,
    }
    loss, skill, clear_skill = "integrated_brier", "concordance", 0.55

    def at_horizon(self, horizon: float) -> HorizonMetrics:
        return HorizonMetrics(self.horizons, self.censoring, horizon)

    def row_losses(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """By the trapezoid rule."""
        times = scored_times(self.horizons)
        reached = max(1, int(self._censoring(outcome_of(y)).reaches(times).sum()))
        times = times[:reached]
        errors = self._squared_errors(y, predicted[:, CURVE][:, :reached], times)
        return np.trapezoid(errors, times) / np.ptp(times) if reached > 1 else errors[:, 0]

    def tally(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, center: float) -> Tally:
        outcome, risk = outcome_of(y), predicted[:, RISK]
        harrell = concordance(outcome, risk, weights)
        event_weights = self._censoring(outcome).at_events(outcome) ** 2
        uno = concordance(outcome, risk, weights, event_weights=event_weights, limit=max(self.horizons))
        ordered, pairs = np.stack([self._pairs(y, predicted, weights, horizon) for horizon in self.horizons], axis=-1)
        return {
            "weight": weights.sum(axis=-1) * self._censoring(outcome).reaches(scored_times(self.horizons)[0]),
            "loss": weights @ self.row_losses(y, predicted),
            "harrell": np.stack(harrell, axis=-1),
            "uno": np.stack(uno, axis=-1),
            "ordered": ordered,
            "pairs": pairs,
        }

    def of(self, sums: Tally) -> Tally:
        return {
            "concordance": ratio(sums["harrell"][..., 0], sums["harrell"][..., 1]),
            "uno_concordance": ratio(sums["uno"][..., 0], sums["uno"][..., 1]),
            "time_auc": known_mean(ratio(sums["ordered"], sums["pairs"])),
            "integrated_brier": ratio(sums["loss"], sums["weight"]),
        }

    def intervals(
        self, values: Mapping[str, float], spreads: Mapping[str, Spread], held_out: HeldOut, predictions: Predictions
    ) -> dict[str, Estimate]:
        outcome = outcome_of(held_out.y[held_out.rows])
        events, estimates = outcome[:, EVENT] == 1, {}
        for name, limit in (("concordance", np.inf), ("uno_concordance", max(self.horizons))):
            trials = TRIALS_PER_EVENT * held_out.subjects(events & (outcome[:, STOP] < limit))
            estimates[name] = spreads[name].proportion(values[name], trials, trials)
        return estimates | {
            "time_auc": self._auc_interval(values["time_auc"], spreads["time_auc"], held_out, self.horizons),
            self.loss: self._loss_interval(values[self.loss], spreads[self.loss], held_out, predictions),
        }


@dataclass(frozen=True, eq=False)
class HorizonMetrics(_Weighted):
    """The AUC (Uno et al., 2007) and the Brier score at one of the horizons."""

    horizon: float = 0.0

    loss, skill = "brier", "auc"

    def row_losses(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        survival = self.survival_at(predicted, self.horizon)[:, None]
        return self._squared_errors(y, survival, np.array([self.horizon]))[:, 0]

    def tally(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, center: float) -> Tally:
        ordered, pairs = self._pairs(y, predicted, weights, self.horizon)
        loss = weights @ self.row_losses(y, predicted)
        return {"weight": weights.sum(axis=-1), "loss": loss, "ordered": ordered, "pairs": pairs}

    def of(self, sums: Tally) -> Tally:
        return {"auc": ratio(sums["ordered"], sums["pairs"]), "brier": ratio(sums["loss"], sums["weight"])}

    def intervals(
        self, values: Mapping[str, float], spreads: Mapping[str, Spread], held_out: HeldOut, predictions: Predictions
    ) -> dict[str, Estimate]:
        return {
            "auc": self._auc_interval(values["auc"], spreads["auc"], held_out, [self.horizon]),
            "brier": self._loss_interval(values["brier"], spreads["brier"], held_out, predictions),
        }
