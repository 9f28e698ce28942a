"""A sparse matrix as it is stored. Taking lines costs nothing, and cutting across them takes a copy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.blas import mirror
from riata.linear.design import sparse_kernels as kernels
from riata.linear.design.spans import in_spans, total
from riata.linear.design.sparse_kernels import LANES, CompressedArrays
from riata.runtime.threads import lazy
from riata.runtime.vectors import aligned_zeros

_ENTRY_WORK = 64  # dense multiply-adds in the time that one stored entry takes
_FEW = 1 << 16  # entries: a copy of so few does not count


@dataclass(frozen=True)
class CompressedMatrix:
    arrays: CompressedArrays
    length: int  # of a line
    by_column: bool
    chosen: Indices | None = None  # the positions that count. Columns stay chosen if they are too many to copy
    across: Indices | None = None  # the number of entries at each position, if it is known

    @staticmethod
    def of(X: Any) -> CompressedMatrix:
        """X is CSR or CSC. Its entries may be in any order, but must not repeat."""
        edges, by_column = X.indptr.astype(np.int64), X.format == "csc"
        arrays = CompressedArrays.of(edges[:-1], edges[1:], X.indices.view(f"u{X.indices.itemsize}"), X.data)
        return CompressedMatrix(arrays, X.shape[not by_column], by_column)

    @property
    def shape(self) -> tuple[int, int]:
        count, length = len(self.arrays.starts), self.length if self.chosen is None else len(self.chosen)
        return (length, count) if self.by_column else (count, length)

    @lazy
    def size(self) -> int:
        return self.arrays.size if self.chosen is None else int(self._across[self.chosen].sum())

    @lazy
    def _across(self) -> Indices:
        return kernels.count_entries(self.arrays, self.length) if self.across is None else self.across

    @property
    def column_sizes(self) -> Indices:
        return self.arrays.stops - self.arrays.starts if self.by_column else self._across

    @property
    def T(self) -> CompressedMatrix:
        return replace(self, by_column=not self.by_column)

    def select(self, columns: Indices) -> CompressedMatrix:
        """A view, or for a small share of the entries a copy by column, which is quicker to read."""
        if self.by_column:
            view = CompressedMatrix(self.arrays.take(columns), self.length, True)
        else:
            view = replace(self, chosen=columns if self.chosen is None else self.chosen[columns], across=self._across)
        if view.size > max(len(self.arrays.values) / 3, _FEW):
            return view
        return replace(view, arrays=view.arrays.compacted()) if self.by_column else view.converted()

    def take(self, rows: Indices | slice) -> CompressedMatrix:
        """These rows, stored by row."""
        if not self.by_column:
            return CompressedMatrix(self.arrays.take(rows), self.length, False, self.chosen)
        distinct, places = np.unique(np.arange(self.length)[rows], return_inverse=True)
        return replace(self, chosen=distinct, across=self._across).converted().take(places)

    def converted(self, dtype: Any = None) -> CompressedMatrix:
        """The same matrix stored the other way, with each line's entries in order."""
        positions = np.arange(self.length) if self.chosen is None else self.chosen
        sizes = self._across[positions]
        converted, cursors = CompressedArrays.empty(sizes, dtype or self.arrays.values.dtype), np.full(self.length, -1)
        cursors[positions] = converted.starts
        kernels.convert(self.arrays, cursors, converted)
        return CompressedMatrix(CompressedArrays.of(*converted), len(self.arrays.starts), not self.by_column)

    def approximate_columns(self) -> CompressedArrays:
        """The columns for a Hessian. Many that are stored by row are copied in single precision."""
        if self.by_column:
            return self.arrays
        return self.converted(
            np.float32 if self.size > _FEW and kernels.fits_single(self.arrays.values) else None
        ).arrays

    def dense(self) -> Floats:
        if self.chosen is not None:
            return self.converted().dense()
        out = np.zeros((len(self.arrays.starts), self.length))
        kernels.fill_dense(self.arrays, out)
        return out.T if self.by_column else out

    def multiply(self, vectors: Floats) -> Floats:
        """self @ vectors.T, for up to LANES vectors. There may be further columns."""
        packed = _packed(vectors, self.chosen, self.length)
        return self._scatter(packed) if self.by_column else self._gather(packed)

    def correlate(self, vectors: Floats) -> Floats:
        """self.T @ vectors.T, likewise."""
        packed = _packed(vectors)
        sums = self._gather(packed) if self.by_column else self._scatter(packed)
        return sums if self.chosen is None else sums[self.chosen]

    def _gather(self, packed: Floats) -> Floats:
        out = aligned_zeros(len(self.arrays.starts), packed.shape[1])
        in_spans(lambda a, b: kernels.gather(self.arrays, packed, a, b, out), len(out), self._work)
        return out

    def _scatter(self, packed: Floats) -> Floats:
        def part(first: int, last: int) -> Floats:
            sums = aligned_zeros(self.length, packed.shape[1])
            kernels.scatter(self.arrays, packed, first, last, sums)
            return sums

        return total(in_spans(part, len(packed), self._work, 2))

    @lazy
    def _work(self) -> int:
        return self.arrays.size * _ENTRY_WORK

    def slabs(self) -> Iterator[slice]:
        """Ranges of rows, each a small enough share of the matrix to copy."""
        count, rows = min(self.size // _FEW + 1, 10), self.shape[0]
        return (slice(*ends) for ends in pairwise(rows * part // count for part in range(count + 1)))

    def add_cross(self, weights: Floats, other: CompressedMatrix, out: Floats) -> None:
        """Add self.T @ diag(weights) @ other to the top left of `out`, which is zeros if they are the same."""
        for rows in other.slabs():
            self._add_slab(rows, weights[rows], other, out)
        if other is self:
            mirror(out)

    def _add_slab(self, rows: slice, weights: Floats, other: CompressedMatrix, out: Floats) -> None:
        by_row = other.take(rows)
        by_column = by_row.converted()
        right = (by_row if other.by_column else by_column.converted()).arrays  # converting puts the entries in order
        left = (by_column if other is self else self.take(rows).converted()).arrays
        work = left.size * (1 + right.size / max(len(weights), 1)) * _ENTRY_WORK / 2
        in_spans(partial(kernels.add_cross, left, right, weights, other is self, out), self.shape[1], work)


def _packed(vectors: Floats, places: Indices | None = None, length: int = 0) -> Floats:
    """As columns, and with `places` spread over a longer `length`."""
    if len(vectors) == 1 and places is None:
        return np.ascontiguousarray(vectors.T)
    packed = aligned_zeros(vectors.shape[1] if places is None else length, 1 if len(vectors) == 1 else LANES)
    packed[slice(None) if places is None else places, : len(vectors)] = vectors.T
    return packed
