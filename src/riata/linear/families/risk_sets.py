"""Who is at risk at each event, arranged so that every sum over a risk set comes from running sums.

Without late entry a stratum needs one running sum, from its last time to its first. A row that enters late is not
subtracted again, which could cancel every digit. Its span of event times is cut in two at a round binary number, and
each half joins a running sum that ends at the cut. A time then reads at most a logarithmic number of sums.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.survival.outcome import EVENT, START, STOP

STRATUM = 3  # the column after those of an outcome
_NOTHING = np.zeros(1, np.int64)
_FORWARD, _BACKWARD, _TIED = range(3)  # kinds of running sum


class RiskSets(NamedTuple):
    """A term of the partial likelihood is an event time of a stratum, or under Efron's rule one of its tied events.

    With running[e] = carries[e] running[e - 1] + weights[e] exp(η[rows[e]]), a term's sum is that of
    factors[k] running[entries[k]] over its readings k. It is relative to the term's events: 1 if only they are at risk
    and η is 0. Terms go stratum by stratum, from the last time to the first.
    """

    rows: Any  # by entry. Positions are unsigned, so that kernels need not check for wrapping
    weights: Floats
    carries: Floats  # 0 where a running sum starts, and else 1
    entries: Any  # by reading
    terms: Any
    factors: Floats
    term_weights: Floats  # by term
    term_rows: Indices  # a row that has its event there
    term_units: Floats  # the weight that its sum is relative to
    nested: Mask  # whether nobody has left the risk set since the term before, but tied events

    @staticmethod
    def of(outcome: Floats, weights: Floats, efron: bool) -> RiskSets:
        """`outcome` has a last column that numbers the strata. Rows without weight take no part."""
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(-outcome[rows, STOP])]
        event = outcome[rows, EVENT] > 0
        first, end, stratum_end = _spans(outcome.take(rows, axis=0), event)
        ties, event_weights = np.bincount(first[event]), np.bincount(first[event], weights[rows[event]])
        event_rows = np.empty(len(ties), np.int64)
        event_rows[first[event]] = rows[event]
        counts = ties if efron else np.ones(len(ties), np.int64)
        term_times = np.arange(len(counts)).repeat(counts)
        nested = np.ones(len(term_times) + 1, bool)
        edges = np.concatenate([_NOTHING, counts.cumsum()])  # of each time's terms
        nested[edges[end[first < end]]] = False
        remaining = 1 - _counted(counts) / counts[term_times]  # the share of the tied events that is still at risk

        tied = event.copy()
        tied[event] = counts[first[event]] > 1
        members, kinds, cuts, reaches = _running_sums(first, end, stratum_end, tied)
        carries = np.zeros(len(members))
        carries[1:] = (kinds[1:] == kinds[:-1]) & (cuts[1:] == cuts[:-1])
        # An entry is read at the times that it reaches and the next one in its sum does not.
        readings = reaches.copy()
        readings[:-1] -= reaches[1:] * (carries[1:] > 0)
        entries = np.arange(len(members)).repeat(readings)
        distances = reaches[entries] - _counted(readings)
        times = cuts[entries] + np.where(kinds[entries] == _BACKWARD, distances - 1, -distances)
        terms = edges[times].repeat(read := counts[times]) + _counted(read)
        entries, units = entries.repeat(read), event_weights[term_times] * remaining
        return RiskSets(
            rows=rows[members].view(np.uint64),
            weights=weights[rows[members]],
            carries=carries,
            entries=entries.view(np.uint64),
            terms=terms.view(np.uint64),
            factors=np.where(kinds[entries] == _TIED, remaining[terms], 1.0) / units[terms],
            term_weights=(event_weights / counts)[term_times],
            term_rows=event_rows[term_times],
            term_units=units,
            nested=nested[:-1],
        )


def _counted(counts: Indices) -> Indices:
    """0, 1, … up to each of the counts in turn."""
    firsts = (counts.cumsum() - counts).repeat(counts)
    return np.arange(len(firsts)) - firsts


def _spans(outcome: Floats, event: Mask) -> tuple[Indices, Indices, Indices]:
    """Number the event times as terms go. Each row is at risk from its first to before its end.

    Also gives the end of its stratum.
    """
    times = _distinct(-outcome[:, STOP][event])
    base = outcome[:, STRATUM].astype(np.int64) * (len(times) + 1)
    stops, starts = (base + times.searchsorted(-outcome[:, column]) for column in (STOP, START))
    keys = _distinct(stops[event])
    return keys.searchsorted(stops), keys.searchsorted(starts), keys.searchsorted(base + len(times))


def _distinct(values: Any) -> Any:
    """As `np.unique`, which makes no use of the values being nearly in order."""
    values, new = np.sort(values, kind="stable"), np.ones(len(values), bool)
    new[1:] = values[1:] != values[:-1]
    return values[new]


def _running_sums(first: Indices, end: Indices, stratum_end: Indices, tied: Mask) -> tuple[Indices, ...]:
    """The entries in order: each one's row, the kind and cut of its sum, and how many times it reaches from the cut.

    A `tied` event has a sum apart for its own time, as it is only partly at risk then.
    """
    first, last = first + tied, end - 1
    bit = np.maximum(np.frexp(first ^ last)[1] - 1, 0)
    cut = np.where((end == stratum_end) | (first >= last), end, last >> bit << bit)
    reaches = np.concatenate([cut - first, end - cut, tied])  # in the order of the kinds
    present = np.flatnonzero(reaches > 0)
    kinds, members = np.divmod(present, len(first))
    cuts, reaches, size = np.concatenate([cut, cut, first])[present], reaches[present], int(end.max()) + 2
    order = np.argsort((kinds * size + cuts) * size - reaches, kind="stable")
    return members[order], kinds[order], cuts[order], reaches[order]
