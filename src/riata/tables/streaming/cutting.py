"""Cutting a file into pieces, without parsing more than its first lines."""

from __future__ import annotations

import codecs
import gzip
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.files import format_of, opened, read_cells
from riata.tables.formats.text import text_notes
from riata.tables.formats.text_layout import find_text_layout, lines_of
from riata.tables.names import unique_names
from riata.tables.options import ReadOptions
from riata.tables.streaming.pieces import (
    BATCH_BYTES,
    BATCH_CELLS,
    PackedText,
    Piece,
    RowGroups,
    Run,
    TextRuns,
    WholeFile,
    opened_parquet,
)
from riata.tables.streaming.runs import Utf8Blocks, count_lines, runs_of

# Enough to be worth a scheduler's while.
BATCHES_A_PIECE = 8
_HEAD_BYTES, _HEAD_LINES = 1 << 17, 250


def whole_file(path: Path, options: ReadOptions, expected: Collection[str], every_row: bool) -> WholeFile:
    cells = read_cells(path, options, expected, every_row)
    notes, cells.notes = cells.notes, []
    return WholeFile(path, cells.names, notes, len(cells.lines), cells)


def pieces_of(path: Path, options: ReadOptions, expected: Collection[str], every_row: bool) -> list[Piece]:
    """None, if the file has nothing but names."""
    with opened(path) as stream:
        format, packed = format_of(path, stream.read(16)), isinstance(stream, gzip.GzipFile)
    if options.sheet is None and format is None and path.suffix.lower() != ".parquet":
        return _text_pieces(path, packed, options, expected, every_row)
    if options.sheet is None and format in (None, "Parquet") and not packed:
        return _parquet_pieces(path)
    return [whole_file(path, options, expected, every_row)]


def _parquet_pieces(path: Path) -> list[Piece]:
    notes = [Message("Read as a {format} file.", format="Parquet")]
    with opened_parquet(path) as file:
        names = unique_names(file.schema_arrow.names, notes)
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    limits.check_columns(len(names))
    pieces: list[Piece] = []
    groups, first_row, rows = [], 1, 0
    for group, size in enumerate(sizes):
        groups.append(group)
        rows += size
        if rows * len(names) >= 2 * BATCH_CELLS or (rows and group == len(sizes) - 1):
            pieces.append(RowGroups(path, names, notes, rows, groups, first_row))
            groups, first_row, rows = [], first_row + rows, 0
    return pieces


def _text_pieces(
    path: Path, packed: bool, options: ReadOptions, expected: Collection[str], every_row: bool
) -> list[Piece]:
    head, encoding, name = _head(path, options)
    text = head.removeprefix(codecs.BOM_UTF8)
    try:
        layout = find_text_layout(text, options, expected, every_row)
    except InputError:
        if count_lines(text.strip()) or not text.endswith((b"\n", b"\r")):
            raise
        return []
    skip = len(head) - len(text) + sum(map(len, islice(lines_of(text), layout.first_line - 1)))
    runs: list[Run] = []
    if not packed and name == "UTF-8":
        # Looking for the ends of records costs a small part of parsing them, and tells each piece its line numbers.
        with opened(path) as stream:
            blocks, start, line = Utf8Blocks(stream, encoding, BATCH_BYTES), skip, layout.first_line
            for run, last in runs_of(blocks, layout.separator, skip):
                lines = count_lines(run.rstrip(b"\r\n")) + 1 if last else count_lines(run)
                runs.append(Run(start, len(run), line, lines, last))
                start, line = start + len(run), line + lines
            encoding, name = blocks.encoding, blocks.name
    notes = text_notes(layout, name, options)
    names = unique_names(layout.names or [""] * layout.width, notes)
    if packed or name != "UTF-8":
        return [PackedText(path, names, notes, None, layout, every_row, [], encoding, skip)]
    shares = (runs[at : at + BATCHES_A_PIECE] for at in range(0, len(runs), BATCHES_A_PIECE))
    return [TextRuns(path, names, notes, sum(run.lines for run in own), layout, every_row, own) for own in shares]


def _head(path: Path, options: ReadOptions) -> tuple[bytes, str | None, str]:
    """The first whole lines in UTF-8; the encoding, if they show it; and its name."""
    head = b""
    with opened(path) as stream:
        blocks = Utf8Blocks(stream, options.encoding, _HEAD_BYTES)
        for block in blocks:
            if count_lines(head) > _HEAD_LINES + (options.header or 0) or len(head) > 8 * BATCH_BYTES + _HEAD_BYTES:
                head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
                break
            head += block
    return head, blocks.encoding, blocks.name
