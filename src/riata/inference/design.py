"""A table's columns as the terms whose effects are reported, with missing cells left for the imputation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.inference.likelihood import Likelihood
from riata.inference.results import EmptyCell
from riata.language import Message
from riata.selection.columns import categorical_mask, has_missing
from riata.tables.names import some
from riata.terms.terms import MISSING_LEVEL, Terms, level_name

# A column whose standard deviation lies between these is reported per 1.
_PLAIN_SPREAD = (0.3, 30)


@dataclass(frozen=True, eq=False)
class Design:
    """`X` is standardised, with NaN for missing cells. The other arrays and lists have an entry for each term."""

    X: np.ndarray
    terms: Terms
    means: np.ndarray
    deviations: np.ndarray
    levels: list[str | None]
    references: list[str | None]

    @classmethod
    def of(cls, frame: pd.DataFrame, references: Mapping[Any, Any]) -> Design:
        """`references` are by column. The default is the first of two levels, or the commonest of more."""
        columns, categorical = [str(name) for name in frame.columns], categorical_mask(frame)
        coded = {
            int(place): _dummies(frame.iloc[:, place], references.get(frame.columns[place]))
            for place in np.flatnonzero(categorical)
        }
        widths = np.ones(len(columns), np.intp)
        widths[list(coded)] = [len(labels) - 1 for labels, _ in coded.values()]
        sources = np.repeat(np.arange(len(columns)), widths)
        X = np.empty((len(frame), len(sources)), order="F")
        X[:, ~categorical[sources]] = numbers = frame.iloc[:, ~categorical].to_numpy(np.float64, na_value=np.nan)
        has_missing(numbers)  # refuses infinities
        names, (levels, bases) = np.array(columns, object)[sources], np.full((2, len(sources)), None)
        for place, (labels, dummies) in coded.items():
            own = sources == place
            X[:, own], levels[own], bases[own] = dummies, labels[1:], labels[0]
            names[own] = [level_name(columns[place], label) for label in labels[1:]]
        X[:, np.isnan(X).all(axis=0)] = 0
        means, varies = np.nanmean(X, axis=0), np.nanmax(X, axis=0) > np.nanmin(X, axis=0)
        deviations = np.where(varies, np.nanstd(X, axis=0), 1)
        X -= means
        X /= deviations
        X[:, ~varies] = 0
        terms = Terms(names.tolist(), sources, columns, categorical[sources])
        return cls(X, terms, means, deviations, levels.tolist(), bases.tolist())

    def _ends(self, term: int) -> tuple[float, float] | None:
        """The standardised values of a term that has just two."""
        values = self.X[:, term]
        low, high = np.nanmin(values), np.nanmax(values)
        return (low, high) if low < high and not ((values > low) & (values < high)).any() else None

    def unit(self, term: int) -> float:
        """A round step that is neither tiny nor vast beside the term's spread."""
        deviation = self.deviations[term]
        if ends := self._ends(term):
            return float(f"{(ends[1] - ends[0]) * deviation:.10g}")
        return 1.0 if _PLAIN_SPREAD[0] <= deviation < _PLAIN_SPREAD[1] else float(10 ** np.floor(np.log10(deviation)))

    def empty_cells(self, column: int, likelihood: Likelihood) -> Iterator[EmptyCell]:
        """The column's levels, or its two values, at which an outcome never occurs."""
        terms = self.terms.of_column(column)
        if not len(terms) or not (ends := self._ends(terms[0])):
            return
        first, above = terms[0], self.X[:, terms] > 0
        members = np.column_stack([~above.any(axis=1) & ~np.isnan(self.X[:, first]), above])
        labels = [self.references[first], *(self.levels[term] for term in terms)]
        if not self.terms.is_indicator[first]:
            labels = [f"{round(end * self.deviations[first] + self.means[first], 9):zg}" for end in ends]
        for level, outcome in np.argwhere(~(members.T @ likelihood.occurrences)).tolist():
            label = likelihood.classes[outcome] if likelihood.classes else None
            yield EmptyCell(self.terms.columns[column], str(labels[level]), label, int(members[:, level].sum()))


def _dummies(values: pd.Series, reference: Any) -> tuple[list[str], np.ndarray]:
    """The levels, with the reference first, and the indicators of the others.

    Missing is a level where it is the usual entry or the only other one, as for a box that is ticked or left blank.
    """
    category = pd.Categorical(values).remove_unused_categories()
    labels, codes = [str(label) for label in category.categories], category.codes.astype(np.intp)
    if not labels or ((codes < 0).any() and (len(labels) == 1 or np.mean(codes < 0) > 0.5)):
        labels, codes = [MISSING_LEVEL, *labels], codes + 1
    first = int(np.bincount(codes[codes >= 0]).argmax()) if len(labels) > 2 else 0
    if reference is not None:
        first = find_level(str(values.name), labels, reference)
    others = np.delete(np.arange(len(labels)), first)
    dummies = np.where(codes[:, None] < 0, np.nan, codes[:, None] == others)
    return [labels[code] for code in (first, *others)], dummies


def find_level(column: str, labels: list[str], wanted: Any) -> int:
    """As it is written, or else in any case."""
    for fold in (str, str.casefold):
        if (text := fold(str(wanted).strip())) in (folded := [fold(label.strip()) for label in labels]):
            return folded.index(text)
    raise InputError(
        Message(
            'The reference "{level}" is not a level of "{name}". Choose from: {known}.',
            level=wanted,
            name=column,
            known=some(labels),
        )
    )


def check_references(frame: pd.DataFrame, references: Mapping[Any, Any]) -> None:
    for name, level in references.items():
        if name not in frame.columns:
            raise InputError(Message('"{name}" has a reference level, but is not among the predictors.', name=name))
        if not categorical_mask(frame[[name]])[0]:
            raise InputError(
                Message(
                    '"{name}" holds numbers, so it has no reference level. To compare its values as levels, write '
                    "them as text, such as stage 1 and stage 2.",
                    name=name,
                )
            )
        _dummies(frame[name], level)
