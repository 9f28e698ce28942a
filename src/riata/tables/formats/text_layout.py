"""How a text file is laid out: its separator, which CleverCSV finds, its header, and its columns of plain numbers."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.decoding import Bytes, decoded
from riata.tables.formats.layout import HEAD_ROWS, REMARK, Row, find_layout, is_content
from riata.tables.names import name_key
from riata.tables.options import ReadOptions
from riata.tables.values.labels import USUAL_MISSING, tidy
from riata.tables.values.numbers import is_number

_WINDOW = 1 << 16
# Enough to show a row of units. Judging more would take longer than reading each of a folder's small files.
_ROWS_UNDER_KNOWN_NAMES = 16
_LONGEST_LINE = 50 * limits.COLUMNS
# A mark that cannot be setting off thousands.
_DECIMALS = {mark: re.compile(rf"[{mark}](?:(?!\d{{3}}\b)|(?<=\b0.)|(?<=\d{{4}}.))\d") for mark in ".,"}


@dataclass(frozen=True)
class TextLayout:
    """What `read_rows` needs to parse any run of whole lines of one file.

    numbers: the positions of the columns that hold plain numbers with the decimal mark `decimal`.
    """

    separator: str
    names: list[str] | None
    width: int
    first_line: int
    numbers: set[int]
    decimal: str | None
    padded_quotes: bool
    notes: list[Message]


def find_text_layout(
    data: Bytes, options: ReadOptions, expected: Collection[str] = (), every_row: bool = False
) -> TextLayout:
    """Find the separator, the header and the columns of plain numbers. `data` may be only the head of a file."""
    lines: list[str] = []
    size = count = 0
    for line in lines_of(data):
        lines.append(decoded(line, first_line=len(lines) + 1))
        size += len(line)
        count += is_content(lines[-1]) or len(lines) > 20 * HEAD_ROWS
        if count >= (options.header or 0) + (12 if size > 16 * _WINDOW else HEAD_ROWS):
            break
    known = _separator_between(expected, lines[0]) if lines else None
    separator = options.sep or known or _find_separator(lines[max(0, (options.header or 0) - 1) :])
    padded = any(f'{separator} "' in line for line in lines)
    if separator == known and not options.header:
        lines = lines[:_ROWS_UNDER_KNOWN_NAMES]
        size = sum(map(len, islice(lines_of(data), len(lines))))
    head = [Row(line, [tidy(cell) for cell in cells]) for line, _, cells in records(lines, separator)]
    limits.check_columns(max((len(row.cells) for row in head), default=0))
    layout = find_layout(head, options.header, expected, every_row)

    rows = [row for row in head if row.line >= layout.first_line and row.filled]
    if separator in ", " and not options.sep:
        above = [row.line for row in head if row.line < layout.first_line and row.filled and layout.names]
        _check_only_separator(lines[max(above, default=layout.first_line) - 1 :], separator)
    width, names = mode([len(row.cells) for row in rows] or [1]), layout.names
    if names is not None:
        if len(names) == width - 1 and _has_row_names(rows, width):
            names = ["", *names]
            layout.notes.append(Message("The header is one name short, so the first column was read as row names."))
        if any(row.extent > len(names) for row in rows):
            width = len(names)  # a value with no name above it may have been split at a separator
        width = max(width, Row(0, names).extent)
        names = (names + [""] * width)[:width]
    sample = [row.cells for row in rows] + _spread(data, separator, size)
    numbers, decimal = _plain_numbers([cells for cells in sample if len(cells) == width], separator, options.decimal)
    labels = set(map(name_key, map(str, options.categorical)))
    if labels:  # as labels, 1.10 and 1.1 differ
        numbers = {i for i in numbers if str(i + 1) not in labels and not (names and name_key(names[i]) in labels)}
    return TextLayout(separator, names, width, layout.first_line, numbers, decimal, padded, layout.notes)


def lines_of(data: Bytes, start: int = 0) -> Iterator[bytes]:
    line = re.compile(rb"[^\r\n]{0,%d}(\r\n?|\n)?" % _LONGEST_LINE)
    while start < len(data):
        match = line.match(data, start)
        assert match
        if not match[1] and match.end() < len(data):
            limits.check_columns(limits.COLUMNS + 1)
        start = match.end()
        yield match[0]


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
        if size > _WINDOW // 8 and len(sample) > 4:
            break
    dialect = clevercsv.Detector().detect("".join(sample) or "a\n", delimiters=",;\t| ")
    if dialect is None:
        raise InputError(Message("It is unclear what separates the columns. Say so with --sep."))
    return dialect.delimiter or ","


def _check_only_separator(lines: list[str], separator: str) -> None:
    """Under the names `weight, kg;height, cm`, the row `70,5;170,2` fits commas as well as it fits semicolons."""
    rows = [cells for _, _, cells in records(lines, separator) if cells and not REMARK.match(cells[0])]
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


def records(
    lines: Iterable[str], separator: str, first_line: int = 1, strict: bool = False
) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first and last line, and its cells."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            yield line, first_line + reader.line_num - 1, cells
            line = first_line + reader.line_num
    except csv.Error:
        raise InputError(
            Message("Line {line} opens a quote that is not closed. The file may be cut short or damaged.", line=line)
        ) from None


def _has_row_names(rows: list[Row], width: int) -> bool:
    """R writes no name above its row names."""
    first = [row.cells[0] for row in rows]
    counted = all(cell.isdecimal() for cell in first) and (first[0] == "1" or len(first) > 20)
    fits = any(row.extent == width for row in rows) and len(set(first)) == len(first) > 1
    return fits and (counted or not any(map(is_number, first)))


def _spread(data: Bytes, separator: str, start: int) -> list[list[str]]:
    """Rows from all over the rest of the file; all of them if it is under a megabyte."""
    lines: list[str] = []
    position = start
    for window in range(start, len(data), max(_WINDOW // 4, (len(data) - start) // 64)):
        cut = window > position
        position = max(position, window)
        for line in lines_of(data, position):
            position += len(line)
            if not cut and line.count(b'"') % 2 == 0:
                lines.append(line.decode(errors="replace"))
            if not cut and position >= window + _WINDOW // 4:
                break
            cut = False
    return [cells for _, _, cells in records(lines, separator)]


def _plain_numbers(rows: list[list[str]], separator: str, mark: str | None) -> tuple[set[int], str | None]:
    """The columns that PyArrow may parse itself, losing no leading zero and mistaking no 1.234; and their mark."""
    texts = ["\n".join(column) + "\n" for column in zip(*rows, strict=True)]
    missing = "|".join(map(re.escape, USUAL_MISSING))

    def plain(mark: str) -> set[int]:
        number = rf" *+-?+(?:0|[1-9][0-9]{{0,14}}+)(?:[{mark}][0-9]++)?+(?:[eE][-+]?[0-9]++)?+ *+"
        column = re.compile(rf"(?:(?:{number}|{missing}|)\n)*+")
        return {index for index, text in enumerate(texts) if column.fullmatch(text)}

    if mark:
        return plain(mark), mark
    marks = ".," if any("," in text for text in texts) else "."
    found = {mark: plain(mark) for mark in marks}
    proven = {mark: {index for index in found[mark] if _DECIMALS[mark].search(texts[index])} for mark in marks}
    shown = [mark for mark in marks if proven[mark]]
    if len(shown) != 1 and (separator == ";" or marks != "."):
        return {index for index in found["."] if "." not in texts[index]}, None
    mark = shown[0] if shown else "."
    # 950 beside 1.234 needs a closer look.
    unsure = {i for i in found[mark] - proven[mark] if mark in texts[i] and re.search(r"(?m)^ *-?\d{3} *$", texts[i])}
    return found[mark] - unsure, mark if shown else None
