"""Sending rows down a tree to their leaves."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.coding.codes import Codes
from riata.forest.intrinsics import LANES, at, bit_length, inlined, integer
from riata.forest.sparse_rows import SparseWorkspace, index_rows, partition_sparse
from riata.forest.trees import Node, goes_right, tree_code, unpack_word
from riata.runtime.compiling import leaf
from riata.runtime.vectors import registers

STRIDE = 5  # steps between looks for rows that have arrived
BLOCK_ROWS = 2048  # enough to repay fetching a tree, and few enough to stay in cache


class TraversalBuffers(NamedTuple):
    """Scratch memory for sending a block of rows down a tree."""

    rows: np.ndarray
    moving: np.ndarray  # the rows that have not reached a leaf
    offsets: np.ndarray  # where their codes start
    places: np.ndarray  # the nodes that they are at
    leaves: np.ndarray  # by row

    @classmethod
    def of(cls, codes: Codes, rows: int) -> TraversalBuffers:
        size = min(rows, BLOCK_ROWS) if codes.nonzeros is None else rows
        return cls(*(np.empty(size + LANES, np.uint32) for _ in range(5)))


@inlined
def block_rows(sparse_work: SparseWorkspace | None) -> int:
    """How many rows go down a tree together. A sparse table is one block."""
    if sparse_work is None:
        return BLOCK_ROWS
    return len(sparse_work.places)


@inlined
def from_row(codes: Codes, first: int) -> Codes:
    return Codes(codes.cells[first * codes.row_step :], codes.row_step, codes.column_step, codes.plain, codes.nonzeros)


@inlined
def is_plain(codes: Codes) -> bool:
    """Whether `descend` may take its short steps."""
    plain = codes.column_step == 1
    for flag in codes.plain:
        plain &= flag
    return plain


@inlined
def descend(
    nodes: np.ndarray,
    codes: Codes,
    sparse_work: SparseWorkspace | None,
    plain: bool,
    levels: Any,
    buffers: TraversalBuffers,
    count: int,
) -> None:
    """Find the leaves of `buffers.rows[:count]`. `levels` is the bins' `level_starts` and the tree's `level_codes`."""
    if sparse_work is None:
        _descend_interleaved(nodes, codes, plain, levels, buffers, count)
    else:
        _descend_sparse(nodes, sparse_work, buffers, count)


@inlined
def _descend_sparse(nodes: np.ndarray, sparse_work: SparseWorkspace, buffers: TraversalBuffers, count: int) -> None:
    """Split the rows node by node: the trees of a sparse table are deep, and most rows need not move."""
    index_rows(sparse_work, buffers.rows, count)
    node, waiting = Node(0, 0, count), 0
    while True:
        child, column, missing_left, cut = unpack_word(nodes[at(node.number)])
        if cut != MISSING:
            left = partition_sparse(sparse_work, buffers.rows, None, node, (column, missing_left, cut))
            if 0 < left < node.size:
                frame = sparse_work.stack[at(waiting)]
                frame[0], frame[1], frame[2] = child + 1, node.start + left, node.size - left
                waiting += 1
            node = Node(child, node.start, left) if left else Node(child + 1, node.start, node.size)
            continue
        for row in buffers.rows[node.start : node.start + node.size]:
            buffers.leaves[row] = node.number
        if not waiting:
            return
        waiting -= 1
        frame = sparse_work.stack[at(waiting)]
        node = Node(frame[0], frame[1], frame[2])


@leaf  # not inlined, so that it has the registers to itself
def _descend_interleaved(
    nodes: np.ndarray, codes: Codes, plain: bool, levels: Any, buffers: TraversalBuffers, count: int
) -> None:
    """Several rows step in turn, with no branch, so that each one's wait for memory is hidden by the others."""
    level_starts, level_codes = levels
    rows, moving, offsets, places, leaves = (
        buffers.rows,
        buffers.moving,
        buffers.offsets,
        buffers.places,
        buffers.leaves,
    )
    for i in range(count):
        moving[i], offsets[i], places[i] = rows[i], rows[i] * codes.row_step, 0
    lanes = registers(LANES, integer(0))
    steps = bit_length(len(nodes))  # few rows arrive sooner
    while count:
        for i in range(count, count + LANES - 1):
            offsets[at(i)] = places[at(i)] = 0
        for first in range(0, count, LANES):
            for k in range(LANES):
                lanes[k] = places[at(first + k)]
            for _ in range(steps):
                for k in range(LANES):
                    child, column, missing_left, cut = unpack_word(nodes[at(lanes[k])])
                    if plain:
                        lanes[k] = child + (codes.cells[at(offsets[at(first + k)] + column)] > cut)
                    else:
                        code = integer(codes.cells[at(offsets[at(first + k)] + column * codes.column_step)])
                        code = tree_code(code, level_starts[column], level_codes)
                        lanes[k] = child + goes_right(code, missing_left, cut)
            for k in range(LANES):
                places[at(first + k)] = lanes[k]
        kept = 0
        for i in range(count):
            row, place = moving[i], places[i]
            leaves[row] = place
            moving[at(kept)], offsets[at(kept)], places[at(kept)] = row, offsets[i], place
            kept += nodes[place] & MISSING != MISSING
        count, steps = kept, STRIDE
