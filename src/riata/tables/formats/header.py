"""Telling the rows of a header from those of the data, by what the later rows look like."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import prod
from statistics import median_low
from typing import NamedTuple

from riata.tables.literals.dates import is_date
from riata.tables.literals.durations import is_duration
from riata.tables.literals.missing import is_blank, is_result
from riata.tables.literals.numbers import BOUND, is_number, read_number

# The columns at each end of a wide table tell as much as all of them.
_SIDE = 60
HEADER_ROWS = 8
# What exports say of each column in a row of its own.
_COLUMN_TYPE = re.compile(
    r"num(ber|eric)?|int(eger)?\d*|float\d*|double|real|continuous|scale|response|open-ended response"
    r"|avg|smp|数值型?|连续型?",
    re.IGNORECASE,
)
REMARK = re.compile(
    r"#\s|#$|[#!][a-z]|```|\*+ ?\w|\(\d+ rows?( affected)?\)|(notes?|source|备注|注|说明|(数据)?来源) ?[:：]",
    re.IGNORECASE,
)
# GEO starts its comments with an exclamation mark.
COMMENT_MARKS = ("#", "!")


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


def is_dashes(row: Row) -> bool:
    return not "".join(row.cells).strip("-=:+—─ ")


def spans(groups: Sequence[str], width: int) -> list[tuple[str, range]]:
    """Each group's name and columns. The name stands above all of them, or above the first only."""
    found: list[tuple[str, range]] = []
    for index, name in enumerate([*groups, *[""] * width][:width]):
        if found and name in ("", found[-1][0]):
            found[-1] = (found[-1][0], range(found[-1][1].start, index + 1))
        else:
            found.append((name, range(index, index + 1)))
    return found


def repeats_under_groups(upper: list[str], lower: Row) -> bool:
    """Whether several groups have the same cells below them, as the weeks 0, 4 and 8 under Weight and under Pulse."""
    runs = [tuple(map(lower.cell, own)) for group, own in spans(upper, lower.extent) if group and len(own) > 1]
    return len(runs) > 1 and len(set(runs)) == 1 and len(set(runs[0]) - {""}) == len(runs[0])


def _is_description(cell: str) -> bool:
    """A question, a key such as 1=yes, or an export's record of a column, rather than a name or a label."""
    is_marked = len(cell) > 3 and (cell.endswith(("?", "？", "}")) or bool(re.search(r"\d ?[=＝] ?\D", cell)))
    return is_marked or len(cell.split()) >= 4 or len(re.findall(r"[\u4e00-\u9fff]", cell)) >= 8


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell) or is_duration(cell) or bool(BOUND.fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell in ("Na", "Ni") or not (is_blank(cell) or _is_value(cell))  # sodium and nickel


def _is_monotone(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


class Body:
    """What the later rows look like, against which the first rows are judged."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.sample = rows[max(1, len(rows) // 3) :] or rows
        # In a very short table, the rows of a tall header reach into the sample.
        first = next((index for index, row in enumerate(self.sample[:4]) if any(map(_is_value, row.cells[:_SIDE]))), 0)
        self.sample = self.sample[first:]
        self.filled = median_low(row.filled for row in self.sample)
        self.width = max(len(row.cells) for row in self.sample)
        columns = [index for index in range(self.width) if index < _SIDE or index >= self.width - _SIDE]
        self.valued: list[int] = []
        self.worded: list[int] = []
        for index in columns:
            cells = [row.cell(index) for row in self.sample if not is_blank(row.cell(index))]
            if cells:
                (self.valued if 2 * sum(map(_is_value, cells)) >= len(cells) else self.worded).append(index)
        # The rows of a header may repeat each other, so labels are counted from the first row with a value on.
        data = (row.line for row in rows[:HEADER_ROWS] if any(_is_value(row.cell(index)) for index in self.valued))
        self.first_counted = next(data, rows[0].line)
        counted = [row for row in rows if row.line >= self.first_counted]
        self.counts = {index: Counter(row.cell(index) for row in counted) for index in self.worded}

    def is_title(self, row: Row) -> bool:
        first = next(filter(None, row.cells))
        if row.filled == 1 and first.startswith(("```", "sep=")):
            return True
        if row.filled == 1 and self.filled == 2:
            return bool(row.cells[0] or row.extent != 2) and is_word(first) and not self._recurs(row)
        return 2 * row.filled <= self.filled and is_word(first) and not self._recurs(row)

    def best_header(self, start: int) -> int:
        """Export details and group names may come first: the header names more columns than any row above it."""

        def score(row: Row) -> int:
            names = {cell for cell in set(row.cells) if re.search(r"\w", cell) and not is_number(cell)}
            return len(names) if row.extent <= self.width else 0

        best, record = start, score(self.rows[start])
        for index, row in enumerate(self.rows[start + 1 : min(start + 30, len(self.rows) - 1)], start + 1):
            above = self.rows[index - 1]
            remark = REMARK.match(above.cells[0]) and not self.is_units(row)
            describes = above.filled >= row.filled - 1 and self._describes(row)
            if (
                not describes
                and (score(row) > record or (remark and score(row) == record))
                and self._is_all_words(row, above)
            ):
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
            return 2 * self._recurs(row) <= len(self.worded) and any(map(is_word, row.cells))
        return not self._recurs(row) and (self._is_foreign(row, 0.04) or self._are_numeric_names(index, values))

    def _is_foreign(self, row: Row, chance: float) -> bool:
        """Whether the columns of text below leave less than this chance that the row's cells are among theirs."""
        below = [other for other in self.rows if other.line > max(row.line, self.first_counted - 1)]
        chances, signs = [], 0
        for column in (column for column in self.worded if is_word(row.cell(column))):
            cells = Counter(other.cell(column) for other in below)
            has_digit = bool(re.search(r"\d", row.cell(column)))
            # A label is new about as often as labels occur once.
            singles = sum(count == 1 for count in cells.values())
            alike = sum(count for cell, count in cells.items() if bool(re.search(r"\d", cell)) == has_digit)
            chances.append((min(singles, alike) + 1) / (len(below) + 1))
            signs += (3 * singles < len(below)) + (not alike) * (1 + (singles == len(below)))
        return signs > 1 and prod(chances) < chance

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
        worded = any(map(is_word, row.cells))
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

    def continues_header(self, names: list[str], row: Row) -> bool:
        """Units, dashes, questions or more names: words where numbers belong, and nothing that could be data."""
        if is_dashes(row) or repeats_under_groups(names, row):
            return True
        cells = [row.cell(column) for column in self.valued]
        if any(map(_is_value, cells)):
            return False
        words = [cell for cell in cells if is_word(cell)]
        if words and all(map(_COLUMN_TYPE.fullmatch, words)):
            return True
        boxes = self._names_of_boxes(names, row)
        if self._recurs(row) > boxes:
            return False
        if boxes > 1 and cells:
            return True
        names_the_index = not names[0] and row.extent == 1 and is_word(row.cells[0]) and self._has_index_above(row)
        if names_the_index or self.is_units(row) or self._describes(row):
            return True
        if words and all(map(is_result, words)):
            return False
        mistyped = sum(bool(re.search(r"(^|\s)\d", word)) and not _is_description(word) for word in words)
        if len(set(words)) > 1:
            return 2 * mistyped < len(words)
        return len(words) == len(cells) and not mistyped and self._is_foreign(row, 0.01 if words else 0.002)

    def _names_of_boxes(self, names: list[str], row: Row) -> int:
        """How many of the row's labels name a box under a question. Its column repeats the name where it is ticked."""
        shared = {column for _, columns in spans(names, self.width) if len(columns) > 1 for column in columns}
        boxes = [column for column in self.worded if column in shared and is_word(row.cell(column))]
        return sum(set(self.counts[column]) == {"", row.cell(column)} for column in boxes)

    def _has_index_above(self, row: Row) -> bool:
        """Whether a lone first cell can be no data. pandas names its index so, below two or more rows of names."""
        return 0 in self.valued or sum(not other.cells[0] for other in self.rows if other.line < row.line) > 1

    def _describes(self, row: Row) -> bool:
        """Whether the row has questions or the like above columns that hold nothing of the kind."""
        last = self.sample[-1]
        plain = [column for column in self.valued + self.worded if not _is_description(last.cell(column))]
        described = sum(_is_description(row.cell(column)) for column in plain)
        if self.valued and not self._words(row):
            return False
        return row is not last and described >= max(2, len(plain) / 2) and not self._recurs(row)

    def is_units(self, row: Row) -> bool:
        """Nothing under the names of text columns, and units or dashes under those of numbers."""
        if any(row.cell(column) not in ("", "-") for column in self.worded):
            return False
        cells = [row.cell(column) for column in self.valued]
        words = [cell for cell in cells if is_word(cell)]
        if any(map(_is_value, cells)) or not words:
            return False
        return "-" in cells or any(word[0] in "([（" or is_number("1" + word) or "/" in word for word in words)

    def _words(self, row: Row) -> int:
        """How many words the row has in columns of numbers and dates."""
        return sum(is_word(row.cell(column)) for column in self.valued)

    def _recurs(self, row: Row) -> int:
        """How many of the row's labels turn up again in their columns, as names do not."""
        own = int(row.line >= self.first_counted)
        return sum(is_word(row.cell(column)) and self.counts[column][row.cell(column)] > own for column in self.worded)
