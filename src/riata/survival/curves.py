"""Estimates of survival and hazard that use no predictors. Each takes a checked outcome, and weights as frequencies."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from riata.survival.outcome import EVENT, START, STOP


class StepFunction(NamedTuple):
    """It is `initial` before the first time, and takes each value from its time on."""

    times: np.ndarray  # ascending
    values: np.ndarray  # by time, in the last axis
    initial: float

    def at(self, times: Any) -> np.ndarray:
        return self._after_steps(np.searchsorted(self.times, times, side="right"))

    def before(self, times: Any) -> np.ndarray:
        """The limit from the left."""
        return self._after_steps(np.searchsorted(self.times, times, side="left"))

    def _after_steps(self, steps: np.ndarray) -> np.ndarray:
        first = np.full((*self.values.shape[:-1], 1), self.initial)
        return np.concatenate([first, self.values], axis=-1)[..., steps]


class RiskTable(NamedTuple):
    """The weight at risk, of events and of censorings, at each distinct time at which a row stops."""

    times: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray
    censored: np.ndarray

    @classmethod
    def of(cls, outcome: np.ndarray, weights: np.ndarray | None = None) -> RiskTable:
        if weights is None:
            weights = np.ones(len(outcome))
        outcome, weights = outcome[weights > 0], weights[weights > 0]
        times, places = np.unique(outcome[:, STOP], return_inverse=True)
        events = np.bincount(places, weights * outcome[:, EVENT], len(times))
        censored = np.bincount(places, weights * (1 - outcome[:, EVENT]), len(times))
        # Subtracting the late entrants may round to less than the rows that stop here.
        return cls(times, np.maximum(number_at_risk(outcome, times, weights), events + censored), events, censored)

    @property
    def hazards(self) -> np.ndarray:
        return self.events / self.at_risk


def number_at_risk(outcome: np.ndarray, times: Any, weights: np.ndarray | None = None) -> np.ndarray:
    """The weight of the rows with `start < time <= stop`, for each of the times."""
    if weights is None:
        weights = np.ones(len(outcome))
    return _weight_from(outcome[:, STOP], weights, times) - _weight_from(outcome[:, START], weights, times)


def _weight_from(values: np.ndarray, weights: np.ndarray, times: Any) -> np.ndarray:
    order = np.argsort(values)
    tails = np.append(np.cumsum(weights[order][::-1])[::-1], 0.0)
    return tails[np.searchsorted(values[order], times)]


def kaplan_meier(outcome: np.ndarray, weights: np.ndarray | None = None) -> StepFunction:
    """The probability of no event up to and including a time (Kaplan and Meier, 1958)."""
    table = RiskTable.of(outcome, weights)
    return StepFunction(table.times, np.cumprod(1 - table.hazards), 1.0)


def kaplan_meier_interval(
    outcome: np.ndarray, weights: np.ndarray | None = None, level: float = 0.95
) -> tuple[StepFunction, StepFunction]:
    """Pointwise lower and upper limits, from Greenwood's variance on the log-log scale, which keeps them in [0, 1].

    Where the curve is 0 or 1, so are its limits.
    """
    table = RiskTable.of(outcome, weights)
    survival = np.cumprod(1 - table.hazards)
    inside = (survival > 0) & (survival < 1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        variance_of_log = np.cumsum(table.hazards / (table.at_risk - table.events))
        power = np.exp(ndtri(0.5 + level / 2) * np.sqrt(variance_of_log) / -np.log(survival))
        low, high = np.where(inside, survival**power, survival), np.where(inside, survival ** (1 / power), survival)
    return StepFunction(table.times, low, 1.0), StepFunction(table.times, high, 1.0)


def nelson_aalen(outcome: np.ndarray, weights: np.ndarray | None = None) -> StepFunction:
    """The cumulative hazard (Nelson, 1972; Aalen, 1978)."""
    table = RiskTable.of(outcome, weights)
    return StepFunction(table.times, np.cumsum(table.hazards), 0.0)


def censoring_distribution(outcome: np.ndarray, weights: np.ndarray | None = None) -> StepFunction:
    """The probability of being uncensored beyond a time: Kaplan-Meier with the roles reversed.

    At a tied time the events come first, and so are not at risk of that censoring.
    """
    table = RiskTable.of(outcome, weights)
    at_risk = np.maximum(table.at_risk - table.events, table.censored)
    hazards = np.divide(table.censored, at_risk, out=np.zeros(len(at_risk)), where=at_risk > 0)
    return StepFunction(table.times, np.cumprod(1 - hazards), 1.0)
