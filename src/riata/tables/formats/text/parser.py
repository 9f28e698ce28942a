"""The rows of a delimited text file as text, each with its line. PyArrow parses them."""

from __future__ import annotations

import atexit
import re
import shutil
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any
from weakref import WeakSet

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from riata.errors import InputError
from riata.language import Message
from riata.runtime.threads import lazy
from riata.tables.formats.cells import Cells, stacked
from riata.tables.formats.files import BLOCK, File
from riata.tables.formats.header import REMARK, Row
from riata.tables.formats.text.dialect import Dialect
from riata.tables.formats.text.lines import encoding_name, lines_of, records

BATCH_BYTES = 1 << 23
_LINE_END = r"\r\n?|\n"
# These hold Python callbacks. A thread of Arrow's that let go of one last, as the interpreter shut down, would abort.
_lent_to_arrow: deque[Any] = deque(maxlen=16)
_unfinished: WeakSet[Generator] = WeakSet()


@atexit.register
def _stop_reading() -> None:
    """Arrow reads a stream ahead and calls Python to decode it, which would abort too. Closing waits for it."""
    for tables in list(_unfinished):
        if not tables.gi_running:  # type: ignore[attr-defined]
            tables.close()


@dataclass(frozen=True)
class Parser:
    """Blank lines are skipped, and so are rows of bare separators unless `every_row` is set."""

    file: File
    encoding: str
    dialect: Dialect
    names: list[str]
    every_row: bool

    def batches(self, whole: bool) -> Iterator[Cells]:
        # Arrow knows neither runs of blanks nor a blank before a quote.
        for cells in self._recorded(whole) if self.dialect.padded else self._parsed(whole):
            if not self.every_row:
                cells.drop_rows(cells.empty_rows())
            yield cells

    def _cells(self, columns: list[pa.ChunkedArray], lines: np.ndarray) -> Cells:
        names, separator, decimal = self.dialect.names, self.dialect.separator, self.dialect.decimal
        headings, units = self.dialect.headings, self.dialect.units
        return Cells(
            names,
            columns,
            lines,
            separator=separator,
            decimal=decimal,
            headings=headings,
            units=units,
            names=self.names,
        )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        first = self.dialect.first_line
        return records(islice(lines_of(self.file, self.encoding), first - 1, None), self.dialect.separator, first, True)

    def _recorded(self, whole: bool) -> Iterator[Cells]:
        found = self._records()
        while batch := list(islice(found, None if whole else max(64, BATCH_BYTES // 16 // len(self.names)))):
            yield self._evened(batch)

    def _evened(self, found: Sequence[tuple[int, list[str]]]) -> Cells:
        """Records as rows of the table's width, without blank lines and remarks; or an error that names the line."""
        width = self.dialect.width
        needed = Row(0, self.dialect.names).extent if self.dialect.names else width
        rows = {}
        for line, cells in found:
            if len(cells) != width:
                if not "".join(cells).strip(" \t\x1a\0") or (len(cells) < needed and REMARK.match(cells[0])):
                    continue
                if len(cells) < needed or "".join(cells[width:]).strip():
                    is_last = not any(map(str.strip, islice(lines_of(self.file, self.encoding), line, None)))
                    raise _uneven(line, len(cells), needed, is_last)
            rows[line] = [cell or None for cell in (cells + [""] * width)[:width]]
        columns = zip(*rows.values(), strict=True) if rows else [()] * width
        return self._cells([pa.chunked_array([own], pa.string()) for own in columns], np.array(list(rows), np.intp))

    def _parsed(self, whole: bool) -> Iterator[Cells]:
        """Arrow's rows with their line numbers, and among them the rows of another width, which it hands back."""
        uneven: deque[pyarrow.csv.InvalidRow] = deque()
        number = line = self.dialect.first_line
        source = _LineFinder(lines_of(self.file, self.encoding))
        _unfinished.add(tables := self._tables(whole, uneven))
        for table, is_last in tables:
            own: list[pyarrow.csv.InvalidRow] = []
            while uneven and (is_last or uneven[0].number - number - len(own) < len(table)):
                own.append(uneven.popleft())
            is_even = np.ones(len(table) + len(own), bool)
            is_even[[row.number - number for row in own]] = False
            heights = np.ones(len(is_even), np.intp)
            heights[~is_even] += np.array([len(re.findall(_LINE_END, row.text)) for row in own], np.intp)
            if self._may_quote:
                heights[is_even] += sum(map(_line_breaks, table.columns))
            lines = line + np.cumsum(heights) - heights
            number, line = number + len(heights), line + int(heights.sum())

            cells = self._cells(table.columns, lines[is_even])
            # Arrow tells neither a blank line from a row of empty cells, nor a sound quote from one left open.
            doubtful = heights[is_even] > 1
            if self.every_row and len(self.names) > 1:
                doubtful[cells.empty_rows()] = True
            doubtful[-1:] |= is_last and self._ends_in_quote()
            texts = {int(at): row.text.splitlines(True) for at, row in zip(lines[~is_even], own, strict=True)}
            for at, height in zip(cells.lines[doubtful].tolist(), heights[is_even][doubtful].tolist(), strict=True):
                texts[at] = source.lines(at, height)
            if texts:
                cells.drop_rows(np.flatnonzero(doubtful))
                separator = self.dialect.separator
                found = [next(records(texts[at], separator, at, strict=True), (at, [])) for at in sorted(texts)]
                if len((evened := self._evened(found)).lines):
                    cells = stacked([cells, evened])
                    cells.take_rows(np.argsort(cells.lines, kind="stable"))
            yield cells

    def _tables(self, whole: bool, uneven: deque[pyarrow.csv.InvalidRow]) -> Generator[tuple[pa.Table, bool]]:
        """All cells as text, and whether they are the last."""
        try:
            with self._in_utf8(whole) as stream:
                if whole:
                    table = pyarrow.csv.read_csv(**self._arguments(stream, uneven, whole, threads=True))
                    if uneven and uneven[0].number is None:  # only a single thread numbers the rows
                        uneven.clear()
                        stream.seek(0)
                        table = pyarrow.csv.read_csv(**self._arguments(stream, uneven, whole, threads=False))
                    yield table, True
                    return
                yield from _gathered(pyarrow.csv.open_csv(**self._arguments(stream, uneven, whole, threads=False)))
        except (pa.ArrowInvalid, UnicodeError) as error:
            deque(self._records(), maxlen=0)  # names the line of an open quote or a wrong encoding
            raise InputError(Message("A row is too long to read. Shorten its longest cells.")) from error

    @contextmanager
    def _in_utf8(self, whole: bool) -> Iterator[pa.NativeFile]:
        with self.file.open() as stream:
            if encoding_name(self.encoding) == "UTF-8":
                yield stream
                return
            with pa.transcoding_input_stream(stream, self.encoding, "utf-8") as recoded:
                if not whole:
                    _lent_to_arrow.append(recoded)
                yield pa.BufferReader(_copied(recoded)) if whole else recoded

    def _arguments(
        self, stream: pa.NativeFile, uneven: deque[pyarrow.csv.InvalidRow], whole: bool, threads: bool
    ) -> dict[str, Any]:
        def hand_back(row: pyarrow.csv.InvalidRow) -> str:
            uneven.append(row)
            return "skip"

        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.dialect.separator,
            newlines_in_values=self._may_quote,
            ignore_empty_lines=False,
            invalid_row_handler=hand_back,
        )
        _lent_to_arrow.append(parsing)
        names = list(map(str, range(len(self.names))))
        # Each block must have many rows. Those of a stream are small, as Arrow reads dozens ahead.
        block = max(BLOCK, len(names) << 13) if whole else min(BLOCK, BATCH_BYTES)
        return {
            "input_file": stream,
            "read_options": pyarrow.csv.ReadOptions(
                use_threads=threads,
                block_size=min(max(block, self.dialect.head_size), 128 * BLOCK),
                skip_rows=self.dialect.first_line - 1,
                column_names=names,
            ),
            "parse_options": parsing,
            "convert_options": pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        }

    @lazy
    def _may_quote(self) -> bool:
        """Allowing line breaks in cells costs a quarter of the parsing. A file in memory shows if it is needed."""
        if self.file.content is None or self.file.packed or encoding_name(self.encoding) != "UTF-8":
            return True
        blocks = self.file.blocks()
        rows = next(blocks).split(b"\n", self.dialect.first_line - 1)[-1]
        return any(b'"' in block for block in chain([rows], blocks))

    def _ends_in_quote(self) -> bool:
        """Whether the file may have been cut inside quotes. Gzip has its own check."""
        with self.file.open() as stream:
            if self.file.packed:
                return False
            stream.seek(max(0, stream.size() - (1 << 16)))
            return bool(stream.read().splitlines()[-1].count(b'"') % 2)


class _LineFinder:
    """Lines by their numbers, which must rise."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.rest, self.number = lines, 1

    def lines(self, first: int, count: int) -> list[str]:
        skip, self.number = first - self.number, first + count
        return list(islice(self.rest, skip, skip + count))


def _gathered(reader: pa.RecordBatchReader) -> Iterator[tuple[pa.Table, bool]]:
    held: list[pa.RecordBatch] = []
    for batch in reader:
        if sum(part.get_total_buffer_size() for part in held) >= BATCH_BYTES:
            yield pa.Table.from_batches(held), False
            held = []
        held.append(batch)
    yield pa.Table.from_batches(held, reader.schema), True


def _copied(stream: pa.NativeFile) -> pa.Buffer:
    copy = pa.BufferOutputStream()
    shutil.copyfileobj(stream, copy, BLOCK)
    return copy.getvalue()


def _line_breaks(column: pa.ChunkedArray) -> np.ndarray | int:
    texts = (chunk.buffers()[2].to_pybytes() for chunk in column.chunks)
    if not any(b"\n" in text or b"\r" in text for text in texts):
        return 0
    return pc.count_substring_regex(column, _LINE_END).fill_null(0).to_numpy()


def _uneven(line: int, count: int, width: int, is_last: bool) -> InputError:
    if is_last and count < width:
        return InputError(
            Message(
                "The last line, {line}, stops after cell {count} of {width}. The file may be cut short: "
                "complete that line or delete it.",
                line=line,
                count=count,
                width=width,
            )
        )
    return InputError(
        Message(
            "The number of cells on line {line} is {count}, not {width}. Look there for a separator that is missing, "
            "or one inside a value without quotes; or check --sep.",
            line=line,
            count=count,
            width=width,
        )
    )
