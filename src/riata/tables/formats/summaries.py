"""Rows that are no observations: totals, means and the like, and the remarks below a table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riata.language import Message
from riata.tables.formats.cells import Cells
from riata.tables.formats.header import REMARK
from riata.tables.literals.labels import number_label, tidy
from riata.tables.literals.missing import is_blank
from riata.tables.literals.numbers import is_number, read_number
from riata.tables.names import some

_SUBTOTAL = r"sub[ -]?totals?|小 ?计"
_TOTAL = rf"{_SUBTOTAL}|(grand )?totals?|sum|summe|gesamt|合 ?计|总 ?[计和]|共计|汇总"
_SURE = (
    rf"{_TOTAL}|median|st(an)?d(ard)?\.? ?(dev(iation)?|err(or)?)|stdev|variance|mean ?(±|\+/?-|\() ?\w+\)?"
    r"|平均[值数]|均[值数]|标准[差误]|方差|中位数|最[大小]值"
)
# Also a rating, a state or a name, so the numbers must bear these out.
_DOUBTFUL = (
    r"(\w+ )?(mean|average|total)( \w+)?|.{0,2}(平均|总|最[高低]).{0,2}"
    r"|avg|s\.?d|s\.?e\.?m?|std|var|min(imum)?|max(imum)?|n|count|range|cv|iqr|mode|\d\d%|例数"
)
_IS_SURE, _IS_SUMMARY = (
    re.compile(rf"({words})[.:： ]*(\(.*\)|（.*）)?", re.I) for words in (_SURE, f"{_SURE}|{_DOUBTFUL}")
)
_GROUP_TOTAL = rf"(?i)^\s*((.* )?({_TOTAL})|.*(小计|合计|汇总)|({_SUBTOTAL}).*)[:：\s]*$"
_FOOTER_ROWS, _HEAD_ROWS, _COLUMNS = 20, 2000, 12


class Moments(NamedTuple):
    """Of a column's numbers. `squares` are those about the mean."""

    rows: int = 0
    total: float = 0.0
    squares: float = 0.0
    low: float = np.inf
    high: float = -np.inf

    def including(self, values: np.ndarray) -> Moments:
        values = values[np.isfinite(values)]
        if not len(values):
            return self
        rows, total = self.rows + len(values), float(values.sum())
        shift = (total / len(values) - self.total / max(self.rows, 1)) ** 2 * self.rows * len(values) / rows
        squares = self.squares + float(values.var()) * len(values) + shift
        return Moments(rows, self.total + total, squares, min(self.low, values.min()), max(self.high, values.max()))

    def statistics(self) -> list[float]:
        """The mean first."""
        sd = (self.squares / max(self.rows - 1, 1)) ** 0.5
        spreads = [sd, (self.squares / self.rows) ** 0.5, sd**2, sd / self.rows**0.5]
        return [self.total / self.rows, self.total, self.rows, self.low, self.high, *spreads]


class SummaryRows:
    """Takes the summary rows out of the batches of one table, which it must see in their order."""

    def __init__(self) -> None:
        self.earlier: dict[int, Moments] = {}
        self.started = False
        self.subtotals_in: int | None = None

    def drop(self, cells: Cells, is_last: bool = True) -> None:
        if not self.started:
            self.started, self.subtotals_in = True, _column_of_subtotals(cells)
        dropped = []
        if self.subtotals_in is not None and cells.columns[self.subtotals_in].type == pa.string():
            rows = _group_totals(cells.columns[self.subtotals_in])
            dropped += [_described(cells, row) for row in rows]
            cells.drop_rows(rows)
        if is_last:
            footer = np.arange(self._start_of_footer(cells), len(cells.lines))
            if filled := [row for row in footer.tolist() if next(_filled(cells, row), None)]:
                cells.notes.append(
                    Message(
                        "The totals or remarks from line {line} on were left out: {names}.",
                        line=int(cells.lines[filled[0]]),
                        names=some(next(_filled(cells, row))[1] for row in filled),
                    )
                )
                cells.drop_rows(footer)
        else:
            for index, values in _numbers(cells).items():
                self.earlier[index] = self.earlier.get(index, Moments()).including(values)
        if dropped:
            cells.notes.append(Message("Rows of totals were left out, on lines: {names}.", names=some(dropped)))

    def _start_of_footer(self, cells: Cells) -> int:
        """The highest row that is surely no observation, with only such rows, or empty ones, below it."""
        count = len(cells.lines)
        first = max(1, count - _FOOTER_ROWS)
        numbers = _numbers(cells)
        above = {i: self.earlier.get(i, Moments()).including(values[:first]) for i, values in numbers.items()}
        start = count
        for row in range(first, count):
            filled = list(islice(_filled(cells, row), 4 * _COLUMNS))
            own = [
                (values[row], above[i]) for i, values in numbers.items() if above[i].rows and np.isfinite(values[row])
            ]
            label = _summary_label(cells, filled)
            has_begun = any(next(_filled(cells, other), None) for other in range(start, row))
            is_sure = not filled or _is_remark(cells, filled) or _IS_SURE.fullmatch(label) or (has_begun and label)
            if is_sure or _are_statistics(own, expected=bool(label) or (has_begun and len(own) > 1)):
                start = min(start, row)
            else:
                # An observation, and so were the rows above it.
                passed = slice(min(start, row), row + 1)
                above, start = {i: above[i].including(values[passed]) for i, values in numbers.items()}, count
        return start


def _filled(cells: Cells, row: int) -> Iterator[tuple[int, str]]:
    texts = (tidy(str(cell)) if (cell := column[row].as_py()) is not None else "" for column in cells.columns)
    return ((index, text) for index, text in enumerate(texts) if text)


def _described(cells: Cells, row: int) -> str:
    return f"{cells.lines[row]} ({next(_filled(cells, row))[1]})"


def _is_remark(cells: Cells, filled: list[tuple[int, str]]) -> bool:
    return len(filled) == 1 and len(cells.columns) > 1 and bool(REMARK.match(filled[0][1]))


def _summary_label(cells: Cells, filled: list[tuple[int, str]]) -> str:
    """A word such as Total, if it has only numbers beside it and is no level of its column."""
    words = [(index, text) for index, text in filled if not is_blank(text) and not re.match(r"\W{0,2}\d", text)]
    words = words or [(index, text) for index, text in filled[:1] if text in ("25%", "50%", "75%")]
    if len(words) != 1 or len(filled) < 2 or not _IS_SUMMARY.fullmatch(words[0][1]):
        return ""
    index, label = words[0]
    return "" if (pc.sum(pc.equal(cells.columns[index], label)).as_py() or 0) > 1 else label


def _numbers(cells: Cells) -> dict[int, np.ndarray]:
    """Some columns of numbers, by position. In a short table, units or a footer may have left them as text."""
    found = {}
    for index, column in enumerate(cells.columns[: 4 * _COLUMNS]):
        if column.type in (pa.float64(), pa.int64()):
            found[index] = column.to_numpy().astype(float, copy=False)
        elif len(column) <= 10 * _HEAD_ROWS and any(is_number(text or "") for text in column[:5].to_pylist()):
            point, comma = np.array([read_number(tidy(text or ""))[:2] for text in column.to_pylist()]).T
            found[index] = point if np.isnan(point).sum() <= np.isnan(comma).sum() else comma
        if len(found) == _COLUMNS:
            break
    return found


def _rounding(value: float) -> float:
    """How far a statistic may lie from this rounded figure."""
    decimals = len(number_label(float(f"{value:.12g}")).partition(".")[2])
    return max(0.51 * 10.0**-decimals, 1e-9 * abs(value))


def _are_statistics(own: list[tuple[float, Moments]], expected: bool) -> bool:
    """Whether a row's numbers sum up the rows above. Unless that is `expected`, only sums and means will do."""
    if expected:
        matches = [np.isclose(value, above.statistics(), rtol=0.02, atol=_rounding(value)) for value, above in own]
        return not own or 2 * np.sum(matches, axis=0).max() > len(own)
    sums = means = 0
    chance = 1.0
    for value, above in own:
        if above.rows >= 5 and above.low < above.high:
            mean, total, _, _, _, sd, *_, error = above.statistics()
            # The parts may have been rounded after they were added up.
            slack = _rounding(value) * (above.rows**0.5 if value % 1 else 1)
            slack = min(slack, 0.01 * abs(total), error)
            sums += abs(value - total) <= slack and (abs(value) > abs(2 * mean) or slack < 0.05 * error)
            if value % 1 and abs(value - mean) <= _rounding(value):
                means, chance = means + 1, chance * min(1, _rounding(value) / sd)
    # A mean is a typical value, so every cell must be one, to more digits than chance would give.
    if sums + means < len(own) or chance > 1e-4:
        means = 0
    beyond = any(not above.low <= value <= above.high for value, above in own if above.rows >= 10)
    if sums == 1 and not means:
        return beyond and len(own) <= 2 and any(value > 2 * above.high > 0 for value, above in own)
    return sums + means >= 2 and 2 * (sums + means) > len(own)


def _group_totals(column: pa.ChunkedArray) -> np.ndarray:
    return np.flatnonzero(pc.match_substring_regex(column, _GROUP_TOTAL).fill_null(False).to_numpy())


def _column_of_subtotals(cells: Cells) -> int | None:
    """The column that labels totals among the rows. The first of them must be the sum of the rows above it."""
    for index, column in enumerate(cells.columns[:4]):
        rows = _group_totals(column[:_HEAD_ROWS]) if column.type == pa.string() else np.empty(0, np.intp)
        if len(rows) and 1 < (row := rows[0]) < len(column) - 1:
            own = [values for values in _numbers(cells).values() if np.isfinite(values[row])]
            sums = sum(bool(np.isclose(values[row], np.nansum(values[:row]), rtol=0.01, atol=0)) for values in own)
            if own and 2 * sums >= len(own) and (len(rows) > 1 or re.search(_SUBTOTAL, column[row].as_py(), re.I)):
                return index
    return None
