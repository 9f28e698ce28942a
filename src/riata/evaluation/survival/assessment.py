"""What a report draws of one model's held-out risks and survival curves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from riata.evaluation import curves
from riata.evaluation.intervals import Estimate, wilson
from riata.evaluation.metrics import Predictions
from riata.evaluation.scoring import Scorer
from riata.evaluation.survival.groups import Group, log_rank
from riata.evaluation.survival.hazards import ChiSquare
from riata.evaluation.survival.metrics import GROUP, HorizonMetrics, SurvivalMetrics, outcome_of

CASES_PER_BIN = 10
MOST_BINS = 6


@dataclass(frozen=True)
class Horizon:
    """The event by one time, as a class to detect. Observed risks are Kaplan-Meier estimates."""

    cases: int
    controls: int
    observed: Estimate
    predicted: float
    metrics: dict[str, Estimate]
    roc: curves.Curve
    calibration: curves.Calibration
    decision: curves.DecisionCurve


@dataclass(frozen=True)
class RiskGroups:
    """By number, from 0 for the lowest risk. An empty group is left out."""

    groups: dict[int, Group]
    log_rank: ChiSquare | None


def risk_groups(scorer: Scorer, predictions: Predictions) -> RiskGroups:
    """From each row's first prediction, so that it counts once."""
    held_out = scorer.held_out
    rows, first = np.unique(np.concatenate(held_out.tests), return_index=True)
    everyone = Group.of(outcome_of(held_out.y[rows]), held_out.weights[rows])
    numbers = np.concatenate(predictions)[first, GROUP].astype(int)
    groups = {
        number: Group.of(everyone.outcome[numbers == number], everyone.weights[numbers == number])
        for number in np.unique(numbers).tolist()
    }
    return RiskGroups(groups, log_rank(everyone.outcome, numbers, everyone.weights))


def horizons(scorer: Scorer, predictions: Predictions, means: np.ndarray) -> dict[float, Horizon]:
    """Those that the rows have both cases and controls for. `means` are each row's mean predictions."""
    metrics, held_out, found = scorer.metrics, scorer.held_out, {}
    assert isinstance(metrics, SurvivalMetrics)
    for time in metrics.horizons:
        cases, factors = metrics.cases_and_weights(held_out.y[held_out.rows], time)
        if cases.any() and factors[~cases].any():
            found[time] = _horizon(scorer.by(metrics.at_horizon(time)), predictions, means)
    return found


def _horizon(scorer: Scorer, predictions: Predictions, means: np.ndarray) -> Horizon:
    metrics, held_out = scorer.metrics, scorer.held_out
    assert isinstance(metrics, HorizonMetrics)
    time, rows, tested = metrics.horizon, held_out.rows, np.concatenate(held_out.tests)
    cases, factors = metrics.cases_and_weights(held_out.y, time)
    weights, risks = held_out.weights * factors, [1 - metrics.survival_at(fold, time) for fold in predictions]
    everyone = Group.of(outcome_of(held_out.y[rows]), held_out.weights[rows])
    mean_risks, count = 1 - metrics.survival_at(means, time), int(cases[rows].sum())
    return Horizon(
        cases=count,
        controls=int(np.count_nonzero(factors[rows])) - count,
        observed=_risk(everyone, time),
        predicted=float(np.average(mean_risks, weights=everyone.weights)),
        metrics=scorer.estimates(predictions),
        roc=curves.roc([(cases[test], own, weights[test]) for test, own in zip(held_out.tests, risks, strict=True)]),
        calibration=_calibration(everyone, mean_risks, time, int(np.clip(count // CASES_PER_BIN, 3, MOST_BINS))),
        decision=curves.decision_curve(cases[tested], np.concatenate(risks), weights[tested]),
    )


def _risk(group: Group, time: float) -> Estimate:
    survival = group.survival_at(time)
    return Estimate(1 - survival.estimate, 1 - survival.high, 1 - survival.low)


def _calibration(everyone: Group, risks: np.ndarray, time: float, size: int) -> curves.Calibration:
    """Bins of equal counts, as a Kaplan-Meier estimate needs many rows."""
    bins, points = np.searchsorted(np.quantile(risks, np.arange(1, size) / size), risks), []
    for rows in (bins == number for number in np.unique(bins)):
        group = Group.of(everyone.outcome[rows], everyone.weights[rows])
        observed = _risk(group, time)
        low, high = observed.low, observed.high
        if observed.estimate in (0, 1):  # where Greenwood's variance is 0
            known = group.events if observed.estimate else group.at_risk(np.array([time]))[0]
            low, high = wilson(observed.estimate, max(known, 1))
        if not np.isnan(observed.estimate):
            points.append((np.average(risks[rows], weights=group.weights), observed.estimate, low, high, rows.sum()))
    predicted, shares, lows, highs, counts = np.reshape(points, (-1, 5)).T
    return curves.Calibration(predicted, shares, lows, highs, counts.astype(int))
