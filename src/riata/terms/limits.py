"""Wild cells: lone values that lie far beyond the rest of their column, as a slip of the hand leaves them.

One such cell decides a least-squares fit, or its score. It is read as the nearest ordinary value of its column.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

GAP = 4  # ranges of the other values
TAIL_GAP = 3  # for a long tail: its length, times that length in standard deviations
MOST_WILD = 20  # on each side of a column, and at most one in `ROWS_FOR_EACH`
ROWS_FOR_EACH = 50
FEWEST_VALUES = 10
_KEPT = MOST_WILD + 1


class Limit(NamedTuple):
    """A value under `below` is read as `lowest`, and one over `above` as `highest`. All others stay as they are."""

    below: float
    lowest: float
    highest: float
    above: float

    def exceeded(self, values: Any) -> np.ndarray:
        return np.asarray((values < self.below) | (values > self.above))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.exceeded(values), np.clip(values, self.lowest, self.highest), values)


class _Moments(NamedTuple):
    """By column."""

    size: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # about the mean

    @classmethod
    def of(cls, values: np.ndarray, where: np.ndarray) -> _Moments:
        size = where.sum(axis=0)
        mean = values.sum(axis=0, where=where) / np.maximum(size, 1)
        return cls(size, mean, (np.where(where, values - mean, 0) ** 2).sum(axis=0))

    def merge(self, other: _Moments) -> _Moments:
        size, step = self.size + other.size, other.mean - self.mean
        share = other.size / np.maximum(size, 1)
        return _Moments(size, self.mean + share * step, self.squares + other.squares + self.size * share * step**2)


@dataclass(frozen=True)
class Tails:
    """Each column's most extreme values, and the moments of its others. Those of batches of rows can be merged."""

    ends: np.ndarray  # the lowest and the highest × columns: rising, then NaN
    middle: _Moments

    @classmethod
    def of(cls, numbers: np.ndarray) -> Tails:
        """Of rows × columns, with NaN for missing cells."""
        ordered = np.sort(np.vstack([numbers, np.full((2 * _KEPT, numbers.shape[1]), np.nan)]), axis=0)
        top = np.maximum(np.count_nonzero(~np.isnan(numbers), axis=0) - _KEPT, _KEPT)
        highest = np.take_along_axis(ordered, top + np.arange(_KEPT)[:, None], axis=0)
        ranks = np.arange(len(ordered))[:, None]
        return cls(np.vstack([ordered[:_KEPT], highest]), _Moments.of(ordered, (ranks >= _KEPT) & (ranks < top)))

    def merge(self, other: Tails) -> Tails:
        pooled = Tails.of(np.vstack([self.ends, other.ends]))
        return Tails(pooled.ends, self.middle.merge(other.middle).merge(pooled.middle))

    def limits(self) -> dict[int, Limit]:
        """By position, for the columns that vary and have enough values.

        The ordinary values start as all but the few outermost, and take in any that lie within their limits, in turn.
        """
        held = np.count_nonzero(~np.isnan(self.ends), axis=0)
        count, ranks = held + self.middle.size, np.arange(len(self.ends))[:, None]
        suspects = np.clip(count // ROWS_FOR_EACH, 1, MOST_WILD) * (count >= FEWEST_VALUES)
        ordinary = (ranks >= suspects) & (ranks < held - suspects)
        while True:
            below, lowest, highest, above = limits = self._around(ordinary)
            joining = ~ordinary & (self.ends >= below) & (self.ends <= above)
            if not joining.any():
                break
            ordinary |= joining
        limited = np.flatnonzero((count >= FEWEST_VALUES) & (highest > lowest) & np.isfinite(above - below))
        return dict(zip(limited.tolist(), map(Limit._make, np.transpose(limits)[limited].tolist()), strict=True))

    @np.errstate(all="ignore")  # for empty and constant columns
    def _around(self, ordinary: np.ndarray) -> tuple[np.ndarray, ...]:
        lowest = self.ends.min(axis=0, where=ordinary, initial=np.inf)
        highest = self.ends.max(axis=0, where=ordinary, initial=-np.inf)
        size, mean, squares = self.middle.merge(_Moments.of(self.ends, ordinary))
        tail = np.maximum(highest - mean, mean - lowest)
        gap = np.maximum(GAP * (highest - lowest), TAIL_GAP * tail**2 / np.sqrt(squares / size))
        # Equal values have no range to judge by, so they take in the nearest other one.
        nearest = np.abs(self.ends - lowest).min(axis=0, where=~ordinary & ~np.isnan(self.ends), initial=np.inf)
        gap = np.where(highest > lowest, gap, 2 * nearest)
        return lowest - gap, lowest, highest, highest + gap

    def wild(self) -> dict[int, Limit]:
        """The limits of those columns that have a value beyond them."""
        lowest, highest = self.ends[0].tolist(), np.fmax.reduce(self.ends).tolist()
        limits = self.limits().items()
        return {column: own for column, own in limits if lowest[column] < own.below or highest[column] > own.above}


class WildCells(NamedTuple):
    """Those of one column."""

    rows: np.ndarray  # their positions
    values: np.ndarray
    limit: Limit


def find_wild_cells(X: pd.DataFrame, responses: np.ndarray | None = None) -> dict[str, WildCells]:
    """By name, for the numeric columns that have any.

    A column is passed over if the target, as rows × `responses`, is extreme in the same rows: its values are then real.
    """
    numeric = X.select_dtypes("number")
    numbers, found = numeric.to_numpy(np.float64, na_value=np.nan), {}
    width = max(1, 2**21 // max(len(X), 1))
    for start in range(0, numbers.shape[1], width):
        for column, limit in Tails.of(numbers[:, start : start + width]).wild().items():
            values = numbers[:, start + column]
            wild = limit.exceeded(values)
            if responses is None or not _stand_out(responses[wild], responses[~wild]):
                found[numeric.columns[start + column]] = WildCells(np.flatnonzero(wild), values[wild], limit)
    return found


def _stand_out(some: np.ndarray, others: np.ndarray) -> bool:
    """Whether each of some rows lies over a standard deviation outside the range of the others."""
    margin = others.std(axis=0)
    return bool(((some > others.max(axis=0) + margin) | (some < others.min(axis=0) - margin)).any(axis=1).all())


def within_limits(X: pd.DataFrame, limits: Mapping[Any, Limit]) -> pd.DataFrame:
    """The frame with these limits, by name, applied to its columns."""
    X = X.copy(deep=False) if limits else X
    for name, limit in limits.items():
        X[name] = limit.apply(X[name].to_numpy(np.float64, na_value=np.nan))
    return X
