"""Each column's decrease in impurity, added up as a tree is finished."""

from __future__ import annotations

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.growing.training import TrainingSet
from riata.forest.growing.workspace import Workspace
from riata.forest.intrinsics import at, inlined, integer
from riata.forest.predicting.traversal import block_rows, descend, from_row, is_plain
from riata.forest.sparse_rows import SparseWorkspace
from riata.forest.trees import unpack_word


@inlined
def add_impurity_decrease(
    training: TrainingSet,
    work: Workspace,
    sparse_work: SparseWorkspace | None,
    nodes: np.ndarray,
    level_codes: np.ndarray,
    gains: np.ndarray,
    classes: int | None,
) -> None:
    """Add each split's fall in impurity to `gains[0]`, and its out-of-bag estimate to `gains[1]`.

    The fall is `l r / (l + r) * d²`, for children of weights l and r whose means differ by d. It is positive even for
    noise, as the split was chosen to make d large. The estimate takes the weights and one of the two factors d from
    the rows out of the bag, so for noise it is zero on average (after Li et al., 2019, and Zhou and Hooker, 2021).
    """
    _tally_out_of_bag(training, work, sparse_work, nodes, level_codes, classes)
    in_bag, out_of_bag = work.tallies, work.oob_tallies
    width = 2 if classes is None else classes + 1
    for node in range(len(nodes) - 1, -1, -1):
        child, column, _, cut = unpack_word(nodes[at(node)])
        if cut == MISSING:
            continue
        left, right = at(child), at(child + 1)
        for place in range(width):
            out_of_bag[at(node), place] = out_of_bag[left, place] + out_of_bag[right, place]
        fall = estimate = 0.0
        for place in range(1, width):
            difference = in_bag[left, place] / in_bag[left, 0] - in_bag[right, place] / in_bag[right, 0]
            fall += difference * difference
            estimate += difference * (
                out_of_bag[left, place] * out_of_bag[right, 0] - out_of_bag[right, place] * out_of_bag[left, 0]
            )
        gains[0, column] += fall * in_bag[left, 0] * in_bag[right, 0] / in_bag[at(node), 0]
        gains[1, column] += estimate / max(out_of_bag[at(node), 0], 1e-300)


@inlined
def _tally_out_of_bag(
    training: TrainingSet,
    work: Workspace,
    sparse_work: SparseWorkspace | None,
    nodes: np.ndarray,
    level_codes: np.ndarray,
    classes: int | None,
) -> None:
    """Tally the rows that are out of the bag in the leaves that they reach."""
    response, tallies = training.response, work.oob_tallies
    for node in range(len(nodes)):
        for place in range(2 if classes is None else classes + 1):
            tallies[node, place] = 0.0
    plain, levels = is_plain(training.codes), (training.bins.level_starts, level_codes)
    step = block_rows(sparse_work)
    for first in range(0, len(work.bag), step):
        count = integer(0)
        for row in range(min(step, len(work.bag) - first)):
            work.buffers.rows[at(count)] = row
            count += work.bag[at(first + row)] == 0
        descend(nodes, from_row(training.codes, first), sparse_work, plain, levels, work.buffers, count)
        for row in work.buffers.rows[:count]:
            leaf, weight = work.buffers.leaves[row], response.weights[at(first + row)]
            if training.parameters.balance:
                weight *= work.class_factors[response.labels[at(first + row)]]
            tallies[leaf, 0] += weight
            if classes is None:
                tallies[leaf, 1] += weight * response.scores[at(first + row)]
            else:
                tallies[leaf, at(1 + response.labels[at(first + row)])] += weight
