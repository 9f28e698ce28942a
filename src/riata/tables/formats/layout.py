"""Where the table lies among the first rows of a text file or a sheet: title, header, units, data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from riata.errors import InputError
from riata.language import Message
from riata.tables.literals.dates import is_date
from riata.tables.literals.labels import is_blank
from riata.tables.literals.numbers import BOUND, is_number, read_number
from riata.tables.names import name_key

HEAD_ROWS = 200
# The columns at each end of a wide table tell as much as all of them.
_SIDE = 60
REMARK = re.compile(r"#\s|#$|#[a-z]|```|\*+ ?\w|(notes?|source|备注|注|说明|(数据)?来源) ?[:：]", re.IGNORECASE)


class NoRows(InputError):
    """A file has only names. In a folder, that is no fault."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        return next((index + 1 for index in reversed(range(len(self.cells))) if self.cells[index]), 0)

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass
class Layout:
    """The names as written (None without a header), and the line at which the data start."""

    names: list[str] | None
    first_line: int
    notes: list[Message] = field(default_factory=list)


def find_layout(
    head: Sequence[Row], header: int | None = None, expected: Collection[str] = (), every_row: bool = False
) -> Layout:
    """`header` is the user's word on the line of the names; `expected` are names that the table should have."""
    rows = [row for row in head if row.filled]
    if not rows:
        raise InputError(Message("The file is empty."))
    # Of a preamble of comments, only the last can be the header.
    comments = 0 if header else next((i for i, row in enumerate(rows) if not row.cells[0].startswith("#")), 0)
    skipped = max(0, comments - 1)
    rows = rows[skipped:]
    body = _Body([row for row in rows if row.line >= (header or 0)] or rows)
    if header:
        start = next((index for index, row in enumerate(rows) if row.line == header), None)
        if start is None:
            raise InputError(Message("--header names line {line}, which is empty or past the end.", line=header))
        named = True
    elif header is None and (start := _row_with(expected, rows)) is not None:
        named = True
    else:
        start = next((index for index, row in enumerate(rows) if not body.is_title(row)), 0)
        if header is None:
            start = body.best_header(start)
        named = header is None and body.is_header(start)
        if header is None and start and not named and _is_short_header(rows[start - 1], rows[start]):
            start, named = start - 1, True

    notes = []
    if start or skipped:
        notes.append(Message("The table starts at line {line}; what is above it was skipped.", line=rows[start].line))
    if not named:
        notes.append(Message("The table has no header, so its columns are named by position (see --header)."))
        return Layout(None, rows[start].line, notes)

    names, end = list(rows[start].cells), start + 1
    # NumPy writes its header as a comment, `# a,b`, whereas `# visits` among names with spaces is a name.
    if names[0] == "#" and len(names) > body.width:
        del names[0]
    elif not any(" " in name for name in (names[0][2:], *names[1:])):
        names[0] = names[0].removeprefix("# ")
    # Dashes under the names say that there are no units, unless every row is wanted.
    if end < len(rows) - 1 and (body.is_subheader(rows[end]) or (not every_row and _is_dashes(rows[end]))):
        names = _joined(names, rows[end])
        notes.append(Message("Line {line} was read as part of the header, such as units.", line=rows[end].line))
        end += 1
    below = [row for row in head if row.line > rows[end - 1].line]
    if not any(row.cells for row in below):
        raise NoRows(Message("The table has a header but no rows."))
    return Layout(names, below[0].line, notes)


def is_content(text: str) -> bool:
    """Whether a line counts towards the head of a file, as blank lines and comments do not."""
    return bool(text.strip()) and not text.startswith("#")


def _is_short_header(row: Row, below: Row) -> bool:
    """Several words right above the data are names, however few, and no title."""
    words = all(map(_is_word, filter(None, row.cells))) and not REMARK.match(row.cells[0])
    return words and row.filled > 1 and below.line == row.line + 1


def _is_dashes(row: Row) -> bool:
    return not "".join(row.cells).strip("-")


def _row_with(expected: Collection[str], rows: Sequence[Row]) -> int | None:
    if not expected:
        return None
    keys = set(map(name_key, expected))
    return next((i for i, row in enumerate(rows[:30]) if keys <= set(map(name_key, row.cells))), None)


def _joined(upper: list[str], lower: Row) -> list[str]:
    """A name that spans several columns is shared out among the names below it. Units are dropped."""
    names, group = list(upper), ""
    for index, name in enumerate(upper):
        group = name or group
        spans = not name or (upper[index + 1 : index + 2] == [""] and _is_word(lower.cell(index + 1)))
        if spans and _is_word(lower.cell(index)):
            names[index] = f"{group} {lower.cell(index)}"
    return names


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell) or bool(BOUND.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return not is_blank(cell) and not _is_value(cell)


def _is_monotone(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


class _Body:
    """What the later rows look like, against which the first rows are judged."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.sample = rows[max(1, len(rows) // 3) :] or rows
        self.filled = median_low(row.filled for row in self.sample)
        self.width = max(len(row.cells) for row in self.sample)
        columns = [index for index in range(self.width) if index < _SIDE or index >= self.width - _SIDE]
        self.counts = {index: Counter(row.cell(index) for row in rows) for index in columns}
        self.valued: list[int] = []
        self.worded: list[int] = []
        for index in columns:
            cells = [row.cell(index) for row in self.sample if not is_blank(row.cell(index))]
            if cells:
                (self.valued if 2 * sum(map(_is_value, cells)) >= len(cells) else self.worded).append(index)

    def is_title(self, row: Row) -> bool:
        first = next(filter(None, row.cells))
        if row.filled == 1 and first.startswith(("```", "sep=")):
            return True
        if row.filled == 1 and self.filled == 2:
            return bool(row.cells[0] or row.extent != 2) and _is_word(first) and not self._recurs(row)
        return 2 * row.filled <= self.filled and _is_word(first) and not self._recurs(row)

    def best_header(self, start: int) -> int:
        """Export details and group names may come first: the header names more columns than any row above it."""

        def score(row: Row) -> int:
            names = {cell for cell in set(row.cells) if re.search(r"\w", cell) and not is_number(cell)}
            return len(names) if row.extent <= self.width else 0

        best, record = start, score(self.rows[start])
        for index, row in enumerate(self.rows[start + 1 : min(start + 30, len(self.rows) - 1)], start + 1):
            above = self.rows[index - 1]
            remark = REMARK.match(above.cells[0]) and not self._is_units(row)
            if (score(row) > record or (remark and score(row) == record)) and self._is_all_words(row, above):
                best = index
            record = max(record, score(row))
            if row.filled >= self.filled and self.valued and not self._words(row):
                break
        return best

    def _is_all_words(self, row: Row, above: Row) -> bool:
        if not self.valued:
            return not self._recurs(row) and (row.line > above.line + 1 or len(above.cells) != len(row.cells))
        return self._words(row) >= max(1, len(self.valued) - 1) and not self._recurs(row)

    def is_header(self, index: int) -> bool:
        row = self.rows[index]
        if len(self.rows) == 1:
            return not any(map(_is_value, row.cells))
        values = [column for column in self.valued if _is_value(row.cell(column))]
        words = self._words(row)
        if words and 2 * words >= len(values):
            return words > 1 or not values or not self._recurs(row)
        if not values:
            return 2 * self._recurs(row) <= len(self.worded) and any(map(_is_word, row.cells))
        return not self._recurs(row) and self._are_numeric_names(index, values)

    def _are_numeric_names(self, index: int, columns: list[int]) -> bool:
        """Wavelengths, years, positions and gene numbers: in order along the row, or unlike the values below."""
        row, below = self.rows[index], self.rows[index + 1 :]
        if not below:
            return False
        if all(is_date(row.cell(column)) and not is_date(below[0].cell(column)) for column in columns):
            return True

        def number(row: Row, column: int) -> float:
            point, comma, _ = read_number(row.cell(column))
            return point if point == point else comma

        def in_order(row: Row) -> bool:
            return _is_monotone([number(row, column) for column in columns])

        if len(columns) >= 8 and in_order(row) and not any(map(in_order, below[:5])):
            return True
        names = [number(row, column) for column in columns]
        known = [[value for other in below if (value := number(other, column)) == value] for column in columns]
        worded = any(map(_is_word, row.cells))
        if len(names) > 2 and names[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(names)):
            fractions = sum(any(value % 1 for value in values) for values in known)
            if 2 * fractions > len(names) or (worded and not any(map(in_order, below[:5]))):
                return True
        far = [
            abs(name - median_low(values)) > 3 * (max(values) - min(values))
            for name, values in zip(names, known, strict=True)
            if values
        ]
        return len(far) > 1 and all(far) and (worded or (len(below) > 4 and in_order(row)))

    def is_subheader(self, row: Row) -> bool:
        """Units, or a second row of names: words where numbers belong, and nothing that could be data."""
        cells = [row.cell(column) for column in self.valued]
        if any(map(_is_value, cells)) or self._recurs(row):
            return False
        if self._is_units(row):
            return True
        words = [cell for cell in cells if _is_word(cell)]
        return len(set(words)) > 1 and not any(re.search(r"(^|\s)\d", word) for word in words)

    def _is_units(self, row: Row) -> bool:
        """Nothing under the names of text columns, and units or dashes under those of numbers."""
        if any(row.cell(column) not in ("", "-") for column in self.worded):
            return False
        cells = [row.cell(column) for column in self.valued]
        words = [cell for cell in cells if _is_word(cell)]
        if any(map(_is_value, cells)) or not words:
            return False
        return "-" in cells or any(word[0] in "([（" or is_number("1" + word) or "/" in word for word in words)

    def _words(self, row: Row) -> int:
        """How many words the row has in columns of numbers and dates."""
        return sum(_is_word(row.cell(column)) for column in self.valued)

    def _recurs(self, row: Row) -> int:
        """How many of the row's labels turn up again in their columns, as names do not."""
        return sum(_is_word(row.cell(column)) and self.counts[column][row.cell(column)] > 1 for column in self.worded)
