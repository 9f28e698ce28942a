"""Tallying a node's rows by their codes in the candidate columns, each in a lane of the histogram."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import int64

from riata.forest.coding.binning import MISSING
from riata.forest.coding.codes import LINE
from riata.forest.growing.training import TrainingSet
from riata.forest.growing.two_valued import fill_two_slots
from riata.forest.growing.workspace import AHEAD, LANES, SLOTS, UNCACHED, Workspace
from riata.forest.intrinsics import at, bit_length, inlined, integer, load_pair, store_pair
from riata.forest.sparse_rows import SparseWorkspace, gather_nonzeros
from riata.forest.trees import Node, tree_code
from riata.runtime.intrinsics import prefetch
from riata.runtime.vectors import gather, lane_union, vectors_of, where

LAST = SLOTS - 1  # the slot for missing values
_LANE_NUMBERS = np.arange(LANES)
_load, _store, _splat = vectors_of(LANES, int64)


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
def range_in(work: Workspace, lane: int) -> CodeRange:
    return CodeRange(work.ranges[0, at(lane)], work.ranges[1, at(lane)], work.ranges[2, at(lane)])


@inlined
def put_range(work: Workspace, lane: int, code_range: CodeRange) -> None:
    work.ranges[0, at(lane)], work.ranges[1, at(lane)], work.ranges[2, at(lane)] = code_range


class Reading(NamedTuple):
    """How a node's rows are read."""

    linked: bool  # by `link_by_column`
    tallied: bool  # by `tally_upper`


@inlined
def fill(
    training: TrainingSet,
    work: Workspace,
    sparse_work: SparseWorkspace | None,
    level_codes: np.ndarray,
    node: Node,
    lanes: int,
    reading: Reading,
    classes: int | None,
) -> int:
    """Add the node's rows to the first lanes of the empty histogram. Return a bit for each slot that any occupies."""
    occupied, numeric = 0, 0
    for lane in range(lanes):
        code_range = range_in(work, lane)
        column = at(code_range.column)
        if sparse_work is not None:
            occupied |= _fill_sparse(work, sparse_work, node, code_range, lane, reading.linked, classes)
        elif reading.tallied and work.two_valued[column]:
            occupied |= fill_two_slots(work, node, code_range.column, lane)
        elif classes is None and training.bins.level_starts[column] < 0:
            own = at(numeric)
            work.numeric[0, own], work.numeric[1, own] = code_range.column * training.codes.column_step, code_range.low
            work.numeric[2, own], work.numeric[3, own] = code_range.shift, lane
            numeric += 1
        else:
            occupied |= _fill_any(training, work, level_codes, node, code_range, lane, classes)
    if classes is None and numeric:
        occupied |= _fill_numeric(training, work, node, numeric)
    return occupied


@inlined
def _fill_numeric(training: TrainingSet, work: Workspace, node: Node, count: int) -> int:
    """One pass for all these lanes. A run of rows finds its cells first: adding to them as they come is much slower."""
    codes, counted = training.codes, training.parameters.min_samples_leaf > 1 and not work.mark[0]
    firsts, lows, shifts = _load(work.numeric, 0), _load(work.numeric, LANES), _load(work.numeric, 2 * LANES)
    lanes, occupied = _load(work.numeric, 3 * LANES), _splat(0)
    bits = where(count > _load(_LANE_NUMBERS, 0), 1, 0)
    for top in range(node.start, node.start + node.size, len(work.cells)):
        run = min(len(work.cells), node.start + node.size - top)
        for i in range(run):
            found = gather(codes.cells, work.offsets[at(top + i)], firsts)
            slots = where(lows > found, 0, found - lows) >> shifts
            slots = where(found > MISSING - 1, LAST, where(slots > LAST - 1, LAST - 1, slots))
            occupied = occupied | bits << slots
            _store(work.cells, i * LANES, (slots * LANES + lanes) * 2)
        if count == LANES:  # apart, so that the usual case has no branches
            _add_run(training, work, node, top, run, LANES)
        else:
            _add_run(training, work, node, top, run, count)
        for i in range(run if counted else 0):
            for k in range(LANES):
                if k < count:
                    work.counts[at(work.cells[i, k] >> 1)] += 1
    return lane_union(occupied)


@inlined
def _add_run(training: TrainingSet, work: Workspace, node: Node, top: int, run: int, count: int) -> None:
    codes, histogram, mark = training.codes, work.histogram, load_pair(work.mark, 0)
    in_one_line = codes.column_step == 1 and codes.row_step <= LINE
    for i in range(run):
        if in_one_line:
            prefetch(codes.cells, work.offsets[at(top + i + AHEAD)])
        elif node.size > UNCACHED:
            for k in range(count):
                prefetch(codes.cells, work.numeric[0, k] + work.offsets[at(top + i + AHEAD)])
        pair = load_pair(work.pairs, 2 * (top + i)) + mark
        for k in range(LANES):
            if k < count:
                cell = work.cells[at(i), k]
                store_pair(histogram, cell, load_pair(histogram, cell) + pair)


@inlined
def _fill_any(
    training: TrainingSet,
    work: Workspace,
    level_codes: np.ndarray,
    node: Node,
    code_range: CodeRange,
    lane: int,
    classes: int | None,
) -> int:
    cells, first = training.codes.cells, code_range.column * training.codes.column_step
    level_start, occupied = training.bins.level_starts[at(code_range.column)], 0
    for i in range(node.start, node.start + node.size):
        if node.size > UNCACHED:
            prefetch(cells, first + work.offsets[at(i + AHEAD)])
        slot = _slot(code_range, tree_code(integer(cells[at(first + work.offsets[at(i)])]), level_start, level_codes))
        occupied |= 1 << slot
        work.counts[at(_cell(slot, lane, classes))] += 1
        _add_row(work.histogram, _cell(slot, lane, classes), work.pairs, i, classes)
    return occupied


@inlined
def _fill_sparse(
    work: Workspace,
    sparse_work: SparseWorkspace,
    node: Node,
    code_range: CodeRange,
    lane: int,
    linked: bool,
    classes: int | None,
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
        slot = _slot(code_range, integer(sparse_work.found_codes[k]))
        i, cell = integer(sparse_work.places[sparse_work.found_rows[k]]), _cell(slot, lane, classes)
        work.counts[at(cell)] += 1
        occupied |= 1 << slot
        _add_row(work.histogram, cell, work.pairs, i, classes)
        _add_row(nonzero_tally, integer(0), work.pairs, i, classes)
    if count < node.size:
        slot = _slot(code_range, integer(sparse_work.nonzeros.zeros[at(code_range.column)]))
        cell = _cell(slot, lane, classes)
        work.counts[at(cell)] += node.size - count
        occupied |= 1 << slot
        # Rounding must not leave very light rows with no weight at all.
        work.histogram[at(cell * width)] += max(total[0] - nonzero_tally[0], 1e-12 * total[0])
        for place in range(1, width):
            work.histogram[at(cell * width + place)] += total[place] - nonzero_tally[place]
    return occupied


@inlined
def _cell(slot: int, lane: int, classes: int | None) -> int:
    return slot * LANES + lane if classes is None else slot


@inlined
def _slot(code_range: CodeRange, code: int) -> int:
    return LAST if code == MISSING else min(max(code - code_range.low, 0) >> code_range.shift, LAST - 1)


@inlined
def _add_row(tallies: np.ndarray, cell: int, pairs: np.ndarray, i: int, classes: int | None) -> None:
    if classes is None:
        store_pair(tallies, 2 * cell, load_pair(tallies, 2 * cell) + load_pair(pairs, 2 * i))
    else:
        weight, label = pairs[at(2 * i)], integer(pairs[at(2 * i + 1)])
        tallies[at(cell * (classes + 1))] += weight
        tallies[at(cell * (classes + 1) + 1 + label)] += weight
