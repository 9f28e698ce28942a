"""The moments of rows with missing values, before it is known what will fill them.

A column filled with c is z + (c - fill) m, where z is the column with some other fill and m marks its gaps. So the
moments of z and m give the moments under any fill, and a fold can impute from its training rows without a second pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from riata.blocks.columns import columns_of, side_by_side, with_gaps
from riata.linear.arrays import Floats, Indices
from riata.linear.design.base import design_of
from riata.linear.design.moments import Moments, StackedMoments
from riata.runtime.compiling import kernel


@kernel
def _fill(column: Floats, weights: Floats, cells: Indices, fill: Floats, mark: Floats) -> None:
    """Mark the column's gaps, and put in each the `fill` of its cell, which is found among the rows with weight."""
    for row in range(len(column)):
        if weights[row] > 0 and not np.isnan(column[row]):
            fill[cells[row]] = column[row]
    for row in range(len(column)):
        missing = np.isnan(column[row])
        mark[row] = missing
        column[row] = fill[cells[row]] if missing else column[row]


@dataclass(frozen=True)
class IncompleteMoments:
    moments: Moments  # of X as filled, the targets, and a 0/1 mark for each of `columns`
    columns: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # those that may have gaps, rising
    fill: Floats = field(default_factory=lambda: np.empty(0))

    @staticmethod
    def in_cells(X: Any, targets: Floats, weights: Floats, cells: Indices, count: int) -> list[IncompleteMoments]:
        """For the rows of a dense X in each of `count` cells.

        Each fill is a value that the cell has seen, so large means do not cancel and constants stay exact.
        """
        columns = columns_of(X)
        incomplete = np.array(with_gaps(columns), np.int64)
        further = np.concatenate([targets, np.empty((len(incomplete), len(weights)))])
        fills = np.zeros((len(incomplete), count))
        for index, mark, fill in zip(incomplete, further[len(targets) :], fills, strict=True):
            columns[index] = columns[index].copy()
            _fill(columns[index], weights, cells, fill, mark)
        found = design_of(side_by_side(columns)).moments(further, weights, cells, count)
        parts = [found.pooled()] if count == 1 else map(found.only, range(count))
        return [IncompleteMoments(part, incomplete, fill) for part, fill in zip(parts, fills.T, strict=True)]

    @staticmethod
    def pooled(parts: Sequence[IncompleteMoments]) -> IncompleteMoments:
        """All the parts' rows, with each gap filled by the mean of its column."""
        if not any(len(part.columns) for part in parts):
            return IncompleteMoments(StackedMoments.of([part.moments for part in parts]).pooled())
        columns = np.unique(np.concatenate([part.columns for part in parts]))
        weights, means = np.array([part._observed() for part in parts])[:, :, columns].swapaxes(0, 1)
        totals, pivot = weights.sum(axis=0), means[weights.argmax(axis=0), np.arange(len(columns))]
        fill = pivot + (weights * (means - pivot)).sum(axis=0) / np.where(totals > 0, totals, 1)
        refilled = StackedMoments.of([part._refilled(columns, fill) for part in parts])
        return IncompleteMoments(refilled.pooled(), columns, fill)

    def filled(self, means: Floats | None = None) -> Moments:
        """The moments of X and the targets alone. With `means`, one for each column, those fill the gaps."""
        moments, width = self.moments, self._width
        if not len(self.columns):
            return moments
        if means is not None:
            moments = self._refilled(self.columns, means[self.columns])
        return Moments(moments.weight, moments.mean[:width].copy(), moments.cross[:width, :width].copy())

    @property
    def _width(self) -> int:
        return len(self.moments.mean) - len(self.columns)

    def _observed(self) -> tuple[Floats, Floats]:
        """The weight and the mean of the values that each column has."""
        shares, means = np.ones(self._width), self.moments.mean[: self._width].copy()
        shares[self.columns] = own = np.maximum(1 - self.moments.mean[self._width :], 0)
        means[self.columns] = self.fill + (means[self.columns] - self.fill) / np.where(own > 0, own, np.inf)
        return self.moments.weight * shares, means

    def _refilled(self, columns: Indices, fill: Floats) -> Moments:
        """With marks for `columns`, which include the part's own, and with `fill` in their gaps."""
        width, places = self._width, np.searchsorted(columns, self.columns)
        size, marks, change = width + len(columns), width + places, fill[places] - self.fill
        mean, cross, known = np.zeros(size), np.zeros((size, size)), np.append(np.arange(width), marks)
        mean[known], cross[np.ix_(known, known)] = self.moments.mean, self.moments.cross
        mean[self.columns] += change * mean[marks]
        cross[self.columns] += change[:, None] * cross[marks]
        cross[:, self.columns] += change * cross[:, marks]
        return Moments(self.moments.weight, mean, cross)
