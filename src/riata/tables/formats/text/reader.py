"""The cells of a delimited text file, whole or a batch at a time."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from riata.language import Message
from riata.runtime.threads import thread_count
from riata.tables.formats.cells import Cells, TableFile, stacked
from riata.tables.formats.files import File
from riata.tables.formats.summaries import SummaryRows
from riata.tables.formats.text.dialect import find_dialect
from riata.tables.formats.text.lines import encoding_name, find_encoding, lines_of
from riata.tables.formats.text.numerals import parse_columns
from riata.tables.formats.text.parser import Parser
from riata.tables.names import GARBLED, shorten, unique_names
from riata.tables.options import ReadOptions

_LONG_FILE = 1 << 24
_NINES = re.compile(rb"9+([.,](9+|0+))?(?![\d.])")
_SEPARATORS = {",": Message("commas"), ";": Message("semicolons"), "\t": Message("tabs"), " ": Message("spaces")}


@dataclass(frozen=True)
class TextFile(TableFile):
    parser: Parser
    has_summaries: bool

    @classmethod
    def of(cls, file: File, options: ReadOptions, expected: Collection[str], every_row: bool) -> TextFile:
        encoding = options.encoding or find_encoding(file)
        dialect = find_dialect(lines_of(file, encoding), options, expected)
        name, separator = encoding_name(encoding), _SEPARATORS.get(dialect.separator, f'"{dialect.separator}"')
        notes = [Message("Read as {encoding} text, separated by {separator}.", encoding=name, separator=separator)]
        if not (options.encoding or name.startswith("UTF")):
            notes.append(_example_of_guess(lines_of(file, encoding)))
        notes += dialect.notes
        names = unique_names(dialect.names or [""] * dialect.width, notes)
        return cls(names, notes, Parser(file, encoding, dialect, names, every_row), not options.transpose)

    def count_rows(self) -> int | None:
        if self.parser.file.packed or encoding_name(self.parser.encoding) != "UTF-8":
            return None
        lines, block = 0, b""
        for block in self.parser.file.blocks():
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        lines += 1 - block.count(b"\n", len(block.rstrip(b"\r\n")))
        return max(0, lines - self.parser.dialect.first_line + 1) or None

    def extremes(self) -> dict[str, list[float]] | None:
        """A long file is searched for cells of nines, which costs far less than the pass that it may spare."""
        file = self.parser.file
        if file.path.stat().st_size < _LONG_FILE or encoding_name(self.parser.encoding).startswith(
            ("UTF-16", "UTF-32")
        ):
            return None
        return None if any(map(_may_hold_nines, file.blocks())) else {}

    def batches(
        self, size: int | None, wanted: Collection[str] | None = None, labels: Collection[str] = ()
    ) -> Iterator[Cells]:
        summaries = SummaryRows()
        numerals = {index: own for index, own in self.parser.dialect.numbers.items() if self.names[index] not in labels}

        def finished(cells: Cells, is_last: bool) -> Cells:
            parse_columns(cells.columns, numerals)
            if self.has_summaries:
                summaries.drop(cells, is_last)
            return cells

        held, usual = None, 0
        texts = self.parser.batches(whole=size is None)
        for cells in _ahead(texts) if size and thread_count() > 1 else texts:
            is_short, usual = 2 * len(cells.lines) < usual, len(cells.lines)
            if held and is_short:  # it may hold little but a footer, which is judged by the rows above it
                cells = stacked([held, cells])
            elif held:
                yield finished(held, is_last=False)
            held = cells
        if held:
            yield finished(held, is_last=True)


def _example_of_guess(lines: Iterator[str]) -> Message:
    """Garbled text may be far down, or in a column that no report shows, so the note quotes the first of it."""
    for number, line in enumerate(lines, 1):
        if not line.isascii():
            word = next(word for word in re.split(r"[,;|\t\r\n\"]", line) if not word.isascii())
            return Message(
                'Line {line} was read with "{text}" in it. {advice}', line=number, text=shorten(word), advice=GARBLED
            )
    return GARBLED


def _ahead(batches: Iterator[Cells]) -> Iterator[Cells]:
    """Arrow parses a stream on one thread, so the next batch is parsed while this one is converted and used."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while cells := coming.result():
            coming = thread.submit(next, batches, None)
            yield cells


def _may_hold_nines(block: bytes) -> bool:
    codes = np.frombuffer(block, np.uint8)
    nines = codes == ord("9")
    starts = np.flatnonzero(nines[1:-1] & nines[2:] & (codes[:-2] - ord(".") > ord("9") - ord("."))) + 1
    at_an_edge = re.search(rb"[^\d.]9+$", block[-24:])
    return bool(at_an_edge) or len(starts) > 1000 or any(_NINES.match(block, start) for start in starts.tolist())
