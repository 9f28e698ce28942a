"""Growing trees, for every kind of response (Breiman, 2001)."""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.growing.importance import add_impurity_decrease
from riata.forest.growing.sampling import balance_bag, draw_bag, order_levels
from riata.forest.growing.splitting import find_split
from riata.forest.growing.training import TrainingSet
from riata.forest.growing.workspace import AHEAD, UNCACHED, Workspace
from riata.forest.intrinsics import at, entry, inlined, integer, load_pair, store_pair
from riata.forest.sparse_rows import SparseWorkspace, index_rows, partition_sparse
from riata.forest.trees import LEAST_WEIGHT, Node, Split, Trees, goes_right, pack_word, tree_code
from riata.runtime.intrinsics import prefetch
from riata.runtime.threads import parallel_map

BATCH_ROWS, BATCH_TREES = 1 << 13, 25  # small trees are grown several to a task, to spread its cost
PAUSE_CELLS = 1 << 24  # cells read before a kernel returns to Python, where Ctrl-C is noticed
NARROW_FROM = 16  # smaller nodes gain too little from narrower bounds to pay for restoring them


class TreeBatch(NamedTuple):
    """Some trees of a forest. Their outcomes count the response's values first, and then their own."""

    trees: Trees
    gains: np.ndarray  # 2 × columns: the fall in impurity, in the bag and out of it, summed over the trees


def grow(training: TrainingSet, seeds: np.ndarray, n_jobs: int | None = None) -> list[TreeBatch]:
    """Grow one tree for each uint64 seed. A tree depends on nothing but the training data and its seed."""
    rows, outputs = len(training.response.labels), training.response.values.shape[1]
    size = min(BATCH_TREES, max(1, BATCH_ROWS // rows))
    dense_part = training._replace(codes=training.codes.without_nonzeros())
    scratch = threading.local()

    def grow_batch(seeds: np.ndarray) -> TreeBatch:
        if not hasattr(scratch, "work"):
            scratch.work, scratch.sparse_work = Workspace.of(training), SparseWorkspace.of(training.codes)
            scratch.trees = Trees(
                nodes=np.empty(size * 2 * rows, np.int64),
                starts=np.zeros(size + 1, np.int64),
                outcomes=np.empty(size * 2 * rows, np.uint32),
                values=np.empty((size * rows // 2 + 1, outputs)),
                level_codes=np.empty((size, training.bins.level_count), np.uint16),
                weights=np.empty(size * 2 * rows, np.float32),
            )
        trees, gains = scratch.trees, np.zeros((2, len(training.codes.plain)))
        progress = np.zeros(4, np.int64)
        while progress[0] < len(seeds):
            _grow(
                dense_part,
                scratch.work,
                scratch.sparse_work,
                seeds,
                TreeBatch(trees, gains),
                progress,
                training.classes,
            )
        nodes = trees.starts[len(seeds)]
        lengths = (nodes, len(seeds) + 1, nodes, progress[3], len(seeds), nodes)
        return TreeBatch(Trees(*(array[:length].copy() for array, length in zip(trees, lengths, strict=True))), gains)

    return parallel_map(grow_batch, [seeds[start : start + size] for start in range(0, len(seeds), size)], n_jobs)


@entry
def _grow(
    training: TrainingSet,
    work: Workspace,
    sparse_work: SparseWorkspace | None,
    seeds: np.ndarray,
    batch: TreeBatch,
    progress: np.ndarray,
    classes: int | None,
) -> None:
    """Grow for a while, depth first. `progress` counts finished trees, waiting nodes, nodes and impure leaves."""
    trees, parameters = batch.trees, training.parameters
    tree, waiting, node_count, impure = progress[0], progress[1], progress[2], progress[3]
    cells_read = 0
    while tree < len(seeds) and cells_read < PAUSE_CELLS:
        nodes, outcomes = trees.nodes[trees.starts[tree] :], trees.outcomes[trees.starts[tree] :]
        level_codes = trees.level_codes[tree]
        if not waiting:
            size = _start_tree(training, work, sparse_work, seeds[tree], level_codes, classes)
            waiting = _push(work, 0, Node(0, 0, size), 0, 0, integer(work.bounds[0, 0]), integer(work.bounds[0, 1]))
            node_count = 1
        while waiting and cells_read < PAUSE_CELLS:
            waiting -= 1
            node, depth = _pop(work, waiting)
            if not node.size:
                continue
            pure, scale = _tally(work, node, classes)
            trees.weights[at(trees.starts[tree] + node.number)] = work.tallies[at(node.number), 0] + LEAST_WEIGHT
            column, cut, missing_left = -1, 0, 0
            if not pure and depth < parameters.max_depth and node.size >= parameters.min_samples_split:
                column, cut, missing_left = find_split(training, work, sparse_work, level_codes, node, scale, classes)
                cells_read += node.size + _column_cost(sparse_work, node) * parameters.max_features
            if column < 0:
                nodes[at(node.number)] = pack_word(node.number, 0, 0, MISSING)
                outcomes[at(node.number)] = _label(training, work, node.start)
                if not pure:
                    outcomes[at(node.number)] = len(training.response.values) + impure
                    _average(training, work, node, trees.values[impure])
                    impure += 1
                continue
            split = (column, max(missing_left, 0), cut)
            start, size = _partition(training, work, sparse_work, level_codes, node, split)
            if missing_left < 0:  # none here, so later ones follow the majority
                missing_left = integer(2 * size > node.size)
            nodes[at(node.number)], outcomes[at(node.number)] = pack_word(node_count, column, missing_left, cut), 0
            left, right = Node(node_count, start, size), Node(node_count + 1, start + size, node.size - size)
            waiting = _push_children(work, waiting, left, right, depth + 1, column, cut)
            node_count += 2
        if not waiting:
            add_impurity_decrease(training, work, sparse_work, nodes[:node_count], level_codes, batch.gains, classes)
            trees.starts[tree + 1] = trees.starts[tree] + node_count
            tree += 1
    progress[0], progress[1], progress[2], progress[3] = tree, waiting, node_count, impure


@inlined
def _start_tree(
    training: TrainingSet,
    work: Workspace,
    sparse_work: SparseWorkspace | None,
    seed: int,
    level_codes: np.ndarray,
    classes: int | None,
) -> int:
    """Set the workspace up for a new tree, and return how many distinct rows are in its bag."""
    bins, response = training.bins, training.response
    work.random[0] = seed
    draw_bag(work.random, response.weights, training.parameters.draws, work.bag)
    if training.parameters.balance:
        balance_bag(response.labels, work.bag, work.class_factors)
    size = integer(0)
    for row in range(len(work.bag)):
        weight = work.bag[row]
        work.offsets[at(size)] = row * training.codes.row_step
        work.pairs[at(2 * size)] = weight
        work.pairs[at(2 * size + 1)] = response.scores[row] * weight if classes is None else response.labels[row]
        size += weight > 0
    index_rows(sparse_work, work.offsets, size)
    for column in range(len(work.columns)):
        work.columns[column] = column
        work.bounds[column, 0], work.bounds[column, 1] = 0, bins.starts[column + 1] - bins.starts[column] - 1
        if bins.level_starts[column] >= 0:
            order_levels(training, work, size, column, level_codes)
    return size


@inlined
def _column_cost(sparse_work: SparseWorkspace | None, node: Node) -> int:
    """About how many cells of a column it takes to try it."""
    if sparse_work is None:
        return node.size
    return min(node.size, len(sparse_work.links) // len(sparse_work.heads) + 1)


@inlined
def _push_children(work: Workspace, waiting: int, left: Node, right: Node, depth: int, column: int, cut: int) -> int:
    low, high = integer(work.bounds[at(column), 0]), integer(work.bounds[at(column), 1])
    left_high, right_low = high, low
    if left.size + right.size >= NARROW_FROM and cut < high:
        waiting = _push(work, waiting, Node(0, 0, 0), 0, column, low, high)
        left_high, right_low = cut, cut + 1
    waiting = _push(work, waiting, right, depth, column, right_low, high)
    return _push(work, waiting, left, depth, column, low, left_high)


@inlined
def _push(work: Workspace, waiting: int, node: Node, depth: int, column: int, low: int, high: int) -> int:
    """Stack a node, with its bounds on its parent's column. A node of no rows only restores those bounds."""
    frame = work.stack[at(waiting)]
    frame[0], frame[1], frame[2], frame[3] = node.number, node.start, node.size, depth
    frame[4], frame[5], frame[6] = column, low, high
    return waiting + 1


@inlined
def _pop(work: Workspace, place: int) -> tuple[Node, int]:
    frame = work.stack[at(place)]
    work.bounds[frame[4], 0], work.bounds[frame[4], 1] = frame[5], frame[6]
    return Node(integer(frame[0]), integer(frame[1]), integer(frame[2])), integer(frame[3])


@inlined
def _label(training: TrainingSet, work: Workspace, i: int) -> np.uint32:
    return training.response.labels[work.offsets[at(i)] // np.uint32(training.codes.row_step)]


@inlined
def _tally(work: Workspace, node: Node, classes: int | None) -> tuple[bool, float]:
    """Record the node's tally. Say whether its rows have one target, but for rounding, and how large scores are."""
    tally = work.tallies[at(node.number)]
    if classes is not None:
        for place in range(classes + 1):
            tally[place] = 0.0
    first_weight, first = work.pairs[at(2 * node.start)], work.pairs[at(2 * node.start + 1)]
    weights = total = magnitude = 0.0
    pure = True
    for i in range(node.start, node.start + node.size):
        weight, second = work.pairs[at(2 * i)], work.pairs[at(2 * i + 1)]
        weights += weight
        if classes is None:
            total += second
            magnitude += abs(second)
            pure &= abs(second * first_weight - first * weight) <= 1e-15 * abs(first * weight)
        else:
            tally[at(second + 1)] += weight
            pure &= second == first
    tally[0] = weights
    if classes is None:
        tally[1] = total
    return pure, magnitude / weights if classes is None else 1.0


@inlined
def _average(training: TrainingSet, work: Workspace, node: Node, value: np.ndarray) -> None:
    """What an impure leaf predicts."""
    response = training.response
    for output in range(len(value)):
        value[output] = 0.0
    for i in range(node.start, node.start + node.size):
        label = _label(training, work, i)
        share = work.pairs[at(2 * i)] / work.tallies[node.number, 0]
        if response.one_hot:
            value[label] += share
        else:
            for output in range(len(value)):
                value[output] += share * response.values[label, output]


@inlined
def _partition(
    training: TrainingSet,
    work: Workspace,
    sparse_work: SparseWorkspace | None,
    level_codes: np.ndarray,
    node: Node,
    split: Split,
) -> tuple[int, int]:
    """Put the node's rows that go left before the others. Return where they start, and their count."""
    if sparse_work is not None:
        return node.start, partition_sparse(sparse_work, work.offsets, work.pairs, node, split)
    column, missing_left, cut = split
    codes, offsets, pairs = training.codes, work.offsets, work.pairs
    first, level_start = column * codes.column_step, training.bins.level_starts[at(column)]
    plain, half = codes.plain[at(column)], len(work.bag)
    start = node.start + (half if node.start < half else -half)  # in the other half of the workspace
    left, right = start, start + node.size - 1
    for i in range(node.start, node.start + node.size):
        offset = offsets[at(i)]
        code = integer(codes.cells[at(first + offset)])
        if node.size > UNCACHED:
            prefetch(codes.cells, first + offsets[at(i + AHEAD)])
        side = integer(
            code > cut if plain else goes_right(tree_code(code, level_start, level_codes), missing_left, cut)
        )
        # Writing to both ends needs no branch; the wrong copy is overwritten later.
        offsets[at(left)] = offsets[at(right)] = offset
        pair = load_pair(pairs, 2 * i)
        store_pair(pairs, 2 * left, pair)
        store_pair(pairs, 2 * right, pair)
        left += 1 - side
        right -= side
    return start, left - start
