"""Checking a fit's rows a batch at a time, and what the fit must know of them all. A table in memory is one batch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riata.blocks.source import BadRows, Batch
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.design.column_views import ColumnViews
from riata.linear.design.rows import RowCount
from riata.linear.families.family import Family
from riata.models import frames, inputs


@dataclass(frozen=True)
class Checks:
    """What a fit asks of each batch."""

    family: Family
    several_targets: bool = False
    impute: bool = False

    def __call__(self, batch: Batch) -> Batch:
        """X as a matrix, weights for every row, and offsets as outputs × rows.

        X's values are left to `check_values`, as the first pass over them often shows a bad one at no cost.
        """
        X, y, weights, offsets, groups, folds, start = batch
        frames.check_row_order(X, y=y, sample_weight=weights, offset=offsets, groups=groups)
        X = inputs.as_matrix_in_place(X, 1)
        rows = X.shape[0]
        try:
            weights = inputs.as_some_weights(weights, rows, start)
            y = self._target(y, rows, start)
            if offsets is not None:
                offsets = inputs.as_numbers(offsets, "offset", rows, start).reshape(rows, -1).T
        except InputError as error:
            raise BadRows(*error.args) from None
        if not self.family.has_classes:  # their number is not known yet
            inputs.check_offsets(offsets, self.family.outputs(0))
        if self.impute and sparse.issparse(X):
            X = X.toarray()
        return Batch(X, y, weights if batch.weights is None else np.array(weights), offsets, groups, folds, start)

    def _target(self, y: Any, rows: int, start: int) -> Any:
        if self.family.has_classes:
            return inputs.as_labels(y, "y", rows, start)
        if (table := self.family.as_table(y)) is not None:
            inputs.check_length(table, "y", rows)
            return table
        numbers = (inputs.as_numbers if self.several_targets else inputs.as_vector)(y, "y", rows, start)
        if numbers.ndim > 2 or not numbers.size:
            raise InputError(
                f"y must have one number, or one row of numbers, for each row of X; its shape is {numbers.shape}."
            )
        self.family.check_values(numbers)
        return numbers

    def check_values(self, batch: Batch, names: list[str] | None) -> None:
        """Raise if the X of a checked batch has a value that no fit can use."""
        # Stacking scattered columns would copy them for as long as the batch is kept.
        parts = batch.X.vectors if isinstance(batch.X, ColumnViews) else [batch.X]
        if not all(float(max(X.max(), -X.min())) < inputs.LARGEST for X in map(self._without_gaps, parts)):
            raise BadRows(*inputs.not_finite(self._without_gaps(batch.X), names, batch.start).args)

    def _without_gaps(self, X: Any) -> Any:
        X = X if sparse.issparse(X) else np.asarray(X)
        return np.where(np.isnan(X), 0, X) if self.impute else X


class ClassTotals(NamedTuple):
    labels: Any  # sorted
    weights: Floats

    @staticmethod
    def of(y: Any, weights: Floats) -> ClassTotals:
        labels = np.unique(y)
        return ClassTotals(labels, np.bincount(np.searchsorted(labels, y), weights).astype(float))

    def merge(self, other: ClassTotals) -> ClassTotals:
        return ClassTotals.of(*map(np.concatenate, zip(self, other, strict=True)))


class Description(NamedTuple):
    """Of checked batches."""

    names: list[str] | None
    width: int
    resolution: float
    imputed: bool
    rows: int
    row_count: RowCount
    target_shape: tuple[int, ...]  # of one row's y
    target_total: float  # weighted, if the family needs it
    classes: ClassTotals | None

    @staticmethod
    def of(batch: Batch, names: list[str] | None, checks: Checks) -> Description:
        X, y, weights = batch.X, batch.y, batch.weights
        if names and len(names) != X.shape[1]:
            raise InputError(f"X has {X.shape[1]} features, but the source names {len(names)}.")
        classes = ClassTotals.of(y, weights) if checks.family.has_classes else None
        return Description(
            names=names,
            width=X.shape[1],
            resolution=inputs.resolution(X),
            imputed=checks.impute,
            rows=len(y),
            row_count=RowCount.of(weights),
            target_shape=y.shape[1:],
            target_total=float(weights @ y) if checks.family.needs_positive_total else 0.0,
            classes=classes,
        )

    def merge(self, other: Description) -> Description:
        if self.width != other.width:
            raise InputError(f"X has {other.width} features, but earlier rows had {self.width}.")
        if self.names and other.names and self.names != other.names:
            odd = next(pair for pair in zip(self.names, other.names, strict=True) if pair[0] != pair[1])
            raise InputError(f"X has the column {odd[1]!r} where earlier rows had {odd[0]!r}.")
        if self.target_shape != other.target_shape:
            raise InputError(f"A row of y has shape {other.target_shape}, but earlier rows had {self.target_shape}.")
        return self._replace(
            resolution=max(self.resolution, other.resolution),
            rows=self.rows + other.rows,
            row_count=self.row_count.merge(other.row_count),
            target_total=self.target_total + other.target_total,
            classes=self.classes and other.classes and self.classes.merge(other.classes),
        )

    def require(self, least_rows: int) -> Description:
        """Itself, if the rows are enough for a fit."""
        if self.rows < least_rows:
            raise InputError(inputs.ONE_ROW)
        if not self.row_count.weight:
            raise InputError(inputs.NO_WEIGHT)
        return self
