"""From a path or a frame to the reader of its format."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from riata.errors import InputError
from riata.language import Message
from riata.tables.formats.cells import Cells, LoadedFile, TableFile
from riata.tables.formats.files import File, reading_as
from riata.tables.formats.labelled import read_labelled
from riata.tables.formats.mining import read_arff, read_libsvm
from riata.tables.formats.parquet import RowGroups
from riata.tables.formats.text.reader import TextFile
from riata.tables.formats.transposing import transposed
from riata.tables.formats.typed import read_frame
from riata.tables.formats.workbook import read_workbook
from riata.tables.options import ReadOptions


def read_cells(source: Any, options: ReadOptions, expected: Collection[str] = (), every_row: bool = False) -> Cells:
    """All cells of a file or a frame. `expected` names help to find the header; `every_row` keeps empty rows."""
    if isinstance(source, str | os.PathLike):
        cells = open_table(File.at(Path(source).expanduser()).loaded(), options, expected, every_row).read()
    else:
        cells = read_frame(source, options.transpose)
    if not len(cells.lines):
        raise InputError(Message("The table has no rows."))
    return transposed(cells, options.decimal) if options.transpose else cells


def column_names(source: Any, options: ReadOptions, expected: Collection[str]) -> list[str]:
    """Without reading the rows, where that can be helped. A folder is taken to have the expected ones."""
    if not isinstance(source, str | os.PathLike):
        return read_frame(source).names
    path = Path(source).expanduser()
    if not path.is_file():
        return list(expected) if path.is_dir() else []
    return open_table(File.at(path), options, expected, every_row=True).names


def open_table(file: File, options: ReadOptions, expected: Collection[str], every_row: bool) -> TableFile:
    """Text and Parquet are only looked at here. Other formats have no batches, and are read."""
    format = file.format()
    if options.sheet is not None and format != "Excel":
        raise InputError(Message('"{path}" is not a workbook, so --sheet does not apply.', path=file.path))
    if format is None:
        return TextFile.of(file, options, expected, every_row)
    if format == "Parquet":
        return RowGroups.of(file, options.transpose or any(name.startswith("__index_level") for name in expected))
    data = b"".join(file.loaded().blocks())
    with reading_as(file.path, format):
        if format == "Excel":
            return LoadedFile.of(read_workbook(data, options, expected, every_row))
        if format == "ARFF":
            return LoadedFile.of(read_arff(file, options.encoding))
        if format == "libsvm":
            return LoadedFile.of(read_libsvm(data, expected))
        return LoadedFile.of(read_labelled(data, format, options.encoding))
