"""A table of any size as batches of converted rows: what `prepare` and `read_like` are to a table in memory."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from riata.blocks.running import Progress
from riata.errors import InputError
from riata.linear.design.column_views import ColumnViews
from riata.tables.dataset import Dataset, dataset_of
from riata.tables.formats.cells import Cells, stacked
from riata.tables.formats.files import naming
from riata.tables.names import name_key
from riata.tables.options import ReadOptions
from riata.tables.predictors import Prepared, Survey, choose_columns
from riata.tables.schema import Schema, matrix_like, options_like, table_like
from riata.tables.streaming.folders import Files, open_files
from riata.tables.streaming.pieces import Piece
from riata.tables.streaming.survey import survey_in_pieces
from riata.tables.table import Table, Wanted, table_of, typed_table
from riata.tables.values.columns import Column


@dataclass(frozen=True)
class Reader:
    """Converts any piece of one table to the same `columns`. It is small, and travels to the workers."""

    schema: Schema
    columns: list[Column]
    options: ReadOptions

    def tables(self, piece: Piece) -> Iterator[Table]:
        """Raises InputError, with the file, the line and the column, at the first cell that cannot be read."""
        with naming(piece.path):
            for cells in self._cells(piece.finer()):
                yield table_like(cells, self.columns, self.schema, self.options, piece.path.name, settled=True)

    def matrices(self, piece: Piece) -> Iterator[ColumnViews]:
        """The same rows as float64, with categories as codes."""
        with naming(piece.path):
            for cells in self._cells(piece):
                yield matrix_like(cells, self.columns, self.schema, self.options, piece.path)

    def _cells(self, piece: Piece) -> Iterator[Cells]:
        keys = {name_key(column.name): column.kind for column in self.columns}
        kinds = {name: keys.get(name_key(name)) for name in piece.names}
        wanted = None if self.schema.width else {name for name, kind in kinds.items() if kind}
        return piece.batches(wanted, {name for name, kind in kinds.items() if kind in ("category", "text")})


def open_like(path: str | os.PathLike[str], schema: Schema, options: ReadOptions) -> tuple[Files, Reader]:
    """As `read_like`, for a file or a folder of any size."""
    wanted = list(schema.columns)
    options = options_like(path, schema, wanted, options)
    files = open_files(path, options, [column.name for column in wanted], every_row=True)
    try:
        wanted = list(table_like(copy(files.head), wanted, schema, options, files.name).columns.values())
    except InputError:
        if files.complete:
            raise
        # The fault will be met again, in a batch that knows its file.
    return files, Reader(schema, wanted, options)


@dataclass(kw_only=True)
class Stream(Prepared):
    """What `prepare_stream` returns: a `Dataset` whose rows stay in `files`. The reader gives the outcome last."""

    files: Files
    reader: Reader
    survey: Survey
    choose: Callable[[Table], tuple[Prepared, Survey]]

    def held(self) -> Dataset:
        """All rows in memory, as `prepare(read_table(...))` would give them if they were in one file."""
        if self.files.complete:
            return dataset_of(self, self.survey.table)
        batches: list[Cells] = []
        for piece in self.files.pieces:
            with naming(piece.path):
                batches += piece.batches()
        cells = stacked(batches)
        cells.notes = list({str(note): note for note in self.files.head.notes + cells.notes}.values())
        with self._naming_the_file():
            table = table_of(cells, self.reader.options, self.files.name).as_written(self.survey.table.verbatim)
            return dataset_of(self.choose(table)[0], table)

    def head(self) -> Dataset:
        """The first rows that have a target, with the predictors, the levels and the classes of all rows."""
        table, reader = self.survey.table, self.reader
        if self.files.complete:
            return dataset_of(self, table)
        with self._naming_the_file():
            used = table_like(copy(self.files.head), reader.columns, self.schema, reader.options, None, settled=True)
        frame = pd.concat([table.frame.drop(columns=list(used.columns)), used.frame], axis=1)[list(table.columns)]
        return dataset_of(self, replace(table, frame=frame, columns=table.columns | used.columns))

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        """Stacked rows do not know their files, so a stray cell among them is looked for again, piece by piece."""
        try:
            yield
        except InputError:
            for piece in self.files.pieces:
                deque(self.reader.tables(piece), maxlen=0)
            raise


def prepare_stream(
    path: str | os.PathLike[str],
    target: str | int | None,
    options: ReadOptions | None = None,
    *,
    task: str | None = None,
    positive: object = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    reserve: Wanted = None,
    duration: str | int | None = None,
    entry: str | int | None = None,
    exposure: str | int | None = None,
    guess_counts: bool = True,
    progress: Progress | None = None,
) -> Stream:
    """As `prepare(read_table(path), ...)`, for a file or a folder of any size. The target is optional."""
    options = options or ReadOptions()
    files = open_files(path, options)
    choose = partial(
        choose_columns,
        target=target,
        task=task,
        positive=positive,
        exclude=exclude,
        keep=keep,
        reserve=reserve,
        duration=duration,
        entry=entry,
        exposure=exposure,
        guess_counts=guess_counts,
    )
    if files.complete:
        prepared, survey = choose(table_of(files.head, options, files.name).as_written(reserve))
    else:
        head = typed_table(files.head, options, files.name).as_written(reserve)
        prepared, survey = choose(head, take_survey=partial(survey_in_pieces, files, progress))
    schema = prepared.schema
    outcome = [schema.target, *prepared.target.companions] if schema.target and prepared.target else []
    reader = Reader(schema, [*schema.columns, *outcome], options)
    return Stream(**vars(prepared), files=files, reader=reader, survey=survey, choose=choose)
