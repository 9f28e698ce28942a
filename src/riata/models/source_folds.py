"""Giving each row of a source its fold, in a way that does not depend on the partitioning."""

from __future__ import annotations

import operator
from functools import partial
from numbers import Integral
from typing import Any
from zlib import crc32

import numpy as np
from scipy import sparse

from riata.blocks.source import Batch, Source
from riata.errors import InputError
from riata.linear.path.validation import Split
from riata.models.checks import Checks
from riata.models.folds import check_count, splits_of

EXACT_ROWS = 1_000_000  # up to here a count of folds is dealt as in memory, which takes a few numbers for each row


def with_folds(source: Source, checks: Checks, cv: Any, seed: Any) -> tuple[Source, int]:
    """The source with `folds` in its batches, and their number."""
    counted, fields = isinstance(cv, Integral), source.fields()
    if counted:
        check_count(cv)
        if "folds" in fields:
            return source.map(partial(_as_given, cv)), cv
    source = source.counted()
    if counted and (source.rows or 0) > EXACT_ROWS:
        if "groups" in fields:
            return _by_group(source, cv, seed)
        from sklearn.utils import check_random_state

        return source.map(partial(Batch.dealt, count=cv, seed=int(check_random_state(seed).randint(2**31)))), cv
    rows = source.rows or 0
    if rows < 2:
        return source, 0  # the first pass says what is wrong
    y: Any
    y, weights, groups, classes = np.zeros(rows), np.ones(rows), None, None
    if checks.family.has_classes or "groups" in fields or hasattr(cv, "split"):
        columns = zip(*source.reduce(partial(_beside_X, checks), operator.add), strict=True)
        y, weights, groups = (None if parts[0] is None else np.concatenate(parts) for parts in columns)  # type: ignore[assignment]
    if checks.family.has_classes:
        classes, y = np.unique(y, return_inverse=True)
    splits = splits_of(cv, np.zeros((rows, 1), bool), y.reshape(rows, -1)[:, 0], weights, groups, classes, seed)
    if counted and groups is not None:
        distinct, firsts = np.unique(groups, return_index=True)
        return source.map(partial(_of_groups, distinct, _memberships(splits, rows)[firsts])), len(splits)
    return source.with_values("folds", _memberships(splits, rows)), len(splits)


def in_fixed_order(source: Source) -> Source:
    """Checks at each pass that the checked rows come as they did in the first. If not, they would change folds."""
    return source.map(partial(_as_before, source.reduce(_fingerprint, operator.or_)))


def _fingerprint(batch: Batch) -> set[tuple[int, int]]:
    cells = batch.X[:, [0]]
    cells = cells.toarray() if sparse.issparse(cells) else cells
    return {(batch.start, crc32(batch.y.tobytes() + cells.tobytes()))}


def _as_before(fingerprints: set[tuple[int, int]], batch: Batch) -> Batch:
    if not _fingerprint(batch) <= fingerprints:
        raise InputError("X's rows change each time it is computed, as after a shuffle. Call persist() on it first.")
    return batch


def _beside_X(checks: Checks, batch: Batch) -> list[tuple[Any, ...]]:
    batch = checks(batch)
    # Copies, as a view would keep the whole batch alive.
    return [(np.array(batch.y), batch.weights, None if batch.groups is None else np.array(batch.groups))]


def _memberships(splits: list[Split], rows: int) -> Any:
    """Each row's fold, or if the splits are not that simple, how often each split trains and tests on each row."""
    labels = np.full(rows, len(splits), np.min_scalar_type(len(splits)))
    for fold, (train, test) in enumerate(splits):
        if (labels[test] < fold).any() or (np.bincount(np.append(train, test), minlength=rows) != 1).any():
            break
        labels[test] = fold
    else:
        return labels
    most = max(np.bincount(side).max() for split in splits for side in split)
    times = np.empty((rows, len(splits), 2), np.min_scalar_type(most))
    for fold, split in enumerate(splits):
        times[:, fold] = np.transpose([np.bincount(side, minlength=rows) for side in split])
    return times


def _as_given(count: int, batch: Batch) -> Batch:
    folds = np.asarray(batch.folds)
    if folds.ndim != 1 or folds.dtype.kind not in "iu" or folds.min() < 0 or folds.max() >= count:
        raise InputError(f"With cv={count}, each row's fold must be a whole number from 0 to {count - 1}.")
    return batch._replace(folds=folds)


def _by_group(source: Source, count: int, seed: Any) -> tuple[Source, int]:
    """Whole groups are dealt out as in memory, though without regard to classes."""
    groups = source.reduce(_distinct_groups, np.union1d)
    ones = np.ones(len(groups))
    splits = splits_of(count, ones[:, None], ones, ones, groups, None, seed)
    return source.map(partial(_of_groups, groups, _memberships(splits, len(groups)))), len(splits)


def _distinct_groups(batch: Batch) -> Any:
    return np.unique(np.asarray(batch.groups))


def _of_groups(groups: Any, folds: Any, batch: Batch) -> Batch:
    return batch._replace(folds=folds[np.searchsorted(groups, np.asarray(batch.groups))])
