"""How a text file is laid out: its separator, which CleverCSV finds, its header, and its columns of plain numbers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from statistics import mode

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.header import REMARK, Row
from riata.tables.formats.layout import HEAD_ROWS, find_layout, is_content
from riata.tables.formats.text.lines import records
from riata.tables.formats.text.numerals import Numerals, find_numerals
from riata.tables.literals.labels import tidy
from riata.tables.literals.numbers import is_number
from riata.tables.names import name_key
from riata.tables.options import ReadOptions

_WINDOW = 1 << 16
# Enough to show a row of units. Judging more would take longer than reading each of a folder's small files.
_ROWS_UNDER_KNOWN_NAMES = 16


@dataclass(frozen=True)
class Dialect:
    """What the first lines of a file show about the others.

    first_line: where the rows start. head_size: the bytes of all above them, and of a few rows.
    numbers: the columns of plain numbers, by position. decimal: their decimal mark, if it shows.
    padded: blanks line the columns up, or stand before quotes.
    """

    separator: str
    names: list[str] | None
    width: int
    first_line: int
    head_size: int
    numbers: dict[int, Numerals]
    decimal: str | None
    padded: bool
    notes: list[Message]
    headings: list[str]
    units: dict[str, str]


def find_dialect(text: Iterable[str], options: ReadOptions, expected: Collection[str]) -> Dialect:
    """Find the separator, the header and the columns of plain numbers, from the first lines of `text`."""
    lines: list[str] = []
    size = count = 0
    for line in text:
        lines.append(line)
        size += len(line)
        count += is_content(line) or len(lines) > 20 * HEAD_ROWS
        if count >= (options.header or 0) + (12 if size > 16 * _WINDOW else HEAD_ROWS):
            break
    known = _separator_between(expected, lines[0]) if lines else None
    separator = options.sep or known or _find_separator(lines[max(0, (options.header or 0) - 1) :])
    padded = separator == " " or any(f'{separator} "' in line for line in lines)
    found = list(records(lines, separator))
    judged = found[:_ROWS_UNDER_KNOWN_NAMES] if separator == known and not options.header else found
    head = [Row(line, [tidy(cell) for cell in cells]) for line, cells in judged]
    limits.check_columns(max((len(row.cells) for row in head), default=0))
    layout = find_layout(head, options, expected)

    rows = [row for row in head if row.line >= layout.first_line and row.filled]
    if separator in ", " and not options.sep:
        above = [row.line for row in head if row.line < layout.first_line and row.filled and layout.names]
        _check_only_separator(lines[max(above, default=layout.first_line) - 1 :], separator)
    width, names = mode([len(row.cells) for row in rows] or [1]), layout.names
    if names is not None:
        if len(names) == width - 1 and (options.transpose or _has_row_names(rows, width)):
            names = ["", *names]
            layout.notes.append(Message("The header is one name short, so the first column was read as row names."))
        if any(row.extent > len(names) for row in rows):
            width = len(names)  # a value with no name above it may have been split at a separator
        width = max(width, Row(0, names).extent)
        names = (names + [""] * width)[:width]
    sample = [cells for line, cells in found if line >= layout.first_line and len(cells) == width]
    numbers, decimal = find_numerals(sample, separator, options.decimal)
    numbers = {} if options.transpose else numbers
    labels = set(map(name_key, map(str, options.categorical)))
    for index in list(numbers) if labels else ():
        if str(index + 1) in labels or (names and name_key(names[index]) in labels):
            del numbers[index]  # as labels, 1.10 and 1.1 differ
    head_size = 4 * sum(map(len, lines[: layout.first_line + 4]))
    return Dialect(
        separator,
        names,
        width,
        layout.first_line,
        head_size,
        numbers,
        decimal,
        padded,
        layout.notes,
        layout.headings,
        layout.units,
    )


def _separator_between(names: Collection[str], line: str) -> str | None:
    """The mark that cuts `line` into just these names. A single name has none, whatever the cells below it hold."""
    keys = sorted(map(name_key, names))
    for mark in "\t,;|" if keys else "":
        if sorted(name_key(cell.strip().strip('"')) for cell in line.split(mark)) == keys:
            return mark
    return None


def _find_separator(lines: list[str]) -> str:
    import clevercsv  # slow to import, and of no use to workbooks, frames and Parquet

    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        return hint[1]
    sample, size = [], 0
    for line in lines:
        if line.strip() and not REMARK.match(line):
            sample.append(line.strip(" \r\n").replace("\0", "") + "\n")
            size += len(line)
        are_long = len(sample) > 2 and min(map(len, sample[-3:])) > _WINDOW // 8
        if are_long or (size > _WINDOW // 16 and len(sample) > 4):
            break
    dialect = clevercsv.Detector().detect("".join(sample) or "a\n", delimiters=",;\t| ")
    if dialect is None:
        raise InputError(Message("It is unclear what separates the columns. Say so with --sep."))
    return dialect.delimiter or ","


def _check_only_separator(lines: list[str], separator: str) -> None:
    """Under the names `weight, kg;height, cm`, the row `70,5;170,2` fits commas as well as it fits semicolons."""
    rows = [cells for _, cells in records(lines, separator) if cells and not REMARK.match(cells[0])]
    for rival, name in ((";", "semicolon"), ("\t", "tab"), ("|", "pipe")):
        counts = {"".join(map(str.strip, cells)).count(rival) for cells in rows}
        if len(counts) == 1 and 0 not in counts:
            raise InputError(
                Message(
                    "Two marks occur on every line, and either could separate the columns. "
                    "Give --sep {one} or --sep {other}.",
                    one=name,
                    other="comma" if separator == "," else "space",
                )
            )


def _has_row_names(rows: list[Row], width: int) -> bool:
    """R writes no name above its row names."""
    first = [row.cells[0] for row in rows]
    counted = all(cell.isdecimal() for cell in first) and (first[0] == "1" or len(first) > 20)
    fits = any(row.extent == width for row in rows) and len(set(first)) == len(first) > 1
    return fits and (counted or not any(map(is_number, first)))
