"""Telling the user how cells were read, wherever they could have been read otherwise."""

from collections.abc import Sequence

from riata.language import Message
from riata.tables.names import some
from riata.tables.values.columns import Column
from riata.tables.values.convert import Converter


def conversion_notes(converter: Converter, columns: Sequence[Column]) -> list[Message]:
    notes = []
    if converter.cells.decimal == "," or any(column.convention == "," for column in columns):
        notes.append(Message("Numbers were read with a decimal comma (see --decimal)."))
    if names := [column.name for column in columns if column.unit == "%"]:
        notes.append(Message("Percentages were read as fractions, 12% as 0.12: {names}.", names=some(names)))
    if names := [f"{column.name} ({column.unit})" for column in columns if column.unit not in ("", "%")]:
        notes.append(Message("Numbers were read without their units: {names}.", names=some(names)))
    if names := [column.name for column in columns if column.kind == "date"]:
        notes.append(Message("Dates were read as days since 1970: {names}.", names=some(names)))
    if names := [column.name for column in columns if column.convention == "dmy"]:
        notes.append(Message("The day comes before the month in: {names} (see --date-order).", names=some(names)))
    if names := [column.name for column in columns if column.convention == "mdy"]:
        notes.append(Message("The month comes before the day in: {names} (see --date-order).", names=some(names)))
    return notes + _label_notes(converter, [column.name for column in columns if column.kind == "category"])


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
