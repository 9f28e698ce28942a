"""A table on its side, with a variable in each row, turned upright."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.formats.text.numerals import find_numerals, parse_columns
from riata.tables.literals.labels import tidy
from riata.tables.literals.missing import is_blank
from riata.tables.literals.numbers import is_number
from riata.tables.names import some

_SAMPLE = 100


def transposed(cells: Cells, decimal: str | None) -> Cells:
    """The first column, or a frame's index, gives the names. The old names become the first column."""
    stub = cells.names.index(cells.index[0]) if cells.index else 0
    texts = [column.cast(pa.string()).combine_chunks() for column in cells.columns]
    headings = cells.written or cells.names
    notes = [*cells.notes, Message("The table was transposed: each of its rows is a column.")]
    others = [index for index in range(len(texts)) if index != stub]
    numeric = [index for index in others if _holds_numbers(texts[index])]
    if len(others) > len(numeric) >= len(others) / 3:
        described = some(cells.names[index] for index in others if index not in numeric)
        notes.append(
            Message("These columns hold descriptions, not numbers, and were left out: {names}.", names=described)
        )
        others = numeric
    if not others:
        raise InputError(Message("The table has no rows."))
    limits.check_shape(len(others), len(cells.lines) + 1)

    grid = pa.concat_arrays([part for index in others for part in (pa.array([headings[index]]), texts[index])])
    grid = grid.take(np.arange(len(grid)).reshape(len(others), -1).T.ravel())
    columns = [pa.chunked_array([grid[start : start + len(others)]]) for start in range(0, len(grid), len(others))]
    sample = list(zip(*([text or "" for text in column[:_SAMPLE].to_pylist()] for column in columns), strict=True))
    numerals, decimal = find_numerals(sample, cells.separator or "", decimal if cells.separator else decimal or ".")
    parse_columns(columns, numerals)
    names = [headings[stub], *(name or "" for name in texts[stub].to_pylist())]
    lines = np.arange(1, len(others) + 1)
    return Cells(names, columns, lines, notes, has_lines=False, separator=cells.separator, decimal=decimal)


def _holds_numbers(column: pa.StringArray) -> bool:
    texts = [tidy(text or "") for text in column[-_SAMPLE:].to_pylist()]
    values = [text for text in texts if not is_blank(text)]
    return 10 * sum(map(is_number, values)) >= len(values) and (bool(values) or not any(texts))
