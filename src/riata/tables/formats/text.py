"""The cells of a delimited text file, parsed by PyArrow."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from riata.errors import InputError
from riata.language import Message
from riata.tables.formats.cells import Cells
from riata.tables.formats.decoding import Bytes, decoded, to_utf8
from riata.tables.formats.layout import REMARK, Row
from riata.tables.formats.text_layout import TextLayout, find_text_layout, lines_of, records
from riata.tables.names import GARBLED
from riata.tables.options import ReadOptions
from riata.tables.values.labels import USUAL_MISSING

_SEPARATORS = {",": Message("commas"), ";": Message("semicolons"), "\t": Message("tabs"), " ": Message("spaces")}


def read_text(data: Bytes, options: ReadOptions, expected: Collection[str] = (), every_row: bool = False) -> Cells:
    data, encoding = to_utf8(data, options.encoding)
    layout = find_text_layout(data, options, expected, every_row)
    start = sum(map(len, islice(lines_of(data), layout.first_line - 1)))
    cells = read_rows(data, start, layout, every_row)
    cells.drop_margins()
    cells.notes[:0] = text_notes(layout, encoding, options)
    return cells


def text_notes(layout: TextLayout, encoding: str, options: ReadOptions) -> list[Message]:
    note = Message(
        "Read as {encoding} text, separated by {separator}.",
        encoding=encoding,
        separator=_SEPARATORS.get(layout.separator, f'"{layout.separator}"'),
    )
    if options.encoding or encoding.startswith("UTF"):
        return [note, *layout.notes]
    return [note, GARBLED, *layout.notes]


def read_rows(data: Bytes, start: int, layout: TextLayout, every_row: bool = False) -> Cells:
    """Parse the lines from byte `start` on, which is line `layout.first_line`.

    Blank lines are skipped, and so are rows of bare separators unless `every_row` is set.
    """
    end = len(data)
    while end > start and data[end - 1 : end] in b"\r\n":
        end -= 1
    body: bytes | memoryview = memoryview(data)[start : end + 1]
    columns = None
    last_line = data[max(start, data.rfind(b"\n", start, end)) : end]
    if layout.separator != " " and not layout.padded_quotes and last_line.count(b'"') % 2 == 0:
        columns = _parse(body, layout, data.find(b'"', start) >= 0)
    if columns is None:
        body = _evened(bytes(body), layout)
        columns = _parse(body, layout, quoted=False)
    if columns is None:
        raise InputError(Message("It is unclear what separates the columns. Say so with --sep."))

    lines = np.arange(layout.first_line, layout.first_line + len(columns[0]))
    cells = Cells(layout.names, columns, lines, separator=layout.separator, decimal=layout.decimal)
    empty = cells.empty_rows()
    if len(empty) and not (every_row and layout.width == 1):
        written = bytes(body).splitlines()
        nothing = b" " if every_row else b' \t"' + layout.separator.encode()
        cells.drop_rows(empty[[not written[row].strip(nothing) for row in empty]])
    return cells


def _parse(body: bytes | memoryview, layout: TextLayout, quoted: bool) -> list[pa.ChunkedArray] | None:
    """The columns, if each line is one row of the table's width."""
    names = list(map(str, range(layout.width)))
    # Enough blocks for the threads to share, but each with many rows.
    block_size = min(max(1 << 20, min(len(body) // 8, 1 << 22), layout.width << 13), 1 << 27)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types={name: pa.string() for name in names if int(name) not in layout.numbers},
                null_values=["", *USUAL_MISSING],
                true_values=[],
                false_values=[],
                decimal_point=layout.decimal or ".",
            ),
        )
        parsed = (pa.int64(), pa.float64(), pa.string())
        columns = [column if column.type in parsed else column.cast(pa.string()) for column in table.columns]
    except pa.ArrowInvalid:
        return None
    if layout.separator == ";" and not layout.decimal:
        # The rows that were sampled had whole numbers only, so a later 1.234 may as well be a thousand and more.
        unsure = {index for index, column in enumerate(columns) if column.type == pa.float64()}
        if unsure:
            return _parse(body, replace(layout, numbers=layout.numbers - unsure), quoted)
    if quoted and any(column.type == pa.string() and _has_line_break(column) for column in columns):
        return None
    return columns


def _has_line_break(column: pa.ChunkedArray) -> bool:
    texts = (chunk.buffers()[2].to_pybytes() for chunk in column.chunks)
    return any(b"\n" in text or b"\r" in text for text in texts)


def _evened(body: bytes, layout: TextLayout) -> bytes:
    """The same rows on the same lines, each on one line and of the table's width; or an error that names the line."""
    lines = io.StringIO(decoded(body, first_line=layout.first_line), newline="").readlines()
    even = io.StringIO()
    writer = csv.writer(even, delimiter=layout.separator, lineterminator="\n")
    width, offset = layout.width, layout.first_line
    needed = Row(0, layout.names).extent if layout.names else width
    for first, last, cells in records(lines, layout.separator, offset):
        if last > first or (cells and cells[-1].endswith(("\n", "\r"))) or last == offset + len(lines) - 1:
            own = lines[first - offset : last - offset + 1]
            if last > first or own[0].count('"') % 2:
                list(records(own, layout.separator, first, strict=True))
            cells = [" ".join(cell.splitlines()) for cell in cells]
        if len(cells) != width:
            if not "".join(cells).strip(" \t\x1a\0") or (len(cells) < needed and REMARK.match(cells[0])):
                cells = []
            elif len(cells) < needed or "".join(cells[width:]).strip():
                raise _uneven(first, len(cells), needed, last == offset + len(lines) - 1)
            else:
                cells = (cells + [""] * width)[:width]
        writer.writerow(cells)
        even.write("\n" * (last - first))
    return even.getvalue().encode()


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
