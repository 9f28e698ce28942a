"""A selector's input, checked once: the columns, the terms that they encode to, and the target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_sample_weight, column_or_1d

from riata.errors import InputError
from riata.evaluation.splits import Fold, Splitter
from riata.language import Message
from riata.models.inputs import check_choice
from riata.runtime.threads import lazy
from riata.selection.columns import categorical_mask, has_missing, take_columns
from riata.terms.encoder import Encoder

MOST_CLASS_CODES = 20
MOST_REPEATED_CELLS = 10_000_000


@dataclass(frozen=True)
class Terms:
    """Columns as numbers with nothing missing: indicators for a category, and at least one term for every column."""

    matrix: Any  # rows × terms: dense or sparse, float32 or float64
    sources: np.ndarray  # each term's column, rising

    @lazy
    def starts(self) -> np.ndarray:
        """Each column's first term."""
        return np.flatnonzero(np.append(True, self.sources[1:] > self.sources[:-1]))

    def by_column(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Merge the last axis of `values` from terms into columns."""
        return values if self.sources[-1] + 1 == len(self.sources) else combine.reduceat(values, self.starts, axis=-1)


@dataclass(frozen=True)
class Problem:
    table: Any  # from `as_table`
    y: np.ndarray  # numbers, or class indices from 0
    classes: np.ndarray  # their labels; empty for a numeric target
    forced: np.ndarray  # for each column, whether it must be kept
    weights: np.ndarray | None
    groups: np.ndarray | None  # subject indices from 0; None if each row is its own

    @classmethod
    def of(cls, table: Any, y: Any, task: str, forced: np.ndarray, weights: Any = None, groups: Any = None) -> Problem:
        target, classes = read_target(y, task)
        for name, values in (("y", target), ("groups", groups)):
            if values is not None and len(values) != table.shape[0]:
                raise ValueError(f"X has {table.shape[0]} rows but {name} has {len(values)}. They must match.")
        if len(target) < 2:
            raise ValueError("Selection needs at least two rows, but X has 1 sample.")
        if weights is not None:
            weights = _check_sample_weight(weights, target, dtype=np.float64, ensure_non_negative=True)
        if groups is not None:
            groups = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
            groups = groups if groups.max() + 1 < len(groups) else None
        problem = cls(table, target, classes, forced, weights, groups)
        _ = problem.complete  # refuses infinities, whichever method follows
        return problem

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def observations(self) -> float:
        """The number of rows, with weights taken as counts unless they sum to fewer."""
        weights = self.weights
        return self.n_rows if weights is None else max(int(np.count_nonzero(weights)), float(weights.sum()))

    @property
    def n_columns(self) -> int:
        return len(self.forced)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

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

    @lazy
    def terms(self) -> Terms:
        if self.complete and not self.categorical.any():
            return Terms(self.numbers, np.arange(self.n_columns))
        weighted = self.with_repeats().table  # so that means and commonest levels follow the weights
        if sparse.issparse(self.table):
            filled = SimpleImputer(keep_empty_features=True).fit(weighted).transform(self.table)
            return Terms(sparse.csc_array(filled), np.arange(self.n_columns))
        encoder = Encoder().set_output(transform="default")
        matrix = (
            encoder.fit_transform(weighted) if self.weights is None else encoder.fit(weighted).transform(self.table)
        )
        sources = encoder.sources_
        ids = [column for column, levels in encoder.levels_.items() if len(levels) == len(weighted) > MOST_CLASS_CODES]
        matrix[:, np.isin(sources, ids)] = 0  # a level for every row can only memorise the target
        bare = np.setdiff1d(np.arange(self.n_columns), sources)  # categories of one level
        if len(bare):
            places = np.searchsorted(sources, bare)
            matrix, sources = np.insert(matrix, places, 0, axis=1), np.insert(sources, places, bare)
        return Terms(matrix, sources)

    @lazy
    def responses(self) -> np.ndarray:
        """The target as rows × numbers: itself, one indicator for two classes, or one for each of many."""
        return np.eye(self.n_classes)[self.y] if self.n_classes > 2 else self.y[:, None].astype(np.float64)

    @property
    def counted(self) -> bool:
        """Whether the weights, if any, are whole numbers, and so stand for repeated rows."""
        return self.weights is None or not (self.weights % 1).any()

    @lazy
    def splitter(self) -> Splitter:
        return Splitter.of(self.y, self.n_classes > 0, self.groups)

    def folds(self, cv: Any, seed: Any, repeats: int = 1) -> list[Fold]:
        """(train, test) rows from a count of shuffled, stratified folds, from a splitter, or as given."""
        if not isinstance(cv, Integral):
            return list(check_cv(cv).split(self.table, self.y, self.groups))
        if int(cv) < 2:
            raise ValueError(f"cv must be at least 2, not {cv}.")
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

    def with_repeats(self) -> Problem:
        """The same problem with rows repeated in place of weights, for scores that take none.

        Whole numbers are counts. Other weights, and counts too large to repeat, are scaled to a mean of 1 and rounded
        by systematic sampling; the copies of a row then form a group, since they add no evidence.
        """
        if self.weights is None:
            return self
        weights, groups = self.weights, self.groups
        if not self.counted or weights.sum() > max(10 * self.n_rows, MOST_REPEATED_CELLS / self.n_columns):
            weights = np.diff(np.round(np.cumsum(weights) * np.count_nonzero(weights) / weights.sum()), prepend=0)
            groups = np.arange(self.n_rows) if groups is None else groups
        rows = np.repeat(np.arange(self.n_rows), weights.astype(int))
        y, classes = self.y[rows], self.classes
        if self.n_classes:
            present, y = np.unique(y, return_inverse=True)
            classes = classes[present]
        groups = None if groups is None else pd.factorize(groups[rows])[0]
        return replace(self, table=_safe_indexing(self.table, rows), y=y, classes=classes, weights=None, groups=groups)

    def take(self, columns: np.ndarray) -> Problem:
        """The same problem on some of the columns."""
        table = take_columns(self.table, columns)
        return replace(self, table=table, forced=self.forced[columns])


def read_target(y: Any, task: str) -> tuple[np.ndarray, np.ndarray]:
    """The target as numbers or class indices, and the classes."""
    check_choice(task, "task", ("auto", "classification", "regression"))
    labelled = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf"):
        y = pd.Series(column_or_1d(y, warn=True)).infer_objects().to_numpy()
    numeric = y.dtype.kind in "biuf"
    if not np.isfinite(y).all() if numeric else pd.isna(y).any():
        raise ValueError("y contains NaN or infinity. Leave out the rows that have no target.")
    if task == "regression" or (task == "auto" and numeric and not labelled and not _are_codes(y)):
        return y.astype(np.float64), y[:0]
    codes, levels = pd.factorize(y, sort=True)
    if len(levels) < 2:
        raise ValueError(f"y has only one class, {levels[0]}.")
    return codes, levels


def _are_codes(y: np.ndarray) -> bool:
    """Whether numbers stand for classes: they take two values, or count up from 0 or 1 without a gap."""
    if len(set(y[: 2 * MOST_CLASS_CODES].tolist())) > MOST_CLASS_CODES:  # spares sorting a long target
        return False
    levels = np.unique(y).astype(np.float64)
    few = 2 < len(levels) <= min(MOST_CLASS_CODES, len(y) / 2)
    return len(levels) == 2 or (few and levels[0] in (0, 1) and bool((np.diff(levels) == 1).all()))


def forced_mask(keep: Any, names: np.ndarray) -> np.ndarray:
    """Which of the named columns `keep` holds, by name or position."""
    forced = np.zeros(len(names), bool)
    for column in [keep] if isinstance(keep, str | Integral) else keep:
        if isinstance(column, str) and column in names:
            forced[names == column] = True
        elif isinstance(column, int | np.integer) and not isinstance(column, bool) and 0 <= column < len(names):
            forced[column] = True
        else:
            raise ValueError(f"keep holds {column!r}, which is neither the name nor the position of a column.")
    return forced
