"""Sparse X, by rows or by columns. It is centred by an offset, so it stays sparse."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.design.compressed import CompressedMatrix
from riata.linear.design.dense import DenseDesign
from riata.linear.design.moments import ColumnMoments, Moments, StackedMoments
from riata.linear.design.sparse_kernels import (
    LANES,
    CompressedArrays,
    ScaledColumns,
    column_sums,
    has_duplicates,
    standardize_sums,
)
from riata.runtime.threads import lazy

_DENSE_ENOUGH = 0.12  # above this share of stored entries, BLAS on dense tiles makes cross-products sooner


@dataclass(frozen=True)
class SparseDesign:
    """The columns (stored + origin - center) * factor, followed by a column of ones."""

    stored: CompressedMatrix
    origin: Floats
    center: Floats
    factor: Floats

    @staticmethod
    def of(X: Any) -> SparseDesign:
        stored = CompressedMatrix.of(X := X if X.format == "csr" else X.tocsc())
        if not X.has_canonical_format and has_duplicates(stored.arrays, np.full(stored.length, -1, np.int32)):
            X = X.copy()
            X.sum_duplicates()
            stored = CompressedMatrix.of(X)
        if (origin := _far_origins(stored)).any():
            stored = _shifted(X, stored, origin)
        return SparseDesign(stored, origin.astype(float), np.zeros(len(origin)), np.ones(len(origin)))

    @property
    def rows(self) -> int:
        return self.stored.shape[0]

    @property
    def columns(self) -> int:
        return len(self.center)

    @property
    def size(self) -> int:
        return self.stored.size

    @property
    def dtype(self) -> Any:
        return self.stored.arrays.values.dtype

    @lazy
    def _offset(self) -> Floats:
        return self.center - self.origin

    def standardized(self, center: Floats, factor: Floats) -> SparseDesign:
        return replace(self, center=center, factor=factor)

    def select(self, columns: Indices) -> SparseDesign:
        return SparseDesign(
            self.stored.select(columns), self.origin[columns], self.center[columns], self.factor[columns]
        )

    def take(self, rows: Indices | slice) -> SparseDesign:
        return replace(self, stored=self.stored.take(rows))

    def _densified(self, rows: slice) -> DenseDesign:
        stored = self.stored if rows == slice(0, self.rows) else self.stored.take(rows)
        return DenseDesign.of(stored.dense()).standardized(self._offset, self.factor)

    def tile(self, start: int, stop: int) -> Floats:
        return self._densified(slice(start, stop)).tile(0, stop - start)

    def compressed(self) -> ScaledColumns:
        return ScaledColumns(
            self.stored.approximate_columns(), np.zeros(self.columns), self.factor, self._offset * self.factor
        )

    def multiply(self, points: Floats) -> Floats:
        out = np.empty((len(points), self.rows))
        for first in range(0, len(points), LANES):
            part = points[first : first + LANES]
            slopes = part[:, :-1] * self.factor
            levels = part[:, -1] - slopes @ self._offset
            np.add(self.stored.multiply(slopes).T[: len(part)], levels[:, None], out=out[first : first + LANES])
        return out

    def correlate(self, residuals: Floats) -> Floats:
        out = np.empty((len(residuals), self.columns + 1))
        out[:, -1] = residuals.sum(axis=1)
        for first in range(0, len(residuals), LANES):
            part = slice(first, first + LANES)
            standardize_sums(self.stored.correlate(residuals[part]), self._offset, self.factor, out[part])
        return out

    def cross(self, weights: Floats, other: SparseDesign) -> Floats:
        out = np.zeros((self.columns + 1, other.columns + 1))
        if self.size > _DENSE_ENOUGH * self.rows * self.columns or self.rows * other.columns < 1 << 16:
            for slab in other.stored.slabs():
                left = self.take(slab)
                left._add_dense_cross(weights[slab], left if other is self else other.take(slab), out)
            return out
        self.stored.add_cross(weights, other.stored, out)
        sums = other.stored.correlate(weights[None])[:, 0]
        out[-1], out[:, -1] = other.correlate(weights[None])[0], self.correlate(weights[None])[0]
        for top in range(0, self.columns, 32):
            own = slice(top, min(top + 32, self.columns))
            products = self.factor[own, None] * (out[own, :-1] - np.outer(self._offset[own], sums))
            out[own, :-1] = (products - np.outer(out[own, -1], other._offset)) * other.factor
        return out

    def _add_dense_cross(self, weights: Floats, other: SparseDesign, out: Floats) -> None:
        height = max(256, (1 << 18) // max(out.shape))
        for top in range(0, self.rows, height):
            left = self._densified(rows := slice(top, min(top + height, self.rows)))
            out += left.cross(weights[rows], left if other is self else other._densified(rows))

    def outer(self) -> Floats:
        out, offset, transposed = np.zeros((self.rows, self.rows)), self._offset * self.factor, self.stored.T
        transposed.add_cross(self.factor**2, transposed, out)
        shared = self.stored.multiply((offset * self.factor)[None]) - offset @ offset / 2
        out -= shared
        out -= shared.T
        return out

    def column_moments(self, weights: Floats) -> ColumnMoments:
        weight, mean = float(weights.sum()), np.zeros(self.columns)
        for _ in range(2):
            center, sums = mean, np.zeros((self.columns, 3))
            column_sums(self.stored.arrays, self.stored.by_column, weights, center, sums)
            unstored = weight - sums[:, 0]
            unstored[unstored < 1e-12 * weight] = 0
            shift = (sums[:, 1] - unstored * center) / weight
            mean, squares = center + shift, sums[:, 2] + unstored * center**2 - weight * shift**2
            if (weight * shift**2 <= 100 * squares).all():  # or else they cancel, and are taken again about the mean
                break
        return ColumnMoments(weight, mean + self.origin, np.maximum(squares, 0))

    def moments(
        self, targets: Floats, weights: Floats, subsets: Indices | None = None, count: int = 1
    ) -> StackedMoments:
        if subsets is None:
            whole = self._moments(targets, weights)
            return StackedMoments(np.array([whole.weight]), whole.mean[None], whole.cross[None])
        parts = [np.flatnonzero(subsets == subset) for subset in range(count)]
        return StackedMoments.of([self.take(r)._moments(targets[:, r], weights[r]) for r in parts])

    def _moments(self, targets: Floats, weights: Floats) -> Moments:
        width = self.columns + len(targets)
        if not weights.any():
            return Moments(0.0, np.zeros(width), np.zeros((width, width)))
        columns, means = self.column_moments(weights), targets @ weights / weights.sum()
        # An offset leaves rounding noise where a constant column should give zeros.
        centered = self.standardized(columns.mean, (columns.squares > 0).astype(float))
        errors, cross = targets - means[:, None], np.zeros((width, width))
        cross[: self.columns, : self.columns] = centered.cross(weights, centered)[:-1, :-1]
        cross[: self.columns, self.columns :] = centered.correlate(weights * errors)[:, :-1].T
        cross[self.columns :, self.columns :] = (weights * errors) @ errors.T
        cross[np.diag_indices(self.columns)] = columns.squares
        return Moments(columns.weight, np.append(columns.mean, means), cross)


def _far_origins(stored: CompressedMatrix) -> Any:
    """The mean entry of each column that lies so far from 0 that an offset would cancel its variance, and else 0.

    Only a column with few zeros can: it does once their rows are held out.
    """
    (rows, columns), sizes = stored.shape, stored.column_sizes
    origin = np.zeros(columns, stored.arrays.values.dtype)
    if not (mostly := 2 * sizes > rows).any():
        return origin

    def sums_about(center: Floats) -> Floats:
        column_sums(stored.arrays, stored.by_column, np.ones(rows), center, sums := np.zeros((columns, 3)))
        return sums

    mean = sums_about(np.zeros(columns))[:, 1] / np.maximum(sizes, 1)
    level, squares = sizes * mean**2, sums_about(mean)[:, 2]
    # Filling in zeros takes a copy of X, which an indicator is not worth.
    far = np.where(sizes == rows, level > 1e4 * squares, (level > 1e8 * squares) & (1e-28 * level < squares))
    origin[far & mostly] = mean[far & mostly]
    return origin


def _shifted(X: Any, stored: CompressedMatrix, origin: Any) -> CompressedMatrix:
    """X - origin. Unless that fills in zeros, only the values are copied."""
    if (stored.column_sizes[origin != 0] < X.shape[0]).any():
        return CompressedMatrix.of(X - type(X)(np.ones((X.shape[0], 1), X.dtype)) @ type(X)(origin[None]))
    shift = np.repeat(origin, stored.column_sizes) if stored.by_column else origin[X.indices]
    return replace(
        stored, arrays=CompressedArrays.of(*stored.arrays[:3], np.subtract(X.data[: len(shift)], shift, out=shift))
    )
