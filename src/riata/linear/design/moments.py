"""Means and centred cross-products: all that a squared-error fit needs to know of its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.blas import mirror
from riata.runtime.compiling import kernel


@kernel
def _absorb(cells: tuple[Floats, Floats, Floats], parts: tuple[Floats, Floats, Floats], places: Indices) -> None:
    """Merge each part into the cell at its place, if that is not -1 (Chan, Golub and LeVeque, 1979)."""
    (weights, means, crosses), gaps = cells, np.empty(cells[1].shape[1])
    for part in range(len(places)):
        cell, weight = places[part], parts[0][part]
        if cell < 0 or not weight > 0:
            continue
        share = weight / (weights[cell] + weight)
        for j in range(len(gaps)):
            gaps[j] = parts[1][part, j] - means[cell, j]
            means[cell, j] += share * gaps[j]
        for j in range(len(gaps)):
            row, source, tail, pull = (
                crosses[cell, j, j:],
                parts[2][part, j, j:],
                gaps[j:],
                weights[cell] * share * gaps[j],
            )
            for i in range(len(row)):
                row[i] += source[i] + pull * tail[i]
        weights[cell] += weight


@kernel
def _center(pivots: Floats, products: Floats, weights: Floats, means: Floats, crosses: Floats) -> None:
    width = means.shape[1]
    for part in range(len(weights)):
        weights[part] = products[part, width, width]
        shift = np.empty(width)
        for j in range(width):
            shift[j] = products[part, j, width] / weights[part] if weights[part] > 0 else 0.0
            means[part, j] = pivots[part, j] + shift[j]
        # Each entry is written no later in memory than it was read.
        for j in range(width):
            total, tail = weights[part] * shift[j], shift[j:]
            source, row = products[part, j, j:], crosses[part, j, j:]
            for i in range(len(row)):
                row[i] = source[i] - total * tail[i]


@dataclass(frozen=True)
class Moments:
    """Of the columns of X followed by the targets."""

    weight: float
    mean: Floats
    cross: Floats  # weighted sums of products about the mean

    @staticmethod
    def of(X: Any, y: Floats, weights: Floats | None = None) -> Moments:
        """X is a dense or sparse matrix, and y has one value a row."""
        from riata.linear.design.base import design_of

        weights = np.ones(len(y)) if weights is None else np.array(weights, float)
        return design_of(X).moments(np.array(y, float)[None], weights).pooled()

    def merge(self, other: Moments) -> Moments:
        return Cells.of([self, other]).pooled()

    def about_zero(self) -> Floats:
        return self.cross + self.weight * np.outer(self.mean, self.mean)


@dataclass(frozen=True)
class Cells:
    """The moments of disjoint sets of rows, stacked. Only the upper triangles of `crosses` count."""

    weights: Floats
    means: Floats
    crosses: Floats

    @staticmethod
    def of(parts: Sequence[Moments]) -> Cells:
        weights = np.array([part.weight for part in parts], float)
        return Cells(weights, np.array([part.mean for part in parts]), np.array([part.cross for part in parts]))

    @staticmethod
    def from_products(pivots: Floats, products: Floats) -> Cells:
        """From the products of [columns - pivot, 1], whose memory it takes over."""
        count, width = pivots.shape
        crosses = products.reshape(-1)[: count * width**2].reshape(count, width, width)
        cells = Cells(np.empty(count), np.empty((count, width)), crosses)
        _center(pivots, products, cells.weights, cells.means, cells.crosses)
        return cells

    def regrouped(self, places: Indices, count: int) -> Cells:
        """`count` cells, with each of these merged into the one at its place, or left out if that is -1."""
        cells = np.zeros(count), np.zeros((count, self.means.shape[1])), np.zeros((count, *self.crosses.shape[1:]))
        _absorb(cells, (self.weights, self.means, self.crosses), places)
        return Cells(*cells)

    def pooled(self, without: int = -1) -> Moments:
        """The others are merged, as subtracting one from the total would cancel."""
        return self._as_one(np.arange(len(self.weights)) != without)

    def only(self, cell: int) -> Moments:
        return self._as_one(np.arange(len(self.weights)) == cell)

    def _as_one(self, chosen: Mask) -> Moments:
        one = self.regrouped(chosen - 1, 1)
        mirror(one.crosses[0])
        return Moments(float(one.weights[0]), one.means[0], one.crosses[0])

    def merge(self, other: Cells) -> Cells:
        """Cell by cell."""
        cells = self.weights.copy(), self.means.copy(), self.crosses.copy()
        _absorb(cells, (other.weights, other.means, other.crosses), np.arange(len(self.weights)))
        return Cells(*cells)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.crosses.diagonal(0, 1, 2) + self.means**2).all())


@dataclass(frozen=True)
class Spread:
    """The diagonal of the moments, for when there are too many columns to hold the rest."""

    weight: float
    mean: Floats
    squares: Floats

    def merge(self, other: Spread) -> Spread:
        total, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / total if total else 0.0
        return Spread(total, self.mean + share * gap, self.squares + other.squares + self.weight * share * gap**2)
