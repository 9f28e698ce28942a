"""What a forest predicts when some columns are shuffled or held fixed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from riata.forest.coding.binning import MISSING
from riata.forest.coding.codes import Codes, encode
from riata.forest.predicting.averaging import TreeSubset, add_trees
from riata.forest.trees import Forest, unpack
from riata.runtime.threads import parallel_map

Changes = Sequence[Callable[[np.ndarray], np.ndarray]]


class Perturber:
    """A forest and a coded table. With `oob_mask`, trees × rows, only trees that never saw a row predict it."""

    def __init__(self, forest: Forest, X: Any, oob_mask: np.ndarray | None = None, n_jobs: int | None = None) -> None:
        self.forest, self.n_jobs = forest, n_jobs
        self.codes = encode(forest.select(X), forest.bins, n_jobs)
        self.shape = (X.shape[0], forest.trees.values.shape[1])
        self.subset = (
            TreeSubset(np.arange(forest.size)) if oob_mask is None else TreeSubset(np.arange(forest.size), oob_mask)
        )
        self.tree_counts = np.full(X.shape[0], forest.size) if oob_mask is None else oob_mask.sum(axis=0)
        self.sums = self._sum_trees(self.subset.trees, self.codes)
        self.uses = _uses(forest)

    @property
    def out_of_bag(self) -> bool:
        return bool(len(self.subset.row_mask))

    @property
    def predictions(self) -> np.ndarray:
        return self._mean(self.sums)

    def map(
        self, measure: Callable[[Iterator[np.ndarray]], Any], tasks: Sequence[tuple[np.ndarray, Changes]]
    ) -> list[Any]:
        """For each task, which is some columns and ways to change their codes, measure the predictions after each."""
        scratch = threading.local()

        def run(task: tuple[np.ndarray, Changes]) -> Any:
            if not hasattr(scratch, "codes"):
                scratch.codes = self.codes._replace(cells=self.codes.cells.copy())
            columns = self.forest.places(task[0])
            result = measure(self._changed(scratch.codes, columns, task[1]))
            scratch.codes.table[:, columns] = self.codes.table[:, columns]
            return result

        return parallel_map(run, tasks, self.n_jobs)

    def _changed(self, codes: Codes, columns: np.ndarray, changes: Changes) -> Iterator[np.ndarray]:
        trees = np.flatnonzero(self.uses[columns].any(axis=0))
        if 2 * len(trees) > self.forest.size:
            trees, others = self.subset.trees, np.zeros(self.shape)
        else:  # on a wide table few trees use a column, and the rest need not predict again
            others = self.sums - self._sum_trees(trees, self.codes)
        for change in changes:
            codes.table[:, columns] = change(self.codes.table[:, columns])
            yield self._mean(others + self._sum_trees(trees, codes))

    def _sum_trees(self, trees: np.ndarray, codes: Codes) -> np.ndarray:
        return add_trees(self.forest, self.subset._replace(trees=trees), codes, np.zeros(self.shape))

    def _mean(self, sums: np.ndarray) -> np.ndarray:
        return sums / np.maximum(self.tree_counts, 1)[:, None]


def _uses(forest: Forest) -> np.ndarray:
    """Columns × trees: which trees split on which column."""
    uses = np.zeros((len(forest.columns), forest.size), np.bool_)
    for tree, nodes in enumerate(np.split(forest.trees.nodes, forest.trees.starts[1:-1])):
        _, column, _, cut = unpack(nodes)
        uses[column[cut != MISSING], tree] = True
    return uses
