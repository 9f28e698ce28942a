"""Sums over the risk sets of a Cox model, with Efron's (1977) rule for ties."""

from __future__ import annotations

import numpy as np

from riata.survival.outcome import EVENT, START, STOP

LARGEST_SCORE = 200.0


class EfronSteps:
    """There is a step for each event, in order of time. Tied events leave their risk set a fraction at each step."""

    def __init__(self, outcome: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
        """The `scores` are near 0, and some event has a weight."""
        self.events = np.flatnonzero(outcome[:, EVENT] * weights)
        self.times, self.event_places, self._ties = np.unique(
            outcome[self.events, STOP], return_inverse=True, return_counts=True
        )
        self.places = np.repeat(np.arange(len(self.times)), self._ties)  # of each step among the times
        self._starts = np.cumsum(self._ties) - self._ties
        self._fractions = (np.arange(len(self.places)) - self._starts[self.places]) / self._ties[self.places]
        self._first, self._last = (np.searchsorted(self.times, outcome[:, end], "right") for end in (START, STOP))
        self._weights = weights
        self.risks = weights * np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE))
        self.step_weights = (np.bincount(self.event_places, weights[self.events]) / self._ties)[self.places]
        self.totals = self._at_steps(self.risks[:, None])[:, 0]
        self.hazards = self.step_weights / self.totals

    def _at_steps(self, values: np.ndarray) -> np.ndarray:
        """From rows × k values to their sums over each step's risk set."""
        changes, tied = np.zeros((2, len(self.times) + 1, values.shape[1]))
        np.add.at(changes, self._last, values)
        np.subtract.at(changes, self._first, values)
        np.add.at(tied, self.event_places, values[self.events])
        at_risk = np.cumsum(changes[::-1], axis=0)[::-1][1:]
        return np.asarray(at_risk[self.places] - self._fractions[:, None] * tied[self.places])

    def means(self, X: np.ndarray) -> np.ndarray:
        """Steps × terms: the risk set's mean, weighted by risk."""
        return self._at_steps(self.risks[:, None] * X) / self.totals[:, None]

    def at_events(self, values: np.ndarray) -> np.ndarray:
        """From steps × k to each event's mean over the steps of its time."""
        return np.asarray(np.add.reduceat(values, self._starts) / self._ties[:, None])[self.event_places]

    def exposures(self, values: np.ndarray) -> np.ndarray:
        """From steps × k to rows × k: their sum over each row's time at risk, weighted by its expected events."""
        values = self.hazards[:, None] * values
        running = np.cumsum(np.vstack([np.zeros(values.shape[1]), np.add.reduceat(values, self._starts)]), axis=0)
        sums = running[self._last] - running[self._first]
        sums[self.events] -= np.add.reduceat(self._fractions[:, None] * values, self._starts)[self.event_places]
        return np.asarray(self.risks[:, None] * sums)

    def schoenfeld_residuals(self, X: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Events × terms, weighted. They add up to the score."""
        return np.asarray(self._weights[self.events, None] * (X[self.events] - self.at_events(means)))

    def score_residuals(self, X: np.ndarray) -> np.ndarray:
        """Rows × terms: each row's part of the score (Lin and Wei, 1989)."""
        means = self.means(X)
        residuals = self.exposures(means) - self.exposures(np.ones((len(means), 1))) * X
        residuals[self.events] += self.schoenfeld_residuals(X, means)
        return np.asarray(residuals)

    def information(self, X: np.ndarray, means: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """The sum of the risk sets' covariances of X, each times its step's factor."""
        inside = X.T @ (self.exposures(factors[:, None]) * X)
        return np.asarray(inside - means.T @ ((self.step_weights * factors)[:, None] * means))
