"""CSV files that Excel opens correctly, and in which a user's text is never run as a formula."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

# Where the list separator is a semicolon, Excel starts a cell after each one, and after each line break, quotes or not.
_FORMULA = re.compile(r'^(?=[\t\r\n])|(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])')
# Numbers, and grades such as "-", "++" or "+/-".
_HARMLESS = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-][+\-/]*")


def safe_text(text: str) -> str:
    """`text`, with an apostrophe wherever a spreadsheet could take what follows for a formula."""
    return text if _HARMLESS.fullmatch(text) else _FORMULA.sub("'", text)


def write_csv(path: Path, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    path.write_bytes(csv_bytes(header, rows))


def csv_bytes(header: Sequence[object], rows: Iterable[Sequence[object]]) -> bytes:
    """What `write_batches` writes, for one table given by rows."""
    cells, stream = np.array([np.fromiter(row, object) for row in rows], object).reshape(-1, len(header)), BytesIO()
    _write(stream, header, [list(cells.T)])
    return stream.getvalue()


def write_batches(path: Path, header: Sequence[object], batches: Iterable[Sequence[np.ndarray]]) -> None:
    """Write batches of columns as UTF-8, with the byte order mark that Excel needs.

    Numbers keep every digit, text is quoted, and None and NaN are empty.
    """
    with path.open("wb") as stream:
        _write(stream, header, batches)


def _write(stream: BinaryIO, header: Sequence[object], batches: Iterable[Sequence[np.ndarray]]) -> None:
    names = [_text(name) for name in header]
    stream.write(codecs.BOM_UTF8)
    for index, columns in enumerate(batches):
        table = pa.table([_column(values, alone=len(names) == 1) for values in columns], names)
        csv.write_csv(table, stream, csv.WriteOptions(include_header=index == 0))


def _column(values: np.ndarray, alone: bool) -> pa.Array:
    """Numbers go as text where they are not safe: "-inf" is a formula, and readers skip a line that is only a gap."""
    kind = pd.api.types.infer_dtype(values, skipna=True)
    if kind in ("integer", "floating", "mixed-integer-float"):
        numbers = values.astype(np.float64)
        blank_lines = alone and np.isnan(numbers).any()
        if not blank_lines and not np.isneginf(numbers).any():
            return pa.array(values if kind == "integer" else numbers, from_pandas=True)
    return pa.array(map(cache(_text) if kind == "string" else _text, values), pa.string(), size=len(values))


def _text(value: object) -> str:
    return "" if pd.isna(value) is True else safe_text(str(value)).encode(errors="replace").decode()
