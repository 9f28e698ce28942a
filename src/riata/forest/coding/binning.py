"""Choosing the cuts that turn each column into small ordered integers, so that trees never see its units."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riata.errors import InputError
from riata.forest.intrinsics import at, entry, inlined
from riata.language import Message
from riata.runtime.threads import parallel_map

MISSING = 0xFFFF
MAX_LEVELS = MISSING - 2
RESOLUTION = 16384  # a column with at most this many distinct values is coded exactly
TAIL = 64  # the outer 1/TAIL of the distinct values, at each end, is stretched
BLOCK_CELLS = 1 << 18


class Bins(NamedTuple):
    """Column j owns `cuts[starts[j]:starts[j + 1]]`, which rise to infinity. A code counts the cuts below a value.

    A categorical column's cuts are its levels. `level_starts[j]` is its place among the levels of all columns, and is
    -1 for a numeric column.
    """

    cuts: np.ndarray
    starts: np.ndarray
    level_starts: np.ndarray

    @classmethod
    def of(cls, cuts: np.ndarray, sizes: np.ndarray, categorical: np.ndarray) -> Bins:
        levels = np.where(categorical, sizes, 0)
        starts = np.concatenate([[0], np.cumsum(sizes)])
        return cls(cuts, starts, np.where(categorical, np.cumsum(levels) - levels, -1).astype(np.int32))

    @property
    def categorical(self) -> np.ndarray:
        return self.level_starts >= 0

    def cuts_of(self, column: int) -> np.ndarray:
        return self.cuts[self.starts[column] : self.starts[column + 1]]

    @property
    def level_count(self) -> int:
        return int(np.diff(self.starts)[self.categorical].sum())


def find_bins(X: Any, categorical: np.ndarray, n_jobs: int | None = None) -> Bins:
    """Choose the cuts for each column of a dense or sparse matrix. They depend on the order of its values alone."""
    rows, columns = X.shape
    if sparse.issparse(X):
        X, rows = by_column(X), X.nnz // columns + 1

    def cut(block: slice) -> tuple[np.ndarray, np.ndarray]:
        values, starts = (_sort_sparse if sparse.issparse(X) else _sort_dense)(X[:, block])
        sizes = np.empty(len(starts) - 1, np.int64)
        cuts = np.empty(2 * len(values) + len(sizes))
        _find_cuts(values, starts, categorical[block], cuts, sizes)
        return cuts[: sizes.sum()].copy(), sizes

    cuts, sizes = map(np.concatenate, zip(*parallel_map(cut, blocks(columns, rows), n_jobs), strict=True))
    if sizes.max() - 1 > MAX_LEVELS:
        raise InputError(
            Message(
                "A categorical column has {count:,} levels, and a forest takes at most {limit:,}. "
                "Merge its rare levels or leave it out.",
                count=sizes.max() - 1,
                limit=MAX_LEVELS,
            )
        )
    return Bins.of(cuts, sizes, categorical)


def blocks(count: int, cells_each: int) -> list[slice]:
    """Slices of `range(count)` that are worth a task each and stay in cache."""
    size = max(1, BLOCK_CELLS // cells_each)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def by_column(X: Any) -> sparse.csc_array:
    """A copy of a matrix that lists each cell that is not zero once, and no other."""
    X = sparse.csc_array(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


def _sort_dense(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's values in order, one column after another, and where each column starts."""
    values = np.array(X.T, dtype=np.float64, order="C")
    values.sort()
    return values.ravel(), np.arange(len(values) + 1) * len(X)


def _sort_sparse(X: sparse.csc_array) -> tuple[np.ndarray, np.ndarray]:
    """Likewise, but one zero stands for all of a column's zeros."""
    lengths = np.diff(X.indptr)
    with_zeros = np.flatnonzero(lengths < X.shape[0])
    values = np.concatenate([X.data, np.zeros(len(with_zeros))])
    columns = np.concatenate([np.repeat(np.arange(len(lengths)), lengths), with_zeros])
    order = values.argsort()
    # With a row for each value, SciPy's conversion is a stable counting sort by column.
    ranked = sparse.csr_array((values[order], columns[order], np.arange(len(order) + 1))).tocsc()
    return ranked.data, ranked.indptr.astype(np.int64)


@entry
def _find_cuts(
    columns: np.ndarray, starts: np.ndarray, categorical: np.ndarray, cuts: np.ndarray, sizes: np.ndarray
) -> None:
    end = 0
    for j in range(len(sizes)):
        values = columns[starts[j] : starts[j + 1]]
        distinct = _keep_distinct(values)
        start = end
        # Steps shrink towards both ends, so that rare extremes get codes, and a good share of the range, to themselves.
        widest = max(1.0, distinct / RESOLUTION)
        shrink = widest * TAIL / max(1, distinct)
        rank = 0.0 if categorical[j] else 1.0
        while rank < distinct:
            above = values[at(rank)]
            if categorical[j]:
                cuts[at(end)] = above
                rank += 1
            else:
                below = values[at(rank - 1)]
                middle = below + (above / 2 - below / 2)
                cuts[at(end)] = middle if middle < above else below
                rank += min(widest, shrink * max(1.0, min(rank, distinct - rank)))
            end += 1
        cuts[end] = np.inf
        end += 1
        sizes[j] = end - start


@inlined
def _keep_distinct(values: np.ndarray) -> int:
    """Move the distinct values of a sorted array, but not NaN, to its front, and count them."""
    count, last = 0, -np.inf
    for value in values:
        values[at(count)] = value
        count += value > last
        last = value
    return count
