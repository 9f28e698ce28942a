"""Crediting each split to its column, as a tree is finished."""

from __future__ import annotations

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.growing.sparse_rows import Roster
from riata.forest.growing.training import Training, Workspace
from riata.forest.intrinsics import at, inlined, integer
from riata.forest.predicting.traversal import block_rows, descend, from_row, is_plain
from riata.forest.trees import unpack_word


@inlined
def credit_splits(
    training: Training,
    work: Workspace,
    roster: Roster | None,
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
    _tally_held_out(training, work, roster, nodes, level_codes, classes)
    inside, outside = work.tallies, work.held_out
    width = 2 if classes is None else classes + 1
    for node in range(len(nodes) - 1, -1, -1):
        child, column, _, cut = unpack_word(nodes[at(node)])
        if cut == MISSING:
            continue
        left, right = at(child), at(child + 1)
        for place in range(width):
            outside[at(node), place] = outside[left, place] + outside[right, place]
        fall = estimate = 0.0
        for place in range(1, width):
            difference = inside[left, place] / inside[left, 0] - inside[right, place] / inside[right, 0]
            fall += difference * difference
            estimate += difference * (
                outside[left, place] * outside[right, 0] - outside[right, place] * outside[left, 0]
            )
        gains[0, column] += fall * inside[left, 0] * inside[right, 0] / inside[at(node), 0]
        gains[1, column] += estimate / max(outside[at(node), 0], 1e-300)


@inlined
def _tally_held_out(
    training: Training,
    work: Workspace,
    roster: Roster | None,
    nodes: np.ndarray,
    level_codes: np.ndarray,
    classes: int | None,
) -> None:
    """Tally the rows that are out of the bag in the leaves that they reach."""
    target, tallies = training.target, work.held_out
    for node in range(len(nodes)):
        for place in range(2 if classes is None else classes + 1):
            tallies[node, place] = 0.0
    plain, levels = is_plain(training.codes), (training.bins.level_starts, level_codes)
    step = block_rows(roster)
    for first in range(0, len(work.bag), step):
        count = integer(0)
        for row in range(min(step, len(work.bag) - first)):
            work.walk.rows[at(count)] = row
            count += work.bag[at(first + row)] == 0
        descend(nodes, from_row(training.codes, first), roster, plain, levels, work.walk, count)
        for row in work.walk.rows[:count]:
            leaf, weight = work.walk.leaves[row], target.weights[at(first + row)]
            if training.rules.balance:
                weight *= work.class_factors[target.labels[at(first + row)]]
            tallies[leaf, 0] += weight
            if classes is None:
                tallies[leaf, 1] += weight * target.scores[at(first + row)]
            else:
                tallies[leaf, at(1 + target.labels[at(first + row)])] += weight
