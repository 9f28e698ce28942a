"""Which terms a model has, and the column that each comes from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riata.language import tr
from riata.runtime.threads import lazy

MISSING_LEVEL = "(missing)"


class Numbered(Sequence[str]):
    """The names x0, x1, ... of an array's columns. A very wide array's take longer to write out than it does to fit."""

    def __init__(self, count: int) -> None:
        self.numbers = range(count)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        numbers = self.numbers[index]
        return [f"x{number}" for number in numbers] if isinstance(numbers, range) else f"x{numbers}"

    def __iter__(self) -> Iterator[str]:
        return (f"x{number}" for number in self.numbers)


@dataclass(frozen=True, eq=False)
class Terms:
    """The columns of a model's matrix. A number is one term, and a category has a 0/1 indicator for each level."""

    names: Sequence[str]
    sources: np.ndarray  # each term's place in `columns`
    columns: Sequence[str]  # of the table; one may have no term
    is_indicator: np.ndarray  # for each term

    @classmethod
    def of_numbers(cls, columns: Sequence[str]) -> Terms:
        """One term for each column."""
        return cls(columns, np.arange(len(columns)), columns, np.zeros(len(columns), bool))

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def groups(self) -> np.ndarray:
        """For each term, a number that it shares with those that are kept or dropped with it."""
        return self.sources

    @lazy
    def counts(self) -> np.ndarray:
        """Each column's number of terms."""
        return np.bincount(self.sources, minlength=len(self.columns))

    @lazy
    def starts(self) -> np.ndarray:
        """Each column's first place among the terms, once they are in the order of the columns."""
        return np.cumsum(self.counts) - self.counts

    @lazy
    def _order(self) -> np.ndarray:
        return np.argsort(self.sources, kind="stable")

    @lazy
    def _one_to_one(self) -> bool:
        return len(self) == len(self.columns) and bool((self.sources[1:] > self.sources[:-1]).all())

    def of_column(self, column: int) -> np.ndarray:
        """The places of its terms."""
        return self._order[self.starts[column] : self.starts[column] + self.counts[column]]

    def columns_of(self, terms: Any) -> list[str]:
        """The names of their columns, in the table's order."""
        return [self.columns[column] for column in np.unique(self.sources[terms])]

    def take(self, terms: np.ndarray) -> Terms:
        """Those at some places, beside the same columns."""
        names = [self.names[term] for term in terms.tolist()]
        return Terms(names, self.sources[terms], self.columns, self.is_indicator[terms])

    def by_column(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Merge the last axis of `values` from terms into columns. A column with no term gets 0."""
        if self._one_to_one:
            return values
        merged, present = np.zeros((*values.shape[:-1], len(self.columns)), values.dtype), self.counts > 0
        if present.any():
            merged[..., present] = combine.reduceat(values[..., self._order], self.starts[present], axis=-1)
        return merged

    def used(self, coefs: np.ndarray) -> np.ndarray:
        """For each column, whether any of `coefs`, which is terms or outputs × terms, is not zero."""
        return self.by_column(np.logical_or, np.logical_or.reduce(np.atleast_2d(coefs) != 0))


def strongest(values: np.ndarray, axis: int) -> np.ndarray:
    """The value furthest from zero along an axis."""
    high, low = values.max(axis=axis), values.min(axis=axis)
    return np.where(high >= -low, high, low)


def level_name(column: str, level: Any) -> str:
    return f"{column}={MISSING_LEVEL if level is None else level}"


def worded(text: str) -> str:
    """A term's name, or text that holds some, with the word for a missing level in the current language."""
    return text.replace(f"={MISSING_LEVEL}", "=" + tr("(missing)"))
