"""A table's columns as the terms whose effects are reported, with missing cells left for the imputation."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.selection.columns import categorical_mask, has_missing
from riata.tables.names import some
from riata.terms.terms import MISSING_LEVEL, Terms, level_name

MOST_CODES = 20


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

    def unit(self, term: int, longest: float) -> float:
        """The gap between two values, or else the power of ten nearest the standard deviation, up to `longest`."""
        deviation = self.deviations[term]
        if ends := self._ends(term):
            return float(f"{(ends[1] - ends[0]) * deviation:.10g}")
        unit = float(10 ** np.fmin(np.round(np.log10(deviation)), np.floor(np.log10(longest))))
        values = self.X[:1000, term] * deviation + self.means[term]
        return 1.0 if unit < 1 and not (abs(values - values.round()) > 1e-9 * deviation).any() else unit

    def as_levels(self, column: int) -> tuple[list[str], np.ndarray] | None:
        """A category's levels or a number's two values, and each row's place among them, or -1."""
        terms = self.terms.of_column(column)
        if not len(terms) or not (ends := self._ends(first := terms[0])):
            return None
        labels = [str(self.references[first]), *(str(self.levels[term]) for term in terms)]
        if not self.terms.is_indicator[first]:
            labels = [f"{round(end * self.deviations[first] + self.means[first], 9):zg}" for end in ends]
        return labels, np.where(np.isnan(self.X[:, first]), -1, (self.X[:, terms] > 0) @ np.arange(1, len(labels)))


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


def with_base_class(
    y: np.ndarray, classes: list[str], base: Any, name: str = "y"
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The codes and the classes again, with `base` first if there is one."""
    if base is None:
        return y, tuple(classes)
    first = find_level(name, classes, base)
    return np.where(y == first, 0, y + (y < first)), (classes[first], *classes[:first], *classes[first + 1 :])


def coded_columns(frame: pd.DataFrame, references: Mapping[Any, Any]) -> list[Any]:
    """The columns of numbers whose reference level shows that they are codes, such as race 1, 2 and 3."""
    numeric = [name for name in references if name in frame.columns and not categorical_mask(frame[[name]])[0]]
    return [name for name in numeric if frame[name].nunique() <= MOST_CODES and not (frame[name].dropna() % 1).any()]


def check_references(frame: pd.DataFrame, references: Mapping[Any, Any]) -> None:
    for name, level in references.items():
        if name not in frame.columns:
            raise InputError(Message('"{name}" has a reference level, but is not among the predictors.', name=name))
        if not categorical_mask(frame[[name]])[0]:
            raise InputError(
                Message(
                    '"{name}" holds numbers that do not look like codes, so it has no reference level. To compare its '
                    "values as levels, make it a category (--categorical).",
                    name=name,
                )
            )
        _dummies(frame[name], level)
