"""Finding the best split of one node.

A candidate column's range of codes in the node is spread over at most 63 slots, with one more for missing values, so
that one word records which are occupied and a small node pays only for those. The range narrows with each split on the
column, so deep nodes see every code, and a cut that matters is placed exactly by looking again at the slots beside it.
"""

from __future__ import annotations

import numpy as np

from riata.forest.coding.binning import Bins
from riata.forest.growing.histograms import LAST, CodeRange, fill, range_over, refine
from riata.forest.growing.sampling import random_below
from riata.forest.growing.training import TrainingSet
from riata.forest.growing.two_valued import fill_two_slots, is_constant, tally_upper
from riata.forest.growing.workspace import Workspace
from riata.forest.intrinsics import at, inlined, integer, lowest_bit
from riata.forest.sparse_rows import SparseWorkspace, is_all_zero, link_by_column
from riata.forest.trees import Node

FEW_CUTS = 256
VALUE_SLOTS = (1 << LAST) - 1
# A split must be this much better than an earlier one, or rounding, and so the units of y, would settle ties.
MARGIN = 1 + 1e-9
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
    best, (below, above, missing_left), best_range = -1.0, (0, 0, 0), CodeRange(-1, 0, 0)
    drawn, filled, code_range, refining = integer(0), integer(0), best_range, False
    linked = link_by_column(sparse_work, work.offsets, node, parameters.max_features)
    tallied = tally_upper(training, work, node, classes)
    while True:
        if code_range.shift and filled and not filled & (filled - 1):
            # One slot holds every value, but they may yet differ.
            code_range = refine(code_range, lowest_bit(filled), lowest_bit(filled))
        elif drawn < len(columns) and (drawn < wanted or best < 0):
            column, drawn = _draw_column(work, drawn), drawn + 1
            while (
                (linked and is_all_zero(sparse_work, column)) or (tallied and is_constant(work, node, column))
            ) and drawn < (len(columns) if best < 0 else wanted):
                column, drawn = _draw_column(work, drawn), drawn + 1
            code_range = range_over(column, integer(work.bounds[at(column), 0]), integer(work.bounds[at(column), 1]))
        elif best_range.shift and (refining or _is_sharp(work, node, best, present, classes)):
            # The true edge may lie inside a slot on either side of the cut.
            finer = refine(best_range, below, below + 1)
            if refining and finer == code_range:
                break
            code_range, refining = finer, True
        else:
            break
        if tallied and work.two_valued[at(code_range.column)]:
            occupied = fill_two_slots(work, node, code_range.column)
        else:
            occupied = fill(training, work, sparse_work, level_codes, node, code_range, refining, linked, classes)
        gain, slots = _scan(training, work, node, occupied, best, noise, present, classes)
        if gain > best:
            best, (below, above, missing_left), best_range = gain, slots, code_range
        filled = 0 if refining else occupied & VALUE_SLOTS
    if above == LAST:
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


@inlined
def _scan(
    training: TrainingSet,
    work: Workspace,
    node: Node,
    occupied: int,
    best: float,
    noise: float,
    present: np.ndarray,
    classes: int | None,
) -> tuple[float, tuple[int, int, int]]:
    """Try a cut after each occupied slot, and empty the histogram.

    If a gain beats `best`, return it, the slots on either side, and the side for missing values.
    """
    histogram, total = work.histogram, work.tallies[at(node.number)]
    width = 2 if classes is None else classes + 1
    weight, mean = total[0], total[1] / total[0]
    smallest, entropy = training.parameters.min_samples_leaf, training.parameters.entropy
    chosen = (0, 0, 0)
    any_missing = occupied < 0
    for missing_left in range(integer(any_missing), -1, -1):
        keep = missing_left  # the first of two passes must leave the histogram as it is
        waiting = np.uint64(occupied & VALUE_SLOTS if missing_left else occupied)
        left_weight = left_sum = 0.0
        left_rows = 0
        for place in present:
            work.left[place] = histogram[at(LAST * width + place)] * missing_left
        if missing_left:
            left_weight, left_sum, left_rows = histogram[LAST * width], histogram[LAST * width + 1], work.counts[LAST]
        while waiting:
            slot = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            left_weight += histogram[at(slot * width)]
            if classes is None:
                left_sum += histogram[at(slot * width + 1)]
            else:
                for place in present:
                    work.left[place] += histogram[at(slot * width + place)]
                    histogram[at(slot * width + place)] *= keep
            if not keep:
                histogram[at(slot * width)] = histogram[at(slot * width + 1)] = 0.0
            if smallest > 1:
                left_rows += work.counts[at(slot)]
                work.counts[at(slot)] *= keep
                if min(left_rows, node.size - left_rows) < smallest:
                    continue
            if not waiting:
                break
            # The gain, per unit of weight, is top / bottom.
            bottom = left_weight * max(weight - left_weight, 1e-12 * weight)
            if classes is None:
                top = (left_sum - mean * left_weight) ** 2
            elif entropy:
                top, bottom = _information(work.left, left_weight, total, present), weight
            else:
                top = 0.0
                for place in present:
                    top += (work.left[place] - total[place] * (left_weight / weight)) ** 2
            if top > best * bottom:
                best = top / bottom * MARGIN + noise
                chosen = (slot, lowest_bit(waiting), missing_left if any_missing else -1)
    return best, chosen


@inlined
def _information(left: np.ndarray, left_weight: float, total: np.ndarray, present: np.ndarray) -> float:
    """The fall in entropy, times the node's weight."""
    information = 0.0
    for place in present:
        for side in range(2):
            part = total[place] - left[place] if side else left[place]
            whole = total[0] - left_weight if side else left_weight
            if part > 0 and whole > 0:
                information += part * np.log(part * total[0] / (whole * total[place]))
    return max(information, 0.0)
