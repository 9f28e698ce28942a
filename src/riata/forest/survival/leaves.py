"""What the leaves of a survival forest hold: a risk, and the coarsened times of their rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.forest.coding.binning import MISSING, Bins
from riata.forest.coding.codes import Codes
from riata.forest.growing.response import Response
from riata.forest.growing.sampling import draw_bag
from riata.forest.intrinsics import at, entry, inlined, integer
from riata.forest.predicting.traversal import TraversalBuffers, block_rows, descend, from_row, is_plain
from riata.forest.sparse_rows import SparseWorkspace
from riata.forest.survival.scores import EXPECTED
from riata.forest.trees import Forest, Trees
from riata.runtime.threads import parallel_map
from riata.survival.curves import RiskTable
from riata.survival.outcome import EVENT, START, STOP

MAX_TIMES = 255  # so that a count of them fits in a byte
BATCH_ROWS, BATCH_TREES = 1 << 16, 25  # small trees are filled several to a task, to spread its cost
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


class _Sample(NamedTuple):
    """The training rows, and how bags are drawn from them."""

    spells: Spells
    order: np.ndarray  # of the rows by time
    expected: np.ndarray
    weights: np.ndarray
    draws: int


class _Workspace(NamedTuple):
    random: np.ndarray  # by tree: the state of its generator
    bag: np.ndarray
    leaves: np.ndarray  # by row of the bag, counted through the whole forest
    places: np.ndarray  # by leaf: where its next spell goes
    buffers: TraversalBuffers


def fill_leaves(
    forest: Forest, codes: Codes, response: Response, seeds: np.ndarray, draws: int, n_jobs: int | None
) -> tuple[Forest, LeafTimes]:
    """Send each tree's bag to its leaves. The new forest predicts the log of their observed over expected events."""
    is_leaf = forest.trees.nodes & MISSING == MISSING
    trees = forest.trees._replace(outcomes=(np.cumsum(is_leaf, dtype=np.uint32) - 1) * is_leaf)
    times, spells = coarsen(response.observed, response.weights)
    order = np.lexsort((spells.entries, spells.events, spells.exits))
    sample = _Sample(spells, order, response.observed[:, EXPECTED].copy(), response.weights, draws)
    rows, tallies = len(order), np.zeros((np.count_nonzero(is_leaf), 4))
    places = np.empty(len(tallies), np.int64)
    size = max(1, min(BATCH_TREES, BATCH_ROWS // rows))

    def fill_batch(first: int) -> Spells:
        batch = np.arange(first, min(first + size, forest.size))
        filled = Spells(*(np.empty(len(batch) * rows, array.dtype) for array in spells))
        buffers = TraversalBuffers.of(codes, rows)
        work = _Workspace(seeds.copy(), np.empty(rows), np.empty(rows, np.uint32), places, buffers)
        table = codes.without_nonzeros(), SparseWorkspace.of(codes)
        count = _fill(forest.bins, trees, batch, *table, sample, work, tallies, filled)
        return Spells(*(array[:count].copy() for array in filled))

    batches = parallel_map(fill_batch, range(0, forest.size, size), n_jobs)
    sizes, _, observed, expected = tallies.T
    risks = np.log((observed + PRIOR_EVENTS) / (expected + PRIOR_EVENTS))
    starts = np.append(0, np.cumsum(sizes.astype(np.int64)))
    leaf_times = LeafTimes(times, starts, Spells(*map(np.concatenate, zip(*batches, strict=True))))
    return forest._replace(trees=trees._replace(values=risks[:, None])), leaf_times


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
def _fill(
    bins: Bins,
    trees: Trees,
    batch: np.ndarray,
    codes: Codes,
    sparse_work: SparseWorkspace | None,
    sample: _Sample,
    work: _Workspace,
    tallies: np.ndarray,
    spells: Spells,
) -> int:
    """Tally the leaves of some trees, write their spells in turn, and return how many there are."""
    buffers, plain, step, filled = work.buffers, is_plain(codes), block_rows(sparse_work), integer(0)
    for tree in batch:
        start, stop = trees.starts[tree], trees.starts[tree + 1]
        levels = (bins.level_starts, trees.level_codes[tree])
        draw_bag(work.random[tree:], sample.weights, sample.draws, work.bag)
        for first in range(0, len(work.bag), step):
            count = integer(0)
            for row in range(min(step, len(work.bag) - first)):
                buffers.rows[at(count)] = row
                count += work.bag[at(first + row)] > 0
            descend(trees.nodes[start:stop], from_row(codes, first), sparse_work, plain, levels, buffers, count)
            for row in buffers.rows[:count]:
                work.leaves[at(first + row)] = trees.outcomes[at(start + buffers.leaves[row])]
        _tally(sample, work, tallies)
        for node in range(start, stop):
            if trees.nodes[node] & MISSING == MISSING:
                work.places[trees.outcomes[node]] = filled
                filled += integer(tallies[trees.outcomes[node], 0])
        _place(sample, work, tallies, spells)
    return filled


@inlined
def _tally(sample: _Sample, work: _Workspace, tallies: np.ndarray) -> None:
    """A leaf's tally is its rows, its weight, its events and its expected events."""
    for row in range(len(work.bag)):
        if work.bag[row] > 0:
            leaf, weight = work.leaves[row], work.bag[row]
            tallies[leaf, 0] += 1
            tallies[leaf, 1] += weight
            tallies[leaf, 2] += weight * sample.spells.events[row]
            tallies[leaf, 3] += weight * sample.expected[row]


@inlined
def _place(sample: _Sample, work: _Workspace, tallies: np.ndarray, spells: Spells) -> None:
    """The last step of a counting sort of the bag by leaf."""
    rows = sample.spells
    for row in sample.order:
        if work.bag[row] > 0:
            leaf = work.leaves[row]
            place = at(work.places[leaf])
            work.places[leaf] += 1
            spells.entries[place], spells.exits[place] = rows.entries[row], rows.exits[row]
            spells.events[place], spells.weights[place] = rows.events[row], work.bag[row] / tallies[leaf, 1]
