"""What the leaves of a survival forest hold: a risk, and the coarsened times of their rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.coding.codes import Codes
from riata.forest.growing.response import Response
from riata.forest.growing.sampling import draw_bag
from riata.forest.intrinsics import at, entry
from riata.forest.predicting.averaging import TreeSubset, add_trees
from riata.forest.survival.scores import EXPECTED
from riata.forest.trees import Forest
from riata.runtime.threads import parallel_map
from riata.survival.curves import RiskTable
from riata.survival.outcome import EVENT, START, STOP

MAX_TIMES = 255  # so that a count of them fits in a byte
PRIOR_EVENTS = 1.0  # added to a leaf's observed and expected events, so that one with few says little


class Spells(NamedTuple):
    """A spell is at risk at `times[entry:exit]`. If it ends in an event, that is at the last of those."""

    entries: np.ndarray
    exits: np.ndarray
    events: np.ndarray
    weights: np.ndarray


class LeafTimes(NamedTuple):
    """The leaf with row k of the forest's values has the spells from `starts[k]` to `starts[k + 1]`.

    They are in order of time, so nothing says which row of the table a spell came from.
    """

    times: np.ndarray  # at which curves step
    starts: np.ndarray
    spells: Spells  # the weights of a leaf add up to 1


def fill_leaves(
    forest: Forest, codes: Codes, response: Response, seeds: np.ndarray, draws: int, n_jobs: int | None
) -> tuple[Forest, LeafTimes]:
    """Send each tree's bag to its leaves. The new forest predicts the log of their observed over expected events."""
    is_leaf = forest.trees.nodes & MISSING == MISSING
    leaves_before = np.append(0, np.cumsum(is_leaf))
    trees = forest.trees._replace(outcomes=(leaves_before[:-1] * is_leaf).astype(np.uint32))
    numbered = forest._replace(trees=trees._replace(values=np.arange(float(leaves_before[-1]))[:, None]))
    firsts = leaves_before[trees.starts]
    times, rows = coarsen(response.observed, response.weights)
    order = np.lexsort((rows.entries, rows.events, rows.exits))
    expected = response.observed[:, EXPECTED].copy()

    def fill_tree(tree: int) -> tuple[np.ndarray, ...]:
        bag = np.empty(len(order))
        draw_bag(seeds[tree : tree + 1].copy(), response.weights, draws, bag)
        leaves = add_trees(numbered, TreeSubset(np.array([tree])), codes, np.zeros((len(bag), 1)))
        leaves = leaves[:, 0].astype(np.int64) - firsts[tree]
        count, size = firsts[tree + 1] - firsts[tree], np.count_nonzero(bag)
        tallies, spells = np.zeros((count, 4)), Spells(*(np.empty(size, array.dtype) for array in rows))
        _sort_by_leaf(rows, expected, order, leaves, bag, tallies, np.empty(count, np.int64), spells)
        return tallies, *spells

    tallies, *spells = map(np.concatenate, zip(*parallel_map(fill_tree, range(forest.size), n_jobs), strict=True))
    sizes, _, observed, expected = tallies.T
    risks = np.log((observed + PRIOR_EVENTS) / (expected + PRIOR_EVENTS))
    starts = np.append(0, np.cumsum(sizes.astype(np.int64)))
    return forest._replace(trees=trees._replace(values=risks[:, None])), LeafTimes(times, starts, Spells(*spells))


def coarsen(outcome: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Spells]:
    """At most `MAX_TIMES` of the events' times, and the rows as spells on them.

    If there are more, neighbours move to their median. They are grouped so that no group holds much of the events, nor
    much of the fall in survival, whose steps grow as rows are censored.
    """
    table = RiskTable.of(outcome, weights)
    times, events, hazards = (array[table.events > 0] for array in (table.times, table.events, table.hazards))
    groups = np.arange(len(times))
    if len(times) > MAX_TIMES:
        falls = -np.diff(np.cumprod(1 - hazards), prepend=1)
        shares = (events / events.sum() + falls / falls.sum()) / 2
        groups = np.minimum((np.cumsum(shares) - shares / 2) * MAX_TIMES, MAX_TIMES - 1).astype(np.int64)
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    kept, ended = times[firsts + (sizes - 1) // 2], outcome[:, EVENT] == 1
    stops = outcome[:, STOP]
    exits = np.where(ended, np.searchsorted(times[firsts], stops, "right"), np.searchsorted(kept, stops, "right"))
    entries = np.minimum(np.searchsorted(kept, outcome[:, START], "right"), exits - ended)
    return kept, Spells(entries.astype(np.uint8), exits.astype(np.uint8), ended, weights.astype(np.float32))


@entry
def _sort_by_leaf(
    rows: Spells,
    expected: np.ndarray,
    order: np.ndarray,
    leaves: np.ndarray,
    bag: np.ndarray,
    tallies: np.ndarray,
    places: np.ndarray,
    spells: Spells,
) -> None:
    """A counting sort of the bag into `spells`. Each leaf's tally is its rows, weight, events and expected events."""
    for row in range(len(bag)):
        leaf = at(leaves[row])
        tallies[leaf, 0] += bag[row] > 0
        tallies[leaf, 1] += bag[row]
        tallies[leaf, 2] += bag[row] * rows.events[row]
        tallies[leaf, 3] += bag[row] * expected[row]
    filled = 0
    for leaf in range(len(places)):
        places[leaf] = filled
        filled += int(tallies[leaf, 0])
    for row in order:
        if bag[row] > 0:
            leaf = at(leaves[row])
            place = at(places[leaf])
            places[leaf] += 1
            spells.entries[place], spells.exits[place] = rows.entries[row], rows.exits[row]
            spells.events[place], spells.weights[place] = rows.events[row], bag[row] / tallies[leaf, 1]
