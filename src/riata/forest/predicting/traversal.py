"""Sending rows down a tree to their leaves."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.coding.codes import Codes
from riata.forest.growing.sparse_rows import Roster, enrol, separate
from riata.forest.intrinsics import ABREAST, at, bit_length, inlined, integer, registers
from riata.forest.trees import Node, goes_right, tree_code, unpack_word
from riata.runtime.compiling import leaf

STRIDE = 5  # steps between looks for rows that have arrived
WALK_ROWS = 2048  # enough to repay fetching a tree, and few enough to stay in cache


class Walk(NamedTuple):
    """Scratch memory for sending a block of rows down a tree."""

    rows: np.ndarray
    moving: np.ndarray  # the rows that have not reached a leaf
    offsets: np.ndarray  # where their codes start
    places: np.ndarray  # the nodes that they are at
    leaves: np.ndarray  # by row

    @classmethod
    def of(cls, codes: Codes, rows: int) -> Walk:
        size = min(rows, WALK_ROWS) if codes.entries is None else rows
        return cls(*(np.empty(size + ABREAST, np.uint32) for _ in range(5)))


@inlined
def block_rows(roster: Roster | None) -> int:
    """How many rows walk together. A table of entries is one block."""
    if roster is None:
        return WALK_ROWS
    return len(roster.places)


@inlined
def from_row(codes: Codes, first: int) -> Codes:
    return Codes(codes.cells[first * codes.row_step :], codes.row_step, codes.column_step, codes.plain, codes.entries)


@inlined
def is_plain(codes: Codes) -> bool:
    """Whether `descend` may take its short steps."""
    plain = codes.column_step == 1
    for flag in codes.plain:
        plain &= flag
    return plain


@inlined
def descend(
    nodes: np.ndarray, codes: Codes, roster: Roster | None, plain: bool, levels: Any, walk: Walk, count: int
) -> None:
    """Find the leaves of `walk.rows[:count]`. `levels` is the bins' `level_starts` and the tree's `level_codes`."""
    if roster is None:
        _step_abreast(nodes, codes, plain, levels, walk, count)
    else:
        _sift(nodes, roster, walk, count)


@inlined
def _sift(nodes: np.ndarray, roster: Roster, walk: Walk, count: int) -> None:
    """Split the rows node by node: the trees of a table of entries are deep, and most rows need not move."""
    enrol(roster, walk.rows, count)
    node, waiting = Node(0, 0, count), 0
    while True:
        child, column, missing_left, cut = unpack_word(nodes[at(node.number)])
        if cut != MISSING:
            left = separate(roster, walk.rows, None, node, (column, missing_left, cut))
            if 0 < left < node.size:
                frame = roster.stack[at(waiting)]
                frame[0], frame[1], frame[2] = child + 1, node.start + left, node.size - left
                waiting += 1
            node = Node(child, node.start, left) if left else Node(child + 1, node.start, node.size)
            continue
        for row in walk.rows[node.start : node.start + node.size]:
            walk.leaves[row] = node.number
        if not waiting:
            return
        waiting -= 1
        frame = roster.stack[at(waiting)]
        node = Node(frame[0], frame[1], frame[2])


@leaf  # not inlined, so that it has the registers to itself
def _step_abreast(nodes: np.ndarray, codes: Codes, plain: bool, levels: Any, walk: Walk, count: int) -> None:
    """Several rows step abreast, with no branch, so that each one's wait for memory is hidden by the others."""
    level_starts, level_codes = levels
    rows, moving, offsets, places, leaves = walk.rows, walk.moving, walk.offsets, walk.places, walk.leaves
    for i in range(count):
        moving[i], offsets[i], places[i] = rows[i], rows[i] * codes.row_step, 0
    abreast = registers()
    steps = bit_length(len(nodes))  # few rows arrive sooner
    while count:
        for i in range(count, count + ABREAST - 1):
            offsets[at(i)] = places[at(i)] = 0
        for first in range(0, count, ABREAST):
            for k in range(ABREAST):
                abreast[k] = places[at(first + k)]
            for _ in range(steps):
                for k in range(ABREAST):
                    child, column, missing_left, cut = unpack_word(nodes[at(abreast[k])])
                    if plain:
                        abreast[k] = child + (codes.cells[at(offsets[at(first + k)] + column)] > cut)
                    else:
                        code = integer(codes.cells[at(offsets[at(first + k)] + column * codes.column_step)])
                        code = tree_code(code, level_starts[column], level_codes)
                        abreast[k] = child + goes_right(code, missing_left, cut)
            for k in range(ABREAST):
                places[at(first + k)] = abreast[k]
        kept = 0
        for i in range(count):
            row, place = moving[i], places[i]
            leaves[row] = place
            moving[at(kept)], offsets[at(kept)], places[at(kept)] = row, offsets[i], place
            kept += nodes[place] & MISSING != MISSING
        count, steps = kept, STRIDE
