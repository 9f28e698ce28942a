"""Rows that are no observations: totals, means and the like, and the remarks below a table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import reduce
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
_MEAN = r"(\w+ )?(mean|average)( \w+)?|avg|.{0,2}(平均|均值).{0,2}"
_DOUBTFUL = (
    rf"{_MEAN}|(\w+ )?total( \w+)?|.{{0,2}}(总|最[高低]).{{0,2}}|s\.?d|s\.?e\.?m?|std|var|min(imum)?|max(imum)?"
    r"|n|count|range|%? ?(cv|rsd) ?%?|iqr|mode|\d\d%|例数|变异系数|极差"
)
_IS_SURE, _IS_SUMMARY = (
    re.compile(rf"({words})[.:： ]*(\(.*\)|（.*）)?", re.I) for words in (_SURE, f"{_SURE}|{_DOUBTFUL}")
)
_GROUP_TOTAL = rf"(?i)^\s*((.* )?({_TOTAL})|.*(小计|合计|汇总)|({_SUBTOTAL}).*)[:：\s]*$"
_GROUP_MEAN, _GROUP_SUMMARY = (rf"(?i)^\s*({words})[.:：\s]*$" for words in (_MEAN, f"{_SURE}|{_DOUBTFUL}"))
# Labels that are also elements, states and names, with their places in `Moments.statistics`.
_NAMED = {"n": slice(2, 3), "min": slice(3, 4), "max": slice(4, 5), "s[de]|var": slice(5, None)}
_BLOCK_ROWS = 1 << 15
_FOOTER_ROWS, _HEAD_ROWS, _COLUMNS = 20, 2000, 12


class Moments(NamedTuple):
    """Of a column's numbers. `squares` are those about the mean."""

    rows: int = 0
    total: float = 0.0
    squares: float = 0.0
    low: float = np.inf
    high: float = -np.inf

    def including(self, values: np.ndarray) -> Moments:
        if len(values) > _BLOCK_ROWS:  # several passes are quick over what fits in the cache
            return reduce(Moments.including, np.array_split(values, len(values) // _BLOCK_ROWS + 1), self)
        if not (finite := np.isfinite(values)).all():
            values = values[finite]
        if not len(values):
            return self
        rows, total = self.rows + len(values), float(values.sum())
        centred = values - total / len(values)
        shift = (total / len(values) - self.total / max(self.rows, 1)) ** 2 * self.rows * len(values) / rows
        squares = self.squares + float(np.einsum("i,i", centred, centred)) + shift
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
        # The column that labels the summaries among the rows, and the pattern of their labels.
        self.labelled: tuple[int, str] | None = None

    def drop(self, cells: Cells, is_last: bool = True) -> None:
        dropped: list[str] = []

        def leave_out(rows: np.ndarray) -> None:
            dropped.extend(_described(cells, row) for row in rows)
            cells.drop_rows(rows)

        is_whole = is_last and not self.started
        if not self.started:
            self.started, self.labelled = True, _labels_among_rows(cells)
        if self.labelled:
            leave_out(_matching(cells.columns[self.labelled[0]], self.labelled[1]))
        if is_last:
            footer = np.array(self._footer(cells), np.intp)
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
        if is_whole and _starts_with_total(cells):
            leave_out(np.zeros(1, np.intp))
        if dropped:
            cells.notes.append(Message("Rows of totals were left out, on lines: {names}.", names=some(dropped)))

    def _footer(self, cells: Cells) -> list[int]:
        """The last rows that are surely no observations. Above an observation, label and numbers must both say so."""
        count = len(cells.lines)
        first = max(1, count - _FOOTER_ROWS)
        numbers = _numbers(cells)
        above = {i: self.earlier.get(i, Moments()).including(values[:first]) for i, values in numbers.items()}
        footer: list[int] = []
        start, is_proven = count, False
        for row in range(first, count):
            filled = list(islice(_filled(cells, row), 4 * _COLUMNS))
            own = [
                (values[row], above[i]) for i, values in numbers.items() if above[i].rows and np.isfinite(values[row])
            ]
            label = _summary_label(cells, filled)
            has_begun = any(next(_filled(cells, other), None) for other in range(start, row))
            is_sure = not filled or _is_remark(cells, filled) or _IS_SURE.fullmatch(label) or (has_begun and label)
            # Any statistic under any name may close a list of them.
            is_apart = is_proven and row >= count - 3 and not any(past.low <= value <= past.high for value, past in own)
            is_expected = bool(label) or (has_begun and len(own) > 1)
            if is_sure or is_apart or (_fit_label(own, label) if is_expected else _are_sums_or_means(own)):
                start = min(start, row)
                is_proven = is_proven or (bool(label) and _are_sums_or_means(own))
            else:
                footer += range(start, row) if is_proven else ()
                passed = slice(row if is_proven else min(start, row), row + 1)
                above = {i: above[i].including(values[passed]) for i, values in numbers.items()}
                start, is_proven = count, False
        return [*footer, *range(start, count)]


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


def _fit_label(own: list[tuple[float, Moments]], label: str) -> bool:
    """Whether most of a row's numbers are one statistic of the rows above: the one named, if the label names one."""
    named = next((places for word, places in _NAMED.items() if re.fullmatch(word, label, re.I)), slice(None))
    matches = [np.isclose(value, above.statistics()[named], rtol=0.02, atol=_rounding(value)) for value, above in own]
    return not own or 2 * np.sum(matches, axis=0).max() > len(own)


def _are_sums_or_means(own: list[tuple[float, Moments]]) -> bool:
    """Whether a row's numbers sum up the rows above, beyond what chance would give."""
    sums = means = 0
    chance = 1.0
    for value, above in own:
        if above.rows >= 5 and above.low < above.high and not _doubles(value, above.high):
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


def _starts_with_total(cells: Cells) -> bool:
    """Yearbooks put the whole country above its regions."""
    if not 5 < len(cells.lines) <= _HEAD_ROWS:
        return False
    own = [(values[0], values[1:]) for values in _numbers(cells).values() if np.isfinite(values[0])]
    counts = [(first, rest) for first, rest in own if (rest > 0).sum() > 4 and not (rest < 0).any()]
    sums = sum(_is_total(first, rest) and not _doubles(first, np.nanmax(rest)) for first, rest in counts)
    return sums >= 2 and 2 * sums > len(own)


def _doubles(value: float, highest: float) -> bool:
    """In a twofold dilution the highest dose is all but the sum of the others."""
    return bool(np.isclose(value, 2 * highest, rtol=0.01, atol=0))


def _is_total(value: float, parts: np.ndarray) -> bool:
    return bool(np.isclose(value, np.nansum(parts), rtol=0.01, atol=0))


def _matching(column: pa.ChunkedArray, pattern: str) -> np.ndarray:
    if column.type != pa.string():
        return np.empty(0, np.intp)
    return np.flatnonzero(pc.match_substring_regex(column, pattern).fill_null(False).to_numpy())


def _labels_among_rows(cells: Cells) -> tuple[int, str] | None:
    """The column that labels the totals or the means of groups, and the pattern of those labels."""
    for index, column in enumerate(cells.columns[:4]):
        if _has_subtotals(cells, column):
            return index, _GROUP_TOTAL
        if _has_group_means(cells, column):
            return index, _GROUP_SUMMARY
    return None


def _has_subtotals(cells: Cells, column: pa.ChunkedArray) -> bool:
    """The first of them must be the sum of the rows above it."""
    rows = _matching(column[:_HEAD_ROWS], _GROUP_TOTAL)
    if not len(rows) or not 1 < (row := rows[0]) < len(column) - 1:
        return False
    sums = [_is_total(values[row], values[:row]) for values in _numbers(cells).values() if np.isfinite(values[row])]
    recurs = len(rows) > 1 or bool(re.search(_SUBTOTAL, column[row].as_py(), re.I))
    return bool(sums) and 2 * sum(sums) >= len(sums) and recurs


def _has_group_means(cells: Cells, column: pa.ChunkedArray) -> bool:
    """Average is also a rating, so the first few must each be the mean of the rows since the last summary."""
    means = _matching(column[:_HEAD_ROWS], _GROUP_MEAN)[:10]
    if len(means) < 2:
        return False
    is_data = np.ones(means[-1], bool)
    is_data[_matching(column[: means[-1]], _GROUP_SUMMARY)] = False
    groups = np.split(np.arange(means[-1]), means[:-1])
    matches = []
    for values in (values for values in _numbers(cells).values() if np.isfinite(values[means[0]])):
        for row, group in zip(means, groups, strict=True):
            own = Moments().including(values[group[is_data[group]]])
            if own.rows < 2:
                matches.append(False)
            elif own.low < own.high and np.isfinite(values[row]):
                error = abs(values[row] - own.total / own.rows)
                matches.append(error <= min(_rounding(values[row]), 0.05 * (own.high - own.low)))
    return len(matches) >= 4 and sum(matches) >= 0.8 * len(matches)
