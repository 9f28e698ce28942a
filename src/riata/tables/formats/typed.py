"""Sources that know their columns' types: data frames and Arrow's columns."""

from __future__ import annotations

import re
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.literals.labels import as_label

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def read_frame(frame: Any, with_row_names: bool = False) -> Cells:
    """A pandas or Polars frame, an Arrow table, or anything that `pandas.DataFrame` takes.

    The named levels of an index become the last columns. An unnamed index of text is read only `with_row_names`.
    """
    wrapped = None if isinstance(frame, pd.DataFrame) else nw.from_native(frame, pass_through=True)
    if isinstance(wrapped, nw.DataFrame | nw.LazyFrame):
        table = wrapped.lazy().collect().to_arrow()
        names, index = stored_columns(table.schema, with_row_names)
        columns = table.columns if len(names) == table.num_columns else table.select(names).columns
        return _cells(names, columns, len(index))
    unnamed = isinstance(frame, np.ndarray) and not frame.dtype.names
    frame = frame if isinstance(frame, pd.DataFrame) else pd.DataFrame(frame)
    limits.check_shape(*frame.shape)
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    levels = [
        level
        for level in levels
        if (level.name is not None and str(level.name) not in names) or (with_row_names and level.dtype.kind == "O")
    ]
    columns = [*(series for _, series in frame.items()), *map(pd.Series, levels)]
    names += ["" if level.name is None else str(level.name) for level in levels]
    return _cells(None if unnamed else names, list(map(_from_series, columns)), len(levels))


def stored_columns(schema: pa.Schema, with_unnamed: bool = False) -> tuple[list[str], list[str]]:
    """The columns to read, and those of them that pandas stored for an index. An unnamed one only numbers the rows."""
    described = (schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in schema.names if name in described or _UNNAMED_INDEX.fullmatch(name)]
    kept = [name for name in index if with_unnamed or not _UNNAMED_INDEX.fullmatch(name)]
    return [name for name in schema.names if name not in index] + kept, kept


def _cells(names: list[str] | None, columns: list[Any], index_levels: int) -> Cells:
    rows = len(columns[0]) if columns else 0
    limits.check_shape(rows, len(columns))
    cells = Cells(names, [simplified(column) for column in columns], np.arange(1, rows + 1), has_lines=False)
    cells.index = cells.names[len(columns) - index_levels :]
    return cells


def _from_series(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        levels = pa.array([as_label(level) for level in series.cat.categories], pa.string())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    mixed = series.dtype == object and pd.api.types.infer_dtype(series) not in ("string", "floating", "boolean")
    if mixed or series.dtype.kind == "c":
        return pa.array(series.map(as_label).where(series.notna()), pa.string(), from_pandas=True)
    return pa.array(series.to_numpy() if series.dtype.kind in "fiu" and isinstance(series.dtype, np.dtype) else series)


def simplified(column: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """As int64, float64, timestamps, durations, text, or a dictionary of text for a declared category."""
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    kind = column.type
    if kind in (pa.float64(), pa.int64(), pa.string()) or pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return column
    if pa.types.is_dictionary(kind):
        column = column.unify_dictionaries().combine_chunks()
        levels = pa.array([as_label(level) for level in column.dictionary.to_pylist()], pa.string())
        return pa.chunked_array([pa.DictionaryArray.from_arrays(column.indices.cast(pa.int32()), levels)])
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.float64())
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    if pa.types.is_date(kind):
        return column.cast(pa.timestamp("ms"))
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return column.cast(pa.string())
    return pa.chunked_array([[None if value is None else as_label(value) for value in column.to_pylist()]], pa.string())
