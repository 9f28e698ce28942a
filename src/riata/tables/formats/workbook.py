"""Excel and OpenDocument workbooks, read by python-calamine."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Collection, Sequence
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.formats.header import Row
from riata.tables.formats.layout import HEAD_ROWS, find_layout
from riata.tables.formats.summaries import SummaryRows
from riata.tables.literals.labels import fold, number_label, tidy
from riata.tables.names import some
from riata.tables.options import ReadOptions

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def read_workbook(data: bytes, options: ReadOptions, expected: Collection[str] = (), every_row: bool = False) -> Cells:
    merges = True
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(archive)
            merges = "content.xml" not in archive.namelist()  # calamine has none for OpenDocument
    sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), options.sheet, merges)
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    # A cell that is merged down several rows holds for each of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges else []:
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width and first > top:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]

    count = (options.header or 0) + max(12, min(HEAD_ROWS, 100_000 // max(1, sheet.width)))
    head = [Row(line, [tidy(_text(cell)) for cell in row]) for line, row in enumerate(rows[:count], top + 1)]
    layout = find_layout(head, options, expected)
    rows = rows[layout.first_line - top - 1 :]
    cells = Cells(
        layout.names,
        [_column(values) for values in zip(*rows, strict=True)],
        np.arange(layout.first_line, layout.first_line + len(rows)),
        [Message('Read from the sheet "{name}".', name=sheet.name), *layout.notes],
        headings=layout.headings,
        units=layout.units,
    )
    if not every_row:
        cells.drop_rows(cells.empty_rows())
    cells.drop_margins()
    if not options.transpose:
        SummaryRows().drop(cells)
    return cells


def _check_size(archive: zipfile.ZipFile) -> None:
    """Calamine lays out every cell up to the farthest filled one, so one stray cell could exhaust the memory."""
    limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            continue
        rows, letters = 0, {b"A"}
        with archive.open(name) as stream:
            text = b""
            while block := stream.read(1 << 22):
                text = text[-200:] + block
                if found := _FILLED_CELL.findall(text):
                    rows = max(rows, int(found[-1][1]))
                    letters.update(column for column, _ in found)
                last = max(letters, key=lambda column: (len(column), column))
                columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
                limits.check_shape(rows, columns, limits.SHEET_CELLS)


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | int | None, merges: bool) -> CalamineSheet:
    load = partial(workbook.get_sheet_by_name, load_merged_cells=merges)
    listed = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in listed]
    if wanted is not None:
        choices = {str(position): name for position, name in enumerate(names, 1)} | {fold(name): name for name in names}
        if fold(str(wanted)) not in choices:
            raise InputError(
                Message('There is no sheet "{name}". The sheets are: {names}.', name=wanted, names=some(names, 20))
            )
        return load(choices[fold(str(wanted))])
    sheets = [load(sheet.name) for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if not tables:
        raise InputError(Message("The file is empty."))
    if len(tables) > 1:
        names = some((sheet.name for sheet in filled), 20)
        raise InputError(Message("The workbook has several filled sheets: {names}. Choose with --sheet.", names=names))
    return tables[0]


def _column(values: Sequence[Any]) -> pa.ChunkedArray:
    if all(type(value) in (float, int) or value == "" for value in values):
        return pa.chunked_array([[None if value == "" else float(value) for value in values]], pa.float64())
    # A stored number among text: 1.2340, unlike 1.234, cannot be taken for a thousand and more.
    texts = [_text(value) for value in values]
    texts = [
        text + "0" if type(value) is float and text[-4:-3] == "." and "e" not in text else text
        for value, text in zip(values, texts, strict=True)
    ]
    return pa.chunked_array([texts], pa.string())


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return number_label(value)
    return value.isoformat() if isinstance(value, date) else str(value)
