"""Data frames of any library: their names, their columns and the order of their rows.

Narwhals tells the kinds apart. An array never loads it, and pandas and Polars are read directly where they can be,
as wrapping a frame takes as long as a small fit.
"""

from __future__ import annotations

from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from riata.errors import InputError
from riata.language import Message


@cache
def _narwhals() -> ModuleType:
    import narwhals

    return narwhals


def _is_plain(values: Any) -> bool:
    return values is None or isinstance(values, np.ndarray) or sparse.issparse(values)


def is_frame(X: Any) -> bool:
    return not _is_plain(X) and _narwhals().dependencies.is_into_dataframe(X)


def _is_pandas(values: Any) -> bool:
    """Whether it is a frame or a series with an index."""
    if _is_plain(values):
        return False
    kinds = _narwhals().dependencies
    return bool(kinds.is_pandas_dataframe(values) or kinds.is_pandas_series(values))


def column_labels(X: Any) -> list[Any]:
    """Empty unless X is a frame, in memory or on Dask. Only pandas and Dask allow labels that are not strings."""
    if _is_plain(X):
        return []
    kinds = _narwhals().dependencies
    if kinds.is_pandas_dataframe(X) or kinds.is_dask_dataframe(X):
        return list(X.columns.tolist())
    return list(_readable(X).columns) if is_frame(X) else []


def _readable(frame: Any) -> Any:
    """Something with `columns` and `to_numpy`."""
    kinds = _narwhals().dependencies
    return (
        frame
        if kinds.is_pandas_dataframe(frame) or kinds.is_polars_dataframe(frame)
        else _narwhals().from_native(frame)
    )


def feature_names(X: Any) -> list[str] | None:
    return list(map(str, column_labels(X))) or None


def take_columns(X: Any, positions: Any) -> Any:
    """Of a frame, an array or a sparse matrix, as the same kind."""
    if _is_pandas(X):
        return X.iloc[:, positions]
    if is_frame(X):
        frame = _narwhals().from_native(X)
        names = frame.columns
        return frame.select([names[position] for position in positions]).to_native()
    return X[:, positions]


def column_arrays(frame: Any) -> list[Any]:
    """Each column as an array, which is a view wherever the frame allows one."""
    if _is_pandas(frame):
        return [np.asarray(column) for _, column in frame.items()]
    return [column.to_numpy() for column in _narwhals().from_native(frame).iter_columns()]


def is_sparse(frame: Any) -> bool:
    """Whether all its columns are pandas' sparse arrays."""
    return _is_pandas(frame) and hasattr(frame, "sparse")


def to_numpy(frame: Any) -> Any:
    return _readable(frame).to_numpy()


def is_one_array(frame: Any) -> bool:
    """Such a frame gives the same memory every time that it is asked for an array."""
    return bool(np.may_share_memory(to_numpy(frame[:2]), to_numpy(frame[:2])))


def check_row_order(X: Any, **others: Any) -> None:
    """Refuse pandas objects that have one index in two orders, because rows are paired by position.

    Indexes with different labels say nothing about the order, and pass.
    """
    indexes = [(name, values.index) for name, values in {"X": X, **others}.items() if _is_pandas(values)]
    for place, (name, index) in enumerate(indexes):
        for first, earlier in indexes[:place]:
            if _is_reordering(earlier, index):
                message = Message(
                    "{first} and {second} have the same index in different orders, as after sorting or shuffling only "
                    "one of them, so the wrong rows would be paired. Use {second}.loc[{first}.index]. If the rows do "
                    "match by position, use {second}.to_numpy().",
                    first=first,
                    second=name,
                )
                raise InputError(message)


def _is_reordering(index: Any, other: Any) -> bool:
    comparable = len(index) == len(other) and index.nlevels == other.nlevels
    if not comparable or index.equals(other):
        return False
    same_labels = index.isin(other).all() and other.isin(index).all()
    # Equal labels in two types, such as int64 and Int64, are not `equals`.
    return bool(same_labels) and index.tolist() != other.tolist()
