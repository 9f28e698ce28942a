"""Subsamples of a table that is read a batch at a time, and trees grown on them.

Each row draws a key in [0, 1) from its position alone. A subsample is the rows whose keys lie in one interval, and so
an even sample of the whole table however that is sorted or cut. One binning codes all subsamples, and each tree
bootstraps one of them. A table no longer than a subsample gives the forest that it would give in memory.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from riata.blocks.lazy import with_names
from riata.blocks.running import Task, run_tasks
from riata.blocks.source import Batch, Source
from riata.errors import InputError
from riata.forest.coding.binning import MISSING, Bins
from riata.forest.coding.codes import Codes, encode
from riata.forest.growing.grower import TreeBatch, grow
from riata.forest.growing.response import Response
from riata.forest.growing.training import TrainingSet, TreeParameters
from riata.models import inputs
from riata.models.forest.inputs import as_pandas, read_rows
from riata.models.frames import is_frame

SUBSAMPLE_ROWS = 1 << 17
_SUBSAMPLE_CELLS = 1 << 24  # of the first subsample, which is held as numbers to find the bins
_CODED_CELLS = 1 << 26  # of all subsamples together, at two bytes each
_CODED_ROWS = 1 << 21
_TASK_TREES = 5


class ReadsTargets(Protocol):
    """A kind of forest."""

    def _read_y(self, y: Any, rows: int, start: int = 0) -> np.ndarray: ...

    def _target_levels(self, y: np.ndarray) -> np.ndarray: ...


class Plan(NamedTuple):
    """Evenly spaced intervals of keys, each of length `fraction`. They wrap round at 1, and may overlap."""

    seed: int
    fraction: float
    subsamples: int

    def holds(self, keys: np.ndarray, subsample: int) -> np.ndarray:
        return (keys - subsample / self.subsamples) % 1 < self.fraction


class Sample(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray
    keys: np.ndarray


class Subsamples(NamedTuple):
    """The coded rows of all subsamples."""

    plan: Plan
    keys: np.ndarray
    table: list[np.ndarray] | Codes  # runs of rows, or the nonzeros of a single sparse subsample
    bins: Bins
    response: Response

    @classmethod
    def single(cls, plan: Plan, keys: np.ndarray, training: TrainingSet) -> Subsamples:
        codes = training.codes
        return cls(plan, keys, [codes.table] if codes.nonzeros is None else codes, training.bins, training.response)


def plan_subsamples(source: Source, n_estimators: int, max_samples: float | None, seed: int) -> Plan:
    if not source.rows:
        raise InputError("X has no rows.")
    first = source.first().X
    width, asked = first.shape[1], int(max_samples) if isinstance(max_samples, Integral) else 1
    mostly_zeros = sparse.issparse(first) and 10 * first.nnz < first.shape[0] * width
    if mostly_zeros and width * SUBSAMPLE_ROWS > _SUBSAMPLE_CELLS:
        # One subsample can be held as its nonzeros, so width does not shrink it.
        size = max(asked, min(SUBSAMPLE_ROWS, _SUBSAMPLE_CELLS * first.shape[0] // (first.nnz or 1)))
        return Plan(seed, min(size / source.rows, 1.0), 1)
    size = min(source.rows, max(asked, min(SUBSAMPLE_ROWS, _SUBSAMPLE_CELLS // width)))
    affordable = max(1, min(_CODED_CELLS // width, _CODED_ROWS) // size)
    return Plan(seed, size / source.rows, min(ceil(source.rows / size), n_estimators, affordable))


def read_first(model: ReadsTargets, source: Source, plan: Plan) -> tuple[Sample, np.ndarray]:
    """One pass for the first subsample, and for the target's levels in all rows."""
    sample, levels = _read(model, source, plan._replace(subsamples=1), None)
    return sample._replace(X=_stacked(sample.X)), levels


def read_coded(model: ReadsTargets, source: Source, plan: Plan, bins: Bins) -> Sample:
    """One pass for all subsamples. X stays in runs of rows, as stacking them would double the largest thing held."""
    return _read(model, source, plan, partial(_coded, model, bins))[0]


def _read(model: ReadsTargets, source: Source, plan: Plan, code: Callable[..., Any] | None) -> tuple[Sample, Any]:
    parts = source.reduce(partial(_sample_batch, model, plan, source.names, code), operator.add)
    samples, levels = zip(*parts, strict=True)
    X, *others = zip(*samples, strict=True)
    return Sample(list(X), *map(np.concatenate, others)), np.unique(np.concatenate(levels))


def _sample_batch(
    model: ReadsTargets, plan: Plan, names: Any, code: Callable[..., Any] | None, batch: Batch
) -> list[tuple[Sample, np.ndarray]]:
    count = batch.X.shape[0]
    y = model._read_y(batch.y, count, batch.start)
    weights = inputs.as_some_weights(batch.weights, count, batch.start)
    keys = (batch.draws(plan.seed) >> np.uint64(11)) * 2.0**-53
    rows = np.flatnonzero(keys % (1 / plan.subsamples) < plan.fraction)
    frame = as_pandas(batch.X)
    X = with_names(batch.X[rows], names) if frame is None else frame.iloc[rows]
    return [(Sample(code(X) if code else X, y[rows], weights[rows], keys[rows]), model._target_levels(y))]


def _stacked(parts: list[Any]) -> Any:
    if len(widths := {part.shape[1:] for part in parts}) > 1:
        raise InputError(f"The batches of X have different numbers of columns: {sorted(width[0] for width in widths)}.")
    if is_frame(parts[0]):
        import pandas as pd

        if any(not part.columns.equals(parts[0].columns) for part in parts):
            raise InputError("The batches of X have different columns.")
        return pd.concat(parts, ignore_index=True)
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def _coded(model: Any, bins: Bins, X: Any) -> np.ndarray:
    return encode(read_rows(model, X), bins).table if X.shape[0] else np.empty(X.shape, np.uint16)


def rows_in(runs: list[np.ndarray], chosen: np.ndarray) -> list[np.ndarray]:
    if chosen.all():
        return runs
    masks = np.split(chosen, np.cumsum([len(run) for run in runs])[:-1])
    return [run[mask] for run, mask in zip(runs, masks, strict=True)]


def grow_subsamples(
    subsamples: Subsamples, parameters: TreeParameters, seeds: np.ndarray, progress: Any
) -> list[TreeBatch]:
    """Share the trees evenly among the subsamples that have rows."""
    plan = subsamples.plan
    numbers = [number for number in range(plan.subsamples) if plan.holds(subsamples.keys, number).any()]
    tasks = [
        Task(partial(_grow_subsample, number, parameters, own[first : first + _TASK_TREES]), {})
        for number, own in zip(numbers, np.array_split(seeds, len(numbers)), strict=True)
        for first in range(0, len(own), _TASK_TREES)
    ]
    return run_tasks(tasks, subsamples, operator.add, progress)


def _grow_subsample(
    number: int, parameters: TreeParameters, seeds: np.ndarray, subsamples: Subsamples
) -> list[TreeBatch]:
    """Everything is copied, as arrays that came from another machine may be read-only."""
    plan, keys, table, bins, response = subsamples
    chosen = plan.holds(keys, number)
    rows = np.flatnonzero(chosen)
    if isinstance(table, Codes):
        codes = deepcopy(table)
    else:
        codes = Codes.empty(len(rows), bins, by_column=1 < len(rows) < table[0].shape[1])
        np.concatenate(rows_in(table, chosen), out=codes.table)
        codes.plain[(codes.table == MISSING).any(axis=0)] = False
    return grow(TrainingSet(Bins(*map(np.array, bins)), codes, response.take(rows), parameters), seeds)
