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
def _merge_into(subsets: tuple[Floats, Floats, Floats], parts: tuple[Floats, Floats, Floats], places: Indices) -> None:
    """Merge each part into the subset at its place, if that is not -1 (Chan, Golub and LeVeque, 1979)."""
    (weights, means, crosses), gaps = subsets, np.empty(subsets[1].shape[1])
    for part in range(len(places)):
        subset, weight = places[part], parts[0][part]
        if subset < 0 or not weight > 0:
            continue
        share = weight / (weights[subset] + weight)
        for j in range(len(gaps)):
            gaps[j] = parts[1][part, j] - means[subset, j]
            means[subset, j] += share * gaps[j]
        for j in range(len(gaps)):
            row, source, tail, between = (
                crosses[subset, j, j:],
                parts[2][part, j, j:],
                gaps[j:],
                weights[subset] * share * gaps[j],
            )
            for i in range(len(row)):
                row[i] += source[i] + between * tail[i]
        weights[subset] += weight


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

    def merge(self, other: Moments) -> Moments:
        return StackedMoments.of([self, other]).pooled()

    def about_zero(self) -> Floats:
        return self.cross + self.weight * np.outer(self.mean, self.mean)

    def mean_squared_errors(self, coefs: Floats, columns: Any, center: Floats, levels: Floats) -> Floats:
        """Of the predictions levels + (X[:, columns] - center) @ coefs. `coefs` is fits × targets × columns."""
        targets = levels.shape[1]
        contrasts = np.zeros((*levels.shape, len(self.mean)))
        contrasts[:, :, columns] = coefs
        for target in range(targets):
            contrasts[:, target, target - targets] = -1
        flat = contrasts.reshape(levels.size, -1)
        squares = np.einsum("ij,ij->i", flat @ self.cross, flat).reshape(levels.shape)
        bias = np.einsum("ijk,k->ij", coefs, self.mean[columns] - center) + (levels - self.mean[-targets:])
        return np.maximum(squares / (self.weight or 1), 0) + bias**2


@dataclass(frozen=True)
class StackedMoments:
    """The moments of disjoint sets of rows, stacked. Only the upper triangles of `crosses` count."""

    weights: Floats
    means: Floats
    crosses: Floats

    @staticmethod
    def of(parts: Sequence[Moments]) -> StackedMoments:
        weights = np.array([part.weight for part in parts], float)
        return StackedMoments(
            weights, np.array([part.mean for part in parts]), np.array([part.cross for part in parts])
        )

    @staticmethod
    def from_products(pivots: Floats, products: Floats) -> StackedMoments:
        """From the products of [columns - pivot, 1], whose memory it takes over."""
        count, width = pivots.shape
        crosses = products.reshape(-1)[: count * width**2].reshape(count, width, width)
        subsets = StackedMoments(np.empty(count), np.empty((count, width)), crosses)
        _center(pivots, products, subsets.weights, subsets.means, subsets.crosses)
        return subsets

    def regrouped(self, places: Indices, count: int) -> StackedMoments:
        """`count` subsets, with each of these merged into the one at its place, or left out if that is -1."""
        subsets = np.zeros(count), np.zeros((count, self.means.shape[1])), np.zeros((count, *self.crosses.shape[1:]))
        _merge_into(subsets, (self.weights, self.means, self.crosses), places)
        return StackedMoments(*subsets)

    def pooled(self, without: int = -1) -> Moments:
        """The others are merged, as subtracting one from the total would cancel."""
        if len(self.weights) == 1 and without < 0:
            return self._first()
        return self._as_one(np.arange(len(self.weights)) != without)

    def only(self, subset: int) -> Moments:
        return self._as_one(np.arange(len(self.weights)) == subset)

    def _as_one(self, chosen: Mask) -> Moments:
        return self.regrouped(chosen - 1, 1)._first()

    def _first(self) -> Moments:
        mirror(cross := self.crosses[0])
        return Moments(float(self.weights[0]), self.means[0], cross)

    def merge(self, other: StackedMoments) -> StackedMoments:
        """Subset by subset."""
        subsets = self.weights.copy(), self.means.copy(), self.crosses.copy()
        _merge_into(subsets, (other.weights, other.means, other.crosses), np.arange(len(self.weights)))
        return StackedMoments(*subsets)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.crosses.diagonal(0, 1, 2) + self.means**2).all())


@dataclass(frozen=True)
class ColumnMoments:
    """The diagonal of the moments, for when there are too many columns to hold the rest."""

    weight: float
    mean: Floats
    squares: Floats

    def merge(self, other: ColumnMoments) -> ColumnMoments:
        total, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / total if total else 0.0
        return ColumnMoments(
            total, self.mean + share * gap, self.squares + other.squares + self.weight * share * gap**2
        )
