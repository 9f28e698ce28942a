"""The rows of a study: what to predict from what, their weights, and which belong together or come first."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.evaluation.splits import Splitter, copied_rows, merge_groups
from riata.language import Message
from riata.tables import Dataset
from riata.terms.encoding import Encoding

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Jobs:
    """The columns that group, order and weigh the rows.

    If the user named no group, it may be `guessed` from a column's name or values. Failing that, `suspects` might be.
    """

    group: str | None = None
    time: str | None = None
    weight: str | None = None
    guessed: Literal["name", "values"] | None = None
    suspects: tuple[str, ...] = ()


@dataclass(frozen=True)
class Problem:
    """All that fitting needs. `y` holds numbers, or indices into `classes`."""

    X: pd.DataFrame
    y: np.ndarray
    classes: tuple[str, ...]
    weights: np.ndarray
    splitter: Splitter
    forced: np.ndarray  # for each column, whether every model must use it
    copies: int  # rows that repeat an earlier one

    @classmethod
    def of(cls, data: Dataset, jobs: Jobs) -> Problem:
        if len(data.y) < FEWEST_ROWS:
            raise InputError(
                Message(
                    "A study needs at least {least} rows with a target, and this table has {count}.",
                    least=FEWEST_ROWS,
                    count=len(data.y),
                )
            )
        groups = find_copies(data.X, data.y, bool(data.target.classes))
        copies = len(groups) - int(groups.max()) - 1
        if jobs.group:
            groups = merge_groups(groups, group_numbers(data.column(jobs.group)))
        splitter = Splitter.of(data.y, bool(data.target.classes), groups, _times(data, jobs.time))
        weights = read_weights(data, jobs.weight)
        forced = np.asarray(data.X.columns.isin(data.keep))
        return cls(data.X, data.y, data.target.classes, weights / weights.mean(), splitter, forced, copies)

    @property
    def names(self) -> np.ndarray:
        return self.X.columns.to_numpy(object)

    @property
    def categorical(self) -> np.ndarray:
        return self.X.dtypes.to_numpy() != np.dtype(np.float64)

    @property
    def family(self) -> str:
        return "gaussian" if not self.classes else "binomial" if len(self.classes) == 2 else "multinomial"


def find_copies(X: pd.DataFrame, y: np.ndarray, classify: bool) -> np.ndarray:
    """Group numbers that join copied rows. A numeric target can tell copies from chance where the columns cannot."""
    codes = Encoding("codes").fit_transform(X)
    groups = copied_rows(codes)
    return groups if classify else merge_groups(groups, copied_rows(np.column_stack([y, codes])))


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


def _times(data: Dataset, name: str | None) -> np.ndarray | None:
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
