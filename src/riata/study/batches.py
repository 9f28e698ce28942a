"""From a stream of converted rows to the source of encoded batches that the models take."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from riata.blocks import Batch, Partition, Source
from riata.blocks.columns import rows_of, side_by_side
from riata.blocks.running import Progress, Task, run_tasks
from riata.linear.design.column_views import ColumnViews
from riata.tables import Column
from riata.tables.streaming.pieces import BATCH_CELLS, Piece
from riata.tables.streaming.stream import Reader, Stream
from riata.terms.encoding import Encoding

# So few cells are read once and held.
SMALL_CELLS = 10_000_000


class Miscounted(Exception):
    """A piece has fewer rows than it seemed to: some are blank, or have no target."""


def encoder_of(stream: Stream, kind: str) -> Encoding:
    """With the levels of all rows. Its means are NaN, so that missing cells stay so until a fold fills them."""
    levels = {
        index: Encoding(kind).fit(stream.survey.values(column.name).to_frame()).levels_[0]
        for index, column in enumerate(stream.reader.schema.columns)
        if column.kind == "category"
    }
    return Encoding.of_levels(kind, stream.features, levels)


def source_of(
    stream: Stream, encoder: Encoding, group: str | None, counts: list[int] | None = None, copied: bool = False
) -> Source:
    """The rows that have a target. Without their `counts` by piece, a pass may raise `Miscounted`.

    Batches that are to be `copied` are smaller.
    """
    reader, pieces = stream.reader, stream.files.pieces
    if group is not None:
        reader = replace(reader, columns=[*reader.columns, Column(group, "text")])
    sizes: Sequence[int | None] = [piece.rows for piece in pieces] if counts is None else counts
    partitions = [
        Partition(partial(_batches, reader, encoder, piece.finer() if copied else piece, rows), rows)
        for piece, rows in zip(pieces, sizes, strict=True)
    ]
    names = encoder.get_feature_names_out().tolist()
    return Source(partitions, names, width=len(names))


def count_rows(stream: Stream, progress: Progress) -> tuple[list[int], int]:
    """The rows with a target in each piece, and all rows. Only the target is converted."""
    reader = replace(stream.reader, columns=stream.reader.columns[-1:])
    tasks = [Task(partial(_count, piece), {}) for piece in stream.files.pieces]
    counts = np.array(run_tasks(tasks, reader, operator.add, progress))
    return counts[:, 0].tolist(), int(counts[:, 1].sum())


def _count(piece: Piece, reader: Reader) -> list[np.ndarray]:
    counts = ((table.frame.iloc[:, 0].count(), len(table.frame)) for table in reader.tables(piece))
    return [np.sum([(0, 0), *counts], axis=0)]


def _batches(reader: Reader, encoder: Encoding, piece: Piece, expected: int | None) -> Iterator[Batch]:
    width, rows = encoder.n_features_in_, 0
    only_numbers = not encoder.levels_ and len(reader.columns) == width + 1
    for batch in _numbers(reader, piece) if only_numbers else _encoded(reader, encoder, piece):
        rows += len(batch.y)
        yield batch._replace(y=batch.y.astype(np.intp)) if reader.columns[width].levels else batch
    if expected not in (None, rows):
        raise Miscounted


def _numbers(reader: Reader, piece: Piece) -> Iterator[Batch]:
    """Arrow's own columns, unless some rows have no target."""
    for matrix in reader.matrices(piece):
        if np.isfinite(y := matrix.vectors[-1]).all():
            yield Batch(ColumnViews(matrix.vectors[:-1], partial(matrix.__getitem__, np.s_[:, :-1])), y)
        else:
            rows = matrix[~np.isnan(y)]
            yield Batch(rows[:, :-1], rows[:, -1])


def _encoded(reader: Reader, encoder: Encoding, piece: Piece) -> Iterator[Batch]:
    width = encoder.n_features_in_
    for table in reader.tables(piece):
        frame, present = table.frame, table.frame.iloc[:, width].notna()
        for part in slices(frame if present.all() else frame[present], len(encoder.sources_)):
            y = part.iloc[:, width].array
            groups = _hashed(part.iloc[:, -1], table.lines[part.index]) if part.shape[1] > width + 1 else None
            yield Batch(encoded(part, encoder), np.asarray(getattr(y, "codes", y)), groups=groups)


def slices(frame: pd.DataFrame, terms: int) -> Iterator[pd.DataFrame]:
    """So few rows at a time that a category of many levels does not make a batch large."""
    size = max(64, BATCH_CELLS // 2 // max(terms, 1))
    return (frame.iloc[start : start + size] for start in range(0, len(frame), size))


def encoded(frame: pd.DataFrame, encoder: Encoding) -> ColumnViews:
    """The frame's leading columns, with missing numbers as NaN."""
    return side_by_side(encoder.vectors(frame.iloc[:, : encoder.n_features_in_]))


def _hashed(groups: pd.Series, lines: np.ndarray) -> np.ndarray:
    """A row with no group is in one of its own."""
    labels = groups.str.strip().fillna("").to_numpy(object)
    return np.where(labels == "", pd.util.hash_array(lines), pd.util.hash_array(labels))


def gathered(source: Source, fields: tuple[str, ...] = ("X", "y", "groups")) -> dict[str, Any]:
    """Those fields of all rows, in memory."""
    parts = source.reduce(partial(_copies, fields), operator.add)
    stacks = (None if own[0] is None else np.concatenate(own) for own in zip(*parts, strict=True))
    return dict(zip(fields, stacks, strict=True))


def _copies(fields: tuple[str, ...], batch: Batch) -> list[list[Any]]:
    return [[None if (values := getattr(batch, name)) is None else np.array(values) for name in fields]]


def is_small(source: Source, cells: int | None = None) -> bool:
    return source.rows is not None and source.rows * (source.width or 0) <= (cells or SMALL_CELLS)


def held(source: Source) -> Source:
    """The same rows, read once."""
    batch = Batch(**gathered(source))
    return replace(source, partitions=[Partition(partial(list, [batch]), len(batch.y))])


def split(source: Source, test: np.ndarray) -> tuple[Source, Source]:
    """A counted source without the rows at the sorted positions `test`, and with only those."""
    sides: tuple[list[Partition], list[Partition]] = [], []
    start = 0
    for partition in source.partitions:
        assert partition.read and partition.rows is not None
        own = _within(test, start, partition.rows)
        sides[0].append(Partition(partial(_some, partition.read, own, False), partition.rows - len(own)))
        if len(own):
            sides[1].append(Partition(partial(_some, partition.read, own, True), len(own)))
        start += partition.rows
    return replace(source, partitions=sides[0], moments=None), replace(source, partitions=sides[1], moments=None)


def _within(positions: np.ndarray, start: int, rows: int) -> np.ndarray:
    """Those of the sorted positions that lie in a run of rows, counted from its start."""
    first, last = np.searchsorted(positions, [start, start + rows])
    return positions[first:last] - start


def _some(read: Callable[[], Iterable[Batch]], positions: np.ndarray, inside: bool) -> Iterator[Batch]:
    start = 0
    for X, y, _, _, groups, *_ in read():
        kept = np.full(len(y), not inside)
        kept[_within(positions, start, len(y))] = inside
        start += len(y)
        yield Batch(rows_of(X, kept), y[kept], groups=None if groups is None else groups[kept])
