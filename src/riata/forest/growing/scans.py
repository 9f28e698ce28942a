"""Trying a cut between each two occupied slots of a histogram, which is left empty.

For each lane a scan leaves the best gain for a unit of weight, or -1, in `work.gains`. In `work.cuts` it leaves that
cut, and the one slot that holds all values, or -1.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import int64

from riata.forest.coding.binning import MISSING
from riata.forest.growing.histograms import LAST
from riata.forest.growing.training import TrainingSet
from riata.forest.growing.workspace import LANES, ROW_MARK, Workspace
from riata.forest.intrinsics import at, inlined, integer, lowest_bit
from riata.forest.trees import Node
from riata.runtime.vectors import gather, unzip, vectors_of, where

CUT, ONLY = range(2)
VALUE_SLOTS = (1 << LAST) - 1
# A split must be this much better than an earlier one, or rounding, and so the units of y, would settle ties.
MARGIN = 1 + 1e-9
FEW_ROWS = 12
_ROUNDING = 2.0**52  # numbers of this size have no fraction
_BELOW, _SIDE = 1 << 16, 1 << 32
_load, _store, _splat = vectors_of(LANES)
_load_integers, _store_integers, _splat_integer = vectors_of(LANES, int64)
_load_pairs, _store_pairs, _ = vectors_of(2 * LANES)


@inlined
def unpack_cut(cut: int) -> tuple[int, int, int]:
    """The slots below and above it, and 1, 0 or -1 if missing values go left, go right or are absent."""
    return cut // _BELOW % _BELOW, cut % _BELOW, cut // _SIDE - 1


@inlined
def _gains(total: tuple[float, float], left_weights: Any, left_sums: Any) -> Any:
    """The fall in the scores' variance."""
    rights, excess, least = total[0] - left_weights, left_sums - total[1] / total[0] * left_weights, 1e-12 * total[0]
    return excess * excess / (left_weights * where(rights > least, rights, least))


@inlined
def _leaves_enough(training: TrainingSet, node: Node, left_rows: Any) -> Any:
    smallest = training.parameters.min_samples_leaf
    return (left_rows > smallest - 0.5) & (node.size - smallest + 0.5 > left_rows)


@inlined
def _in_slot(training: TrainingSet, work: Workspace, slot: int) -> Any:
    """Each lane's weight, weighted score and, if leaves have a least size, rows."""
    weights, sums = unzip(_load_pairs(work.histogram, 2 * LANES * slot))
    if training.parameters.min_samples_leaf == 1:
        return weights, sums, weights
    whole = (weights + _ROUNDING) - _ROUNDING if work.mark[0] else weights
    return whole, sums, _load(work.counts, LANES * slot) + (weights - whole) * (1 / ROW_MARK)


@inlined
def _keep_better(best: Any, cuts: Any, gains: Any, tried: Any, noise: float) -> Any:
    return where(gains > best, gains, best), where(gains > best * MARGIN + noise, tried, cuts)


@inlined
def scan_scores(training: TrainingSet, work: Workspace, node: Node, occupied: int, noise: float) -> None:
    """All lanes at once."""
    histogram, total = work.histogram, work.tallies[at(node.number)]
    tally, counted = (total[0], total[1]), training.parameters.min_samples_leaf > 1
    missing_weights, missing_sums, missing_rows = _in_slot(training, work, LAST)
    best, cuts = _splat(-1.0), _splat_integer(0)
    below = lowest = cuts
    for missing_left in range(integer(occupied < 0), -1, -1):
        left_weights, left_sums = missing_weights * float(missing_left), missing_sums * float(missing_left)
        left_rows = missing_rows * float(missing_left)
        sides = where(missing_weights > 0.0, (1 + missing_left) * _SIDE, 0)
        below = lowest = _splat_integer(-1)
        waiting = np.uint64(occupied & VALUE_SLOTS if missing_left else occupied)
        while waiting:
            slot = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            weights, sums, rows = _in_slot(training, work, slot)
            filled = weights > 0.0
            allowed = filled & (below > -1)
            if counted:
                allowed = allowed & _leaves_enough(training, node, left_rows)
                left_rows = left_rows + rows
            gains = where(allowed, _gains(tally, left_weights, left_sums), -2.0)
            best, cuts = _keep_better(best, cuts, gains, below * _BELOW + (sides + slot), noise)
            left_weights, left_sums = left_weights + weights, left_sums + sums
            if slot < LAST:
                lowest, below = where(below > -1, lowest, slot), where(filled, slot, below)
            if not missing_left:
                _store_pairs(histogram, 2 * LANES * slot, 0.0)
                _store(work.counts, LANES * slot, 0.0)
    _store(work.gains, 0, best)
    _store_integers(work.cuts, 0, cuts)
    _store_integers(work.cuts, LANES, where(below > lowest, -1, below))


@inlined
def scan_rows(training: TrainingSet, work: Workspace, node: Node, noise: float) -> None:
    """For `FEW_ROWS` of plain columns, which need no histogram: the cut after each row, by comparing it with all.

    Cuts are between codes, not slots.
    """
    codes, total, pairs = work.cells, work.tallies[at(node.number)], work.pairs[2 * node.start :]
    firsts = _load_integers(work.ranges, 0) * training.codes.column_step
    for i in range(node.size):
        _store_integers(codes, i * LANES, gather(training.codes.cells, work.offsets[at(node.start + i)], firsts))
    tally, best, cuts = (total[0], total[1]), _splat(-1.0), _splat_integer(0)
    for i in range(node.size):
        below, above = _load_integers(codes, i * LANES), _splat_integer(MISSING)
        left_weights = left_sums = left_rows = _splat(0.0)
        for j in range(node.size):
            other = _load_integers(codes, j * LANES)
            right = other > below
            left_weights = where(right, left_weights, left_weights + pairs[at(2 * j)])
            left_sums = where(right, left_sums, left_sums + pairs[at(2 * j + 1)])
            left_rows, above = where(right, left_rows, left_rows + 1.0), where(right & (above > other), other, above)
        gains = where(_leaves_enough(training, node, left_rows), _gains(tally, left_weights, left_sums), -2.0)
        best, cuts = _keep_better(best, cuts, gains, below * _BELOW + above, noise)
    _store(work.gains, 0, best)
    _store_integers(work.cuts, 0, cuts)


@inlined
def scan_classes(
    training: TrainingSet, work: Workspace, node: Node, occupied: int, noise: float, present: np.ndarray, classes: int
) -> None:
    """One lane, by the fall in Gini impurity or entropy."""
    histogram, total, width = work.histogram, work.tallies[at(node.number)], classes + 1
    weight, smallest = total[0], training.parameters.min_samples_leaf
    best, cut, any_missing = -1.0, 0, occupied < 0
    for missing_left in range(integer(any_missing), -1, -1):
        keep = missing_left  # the first of two passes must leave the histogram as it is
        waiting = np.uint64(occupied & VALUE_SLOTS if missing_left else occupied)
        left_weight, left_rows = histogram[LAST * width] * missing_left, work.counts[LAST] * missing_left
        for place in present:
            work.left[place] = histogram[at(LAST * width + place)] * missing_left
        while waiting:
            slot = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            left_weight += histogram[at(slot * width)]
            histogram[at(slot * width)] *= keep
            for place in present:
                work.left[place] += histogram[at(slot * width + place)]
                histogram[at(slot * width + place)] *= keep
            if smallest > 1:
                left_rows += work.counts[at(slot)]
                work.counts[at(slot)] *= keep
                if min(left_rows, node.size - left_rows) < smallest:
                    continue
            if not waiting:
                break
            top, bottom = 0.0, left_weight * max(weight - left_weight, 1e-12 * weight)
            if training.parameters.entropy:
                top, bottom = _information(work.left, left_weight, total, present), weight
            else:
                for place in present:
                    top += (work.left[place] - total[place] * (left_weight / weight)) ** 2
            if top > best * bottom:
                best = top / bottom * MARGIN + noise
                cut = (any_missing + missing_left) * _SIDE + slot * _BELOW + lowest_bit(waiting)
    values = np.uint64(occupied & VALUE_SLOTS)
    work.gains[0], work.cuts[CUT, 0] = best, cut
    work.cuts[ONLY, 0] = lowest_bit(values) if values and not values & (values - np.uint64(1)) else -1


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
