"""A table of any size as batches of converted rows: what `prepare` and `read_like` are to a table in memory."""

from __future__ import annotations

import os
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

from riata.blocks.running import Progress
from riata.errors import InputError
from riata.language import Message
from riata.linear.design.column_views import ColumnViews
from riata.tables.dataset import left_out_notes, no_predictors
from riata.tables.formats.cells import Cells
from riata.tables.names import name_key
from riata.tables.options import ReadOptions
from riata.tables.roles import Role
from riata.tables.schema import Schema, matrix_like, options_like, table_like
from riata.tables.streaming.folders import Files, naming, open_files
from riata.tables.streaming.pieces import Piece
from riata.tables.streaming.survey import Survey, survey
from riata.tables.table import Table, Wanted, table_of
from riata.tables.target import TargetColumn, find_target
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
    options = options_like(schema, wanted, options)
    files = open_files(path, options, [column.name for column in wanted], every_row=True)
    try:
        wanted = list(table_like(copy(files.head), wanted, schema, options, files.name).columns.values())
    except InputError:
        if files.complete:
            raise
        # The fault will be met again, in a batch that knows its file.
    return files, Reader(schema, wanted, options)


@dataclass(frozen=True)
class Stream:
    """What `prepare_stream` returns. The fields are those of a `Dataset`; the reader gives the target last."""

    files: Files
    reader: Reader
    survey: Survey
    target: TargetColumn | None
    left_out: dict[str, Role]
    excluded: list[str]
    notes: list[Message]

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.reader.schema.columns]


def prepare_stream(
    path: str | os.PathLike[str],
    target: str | int | None,
    options: ReadOptions | None = None,
    *,
    task: str | None = None,
    positive: object = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    reserve: str | None = None,
    progress: Progress | None = None,
) -> Stream:
    """As `prepare(read_table(path), ...)`, for a file or a folder of any size. The target is optional."""
    options = options or ReadOptions()
    files = open_files(path, options)
    head = table_of(files.head, options, files.name)
    name = None if target is None else head.find(target)
    excluded, kept = head.find_all(exclude), head.find_all(keep)
    reserved = head.find_all(reserve)
    if name in kept or name in reserved:
        raise InputError(Message('The target "{name}" cannot have a second job.', name=name))
    aside = [other for other in excluded + reserved if other != name]
    found = survey(files, head, name, aside, kept, task, progress)
    table, notes = found.table, list(head.notes)
    goal = stored = None
    if name is not None:
        if name in found.faulty:
            _find_fault(files, Reader(Schema(()), [table.columns[name]], options))
        values = found.values(name).dropna()
        if values.empty:
            raise InputError(Message('The target "{name}" is empty.', name=name))
        goal = find_target(values, task, positive, notes)[0]
        stored = Column(name, "category", goal.classes) if goal.classes else table.columns[name]
    aside += [name] if name else []
    columns = tuple(table.columns[other] for other in table.predictors(aside, kept))
    if not columns:
        raise no_predictors()
    known = {*aside, *(column.name for column in columns)}
    left_out = {other: role for other, role in table.roles.items() if other not in known}
    schema = Schema(columns, stored, tuple(options.na), None if table.has_header else len(table.columns))
    reader = Reader(schema, [*columns, *([stored] if stored else [])], options)
    return Stream(files, reader, found, goal, left_out, excluded, notes + left_out_notes(left_out))


def _find_fault(files: Files, reader: Reader) -> None:
    for piece in files.pieces:
        for _ in reader.tables(piece):
            pass
