"""The cells of a delimited text file, whole or a batch at a time."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from riata.language import Message
from riata.runtime.threads import parallel_map
from riata.tables.formats.cells import Cells, TableFile, stacked
from riata.tables.formats.files import File
from riata.tables.formats.text.dialect import find_dialect
from riata.tables.formats.text.lines import encoding_name, find_encoding, lines_of
from riata.tables.formats.text.parser import Parser
from riata.tables.names import GARBLED, unique_names
from riata.tables.options import ReadOptions

_SEPARATORS = {",": Message("commas"), ";": Message("semicolons"), "\t": Message("tabs"), " ": Message("spaces")}


@dataclass(frozen=True)
class TextFile(TableFile):
    parser: Parser

    @classmethod
    def of(cls, file: File, options: ReadOptions, expected: Collection[str], every_row: bool) -> TextFile:
        encoding = options.encoding or find_encoding(file)
        dialect = find_dialect(lines_of(file, encoding), options, expected, every_row)
        name, separator = encoding_name(encoding), _SEPARATORS.get(dialect.separator, f'"{dialect.separator}"')
        notes = [Message("Read as {encoding} text, separated by {separator}.", encoding=name, separator=separator)]
        if not (options.encoding or name.startswith("UTF")):
            notes.append(GARBLED)
        notes += dialect.notes
        names = unique_names(dialect.names or [""] * dialect.width, notes)
        return cls(names, notes, Parser(file, encoding, dialect, names, every_row))

    def count_rows(self) -> int | None:
        if self.parser.file.packed or encoding_name(self.parser.encoding) != "UTF-8":
            return None
        lines, block = 0, b""
        for block in self.parser.file.blocks():
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        lines += 1 - block.count(b"\n", len(block.rstrip(b"\r\n")))
        return max(0, lines - self.parser.dialect.first_line + 1) or None

    def batches(
        self, size: int | None, wanted: Collection[str] | None = None, labels: Collection[str] = ()
    ) -> Iterator[Cells]:
        held, usual = None, 0
        for cells in self.parser.batches(whole=size is None):
            is_short, usual = 2 * len(cells.lines) < usual, len(cells.lines)
            if held and is_short:  # it may hold little but a footer, which is judged by the rows above it
                cells = stacked([held, cells])
            elif held:
                yield self._with_numbers(held, labels)
            held = cells
        if held:
            cells = self._with_numbers(held, labels)
            cells.drop_footer()
            yield cells

    def _with_numbers(self, cells: Cells, labels: Collection[str]) -> Cells:
        def convert(index: int) -> None:
            cells.columns[index] = self.parser.dialect.numbers[index].parse(cells.columns[index])

        numeric = [index for index in self.parser.dialect.numbers if self.names[index] not in labels]
        parallel_map(convert, numeric, None if len(cells.lines) > 10_000 else 1)
        return cells
