"""Survival curves from a forest: Kaplan-Meier on all the spells in a row's leaves (after Hothorn et al., 2004).

A mean of the leaves' own curves would be too high, as the curve of a few rows stays flat after the last is censored.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.forest.intrinsics import at, entry
from riata.forest.predicting.averaging import find_leaves
from riata.forest.survival.leaves import LeafTimes
from riata.forest.trees import Forest
from riata.runtime.threads import parallel_map

BLOCK_LEAVES = 1 << 18  # rows × trees in one task


def predict_survival(
    forest: Forest,
    leaf_times: LeafTimes,
    X: Any,
    times: np.ndarray,
    oob_mask: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Rows × times. With `oob_mask`, trees × rows, only those trees predict a row, and without any it gets NaN."""
    X = X if isinstance(X, np.ndarray) else X.tocsr()
    steps = np.searchsorted(leaf_times.times, times, side="right")
    survival, size = np.empty((X.shape[0], len(times))), max(1, BLOCK_LEAVES // forest.size)

    def predict_block(first: int) -> None:
        rows = slice(first, first + size)
        nodes = find_leaves(forest, X[rows], n_jobs=1) + forest.trees.starts[:-1]
        leaves = forest.trees.outcomes[nodes].astype(np.int64, order="C")
        if oob_mask is not None:
            leaves[~oob_mask[:, rows].T] = -1
        _kaplan_meier(leaf_times, leaves, steps, np.empty((3, len(leaf_times.times) + 1)), survival[rows])

    parallel_map(predict_block, range(0, X.shape[0], size), n_jobs)
    if oob_mask is not None:
        survival[~oob_mask.any(axis=0)] = np.nan
    return survival


@entry
def _kaplan_meier(
    leaf_times: LeafTimes, leaves: np.ndarray, steps: np.ndarray, work: np.ndarray, survival: np.ndarray
) -> None:
    """`leaves` is rows × trees, with -1 for a tree to skip. Place k of the work is for the kth time, from 1."""
    spells, leaving, events, curve = leaf_times.spells, work[0], work[1], work[2]
    for row in range(len(leaves)):
        for step in range(len(curve)):
            leaving[step] = events[step] = 0.0
        for leaf in leaves[row]:
            if leaf < 0:
                continue
            for spell in range(at(leaf_times.starts[leaf]), at(leaf_times.starts[leaf + 1])):
                weight = spells.weights[spell]
                leaving[spells.exits[spell]] += weight
                events[spells.exits[spell]] += weight * spells.events[spell]
                if spells.entries[spell]:
                    leaving[spells.entries[spell]] -= weight
        at_risk = 0.0
        for step in range(len(curve) - 1, 0, -1):
            at_risk += leaving[step]
            curve[step] = 1 - events[step] / max(at_risk, events[step]) if events[step] else 1.0
        curve[0] = 1.0
        for step in range(1, len(curve)):
            curve[step] *= curve[step - 1]
        for column in range(len(steps)):
            survival[row, column] = curve[steps[column]]
