"""Averaging the trees' predictions, over all trees or over those that never saw a row."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from riata.forest.coding.binning import Bins
from riata.forest.coding.codes import SPARSE_SHARE, Codes, encode_entries, encode_rows
from riata.forest.growing.sampling import draw_bag
from riata.forest.growing.sparse_rows import Roster
from riata.forest.intrinsics import add_pair, at, entry, integer
from riata.forest.predicting.traversal import WALK_ROWS, Walk, block_rows, descend, from_row, is_plain
from riata.forest.trees import Forest, Trees
from riata.runtime.threads import parallel_map, thread_count

BLOCK_CELLS = 1 << 20
FEW_CELLS = 1 << 16  # are coded sooner than their entries are listed
LISTED_ROWS = 1 << 15  # in a block whose entries are listed


class Jury(NamedTuple):
    """The trees to ask, by number, and the rows that each may judge: trees × rows, or 0 × 0 for all."""

    trees: np.ndarray
    allowed: np.ndarray = np.empty((0, 0), np.bool_)


def predict(forest: Forest, X: Any, n_jobs: int | None = None) -> np.ndarray:
    """The mean of the trees' values, rows × outputs, for a dense or sparse matrix."""
    sums, jury = np.zeros((X.shape[0], forest.trees.values.shape[1])), Jury(np.arange(forest.size))
    _for_blocks(lambda rows, codes: add_trees(forest, jury, codes, sums[rows]), forest, X, n_jobs)
    return sums / forest.size


def find_leaves(forest: Forest, X: Any, n_jobs: int | None = None) -> np.ndarray:
    """The node that each row ends at, rows × trees, counted from the tree's root."""
    # Each leaf predicts its own number.
    numbers = np.arange(len(forest.trees.nodes), dtype=np.uint32)
    numbered = forest._replace(
        trees=forest.trees._replace(outcomes=numbers, values=numbers[:, None].astype(np.float64))
    )
    leaves = np.zeros((forest.size, X.shape[0], 1))

    def visit(rows: slice, codes: Codes) -> None:
        for tree in range(forest.size):
            add_trees(numbered, Jury(np.array([tree])), codes, leaves[tree, rows])

    _for_blocks(visit, forest, X, n_jobs)
    return leaves[:, :, 0].T.astype(np.int64) - forest.trees.starts[:-1]


def _for_blocks(visit: Callable[[slice, Codes], object], forest: Forest, X: Any, n_jobs: int | None) -> None:
    """Code the rows a block at a time, and call `visit` with each block's place and codes."""
    rows, columns = X.shape[0], len(forest.columns)
    size, listed = max(1, min(WALK_ROWS, BLOCK_CELLS // columns)), False
    if not isinstance(X, np.ndarray):
        X = forest.select(X)
        if rows * columns <= FEW_CELLS:
            X = X.toarray()
        else:
            X = X.tocsr()
            listed = X.nnz <= SPARSE_SHARE * rows * columns and not forest.bins.categorical.any()
    if listed:
        size = max(size, min(LISTED_ROWS, ceil(rows / thread_count(n_jobs))))

    def code_and_visit(start: int) -> None:
        block = slice(start, min(start + size, rows))
        part = X if rows <= size else X[block]
        if listed:
            codes = encode_entries(part, forest.bins)
        else:
            codes = Codes.empty(block.stop - start, forest.bins)
            encode_rows(forest.select(part), forest.bins, codes)
        visit(block, codes)

    if rows <= size:
        code_and_visit(0)
    else:
        parallel_map(code_and_visit, range(0, rows, size), n_jobs)


def add_trees(forest: Forest, jury: Jury, codes: Codes, sums: np.ndarray) -> np.ndarray:
    """Add the jury's predictions to `sums`, rows × outputs, and return it. `codes` are of the forest's columns."""
    roster, walk = Roster.of(codes), Walk.of(codes, len(sums))
    _add_trees(forest.bins, forest.trees, jury, codes.without_entries(), roster, walk, sums)
    return sums


def out_of_bag(seeds: np.ndarray, weights: np.ndarray, draws: int) -> np.ndarray:
    """Which rows each tree never saw, trees × rows, drawn again from the seeds."""
    unseen, bag = np.empty((len(seeds), len(weights)), np.bool_), np.empty(len(weights))
    for tree in range(len(seeds)):
        draw_bag(seeds[tree : tree + 1].copy(), weights, draws, bag)
        np.equal(bag, 0, out=unseen[tree])
    return unseen


def staged_out_of_bag(forest: Forest, codes: Codes, unseen: np.ndarray, n_jobs: int | None) -> Iterator[np.ndarray]:
    """The out-of-bag predictions of the first tree, the first two, and so on. Rows that all have seen get NaN."""
    shape = (unseen.shape[1], forest.trees.values.shape[1])
    sums, votes = np.zeros(shape), np.zeros((shape[0], 1))
    step = max(thread_count(n_jobs), BLOCK_CELLS // sums.size)

    def ask(tree: int) -> np.ndarray:
        return add_trees(forest, Jury(np.array([tree]), unseen), codes, np.zeros(shape))

    for first in range(0, forest.size, step):
        trees = range(first, min(first + step, forest.size))
        for tree, addition in zip(trees, parallel_map(ask, trees, n_jobs), strict=True):
            sums += addition
            votes[:, 0] += unseen[tree]
            with np.errstate(invalid="ignore"):
                mean = sums / votes
            yield mean


@entry
def _add_trees(
    bins: Bins, trees: Trees, jury: Jury, codes: Codes, roster: Roster | None, walk: Walk, sums: np.ndarray
) -> None:
    plain, step = is_plain(codes), block_rows(roster)
    for first in range(0, len(sums), step):
        block = from_row(codes, first)
        count = size = min(step, len(sums) - first)
        for row in range(size):
            walk.rows[row] = row
        for tree in jury.trees:
            if len(jury.allowed):
                count = integer(0)
                for row in range(size):
                    walk.rows[at(count)] = row
                    count += jury.allowed[tree, at(first + row)]
            start = trees.starts[tree]
            nodes, levels = trees.nodes[start : trees.starts[tree + 1]], (bins.level_starts, trees.level_codes[tree])
            descend(nodes, block, roster, plain, levels, walk, count)
            values, totals = trees.values, sums[first:]
            if values.shape[1] == 2:  # one instruction adds both, and a loop would cost more than the sums
                for row in walk.rows[:count]:
                    add_pair(totals, row, values, trees.outcomes[at(start + walk.leaves[row])])
                continue
            for row in walk.rows[:count]:
                outcome = trees.outcomes[at(start + walk.leaves[row])]
                totals[row, 0] += values[outcome, 0]
                for output in range(1, values.shape[1]):
                    totals[row, output] += values[outcome, output]
