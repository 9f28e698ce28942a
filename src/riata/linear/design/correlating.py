"""The products of dense X's columns with a few vectors, such as the residuals that check a batch of alphas.

BLAS would spend longer on rearranging X than on so few products. Here X is read once, where it lies, in any order.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.blas import aligned
from riata.linear.design.tiles import Dense
from riata.runtime.compiling import kernel, leaf
from riata.runtime.intrinsics import prefetch
from riata.runtime.vectors import register_floats, registers, vectors_of

Span = tuple[int, int]
_HALF = 8
_LANES = 2 * _HALF  # residuals side by side
_COLUMNS = register_floats() // 2 // _LANES  # whose sums take half of the registers
_STRIP = 1024  # columns whose sums stay in cache
_load, _store, _splat = vectors_of(_HALF)


@leaf
def _add_strip(matrix: Dense, lanes: Floats, centers: Floats, rows: Span, columns: Span, sums: Floats) -> None:
    """`lanes` has a line for each of these rows, and `centers` and `sums` one for each of these columns."""
    values: Any = matrix.values
    step, last = matrix.row_step, len(matrix.starts) - 1
    ahead = _COLUMNS if step == 1 else 32
    starts = registers(_COLUMNS, step)
    low_sums, high_sums = registers(_COLUMNS, _splat(0.0)), registers(_COLUMNS, _splat(0.0))
    for left in range(columns[0], columns[1], _COLUMNS):
        own = left - columns[0]
        for j in range(_COLUMNS):
            starts[j] = matrix.starts[np.uint64(min(left + j, last))] + rows[0] * step
            low_sums[j], high_sums[j] = _load(sums, (own + j) * _LANES), _load(sums, (own + j) * _LANES + _HALF)
        for i in range(rows[1] - rows[0]):
            coming = np.uint64(min(left + ahead + (i & (_COLUMNS - 1)), last))
            prefetch(values, matrix.starts[coming] + (rows[0] + i) * step)
            low, high = _load(lanes, i * _LANES), _load(lanes, i * _LANES + _HALF)
            for j in range(_COLUMNS):
                cell = np.float64(values[np.uint64(starts[j] + i * step)]) - _load(centers, (own + j) * _HALF)
                low_sums[j], high_sums[j] = low_sums[j] + cell * low, high_sums[j] + cell * high
        for j in range(_COLUMNS):
            _store(sums, (own + j) * _LANES, low_sums[j])
            _store(sums, (own + j) * _LANES + _HALF, high_sums[j])


@kernel
def correlate(matrix: Dense, residuals: Floats, rows: Span, columns: Span, out: Floats) -> None:
    """out[:, columns] = residuals[:, rows] @ matrix[rows, columns]"""
    count, height = len(residuals), min(rows[1] - rows[0], 1024 if matrix.row_step == 1 else 32)
    groups, strip = (count + _LANES - 1) // _LANES, min(_STRIP, columns[1] - columns[0]) + _COLUMNS
    lanes, sums, centers = aligned(1, height * _LANES), aligned(groups, strip * _LANES), aligned(1, strip * _HALF)
    for left in range(columns[0], columns[1], _STRIP):
        right = min(left + _STRIP, columns[1])
        for j in range(strip):
            _store(centers, j * _HALF, matrix.center[np.uint64(min(left + j, right - 1))])
        for cell in range(0, sums.size, _HALF):
            _store(sums, cell, 0.0)
        for top in range(rows[0], rows[1], height):
            bottom = min(top + height, rows[1])
            for group in range(groups):
                for lane in range(_LANES):
                    source = residuals[min(group * _LANES + lane, count - 1), top:bottom]
                    for i in range(len(source)):
                        lanes[0, np.uint64(i * _LANES + lane)] = source[i]
                _add_strip(matrix, lanes[0], centers[0], (top, bottom), (left, right), sums[group])
        for fit in range(count):
            own, target, factors = sums[fit // _LANES, fit % _LANES :], out[fit, left:right], matrix.factor[left:]
            for j in range(len(target)):
                target[j] = own[np.uint64(j * _LANES)] * factors[j]


@kernel
def column_sums(matrix: Dense, weights: Floats, first: int, last: int, out: Floats) -> None:
    """Add each column's weighted sum to out[0], and its weighted sum of squares to out[1], both without its factor."""
    starts, centers, step = matrix.starts[first:last], matrix.center[first:last], matrix.row_step
    totals, squares, gaps = out[0, first:last], out[1, first:last], 0
    for j in range(len(starts)):
        gaps += starts[j] != starts[0] + j
    if step > 1 and not gaps:
        rows, bases, shares = len(weights), registers(4, np.uint64(0)), registers(4, 0.0)
        for left in range(0, len(starts), _STRIP):
            for top in range(0, rows, 4):
                for k in range(4):
                    bases[k] = starts[0] + min(top + k, rows - 1) * step
                    shares[k] = weights[top + k] if top + k < rows else 0.0
                for j in range(np.uint64(left), np.uint64(min(left + _STRIP, len(starts)))):
                    total, square = totals[j], squares[j]
                    for k in range(4):
                        cell = matrix.values[bases[k] + j] - centers[j]
                        total, square = total + shares[k] * cell, square + shares[k] * cell * cell
                    totals[j], squares[j] = total, square
        return
    for j in range(len(starts)):
        total = square = 0.0
        for i in range(len(weights)):
            cell = matrix.values[np.uint64(starts[j] + i * step)] - centers[j]
            total += weights[i] * cell
            square += weights[i] * cell * cell
        totals[j] += total
        squares[j] += square
