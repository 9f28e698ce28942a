"""Finding the best split of one node.

A candidate column's range of codes in the node is spread over at most 63 slots, with one more for missing values, so
that one word records which are occupied and a small node pays only for those. The range narrows with each split on the
column, so deep nodes see every code, and a cut that matters is placed exactly by looking again at the slots beside it.
"""

from __future__ import annotations

import numpy as np

from riata.forest.coding.binning import Bins
from riata.forest.growing.histograms import LAST, CodeRange, Reading, fill, put_range, range_in, range_over, refine
from riata.forest.growing.sampling import random_below
from riata.forest.growing.scans import CUT, FEW_ROWS, MARGIN, ONLY, scan_classes, scan_rows, scan_scores, unpack_cut
from riata.forest.growing.training import TrainingSet
from riata.forest.growing.two_valued import is_constant, tally_upper
from riata.forest.growing.workspace import LANES, Workspace
from riata.forest.intrinsics import at, inlined, integer
from riata.forest.sparse_rows import SparseWorkspace, is_all_zero, link_by_column
from riata.forest.trees import Node

FEW_CUTS = 256
# A split is sharp if it removes this share of the impurity, and what chance might: about so many rows' worth.
SHARP_SHARE, CHANCE_GAIN = 0.12, 20


@inlined
def find_split(
    training: TrainingSet,
    work: Workspace,
    sparse_work: SparseWorkspace | None,
    level_codes: np.ndarray,
    node: Node,
    scale: float,
    classes: int | None,
) -> tuple[int, int, int]:
    """Return the column (-1 for none), the cut, and 1, 0 or -1 if missing values go left, go right or are absent."""
    parameters, columns = training.parameters, work.columns
    wanted = parameters.max_features if node.size > 2 else 1  # all splits of two rows are equally good
    noise = 1e-12 if parameters.entropy else 1e-26 * scale * scale  # what rounding makes of a gain of zero
    present = work.present[: _list_classes(work, node, classes)]
    best, best_cut, best_range = -1.0, integer(0), CodeRange(-1, 0, 0)
    drawn, lanes, refining = integer(0), integer(0), False
    linked = link_by_column(sparse_work, work.offsets, node, parameters.max_features)
    tallied = tally_upper(training, work, node, classes)
    few = node.size <= FEW_ROWS and classes is None and sparse_work is None
    while True:
        room, by_rows = LANES if classes is None else 1, few and not lanes
        while lanes < room and drawn < (wanted if best >= 0 or lanes else len(columns)):
            column, drawn = _draw_column(work, drawn), drawn + 1
            low, high = integer(work.bounds[at(column), 0]), integer(work.bounds[at(column), 1])
            put_range(work, lanes, range_over(column, low, high))
            constant = (linked and is_all_zero(sparse_work, column)) | (tallied & is_constant(work, node, column))
            lanes, by_rows = lanes + (not constant), by_rows & training.codes.plain[at(column)]
        if not lanes:
            if not (best_range.shift and (refining or _is_sharp(work, node, best, present, classes))):
                break
            # The true edge may lie inside a slot on either side of the cut.
            finer = refine(best_range, unpack_cut(best_cut)[0], unpack_cut(best_cut)[0] + 1)
            if refining and finer == range_in(work, 0):
                break
            put_range(work, 0, finer)
            lanes, refining, by_rows = 1, True, False
        if classes is None and sparse_work is None and by_rows:
            scan_rows(training, work, node, noise)
        else:
            occupied = fill(training, work, sparse_work, level_codes, node, lanes, Reading(linked, tallied), classes)
            if classes is None:
                scan_scores(training, work, node, occupied, noise)
            else:
                scan_classes(training, work, node, occupied, noise, present, classes)
        winner, bar = -1, max(best * MARGIN + noise, -0.5)
        for lane in range(lanes):
            gain = work.gains[lane]
            winner, bar = lane if gain > bar else winner, max(bar, gain * MARGIN + noise)
        if winner >= 0:
            best, best_cut = work.gains[at(winner)], work.cuts[CUT, at(winner)]
            best_range = CodeRange(work.ranges[0, at(winner)], 0, 0) if by_rows else range_in(work, winner)
        scanned, lanes = 0 if refining or by_rows else lanes, 0
        for lane in range(scanned):
            # One slot holds every value, but they may yet differ.
            if (work.cuts[ONLY, lane] >= 0) & (work.ranges[2, lane] > 0):
                put_range(work, lanes, refine(range_in(work, lane), work.cuts[ONLY, lane], work.cuts[ONLY, lane]))
                lanes += 1
    below, above, missing_left = unpack_cut(best_cut)
    if missing_left >= 0 and above == LAST:
        return (
            best_range.column,
            training.bins.starts[best_range.column + 1] - training.bins.starts[best_range.column] - 1,
            0,
        )
    first, last = (
        best_range.low + ((below + 1) << best_range.shift) - 1,
        best_range.low + (above << best_range.shift) - 1,
    )
    return (
        best_range.column,
        _middle_cut(training.bins, best_range.column, first, last, random_below(work.random, 2)),
        missing_left,
    )


@inlined
def _draw_column(work: Workspace, drawn: int) -> int:
    """One more step of a shuffle."""
    columns = work.columns
    pick = at(drawn + random_below(work.random, len(columns) - drawn))
    column = columns[pick]
    columns[pick], columns[at(drawn)] = columns[at(drawn)], column
    return integer(column)


@inlined
def _middle_cut(bins: Bins, column: int, first: int, last: int, coin: int) -> int:
    """The cut in the middle of those from `first` to `last`, which all split a node alike. `coin` settles ties."""
    if first >= last or bins.level_starts[column] >= 0 or bins.starts[column + 1] - bins.starts[column] > FEW_CUTS:
        return (first + last + coin) >> 1
    # With few values the wide gaps between them matter, so this is the middle by value, not by rank.
    cuts = bins.cuts[bins.starts[column] :]
    # The nudge is irrational, so that no grid of values leaves the choice to rounding.
    middle = cuts[at(first)] + (cuts[at(last)] - cuts[at(first)]) * (0.5 + (coin - 0.5) * np.pi / 1000)
    while last - first > 1:
        half = (first + last) >> 1
        first, last = (half, last) if cuts[at(half)] < middle else (first, half)
    return first if middle - cuts[at(first)] < cuts[at(last)] - middle else last


@inlined
def _is_sharp(work: Workspace, node: Node, gain: float, present: np.ndarray, classes: int | None) -> bool:
    """Whether a gain is so far beyond chance that the exact place of the cut matters."""
    if node.size <= CHANCE_GAIN:
        return False
    total = work.tallies[at(node.number)]
    impurity = fourth = 0.0
    if classes is None:
        for i in range(node.start, node.start + node.size):
            weight = work.pairs[at(2 * i)]
            square = (work.pairs[at(2 * i + 1)] / weight - total[1] / total[0]) ** 2
            impurity += weight * square
            fourth += weight * square * square
    for place in present:
        impurity += total[place] * (1 - total[place] / total[0])
        fourth = impurity
    # High kurtosis means that a few rows hold the impurity, and a slot may dilute them.
    kurtosis = total[0] * fourth / impurity**2
    return gain * total[0] > impurity * (SHARP_SHARE * min(1, 3 / kurtosis) + CHANCE_GAIN / node.size)


@inlined
def _list_classes(work: Workspace, node: Node, classes: int | None) -> int:
    count = 0
    if classes is not None:
        for place in range(1, classes + 1):
            work.present[at(count)] = place
            count += work.tallies[node.number, place] > 0
    return count
