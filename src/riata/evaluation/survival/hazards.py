"""Hazard ratios with their intervals, and whether they hold at all times (Grambsch and Therneau, 1994)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from riata.evaluation.intervals import NORMAL_QUANTILE, Estimate
from riata.evaluation.survival.efron import EfronSteps
from riata.survival.curves import kaplan_meier


@dataclass(frozen=True)
class ChiSquare:
    """A test."""

    statistic: float
    freedom: int

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.freedom, self.statistic))


@dataclass(frozen=True)
class HazardCheck:
    """Of a Cox model with no penalty. By term: `ratios` per unit. By column: `tests`."""

    ratios: list[Estimate]
    tests: list[ChiSquare]
    overall: ChiSquare


def check_hazards(
    X: np.ndarray,
    outcome: np.ndarray,
    coefficients: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
) -> HazardCheck:
    """`coefficients` maximise the partial likelihood, and `sources` number each term's column.

    The tests are score tests of a coefficient that changes along the Kaplan-Meier curve, as in R's `cox.zph`.
    """
    scales = X.std(axis=0)
    X, slopes = (X - X.mean(axis=0)) / scales, coefficients * scales
    sets = EfronSteps(outcome, weights, X @ slopes)
    means, ones = sets.means(X), np.ones(len(sets.places))
    schoenfeld = weights[sets.events, None] * (X[sets.events] - sets.at_events(means))
    covariance = np.linalg.inv(sets.information(X, means, ones))

    clock = 1 - kaplan_meier(outcome).before(sets.times)
    clock -= clock[sets.event_places].mean()
    scores = clock[sets.event_places] @ schoenfeld
    mixed, own = (sets.information(X, means, clock[sets.places] ** power) for power in (1, 2))
    variance = own - mixed @ covariance @ mixed

    def test(terms: np.ndarray) -> ChiSquare:
        inverse = np.linalg.pinv(variance[np.ix_(terms, terms)], hermitian=True)
        return ChiSquare(float(scores[terms] @ inverse @ scores[terms]), int(terms.sum()))

    robust = bool(np.ptp(weights) or np.bincount(groups[sets.events]).max() > 1)
    if robust:  # Lin and Wei (1989)
        residuals = sets.exposures(means) - sets.exposures(ones[:, None]) * X
        residuals[sets.events] += schoenfeld
        by_group = np.zeros((groups.max() + 1, X.shape[1]))
        np.add.at(by_group, groups, residuals @ covariance)
    errors = np.sqrt((by_group**2).sum(axis=0) if robust else covariance.diagonal()) / scales
    logs = coefficients[:, None] + np.outer(errors, [0, -NORMAL_QUANTILE, NORMAL_QUANTILE])
    with np.errstate(over="ignore"):
        ratios = np.exp(logs).tolist()
    return HazardCheck(
        ratios=[Estimate(*row) for row in ratios],
        tests=[test(sources == column) for column in np.unique(sources)],
        overall=test(np.ones(len(sources), bool)),
    )
