"""Harrell's concordance (Harrell et al., 1982): how often the higher of two risks has the earlier event."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.errors import InputError
from riata.language import Message
from riata.survival.outcome import EVENT, START, STOP

ROUNDING = 1e-13  # risks this close, for their size, are tied: a product may round two equal rows differently
SAMPLES_AT_ONCE = 32


class Concordance(NamedTuple):
    """Weights of pairs, which add across folds or strata. Each is a number, or one for each weighting of the rows."""

    concordant: np.ndarray  # a pair with tied risks counts half
    comparable: np.ndarray

    @property
    def value(self) -> np.ndarray:
        """NaN if no pair is comparable."""
        with np.errstate(invalid="ignore"):
            return self.concordant / self.comparable


def concordance(
    outcome: np.ndarray,
    risk: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    event_weights: np.ndarray | None = None,
    limit: float = np.inf,
) -> Concordance:
    """Compare each event before the time `limit` with the rows then at risk, in n log n time.

    A row censored at the time of an event outlives it, and two events at one time are not compared. A pair weighs the
    product of its rows' `weights` and its earlier row's `event_weights`. Either may be rows, or samples × rows.
    """
    from riata.survival.pair_counts import count_pairs  # Numba

    rows = len(outcome)
    if np.shape(risk) != (rows,) or np.isnan(risk).any():
        raise InputError(Message("The concordance needs one risk for each row of y, and none may be missing."))
    counted = (outcome[:, EVENT] == 1) & (outcome[:, STOP] < limit)
    weights = np.ones(rows) if weights is None else np.asarray(weights, dtype=np.float64)
    factors = np.where(counted, 1.0 if event_weights is None else event_weights, 0.0)
    shape = np.broadcast_shapes(weights.shape, factors.shape, (rows,))
    weights, factors = (np.atleast_2d(np.broadcast_to(array, shape)) for array in (weights, factors))

    ranks, sweep = _ranks(np.asarray(risk, dtype=np.float64)), _sweep(outcome, counted)
    totals = np.zeros((2, len(weights)))
    for first in range(0, len(weights), SAMPLES_AT_ONCE):
        part = slice(first, first + SAMPLES_AT_ONCE)
        by_row = np.array(weights[part].T, order="C"), np.array(factors[part].T, order="C")
        totals[:, part] = count_pairs(*sweep, ranks, *by_row)
    return Concordance(*totals.reshape(2, *shape[:-1]))


def _ranks(risk: np.ndarray) -> np.ndarray:
    """From 1, and equal for tied risks."""
    distinct, places = np.unique(risk, return_inverse=True)
    sizes = np.minimum(np.abs(distinct[1:]), np.abs(distinct[:-1]))
    return np.cumsum(np.append(True, np.diff(distinct) >= ROUNDING * sizes))[places]


def _sweep(outcome: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps from the last time to the first: a row, and 1 if it joins the risk set, -1 if it leaves, 0 to compare.

    At one time, the rows that start then leave, the censored join, the events are compared, and then they join.
    """
    start, stop, event = outcome[:, START], outcome[:, STOP], outcome[:, EVENT] == 1
    stages = [(start > -np.inf, start, -1), (~event, stop, 1), (counted, stop, 0), (event, stop, 1)]
    rows = np.concatenate([np.flatnonzero(chosen) for chosen, _, _ in stages])
    times = np.concatenate([when[chosen] for chosen, when, _ in stages])
    changes = np.concatenate([np.full(chosen.sum(), change) for chosen, _, change in stages])
    order = np.argsort(-times, kind="stable")
    return rows[order], changes[order]
