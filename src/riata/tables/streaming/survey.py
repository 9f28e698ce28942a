"""Kinds, roles and levels for a table in pieces: from its first rows, and from a pass where those cannot tell."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riata.blocks.running import Progress, Task, run_tasks
from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.formats.files import naming
from riata.tables.literals.labels import as_label
from riata.tables.options import ReadOptions
from riata.tables.predictors import Choices, Survey
from riata.tables.roles import Role
from riata.tables.schema import Schema, table_like
from riata.tables.streaming.folders import Files
from riata.tables.streaming.pieces import Piece
from riata.tables.table import Table, table_of
from riata.tables.values.columns import Column
from riata.tables.values.convert import Converter

# More values than these rule out a category, so the others need not be counted.
MOST_VALUES = 5 * limits.LEVELS
DIGEST_ROWS = 1_000_000


def survey_in_pieces(files: Files, progress: Progress | None, head: Table, choices: Choices) -> Survey:
    """A table of numbers that all vary in its first rows needs no pass.

    A predictor with a stray cell keeps the role of its kind, so that the pass that converts it will name the file.
    """
    target = choices.target
    names = [name for name in head.columns if _is_open(head, name, choices)]
    roles = {name: Role(head.columns[name].kind) for name in head.problems}
    table = replace(head, columns=dict(head.columns), roles=head.roles | roles, problems={})
    raw = dict(zip(files.head.names, files.head.columns, strict=True))
    labels = {name for name in names if head.columns[name].kind == "category" and raw[name].type == pa.string()}
    goal = None if target is None else head.columns[target]
    tasks = [Task(partial(_count, piece, names, labels, goal), {}) for piece in files.pieces]
    counts = run_tasks(tasks, head.options, _merge, progress) if names else {}
    asked = {option: head.find_all(getattr(head.options, option)) for option in ("categorical", "numeric")}
    digests, faulty = {}, set(head.problems) - set(names)
    for name in filter(counts.get, names):
        values = _digest(counts[name], pa.types.is_dictionary(raw[name].type))
        own: dict[str, Any] = {option: ["1"] * (name in found) for option, found in asked.items()}
        cells = Cells(
            [name], [values], np.arange(len(values)), separator=files.head.separator, decimal=files.head.decimal
        )
        digest = table_of(cells, replace(head.options, **own))
        (column,), (role,) = digest.columns.values(), digest.roles.values()
        table.columns[name] = replace(column, name=name, title=head.columns[name].title)
        table.roles[name] = Role(column.kind) if role == Role.UNREADABLE else role
        if digest.problems:
            faulty.add(name)
        elif column.kind == "category" or name == target:
            digests[name] = digest.column(1).rename(name)
    if target is not None and target in faulty:
        _find_fault(files, table.columns[target], head.options)
    return Survey(table, digests)


def _find_fault(files: Files, column: Column, options: ReadOptions) -> None:
    for piece in files.pieces:
        with naming(piece.path):
            for cells in piece.batches([column.name]):
                table_like(cells, [column], Schema(()), options, piece.path.name, settled=True)


def _is_open(head: Table, name: str, choices: Choices) -> bool:
    """Whether later rows could change what the column is. Files are often sorted."""
    column, role = head.columns[name], head.roles[name]
    if name in choices.aside and name != choices.target:
        return False
    if name in head.problems:
        return column.kind == "date" and column.convention is None
    if name == choices.target:
        distinct = head.frame[name].nunique() if column.kind != "category" else 0
        return distinct <= {None: 10, "regression": 1}.get(choices.task, np.inf)
    return role in (Role.CATEGORY, Role.CONSTANT, Role.EMPTY) or (name in choices.kept and column.kind == "category")


Counts = dict[str, Counter[Any]]


def _count(piece: Piece, names: list[str], labels: set[str], target: Column | None, options: ReadOptions) -> Counts:
    counts: Counts = {name: Counter() for name in names}
    with naming(piece.path):
        for cells in piece.batches({*names, target.name if target else names[0]}, labels):
            converter = Converter(cells, options)
            kept = np.ones(len(cells.lines), bool) if target is None else _has_value(converter, target)
            for name in names:
                column = converter.raw[name] if kept.all() else converter.raw[name].filter(kept)
                _add(counts[name], _value_counts(column))
    return counts


def _has_value(converter: Converter, target: Column) -> np.ndarray:
    name = target.name
    if converter.is_parsed(name):
        column = Column(name, "date" if pa.types.is_timestamp(converter.raw[name].type) else "number")
        return converter.frame([column])[name].notna().to_numpy() | bool(converter.problems)
    spellings = converter.spellings(name)
    is_missing = converter.missing.as_number if target.kind in ("number", "date") else converter.missing.as_label
    return np.array([not is_missing(text) for text in spellings.texts])[spellings.codes]


def _value_counts(column: pa.ChunkedArray) -> dict[Any, int]:
    """A declared category's levels come in their order."""
    declared = column.chunk(0).dictionary[:MOST_VALUES] if pa.types.is_dictionary(column.type) and len(column) else None
    values, counts = (part.to_pylist() for part in pc.value_counts(column)[:MOST_VALUES].flatten())
    found: Counter[Any] = Counter(dict.fromkeys([] if declared is None else declared.to_pylist(), 0))
    for value, count in zip(values, counts, strict=True):
        found[value if value == value else None] += count
    return found


def _add(counts: Counter[Any], more: dict[Any, int]) -> None:
    counts.update(more)
    for value in list(islice(counts, MOST_VALUES, None)):
        del counts[value]


def _merge(left: Counts, right: Counts) -> Counts:
    counts = {name: Counter(own) for name, own in left.items()}
    for name in counts:
        _add(counts[name], right[name])
    return counts


def _digest(counts: Counter[Any], declared: bool) -> pa.ChunkedArray:
    """A column with these values in these shares, of which the rules for a whole table can judge."""
    values = list(counts)
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int, float}:
        values = [value if value is None else float(value) for value in values]
    elif len(kinds) > 1:
        values = [value if value is None else as_label(value) for value in values]
    distinct = pa.array(values, None if kinds else pa.string())
    repeats = np.ceil(np.array(list(counts.values())) * min(1, DIGEST_ROWS / counts.total())).astype(np.intp)
    distinct = distinct.dictionary_encode() if declared and kinds == {str} else distinct
    return pa.chunked_array([distinct.take(np.repeat(np.arange(len(values)), repeats))])
