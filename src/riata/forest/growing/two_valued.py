"""Tallying all columns of two values at once, in one vectorised pass along a node's rows.

Such a column has one cut, so the tally of the rows above it is its whole histogram. In a small node most dummies are
constant, and are then passed over without a look at the rows.
"""

from __future__ import annotations

from riata.forest.growing.training import TrainingSet
from riata.forest.growing.workspace import LANES, Workspace
from riata.forest.intrinsics import at, inlined, integer, load, splat, store
from riata.forest.trees import Node


@inlined
def tally_upper(training: TrainingSet, work: Workspace, node: Node, classes: int | None) -> bool:
    """Fill `work.upper` for the node, if that pays. Say if it did."""
    if classes is not None:
        return False
    if not len(work.runs) or node.size <= 2:
        return False
    for first in work.runs:
        counts = weights = scores = splat(0.0)
        for i in range(node.start, node.start + node.size):
            codes = load(training.codes.cells, first + work.offsets[at(i)])
            counts = counts + codes
            weights = weights + codes * work.pairs[at(2 * i)]
            scores = scores + codes * work.pairs[at(2 * i + 1)]
        store(work.upper[0], first, counts)
        store(work.upper[1], first, weights)
        store(work.upper[2], first, scores)
    return True


@inlined
def is_constant(work: Workspace, node: Node, column: int) -> bool:
    """Whether a column has two values, but only one in the node that was tallied last."""
    count = work.upper[0, at(column)]
    return work.two_valued[at(column)] & ((count == 0) | (count == node.size))


@inlined
def fill_two_slots(work: Workspace, node: Node, column: int, lane: int) -> int:
    """As `fill`, from the tallies, for a column that is not constant."""
    total, upper, histogram = work.tallies[at(node.number)], work.upper[:, at(column)], work.histogram
    low, high = at(lane), at(lane + LANES)
    work.counts[low], work.counts[high] = node.size - integer(upper[0]), integer(upper[0])
    # Rounding must not leave very light rows with no weight at all.
    histogram[at(2 * lane)] = max(total[0] - upper[1], 1e-12 * total[0])
    histogram[at(2 * lane + 1)] = total[1] - upper[2]
    histogram[at(2 * (lane + LANES))], histogram[at(2 * (lane + LANES) + 1)] = upper[1], upper[2]
    return 0b11
