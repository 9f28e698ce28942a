"""What trees are grown from, the rules they grow by, and the memory they grow in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.forest.coding.binning import Bins
from riata.forest.coding.codes import Codes
from riata.forest.predicting.traversal import Walk

SLOTS = 64  # of a histogram: one for each bit of a word
UNCACHED = 2048  # the rows of a larger node are seldom in a near cache
AHEAD = 48  # rows between fetching a code and using it
FRAME = 7  # numbers that describe a node that is waiting to be split


class Target(NamedTuple):
    labels: np.ndarray  # by row: which row of `values` it has
    values: np.ndarray  # the distinct targets: a row of the identity matrix for a class, one number otherwise
    scores: np.ndarray  # by row: the target as a number near 1 in size; not used for three or more classes
    weights: np.ndarray  # by row: positive, with mean 1

    @classmethod
    def of_classes(cls, labels: np.ndarray, count: int, weights: np.ndarray) -> Target:
        return cls(labels.astype(np.uint32), np.eye(count), labels.astype(np.float64), _relative(weights))

    @classmethod
    def of_numbers(cls, y: np.ndarray, weights: np.ndarray) -> Target:
        values, labels = np.unique(y.astype(np.float64), return_inverse=True)
        centred = values / 2 - values[len(values) // 2] / 2
        scores = centred / (np.abs(centred).max() or 1)
        return cls(labels.astype(np.uint32), values.reshape(-1, 1), scores[labels], _relative(weights))


def _relative(weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.max()
    return np.maximum(weights / weights.mean(), 1e-100)


class Rules(NamedTuple):
    max_features: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    draws: int  # the size of the bootstrap sample; 0 means every row once
    entropy: bool
    balance: bool = False  # whether the classes in each bag are given equal weight


class Training(NamedTuple):
    bins: Bins
    codes: Codes
    target: Target
    rules: Rules

    @property
    def classes(self) -> int | None:
        """How many classes a node must count, or None if a sum of scores is enough.

        The Gini impurity of two classes is twice the variance of their 0/1 scores, so they split as numbers do.
        Numba compiles the two cases apart, and drops the branches of the other.
        """
        count = self.target.values.shape[1]
        return count if count > 2 or self.rules.entropy else None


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
    histogram: np.ndarray  # a tally for each slot
    counts: np.ndarray  # rows in each slot
    left: np.ndarray  # the tally left of a cut, or of the rows that are not zero
    present: np.ndarray  # the places in a tally of the current node's classes
    tallies: np.ndarray  # by node, of the rows in the bag
    held_out: np.ndarray  # by node, of the other rows
    walk: Walk
    level_tallies: np.ndarray
    level_order: np.ndarray

    @classmethod
    def of(cls, training: Training) -> Workspace:
        rows, columns = len(training.target.labels), len(training.codes.plain)
        width = 1 + (training.classes or 1)
        levels = training.bins.level_count
        return cls(
            random=np.empty(1, np.uint64),
            bag=np.empty(rows),
            class_factors=np.empty(training.target.values.shape[1]),
            offsets=np.zeros(2 * rows + AHEAD, np.uint32),
            pairs=np.empty(4 * rows),
            columns=np.empty(columns, np.uint32),
            bounds=np.empty((columns, 2), np.uint16),
            stack=np.empty((2 * rows + 2, FRAME), np.uint32),
            histogram=np.zeros(SLOTS * width),
            counts=np.zeros(SLOTS, np.int64),
            left=np.empty(width),
            present=np.empty(width, np.uint32),
            tallies=np.empty((2 * rows, width)),
            held_out=np.empty((2 * rows, width)),
            walk=Walk.of(training.codes, rows),
            level_tallies=np.empty((levels, 2)),
            level_order=np.empty(levels, np.uint32),
        )
