"""Dense X: which tiles go to which thread."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.blas import STRIPS_PAY
from riata.linear.design import tiles
from riata.linear.design.column_views import ColumnViews
from riata.linear.design.correlating import column_sums, correlate
from riata.linear.design.moments import ColumnMoments, StackedMoments
from riata.linear.design.spans import in_spans, spans, total
from riata.linear.design.sparse_kernels import CompressedArrays, ScaledColumns
from riata.linear.families.response import Response
from riata.runtime.threads import lazy, parallel_map

_LOAD_WORK = 24  # multiply-adds in the time that it takes to load an entry
_WORTH_SIFTING = 2e6  # multiply-adds, from which it pays to leave out the columns whose coefficients are 0


def _as_read(values: Any, row_step: int, starts: Indices) -> tiles.Dense:
    values = values.view()
    values.flags.writeable = False
    return tiles.Dense(values, row_step, starts, np.zeros(len(starts)), np.ones(len(starts)), STRIPS_PAY)


@dataclass(frozen=True)
class DenseDesign:
    matrix: tiles.Dense
    rows: int
    owner: ColumnViews | None = None  # keeps alive the columns that lie beyond the end of the matrix's values

    @staticmethod
    def of(X: Any) -> DenseDesign:
        if isinstance(X, ColumnViews):
            addresses = np.array([vector.__array_interface__["data"][0] for vector in X.vectors])
            if (addresses % 8).any():
                return DenseDesign.of(np.asarray(X))
            lowest, starts = X.vectors[addresses.argmin()], (addresses - addresses.min()) // 8
            return DenseDesign(_as_read(lowest, 1, starts), len(X), X)
        if min(X.strides) <= 0 or not X.flags.aligned or any(stride % X.itemsize for stride in X.strides):
            X = X.copy()
        (rows, columns), (row_step, column_step) = X.shape, (stride // X.itemsize for stride in X.strides)
        extent = (rows - 1) * row_step + (columns - 1) * column_step + 1 if X.size else 0
        values = X.ravel("K") if X.flags.forc else np.lib.stride_tricks.as_strided(X, (extent,), (X.itemsize,))
        matrix = _as_read(values, row_step, np.arange(columns) * column_step)
        return DenseDesign(matrix, rows)

    @lazy
    def columns(self) -> int:
        return len(self.matrix.starts)

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def dtype(self) -> Any:
        return self.matrix.values.dtype

    def standardized(self, center: Floats, factor: Floats) -> DenseDesign:
        return DenseDesign(self.matrix._replace(center=center, factor=factor), self.rows, self.owner)

    def _selected(self, columns: Indices) -> tiles.Dense:
        values, step, starts, center, factor, _ = self.matrix
        return tiles.Dense(values, step, starts[columns], center[columns], factor[columns], STRIPS_PAY)

    def select(self, columns: Indices) -> DenseDesign:
        chosen = DenseDesign(self._selected(columns), self.rows, self.owner)
        strided = self.matrix.row_step > 1 and len(columns) > 0
        if strided and (4 * len(columns) <= self.columns or chosen.size <= 1 << 16):
            return DenseDesign.of(chosen.tile(0, self.rows)[:-1].T)
        return chosen

    def take(self, rows: Indices | slice) -> DenseDesign:
        values, step, starts, center, factor, _ = self.matrix
        if isinstance(rows, slice):
            later = self.matrix._replace(starts=starts + rows.start * step)
            return DenseDesign(later, rows.stop - rows.start, self.owner)
        tiles.take(self.matrix, rows, taken := np.empty((self.columns, len(rows)), values.dtype))
        return DenseDesign.of(taken.T).standardized(center, factor)

    def tile(self, start: int, stop: int) -> Floats:
        """These rows, transposed."""
        tile = np.empty((self.columns + 1, stop - start))
        tiles.load(self.matrix, 0, start, stop, tile)
        return tile

    def compressed(self) -> ScaledColumns:
        """Many columns are copied in single precision, as sweeps wait on memory. A few are copied if not contiguous."""
        values, step, starts, center, factor, _ = self.matrix
        many = self.size > 1 << 19
        if (step > 1 and self.size) or (many and values.dtype != np.float32):
            copy = np.empty((self.columns, self.rows), np.float32 if many else float)
            tiles.load(self.matrix, 0, 0, self.rows, copy)
            return DenseDesign.of(copy.T).compressed()
        arrays = CompressedArrays.of(starts, starts + self.rows, np.empty(0, np.uint32), values)
        return ScaledColumns(arrays, center, factor, np.zeros(self.columns))

    def _work(self, fits: float) -> float:
        return self.rows * (self.columns + 1) * (_LOAD_WORK + fits)

    def multiply(self, points: Floats) -> Floats:
        out, matrix, work = np.empty((len(points), self.rows)), self.matrix, self._work(len(points))
        if work > _WORTH_SIFTING and len(used := np.flatnonzero(points[:, :-1].any(axis=0))) < self.columns:
            matrix, points = self._selected(used), points.take(np.append(used, -1), axis=1)
            work *= (len(used) + 1) / (self.columns + 1)
        in_spans(lambda a, b: tiles.multiply(matrix, points, a, b, out), self.rows, work)
        return out

    def correlate(self, residuals: Floats) -> Floats:
        shape, work = (len(residuals), self.columns + 1), self._work(len(residuals))
        out = np.empty(shape)

        def of_rows(start: int, stop: int) -> Floats:
            correlate(self.matrix, residuals, (start, stop), (0, self.columns), own := np.zeros(shape))
            return own

        if len(residuals) == 1:
            out[0, :-1] = self._column_sums(self.matrix.center, residuals[0])[0] * self.matrix.factor
        elif self.rows > self.columns:
            out = total(in_spans(of_rows, self.rows, work))
        else:
            in_spans(lambda a, b: correlate(self.matrix, residuals, (0, self.rows), (a, b), out), self.columns, work)
        out[:, -1] = residuals.sum(axis=1)
        return out

    def _column_sums(self, center: Floats, weights: Floats) -> Floats:
        shifted, sums = self.matrix._replace(center=center), np.zeros((2, self.columns))
        in_spans(lambda a, b: column_sums(shifted, weights, a, b, sums), self.columns, self._work(0), self.columns / 64)
        return sums

    def evaluate(self, response: Response, points: Floats) -> tuple[Floats, Floats]:
        def part(start: int, stop: int) -> tuple[Floats, Floats]:
            losses, gradients = np.zeros(len(points) // response.outputs), np.zeros(points.shape)
            tiles.evaluate(self.matrix, response, points, (start, stop, tiles.LEAST_ROWS), losses, gradients)
            return losses, gradients

        parts = in_spans(part, self.rows, self._work(2 * len(points)))
        return parts[0] if len(parts) == 1 else (total([p[0] for p in parts]), total([p[1] for p in parts]))

    def cross(self, weights: Floats, other: DenseDesign) -> Floats:
        roots, shape = np.sqrt(weights), (self.columns + 1, other.columns + 1)

        def part(start: int, stop: int) -> Floats:
            out = np.zeros(shape)
            tiles.cross(self.matrix, other.matrix, other is self, roots, start, stop, out)
            return out

        return total(in_spans(part, self.rows, self._work(other.columns / 2), self.rows / max(shape) / 4))

    def outer(self) -> Floats:
        """The rows' inner products, without the column of ones."""

        def part(first: int, last: int) -> Floats:
            out = np.zeros((self.rows, self.rows))
            tiles.outer(self.matrix, first, last, out)
            return out

        return total(in_spans(part, self.columns, self._work(self.rows / 2), self.columns / self.rows / 8))

    def column_moments(self, weights: Floats) -> ColumnMoments:
        row = int(np.argmax(weights))
        pivot = self.tile(row, row + 1)[:-1, 0]
        sums, weight = self._column_sums(pivot, weights), float(weights.sum())
        shift = sums[0] / weight
        return ColumnMoments(weight, pivot + shift, np.maximum(sums[1] - shift * sums[0], 0))

    def moments(
        self, targets: Floats, weights: Floats, subsets: Indices | None = None, count: int = 1
    ) -> StackedMoments:
        width = self.columns + len(targets)
        labels = np.zeros(self.rows, np.int64) if subsets is None else subsets

        parts = spans(self.rows, self._work(width / 2), self.rows / (count * width * 64))
        pivots, products = np.zeros((len(parts), count, width)), np.zeros((len(parts), count, width + 1, width + 1))

        def fill(part: int) -> None:
            tiles.subset_products(self.matrix, targets, weights, labels, parts[part], pivots[part], products[part])

        if len(parts) == 1:
            fill(0)
        else:
            parallel_map(fill, range(len(parts)))
        pieces = StackedMoments.from_products(pivots.reshape(-1, width), products.reshape(-1, width + 1, width + 1))
        if count == 1 or len(parts) == 1:
            return pieces
        return pieces.regrouped(np.arange(len(pieces.weights)) % count, count)
