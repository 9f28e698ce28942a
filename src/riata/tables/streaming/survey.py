"""Kinds, roles and levels for a table in pieces: from its first rows, and from a pass where those cannot tell."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riata.blocks.running import Progress, Task, run_tasks
from riata.language import Message
from riata.runtime.threads import parallel_map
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
from riata.tables.table import Table, typed_table
from riata.tables.values.columns import Column
from riata.tables.values.convert import Converter
from riata.tables.values.missing_codes import SAMPLE_ROWS, extremes_of, find_codes, may_be_code

# More values than these rule out a category, so the others need not be counted.
MOST_VALUES = 5 * limits.LEVELS
DIGEST_ROWS = 1_000_000
_MOST_NOTES = 10


class Tally(NamedTuple):
    """By column, the rows of each value where the target is known, and those of the outermost numbers in all rows."""

    counts: dict[str, Counter[Any]]
    extremes: dict[str, Counter[float]]
    notes: list[Message]


def survey_in_pieces(files: Files, progress: Progress | None, head: Table, choices: Choices) -> Survey:
    """A table of numbers that all vary in its first rows, with no sign of a code for missing values, needs no pass.

    A predictor with a stray cell keeps the role of its kind, so that the pass that converts it will name the file.
    """
    target = choices.target
    names = [name for name in head.columns if _is_open(head, name, choices)]
    roles = {name: Role(head.columns[name].kind) for name in head.problems}
    table = replace(head, columns=dict(head.columns), roles=head.roles | roles, problems={})
    numeric = [name for name in dict.fromkeys(head.measured() + names) if head.columns[name].kind == "number"]
    tally = _take_tally(files, head, names, _with_possible_codes(files, head, numeric), target, progress)
    table.notes = list({str(note): note for note in head.notes + tally.notes[:_MOST_NOTES]}.values())
    digests, faulty = {}, set(head.problems) - set(names)
    for name in filter(tally.counts.get, names):
        if head.roles[name] == Role.ROW_NUMBER and max(tally.counts[name].values()) == 1:
            continue
        digest = _digest_table(files.head, head, name, tally.counts[name])
        (column,), (role,) = digest.columns.values(), digest.roles.values()
        old = head.columns[name]
        table.columns[name] = replace(column, name=name, title=old.title, codes=old.codes, header_unit=old.header_unit)
        table.roles[name] = Role(column.kind) if role == Role.UNREADABLE else role
        if digest.problems:
            faulty.add(name)
        else:
            digests[name] = digest.column(1).rename(name)
    if target is not None and target in faulty:
        _find_fault(files, table.columns[target], head.options)

    codes = {}
    for name in filter(tally.extremes.get, table.measured()):
        sample = digests[name].unique() if name in digests else head.frame[name].to_numpy()[:SAMPLE_ROWS]
        codes[name] = find_codes(sample, tally.extremes[name])
        if name in digests:
            digests[name] = digests[name].mask(digests[name].isin(list(codes[name])))
    kept = {name: own for name, own in digests.items() if name == target or table.columns[name].kind == "category"}
    return Survey(table.without_codes(codes), kept)


def _with_possible_codes(files: Files, head: Table, numeric: list[str]) -> list[str]:
    """The columns in which the first rows, or what the files say of the others, show what may be a code."""
    told = parallel_map(lambda piece: piece.file.extremes(), files.pieces) if numeric else []

    def is_suspect(name: str) -> bool:
        values = head.frame[name].to_numpy()
        if None in told or not head.roles[name].is_predictor or name in head.problems:
            return True
        later = [value for own in told for value in (own or {}).get(name, ()) if np.isfinite(value)]
        if not any(map(may_be_code, [float(np.fmin.reduce(values)), float(np.fmax.reduce(values)), *later])):
            return False
        extremes = extremes_of(values)
        extremes.update(3 * later)  # as if repeated
        return bool(find_codes(values, extremes))

    return list(filter(is_suspect, numeric))


def _take_tally(
    files: Files, head: Table, names: list[str], numeric: list[str], target: str | None, progress: Progress | None
) -> Tally:
    if not names and not numeric:
        return Tally({}, {}, [])
    raw = dict(zip(files.head.names, files.head.columns, strict=True))
    labels = {name for name in names if head.columns[name].kind == "category" and raw[name].type == pa.string()}
    goal, measured = None if target is None else head.columns[target], [head.columns[name] for name in numeric]
    tasks = [Task(partial(_tally, piece, names, labels, measured, goal), {}) for piece in files.pieces]
    return run_tasks(tasks, head.options, _merge, progress)


def _digest_table(cells: Cells, head: Table, name: str, counts: Counter[Any]) -> Table:
    """One column with the counted values, judged by the rules for a whole table."""
    values = _digest(counts, pa.types.is_dictionary(cells.columns[cells.names.index(name)].type))
    asked: dict[str, Any] = {
        option: ["1"] * (name in head.find_all(getattr(head.options, option))) for option in ("categorical", "numeric")
    }
    own = Cells([name], [values], np.arange(len(values)), separator=cells.separator, decimal=cells.decimal)
    return typed_table(own, replace(head.options, **asked))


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
        may_count = choices.task is None and distinct and head.frame[name].min() == 0 == (head.frame[name] % 1).max()
        return bool(may_count or distinct <= {None: 10, "regression": 1, "count": 1}.get(choices.task, np.inf))
    if role in (Role.ROW_NUMBER, Role.NUMBER) and head.is_named_id(name):  # later rows may repeat it
        return True
    return role in (Role.CATEGORY, Role.CONSTANT, Role.EMPTY) or (name in choices.kept and column.kind == "category")


def _tally(
    piece: Piece, names: list[str], labels: set[str], numeric: list[Column], target: Column | None, options: ReadOptions
) -> Tally:
    tally = Tally({name: Counter() for name in names}, {column.name: Counter() for column in numeric}, [])
    with naming(piece.path):
        for cells in piece.batches({*names, *tally.extremes, *([target.name] if target else [])}, labels):
            converter = Converter(cells, options)
            tally.notes.extend(cells.notes)
            kept = np.ones(len(cells.lines), bool) if target is None else _has_value(converter, target)
            for name in names:
                column = converter.raw[name] if kept.all() else converter.raw[name].filter(kept)
                _add(tally.counts[name], _value_counts(column))
            for own, values in zip(numeric, converter.vectors(converter.settle_rest(numeric)), strict=True):
                tally.extremes[own.name].update(extremes_of(values.astype(float, copy=False)))
    return tally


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


def _merge(left: Tally, right: Tally) -> Tally:
    counts = {name: Counter(own) for name, own in left.counts.items()}
    for name in counts:
        _add(counts[name], right.counts[name])
    return Tally(
        counts, {name: own + right.extremes[name] for name, own in left.extremes.items()}, left.notes + right.notes
    )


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
