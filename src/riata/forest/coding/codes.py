"""Tables of codes: every cell, or only those that are not zero."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riata.forest.coding.binning import MISSING, Bins, blocks, by_column
from riata.forest.intrinsics import at, entry, inlined, integer
from riata.runtime.threads import parallel_map

LINE = 32  # codes in a cache line
SEARCHES = 512  # that go side by side
NEAR_ROWS = 256  # whose cells and codes stay in the nearest cache from one column to the next
FEW_CUTS = 24  # are sooner all compared with a value than searched
SPARSE_SHARE = 0.1  # of cells that are not zero, up to which listing them is faster than holding all
SAMPLE_ROWS = 64


class CompressedCodes(NamedTuple):
    """As in CSR or CSC: row or column k has `codes[starts[k]:starts[k + 1]]` at those `positions`, which rise."""

    starts: np.ndarray
    positions: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, matrix: Any) -> CompressedCodes:
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)


class SparseCodes(NamedTuple):
    """The cells that are not zero, by column and by row."""

    columns: CompressedCodes
    rows: CompressedCodes
    zeros: np.ndarray  # by column: the code of every other cell


class Codes(NamedTuple):
    """A coded table. The cell (i, j) is `cells[i * row_step + j * column_step]`, unless `nonzeros` is given."""

    cells: np.ndarray
    row_step: int
    column_step: int
    plain: np.ndarray  # by column: numeric, and nothing is missing
    nonzeros: SparseCodes | None = None

    @classmethod
    def empty(cls, rows: int, bins: Bins, by_column: bool = False) -> Codes:
        columns = len(bins.level_starts)
        if by_column:
            return cls(np.empty(rows * columns, np.uint16), 1, rows, ~bins.categorical)
        # A short row is padded and aligned, so that it lies in one cache line.
        step = 1 << (columns - 1).bit_length() if columns < LINE else columns
        cells = np.empty(rows * step + LINE, np.uint16)
        return cls(cells[-cells.ctypes.data // 2 % LINE :][: rows * step], step, 1, ~bins.categorical)

    @property
    def table(self) -> np.ndarray:
        """The cells as a view of rows × columns."""
        if self.column_step > 1:
            return self.cells.reshape(-1, self.column_step).T
        return self.cells.reshape(-1, self.row_step)[:, : len(self.plain)]

    def without_nonzeros(self) -> Codes:
        """Kernels get the nonzeros in a `SparseWorkspace`, so that those that ignore them compile only once."""
        return self._replace(nonzeros=None)


def has_infinity(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return False
    return _has_infinity(values.ravel("K")) if values.flags.forc else bool(np.isinf(values).any())


@entry
def _has_infinity(values: np.ndarray) -> bool:
    found = False
    for i in range(len(values)):
        found |= abs(values[i]) == np.inf
    return found


def _is_mostly_zeros(X: Any, bins: Bins) -> bool:
    """Whether X is numeric and mostly zeros. Its values decide, so a sparse matrix and its dense copy are alike."""
    sample = X[:: max(1, X.shape[0] // SAMPLE_ROWS)]
    filled = sample.count_nonzero() if sparse.issparse(X) else np.count_nonzero(sample)
    return filled <= SPARSE_SHARE * sample.shape[0] * sample.shape[1] and not bins.categorical.any()


def encode_compactly(X: Any, bins: Bins, n_jobs: int | None = None) -> Codes:
    """Code a dense or CSR matrix in the form that suits it."""
    return encode_sparse(X, bins) if _is_mostly_zeros(X, bins) else encode(X, bins, n_jobs)


def encode_sparse(X: Any, bins: Bins) -> Codes:
    """Code only the cells that are not zero. No column may be categorical."""
    X, zeros = by_column(X), encode(np.zeros((1, X.shape[1])), bins)
    values, X.data = X.data.astype(np.float64), np.empty(X.nnz, np.uint16)
    columns = CompressedCodes.of(X)
    _encode_nonzeros(values, bins, columns, zeros.plain, np.empty(SEARCHES, np.uint32))
    return Codes(
        np.empty(0, np.uint16), 1, 0, zeros.plain, SparseCodes(columns, CompressedCodes.of(X.tocsr()), zeros.cells)
    )


def encode(X: Any, bins: Bins, n_jobs: int | None = None) -> Codes:
    """Code every cell of a dense or CSR matrix."""
    rows, columns = X.shape
    # Where a row starts must fit in 32 bits.
    codes = Codes.empty(rows, bins, by_column=1 < rows < columns or rows * columns >= 1 << 31)
    parallel_map(
        lambda block: encode_rows(X[block], bins, codes, block.start), blocks(rows, min(columns, 1024)), n_jobs
    )
    return codes


def encode_rows(X: Any, bins: Bins, codes: Codes, first_row: int = 0) -> None:
    """Code X into `codes`, from `first_row` on."""
    block = X if isinstance(X, np.ndarray) else X.toarray()
    # Whichever is larger should stay in cache: a column's cuts, or the rows that are being coded.
    rows = min(len(block), NEAR_ROWS) if len(bins.cuts) <= NEAR_ROWS * block.shape[1] else len(block)
    _encode_cells(block, bins, codes, first_row, np.empty(max(rows, 1)), np.empty(SEARCHES, np.uint32))


@entry
def _encode_cells(
    X: np.ndarray, bins: Bins, codes: Codes, first_row: int, scratch: np.ndarray, found: np.ndarray
) -> None:
    for first in range(0, len(X), len(scratch)):
        values = scratch[: len(X) - first]
        for j in range(X.shape[1]):
            for i in range(len(values)):
                values[i] = X[at(first + i), j]
            cells = codes.cells[(first_row + first) * codes.row_step + j * codes.column_step :]
            if _encode_column(values, bins, j, cells, codes.row_step, found):
                codes.plain[j] = False


@entry
def _encode_nonzeros(
    values: np.ndarray, bins: Bins, columns: CompressedCodes, plain: np.ndarray, found: np.ndarray
) -> None:
    for j in range(len(plain)):
        start, stop = columns.starts[j], columns.starts[j + 1]
        if _encode_column(values[start:stop], bins, j, columns.codes[start:], integer(1), found):
            plain[j] = False


@inlined
def _encode_column(
    values: np.ndarray, bins: Bins, column: int, cells: np.ndarray, step: int, found: np.ndarray
) -> bool:
    """Write the values' codes to `cells[::step]`, and say whether any is missing."""
    cuts = bins.cuts[bins.starts[column] : bins.starts[column + 1]]
    categorical, any_missing = bins.level_starts[column] >= 0, False
    for first in range(0, len(values), len(found)):
        block = values[first : first + len(found)]
        _search(cuts, block, found)
        for i in range(len(block)):
            code = found[i]
            if np.isnan(block[i]) or (categorical and cuts[code] != block[i]):
                code, any_missing = np.uint32(MISSING), True
            cells[at((first + i) * step)] = code
    return any_missing


@inlined
def _search(cuts: np.ndarray, values: np.ndarray, found: np.ndarray) -> None:
    """Count the cuts below each value. The searches go side by side, with no branch, to hide each other's waits."""
    for i in range(len(values)):
        found[i] = 0
    size = len(cuts)
    if size <= FEW_CUTS:
        for cut in cuts[:-1]:
            for i in range(len(values)):
                found[i] += cut < values[i]
        return
    while size > 1:
        half = size >> 1
        middle = cuts[half - 1 :]
        for i in range(len(values)):
            found[i] += half * (middle[found[i]] < values[i])
        size -= half
