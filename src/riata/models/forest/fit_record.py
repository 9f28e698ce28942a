"""What a forest remembers of its fit, though it keeps no rows: enough to draw its bags again, and to add trees."""

from __future__ import annotations

import hashlib
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riata.forest.growing.grower import TreeBatch
from riata.forest.growing.response import Response
from riata.forest.growing.training import TrainingSet


class FitRecord(NamedTuple):
    fingerprint: bytes
    seeds: np.ndarray
    draws: int
    # Only for a warm start, as they more than double the memory:
    batches: tuple[TreeBatch, ...] = ()
    coding: tuple[np.ndarray, ...] = ()  # the bins and values that the batches' cuts and outcomes index

    def resume(self, X: Any, training: TrainingSet, seeds: np.ndarray) -> tuple[np.ndarray, list[TreeBatch]]:
        """The seeds of the larger forest, and its batches so far. Trees that were not kept grow again from theirs."""
        if len(seeds) < len(self.seeds):
            raise ValueError(f"With warm_start=True, n_estimators cannot fall from {len(self.seeds)} to {len(seeds)}.")
        same = self.fingerprint == fingerprint(X, training.response) and self.draws == training.parameters.draws
        if not same or not all(map(np.array_equal, self.coding, coding_of(training))):
            raise ValueError(
                "warm_start=True adds trees for the same X, y, weights and max_samples. Set it to False to fit anew, "
                "or give fit a riata.blocks.Source to learn from many batches."
            )
        if len(seeds) == len(self.seeds):
            warnings.warn("With warm_start=True, no tree is added unless n_estimators is raised.", stacklevel=4)
        return np.concatenate([self.seeds, seeds[len(self.seeds) :]]), list(self.batches)


def coding_of(training: TrainingSet) -> tuple[np.ndarray, ...]:
    return (*training.bins, training.response.values)


def fingerprint(X: Any, response: Response) -> bytes:
    """Enough to recognise the training rows, in their order, without keeping them."""
    sample = X[:: max(1, X.shape[0] // 16), :: max(1, X.shape[1] // 256)]
    cells = np.nan_to_num(sample.toarray() if sparse.issparse(sample) else sample).astype(np.float64) + 0.0
    return hashlib.sha256(b"".join(part.tobytes() for part in (cells, response.labels, response.weights))).digest()
