"""Dask arrays and frames as sources. Nothing is computed here."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import isnan
from typing import Any

import numpy as np

from riata.blocks.running import is_dask
from riata.blocks.source import Batch, Partition, Source
from riata.errors import InputError


def is_source(X: Any) -> bool:
    """Whether X is to be read a batch at a time."""
    return isinstance(X, Source) or is_dask(X)


def open_source(X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Source:
    """X with the other arguments of a fit."""
    if np.isscalar(sample_weight):
        return open_source(X, y, None, offset, groups).map(partial(_with_weight, sample_weight))
    return source_of(X, y=y, weights=sample_weight, offsets=offset, groups=groups)


def _with_weight(weight: Any, batch: Batch) -> Batch:
    return batch._replace(weights=weight)


def source_of(X: Any, **fields: Any) -> Source:
    """X with further fields of its batches, each of them None, in memory, or a Dask collection."""
    source = X if isinstance(X, Source) else _partitioned(X)
    for name, values in fields.items():
        if is_dask(values) and is_dask(X):
            source = _with_collection(source, name, values)
        elif values is not None:
            source = source.with_values(name, values)
    return source


def _is_array(collection: Any) -> bool:
    """Otherwise it is a frame or a series."""
    from dask.array import Array

    return isinstance(collection, Array)


def _partitioned(X: Any) -> Source:
    if X.ndim != 2:
        raise InputError(f"X must have rows and columns, but it has {X.ndim} dimension(s).")
    partitions = [Partition(None, rows, {"X": piece}) for rows, piece in zip(_lengths(X), _pieces(X), strict=True)]
    if not _is_array(X):
        return Source(partitions, [str(name) for name in X.columns], width=len(X.columns))
    return Source(partitions, width=X.shape[1])


def _lengths(collection: Any) -> list[int | None]:
    if not _is_array(collection):
        return [None] * collection.npartitions
    return [None if isnan(length) else int(length) for length in collection.chunks[0]]


def _pieces(collection: Any) -> list[Any]:
    """Optimised apart, X and y would each repeat their common work, and a shuffle could order them differently."""
    if not _is_array(collection):
        return list(collection.to_delayed(optimize_graph=False))
    if any(isnan(length) for length in collection.shape[1:]):
        raise InputError("The Dask array's number of columns is unknown. Call compute_chunk_sizes() on it first.")
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed(optimize_graph=False).ravel())


def _with_collection(source: Source, name: str, values: Any) -> Source:
    """An array of known length is cut to match X. Otherwise the partitions must match, which each pass checks."""
    if None not in _lengths(values):
        source = source.counted()
        if len(values) != source.rows:
            raise InputError(f"X has {source.rows} rows but {name} has shape {values.shape}: give one for each row.")
        values = values.rechunk({0: tuple(partition.rows for partition in source.partitions)})
    pieces = _pieces(values)
    if len(pieces) != len(source.partitions):
        raise InputError(
            f"X has {len(source.partitions)} partitions but {name} has {len(pieces)}. Partition them alike, "
            f"or give {name} as a Dask array with known chunk sizes."
        )
    parts = [replace(p, given={**p.given, name: piece}) for p, piece in zip(source.partitions, pieces, strict=True)]
    return replace(source, partitions=parts)
