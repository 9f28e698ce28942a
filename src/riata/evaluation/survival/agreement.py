"""The calibration slope and intercept of survival curves, on the scale of the log cumulative hazard at one time."""

from __future__ import annotations

import numpy as np

from riata.evaluation.agreement import UNKNOWN, Agreement, finite, newton
from riata.evaluation.intervals import Estimate, Spread
from riata.evaluation.metrics import HeldOut
from riata.evaluation.survival.efron import EfronSteps
from riata.evaluation.survival.metrics import outcome_of


def agreement(survival: np.ndarray, observed: Estimate, held_out: HeldOut) -> Agreement:
    """From the predicted `survival` of `held_out.rows` and their `observed` risk, both at one horizon.

    The slope is a Cox model's on the whole follow-up (van Houwelingen, 2000). The intercept is the logarithm of the
    factor on all hazards that would make the mean predicted risk the observed one.
    """
    rows = held_out.rows
    weights = held_out.weights[rows] / held_out.weights[rows].mean()
    scores = finite(lambda chances: np.log(-np.log(chances)), survival)
    ends = (_shift(scores, weights / len(rows), risk) for risk in (observed.estimate, observed.low, observed.high))
    slope = _slope(scores, outcome_of(held_out.y[rows]), weights, held_out.groups[rows])
    return Agreement(slope, Estimate(*ends), observed.estimate, 1 - float(np.average(survival, weights=weights)))


def _shift(scores: np.ndarray, shares: np.ndarray, risk: float) -> float:
    def derivatives(shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazards = np.exp(scores + shift)
        survival = shares * np.exp(-hazards)
        return np.array([survival.sum() - (1 - risk)]), np.array([[survival @ hazards]])

    found = newton(derivatives, 1, 1.0) if 0 < risk < 1 else None
    return np.nan if found is None else float(found[0])


def _slope(scores: np.ndarray, outcome: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Estimate:
    if not (scale := scores.std()) > 1e-9:
        return UNKNOWN
    X = (scores[:, None] - scores.mean()) / scale

    def derivatives(slope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sets = EfronSteps(outcome, weights, X @ slope)
        means = sets.means(X)
        return sets.schoenfeld_residuals(X, means).sum(axis=0), sets.information(X, means, np.ones(len(means)))

    if (found := newton(derivatives, 1, 1.0)) is None:
        return UNKNOWN
    sets = EfronSteps(outcome, weights, X @ found)
    variance = 1 / sets.information(X, sets.means(X), np.ones(len(sets.places))).item()
    if np.ptp(weights) or np.bincount(groups[sets.events]).max() > 1:  # the sandwich, over subjects
        variance = variance**2 * (np.bincount(groups, sets.score_residuals(X)[:, 0]) ** 2).sum()
    return Spread(float(variance / scale**2), np.inf).around(float(found[0] / scale))
