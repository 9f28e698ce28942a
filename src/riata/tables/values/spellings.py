"""A column of text as its distinct spellings, so that each is read once however often it occurs."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riata.runtime.threads import lazy
from riata.tables.literals.dates import SPREADSHEET_FIRST_YEAR, read_dates
from riata.tables.literals.durations import Duration, read_duration
from riata.tables.literals.labels import number_label, tidy
from riata.tables.literals.missing import Missing
from riata.tables.literals.numbers import read_number


class Spellings:
    """`texts` are the distinct cells, trimmed; `codes` gives each row's place among them; `counts` their rows."""

    def __init__(self, column: pa.ChunkedArray, missing: Missing) -> None:
        if not pa.types.is_dictionary(column.type):
            column = pc.dictionary_encode(column)
        encoded = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        self.texts = [*map(_text, encoded.dictionary.to_pylist()), ""]
        indices = encoded.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(len(self.texts) - 1)
        self.codes = indices.to_numpy()
        self.counts = np.bincount(self.codes, minlength=len(self.texts))
        self.missing = missing
        self._dates: dict[int, dict[str, np.ndarray]] = {}

    @lazy
    def labels(self) -> Counter[str]:
        """The rows of each spelling that is not missing."""
        labels: Counter[str] = Counter()
        for text, count in zip(self.texts, self.counts.tolist(), strict=True):
            if count and not self.missing.as_label(text):
                labels[text] += count
        return labels

    @lazy
    def filled(self) -> np.ndarray:
        """Which spellings would have to be read, if the column held numbers or dates."""
        return np.array([not self.missing.as_number(text) for text in self.texts]) & (self.counts > 0)

    @lazy
    def numbers(self) -> dict[str, np.ndarray]:
        """Each spelling's value for either decimal mark; NaN if it has none."""
        values = np.array([read_number(text)[:2] for text in self.texts])
        values[~self.filled] = np.nan
        return {".": values[:, 0], ",": values[:, 1]}

    @lazy
    def units(self) -> np.ndarray:
        return np.array([read_number(text).unit for text in self.texts], dtype=object)

    @lazy
    def durations(self) -> np.ndarray:
        """The three fields of each spelling's `Duration`, as rows."""
        values = np.array([read_duration(text) for text in self.texts], float)
        values[~self.filled] = Duration()
        return values.T

    def dates(self, first_year: int = 0) -> dict[str, np.ndarray]:
        """Each spelling's days since 1970 for either order of day and month; NaN if it has none."""
        if first_year not in self._dates:
            texts = [text if filled else "" for text, filled in zip(self.texts, self.filled, strict=True)]
            self._dates[first_year] = read_dates(texts, first_year or SPREADSHEET_FIRST_YEAR)
        return self._dates[first_year]

    def rows(self, which: np.ndarray) -> int:
        return int(self.counts[which].sum())

    def first(self, which: np.ndarray) -> tuple[int, str]:
        """The first row with one of these spellings, and its text."""
        row = int(np.argmax(which[self.codes]))
        return row, self.texts[self.codes[row]]


def _text(value: object) -> str:
    if isinstance(value, float):
        return number_label(value) if value == value else ""
    return "" if value is None else tidy(str(value))


def readable(readings: dict[str, np.ndarray]) -> np.ndarray:
    one, other = readings.values()
    return ~(np.isnan(one) & np.isnan(other))


def ambiguous(readings: dict[str, np.ndarray]) -> np.ndarray:
    """The spellings that have two different readings, such as 1,234 and 01/02/2024."""
    one, other = readings.values()
    return (one < other) | (one > other)


def proven(readings: dict[str, np.ndarray], counts: np.ndarray) -> str | None:
    """The convention under which more rows can be read, if there is one."""
    rows = {name: counts[~np.isnan(values)].sum() for name, values in readings.items()}
    return max(rows, key=rows.__getitem__) if len(set(rows.values())) > 1 else None
