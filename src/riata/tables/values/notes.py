"""Telling the user how cells were read, wherever they could have been read otherwise."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from riata.language import Message
from riata.tables.literals.missing import is_blank
from riata.tables.names import shorten, some
from riata.tables.values.columns import Column
from riata.tables.values.convert import Converter

_TIME_UNITS = {"days": Message("days"), "hours": Message("hours"), "minutes": Message("minutes")}


def conversion_notes(converter: Converter, columns: Sequence[Column]) -> list[Message]:
    notes = []
    if names := [column.name for column in columns if _has_decimal_comma(converter, column)]:
        notes.append(Message("Numbers were read with a decimal comma in: {names} (see --decimal).", names=some(names)))
    if names := [f"{name} ({count:,})" for name, count in converter.bounds.items() if count]:
        rule = converter.options.below_limit
        notes.append(
            Message("Limits of detection were replaced (--below-limit {rule}): {names}.", rule=rule, names=some(names))
        )
    for unit, word in _TIME_UNITS.items():
        if names := [column.name for column in columns if column.duration == unit]:
            notes.append(Message("Times were read as numbers of {unit}: {names}.", unit=word, names=some(names)))
    if names := [f"{own.name} ({own.first_year}–{own.first_year + 99})" for own in columns if own.first_year]:
        notes.append(Message("Years of two digits were placed in these hundred years: {names}.", names=some(names)))
    notes += _word_notes(converter, [column.name for column in columns if column.kind in ("number", "date")])
    if names := [column.name for column in columns if column.unit == "%"]:
        notes.append(Message("Percentages were read as fractions, 12% as 0.12: {names}.", names=some(names)))
    if names := [f"{column.name} ({column.unit})" for column in columns if column.unit not in ("", "%")]:
        notes.append(Message("Numbers were read without their units: {names}.", names=some(names)))
    if names := [column.name for column in columns if column.kind == "date"]:
        notes.append(Message("Dates were read as days since 1970: {names}.", names=some(names)))
    ordered = [column for column in columns if column.kind == "date" and _has_two_orders(converter, column)]
    if names := [column.name for column in ordered if column.convention == "dmy"]:
        notes.append(Message("The day comes before the month in: {names} (see --date-order).", names=some(names)))
    if names := [column.name for column in ordered if column.convention == "mdy"]:
        notes.append(Message("The month comes before the day in: {names} (see --date-order).", names=some(names)))
    return notes + _label_notes(converter, [column.name for column in columns if column.kind == "category"])


def _has_two_orders(converter: Converter, column: Column) -> bool:
    """Whether the order of day and month matters, as it does not in 2024-01-31 or 31 Jan 2024."""
    if not column.convention or converter.is_parsed(column.name):
        return False
    day_first, month_first = converter.spellings(column.name).dates(column.first_year).values()
    return not np.array_equal(day_first, month_first, equal_nan=True)


def _has_decimal_comma(converter: Converter, column: Column) -> bool:
    if column.kind == "number" and not converter.is_parsed(column.name):
        return column.convention == ","
    return converter.cells.decimal == "," and converter.raw[column.name].type == pa.float64()


def _word_notes(converter: Converter, measured: list[str]) -> list[Message]:
    """Words among numbers that were taken for missing values, other than the usual marks and the user's own."""
    words: dict[str, list[str]] = {}
    for name in measured:
        if not converter.is_parsed(name):
            for text, count in converter.spellings(name).labels.items():
                if is_blank(text):
                    words.setdefault(shorten(text), []).append(f"{name} ({count:,})")
    return [
        Message('"{text}" was read as a missing value in: {names}.', text=text, names=some(names))
        for text, names in islice(words.items(), 8)
    ]


def _label_notes(converter: Converter, categories: list[str]) -> list[Message]:
    notes = []
    if merged := {f"{text} → {level}": None for name in categories for text, level in converter.merged[name].items()}:
        notes.append(Message("Spellings of one label were merged: {names}.", names=some(merged)))
    if unseen := [f"{name} ({level})" for name in categories for level in converter.unseen[name]]:
        notes.append(Message("These labels are new to the model: {names}.", names=some(unseen)))
    marks: dict[str, list[str]] = {}
    for name in categories:
        for text in sorted(set(converter.spellings(name).texts).intersection(converter.missing.usual)):
            marks.setdefault(text, []).append(name)
    return notes + [
        Message(
            '"{text}" was read as missing, which is a level of its own, in: {names}. '
            'To keep it as a label, give --na "".',
            text=text,
            names=some(names),
        )
        for text, names in marks.items()
    ]
