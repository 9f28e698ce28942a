"""Reading the columns that group, order and weigh the rows."""

from __future__ import annotations

import re
from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.evaluation.copies import copied_rows
from riata.evaluation.scoring import Scorer
from riata.evaluation.splits import merge_groups
from riata.language import Message
from riata.tables import Dataset
from riata.targets import Target

_COUNT_NAME = re.compile(
    r"n|(.*[ _.])?(freq|frequency|counts?)|(n|num|number)[ _.].+|cases|.*(频数|频次|人数|例数|计数)"
)
MOST_CASES = 200_000


class Observed(NamedTuple):
    """Rows as they are scored and described: counts and not rates, with only the user's weights."""

    y: np.ndarray
    weights: np.ndarray
    exposures: np.ndarray | None

    @classmethod
    def of(cls, data: Dataset, weight: str | None, frequency: str | None) -> Observed:
        weights = case_weights(data, weight, frequency)
        return cls(data.observed, weights / (weights.mean() or 1), data.exposures)

    @property
    def fitting_weights(self) -> np.ndarray:
        """With a mean of 1."""
        if self.exposures is None:
            return self.weights
        return np.asarray(self.weights * self.exposures / np.mean(self.weights * self.exposures))

    def expected(self, predicted: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """From a model's predictions for these rows, those of `y`."""
        return predicted if self.exposures is None else predicted * self.exposures[rows]

    def scorer(
        self, folds: Sequence[tuple[Sized, np.ndarray]], target: Target, groups: np.ndarray, seed: int
    ) -> Scorer:
        return Scorer(self.y, folds, target.metrics, self.weights, groups, seed, self.exposures)


def find_copies(codes: np.ndarray, y: np.ndarray, target: Target) -> np.ndarray:
    """Group numbers that join copied rows. A fine target can tell copies from chance where the columns cannot."""
    groups = copied_rows(codes)
    return groups if target.is_discrete else merge_groups(groups, copied_rows(np.column_stack([y, codes])))


def join_copies(copies: np.ndarray, subjects: pd.Series) -> np.ndarray:
    """Group numbers for the subjects. Copies link only rows that have none: others are told apart by their subjects."""
    numbers = group_numbers(subjects)
    return np.unique(np.where(subjects.isna(), numbers.max() + 1 + copies, numbers), return_inverse=True)[1]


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
    return _take(data, np.flatnonzero(kept), note)


def counts_cases(data: Dataset, name: str) -> bool:
    """Whether the table is a cross-tabulation. A survey weight has another name, or fractions, or repeated cells."""
    if not _COUNT_NAME.fullmatch(name.strip().lower()):
        return False
    values, others = data.column(name), data.X.drop(columns=name, errors="ignore")
    if values.dtype != np.float64 or not (values % 1 == 0).all():
        return False
    # Unless the user has set it apart, it also takes the same predictors to come with several outcomes.
    cells = pd.concat([others, pd.DataFrame(data.y)], axis=1, ignore_index=True)
    return bool(not cells.duplicated().any() and (name not in data.features or others.duplicated().mean() >= 0.3))


def as_cases(data: Dataset, name: str | None) -> Dataset:
    """Each row as often as its frequency says. Very many cases are thinned, and `case_weights` makes up for that."""
    if name is None:
        return data
    counts = read_weights(data, name)
    if len(bad := np.flatnonzero(counts % 1)):
        raise InputError(
            Message(
                'Line {line}: the frequency in "{name}" is not a whole number. For survey weights, give --weight.',
                line=data.lines[bad[0]],
                name=name,
            )
        )
    repeats = np.ceil(counts / max(1, counts.sum() / max(MOST_CASES, len(counts)))).astype(np.intp)
    note = Message(
        'By "{name}", the {rows:,} rows stand for {cases:,} cases.',
        name=name,
        rows=len(counts),
        cases=int(counts.sum()),
    )
    return _take(data, np.repeat(np.arange(len(counts)), repeats), note)


def case_weights(data: Dataset, weight: str | None, frequency: str | None) -> np.ndarray:
    """For the rows of `as_cases`."""
    return read_weights(data, weight) * read_weights(data, frequency) / np.bincount(data.rows)[data.rows]


def _take(data: Dataset, rows: np.ndarray, note: Message) -> Dataset:
    X = data.X.iloc[rows].reset_index(drop=True)
    return replace(data, X=X, y=data.y[rows], rows=data.rows[rows], notes=[*data.notes, note])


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
