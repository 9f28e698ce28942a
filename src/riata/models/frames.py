"""Data frames of any library: their names, their columns and the order of their rows.

Narwhals tells the kinds apart. An array never loads it, and pandas and Polars are read directly where they can be,
as wrapping a frame takes as long as a small fit.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

import numpy as np
from scipy import sparse

from riata.errors import InputError
from riata.language import Message


class _Kind(Enum):
    PANDAS = auto()
    PANDAS_SERIES = auto()
    POLARS = auto()
    DASK = auto()
    OTHER_FRAME = auto()
    NO_FRAME = auto()


_FRAMES = (_Kind.PANDAS, _Kind.POLARS, _Kind.OTHER_FRAME)
_INDEXED = (_Kind.PANDAS, _Kind.PANDAS_SERIES)
_kinds: dict[type, _Kind] = {}


def _kind(values: Any) -> _Kind:
    """Each type is looked at once."""
    if type(values) not in _kinds:
        _kinds[type(values)] = _recognized(values)
    return _kinds[type(values)]


def _recognized(values: Any) -> _Kind:
    if values is None or isinstance(values, np.ndarray) or sparse.issparse(values):
        return _Kind.NO_FRAME
    from narwhals import dependencies

    tests: dict[_Kind, Callable[[Any], bool]] = {
        _Kind.PANDAS: dependencies.is_pandas_dataframe,
        _Kind.PANDAS_SERIES: dependencies.is_pandas_series,
        _Kind.POLARS: dependencies.is_polars_dataframe,
        _Kind.DASK: dependencies.is_dask_dataframe,
        _Kind.OTHER_FRAME: dependencies.is_into_dataframe,
    }
    return next((kind for kind, test in tests.items() if test(values)), _Kind.NO_FRAME)


def _wrapped(frame: Any) -> Any:
    import narwhals

    return narwhals.from_native(frame)


def _readable(frame: Any) -> Any:
    """Something with `columns` and `to_numpy`."""
    return _wrapped(frame) if _kind(frame) is _Kind.OTHER_FRAME else frame


def is_frame(X: Any) -> bool:
    """Whether it is a frame in memory."""
    return _kind(X) in _FRAMES


def column_labels(X: Any) -> list[Any]:
    """Empty unless X is a frame, in memory or on Dask. Only pandas and Dask allow labels that are not strings."""
    if _kind(X) in (_Kind.PANDAS, _Kind.DASK):
        return list(X.columns.tolist())
    return list(_readable(X).columns) if is_frame(X) else []


def feature_names(X: Any) -> list[str] | None:
    return list(map(str, column_labels(X))) or None


def take_columns(X: Any, positions: Any) -> Any:
    """Of a frame, an array or a sparse matrix, as the same kind."""
    if _kind(X) is _Kind.PANDAS:
        return X.iloc[:, positions]
    if is_frame(X):
        frame = _wrapped(X)
        names = frame.columns
        return frame.select([names[position] for position in positions]).to_native()
    return X[:, positions]


def column_arrays(frame: Any) -> list[Any]:
    """Each column as an array, which is a view wherever the frame allows one."""
    if _kind(frame) is _Kind.PANDAS:
        return [np.asarray(column) for _, column in frame.items()]
    return [column.to_numpy() for column in _wrapped(frame).iter_columns()]


def is_sparse(frame: Any) -> bool:
    """Whether all its columns are pandas' sparse arrays."""
    return _kind(frame) is _Kind.PANDAS and hasattr(frame, "sparse")


def to_numpy(frame: Any) -> Any:
    return _readable(frame).to_numpy()


def is_one_array(frame: Any) -> bool:
    """Such a frame gives the same memory every time that it is asked for an array."""
    return bool(np.may_share_memory(to_numpy(frame[:2]), to_numpy(frame[:2])))


def check_row_order(X: Any, **others: Any) -> None:
    """Refuse pandas objects that have one index in two orders, because rows are paired by position.

    Indexes with different labels say nothing about the order, and pass.
    """
    indexes = [(name, values.index) for name, values in {"X": X, **others}.items() if _kind(values) in _INDEXED]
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
