"""How much of a target's variance each column explains alone, in one pass that copies nothing."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from riata.diagnostics.factor import dense, varies
from riata.linear.design.base import design_of
from riata.linear.design.spans import in_spans, total
from riata.models.inputs import not_finite
from riata.runtime.compiling import kernel

Sums = tuple[np.ndarray, ...]
_CELL_WORK = 8  # multiply-adds in the time that one cell takes


@kernel
def _sum_along_rows(rows: Any, pivot: np.ndarray, weights: np.ndarray, target: np.ndarray, sums: np.ndarray) -> None:
    """Add each column's weighted sum and squares about the pivot, and its product with the target."""
    firsts, squares, products = sums[0], sums[1], sums[2]
    for i in range(len(rows)):
        weight, value = weights[i], target[i]
        for j in range(len(pivot)):
            gap = rows[i, j] - pivot[j]
            firsts[j] += weight * gap
            squares[j] += weight * gap * gap
            products[j] += value * gap


@kernel
def _sum_down_columns(
    columns: Any, pivot: np.ndarray, weights: np.ndarray, target: np.ndarray, sums: np.ndarray
) -> None:
    for j in range(len(columns)):
        first = square = product = 0.0
        for i in range(len(weights)):
            gap = columns[j, i] - pivot[j]
            first += weights[i] * gap
            square += weights[i] * gap * gap
            product += target[i] * gap
        sums[0, j], sums[1, j], sums[2, j] = first, square, product


@kernel
def _sum_entries(
    stored: Any, by_row: bool, pivot: np.ndarray, weights: np.ndarray, target: np.ndarray, sums: np.ndarray
) -> None:
    """The same three sums for each column, and the weight of its stored entries."""
    starts, positions, values = stored
    for line in range(len(starts) - 1):
        for entry in range(np.uint64(starts[line]), np.uint64(starts[line + 1])):
            here, there = np.uint64(line), np.uint64(positions[entry])
            i, j = (here, there) if by_row else (there, here)
            gap = values[entry] - pivot[j]
            sums[j, 0] += weights[i] * gap
            sums[j, 1] += weights[i] * gap * gap
            sums[j, 2] += target[i] * values[entry]
            sums[j, 3] += weights[i]


def _sparse_sums(X: Any, pivot: np.ndarray, weights: np.ndarray, target: np.ndarray) -> Sums:
    sums = np.zeros((len(pivot), 4))
    _sum_entries((X.indptr, X.indices, X.data), X.format == "csr", pivot, weights, target, sums)
    firsts, squares, products, stored = sums.T
    zeros = weights.sum() - stored
    zeros[zeros < 1e-12 * stored] = 0
    return firsts - zeros * pivot, squares + zeros * pivot**2, products


def _dense_sums(X: np.ndarray, pivot: np.ndarray, weights: np.ndarray, target: np.ndarray) -> Sums:
    def of_rows(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((3, len(pivot)))
        _sum_along_rows(X[start:stop], pivot, weights[start:stop], target[start:stop], sums)
        return sums

    def of_columns(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((3, stop - start))
        _sum_down_columns(X.T[start:stop], pivot[start:stop], weights, target, sums)
        return sums

    work = X.size * _CELL_WORK
    if abs(X.strides[1]) <= abs(X.strides[0]):
        return tuple(total(in_spans(of_rows, len(X), work)))
    return tuple(np.hstack(in_spans(of_columns, len(pivot), work)))


def _moments(X: Any, weights: np.ndarray, targets: np.ndarray) -> Sums:
    """The columns' means, their centred squares, and their products with targets that each sum to zero."""
    if len(targets) > 1:
        design = design_of(X)
        spread = design.column_moments(weights)
        centred = design.standardized(spread.mean, np.ones(X.shape[1]))
        return spread.mean, spread.squares, centred.correlate(targets)[:, :-1]
    row = int(weights.argmax())
    pivot = dense(X[row : row + 1])[0].astype(np.float64)  # large means cancel against it before any product
    firsts, squares, products = (_sparse_sums if sparse.issparse(X) else _dense_sums)(X, pivot, weights, targets[0])
    shift = firsts / weights.sum()
    return pivot + shift, np.maximum(squares - shift * firsts, 0), products[None]


def squared_correlations(X: Any, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Targets × columns, for dense or sparse X and targets × rows. It is 0 where either side is constant."""
    weight = weights.sum()
    levels = np.einsum("ki,i->k", targets, weights) / weight
    centred = targets - levels[:, None]
    centred -= np.einsum("ki,i->k", centred, weights)[:, None] / weight
    weighted = centred * weights
    with np.errstate(over="ignore", invalid="ignore"):
        mean, squares, products = _moments(X, weights, weighted)
    if not np.isfinite(squares).all():
        raise not_finite(X, None)

    def lengths(means: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return np.where(varies(means, np.sqrt(sums / weight)), np.sqrt(sums), np.inf)

    target_lengths = lengths(levels, np.einsum("ki,ki->k", weighted, centred))
    return np.minimum((products / lengths(mean, squares) / target_lengths[:, None]) ** 2, 1)
