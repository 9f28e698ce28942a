"""The cells of a table, whatever file they came from, before they are given a meaning."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.names import unique_names


@dataclass
class Cells:
    """Arrow columns: numbers and dates where the source has them, text otherwise.

    written: each column's name in the source, "" where it has none; None if the table has no header.
    lines: each row's line in the file, or its number from 1 in a source without lines.
    decimal: the decimal mark of the columns that were parsed as numbers from text, if they show it.
    titles: the descriptions that SPSS and Stata keep beside the names, by position.
    codes: the labels of their variables' codes, by position, where the cells hold the labels.
    index: the names of the columns that were a frame's index.
    headings: the first cells of the header's rows.
    units: what a row under the names says, by name.
    """

    written: list[str] | None
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    notes: list[Message] = field(default_factory=list)
    has_lines: bool = True
    separator: str | None = None
    decimal: str | None = None
    titles: dict[int, str] = field(default_factory=dict)
    codes: dict[int, dict[str, str]] = field(default_factory=dict)
    index: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.names = self.names or unique_names(self.written or [""] * len(self.columns), self.notes)

    def place(self, row: int, name: str) -> Message:
        if self.has_lines:
            return Message('Line {line}, column "{name}"', line=int(self.lines[row]), name=name)
        return Message('Row {row}, column "{name}"', row=int(self.lines[row]), name=name)

    def empty_rows(self) -> np.ndarray:
        rows = np.arange(len(self.lines))
        for column in sorted(self.columns, key=lambda column: (pa.types.is_string(column.type), column.null_count)):
            if not len(rows) or not (column.null_count or pa.types.is_string(column.type)):
                return rows[:0]
            rows = rows[_is_empty(column if len(rows) == len(column) else column.take(rows))]
        return rows

    def drop_rows(self, rows: np.ndarray) -> None:
        if not len(rows):
            return
        kept = len(self.lines) - len(rows)
        if rows.min() == kept:
            self.lines, self.columns = self.lines[:kept], [column[:kept] for column in self.columns]
        else:
            self.take_rows(np.delete(np.arange(len(self.lines)), rows))

    def take_rows(self, rows: np.ndarray) -> None:
        taken = pa.array(rows)
        self.lines, self.columns = self.lines[rows], [column.take(taken) for column in self.columns]

    def add_column(self, name: str, column: pa.ChunkedArray) -> None:
        self.columns = [*self.columns, column]
        self.names, self.written = [*self.names, name], self.written and [*self.written, name]

    def drop_margins(self) -> None:
        """Drop the unnamed, empty columns of trailing separators or an indented table."""
        written = self.written or [""] * len(self.columns)
        used = [index for index, name in enumerate(written) if name or not _is_empty(self.columns[index]).all()]
        # Without a header, positions are names, so empty columns between the others keep their place.
        if self.written is None and used:
            used = list(range(used[0], used[-1] + 1))
        if used and len(used) < len(written):
            self.columns = [self.columns[index] for index in used]
            self.written = self.written and [written[index] for index in used]
            self.names = unique_names([written[index] for index in used], [])

    def row_names(self) -> list[str]:
        """The first cells of the rows, which are the names if the table lies on its side."""
        first = self.columns[self.names.index(self.index[0]) if self.index else 0]
        is_text = pa.types.is_string(first.type) or pa.types.is_dictionary(first.type)
        return self.headings + (first[: limits.COLUMNS].unique().drop_null().to_pylist() if is_text else [])


@dataclass(frozen=True)
class TableFile(ABC):
    """A file whose columns are `names`. One reader gives its rows, as one batch or as many."""

    names: list[str]
    notes: list[Message]

    @abstractmethod
    def batches(
        self, size: int | None, wanted: Collection[str] | None = None, labels: Collection[str] = ()
    ) -> Iterator[Cells]:
        """Batches of about `size` cells, or a single one, with at least the `wanted` columns.

        Text is not parsed as numbers in the columns of `labels`.
        """

    @abstractmethod
    def count_rows(self) -> int | None:
        """How many rows it seems to have, if that shows without parsing."""

    def extremes(self) -> dict[str, list[float]] | None:
        """By column, the least and the greatest numbers that could be codes for missing values; None if unknown."""
        return None

    def parts(self, size: int) -> Iterator[TableFile]:
        """Runs of rows that can be read apart, of `size` cells or more."""
        yield self

    def read(self) -> Cells:
        cells = next(self.batches(None), None)
        if cells is None:
            raise InputError(Message("The table has no rows."))
        cells.notes = self.notes + cells.notes
        if cells.has_lines:
            cells.drop_margins()
        return cells


@dataclass(frozen=True)
class LoadedFile(TableFile):
    """A file that has been read, because it is small or of a format that has no batches."""

    cells: Cells

    @classmethod
    def of(cls, cells: Cells) -> LoadedFile:
        return cls(cells.names, cells.notes, cells)

    def batches(
        self, size: int | None, wanted: Collection[str] | None = None, labels: Collection[str] = ()
    ) -> Iterator[Cells]:
        yield replace(self.cells, notes=[])

    def count_rows(self) -> int:
        return len(self.cells.lines)


def stacked(batches: Sequence[Cells]) -> Cells:
    """The rows of several batches with the same names, in the first one's order of columns."""
    by_name = [dict(zip(cells.names, cells.columns, strict=True)) for cells in batches]
    columns = [_joined([own[name] for own in by_name]) for name in batches[0].names]
    notes = [note for cells in batches for note in cells.notes]
    return replace(batches[0], columns=columns, notes=notes, lines=np.concatenate([cells.lines for cells in batches]))


def _joined(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    kinds = {part.type for part in parts if part.null_count < len(part)} or {parts[0].type}
    kind = kinds.pop() if len(kinds) == 1 else pa.float64() if kinds == {pa.int64(), pa.float64()} else pa.string()
    chunks = (chunk for part in parts for chunk in part.chunks)
    return pa.chunked_array(
        [part.cast(kind, safe=False) if part.null_count < len(part) else pa.nulls(len(part), kind) for part in chunks],
        kind,
    )


def _is_empty(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_string(column.type):
        column = pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).fill_null(True)
        return column.to_numpy()
    return column.is_null().to_numpy()
