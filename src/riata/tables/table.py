"""A table read from a file or a frame, with a kind and a role for each column."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.formats.opening import read_cells
from riata.tables.literals.labels import number_label
from riata.tables.names import Names, on_its_side, some
from riata.tables.options import ReadOptions, as_list
from riata.tables.roles import (
    Role,
    are_pressures,
    names_subjects,
    role_of_labels,
    role_of_numbers,
    role_of_text,
)
from riata.tables.source_row import SOURCE_ROW
from riata.tables.values.columns import Column, Kind
from riata.tables.values.convert import Converter
from riata.tables.values.kinds import find_kind
from riata.tables.values.missing_codes import codes_in
from riata.tables.values.notes import conversion_notes
from riata.tables.vocabulary import is_id_name

Wanted = Sequence[str | int] | str | int | None


class CodedColumn(NamedTuple):
    """A column as it was written, and the rows of each of its codes for a missing value."""

    values: pd.Series
    rows: dict[float, int]


@dataclass
class Table:
    """A table with a kind and a role for each column, as `read_table` and `read_like` return it.

    Attributes
    ----------
    frame : pandas.DataFrame
        Every column, ids included, as float64 (numbers; dates as days since 1970) or categorical with text levels.
        Only ids and free text in a very long table are left as strings. Rows are numbered from 0.
    columns : dict of str to Column
        What each column holds.
    roles : dict of str to Role
        What each column is for: "number", "category" and "date" are predictors.
    notes : list of Message
        How the file was read, to be shown to the user.
    lines : numpy.ndarray
        Each row's line in the file or sheet; for other sources, its number from 1.
    source : str or None
        The file's name.
    has_header : bool
        False if the columns are named by position.
    options : ReadOptions
        Those with which it was read.
    problems : dict of str to Message
        Why a column cannot be used, such as a stray cell. It is raised only if the column is asked for.
    index : list of str
        The columns that were a frame's named index. They come last, and have no position.
    row_names : list of str
        The first cells of the rows, where a table on its side has its names.
    coded : dict of str to CodedColumn
        The columns in which numbers were taken for missing values.
    verbatim : list of str
        The columns in which none may be, as they group, order or weigh the rows.

    Examples
    --------
    >>> from riata.tables import read_table
    >>> table = read_table({"patient_id": [17, 4, 9], "Body mass": ["70 kg", "81 kg", "66 kg"]})
    >>> table.predictors(), table.column("body_mass").tolist()
    (['Body mass'], [70.0, 81.0, 66.0])
    """

    frame: pd.DataFrame
    columns: dict[str, Column]
    roles: dict[str, Role]
    notes: list[Message]
    lines: np.ndarray
    source: str | None = None
    has_header: bool = True
    options: ReadOptions = field(default_factory=ReadOptions)
    problems: dict[str, Message] = field(default_factory=dict)
    index: list[str] = field(default_factory=list)
    row_names: list[str] = field(default_factory=list)
    coded: dict[str, CodedColumn] = field(default_factory=dict)
    verbatim: list[str] = field(default_factory=list)

    @cached_property
    def _names(self) -> Names:
        return Names(self.columns, self.index)

    def measured(self) -> list[str]:
        """The numeric predictors that may hold codes for missing values, as the user did not call them numeric."""
        declared = {*self.find_all(self.options.numeric), *self.verbatim}
        numeric = (name for name, role in self.roles.items() if role == Role.NUMBER and name not in declared)
        return [name for name in numeric if not self.columns[name].duration]

    def without_codes(self, found: dict[str, dict[float, int]]) -> Table:
        """With these values of these columns as missing. They are given with their numbers of rows."""
        found = {name: codes for name, codes in found.items() if codes}
        if not found:
            return self
        frame, columns = self.frame.copy(deep=False), dict(self.columns)
        for name, codes in found.items():
            frame[name] = frame[name].mask(frame[name].isin(list(codes)))
            columns[name] = replace(columns[name], missing=tuple(codes))
        coded = {name: CodedColumn(self.frame[name], codes) for name, codes in found.items()}
        return replace(self, frame=frame, columns=columns, coded=coded, notes=self.notes + _code_notes(coded))

    def as_written(self, wanted: Wanted) -> Table:
        """With no number of these columns taken for a code: site 99 is a site, and a cell may count 99 cases."""
        names = [self.find(own) for own in as_list(wanted) if own is not None]
        if not names:
            return self
        frame, columns, coded = self.frame.copy(deep=False), dict(self.columns), dict(self.coded)
        for name in set(names) & set(coded):
            frame[name], columns[name] = coded.pop(name).values, replace(columns[name], missing=())
        stale = set(map(str, _code_notes(self.coded)))
        notes = [note for note in self.notes if str(note) not in stale] + _code_notes(coded)
        return replace(self, frame=frame, columns=columns, coded=coded, verbatim=names, notes=notes)

    def with_roles(self, roles: dict[str, Role]) -> Table:
        return self if roles is self.roles else replace(self, roles=roles)

    def find(self, wanted: str | int) -> str:
        """The column meant by a name in any case, a position from 1, or `last`; else InputError with near names."""
        try:
            return self._names.find(wanted)
        except InputError:
            if not self.options.transpose and Names(self.row_names).get(str(wanted)):
                raise on_its_side(str(wanted)) from None
            raise

    def is_named_id(self, name: str) -> bool:
        """Whether the column is called an id, or was a frame's index, rather than only looking like one."""
        return name in self.index or (self.has_header and is_id_name(name))

    def subject_ids(self) -> list[str]:
        """The ids whose repeats show subjects, the one with the fewest first. A chance tie shows none."""
        ids = {name: self.column(name) for name, role in self.roles.items() if role == Role.ID}
        repeated = [name for name, labels in ids.items() if names_subjects(labels, self.is_named_id(name))]
        return sorted(repeated, key=lambda name: ids[name].nunique())

    def find_all(self, wanted: Wanted) -> list[str]:
        """As `find`, for several. An entry may also be a list, `a,b`, or a range of positions, `1-5`."""
        return self._names.find_all(as_list(wanted))

    def column(self, wanted: str | int) -> pd.Series:
        """One column whatever its role, as for --group, --time or --weight. Raises InputError if it is unreadable."""
        name = self.find(wanted)
        if name in self.problems:
            raise InputError(self.problems[name])
        series = self.frame[name]
        return series.str.strip().replace("", None).astype("category") if self.columns[name].kind == "text" else series

    def predictors(self, exclude: Wanted = None, keep: Wanted = None) -> list[str]:
        """The names of the columns to model, in the file's order: those with a predictor's role, and those to `keep`.

        Raises InputError if one of them has a stray cell or too many levels.
        """
        excluded, kept = set(self.find_all(exclude)), set(self.find_all(keep))
        if both := excluded & kept:
            raise InputError(Message("A column cannot be both kept and set aside: {names}.", names=some(sorted(both))))
        names = [
            name
            for name, role in self.roles.items()
            if name not in excluded and (role.is_predictor or name in kept or name in self.problems)
        ]
        if faulty := [name for name in names if name in self.problems]:
            message = Message(
                '{fault} Or leave the column out with --exclude "{name}", or use it as labels with --categorical.',
                fault=self.problems[faulty[0]],
                name=faulty[0],
            )
            if faulty[1:]:
                message = Message("{fault} Look also at: {names}.", fault=message, names=some(faulty[1:]))
            raise InputError(message)
        for name in names:
            if self.columns[name].kind == "text" or len(self.columns[name].levels) > limits.LEVELS:
                raise InputError(
                    Message(
                        'The column "{name}" has more than {limit:,} different labels, which is the limit. '
                        "Merge them into fewer, or leave the column out with --exclude.",
                        name=name,
                        limit=limits.LEVELS,
                    )
                )
        return names


def read_table(source: Any, options: ReadOptions | None = None) -> Table:
    """Read a file or a frame, and find what each column holds and what it is for.

    The encoding, the separator, the header, and the spellings of numbers, dates and missing values are found from
    the content. Whatever could have been read otherwise is stated in the table's `notes`.

    Parameters
    ----------
    source : path or frame
        A file (text, gzipped text, Excel, Parquet, SPSS, Stata, SAS, ARFF, libsvm), a pandas or Polars frame, an Arrow
        table, an array, or a dict of columns.
    options : ReadOptions, optional
        What is not to be guessed.

    Returns
    -------
    Table
        With the typed `frame`, and each column's role in `roles`.

    Raises
    ------
    InputError
        Naming the line and the cause, where the file cannot be read without guessing.

    Examples
    --------
    >>> from riata.tables import read_table
    >>> table = read_table({"id": [1, 2, 3], "dose": ["1,5", "2,25", "NA"], "arm": ["drug", "Drug ", "placebo"]})
    >>> {name: str(role) for name, role in table.roles.items()}
    {'id': 'row_number', 'dose': 'number', 'arm': 'category'}
    >>> table.frame["dose"].tolist()
    [1.5, 2.25, nan]
    """
    options = options or ReadOptions()
    return table_of(read_cells(source, options), options, source_name(source))


def table_of(cells: Cells, options: ReadOptions, source: str | None = None) -> Table:
    """The table whose rows are all in `cells`."""
    table = typed_table(cells, options, source)
    names = table.measured()
    is_long = len(names) < len(table.frame)  # then a copy costs more than a look-up for each column
    columns = (table.frame[name].to_numpy() for name in names) if is_long else table.frame[names].to_numpy().T
    return table.without_codes(dict(zip(names, map(codes_in, columns), strict=True)))


def typed_table(cells: Cells, options: ReadOptions, source: str | None = None) -> Table:
    """Give each column of the cells a kind and a role."""
    names = Names(cells.names, cells.index)
    asked: dict[str, Kind] = dict.fromkeys(names.find_all(options.numeric), "number")
    asked.update(dict.fromkeys(names.find_all(options.categorical), "category"))

    converter = Converter(cells, options)
    columns = converter.settle(converter.each(lambda name: find_kind(converter, name, asked.get(name)), cells.names))
    frame = converter.frame(columns)
    roles = {}
    for index, (column, (_, series)) in enumerate(zip(columns, frame.items(), strict=True)):
        role = _role(column, series, cells.written[index] if cells.written else None, index == 0)
        if column.name in cells.index and column.kind != "date":
            role = Role.ID
        if column.name in converter.problems:
            role = Role.UNREADABLE
        elif column.name in asked and role not in (Role.EMPTY, Role.CONSTANT):
            role = Role(asked[column.name])
        roles[column.name] = role

    recoded = [
        Column(column.name, "category", converter.levels(column.name))
        if column.kind == "number" and roles[column.name] == Role.CATEGORY
        else column
        for column in columns
    ]
    if changed := [new for new, old in zip(recoded, columns, strict=True) if new is not old]:
        frame = pd.concat([frame.drop(columns=[column.name for column in changed]), converter.frame(changed)], axis=1)
        frame = frame[cells.names]
    for index, title in cells.titles.items():
        recoded[index] = replace(recoded[index], title=title)
    recoded = [replace(own, header_unit=unit) if (unit := cells.units.get(own.name)) else own for own in recoded]
    notes = conversion_notes(converter, [column for column in recoded if roles[column.name].is_predictor])
    if paired := [column.name for column in recoded if roles[column.name] != Role.ID and are_pressures(column.levels)]:
        shown = some(paired)
        notes.append(
            Message("To use values such as 120/80 as numbers, split them into two columns: {names}.", names=shown)
        )
    return Table(
        frame,
        {column.name: column for column in recoded},
        roles,
        cells.notes + notes,
        cells.lines,
        source,
        cells.written is not None,
        options,
        converter.problems,
        cells.index,
        cells.row_names(),
    )


def _code_notes(coded: dict[str, CodedColumn]) -> list[Message]:
    listed = [f"{name} ({number_label(code)} × {rows:,})" for name in coded for code, rows in coded[name].rows.items()]
    note = Message(
        "These values lie far from all others and look like codes for a missing value, so they were read as "
        "missing (value × cells): {names}. To keep those of a column, name it with --numeric.",
        names=some(listed, 20),
    )
    return [note] if listed else []


def source_name(source: Any) -> str | None:
    return Path(source).name if isinstance(source, str | os.PathLike) else None


def _role(column: Column, series: pd.Series, written: str | None, first: bool) -> Role:
    if column.name == SOURCE_ROW:
        return Role.ROW_NUMBER
    if column.kind == "text":
        return Role.ID if is_id_name(written or "") else role_of_text(tuple(series.dropna()[:100]), written)
    if column.kind == "category":
        return role_of_labels(column.levels, int((series.array.codes >= 0).sum()), len(series), written, first)
    if column.kind == "number" and not column.duration:
        return role_of_numbers(series.to_numpy(), written, first)
    return Role(column.kind) if series.min() < series.max() else Role.CONSTANT if series.count() else Role.EMPTY
