"""The memory that a thread grows trees in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.forest.growing.training import TrainingSet
from riata.forest.intrinsics import WIDTH
from riata.forest.predicting.traversal import TraversalBuffers
from riata.runtime.vectors import aligned_zeros

SLOTS = 64  # of a histogram: one for each bit of a word
LANES = 8  # candidate columns whose histograms are filled and scanned side by side, if a tally is a pair
UNCACHED = 2048  # the rows of a larger node are seldom in a near cache
AHEAD = 64  # rows between fetching a code and using it
RUN_COST = 1.5  # of tallying a run of two-valued columns, in histograms
ROW_MARK = 2.0**-26  # a sum of whole weights has room for this much from each row, exactly
FRAME = 7  # numbers that describe a node that is waiting to be split


class Workspace(NamedTuple):
    """One thread's scratch memory. A tally is a weight followed by the weighted score, or by each class's weight."""

    random: np.ndarray  # the state of the generator
    bag: np.ndarray  # by row: its weight in this tree
    class_factors: np.ndarray  # by class: what balances the bag
    offsets: np.ndarray  # of rows in the codes, in node order; twice as many, as a split moves rows to the other half
    pairs: np.ndarray  # beside `offsets`: the weight, then the weighted score or the class
    columns: np.ndarray  # shuffled as candidates are drawn
    bounds: np.ndarray  # by column: the lowest and highest code that the current node can hold
    stack: np.ndarray
    ranges: np.ndarray  # 3 × lanes: the candidates' `CodeRange`
    numeric: np.ndarray  # 4 × lanes: of those that share a pass, the first cell, low, shift and lane
    cells: np.ndarray  # some rows × lanes: where in the histogram each belongs
    histogram: np.ndarray  # a tally for each slot and lane
    counts: np.ndarray  # rows in each slot and lane, if leaves have a least size
    mark: np.ndarray  # a pair that each row adds to a tally: `ROW_MARK` and 0 if whole weights can carry the count
    gains: np.ndarray  # by lane, and
    cuts: np.ndarray  # 2 × lanes: what a scan finds
    left: np.ndarray  # the tally left of a cut, or of the rows that are not zero
    present: np.ndarray  # the places in a tally of the current node's classes
    tallies: np.ndarray  # by node, of the rows in the bag
    oob_tallies: np.ndarray  # by node, of the other rows
    buffers: TraversalBuffers
    level_tallies: np.ndarray
    level_order: np.ndarray
    two_valued: np.ndarray  # by column: whether it is numeric, with two values and none missing
    runs: np.ndarray  # the first columns of the runs of `WIDTH` that hold those; empty if tallying them would not pay
    upper: np.ndarray  # 3 × columns: the count, weight and weighted score of the node's rows with the higher value

    @classmethod
    def of(cls, training: TrainingSet) -> Workspace:
        rows, columns = len(training.response.labels), len(training.codes.plain)
        width = 1 + (training.classes or 1)
        levels = training.bins.level_count
        two_valued = training.codes.plain & (np.diff(training.bins.starts) == 2)
        runs = np.minimum(np.unique(np.flatnonzero(two_valued) // WIDTH) * WIDTH, columns - WIDTH)
        possible = training.codes.column_step == 1 and columns >= WIDTH
        pays = training.parameters.max_features * two_valued.mean() > RUN_COST * len(runs)
        whole = not training.parameters.balance and (training.response.weights == 1).all()
        marked = training.parameters.min_samples_leaf > 1 and whole and max(rows, training.parameters.draws) < 1 << 25
        return cls(
            random=np.empty(1, np.uint64),
            bag=np.empty(rows),
            class_factors=np.empty(training.response.values.shape[1]),
            offsets=np.zeros(2 * rows + AHEAD, np.uint32),
            pairs=np.empty(4 * rows),
            columns=np.empty(columns, np.uint32),
            bounds=np.empty((columns, 2), np.uint16),
            stack=np.empty((2 * rows + 2, FRAME), np.uint32),
            ranges=aligned_zeros(3, LANES, dtype=np.int64),
            numeric=aligned_zeros(4, LANES, dtype=np.int64),
            cells=aligned_zeros(AHEAD, LANES, dtype=np.int64),
            histogram=aligned_zeros(SLOTS * max(width, 2 * LANES)),
            counts=aligned_zeros(SLOTS * LANES),
            mark=np.array([ROW_MARK * marked, 0]),
            gains=aligned_zeros(LANES),
            cuts=aligned_zeros(2, LANES, dtype=np.int64),
            left=np.empty(width),
            present=np.empty(width, np.uint32),
            tallies=np.empty((2 * rows, width)),
            oob_tallies=np.empty((2 * rows, width)),
            buffers=TraversalBuffers.of(training.codes, rows),
            level_tallies=np.empty((levels, 2)),
            level_order=np.empty(levels, np.uint32),
            two_valued=two_valued,
            runs=runs[: len(runs) * (possible and pays)],
            upper=np.empty((3, columns)),
        )
