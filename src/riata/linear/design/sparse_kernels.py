"""Kernels for sparse X. Several vectors share one pass over the entries, side by side in a cache line."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.runtime.compiling import kernel, leaf
from riata.runtime.vectors import vectors_of

LANES = 8
_load, _store, _splat = vectors_of(LANES)


class CompressedArrays(NamedTuple):
    """The arrays of a CSR or CSC matrix. A line is a row of the one or a column of the other.

    Unsigned positions need no check for wrapping.
    """

    starts: Indices
    stops: Indices
    positions: Any
    values: Any

    @staticmethod
    def of(starts: Indices, stops: Indices, positions: Any, values: Any) -> CompressedArrays:
        """Read-only views, so that the caller's arrays are safe and one compiled kernel serves all."""
        positions, values = np.ascontiguousarray(positions).view(), np.ascontiguousarray(values).view()
        positions.flags.writeable = values.flags.writeable = False
        return CompressedArrays(starts, stops, positions, values)

    @staticmethod
    def empty(sizes: Indices, dtype: Any) -> CompressedArrays:
        stops, size = np.cumsum(sizes), sizes.sum()
        return CompressedArrays(stops - sizes, stops, np.empty(size, np.uint32), np.empty(size, dtype))

    @property
    def size(self) -> int:
        return int((self.stops - self.starts).sum())

    def take(self, lines: Indices | slice) -> CompressedArrays:
        return CompressedArrays(self.starts[lines], self.stops[lines], self.positions, self.values)

    def compacted(self) -> CompressedArrays:
        _copy(self, copy := CompressedArrays.empty(self.stops - self.starts, self.values.dtype))
        return CompressedArrays.of(*copy)


class ScaledColumns(NamedTuple):
    """The columns (lines - centers) * factors - offsets. Dense lines have no positions, and sparse ones no centres."""

    arrays: CompressedArrays
    centers: Floats
    factors: Floats
    offsets: Floats

    def take(self, columns: Indices) -> ScaledColumns:
        return ScaledColumns(
            self.arrays.take(columns), self.centers[columns], self.factors[columns], self.offsets[columns]
        )

    def with_ones(self) -> ScaledColumns:
        """A column of ones is an empty one with an offset."""
        arrays = self.arrays._replace(starts=np.append(self.arrays.starts, 0), stops=np.append(self.arrays.stops, 0))
        return ScaledColumns(
            arrays, np.append(self.centers, 0.0), np.append(self.factors, 0.0), np.append(self.offsets, -1.0)
        )


@leaf(fastmath={"contract"}, forceinline=True)
def line_product(positions: Any, values: Any, start: Any, stop: Any, vector: Floats) -> float:
    """Four running sums by hand: left to reorder them, the compiler picks gather instructions, which are slower."""
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    a = b = c = d = 0.0
    while start + three < stop:
        a += values[start] * vector[positions[start]]
        b += values[start + one] * vector[positions[start + one]]
        c += values[start + two] * vector[positions[start + two]]
        d += values[start + three] * vector[positions[start + three]]
        start += four
    for entry in range(start, stop):
        a += values[entry] * vector[positions[entry]]
    return (a + b) + (c + d)


@kernel
def gather(arrays: CompressedArrays, vectors: Floats, first: int, last: int, out: Floats) -> None:
    """out[first:last] = lines[first:last] @ vectors, for 1 or LANES vectors."""
    starts, stops, positions, values = arrays
    flat = vectors.reshape(-1)
    for line in range(first, last):
        start, stop = np.uint64(starts[line]), np.uint64(stops[line])
        if vectors.shape[1] == 1:
            out[line, 0] = line_product(positions, values, start, stop, flat)
        else:
            total = _splat(0.0)
            for entry in range(start, stop):
                total = total + np.float64(values[entry]) * _load(flat, np.int64(positions[entry]) * LANES)
            _store(out, line * LANES, total)


@kernel
def scatter(arrays: CompressedArrays, factors: Floats, first: int, last: int, out: Floats) -> None:
    """out += lines[first:last].T @ factors[first:last], for 1 or LANES vectors."""
    starts, stops, positions, values = arrays
    for line in range(first, last):
        entries = range(np.uint64(starts[line]), np.uint64(stops[line]))
        if factors.shape[1] > 1:
            own = _load(factors, line * LANES)
            for entry in entries:
                place = np.int64(positions[entry]) * LANES
                _store(out, place, _load(out, place) + np.float64(values[entry]) * own)
        elif factors[line, 0] != 0:
            factor = factors[line, 0]
            for entry in entries:
                out[positions[entry], 0] += values[entry] * factor


@kernel(fastmath={"contract"})
def column_sums(arrays: CompressedArrays, by_column: bool, weights: Floats, center: Floats, out: Floats) -> None:
    """For each column, add the stored entries' weight, and their weighted sum and squares about `center`."""
    starts, stops, positions, values = arrays
    for line in range(len(starts)):
        entries = range(np.uint64(starts[line]), np.uint64(stops[line]))
        if by_column:
            mass = first = second = 0.0
            for entry in entries:
                weight, gap = weights[positions[entry]], values[entry] - center[line]
                mass, first, second = mass + weight, first + weight * gap, second + weight * gap * gap
            out[line, 0], out[line, 1], out[line, 2] = mass, first, second
        else:
            for entry in entries:
                column = positions[entry]
                gap = values[entry] - center[column]
                out[column, 0] += weights[line]
                out[column, 1] += weights[line] * gap
                out[column, 2] += weights[line] * gap * gap


@kernel
def add_cross(
    left: CompressedArrays, right: CompressedArrays, weights: Floats, upper: bool, out: Floats, first: int, last: int
) -> None:
    """out[first:last] += left[first:last] @ diag(weights) @ right (Gustavson, 1978), or its `upper` triangle.

    The entries of each line of `right` are in order.
    """
    starts, stops, positions, values = right
    for line in range(first, last):
        target, least = out[line], line if upper else 0
        for entry in range(np.uint64(left.starts[line]), np.uint64(left.stops[line])):
            shared = left.positions[entry]
            factor = weights[shared] * left.values[entry]
            start, other = starts[shared], stops[shared] - 1
            while factor != 0 and other >= start and positions[np.uint64(other)] >= least:
                target[positions[np.uint64(other)]] += factor * values[np.uint64(other)]
                other -= 1


@kernel
def count_entries(arrays: CompressedArrays, length: int) -> Indices:
    """The number of entries at each position."""
    counts = np.zeros(length, np.int64)
    for line in range(len(arrays.starts)):
        for entry in range(np.uint64(arrays.starts[line]), np.uint64(arrays.stops[line])):
            counts[arrays.positions[entry]] += 1
    return counts


@kernel
def has_duplicates(arrays: CompressedArrays, last_seen: Any) -> bool:
    """Whether a line has two entries at one position. `last_seen` starts at -1 for each position."""
    repeated = False
    for line in range(len(arrays.starts)):
        for entry in range(np.uint64(arrays.starts[line]), np.uint64(arrays.stops[line])):
            repeated |= last_seen[arrays.positions[entry]] == line
            last_seen[arrays.positions[entry]] = line
    return repeated


@kernel
def convert(arrays: CompressedArrays, cursors: Indices, out: CompressedArrays) -> None:
    """Deal each entry to the line of its position, which continues at its cursor. A negative one takes nothing."""
    for line in range(len(arrays.starts)):
        for entry in range(np.uint64(arrays.starts[line]), np.uint64(arrays.stops[line])):
            cursor = cursors[arrays.positions[entry]]
            if cursor >= 0:
                out.positions[np.uint64(cursor)], out.values[np.uint64(cursor)] = line, arrays.values[entry]
                cursors[arrays.positions[entry]] = cursor + 1


@kernel
def _copy(arrays: CompressedArrays, out: CompressedArrays) -> None:
    for line in range(len(arrays.starts)):
        source, target = np.uint64(arrays.starts[line]), np.uint64(out.starts[line])
        for entry in range(np.uint64(arrays.stops[line] - arrays.starts[line])):
            out.positions[target + entry] = arrays.positions[source + entry]
            out.values[target + entry] = arrays.values[source + entry]


@kernel
def fill_dense(arrays: CompressedArrays, out: Floats) -> None:
    for line in range(len(arrays.starts)):
        for entry in range(np.uint64(arrays.starts[line]), np.uint64(arrays.stops[line])):
            out[line, arrays.positions[entry]] = arrays.values[entry]


@kernel
def fits_single(values: Any) -> bool:
    outside = 0
    for value in values:
        outside += (abs(value) > 1e30) | (0 < abs(value) < 1e-30)
    return outside == 0


@kernel
def standardize_sums(sums: Floats, center: Floats, factor: Floats, out: Floats) -> None:
    """From the products with the stored columns, columns × lanes, those with the standardised ones.

    The last column of `out` has the vectors' sums.
    """
    for start in range(0, len(sums), 256):
        stop = min(start + 256, len(sums))
        for fit in range(len(out)):
            total = out[fit, -1]
            for j in range(np.uint64(start), np.uint64(stop)):
                out[fit, j] = (sums[j, fit] - total * center[j]) * factor[j]
