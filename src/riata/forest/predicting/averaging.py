"""Averaging the trees' predictions, over all trees or over those that never saw a row."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from riata.forest.coding.binning import Bins
from riata.forest.coding.codes import SPARSE_SHARE, Codes, encode_rows, encode_sparse
from riata.forest.intrinsics import at, entry, integer, load_pair, store_pair
from riata.forest.predicting.traversal import BLOCK_ROWS, TraversalBuffers, block_rows, descend, from_row, is_plain
from riata.forest.sparse_rows import SparseWorkspace
from riata.forest.trees import Forest, Trees
from riata.runtime.threads import parallel_map, thread_count

BLOCK_CELLS = 1 << 20
FEW_CELLS = 1 << 16  # are coded sooner in full than as a sparse table
SPARSE_BLOCK_ROWS = 1 << 15


class TreeSubset(NamedTuple):
    """Trees, by number, and the rows that each predicts: trees × rows, or 0 × 0 for all."""

    trees: np.ndarray
    row_mask: np.ndarray = np.empty((0, 0), np.bool_)


def predict(forest: Forest, X: Any, n_jobs: int | None = None) -> np.ndarray:
    """The mean of the trees' values, rows × outputs, for a dense or sparse matrix."""
    sums, subset = np.zeros((X.shape[0], forest.trees.values.shape[1])), TreeSubset(np.arange(forest.size))
    _for_blocks(lambda rows, codes: add_trees(forest, subset, codes, sums[rows]), forest, X, n_jobs)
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
            add_trees(numbered, TreeSubset(np.array([tree])), codes, leaves[tree, rows])

    _for_blocks(visit, forest, X, n_jobs)
    return leaves[:, :, 0].T.astype(np.int64) - forest.trees.starts[:-1]


def _for_blocks(visit: Callable[[slice, Codes], object], forest: Forest, X: Any, n_jobs: int | None) -> None:
    """Code the rows a block at a time, and call `visit` with each block's place and codes."""
    rows, columns = X.shape[0], len(forest.columns)
    size, as_sparse = max(1, min(BLOCK_ROWS, BLOCK_CELLS // columns)), False
    if not isinstance(X, np.ndarray):
        X = forest.select(X)
        if rows * columns <= FEW_CELLS:
            X = X.toarray()
        else:
            X = X.tocsr()
            as_sparse = X.nnz <= SPARSE_SHARE * rows * columns and not forest.bins.categorical.any()
    if as_sparse:
        size = max(size, min(SPARSE_BLOCK_ROWS, ceil(rows / thread_count(n_jobs))))

    def code_and_visit(start: int) -> None:
        block = slice(start, min(start + size, rows))
        part = X if rows <= size else X[block]
        if as_sparse:
            codes = encode_sparse(part, forest.bins)
        else:
            codes = Codes.empty(block.stop - start, forest.bins)
            encode_rows(forest.select(part), forest.bins, codes)
        visit(block, codes)

    if rows <= size:
        code_and_visit(0)
    else:
        parallel_map(code_and_visit, range(0, rows, size), n_jobs)


def add_trees(forest: Forest, subset: TreeSubset, codes: Codes, sums: np.ndarray) -> np.ndarray:
    """Add the subset's predictions to `sums`, rows × outputs, and return it. `codes` are of the forest's columns."""
    sparse_work, buffers = SparseWorkspace.of(codes), TraversalBuffers.of(codes, len(sums))
    _add_trees(forest.bins, forest.trees, subset, codes.without_nonzeros(), sparse_work, buffers, sums)
    return sums


def out_of_bag(forest: Forest, codes: Codes, oob_mask: np.ndarray) -> np.ndarray:
    """Each row's mean over the trees that never saw it, or NaN if all did."""
    sums = np.zeros((oob_mask.shape[1], forest.trees.values.shape[1]))
    with np.errstate(invalid="ignore"):
        return (
            add_trees(forest, TreeSubset(np.arange(forest.size), oob_mask), codes, sums) / oob_mask.sum(axis=0)[:, None]
        )


def staged_out_of_bag(forest: Forest, codes: Codes, oob_mask: np.ndarray, n_jobs: int | None) -> Iterator[np.ndarray]:
    """The out-of-bag predictions of the first tree, the first two, and so on. Rows that all have seen get NaN."""
    shape = (oob_mask.shape[1], forest.trees.values.shape[1])
    sums, tree_counts = np.zeros(shape), np.zeros((shape[0], 1))
    step = max(thread_count(n_jobs), BLOCK_CELLS // sums.size)

    def predict_tree(tree: int) -> np.ndarray:
        return add_trees(forest, TreeSubset(np.array([tree]), oob_mask), codes, np.zeros(shape))

    for first in range(0, forest.size, step):
        trees = range(first, min(first + step, forest.size))
        for tree, addition in zip(trees, parallel_map(predict_tree, trees, n_jobs), strict=True):
            sums += addition
            tree_counts[:, 0] += oob_mask[tree]
            with np.errstate(invalid="ignore"):
                mean = sums / tree_counts
            yield mean


@entry
def _add_trees(
    bins: Bins,
    trees: Trees,
    subset: TreeSubset,
    codes: Codes,
    sparse_work: SparseWorkspace | None,
    buffers: TraversalBuffers,
    sums: np.ndarray,
) -> None:
    plain, step = is_plain(codes), block_rows(sparse_work)
    for first in range(0, len(sums), step):
        block = from_row(codes, first)
        count = size = min(step, len(sums) - first)
        for row in range(size):
            buffers.rows[row] = row
        for tree in subset.trees:
            if len(subset.row_mask):
                count = integer(0)
                for row in range(size):
                    buffers.rows[at(count)] = row
                    count += subset.row_mask[tree, at(first + row)]
            start = trees.starts[tree]
            nodes, levels = trees.nodes[start : trees.starts[tree + 1]], (bins.level_starts, trees.level_codes[tree])
            descend(nodes, block, sparse_work, plain, levels, buffers, count)
            values, totals = trees.values, sums[first:]
            if values.shape[1] == 2:  # one instruction adds both, and a loop would cost more than the sums
                for row in buffers.rows[:count]:
                    pair = load_pair(values, 2 * integer(trees.outcomes[at(start + buffers.leaves[row])]))
                    store_pair(totals, 2 * integer(row), load_pair(totals, 2 * integer(row)) + pair)
                continue
            for row in buffers.rows[:count]:
                outcome = trees.outcomes[at(start + buffers.leaves[row])]
                totals[row, 0] += values[outcome, 0]
                for output in range(1, values.shape[1]):
                    totals[row, output] += values[outcome, output]
