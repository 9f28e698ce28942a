"""Kaplan-Meier curves of groups of rows, and the log-rank test between them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from riata.evaluation.intervals import Estimate
from riata.evaluation.survival.hazards import ChiSquare
from riata.survival.curves import (
    RiskTable,
    StepFunction,
    censoring_distribution,
    kaplan_meier,
    kaplan_meier_interval,
    number_at_risk,
)
from riata.survival.outcome import EVENT, START, STOP

RISK_GROUPS = 3


@dataclass(frozen=True)
class Group:
    """Some rows' outcomes, with weights that sum to their effective number (Kish, 1965)."""

    outcome: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, outcome: np.ndarray, weights: np.ndarray) -> Group:
        return cls(outcome, weights * (weights.sum() / (weights @ weights)))

    @property
    def events(self) -> int:
        return int(self.outcome[:, EVENT].sum())

    def curve(self) -> np.ndarray:
        """Four rows: the times from 0, the survival from each on, and its 95% limits."""
        survival, (low, high) = kaplan_meier(*self._rows), kaplan_meier_interval(*self._rows)
        return np.column_stack([[0, 1, 1, 1], [survival.times, survival.values, low.values, high.values]])

    def survival_at(self, time: float) -> Estimate:
        """NaN beyond the follow-up, unless the curve has reached 0."""
        curve = self.curve()
        if time > curve[0, -1] and curve[1, -1] > 0:
            return Estimate(*[np.nan] * 3)
        return Estimate(*curve[1:, np.searchsorted(curve[0], time, "right") - 1].tolist())

    def median(self) -> float:
        """The first time by which half have had the event, or NaN."""
        return _median(kaplan_meier(*self._rows))

    def median_follow_up(self) -> float:
        """The same for censoring (Schemper and Smith, 1996)."""
        return _median(censoring_distribution(*self._rows))

    def at_risk(self, times: np.ndarray) -> np.ndarray:
        """In rows. Those that enter at time 0 count there."""
        earliest = np.finfo(float).tiny if (self.outcome[:, START] == 0).any() else 0
        return number_at_risk(self.outcome, np.maximum(times, earliest))

    @property
    def _rows(self) -> tuple[np.ndarray, np.ndarray]:
        return self.outcome, self.weights


def _median(curve: StepFunction) -> float:
    return float(next(iter(curve.times[curve.values <= 0.5 + 1e-12]), np.nan))


def risk_cutoffs(risks: np.ndarray) -> np.ndarray:
    """The values between distinct risks that come nearest to cutting them into equal groups."""
    values, counts = np.unique(risks[np.isfinite(risks)], return_counts=True)
    if len(values) < 2:
        return np.array([-1, 1]) * np.finfo(float).max
    below = np.cumsum(counts)[:-1] / counts.sum()
    places = abs(below - np.arange(1, RISK_GROUPS)[:, None] / RISK_GROUPS).argmin(axis=1)
    return np.asarray((values[places] + values[places + 1]) / 2)


def log_rank(outcome: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> ChiSquare | None:
    """Whether the groups share one hazard (Mantel, 1966). None if there are no two to compare."""
    table, members = RiskTable.of(outcome, weights), [groups == group for group in np.unique(groups)]
    shares = np.array([number_at_risk(outcome, table.times, weights * own) for own in members]) / table.at_risk
    excess = np.array([(weights * own) @ outcome[:, EVENT] for own in members]) - shares @ table.events
    spread = table.events * (table.at_risk - table.events) / np.maximum(table.at_risk - 1, 1)
    variance = (np.diag(shares @ spread) - (shares * spread) @ shares.T)[1:, 1:]
    if not variance.size or not (freedom := int(np.linalg.matrix_rank(variance, tol=1e-9))):
        return None
    return ChiSquare(float(excess[1:] @ np.linalg.pinv(variance, hermitian=True) @ excess[1:]), freedom)


def log_rank_scores(outcome: np.ndarray) -> np.ndarray:
    """Each row's events less those expected in its time at risk: the martingale residuals of the empty model."""
    table = RiskTable.of(outcome)
    running = np.r_[0, np.cumsum(table.hazards)][np.searchsorted(table.times, outcome[:, : STOP + 1], "right")]
    return np.asarray(outcome[:, EVENT] - np.diff(running)[:, 0])
