"""Filters that weigh columns against each other."""

from __future__ import annotations

import numpy as np

from riata.diagnostics import inflation
from riata.diagnostics.correlation import UnitColumns
from riata.diagnostics.factor import Factor
from riata.selection.base import Choice
from riata.selection.data import SelectionData


def information(correlation: np.ndarray) -> np.ndarray:
    """The mutual information of two Gaussian variables. Unlike the correlation, it soars for near copies."""
    return -0.5 * np.log(np.maximum(1 - correlation**2, 1e-12))


def least_redundant(data: SelectionData, relevance: np.ndarray, eligible: np.ndarray, count: int | None) -> Choice:
    """Add eligible columns by mRMR's difference criterion: `count` of them, or while it is positive.

    A mean over many columns hides redundancy, so without a count it stops at n / log n, as Fan and Lv's (2008) screen
    does. `relevance` is each column's correlation with the target. Categories are as alike as their closest
    levels.
    """
    terms, unit = data.terms, UnitColumns.of(data.matrix)[0]
    relevance, redundancy = information(relevance), np.zeros(data.n_columns)
    support, scores = np.zeros(data.n_columns, bool), relevance.copy()
    order: list[int] = []

    def add(column: int) -> None:
        closest = np.abs(unit.correlations(terms.of_column(column))).max(axis=0)
        redundancy[:] += information(terms.by_column(np.maximum, closest))
        support[column] = True
        order.append(column)
        scores[~support] = (relevance - redundancy / len(order))[~support]

    for column in np.flatnonzero(data.forced):
        add(int(column))
    for _ in range(min(count or int(data.n_rows / np.log(data.n_rows)), int(np.sum(eligible & ~support)))):
        # A constant column repeats nothing, but should not be preferred for that.
        best = int(np.where(eligible & ~support, scores - 1e3 * (relevance == 0), -np.inf).argmax())
        if count is None and scores[best] <= 0:
            break
        add(best)
    ranked = np.argsort(-scores, kind="stable")
    return Choice.in_order(support, scores, np.concatenate([order, ranked[~support[ranked]]]).astype(int))


def prune_by_vif(data: SelectionData, ranked: np.ndarray, threshold: float, count: int | None) -> Choice:
    """Prune the columns, given most relevant first. Of two equally collinear ones, the less relevant goes."""
    dummies = data.encode(data.table, "dummies")  # a regression has a coefficient for a scarce level too
    terms, forced = dummies.terms, int(data.forced.sum())
    ranked = ranked[np.argsort(~data.forced[ranked], kind="stable")]
    room = len(terms) if len(terms) < data.n_rows else data.n_rows // 2
    fitting = max(1, int(np.sum(np.cumsum(terms.counts[ranked]) <= room)))
    place = np.argsort(ranked)[terms.sources]

    def encoded(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chosen = np.flatnonzero(np.isin(place, places))
        chosen = chosen[np.argsort(place[chosen], kind="stable")]
        return dummies.matrix[:, chosen], place[chosen]

    matrix, sources = encoded(np.arange(fitting))
    dropped = dict(inflation.prune_by_vif(matrix, threshold, sources, keep=range(forced)))
    kept = np.setdiff1d(np.arange(fitting), list(dropped))[: None if count is None else count + forced]
    vifs = np.full(data.n_columns, np.nan)
    vifs[list(dropped)] = list(dropped.values())
    if len(kept):
        matrix, sources = encoded(kept)
        left = inflation.Inflation(Factor.of_rows(matrix), sources, fitting)
        vifs[kept] = np.exp(left.log_vif()[kept] / left.sizes[kept])
    return Choice.in_order(np.isin(np.arange(data.n_columns), ranked[kept]), vifs[np.argsort(ranked)], ranked)
