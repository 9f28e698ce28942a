"""Changing a dense batch column by column, so that those which stay as they are need not be copied."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Mask
from riata.linear.design.column_views import ColumnViews


def columns_of(X: Any) -> list[Floats]:
    return list(X.vectors if isinstance(X, ColumnViews) else np.asfortranarray(X, float).T)


def side_by_side(columns: list[Floats]) -> ColumnViews:
    return ColumnViews(columns, lambda: np.array(columns).T)


def with_gaps(columns: list[Floats]) -> list[int]:
    """The positions of those that hold NaN."""
    return [index for index, column in enumerate(columns) if np.isnan(column.min(initial=0))]


def filled(X: Any, means: Floats, incomplete: Iterable[int] | None = None) -> Any:
    """X with its column's mean for each NaN. Knowing which columns can be `incomplete` spares a search."""
    columns = columns_of(X)
    incomplete = with_gaps(columns) if incomplete is None else list(incomplete)
    for index in incomplete:
        columns[index] = np.where(np.isnan(columns[index]), means[index], columns[index])
    return side_by_side(columns) if incomplete else X


def rows_of(X: Any, kept: Mask) -> Any:
    if not isinstance(X, ColumnViews):
        return X[kept]
    return ColumnViews([column[kept] for column in X.vectors], partial(X.__getitem__, kept))
