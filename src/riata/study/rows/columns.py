"""Reading the columns that group, order and weigh the rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.evaluation.splits import copied_rows, merge_groups
from riata.language import Message
from riata.tables import Dataset
from riata.targets import Target


def find_copies(codes: np.ndarray, y: np.ndarray, target: Target) -> np.ndarray:
    """Group numbers that join copied rows. A fine target can tell copies from chance where the columns cannot."""
    groups = copied_rows(codes)
    return groups if target.is_discrete else merge_groups(groups, copied_rows(np.column_stack([y, codes])))


def group_numbers(labels: pd.Series) -> np.ndarray:
    """A row with no label is a group of its own."""
    codes = pd.factorize(labels)[0]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def read_weights(data: Dataset, name: str | None) -> np.ndarray:
    if name is None:
        return np.ones(len(data.y))
    values = data.column(name)
    if values.dtype != np.float64:
        raise InputError(Message('The weights in "{name}" must be numbers.', name=name))
    if len(bad := np.flatnonzero(~(values >= 0))):
        raise InputError(
            Message(
                'Line {line}: the weight in "{name}" is missing or negative. Give every row a weight of 0 or more.',
                line=data.lines[bad[0]],
                name=name,
            )
        )
    return values.to_numpy()


def without_weightless(data: Dataset, name: str | None) -> Dataset:
    """A row of weight 0 is as if absent, and must not count towards a class or a fold."""
    kept = read_weights(data, name) > 0
    if kept.all():
        return data
    note = Message("Rows left out because their weight is 0: {count:,}.", count=int((~kept).sum()))
    X = data.X[kept].reset_index(drop=True)
    return replace(data, X=X, y=data.y[kept], rows=data.rows[kept], notes=[*data.notes, note])


def read_times(data: Dataset, name: str | None) -> np.ndarray | None:
    if name is None:
        return None
    values = data.column(name)
    if values.dtype != np.float64:
        raise InputError(
            Message('--time needs dates or numbers, but "{name}" holds labels, which have no order.', name=name)
        )
    if len(bad := np.flatnonzero(values.isna())):
        raise InputError(
            Message(
                'Line {line}: "{name}" is missing, so the row has no place in time. Fill it in, or remove the row.',
                line=data.lines[bad[0]],
                name=name,
            )
        )
    return values.to_numpy()
