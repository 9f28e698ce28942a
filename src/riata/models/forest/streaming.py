"""Forests on tables that are read a batch at a time.

Each row draws a place on a circle from its position alone. A pool is the rows on one arc, and so an even sample of the
whole table however that is sorted or cut. One binning codes all pools, and each tree bootstraps one of them.
A table no longer than a pool gives the forest that it would give in memory.
"""

from __future__ import annotations

import operator
from copy import deepcopy
from functools import partial
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

from riata.blocks.lazy import with_names
from riata.blocks.running import Task, run_tasks
from riata.blocks.source import Batch, Source
from riata.errors import InputError
from riata.forest.coding.binning import MISSING, Bins, find_bins
from riata.forest.coding.codes import Codes, encode, encode_compactly
from riata.forest.growing.grower import TreeBatch, grow
from riata.forest.growing.joining import join
from riata.forest.growing.training import Rules, Target, Training
from riata.models import inputs
from riata.models.forest.history import History, fingerprint
from riata.models.forest.inputs import read_rows
from riata.runtime.threads import limited_threads

POOL_ROWS = 1 << 17
_POOL_CELLS = 1 << 24  # of the first pool, which is held as numbers to find the bins
_CODED_CELLS = 1 << 26  # of all pools together, at two bytes each
_CODED_ROWS = 1 << 21
_TASK_TREES = 5


class Arcs(NamedTuple):
    """Evenly spaced on a circle of length 1."""

    seed: int
    length: float
    pools: int

    def holds(self, places: np.ndarray, arc: int) -> np.ndarray:
        return (places - arc / self.pools) % 1 < self.length


class Sample(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray
    places: np.ndarray


class Pools(NamedTuple):
    arcs: Arcs
    places: np.ndarray
    table: list[np.ndarray] | Codes  # the codes of all pools in runs of rows, or the entries of a single sparse one
    bins: Bins
    target: Target


def fit_source(model: Any, source: Source) -> None:
    with limited_threads(model.n_jobs):
        source, seeds = source.counted(), model._draw_seeds()
        arcs = _plan(model, source, int(seeds[0]))
        if model.oob_score and arcs.length < 1:
            raise InputError("This table is too long for oob_score. Hold some rows out, and score the forest on them.")
        first, classes = _gather(source, arcs._replace(pools=1), is_classifier(model))
        X, y, kept, weights = model._read(first.X, first.y, first.weights, classes)
        rules = model._rules(*X.shape)
        bins = find_bins(X, model.is_categorical_)
        if arcs.pools == 1:
            codes = encode_compactly(X, bins)
            table = [codes.table] if codes.entries is None else codes
            pools = Pools(arcs, first.places[kept], table, bins, model._target(y, weights))
        else:
            del first, X
            pools = _coded_pools(model, source, arcs, bins)
        target, groves = pools.target, _grow_pools(pools, rules, seeds, source.progress)
        del pools
        model.forest_ = join(groves, bins, target.values)
        model._set_importances(groves, rules)
        if arcs.length == 1:
            model._remember(History(fingerprint(X, target), seeds, rules.draws), X, y, target, kept)


def _plan(model: Any, source: Source, seed: int) -> Arcs:
    if not source.rows:
        raise InputError("X has no rows.")
    first = source.first().X
    width, asked = first.shape[1], int(model.max_samples) if isinstance(model.max_samples, Integral) else 1
    if sparse.issparse(first) and 10 * first.nnz < first.shape[0] * width > 0 and width * POOL_ROWS > _POOL_CELLS:
        # One pool can be held as its stored entries, so width does not shrink it.
        size = max(asked, min(POOL_ROWS, _POOL_CELLS * first.shape[0] // (first.nnz or 1)))
        return Arcs(seed, min(size / source.rows, 1.0), 1)
    size = min(source.rows, max(asked, min(POOL_ROWS, _POOL_CELLS // width)))
    affordable = max(1, min(_CODED_CELLS // width, _CODED_ROWS) // size)
    return Arcs(seed, size / source.rows, min(ceil(source.rows / size), model.n_estimators, affordable))


def _gather(source: Source, arcs: Arcs, classes: bool, code: Any = None) -> tuple[Sample, np.ndarray]:
    """One pass for the rows on any of the arcs, and for the classes of all rows.

    With `code`, X stays a list of the batches' rows, as stacking them would double the largest thing held.
    """
    parts = source.reduce(partial(_sample, arcs, classes, source.names, code), operator.add)
    samples, labels = zip(*parts, strict=True)
    X, *others = zip(*samples, strict=True)
    return Sample(list(X) if code else _stacked(X), *map(_stacked, others)), np.unique(np.concatenate(labels))


def _sample(arcs: Arcs, classes: bool, names: Any, code: Any, batch: Batch) -> list[tuple[Sample, np.ndarray]]:
    count = batch.X.shape[0]
    y = (inputs.as_labels if classes else inputs.as_vector)(batch.y, "y", count, batch.start)
    weights = inputs.as_some_weights(batch.weights, count, batch.start)
    places = (batch.draws(arcs.seed) >> np.uint64(11)) * 2.0**-53
    rows = np.flatnonzero(places % (1 / arcs.pools) < arcs.length)
    X = batch.X.iloc[rows] if hasattr(batch.X, "iloc") else with_names(batch.X[rows], names)
    return [
        (
            Sample(code(X) if code else X, y[rows], weights[rows], places[rows]),
            np.unique(y) if classes else y[:0].copy(),
        )
    ]


def _stacked(parts: tuple[Any, ...]) -> Any:
    if len(widths := {part.shape[1:] for part in parts}) > 1:
        raise InputError(f"The batches of X have different numbers of columns: {sorted(width[0] for width in widths)}.")
    if hasattr(parts[0], "iloc"):
        if any(not part.columns.equals(parts[0].columns) for part in parts):
            raise InputError("The batches of X have different columns.")
        return pd.concat(parts, ignore_index=True)
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def _coded_pools(model: Any, source: Source, arcs: Arcs, bins: Bins) -> Pools:
    sample, _ = _gather(source, arcs, is_classifier(model), partial(_coded, model, bins))
    kept, weights = model._weigh(sample.y, sample.weights)
    table = sample.X if kept.all() else _rows_in(sample.X, kept)
    return Pools(arcs, sample.places[kept], table, bins, model._target(sample.y[kept], weights))


def _rows_in(runs: list[np.ndarray], chosen: np.ndarray) -> list[np.ndarray]:
    masks = np.split(chosen, np.cumsum([len(run) for run in runs])[:-1])
    return [run[mask] for run, mask in zip(runs, masks, strict=True)]


def _coded(model: Any, bins: Bins, X: Any) -> np.ndarray:
    return encode(read_rows(model, X), bins).table if X.shape[0] else np.empty(X.shape, np.uint16)


def _grow_pools(pools: Pools, rules: Rules, seeds: np.ndarray, progress: Any) -> list[TreeBatch]:
    arcs = [arc for arc in range(pools.arcs.pools) if pools.arcs.holds(pools.places, arc).any()]
    tasks = [
        Task(partial(_grow_some, arc, rules, own[first : first + _TASK_TREES]), {})
        for arc, own in zip(arcs, np.array_split(seeds, len(arcs)), strict=True)
        for first in range(0, len(own), _TASK_TREES)
    ]
    return run_tasks(tasks, pools, operator.add, progress)


def _grow_some(arc: int, rules: Rules, seeds: np.ndarray, pools: Pools) -> list[TreeBatch]:
    on_arc = pools.arcs.holds(pools.places, arc)
    rows, (labels, values, scores, weights) = np.flatnonzero(on_arc), pools.target
    if isinstance(pools.table, Codes):
        codes = deepcopy(pools.table)  # arrays that came from another machine may be read-only
    else:
        codes = Codes.empty(len(rows), pools.bins, by_column=1 < len(rows) < pools.table[0].shape[1])
        np.concatenate(_rows_in(pools.table, on_arc), out=codes.table)
        codes.plain[(codes.table == MISSING).any(axis=0)] = False
    target = Target(labels[rows], values.copy(), scores[rows], weights[rows])
    return grow(Training(Bins(*map(np.array, pools.bins)), codes, target, rules), seeds)
