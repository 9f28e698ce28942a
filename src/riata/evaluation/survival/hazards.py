"""Whether hazard ratios hold at all times (Grambsch and Therneau, 1994)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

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
    """Of a Cox model with no penalty. `tests` are by column."""

    tests: list[ChiSquare]
    overall: ChiSquare


def check_hazards(
    X: np.ndarray, outcome: np.ndarray, coefficients: np.ndarray, sources: np.ndarray, weights: np.ndarray
) -> HazardCheck:
    """`coefficients` maximise the partial likelihood, and `sources` number each term's column.

    The tests are score tests of a coefficient that changes along the Kaplan-Meier curve, as in R's `cox.zph`.
    """
    scales = X.std(axis=0)
    X, slopes = (X - X.mean(axis=0)) / scales, coefficients * scales
    sets = EfronSteps(outcome, weights, X @ slopes)
    means, ones = sets.means(X), np.ones(len(sets.places))
    covariance = np.linalg.inv(sets.information(X, means, ones))

    clock = 1 - kaplan_meier(outcome).before(sets.times)
    clock -= clock[sets.event_places].mean()
    scores = clock[sets.event_places] @ sets.schoenfeld_residuals(X, means)
    mixed, own = (sets.information(X, means, clock[sets.places] ** power) for power in (1, 2))
    variance = own - mixed @ covariance @ mixed

    def test(terms: np.ndarray) -> ChiSquare:
        inverse = np.linalg.pinv(variance[np.ix_(terms, terms)], hermitian=True)
        return ChiSquare(float(scores[terms] @ inverse @ scores[terms]), int(terms.sum()))

    return HazardCheck([test(sources == column) for column in np.unique(sources)], test(np.ones(len(sources), bool)))
