"""Tallying a node's rows by their codes in one column."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.growing.training import TrainingSet
from riata.forest.growing.workspace import AHEAD, SLOTS, UNCACHED, Workspace
from riata.forest.intrinsics import add_pair, at, bit_length, inlined, integer
from riata.forest.sparse_rows import SparseWorkspace, gather_nonzeros
from riata.forest.trees import Node, tree_code
from riata.runtime.intrinsics import prefetch

LAST = SLOTS - 1  # the slot for missing values


class CodeRange(NamedTuple):
    """The codes of a column from `low` on, with `2**shift` of them to a slot."""

    column: int
    low: int
    shift: int


@inlined
def range_over(column: int, low: int, high: int) -> CodeRange:
    return CodeRange(column, low, bit_length(at(high - low) // at(LAST)))


@inlined
def refine(code_range: CodeRange, first: int, last: int) -> CodeRange:
    """A finer range over some slots."""
    return range_over(
        code_range.column,
        code_range.low + (first << code_range.shift),
        code_range.low + ((last + 1) << code_range.shift) - 1,
    )


@inlined
def fill(
    training: TrainingSet,
    work: Workspace,
    sparse_work: SparseWorkspace | None,
    level_codes: np.ndarray,
    node: Node,
    code_range: CodeRange,
    clip: bool,
    linked: bool,
    classes: int | None,
) -> int:
    """Add the node's rows to the empty histogram, and return a bit for each slot that they occupy.

    With `clip`, codes may lie outside the range, and count in its end slots.
    """
    if sparse_work is not None:
        return _fill_sparse(work, sparse_work, node, code_range, linked, classes)
    codes = training.codes
    first = code_range.column * codes.column_step
    level_start = training.bins.level_starts[at(code_range.column)]
    plain = codes.plain[at(code_range.column)] & (training.parameters.min_samples_leaf == 1) & (not clip)
    occupied = 0
    for i in range(node.start, node.start + node.size):
        code = integer(codes.cells[at(first + work.offsets[at(i)])])
        if node.size > UNCACHED:
            prefetch(codes.cells, first + work.offsets[at(i + AHEAD)])
        if plain:
            slot = (code - code_range.low) >> code_range.shift
        else:
            slot = _slot(code_range, tree_code(code, level_start, level_codes))
            work.counts[at(slot)] += 1
        occupied |= 1 << slot
        _add_row(work.histogram, slot, work.pairs, i, classes)
    return occupied


@inlined
def _fill_sparse(
    work: Workspace, sparse_work: SparseWorkspace, node: Node, code_range: CodeRange, linked: bool, classes: int | None
) -> int:
    """Add the rows that are not zero. The zeros are what is then left of the node's tally."""
    count = gather_nonzeros(sparse_work, work.offsets, node, code_range.column, linked)
    if not count:
        return 0
    width = 2 if classes is None else classes + 1
    total, nonzero_tally = work.tallies[at(node.number)], work.left
    for place in range(width):
        nonzero_tally[place] = 0.0
    occupied = 0
    for k in range(count):
        slot, i = (
            _slot(code_range, integer(sparse_work.found_codes[k])),
            integer(sparse_work.places[sparse_work.found_rows[k]]),
        )
        work.counts[at(slot)] += 1
        occupied |= 1 << slot
        _add_row(work.histogram, slot, work.pairs, i, classes)
        _add_row(nonzero_tally, integer(0), work.pairs, i, classes)
    if count < node.size:
        slot = _slot(code_range, integer(sparse_work.nonzeros.zeros[at(code_range.column)]))
        work.counts[at(slot)] += node.size - count
        occupied |= 1 << slot
        # Rounding must not leave very light rows with no weight at all.
        work.histogram[at(slot * width)] += max(total[0] - nonzero_tally[0], 1e-12 * total[0])
        for place in range(1, width):
            work.histogram[at(slot * width + place)] += total[place] - nonzero_tally[place]
    return occupied


@inlined
def _slot(code_range: CodeRange, code: int) -> int:
    return LAST if code == MISSING else min(max(code - code_range.low, 0) >> code_range.shift, LAST - 1)


@inlined
def _add_row(tallies: np.ndarray, slot: int, pairs: np.ndarray, i: int, classes: int | None) -> None:
    if classes is None:
        add_pair(tallies, slot, pairs, i)
    else:
        weight, label = pairs[at(2 * i)], integer(pairs[at(2 * i + 1)])
        tallies[at(slot * (classes + 1))] += weight
        tallies[at(slot * (classes + 1) + 1 + label)] += weight
