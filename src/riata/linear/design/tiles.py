"""Kernels for dense X. Each copies a standardised tile into cache and hands it to BLAS.

So X is never copied whole or changed, whatever its order and precision, and large means cancel before any product.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.blas import LOWER, PLAIN, add_products, add_squares, aligned, fortran, mirror, product
from riata.linear.families.response import Response, loss_and_gradient
from riata.runtime.compiling import kernel, leaf
from riata.runtime.intrinsics import prefetch

_TILE_ENTRIES = 32_768  # a quarter of a megabyte
_NARROW = 16  # predictors at a time, for which BLAS has products that copy nothing
LEAST_ROWS = 128  # in a tile whose loss is taken


class Dense(NamedTuple):
    """Chosen columns of a strided matrix, as (value - center) * factor, followed by a column of ones."""

    values: Any  # flat, float32 or float64
    row_step: int
    starts: Indices  # where each column begins, counting from the first value
    center: Floats
    factor: Floats
    in_strips: bool  # a value, not a constant, as cached kernels outlive the choice of BLAS


@leaf
def _load(matrix: Dense, first: int, start: int, stop: int, tile: Floats) -> None:
    """Fill tile[j, i] from column first + j and row start + i."""
    values, step, length = matrix.values, matrix.row_step, stop - start
    width = min(len(tile), len(matrix.starts) - first)
    if step == 1:
        for j in range(width):
            base, center, factor = matrix.starts[first + j] + start, matrix.center[first + j], matrix.factor[first + j]
            # The processor does not see the next columns coming.
            ahead = matrix.starts[first + min(j + 2, width - 1)] + start
            for i in range(0, length, 8):
                prefetch(values, ahead + i)
            for i in range(length):
                tile[j, i] = (values[np.uint64(base + i)] - center) * factor
    else:
        # Eight rows at a time, so that both the reads and the writes fill whole cache lines.
        whole = length - length % 8
        for top in range(0, whole, 8):
            for j in range(width):
                base = matrix.starts[first + j] + (start + top) * step
                center, factor = matrix.center[first + j], matrix.factor[first + j]
                for i in range(8):
                    tile[j, np.uint64(top + i)] = (values[np.uint64(base + i * step)] - center) * factor
        for i in range(whole, length):
            for j in range(width):
                value = values[matrix.starts[first + j] + (start + i) * step]
                tile[j, i] = (value - matrix.center[first + j]) * matrix.factor[first + j]
    if width < len(tile):
        for i in range(length):
            tile[width, i] = 1.0


@leaf
def _scale_rows(tile: Floats, roots: Floats) -> None:
    for j in range(len(tile)):
        for i in range(len(roots)):
            tile[j, i] *= roots[i]


@leaf
def _tile_height(width: int, rows: int, least: int) -> int:
    return min(max(least, _TILE_ENTRIES // width // 8 * 8), (rows + 7) // 8 * 8)


@kernel
def load(matrix: Dense, first: int, start: int, stop: int, tile: Floats) -> None:
    _load(matrix, first, start, stop, tile)


@kernel
def take(matrix: Dense, rows: Indices, out: Any) -> None:
    """out[j, i] is the raw value in column j and rows[i]."""
    height = 64 if matrix.row_step > 1 else len(rows) + 1  # a stored column is best read from end to end
    for top in range(0, len(rows), height):
        for j in range(len(out)):
            start = matrix.starts[j]
            for i in range(np.uint64(top), np.uint64(min(top + height, len(rows)))):
                out[j, i] = matrix.values[np.uint64(start + rows[i] * matrix.row_step)]


@kernel
def multiply(matrix: Dense, points: Floats, start: int, stop: int, out: Floats) -> None:
    """out[:, start:stop] = points @ matrix[start:stop].T"""
    height = _tile_height(points.shape[1], stop - start, 64)
    tile, predictors = aligned(points.shape[1], height), np.empty((len(points), height))
    for top in range(start, stop, height):
        length = min(height, stop - top)
        _load(matrix, 0, top, top + length, tile)
        product(points, tile, predictors, length)
        for fit in range(len(points)):
            for i in range(length):
                out[fit, np.uint64(top + i)] = predictors[fit, i]


@kernel
def evaluate(
    matrix: Dense, response: Response, points: Floats, span: tuple[int, int, int], losses: Floats, gradients: Floats
) -> None:
    """Add the loss and its gradient at each point, reading each tile from memory once.

    `span` has the rows' start and stop, and the least number of them in a tile.
    """
    start, stop, least = span
    outputs = response.outputs
    fits = min(len(losses), max(1, (_NARROW if matrix.in_strips else 4 * _NARROW) // outputs))
    height = _tile_height(points.shape[1] + 2 * fits * outputs, stop - start, least)
    tile, predictors = aligned(points.shape[1], height), aligned(fits * outputs, height)
    for top in range(start, stop, height):
        length = min(height, stop - top)
        _load(matrix, 0, top, top + length, tile)
        for first in range(0, len(losses), fits):
            some = points[first * outputs : (first + fits) * outputs]
            product(some, tile, predictors, length)
            loss_and_gradient(response, top, top + length, predictors[: len(some)], losses[first : first + fits])
            add_products(predictors[: len(some)], tile, 0, length, gradients[first * outputs :], 0)


@kernel
def cross(left: Dense, right: Dense, same: bool, roots: Floats, start: int, stop: int, out: Floats) -> None:
    """out += left.T @ diag(roots²) @ right over these rows. If they are the `same`, out must be symmetric."""
    height = _tile_height(len(out), stop - start, 256)
    tile, other = aligned(len(out), height), aligned(0 if same else out.shape[1], height)
    for top in range(start, stop, height):
        part = roots[top : min(top + height, stop)]
        _load(left, 0, top, top + len(part), tile)
        _scale_rows(tile, part)
        if same:
            add_squares(tile, 0, len(part), out, left.in_strips)
        else:
            _load(right, 0, top, top + len(part), other)
            _scale_rows(other, part)
            add_products(tile, other, 0, len(part), out, 0)
    if same:
        mirror(out)


@leaf
def _sort_by_subset(subsets: Indices, weights: Floats, start: int, stop: int, spans: Indices, order: Indices) -> None:
    """List the rows that have weight, subset c's in order[spans[c, 0] : spans[c, 1]]. Each starts on a cache line."""
    for subset in range(len(spans)):
        spans[subset, 1] = 0
    for row in range(start, stop):
        spans[np.uint64(subsets[row]), 1] += weights[row] > 0
    first = 0
    for subset in range(len(spans)):
        count = spans[subset, 1]
        spans[subset, 0] = spans[subset, 1] = first
        first += (count + 7) // 8 * 8
    for row in range(start, stop):
        if weights[row] > 0:
            own = np.uint64(subsets[row])
            order[np.uint64(spans[own, 1])] = row
            spans[own, 1] += 1


@leaf(fastmath={"contract"}, forceinline=True)
def _gather(
    values: Any, base: int, step: int, order: Indices, span: Any, pivot: float, roots: Floats, out: Any
) -> None:
    """Fill this span of `out` with the weighted, shifted values of the rows there in `order`."""
    low, high = span
    if step == 1 and low < high and order[high - np.uint64(1)] - order[low] == np.int64(high - low) - 1:
        shift = np.uint64(base + order[low]) - low
        for i in range(low, high):
            out[i] = (values[shift + i] - pivot) * roots[i]
    elif step == 1:
        for i in range(low, high):
            out[i] = (values[np.uint64(base + order[i])] - pivot) * roots[i]
    else:
        for i in range(low, high):
            out[i] = (values[np.uint64(base + order[i] * step)] - pivot) * roots[i]


@kernel
def subset_products(
    matrix: Dense,
    targets: Floats,
    weights: Floats,
    subsets: Indices,
    span: tuple[int, int],
    pivots: Floats,
    out: Floats,
) -> None:
    """For each subset of rows, the upper triangle of the weighted products of [X, targets, 1] less its pivot.

    The pivot is the subset's first row. It lies among the data, so little cancels later and a constant gives exactly 0.
    """
    count, width, columns = len(out), out.shape[1], len(matrix.starts)
    height = min(span[1] - span[0], _tile_height(width, span[1], 640) if count == 1 else min(208 * count, 4096))
    room = height + 8 * count
    tile, order, roots = aligned(width, room), np.empty(room, np.int64), np.empty(room)
    spans, (values, step, starts) = np.empty((count, 2), np.int64), matrix[:3]
    for top in range(span[0], span[1], height):
        _sort_by_subset(subsets, weights, top, min(top + height, span[1]), spans, order)
        for subset in range(count):
            low, high = spans[subset, 0], spans[subset, 1]
            if low < high and out[subset, width - 1, width - 1] == 0:
                for j in range(columns):
                    pivots[subset, j] = values[np.uint64(starts[j] + order[low] * step)]
                for j in range(len(targets)):
                    pivots[subset, columns + j] = targets[j, order[low]]
            for i in range(np.uint64(low), np.uint64(high)):
                weight = weights[np.uint64(order[i])]
                tile[width - 1, i] = roots[i] = 1.0 if weight == 1 else np.sqrt(weight)
        for j in range(width - 1):
            for subset in range(count):
                own = np.uint64(spans[subset, 0]), np.uint64(spans[subset, 1])
                if j + 1 < columns and step == 1:
                    # The processor does not see the next column coming.
                    for row in range(height * subset // count, height * (subset + 1) // count, 8):
                        prefetch(values, starts[j + 1] + top + row)
                if j < columns:
                    _gather(values, starts[j], step, order, own, pivots[subset, j], roots, tile[j])
                else:
                    _gather(targets[j - columns], 0, 1, order, own, pivots[subset, j], roots, tile[j])
        for subset in range(count):
            add_squares(tile, spans[subset, 0], spans[subset, 1], out[subset], matrix.in_strips)


@kernel
def outer(matrix: Dense, first: int, last: int, out: Floats) -> None:
    """out += matrix[:, first:last] @ matrix[:, first:last].T"""
    rows = len(out)
    tile = aligned(256, rows)
    for left in range(first, last, len(tile)):
        columns = tile[: last - left]
        _load(matrix, left, 0, rows, columns)
        fortran("dsyrk", (LOWER, PLAIN, rows, len(columns), 1.0, columns, tile.shape[1], 1.0, out, rows))
    mirror(out)
