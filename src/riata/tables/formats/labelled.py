"""SPSS, Stata and SAS files, whose variables and values have labels. pyreadstat reads them."""

from __future__ import annotations

import codecs
import io
from datetime import time
from typing import Any

import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.formats.typed import read_frame
from riata.tables.literals.labels import as_label
from riata.tables.names import GARBLED, some

READERS = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}


def read_labelled(data: bytes, format: str, encoding: str | None) -> Cells:
    """A variable whose values all have labels is a category with those labels."""
    _, meta = _read(data, format, encoding, metadataonly=True)
    limits.check_shape(meta.number_rows or 0, meta.number_columns or 0)
    frame, meta = _read(data, format, encoding)
    # As times of day, 30 hours would become 06:00.
    if timed := [name for name, own in frame.items() if own.dtype == object and isinstance(_first(own), time)]:
        numbers, _ = _read(data, format, encoding, usecols=timed, disable_datetime_conversion=True)
        for name in timed:
            frame[name] = pd.to_timedelta(numbers[name], "ms" if format == "Stata" else "s")
    partly, coded = [], {}
    for name, labels in meta.variable_value_labels.items():
        codes = set(frame[name].dropna()) - {""}
        if codes <= set(labels):
            levels = list(dict.fromkeys(labels[code] for code in sorted(codes)))
            frame[name] = pd.Categorical(frame[name].map(labels), levels)
            coded[frame.columns.get_loc(name)] = {as_label(code): label for code, label in labels.items()}
        elif used := codes & set(labels):
            partly += [f"{name} ({as_label(code)} = {labels[code]})" for code in sorted(used)]
    cells = read_frame(frame)
    cells.titles = {index: title for index, title in enumerate(meta.column_labels) if title}
    cells.codes = coded
    cells.notes.insert(0, Message("Read as a {format} file.", format=format))
    if encoding is None and _names_no_encoding(data, format) and not _is_ascii(frame, cells):
        cells.notes.append(GARBLED)
    if partly:
        cells.notes.append(
            Message(
                "Where only some values have a label, the values were kept: {names}. "
                "If one means missing, give it to --na.",
                names=some(partly),
            )
        )
    return cells


def _read(data: bytes, format: str, encoding: str | None, **settings: Any) -> tuple[pd.DataFrame, Any]:
    import pyreadstat

    # pyreadstat knows encodings by the names of iconv, not by Python's.
    name = encoding and codecs.lookup(encoding).name.removesuffix("-sig").replace("iso8859", "iso-8859").replace(
        "_", "-"
    )
    try:
        return getattr(pyreadstat, READERS[format])(io.BytesIO(data), encoding=name, **settings)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        if not isinstance(error, UnicodeError) and "encoding" not in str(error) and "character set" not in str(error):
            raise
        raise InputError(
            Message(
                "The text in this {format} file is in another encoding. Name it with --encoding, such as gbk, "
                "utf-8 or windows-1252.",
                format=format,
            )
        ) from None


def _first(values: pd.Series) -> object:
    return next(iter(values.dropna()), None)


def _names_no_encoding(data: bytes, format: str) -> bool:
    """Stata has been Unicode since version 14, whose files are of release 118."""
    release = data.partition(b"<release>")[2][:3] if data.startswith(b"<") else b""
    return format == "SAS transport" or (format == "Stata" and release < b"118")


def _is_ascii(frame: pd.DataFrame, cells: Cells) -> bool:
    texts = (str(value) for _, own in frame.select_dtypes(exclude="number").items() for value in own.unique())
    return "".join([*cells.names, *cells.titles.values(), *texts]).isascii()
