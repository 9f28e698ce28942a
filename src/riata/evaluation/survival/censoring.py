"""Weights that let the rows still under observation stand for those that are not (Graf et al., 1999)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.survival.curves import RiskTable, StepFunction, number_at_risk
from riata.survival.outcome import EVENT, START, STOP


class Censoring(NamedTuple):
    """The rows' chance of being under observation, estimated without any column.

    Without late entry it is the reverse Kaplan-Meier curve. With it, it is the share of all rows that is at risk, over
    the share that has had no event.
    """

    outcome: np.ndarray
    shares: np.ndarray  # the rows' weights, which sum to 1
    survival: StepFunction
    event_weights: StepFunction

    @classmethod
    def of(cls, outcome: np.ndarray, weights: np.ndarray | None = None) -> Censoring:
        shares = np.full(len(outcome), 1 / len(outcome)) if weights is None else weights / weights.sum()
        table = RiskTable.of(outcome, shares)
        after = np.cumprod(1 - table.hazards)
        staying = table.at_risk - table.events - table.censored
        # Where no row stays, the chance is that just before the time.
        alone = staying <= 1e-9 * table.at_risk
        inverse = np.where(alone, np.r_[1, after[:-1]], after) / np.where(alone, table.at_risk, staying)
        return cls(outcome, shares, StepFunction(table.times, after, 1.0), StepFunction(table.times, inverse, 1.0))

    def reaches(self, times: np.ndarray) -> np.ndarray:
        """Whether some row is followed beyond each time."""
        return times < self.survival.times[-1]

    def at_events(self, outcome: np.ndarray) -> np.ndarray:
        """Each row's weight if its event is counted. It is 0 for a censored row."""
        return self.event_weights.at(outcome[:, STOP]) * outcome[:, EVENT]

    def at_times(self, outcome: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows × times, twice: the weight as a case, whose event has come, and as a control, still free of it."""
        followed = number_at_risk(self.outcome, np.nextafter(times, np.inf), self.shares)
        inverse = self.survival.at(times) / np.where(followed > 1e-12, followed, np.inf)
        ended = outcome[:, STOP, None] <= times
        return ended * self.at_events(outcome)[:, None], (~ended & (outcome[:, START, None] <= times)) * inverse
