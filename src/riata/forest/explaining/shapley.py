"""Exact path-dependent Shapley values (Lundberg et al., 2020), by quadrature (Wettenstein, Mitchell and Yu, 2026).

Let each column be known with chance t. A row follows the splits on known columns, and elsewhere goes both ways, in the
shares of the node weights. A Shapley value is the integral, over t from 0 to 1, of what knowing its column adds.

Along a path, a column's `gain` is the factor by which knowing it changes the chance of taking that path: one over the
product of its splits' shares, or 0 if the row leaves the path at any of them. So the chance is the product of all
shares, times `1 + t (gain - 1)` for each column. That is a polynomial, which Gauss-Legendre points integrate exactly.
"""

from __future__ import annotations

from functools import cache
from itertools import pairwise
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from riata.errors import InputError
from riata.forest.coding.binning import MISSING
from riata.forest.coding.codes import Codes, encode_rows
from riata.forest.intrinsics import WIDTH, at, entry, inlined, integer, load, store
from riata.forest.trees import Forest, Trees, goes_right, tree_code, unpack_word
from riata.language import Message
from riata.runtime.threads import parallel_map
from riata.runtime.vectors import aligned_empty

BLOCK_ROWS = 2 * WIDTH
PAUSE_NODES = 1 << 17  # before a kernel returns to Python, where Ctrl-C is noticed


class _Rule(NamedTuple):
    """Gauss-Legendre rules on (0, 1). Tree k has `counts[k]` points, from `starts[k]` on."""

    points: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    counts: np.ndarray


class _Workspace(NamedTuple):
    """The last axis of the arrays of rows is `WIDTH` long. A depth is a place on the path to the current node."""

    constants: np.ndarray  # by node: the value of all leaves under it, or NaN if they differ
    path: np.ndarray  # by depth: the node, and the side to take next
    scalars: np.ndarray  # by depth: the product of all shares, and the column's gain above the node
    inverses: np.ndarray  # depths × points: 1 / (1 + t (that gain - 1))
    gains: np.ndarray  # by column: for a row that has kept to the path
    row_gains: np.ndarray  # columns × rows
    steps: np.ndarray  # depths × 3 × rows: the column's gain above the node, and its change on going left and right
    above: np.ndarray  # depths × points × rows: the product of the factors from the root
    below: np.ndarray  # depths × 2 × points × rows: each child's expected value, over the factors down to it

    @classmethod
    def of(cls, nodes: int, depth: int, points: int, columns: int) -> _Workspace:
        return cls(
            constants=np.empty(nodes),
            path=np.empty((depth, 2), np.int64),
            scalars=np.empty((depth, 2)),
            inverses=np.empty((depth, points)),
            gains=np.ones(columns),
            row_gains=_ones(columns),
            steps=_ones(3 * depth),
            above=_ones(depth * points),
            below=_ones(2 * depth * points),
        )


def _ones(vectors: int) -> np.ndarray:
    cells = aligned_empty(vectors * WIDTH)
    cells.fill(1.0)
    return cells


def shapley_values(forest: Forest, X: Any, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The values, rows × columns × outputs, and the outputs' base values. Together they add up to `predict`."""
    trees, columns, outputs = forest.trees, len(forest.columns), forest.trees.values.shape[1]
    if not len(trees.weights):
        raise InputError(
            Message(
                "This forest was saved by an earlier riata, without the node weights that explanations need. "
                "It still predicts. To explain it, fit it again."
            )
        )
    sizes, shapes, base = np.diff(trees.starts), np.zeros((forest.size, 2), np.int64), np.zeros(outputs)
    _measure(trees, np.empty((sizes.max(), 4), np.int64), np.empty(sizes.max()), shapes, base)
    rule = _rule(shapes[:, 1])
    pauses = np.unique(np.searchsorted(trees.starts[:-1], [*range(0, len(trees.nodes), PAUSE_NODES), len(trees.nodes)]))
    # Shares of classes add up to 1, so the first's values follow from the others'.
    implied = int(outputs > 1 and np.ptp(trees.values @ np.ones(outputs)) < 1e-12)
    X = X if isinstance(X, np.ndarray) else X.tocsr()
    values = np.zeros((*X.shape, outputs))

    def explain_block(first: int) -> None:
        block = forest.select(X[first : first + BLOCK_ROWS])
        rows = ceil(block.shape[0] / WIDTH) * WIDTH
        codes = Codes(np.zeros(columns * rows, np.uint16), 1, rows, ~forest.bins.categorical)
        encode_rows(block, forest.bins, codes)
        work = _Workspace.of(sizes.max(), shapes[:, 0].max() + 1, rule.counts.max(), columns)
        sums = np.zeros((outputs, columns * rows))
        for output in range(implied, outputs):
            for start, stop in pairwise(pauses):
                _add_trees(trees, forest.bins.level_starts, start, stop, output, rule, codes, work, sums[output])
        if implied:
            sums[0] -= sums.sum(axis=0)
        by_row = sums.reshape(outputs, columns, rows).T[: block.shape[0]]
        values[first : first + BLOCK_ROWS, forest.columns] = by_row / forest.size

    parallel_map(explain_block, range(0, X.shape[0], BLOCK_ROWS), n_jobs)
    return values, base / forest.size


def point_count(columns: int) -> int:
    """For paths on so many distinct columns. Half as many are exact.

    With n points the relative error is at most about exp(-2 n² / columns), so on long paths fewer reach rounding.
    """
    return max(1, ceil(min(columns / 2, 4.5 * sqrt(columns))))


@cache
def _gauss_legendre(count: int) -> np.ndarray:
    points, weights = leggauss(count)
    return np.array([points + 1, weights]) / 2


def _rule(distinct_columns: np.ndarray) -> _Rule:
    counts, which = np.unique([point_count(columns) for columns in distinct_columns.tolist()], return_inverse=True)
    points, weights = np.hstack([_gauss_legendre(count) for count in counts.tolist()])
    return _Rule(points, weights, (np.cumsum(counts) - counts)[which], counts[which])


@inlined
def _share(weights: np.ndarray, left: int, side: int) -> float:
    return weights[at(left + side)] / (np.float64(weights[at(left)]) + weights[at(left + 1)])


@entry
def _measure(trees: Trees, links: np.ndarray, shares: np.ndarray, shapes: np.ndarray, base: np.ndarray) -> None:
    """Find each tree's depth and the most distinct columns on a path, and add its expected outputs to `base`.

    A node's `links` are its parent, its parent's column, its depth and the distinct columns above it.
    """
    for tree in range(len(shapes)):
        start = trees.starts[tree]
        links[0, 2], links[0, 3], shares[0] = 0, 0, 1.0
        for node in range(trees.starts[tree + 1] - start):
            child, column, _, cut = unpack_word(trees.nodes[at(start + node)])
            if cut == MISSING:
                for output in range(len(base)):
                    base[output] += shares[node] * trees.values[trees.outcomes[at(start + node)], output]
                continue
            ancestor = node
            while ancestor and links[at(ancestor), 1] != column:
                ancestor = links[at(ancestor), 0]
            depth, distinct = links[node, 2] + 1, links[node, 3] + (ancestor == 0)
            shapes[tree, 0], shapes[tree, 1] = max(shapes[tree, 0], depth), max(shapes[tree, 1], distinct)
            for side in range(2):
                own = at(child + side)
                links[own, 0], links[own, 1], links[own, 2], links[own, 3] = node, column, depth, distinct
                shares[own] = shares[node] * _share(trees.weights, start + child, side)


@entry
def _add_trees(
    trees: Trees,
    level_starts: np.ndarray,
    first_tree: int,
    last_tree: int,
    output: int,
    rule: _Rule,
    codes: Codes,
    work: _Workspace,
    sums: np.ndarray,
) -> None:
    """Add some trees' values for one output to `sums`, which is laid out like the codes."""
    for tree in range(first_tree, last_tree):
        start, stop = trees.starts[tree], trees.starts[tree + 1]
        nodes, weights = trees.nodes[start:stop], trees.weights[start:stop]
        own = slice(rule.starts[tree], rule.starts[tree] + rule.counts[tree])
        points, point_weights = rule.points[own], rule.weights[own]
        _find_constants(nodes, trees.outcomes[start:stop], trees.values, output, work.constants)
        for row in range(0, codes.column_step if np.isnan(work.constants[0]) else 0, WIDTH):
            depth = integer(0)
            work.path[0, 0], work.path[0, 1], work.scalars[0, 0] = 0, 0, 1.0
            while depth >= 0:
                frame = work.path[at(depth)]
                child, column, missing_left, cut = unpack_word(nodes[at(frame[0])])
                side, cell = frame[1], column * codes.column_step + row
                if side == 0:
                    cells, level_start = codes.cells[cell:], level_starts[at(column)]
                    for k in range(WIDTH):
                        code = tree_code(integer(cells[k]), level_start, trees.level_codes[tree])
                        work.steps[at((3 * depth + 2) * WIDTH + k)] = goes_right(code, missing_left, cut)
                    _arrive(work, depth, column, _share(weights, child, 0), _share(weights, child, 1), points)
                while side < 2 and not np.isnan(work.constants[at(child + side)]):
                    side += 1
                if side < 2:
                    frame[1] = side + 1
                    _descend(work, depth, side, column, _share(weights, child, side), points)
                    depth += 1
                    work.path[at(depth), 0], work.path[at(depth), 1] = child + side, 0
                else:
                    total = _ascend(work, depth, column, child, weights, points, point_weights)
                    store(sums, cell, load(sums, cell) + total)
                    depth -= 1


@inlined
def _find_constants(
    nodes: np.ndarray, outcomes: np.ndarray, values: np.ndarray, output: int, constants: np.ndarray
) -> None:
    """A subtree whose leaves are alike counts as a leaf. For one class among many, that is most of a tree."""
    for node in range(len(nodes) - 1, -1, -1):
        child, _, _, cut = unpack_word(nodes[at(node)])
        if cut == MISSING:
            constants[at(node)] = values[outcomes[at(node)], output]
        else:
            constants[at(node)] = constants[at(child)] if constants[at(child)] == constants[at(child + 1)] else np.nan


@inlined
def _arrive(work: _Workspace, depth: int, column: int, left: float, right: float, points: np.ndarray) -> None:
    """Note how the split changes each row's gain. The last of its `steps` comes as 1 for the rows that go right."""
    gain = work.scalars[at(depth), 1] = work.gains[at(column)]
    for k in range(len(points)):
        work.inverses[at(depth), k] = 1 / (1 + points[k] * (gain - 1))
    place = 3 * depth * WIDTH
    gains, to_right = load(work.row_gains, column * WIDTH), load(work.steps, place + 2 * WIDTH)
    store(work.steps, place, gains)
    store(work.steps, place + WIDTH, gains * ((1.0 - to_right) * (1 / left) - 1.0))
    store(work.steps, place + 2 * WIDTH, gains * (to_right * (1 / right) - 1.0))


@inlined
def _descend(work: _Workspace, depth: int, side: int, column: int, share: float, points: np.ndarray) -> None:
    step = load(work.steps, (3 * depth + 1 + side) * WIDTH)
    store(work.row_gains, column * WIDTH, load(work.steps, 3 * depth * WIDTH) + step)
    work.gains[at(column)] = work.scalars[at(depth), 1] / share
    work.scalars[at(depth + 1), 0] = work.scalars[at(depth), 0] * share
    size = work.inverses.shape[1] * WIDTH
    for k in range(len(points)):
        place = depth * size + k * WIDTH
        factor = step * (points[k] * work.inverses[at(depth), k]) + 1.0
        store(work.above, place + size, load(work.above, place) * factor)


@inlined
def _ascend(
    work: _Workspace,
    depth: int,
    column: int,
    child: int,
    weights: np.ndarray,
    points: np.ndarray,
    point_weights: np.ndarray,
) -> Any:
    """Combine the children's expected values into the node's, and return what its split adds to its column's values."""
    size = work.inverses.shape[1] * WIDTH
    left, left_stride = _expected(work, depth, child, 0, weights, size)
    right, right_stride = _expected(work, depth, child, 1, weights, size)
    own = (2 * depth + (work.path[at(depth - 1), 1] - 1 if depth else 0)) * size
    left_step, right_step = load(work.steps, (3 * depth + 1) * WIDTH), load(work.steps, (3 * depth + 2) * WIDTH)
    total = left_step * 0.0
    for k in range(len(points)):
        inverse = work.inverses[at(depth), k]
        on_left, on_right = load(work.below, left + k * left_stride), load(work.below, right + k * right_stride)
        change = (left_step * on_left + right_step * on_right) * inverse
        store(work.below, own + k * WIDTH, on_left + on_right + change * points[k])
        total = total + change * load(work.above, depth * size + k * WIDTH) * (point_weights[k] * inverse)
    store(work.row_gains, column * WIDTH, load(work.steps, 3 * depth * WIDTH))
    work.gains[at(column)] = work.scalars[at(depth), 1]
    return total


@inlined
def _expected(work: _Workspace, depth: int, child: int, side: int, weights: np.ndarray, size: int) -> tuple[int, int]:
    """Where a child's expected values start in `below`, and their stride. A leaf's is the same at every point."""
    place, constant = (2 * (depth + 1) + side) * size, work.constants[at(child + side)]
    if np.isnan(constant):
        return place, WIDTH
    store(work.below, place, constant * work.scalars[at(depth), 0] * _share(weights, child, side))
    return place, 0
