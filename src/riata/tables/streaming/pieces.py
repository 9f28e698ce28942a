"""A file as pieces that can be read apart, by any thread or worker, a batch of rows at a time."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from riata.errors import InputError
from riata.language import Message
from riata.tables.formats.cells import Cells
from riata.tables.formats.files import damaged, opened
from riata.tables.formats.text import read_rows
from riata.tables.formats.text_layout import TextLayout
from riata.tables.formats.typed import simplified
from riata.tables.streaming.runs import Utf8Blocks, count_lines, runs_of

BATCH_CELLS = 4 << 20
BATCH_BYTES = 1 << 23


@dataclass(frozen=True)
class Piece:
    """Some consecutive rows of a file whose columns are `names`.

    rows: how many it seems to have, if that shows without parsing. Blank lines or a footer make them fewer.
    constants: further columns, from the names of folders such as `year=2024`.
    """

    path: Path
    names: list[str]
    notes: list[Message]
    rows: int | None
    constants: dict[str, str] = field(default_factory=dict, kw_only=True)

    def start(self, rows: int) -> Piece:
        """The same, for a reader that will stop after about so many rows."""
        return self

    def finer(self) -> Piece:
        """The same, for a reader that will make several copies of each batch."""
        return self

    def batches(self, wanted: Collection[str] | None = None, labels: Collection[str] = ()) -> Iterator[Cells]:
        """Cells with at least the `wanted` columns. Text is not parsed as numbers in the columns of `labels`."""
        for cells in self._read(wanted, labels):
            for name, value in self.constants.items():
                cells.columns = [*cells.columns, pa.chunked_array([pa.repeat(value, len(cells.lines))])]
                cells.names, cells.written = [*cells.names, name], cells.written and [*cells.written, name]
            if len(cells.lines):
                yield cells

    def _read(self, wanted: Collection[str] | None, labels: Collection[str]) -> Iterator[Cells]:
        raise NotImplementedError


@dataclass(frozen=True)
class WholeFile(Piece):
    """A file that has been read, because it is small or of a format that has no batches."""

    cells: Cells

    def _read(self, wanted: Collection[str] | None, labels: Collection[str]) -> Iterator[Cells]:
        yield copy(self.cells)


@dataclass(frozen=True)
class RowGroups(Piece):
    """Of a Parquet file."""

    groups: list[int]
    first_row: int
    enough: int | None = None  # rows
    share: float = 1.0  # of BATCH_CELLS

    def start(self, rows: int) -> Piece:
        return replace(self, enough=rows)

    def finer(self) -> Piece:
        return replace(self, share=0.125)

    def _read(self, wanted: Collection[str] | None, labels: Collection[str]) -> Iterator[Cells]:
        with opened_parquet(self.path) as file:
            stored, names = file.schema_arrow.names, self.names
            if wanted is not None and len(set(stored)) == len(stored):
                kept = [index for index, name in enumerate(names) if name in wanted] or [0]
                stored, names = [stored[index] for index in kept], [names[index] for index in kept]
            row, size = self.first_row, max(64, int(self.share * BATCH_CELLS) // max(len(names), 8))
            named = Cells(stored, [], np.empty(0), has_lines=False)
            named.names = names
            chosen = None if names == self.names else stored
            # Each of Arrow's threads keeps memory of its own, so they only help with the start.
            for batch in file.iter_batches(min(size, self.enough or size), self.groups, chosen, bool(self.enough)):
                cells = copy(named)
                cells.columns = [simplified(column) for column in pa.Table.from_batches([batch]).columns]
                cells.lines, cells.notes = np.arange(row, row + len(batch)), []
                row += len(batch)
                yield cells


class Run(NamedTuple):
    start: int
    size: int
    first_line: int
    lines: int
    ends_file: bool


@dataclass(frozen=True)
class TextRuns(Piece):
    """Of a text file in UTF-8."""

    layout: TextLayout
    every_row: bool
    runs: list[Run]

    def _read(self, wanted: Collection[str] | None, labels: Collection[str]) -> Iterator[Cells]:
        numbers = {index for index in self.layout.numbers if self.names[index] not in labels}
        for text, line, last in self._texts():
            cells = read_rows(text, 0, replace(self.layout, first_line=line, numbers=numbers), self.every_row)
            cells.notes = []
            if last:
                cells.drop_footer()
            yield cells

    def _texts(self) -> Iterator[tuple[bytes, int, bool]]:
        with opened(self.path) as stream:
            for start, size, line, _, last in self.runs:
                stream.seek(start)
                if len(text := stream.read(size)) < size:
                    raise damaged(self.path, "CSV")
                yield text, line, last


@dataclass(frozen=True)
class PackedText(TextRuns):
    """A text file that can be read only from its start: gzipped, or in another encoding."""

    encoding: str | None
    skip: int

    def _texts(self) -> Iterator[tuple[bytes, int, bool]]:
        line = self.layout.first_line
        with opened(self.path) as stream:
            for text, last in runs_of(Utf8Blocks(stream, self.encoding, BATCH_BYTES), self.layout.separator, self.skip):
                yield text, line, last
                line += count_lines(text)


@contextmanager
def opened_parquet(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    try:
        # Without a buffer of fixed size, a row group is held whole, however large.
        with pyarrow.parquet.ParquetFile(
            path, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
        ) as file:
            yield file
    except MemoryError:
        raise
    except FileNotFoundError:
        raise InputError(Message('There is no file "{path}".', path=path)) from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise damaged(path, "Parquet") from error
