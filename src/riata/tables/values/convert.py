"""Converting cells to numbers, dates or categories, given what each column is known to hold."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riata.errors import InputError
from riata.language import Message
from riata.runtime.threads import lazy, parallel_map
from riata.tables.formats.cells import Cells
from riata.tables.literals.dates import days_since_1970
from riata.tables.literals.durations import SECONDS
from riata.tables.literals.labels import Levels, group_spellings, natural_order, tidy
from riata.tables.literals.missing import Missing, is_result
from riata.tables.literals.numbers import BELOW, BOUND, is_number, read_number
from riata.tables.names import shorten, some
from riata.tables.options import BELOW_LIMIT, ReadOptions
from riata.tables.values.columns import Column
from riata.tables.values.matrix import matrix_of
from riata.tables.values.spellings import Spellings, ambiguous, proven

_PARSED = {kind.id for kind in (pa.float64(), pa.int64(), pa.timestamp("s"), pa.duration("s"))}
_NUMERAL = (pa.float64(), pa.string())
_BARE_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_LONG = 100_000  # rows that are worth waking a thread for


class Converter:
    """Converts the columns of one table.

    By column, it records what could not be read (`problems`), the labels beyond the known levels (`unseen`), and
    the spellings that were taken for another (`merged`). `known` are the columns of a model that reads them.
    It also counts the limits of detection that it replaced (`bounds`).
    """

    def __init__(self, cells: Cells, options: ReadOptions, known: Sequence[Column] = ()) -> None:
        self.cells = cells
        self.options = options
        self.missing = Missing(options.na)
        self.raw = dict(zip(cells.names, cells.columns, strict=True))
        self.problems: dict[str, Message] = {}
        self.unseen: dict[str, list[str]] = {}
        self.merged: dict[str, dict[str, str]] = {}
        self.bounds: dict[str, int] = {}
        self.codes = {cells.names[index]: codes for index, codes in cells.codes.items()}
        self._spellings: dict[str, Spellings] = {}
        for column in known if self.codes else ():
            if column.kind == "number" or (column.levels and all(map(is_number, column.levels)) and not column.codes):
                self.use_codes(column.name)

    def use_codes(self, name: str) -> None:
        """Read a labelled variable as its codes, not as its labels."""
        if codes := self.codes.get(name):
            places = pc.index_in(self.raw[name].cast(pa.string()), pa.array(codes.values()))
            self.raw[name] = pa.chunked_array([pa.array(codes.keys()).take(places.combine_chunks())])

    @lazy
    def shown_mark(self) -> str | None:
        """The decimal mark of the table's other columns. Stored fractions count as having a point."""
        heads = (column[:200].cast(pa.string()) for column in self.cells.columns if column.type in _NUMERAL)
        has_point = any(pc.any(pc.match_substring_regex(head, r"^-?\d+\.(\d\d?|\d{4,})$")).as_py() for head in heads)
        return self.cells.decimal or ("." if has_point else None)

    def spellings(self, name: str) -> Spellings:
        if name not in self._spellings:
            self._spellings[name] = Spellings(self.raw[name], self.missing)
        return self._spellings[name]

    def is_parsed(self, name: str) -> bool:
        return self.raw[name].type.id in _PARSED

    def settle(self, columns: Sequence[Column]) -> list[Column]:
        """Choose the decimal mark and the order of dates: by the user's word, by the column, or by its neighbours."""
        own = {}
        shown: dict[str, set[str | None]] = {"number": {self.cells.decimal}, "date": set()}
        for column in columns:
            if column.kind in shown and not self.is_parsed(column.name):
                own[column.name] = proven(self._readings(column), self.spellings(column.name).counts)
                shown[column.kind].add(own[column.name])

        def convention(column: Column) -> str | None:
            if given := self.options.decimal if column.kind == "number" else self.options.date_order:
                return given
            proofs = shown[column.kind] - {None}
            if len(proofs) > 1:  # the table is of two minds, so a cell that can be read both ways is in doubt
                return None if ambiguous(self._readings(column)).any() else own[column.name]
            if column.kind == "number" and not own[column.name] and proofs != {","} and self._has_thousands(column):
                return None
            return proofs.pop() if proofs else self._customary(column)

        return [replace(column, convention=convention(column)) if column.name in own else column for column in columns]

    def settle_rest(self, columns: Sequence[Column]) -> list[Column]:
        """As `settle`, for later rows of a table: what its first rows have settled stays so."""
        return [old if old.convention else new for old, new in zip(columns, self.settle(columns), strict=True)]

    def _has_thousands(self, column: Column) -> bool:
        """Whether the column looks like 950, 1.234, 870, 2.018, where the points are hardly decimal points."""
        point, comma = map(np.abs, self.spellings(column.name).numbers.values())
        marked, bare = point[point < comma], point[point == comma]
        return min(len(marked), len(bare)) > 1 and np.median(bare) > max(100, 3 * np.median(marked))

    def _customary(self, column: Column) -> str | None:
        if column.kind == "date":
            return column.convention
        # Semicolons are a sign of decimal commas; elsewhere 1.234 is what it seems.
        commas = any("," in text for text in self.spellings(column.name).texts)
        if self.cells.separator != ";" and not commas:
            return "."
        return "." if self.cells.separator == "," else column.convention

    def _readings(self, column: Column) -> dict[str, np.ndarray]:
        spellings = self.spellings(column.name)
        return spellings.numbers if column.kind == "number" else spellings.dates(column.first_year)

    def matrix(self, columns: Sequence[Column]) -> np.ndarray:
        """Rows × columns, with categories as codes. Columns that cannot be read are NaN, and listed in `problems`."""
        if not columns:
            return np.empty((len(self.cells.lines), 0))
        matrix, infinite = matrix_of(self.each(self._values, columns))
        for column, values in zip(columns, matrix.T, strict=True):
            if column.kind == "number" and (codes := [*self.missing.numbers, *column.missing]):
                values[np.isin(values, codes)] = np.nan
            if infinite and len(rows := np.flatnonzero(np.isinf(values))):
                self.problems[column.name] = self._stray(column, rows[0], str(values[rows[0]]), len(rows)).args[0]
                values[:] = np.nan
        return matrix

    def vectors(self, columns: Sequence[Column]) -> list[np.ndarray]:
        """The columns of `matrix`, not copied where that can be helped. Infinity is left for `matrix` to find."""
        if self.missing.numbers or any(column.missing for column in columns):
            return list(self.matrix(columns).T)
        return [self._values(column).to_numpy(zero_copy_only=False) for column in columns]

    def each(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """`function` of one item for each column, on several threads if the columns are long."""
        if len(self.cells.lines) > _LONG:
            return parallel_map(function, items)
        return [function(item) for item in items]

    def frame(self, columns: Sequence[Column]) -> pd.DataFrame:
        """The columns as float64 or categorical. Those that cannot be read are NaN, and listed in `problems`."""
        measured = [column for column in columns if column.kind in ("number", "date")]
        frame = pd.DataFrame(self.matrix(measured), columns=[column.name for column in measured], copy=False)
        if len(measured) == len(columns):
            return frame
        others = [column for column in columns if column.kind in ("category", "text")]
        labelled = dict(zip((column.name for column in others), self.each(self._labels, others), strict=True))
        return pd.concat([frame, pd.DataFrame(labelled, copy=False)], axis=1)[[column.name for column in columns]]

    def _values(self, column: Column) -> pa.Array | pa.ChunkedArray:
        try:
            return self._converted(column)
        except InputError as error:
            self.problems[column.name] = error.args[0]
            return pa.nulls(len(self.cells.lines), pa.float64())

    def _converted(self, column: Column) -> pa.Array | pa.ChunkedArray:
        raw = self.raw[column.name]
        if column.kind == "category":
            codes = self._category(column).codes
            return pa.array(np.where(codes < 0, np.nan, codes))
        holds_dates = pa.types.is_timestamp(raw.type)
        if not self.is_parsed(column.name) or (column.kind == "date" and not holds_dates):
            return pa.array(self._read(column)).take(self.spellings(column.name).codes)
        if pa.types.is_duration(raw.type):
            return pa.array(raw.to_numpy() / np.timedelta64(SECONDS[column.duration or "days"], "s"))
        if holds_dates and column.kind != "date" and raw.null_count < len(raw):
            row = int(np.argmax(raw.is_valid().to_numpy()))
            raise self._stray(column, row, str(raw[row].as_py()), 1)
        return pa.array(days_since_1970(raw.to_numpy())) if holds_dates else raw

    def _read(self, column: Column) -> np.ndarray:
        """The value of each spelling."""
        spellings, readings = self.spellings(column.name), self._readings(column)
        if column.convention is None and ambiguous(readings).any():
            row, text = spellings.first(ambiguous(readings))
            raise _ambiguity(column, self.cells.place(row, column.name), text)
        values = readings[column.convention or next(iter(readings))]
        if column.duration and spellings.durations[2].any():
            seconds = spellings.durations[int(column.duration == "minutes")]
            values = np.where(values == 0, 0, seconds / SECONDS[column.duration])
        elif column.kind == "number":
            # A bare number among kilograms is in kilograms. Among percentages it is unclear, unless it is zero.
            bare = (spellings.units == "") & (column.unit != "%" or not spellings.units.any())
            values = np.where((spellings.units == column.unit) | bare | (values == 0), values, np.nan)
            if self.options.below_limit:
                self._replace_bounds(column, values, BELOW_LIMIT[self.options.below_limit])
        strays = spellings.filled & np.isnan(values)
        if strays.any():
            raise self._stray(column, *spellings.first(strays), spellings.rows(strays))
        return values

    def _replace_bounds(self, column: Column, values: np.ndarray, share: float) -> None:
        spellings, rows = self.spellings(column.name), 0
        for index in np.flatnonzero(spellings.filled & np.isnan(values)):
            bound = BOUND.fullmatch(spellings.texts[index])
            if bound and bound["side"] != "~":
                point, comma, unit = read_number(bound["limit"])
                limit = comma if point != point or (column.convention == "," and comma == comma) else point
                if unit == column.unit or (not unit and column.unit != "%"):
                    values[index] = limit * (share if bound["side"] in BELOW else 1)
                    rows += spellings.counts[index]
        self.bounds[column.name] = int(rows)

    def _stray(self, column: Column, row: int, text: str, count: int) -> InputError:
        place, text = self.cells.place(row, column.name), shorten(text)
        if column.kind == "date":
            fault = Message('{place}: "{text}" is not a date like the others.', place=place, text=text)
        else:
            fault = Message('{place}: "{text}" is not a number like the others.', place=place, text=text)
        if count > 1:
            fault = Message("{fault} The column has {count:,} such cells.", fault=fault, count=count)
        if (
            column.kind == "number"
            and BOUND.fullmatch(text)
            and not text.startswith("~")
            and not self.options.below_limit
        ):
            # Read as missing, the most extreme values would become the column's mean.
            return InputError(
                Message(
                    "{fault} If it stands for a limit of detection, give --below-limit half, limit or zero: "
                    "as a missing value it would count as an average one.",
                    fault=fault,
                )
            )
        if column.kind == "number" and is_result(text):
            return InputError(
                Message(
                    "{fault} It is a result, not a gap. Replace it with a number, or with its limit of detection, "
                    "such as <0.01, and give --below-limit.",
                    fault=fault,
                )
            )
        return InputError(
            Message('{fault} Correct the cell, or read it as missing with --na "{text}".', fault=fault, text=text)
        )

    def levels(self, name: str) -> tuple[str, ...]:
        """The levels of a category: in their declared order if they have one, else sorted."""
        spellings = self.spellings(name)
        levels = group_spellings(spellings.labels)
        if pa.types.is_dictionary(self.raw[name].type):
            return tuple(dict.fromkeys(text for text in spellings.texts if text in levels))
        return tuple(sorted(levels, key=natural_order))

    def _category(self, column: Column) -> pd.Categorical:
        """Labels that match no level become further levels. Among levels that are all numbers, a dash is missing."""
        spellings, known = self.spellings(column.name), Levels(column.levels)
        found = {text: known.find(text) for text in spellings.labels}
        labels = _labels_of_codes(column, found)
        found |= {text: known.find(label) for text, label in labels.items()}
        if column.levels and all(map(is_number, column.levels)):
            found = {
                text: code
                for text, code in found.items()
                if code is not None or not (self.missing.as_number(text) or read_number(text).point in column.missing)
            }
        new = [text for text, code in found.items() if code is None]
        self._refuse_numbers(column, new)
        unseen = group_spellings({text: spellings.labels[text] for text in new})
        for code, texts in enumerate(unseen.values(), len(column.levels)):
            found |= dict.fromkeys(texts, code)
        levels = [*column.levels, *unseen]
        self.unseen[column.name] = list(unseen)
        self.merged[column.name] = {
            text: levels[code]
            for text, code in found.items()
            if code is not None and text != levels[code] and text not in labels
        }
        codes = np.array([found.get(text, -1) for text in spellings.texts], dtype=np.int32)
        return pd.Categorical.from_codes(codes[spellings.codes], levels, validate=False)

    def _refuse_numbers(self, column: Column, unseen: list[str]) -> None:
        """As new labels, the codes of a column of words would all be worth nothing to the model."""
        numbers = set(filter(_BARE_NUMBER.fullmatch, unseen))
        if numbers and column.levels and not column.codes and not any(map(_BARE_NUMBER.fullmatch, column.levels)):
            spellings = self.spellings(column.name)
            row, text = spellings.first(np.array([text in numbers for text in spellings.texts]))
            self.problems[column.name] = Message(
                '{place}: "{text}" is a number, but the model knows this column by its labels: {names}. '
                "Write the labels in place of their codes.",
                place=self.cells.place(row, column.name),
                text=text,
                names=some(column.levels),
            )

    def _labels(self, column: Column) -> pd.api.extensions.ExtensionArray:
        if column.kind == "category":
            return self._category(column)
        return pd.array(self.raw[column.name].cast(pa.large_string()), dtype=pd.StringDtype("pyarrow"))


def _labels_of_codes(column: Column, found: dict[str, int | None]) -> dict[str, str]:
    """The labels of the spellings that are codes. Labels may be numbers too, and win unless all spellings are codes."""
    if not column.codes or None not in found.values():
        return {}
    codes = Levels([code for code, _ in column.codes])
    labels = {text: tidy(column.codes[index][1]) for text in found if (index := codes.find(text)) is not None}
    return labels if len(labels) == len(found) else {text: labels[text] for text in labels if found[text] is None}


def _ambiguity(column: Column, place: Message, text: str) -> InputError:
    if column.kind == "date":
        return InputError(
            Message(
                '{place}: in "{text}" either the day or the month may come first. Give --date-order dmy or mdy.',
                place=place,
                text=text,
            )
        )
    return InputError(
        Message(
            '{place}: the mark in "{text}" may set off decimals or thousands. Give --decimal "." or --decimal ",".',
            place=place,
            text=text,
        )
    )
