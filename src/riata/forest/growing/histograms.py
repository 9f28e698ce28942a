"""Tallying a node's rows by their codes in one column."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.growing.sparse_rows import Roster, gather
from riata.forest.growing.training import AHEAD, SLOTS, UNCACHED, Training, Workspace
from riata.forest.intrinsics import add_pair, at, bit_length, inlined, integer
from riata.forest.trees import Node, tree_code
from riata.runtime.intrinsics import prefetch

LAST = SLOTS - 1  # the slot for missing values


class Window(NamedTuple):
    """The codes of a column from `low` on, with `2**shift` of them to a slot."""

    column: int
    low: int
    shift: int


@inlined
def window_over(column: int, low: int, high: int) -> Window:
    return Window(column, low, bit_length(at(high - low) // at(LAST)))


@inlined
def zoom(window: Window, first: int, last: int) -> Window:
    """A finer window on some slots."""
    return window_over(
        window.column, window.low + (first << window.shift), window.low + ((last + 1) << window.shift) - 1
    )


@inlined
def fill(
    training: Training,
    work: Workspace,
    roster: Roster | None,
    level_codes: np.ndarray,
    node: Node,
    window: Window,
    clip: bool,
    linked: bool,
    classes: int | None,
) -> int:
    """Add the node's rows to the empty histogram, and return a bit for each slot that they occupy.

    With `clip`, codes may lie outside the window, and count in its end slots.
    """
    if roster is not None:
        return _fill_from_entries(work, roster, node, window, linked, classes)
    codes = training.codes
    first = window.column * codes.column_step
    level_start = training.bins.level_starts[at(window.column)]
    plain = codes.plain[at(window.column)] & (training.rules.min_samples_leaf == 1) & (not clip)
    occupied = 0
    for i in range(node.start, node.start + node.size):
        code = integer(codes.cells[at(first + work.offsets[at(i)])])
        if node.size > UNCACHED:
            prefetch(codes.cells, first + work.offsets[at(i + AHEAD)])
        if plain:
            slot = (code - window.low) >> window.shift
        else:
            slot = _slot(window, tree_code(code, level_start, level_codes))
            work.counts[at(slot)] += 1
        occupied |= 1 << slot
        _add_row(work.histogram, slot, work.pairs, i, classes)
    return occupied


@inlined
def _fill_from_entries(
    work: Workspace, roster: Roster, node: Node, window: Window, linked: bool, classes: int | None
) -> int:
    """Add the rows that are not zero. The zeros are what is then left of the node's tally."""
    count = gather(roster, work.offsets, node, window.column, linked)
    if not count:
        return 0
    width = 2 if classes is None else classes + 1
    total, listed = work.tallies[at(node.number)], work.left
    for place in range(width):
        listed[place] = 0.0
    occupied = 0
    for k in range(count):
        slot, i = _slot(window, integer(roster.found_codes[k])), integer(roster.places[roster.found_rows[k]])
        work.counts[at(slot)] += 1
        occupied |= 1 << slot
        _add_row(work.histogram, slot, work.pairs, i, classes)
        _add_row(listed, integer(0), work.pairs, i, classes)
    if count < node.size:
        slot = _slot(window, integer(roster.entries.zeros[at(window.column)]))
        work.counts[at(slot)] += node.size - count
        occupied |= 1 << slot
        # Rounding must not leave very light rows with no weight at all.
        work.histogram[at(slot * width)] += max(total[0] - listed[0], 1e-12 * total[0])
        for place in range(1, width):
            work.histogram[at(slot * width + place)] += total[place] - listed[place]
    return occupied


@inlined
def _slot(window: Window, code: int) -> int:
    return LAST if code == MISSING else min(max(code - window.low, 0) >> window.shift, LAST - 1)


@inlined
def _add_row(tallies: np.ndarray, slot: int, pairs: np.ndarray, i: int, classes: int | None) -> None:
    if classes is None:
        add_pair(tallies, slot, pairs, i)
    else:
        weight, label = pairs[at(2 * i)], integer(pairs[at(2 * i + 1)])
        tallies[at(slot * (classes + 1))] += weight
        tallies[at(slot * (classes + 1) + 1 + label)] += weight
