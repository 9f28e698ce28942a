"""Arrow's columns of numbers as one column-major float64 matrix."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa

from riata.runtime.threads import parallel_map

_BLOCK_CELLS = 1 << 21


def matrix_of(columns: Sequence[pa.Array | pa.ChunkedArray]) -> tuple[np.ndarray, bool]:
    """The int64 or float64 columns with NaN for null, and whether any value is infinite."""
    table = pa.Table.from_arrays(columns, [""] * len(columns))
    blocks = table.to_batches(max(1024, _BLOCK_CELLS // len(columns)))
    if len(blocks) == 1:
        return _dense(blocks[0])
    # Arrow's pool still holds the parser's scratch memory, whereas the system would have to clear new pages.
    matrix = np.ndarray(table.shape, float, pa.allocate_buffer(8 * len(table) * len(columns)), order="F")

    def fill(placed: tuple[pa.RecordBatch, int]) -> bool:
        block, end = placed
        matrix[end - len(block) : end], infinite = _dense(block)
        return infinite

    return matrix, any(parallel_map(fill, zip(blocks, accumulate(map(len, blocks)), strict=True)))


def _dense(block: pa.RecordBatch) -> tuple[np.ndarray, bool]:
    values = block.to_tensor(null_to_nan=True, row_major=False).to_numpy()
    return values, bool(np.isinf(values).any())
