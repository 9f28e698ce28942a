"""Joining batches of trees that were grown from one binning, wherever they were grown, into a forest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from riata.forest.coding.binning import MISSING, Bins
from riata.forest.growing.grower import TreeBatch
from riata.forest.intrinsics import at, entry
from riata.forest.trees import Forest, Trees, pack_word, unpack_word
from riata.runtime.threads import parallel_map

THREADS_FROM = 1 << 18  # nodes


def join(batches: Sequence[TreeBatch], bins: Bins, values: np.ndarray, n_jobs: int | None = None) -> Forest:
    """`values` are the response's. The forest keeps only the cuts that its trees use."""
    parts = [batch.trees for batch in batches]
    node_starts = np.cumsum([0] + [len(part.nodes) for part in parts])
    value_starts = np.cumsum([0] + [len(part.values) for part in parts])
    n_jobs = n_jobs if node_starts[-1] >= THREADS_FROM else 1

    used = np.repeat(bins.categorical, np.diff(bins.starts))
    used[bins.starts[1:] - 1] = True
    parallel_map(lambda part: _mark_cuts(part.nodes, bins.starts, used), parts, n_jobs)
    kept = np.flatnonzero(used)
    sizes = np.diff(np.searchsorted(kept, bins.starts))
    joined = Bins.of(bins.cuts[kept], sizes, bins.categorical)
    renumbered = np.zeros(len(used), np.uint16)
    renumbered[kept] = np.arange(len(kept)) - np.repeat(joined.starts[:-1], sizes)

    trees = Trees(
        nodes=np.empty(node_starts[-1], np.int64),
        starts=np.concatenate([[0], *(part.starts[1:] + node_starts[i] for i, part in enumerate(parts))]),
        outcomes=np.empty(node_starts[-1], np.uint32),
        values=np.concatenate([values, *(part.values for part in parts)]),
        level_codes=np.concatenate([part.level_codes for part in parts]),
        weights=np.empty(node_starts[-1], np.float32),
    )

    def copy(i: int) -> None:
        _copy(parts[i], trees, node_starts[i], len(values), value_starts[i], bins.starts, renumbered)

    parallel_map(copy, range(len(parts)), n_jobs)
    return Forest.of(joined, trees)


@entry
def _mark_cuts(nodes: np.ndarray, starts: np.ndarray, used: np.ndarray) -> None:
    for word in nodes:
        _, column, _, cut = unpack_word(word)
        place = at(min(starts[column] + cut, starts[column + 1] - 1))
        if not used[place]:  # writing every time would make threads fight over the cache line
            used[place] = True


@entry
def _copy(
    part: Trees, whole: Trees, first: int, shared: int, first_value: int, starts: np.ndarray, renumbered: np.ndarray
) -> None:
    for i in range(len(part.nodes)):
        child, column, missing_left, cut = unpack_word(part.nodes[i])
        leaf = cut == MISSING
        cut = renumbered[at(starts[column] + cut * (1 - leaf))] | MISSING * leaf
        whole.nodes[at(first + i)] = pack_word(child, column, missing_left, cut)
        whole.outcomes[at(first + i)] = part.outcomes[i] + first_value * (part.outcomes[i] >= shared)
        whole.weights[at(first + i)] = part.weights[i]
