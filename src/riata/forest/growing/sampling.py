"""What each tree draws before it grows: its rows, and its order for the levels of each categorical column."""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.growing.training import TrainingSet
from riata.forest.growing.workspace import Workspace
from riata.forest.intrinsics import at, entry, inlined, integer


@inlined
def _mix(z: Any) -> Any:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def _next(state: np.ndarray) -> Any:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return _mix(state[0])


@inlined
def random_below(state: np.ndarray, limit: int) -> Any:
    return integer((_next(state) >> np.uint64(26)) * np.uint64(limit) >> np.uint64(38))


@inlined
def _fraction(bits: Any) -> Any:
    return integer(bits >> np.uint64(11)) * 2.0**-53


@entry
def draw_bag(state: np.ndarray, weights: np.ndarray, draws: int, bag: np.ndarray) -> None:
    """Fill `bag` with each row's weight in a bootstrap sample.

    A light row is drawn less often, since a tree grown to pure leaves all but ignores weights. A heavy row is drawn no
    more often, but counts for more, so that it too is out of the bag of some trees.
    """
    total = 0.0
    while not total:
        for row in range(len(bag)):
            bag[row] = 0.0 if draws else 1.0
        for _ in range(draws):
            bag[at(random_below(state, len(bag)))] += 1
        for row in range(len(bag)):
            if draws and weights[row] < 1:
                for _ in range(int(bag[row])):
                    bag[row] -= _fraction(_next(state)) >= weights[row]
            else:
                bag[row] *= weights[row]
            total += bag[row]


def out_of_bag_mask(seeds: np.ndarray, weights: np.ndarray, draws: int) -> np.ndarray:
    """Which rows each tree never saw, trees × rows, drawn again from the seeds."""
    oob_mask, bag = np.empty((len(seeds), len(weights)), np.bool_), np.empty(len(weights))
    for tree in range(len(seeds)):
        draw_bag(seeds[tree : tree + 1].copy(), weights, draws, bag)
        np.equal(bag, 0, out=oob_mask[tree])
    return oob_mask


@inlined
def balance_bag(labels: np.ndarray, bag: np.ndarray, factors: np.ndarray) -> None:
    """Scale each class's weights in the bag by a factor, so that all classes there weigh the same."""
    for label in range(len(factors)):
        factors[label] = 0.0
    for row in range(len(bag)):
        factors[labels[row]] += bag[row]
    for label in range(len(factors)):
        factors[label] = len(bag) / factors[label] if factors[label] else 0.0
    for row in range(len(bag)):
        bag[row] *= factors[labels[row]]


@inlined
def order_levels(training: TrainingSet, work: Workspace, bag_size: int, column: int, level_codes: np.ndarray) -> None:
    """Rank a column's levels by the mean target of the rows in the bag, after which it splits as numbers do.

    See Wright and König (2019). Ranking anew for each tree keeps the rows out of the bag honest. If the means differ
    no more than chance allows, the order is random, or a column of many meaningless levels would win every split.
    """
    bins, codes, response = training.bins, training.codes, training.response
    size = bins.starts[column + 1] - bins.starts[column]
    tallies, order = work.level_tallies, work.level_order
    for level in range(size):
        tallies[level, 0] = tallies[level, 1] = 0.0
    salt = _next(work.random)
    rows = total = squares = 0.0
    for offset in work.offsets[:bag_size]:
        code, row = codes.cells[at(offset + column * codes.column_step)], offset // np.uint32(codes.row_step)
        if code != MISSING:
            # Many classes have no mean, so each tree gives each class a random score.
            score = response.scores[row] if response.ordered else _fraction(_mix(salt + response.labels[row]))
            tallies[code, 0] += 1
            tallies[code, 1] += score
            rows += 1
            total += score
            squares += score * score
    mean = total / rows
    spread = max(squares - total * mean, 1e-300)
    seen, between = 0, 0.0
    for level in range(size):
        level_codes[bins.level_starts[column] + level] = MISSING
        if tallies[level, 0]:
            order[seen] = level
            seen += 1
            excess = tallies[level, 1] - tallies[level, 0] * mean
            between += excess * excess / tallies[level, 0]
            tallies[level, 1] = excess / (tallies[level, 0] + 1) / np.sqrt(spread / rows)
    chance = (seen - 1 + 3 * np.sqrt(2 * (seen - 1) * (rows - seen + 1) / rows)) / (rows - 1)
    for level in order[:seen]:
        tallies[level, 0] = 1e-6 * _fraction(_next(work.random)) + tallies[level, 1] * (between > chance * spread)
    _sort_by_first(order[:seen], tallies)
    for rank in range(seen):
        level_codes[bins.level_starts[column] + order[rank]] = rank


@inlined
def _sort_by_first(order: np.ndarray, keys: np.ndarray) -> None:
    """Shell's sort: NumPy's sorts allocate, and take seconds to compile."""
    gap = len(order)
    while gap > 1:
        gap = gap // 3 + 1
        for i in range(gap, len(order)):
            item, j = order[i], i
            while j >= gap and keys[order[j - gap], 0] > keys[item, 0]:
                order[j] = order[j - gap]
                j -= gap
            order[j] = item
