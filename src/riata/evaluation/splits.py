"""Training and test rows that share no subject, no copied row and no future."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Fold = tuple[np.ndarray, np.ndarray]
Seed = int | np.random.SeedSequence | np.random.Generator


@dataclass(frozen=True)
class Splitter:
    """What a split must respect. Each array has one entry a row.

    `strata` are class indices, spread evenly over the folds. Rows with the same number in `groups` stay together.
    With `time`, test rows come after all training rows too.
    """

    strata: np.ndarray
    groups: np.ndarray
    time: np.ndarray | None = None

    @classmethod
    def stratified(
        cls, strata: np.ndarray, groups: np.ndarray | None = None, time: np.ndarray | None = None
    ) -> Splitter:
        return cls(_codes(strata), np.arange(len(strata)) if groups is None else _codes(groups), time)

    def take(self, rows: np.ndarray) -> Splitter:
        """The splitter of some of the rows, such as a training fold."""
        return Splitter(self.strata[rows], _codes(self.groups[rows]), None if self.time is None else self.time[rows])

    def groups_by_stratum(self) -> np.ndarray:
        """In how many groups each stratum occurs."""
        size = self.strata.max() + 1
        return np.bincount(np.unique(self.groups * size + self.strata) % size, minlength=size)

    @property
    def is_panel(self) -> bool:
        """Whether most of the later rows are of groups that have been seen before, so that time alone cannot split."""
        if self.time is None:
            return False
        first_seen = np.full(self.groups.max() + 1, np.inf)
        np.minimum.at(first_seen, self.groups, period := self._periods(np.arange(1, 6) / 6))
        return bool(period.any() and np.mean((first_seen[self.groups] < period)[period > 0]) > 0.5)

    def folds(self, count: int = 5, repeats: int = 1, seed: Seed = 0) -> list[Fold]:
        """(train, test) row indices, repeat after repeat.

        There are fewer than `count` folds when there are too few groups or times. Time allows only one repeat, but
        in a panel each period is tested on one part of the groups, and each repeat takes the next part.
        """
        random, cuts = np.random.default_rng(seed), np.arange(1, count + 1) / (count + 1)
        if self.is_panel:
            parts = _codes(self._deal(np.ones(count), random))
            shifts = range(min(repeats, parts.max() + 1))
            return [fold for shift in shifts for fold in self._forward(cuts, (parts + shift) % (parts.max() + 1))]
        if self.time is not None:
            return self._forward(cuts)
        dealt = [self._deal(np.ones(count), random) for _ in range(repeats)]
        return [_fold(part == index) for part in dealt for index in np.unique(part)]

    def holdout(self, share: float, seed: Seed = 0) -> Fold:
        """One split with about `share` of the rows for testing. Either side may be empty if groups allow no other."""
        parts = self._deal(np.array([1 - share, share]), np.random.default_rng(seed))
        if self.time is None:
            return _fold(parts == 1)
        folds = self._forward(np.array([1 - share]), parts if self.is_panel else None)
        return next(iter(folds), _fold(np.zeros(len(self.time), bool)))

    def _deal(self, shares: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Each row's part. Groups of several rows are placed first, and single rows then even things out.

        scikit-learn's StratifiedGroupKFold does much the same, but too slowly to be called in every training fold.
        """
        groups, strata = self.groups.max() + 1, self.strata.max() + 1
        counts = np.bincount(self.groups * strata + self.strata, minlength=groups * strata).reshape(groups, strata)
        several = counts.sum(axis=1) > 1
        of_group = np.zeros(len(counts), int)
        of_group[several] = _deal_groups(counts[several], counts.sum(axis=0), shares, random)
        parts, filled = of_group[self.groups], np.zeros((len(shares), counts.shape[1]))
        np.add.at(filled, of_group[several], counts[several])

        single = np.flatnonzero(~several[self.groups])
        single = single[np.argsort(random.permutation(len(single)))]
        for stratum in range(counts.shape[1]):
            rows = single[self.strata[single] == stratum]
            # How full each part would be with 1, 2, ... more rows. A tie falls to the part with the fewest in all.
            fullness = (filled[:, stratum] + np.arange(len(rows))[:, None] + 0.5) / shares
            overall = np.broadcast_to(filled.sum(axis=1) / shares, fullness.shape)
            parts[rows] = np.lexsort((overall.ravel(), fullness.ravel()))[: len(rows)] % len(shares)
            filled[:, stratum] += np.bincount(parts[rows], minlength=len(shares))
        return parts

    def _periods(self, cuts: np.ndarray) -> np.ndarray:
        assert self.time is not None
        return np.searchsorted(np.unique(np.quantile(self.time, cuts, method="higher")), self.time, side="right")

    def _forward(self, cuts: np.ndarray, parts: np.ndarray | None = None) -> list[Fold]:
        """Test each period on everything before it, leaving out groups already seen in training.

        With `parts`, each period keeps one part of the groups out of training, and so can test it.
        """
        period, folds = self._periods(cuts), []
        for index in range(1, period.max() + 1):
            spared = np.zeros(len(period), bool) if parts is None else parts == index % (parts.max() + 1)
            train = (period < index) & ~spared
            test = (period == index) & ~np.isin(self.groups, self.groups[train]) & (parts is None or spared)
            if train.any() and test.any():
                folds.append((np.flatnonzero(train), np.flatnonzero(test)))
        return folds


def _deal_groups(counts: np.ndarray, totals: np.ndarray, shares: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each group goes to the part that is furthest behind in the strata that it holds. `counts` is groups × strata."""
    sizes, fractions = counts.sum(axis=1), counts / np.maximum(totals, 1)
    filled, rows = np.zeros((len(shares), len(totals))), np.zeros(len(shares))
    parts = np.empty(len(sizes), int)
    # Large groups go first so that small ones can even things out; the jitter makes repeats differ.
    for group in np.argsort(-sizes * random.uniform(0.5, 1, len(sizes))):
        own = fractions[group]
        # Rounding must not decide a tie: that falls to the part with the fewest rows.
        part = ((filled + own / 2) @ own / (shares * (own @ own)) + 1e-9 * rows / shares).argmin()
        filled[part] += own
        rows[part] += sizes[group]
        parts[group] = part
    return parts


def _codes(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _fold(test: np.ndarray) -> Fold:
    return np.flatnonzero(~test), np.flatnonzero(test)


def merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Group numbers under which rows stay together if either numbering joins them."""
    first, second = _codes(first), _codes(second)
    second = second + first.max() + 1
    links = coo_array((np.ones(len(first)), (first, second)), shape=(second.max() + 1,) * 2)
    return _codes(connected_components(links, directed=False)[1][first])
