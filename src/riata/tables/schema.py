"""What a model remembers of its table, and reading a new table in the same way."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from riata.errors import InputError
from riata.language import Message
from riata.linear.design.column_views import ColumnViews
from riata.tables.formats.cells import Cells
from riata.tables.formats.files import naming
from riata.tables.formats.opening import column_names, read_cells
from riata.tables.literals.durations import SECONDS
from riata.tables.names import Names, default_name, on_its_side, some
from riata.tables.options import ReadOptions
from riata.tables.roles import Role
from riata.tables.table import Table, source_name
from riata.tables.values.columns import Column
from riata.tables.values.convert import Converter
from riata.tables.values.notes import conversion_notes

_PLAIN: dict[str, Callable[[Any], Any]] = {"levels": list, "codes": dict, "missing": list}


@dataclass(frozen=True)
class Schema:
    """The predictors and the target as they were read, and the user's spellings of a missing value.

    width: the number of columns of a table that had no header, whose columns are known by position; else None.
    below_limit, transposed: as in the table's `ReadOptions`.
    """

    columns: tuple[Column, ...]
    target: Column | None = None
    na: tuple[str, ...] = ()
    width: int | None = None
    below_limit: str | None = None
    transposed: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON."""

        def plain(column: Column) -> dict[str, Any]:
            given = {key: value for key, value in vars(column).items() if value}
            return {key: _PLAIN[key](value) if key in _PLAIN else value for key, value in given.items()}

        columns = [plain(column) for column in self.columns]
        return {
            "columns": columns,
            "target": self.target and plain(self.target),
            "na": list(self.na),
            "width": self.width,
        } | {key: value for key in ("below_limit", "transposed") if (value := getattr(self, key))}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Schema:
        """The inverse of `to_dict`. Raises KeyError, TypeError or ValueError if `data` is damaged."""
        target = _column(data["target"]) if data["target"] else None
        width = None if data["width"] is None else int(data["width"])
        columns, na = tuple(map(_column, data["columns"])), tuple(map(str, data["na"]))
        below_limit = ReadOptions(below_limit=data.get("below_limit")).below_limit
        return cls(columns, target, na, width, below_limit, bool(data.get("transposed")))


def _column(data: dict[str, Any]) -> Column:
    levels, codes = tuple(data.get("levels", ())), tuple(dict(data.get("codes", {})).items())
    missing, first_year = tuple(map(float, data.get("missing", ()))), int(data.get("first_year", 0))
    column = Column(**{**data, "levels": levels, "codes": codes, "missing": missing, "first_year": first_year})
    if column.duration not in ("", *SECONDS):
        raise ValueError(f"The column {column.name!r} has an unknown unit of time.")
    conventions = {"number": (None, ".", ","), "date": (None, "dmy", "mdy"), "category": (None,)}
    texts = (column.name, column.unit, column.title, *column.levels, *chain.from_iterable(codes))
    if column.convention not in conventions[column.kind] or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"The column {column.name!r} is not described properly.")
    if len(set(column.levels)) < len(column.levels):
        raise ValueError(f"The column {column.name!r} repeats a level.")
    return column


def read_like(source: Any, schema: Schema, options: ReadOptions | None = None, *, with_target: bool = False) -> Table:
    """Read a new file or frame by the roles in `schema`, guessing none.

    Columns are matched by name, and labels to the stored levels whatever their case or padding.

    Parameters
    ----------
    source : path or frame
        As for `read_table`.
    schema : Schema
        That of the training table, as in `Dataset.schema`.
    options : ReadOptions, optional
        What is not to be guessed about the new file's layout.
    with_target : bool, default False
        Whether the target is needed too.

    Returns
    -------
    Table
        Its frame has the schema's columns in their order, then the target if it is wanted, and one row for each input
        row. A category's levels are the stored ones, followed by any new ones.

    Raises
    ------
    InputError
        If a column is missing or has a stray cell.

    Examples
    --------
    >>> from riata.tables import prepare, read_like, read_table
    >>> data = prepare(read_table({"arm": ["drug", "placebo", "drug"], "y": [1.5, 0.2, 1.1]}), "y")
    >>> read_like({"visit": [1, 2], "Arm": ["PLACEBO", "drug "]}, data.schema).frame["arm"].tolist()
    ['placebo', 'drug']
    """
    wanted = [*schema.columns, *([schema.target] if with_target and schema.target else [])]
    options = options_like(source, schema, wanted, options or ReadOptions())
    cells = read_cells(source, options, [column.name for column in wanted], every_row=True)
    return table_like(cells, wanted, schema, options, source_name(source))


def options_like(source: Any, schema: Schema, wanted: list[Column], options: ReadOptions) -> ReadOptions:
    """With the options that the model remembers. If its table was on its side, a new one may lie either way."""
    categories = [column.name for column in wanted if column.kind == "category"]
    below_limit = options.below_limit or schema.below_limit
    options = replace(options, na=(*schema.na, *options.na), categorical=categories, below_limit=below_limit)
    if not schema.transposed:
        return options
    upright, needed = replace(options, transpose=False), [column.name for column in wanted]
    with suppress(InputError):
        if all(map(Names(column_names(source, upright, needed)).get, needed)):
            return upright
    return replace(options, transpose=True)


def table_like(
    cells: Cells, wanted: list[Column], schema: Schema, options: ReadOptions, source: str | None, settled: bool = False
) -> Table:
    """`read_like` on cells. If `settled`, the conventions in `wanted` are known to be those of these cells."""
    _rename(cells, wanted, schema)
    converter = Converter(cells, options, wanted)
    columns = converter.settle_rest(wanted) if settled else converter.settle(wanted)
    frame = converter.frame(columns)
    for column in columns:
        if column.name in converter.problems:
            raise InputError(converter.problems[column.name])
        if column.unit == "%":
            _check_fractions(converter, column.name, frame[column.name].to_numpy())
    return Table(
        frame,
        {column.name: column for column in columns},
        {column.name: Role(column.kind) for column in columns},
        cells.notes + conversion_notes(converter, columns),
        cells.lines,
        source,
        cells.written is not None,
        options,
    )


def matrix_like(cells: Cells, wanted: list[Column], schema: Schema, options: ReadOptions, path: Path) -> ColumnViews:
    """The numbers and codes of `table_like` with settled conventions. Infinity is refused when they are stacked."""
    _rename(cells, wanted, schema)
    converter = Converter(cells, options, wanted)
    columns = converter.settle_rest(wanted)

    def checked(convert: Callable[[list[Column]], Any]) -> Any:
        values = convert(columns)
        if faulty := [column.name for column in wanted if column.name in converter.problems]:
            with naming(path):
                raise InputError(converter.problems[faulty[0]])
        return values

    return ColumnViews(checked(converter.vectors), partial(checked, converter.matrix))


def _rename(cells: Cells, wanted: list[Column], schema: Schema) -> None:
    """Give the cells the names by which the model knows them."""
    needed = [column.name for column in wanted]
    if schema.width is not None and (cells.written is None or not set(needed) <= set(cells.names)):
        names = [default_name(position) for position in range(schema.width)]
        if len(cells.names) == schema.width - 1 and schema.target:
            names = [name for name in names if name != schema.target.name]
        if len(cells.names) != len(names):
            raise InputError(
                Message(
                    "The model knows its columns by position, so the table needs the same {width} columns, "
                    "with or without the target. It has {count}.",
                    width=schema.width,
                    count=len(cells.names),
                )
            )
        cells.names = names
    # A column that has the exact name of one predictor cannot stand in for another.
    claimed = set(needed)
    spare = Names(name for name in cells.names if name not in claimed)
    present, renamed, absent = set(cells.names), {}, []
    for name in needed:
        found = name if name in present else spare.get(name)
        if found is None or found in renamed:
            absent.append(name)
        else:
            renamed[found] = name
    if absent and all(map(Names(cells.row_names()).get, absent)):
        raise on_its_side(absent[0])
    if absent:
        raise InputError(
            Message(
                "The table lacks columns that the model needs: {names}. It has: {others}.",
                names=some(absent),
                others=some(spare.names or cells.names),
            )
        )
    cells.names = [renamed.get(name, name) for name in cells.names]


def _check_fractions(converter: Converter, name: str, values: np.ndarray) -> None:
    """Where the model learned from 12%, a bare 0.12 is the same, but a bare 12 is probably not meant as 1200%."""
    bare = converter.is_parsed(name) or not converter.spellings(name).units.any()
    if bare and (np.abs(values) > 1).any():
        row = int(np.argmax(np.abs(values) > 1))
        raise InputError(
            Message(
                "{place}: the model learned this column from percentages. Write {value:g} with a % sign.",
                place=converter.cells.place(row, name),
                value=values[row],
            )
        )
