"""The shortest list of columns to drop so that no VIF is above 10."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np

from riata.diagnostics.factor import Factor
from riata.diagnostics.findings import HIGH_VIF, MODERATE_VIF
from riata.diagnostics.inflation import Inflation
from riata.diagnostics.null_space import TIE
from riata.terms.terms import Terms

MOST_TERMS = 500
MOST_TRIALS = 2000
MOST_WORK = 2e9  # multiply-adds for all the trials of one step
JITTER = 1e-6  # added to every term, so that an exact dependency is a VIF of about 1e12 and can be undone


def greedy_list(factor: Factor, terms: Terms, relevance: np.ndarray | None) -> list[int]:
    """Drop the column with the highest VIF, and so on. The terms must be independent.

    With each column's `relevance`, a partner that is less related to the target goes instead.
    """
    inflation, dropped = Inflation(factor, terms.sources, len(terms.columns)), []
    while worst := inflation.worst(HIGH_VIF):
        column = worst[0]
        if relevance is not None:
            partners = inflation.partners(column, HIGH_VIF)
            if relevance[partners].min(initial=np.inf) < relevance[column] - TIE:
                column = int(partners[relevance[partners].argmin()])
        dropped.append(column)
        inflation.remove(column)
    return dropped


def shortest_list(factor: Factor, terms: Terms, lists: list[list[int]], relevance: np.ndarray | None) -> list[int]:
    """The first of some `lists` that suffice, unless a shorter one can be found."""
    if len(lists[0]) < 2 or len(terms) > MOST_TERMS:
        return lists[0]
    search = _Search(factor, terms, relevance)
    best = min((search.without_needless(dropped) for dropped in lists), key=len)
    while shorter := search.any_of_size(len(best) - 1):
        best = shorter
    if len(best) == len(lists[0]):
        return lists[0]
    best = search.without_needless(search.least_relevant(best))
    return sorted(best, key=lambda column: -search.adjusted[column])


class _Search:
    """Trials of lists. Only a column whose VIF is above 5 is put on one, and no other's VIF can pass 10."""

    def __init__(self, factor: Factor, terms: Terms, relevance: np.ndarray | None) -> None:
        jittered = replace(factor, root=np.vstack([factor.root, JITTER * np.eye(len(terms))]), precision=0)
        whole = Inflation(replace(jittered, resolution=0), terms.sources, len(terms.columns))
        self.adjusted = np.where(_exactly_dependent(whole), np.inf, whole.adjusted())
        self.suspects = np.flatnonzero(self.adjusted > np.log(MODERATE_VIF)).tolist()
        self.inflation = whole.of_columns(self.suspects)
        self.relevance = np.zeros(len(terms.columns)) if relevance is None else relevance
        self.trials = int(min(MOST_TRIALS, MOST_WORK / len(self.inflation.source) ** 3))

    def suffices(self, dropped: list[int]) -> bool:
        left = self.inflation.without(dropped)
        return not _exactly_dependent(left).any() and left.worst(HIGH_VIF) is None

    def without_needless(self, dropped: list[int]) -> list[int]:
        """Put back each column that can stay after all, the most relevant first."""
        for column in sorted(dropped, key=lambda column: -self.relevance[column])[: self.trials]:
            others = [other for other in dropped if other != column]
            dropped = others if self.suffices(others) else dropped
        return dropped

    def any_of_size(self, size: int) -> list[int] | None:
        """The least relevant list of so many columns that suffices, if all such can be tried."""
        if comb(len(self.suspects), size) > self.trials:
            return None
        lists = map(list, combinations(self.suspects[::-1], size))  # of equals, the later columns go
        return next(filter(self.suffices, sorted(lists, key=lambda dropped: self.relevance[dropped].sum())), None)

    def least_relevant(self, dropped: list[int]) -> list[int]:
        """Exchange each column, the most relevant first, for the least relevant that can go in its place."""
        rising = sorted(self.suspects, key=lambda column: self.relevance[column])
        for column in sorted(dropped, key=lambda column: -self.relevance[column])[: self.trials // len(rising)]:
            others = [other for other in dropped if other != column]
            rivals = [rival for rival in rising if self.relevance[rival] < self.relevance[column] - TIE]
            dropped = next(
                filter(self.suffices, ([*others, rival] for rival in rivals if rival not in others)), dropped
            )
        return dropped


def _exactly_dependent(inflation: Inflation) -> np.ndarray:
    """By column. Averaging over its degrees of freedom would hide one such level of a large category."""
    inflated = (inflation.inverse_root**2).sum(axis=1) > 1e-3 / JITTER**2
    return np.bincount(inflation.source, inflated, len(inflation.sizes)) > 0
