"""A selector's input, checked once: the columns, the terms that they encode to, and the target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.model_selection import check_cv

from riata.errors import InputError
from riata.evaluation.splits import Fold, Splitter
from riata.language import Message
from riata.models import frames
from riata.models.inputs import as_weights
from riata.runtime.threads import lazy
from riata.selection.columns import categorical_mask, has_missing, take_rows
from riata.selection.target import of_classes_present, read_target
from riata.targets import Target
from riata.terms.encoder import Encoder
from riata.terms.scales import Scales, effective_rows, is_scarce
from riata.terms.terms import Numbered, Terms

MOST_REPEATED_CELLS = 10_000_000
FEWEST_IDS = 21


@dataclass(frozen=True)
class Encoded:
    """Columns as numbers with nothing missing. The terms follow the columns' order, and every column has one."""

    matrix: Any  # rows × terms: dense or sparse, float32 or float64
    terms: Terms


@dataclass(frozen=True)
class SelectionData:
    table: Any  # from `as_table`
    target: Target
    y: np.ndarray  # as the target codes it
    forced: np.ndarray  # for each column, whether it must be kept
    weights: np.ndarray | None
    groups: np.ndarray | None  # subject indices from 0; None if each row is its own

    @classmethod
    def of(
        cls, table: Any, y: Any, task: str, forced: np.ndarray, weights: Any = None, groups: Any = None
    ) -> SelectionData:
        target, y = read_target(y, task)
        for name, values in (("y", y), ("groups", groups)):
            if values is not None and len(values) != table.shape[0]:
                raise InputError(f"X has {table.shape[0]} rows but {name} has {len(values)}. They must match.")
        if len(y) < 2:
            raise InputError("Selection needs at least two rows, but X has 1 sample.")
        if weights is not None:
            weights = as_weights(weights, len(y))
        if groups is not None:
            groups = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
            groups = groups if groups.max() + 1 < len(groups) else None
        data = cls(table, target, y, forced, weights, groups)._without_ids()
        _ = data.complete  # refuses infinities, whichever method follows
        return data

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def observations(self) -> float:
        """The number of rows, with weights taken as counts unless they sum to fewer."""
        return self.n_rows if self.weights is None else effective_rows(self.weights)

    @property
    def n_columns(self) -> int:
        return len(self.forced)

    @lazy
    def categorical(self) -> np.ndarray:
        return categorical_mask(self.table)

    @lazy
    def numbers(self) -> Any:
        """The columns that are not categories, as a matrix with NaN for missing cells."""
        if not isinstance(self.table, pd.DataFrame):
            return self.table
        return (self.table.loc[:, ~self.categorical] if self.categorical.any() else self.table).to_numpy(np.float64)

    @lazy
    def complete(self) -> bool:
        """Whether no number is missing."""
        return not has_missing(self.numbers)

    def _categories(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each one's position, its rows' levels from 0, and the levels' numbers of rows."""
        for column in self.categorical.nonzero()[0].tolist():
            codes = _codes(self.table.iloc[:, column])
            yield column, codes, np.bincount(codes, self.weights if self.counted else self._repeats)

    def _without_ids(self) -> SelectionData:
        """A level for every row can only memorise the target, so such a column is made constant."""
        ids = [column for column, _, rows in self._categories() if rows.max() == 1 and rows.sum() >= FEWEST_IDS]
        if not ids:
            return self
        return replace(self, table=_with_cells_from(self.table, dict.fromkeys(ids, np.zeros(self.n_rows, np.intp))))

    @lazy
    def pooled(self) -> Any:
        """The table with each category's scarce levels as its commonest, so that a few rows cannot speak for it."""
        donors = {}
        for column, codes, rows in self._categories():
            if (scarce := is_scarce(rows, rows.max())).any():
                donors[column] = np.where(scarce[codes], np.argmax(codes == rows.argmax()), np.arange(self.n_rows))
        return _with_cells_from(self.table, donors) if donors else self.table

    def levels(self, column: int) -> np.ndarray:
        """A category's codes from 0, with its scarce levels pooled. Missing is a level."""
        return _codes(self.pooled.iloc[:, column])

    def encode(self, table: Any, kind: str) -> Encoded:
        """`table` is these rows, pooled or not."""
        if self.complete and not self.categorical.any():
            return Encoded(self.numbers, Terms.of_numbers(Numbered(self.n_columns)))
        # Means and commonest levels follow the weights.
        weighted = table if self.weights is None else take_rows(table, self._repeated_rows)
        if sparse.issparse(table):
            filled = SimpleImputer(keep_empty_features=True).fit(weighted).transform(table)
            return Encoded(sparse.csc_array(filled), Terms.of_numbers(Numbered(self.n_columns)))
        encoder = Encoder(kind, sort=False).set_output(transform="default")
        matrix = encoder.fit_transform(table) if self.weights is None else encoder.fit(weighted).transform(table)
        return _with_every_column(matrix, encoder.terms())

    @lazy
    def encoded(self) -> Encoded:
        return self.encode(self.pooled, "indicators")

    @property
    def matrix(self) -> Any:
        return self.encoded.matrix

    @property
    def terms(self) -> Terms:
        return self.encoded.terms

    def level_scales(self, encoded: Encoded) -> Scales:
        """The scales of indicators. Other terms count as standardised already, which spares a pass over them."""
        terms = encoded.terms
        means, deviations = np.zeros(len(terms)), np.ones(len(terms))
        if terms.is_indicator.any():
            shares = np.average(encoded.matrix[:, terms.is_indicator], axis=0, weights=self.weights)
            means[terms.is_indicator] = shares
            deviations[terms.is_indicator] = np.sqrt(np.maximum(shares * (1 - shares), 0))
        return Scales(terms, means, deviations, self.observations)

    @lazy
    def responses(self) -> np.ndarray:
        return self.target.responses(self.y)

    @lazy
    def counted(self) -> bool:
        """Whether the weights, if any, are whole numbers, and so stand for repeated rows."""
        return self.weights is None or not (self.weights % 1).any()

    @lazy
    def splitter(self) -> Splitter:
        return Splitter.stratified(self.target.strata(self.y), self.groups)

    def folds(self, cv: Any, seed: Any, repeats: int = 1) -> list[Fold]:
        """(train, test) rows from a count of shuffled, stratified folds, from a splitter, or as given."""
        if not isinstance(cv, Integral):
            return list(
                check_cv(cv).split(self.table, self.y if self.y.ndim == 1 else self.splitter.strata, self.groups)
            )
        if int(cv) < 2:
            raise InputError(f"cv must be at least 2, not {cv}.")
        folds = self.splitter.folds(int(cv), repeats, np.random.default_rng(seed))
        if len(folds) < 2 * repeats:
            raise InputError(Message("All rows are in one group, so none can be held out. Choose other groups."))
        return folds

    def shuffled_rows(self, random: np.random.Generator) -> np.ndarray:
        """A row order that breaks a column's link to the target, and keeps a subject's values side by side."""
        order = random.permutation(self.n_rows)
        if self.groups is None:
            return order
        places = random.permutation(self.groups.max() + 1)[self.groups[order]]
        by_place = np.sort(places * self.n_rows + np.arange(self.n_rows)) % self.n_rows  # a stable argsort, but quick
        return order[by_place[self._places_by_group]]

    @lazy
    def _places_by_group(self) -> np.ndarray:
        return np.argsort(np.argsort(self.splitter.groups, kind="stable"))

    @property
    def _repeats_exactly(self) -> bool:
        return self.counted and self.observations <= max(10 * self.n_rows, MOST_REPEATED_CELLS / self.n_columns)

    @lazy
    def _repeats(self) -> np.ndarray:
        """The weights as whole numbers: as they are, or scaled to a mean of 1 and rounded by systematic sampling."""
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        if not self._repeats_exactly:
            weights = np.diff(np.round(np.cumsum(weights) * np.count_nonzero(weights) / weights.sum()), prepend=0)
        return weights.astype(np.intp)

    @property
    def _repeated_rows(self) -> np.ndarray:
        return np.repeat(np.arange(self.n_rows), self._repeats)

    def with_repeats(self) -> SelectionData:
        """The same with rows repeated in place of weights, for scores that take none.

        Unless the weights are counts, and few enough to repeat, a row's copies form a group: they add no evidence.
        """
        if self.weights is None:
            return self
        rows, groups = self._repeated_rows, self.groups
        if groups is None and not self._repeats_exactly:
            groups = np.arange(self.n_rows)
        groups = None if groups is None else pd.factorize(groups[rows])[0]
        target, y = of_classes_present(self.target, self.y[rows])
        return SelectionData(take_rows(self.table, rows), target, y, self.forced, None, groups)

    def take(self, columns: np.ndarray) -> SelectionData:
        """The same on the columns at some positions."""
        return replace(self, table=frames.take_columns(self.table, columns), forced=self.forced[columns])


def _codes(values: pd.Series) -> np.ndarray:
    """In order of appearance, so that the levels' names play no part."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def _with_cells_from(table: pd.DataFrame, donors: dict[int, np.ndarray]) -> pd.DataFrame:
    """For some columns, each row takes its cell from the row given."""
    table = table.copy(deep=False)
    for column, rows in donors.items():
        table.isetitem(column, pd.Categorical(table.iloc[:, column]).take(rows))
    return table


def _with_every_column(matrix: np.ndarray, terms: Terms) -> Encoded:
    """A category of one level gets a term of zeros."""
    bare = np.flatnonzero(terms.counts == 0)
    if not len(bare):
        return Encoded(matrix, terms)
    places = terms.starts[bare]
    names = np.insert(
        np.array(terms.names, object), places, [terms.columns[column] for column in bare.tolist()]
    ).tolist()
    sources, is_indicator = np.insert(terms.sources, places, bare), np.insert(terms.is_indicator, places, False)
    return Encoded(np.insert(matrix, places, 0, axis=1), Terms(names, sources, terms.columns, is_indicator))
