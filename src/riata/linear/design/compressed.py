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
from riata.linear.design.dense import in_spans, total
from riata.linear.design.sparse_kernels import LANES, Lines
from riata.runtime.threads import lazy

_ENTRY_WORK = 64  # dense multiply-adds in the time that one stored entry takes
_FEW = 1 << 16  # entries: a copy of so few does not count


@dataclass(frozen=True)
class Stored:
    lines: Lines
    length: int  # of a line
    by_column: bool
    chosen: Indices | None = None  # the positions that count. Columns stay chosen if they are too many to copy
    across: Indices | None = None  # the number of entries at each position, if it is known

    @staticmethod
    def of(X: Any) -> Stored:
        """X is CSR or CSC. Its entries may be in any order, but must not repeat."""
        edges, by_column = X.indptr.astype(np.int64), X.format == "csc"
        lines = Lines.of(edges[:-1], edges[1:], X.indices.view(f"u{X.indices.itemsize}"), X.data)
        return Stored(lines, X.shape[not by_column], by_column)

    @property
    def shape(self) -> tuple[int, int]:
        count, length = len(self.lines.starts), self.length if self.chosen is None else len(self.chosen)
        return (length, count) if self.by_column else (count, length)

    @lazy
    def size(self) -> int:
        return self.lines.size if self.chosen is None else int(self._across[self.chosen].sum())

    @lazy
    def _across(self) -> Indices:
        return kernels.tally(self.lines, self.length) if self.across is None else self.across

    @property
    def column_sizes(self) -> Indices:
        return self.lines.stops - self.lines.starts if self.by_column else self._across

    @property
    def T(self) -> Stored:
        return replace(self, by_column=not self.by_column)

    def select(self, columns: Indices) -> Stored:
        """A view, or for a small share of the entries a copy by column, which is quicker to read."""
        if self.by_column:
            view = Stored(self.lines.some(columns), self.length, True)
        else:
            view = replace(self, chosen=columns if self.chosen is None else self.chosen[columns], across=self._across)
        if view.size > max(len(self.lines.values) / 3, _FEW):
            return view
        return replace(view, lines=view.lines.compacted()) if self.by_column else view.turned()

    def take(self, rows: Indices | slice) -> Stored:
        """These rows, stored by row."""
        if not self.by_column:
            return Stored(self.lines.some(rows), self.length, False, self.chosen)
        distinct, places = np.unique(np.arange(self.length)[rows], return_inverse=True)
        return replace(self, chosen=distinct, across=self._across).turned().take(places)

    def turned(self, dtype: Any = None) -> Stored:
        """The same matrix stored the other way, with each line's entries in order."""
        positions = np.arange(self.length) if self.chosen is None else self.chosen
        sizes = self._across[positions]
        turned, cursors = Lines.empty(sizes, dtype or self.lines.values.dtype), np.full(self.length, -1)
        cursors[positions] = turned.starts
        kernels.turn(self.lines, cursors, turned)
        return Stored(Lines.of(*turned), len(self.lines.starts), not self.by_column)

    def rough_columns(self) -> Lines:
        """The columns for a Hessian. Many that are stored by row are copied in single precision."""
        if self.by_column:
            return self.lines
        return self.turned(np.float32 if self.size > _FEW and kernels.fits_single(self.lines.values) else None).lines

    def dense(self) -> Floats:
        if self.chosen is not None:
            return self.turned().dense()
        out = np.zeros((len(self.lines.starts), self.length))
        kernels.spell_out(self.lines, out)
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
        out = _aligned_zeros(len(self.lines.starts), packed.shape[1])
        in_spans(lambda a, b: kernels.gather(self.lines, packed, a, b, out), len(out), self._work)
        return out

    def _scatter(self, packed: Floats) -> Floats:
        def part(first: int, last: int) -> Floats:
            sums = _aligned_zeros(self.length, packed.shape[1])
            kernels.scatter(self.lines, packed, first, last, sums)
            return sums

        return total(in_spans(part, len(packed), self._work, 2))

    @lazy
    def _work(self) -> int:
        return self.lines.size * _ENTRY_WORK

    def slabs(self) -> Iterator[slice]:
        """Ranges of rows, each a small enough share of the matrix to copy."""
        count, rows = min(self.size // _FEW + 1, 10), self.shape[0]
        return (slice(*ends) for ends in pairwise(rows * part // count for part in range(count + 1)))

    def add_cross(self, weights: Floats, other: Stored, out: Floats) -> None:
        """Add self.T @ diag(weights) @ other to the top left of `out`, which is zeros if they are the same."""
        for rows in other.slabs():
            self._add_slab(rows, weights[rows], other, out)
        if other is self:
            mirror(out)

    def _add_slab(self, rows: slice, weights: Floats, other: Stored, out: Floats) -> None:
        by_row = other.take(rows)
        by_column = by_row.turned()
        right = (by_row if other.by_column else by_column.turned()).lines  # turning puts the entries in order
        left = (by_column if other is self else self.take(rows).turned()).lines
        work = left.size * (1 + right.size / max(len(weights), 1)) * _ENTRY_WORK / 2
        in_spans(partial(kernels.add_cross, left, right, weights, other is self, out), self.shape[1], work)


def _packed(vectors: Floats, places: Indices | None = None, length: int = 0) -> Floats:
    """As columns, and with `places` spread over a longer `length`."""
    if len(vectors) == 1 and places is None:
        return np.ascontiguousarray(vectors.T)
    packed = _aligned_zeros(vectors.shape[1] if places is None else length, 1 if len(vectors) == 1 else LANES)
    packed[slice(None) if places is None else places, : len(vectors)] = vectors.T
    return packed


def _aligned_zeros(rows: int, lanes: int) -> Floats:
    """Each row within one cache line."""
    if lanes == 1:
        return np.zeros((rows, 1))
    flat = np.zeros(rows * lanes + LANES)
    skip = -flat.ctypes.data % 64 // 8
    return flat[skip : skip + rows * lanes].reshape(rows, lanes)
