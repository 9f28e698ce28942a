"""Checking a source a batch at a time, and counting what a fit must know of the whole."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riata.blocks.gathering import FoldMoments
from riata.blocks.source import BadRows, Batch, Source
from riata.errors import InputError
from riata.language import Message
from riata.linear.arrays import Floats
from riata.linear.design.moments import Moments
from riata.models import inputs
from riata.models.linear.preparing import check_offsets

_MOST_PRODUCTS = 1e8  # over all folds


class Classes(NamedTuple):
    labels: Any  # sorted
    weights: Floats

    @staticmethod
    def of(y: Any, weights: Floats) -> Classes:
        labels, codes = np.unique(y, return_inverse=True)
        return Classes(labels, np.bincount(codes, weights).astype(float))

    def merge(self, other: Classes) -> Classes:
        return Classes.of(np.concatenate([self.labels, other.labels]), np.concatenate([self.weights, other.weights]))


@dataclass(frozen=True)
class Census:
    """Of checked batches."""

    names: list[str] | None
    width: int
    target_shape: tuple[int, ...]  # of one row's y
    rows: int
    weighted_rows: int
    weight: float
    whole_weights: bool
    resolution: float
    classes: Classes | None

    @staticmethod
    def of(X: Any, y: Any, weights: Floats, names: list[str] | None, classes: bool = False) -> Census:
        whole = bool((weights == np.floor(weights)).all())
        counts = len(y), int(np.count_nonzero(weights)), float(weights.sum()), whole
        tally = Classes.of(y, weights) if classes else None
        return Census(names, X.shape[1], y.shape[1:], *counts, inputs.resolution(X), tally)

    @property
    def count(self) -> float:
        """The rows, or those that whole-number weights stand for."""
        return self.weight if self.whole_weights else float(self.weighted_rows)

    def merge(self, other: Census) -> Census:
        if self.width != other.width:
            raise InputError(f"X has {other.width} features, but earlier rows had {self.width}.")
        if self.names and other.names and self.names != other.names:
            odd = next(pair for pair in zip(self.names, other.names, strict=True) if pair[0] != pair[1])
            raise InputError(f"X has the column {odd[1]!r} where earlier rows had {odd[0]!r}.")
        if self.target_shape != other.target_shape:
            raise InputError(f"A row of y has shape {other.target_shape}, but earlier rows had {self.target_shape}.")
        return replace(
            self,
            rows=self.rows + other.rows,
            weighted_rows=self.weighted_rows + other.weighted_rows,
            weight=self.weight + other.weight,
            whole_weights=self.whole_weights and other.whole_weights,
            resolution=max(self.resolution, other.resolution),
            classes=self.classes and other.classes and self.classes.merge(other.classes),
        )


@dataclass(frozen=True)
class Checks:
    """What a fit asks of each batch."""

    target: str  # "number", "numbers" (one target or several), "count" or "class"
    names: list[str] | None = None
    impute: bool = False

    def __call__(self, batch: Batch) -> Batch:
        """X as a matrix, weights for every row, and offsets as outputs × rows. X's values are checked by `survey`."""
        X, start = inputs.as_matrix_in_place(batch.X, 1), batch.start
        rows = X.shape[0]
        try:
            weights = inputs.as_some_weights(batch.weights, rows, start)
            offsets = None if batch.offsets is None else inputs.as_numbers(batch.offsets, "offset", rows, start)
            reader = {"class": inputs.as_labels, "numbers": inputs.as_numbers}.get(self.target, inputs.as_vector)
            y = reader(batch.y, "y", rows, start)
        except InputError as error:
            raise BadRows(*error.args) from None
        if self.target == "count" and y.min() < 0:
            raise InputError(inputs.NOT_COUNTS)
        return batch._replace(
            X=X.toarray() if self.impute and sparse.issparse(X) else X,
            y=y,
            weights=weights if batch.weights is None else np.array(weights),
            offsets=None if offsets is None else offsets.reshape(rows, -1).T,
        )

    def values(self, batch: Batch, names: list[str] | None) -> None:
        """Raise if X has a value that no fit can use."""
        X = batch.X if sparse.issparse(batch.X) else np.asarray(batch.X)
        X = np.where(np.isnan(X), 0, X) if self.impute else X
        if not float(max(X.max(), -X.min())) < 1e150:
            raise BadRows(*inputs.not_finite(X, names, batch.start).args)


class Survey(NamedTuple):
    census: Census
    moments: FoldMoments | None

    def merge(self, other: Survey) -> Survey:
        census = self.census.merge(other.census)
        return Survey(census, self.moments and other.moments and self.moments.merge(other.moments))


def survey_batch(checks: Checks, folds: int | None, batch: Batch) -> Survey:
    """With the moments of that many folds, unless `folds` is None."""
    names, batch = inputs.feature_names(batch.X) or checks.names, checks(batch)
    if names and len(names) != batch.X.shape[1]:
        raise InputError(f"X has {batch.X.shape[1]} features, but the source names {len(names)}.")
    census = Census.of(batch.X, batch.y, batch.weights, names, checks.target == "class")
    if checks.target == "number":
        check_offsets(batch.offsets, 1)
    if checks.target == "class":
        batch = batch._replace(y=np.zeros(len(batch.y)))
    if folds is not None and (folds + 1) * census.width**2 > _MOST_PRODUCTS:
        raise InputError(
            f"X has {census.width:,} columns, too many to hold their products. Fit it in memory, or use a Lasso or "
            "an ElasticNet on X without NaN."
        )
    moments = None if folds is None else FoldMoments.of(batch, folds, checks.impute)
    # Moments show a bad value at no cost, unless its row has no weight.
    if not (moments and batch.weights.all() and moments.finite):
        checks.values(batch, names)
    return Survey(census, moments)


def survey(source: Source, checks: Checks, folds: int | None = None) -> Survey:
    """One pass over rows that are enough for a fit."""
    found: Survey | None = source.reduce(partial(survey_batch, checks, folds), Survey.merge)
    if found is None or found.census.rows < 2:
        raise InputError(Message("A fit needs at least 2 rows, but X has 1 sample.") if found else "X has no rows.")
    inputs.as_weights(found.census.weight, 1)
    return found


def classes_of(source: Source) -> Any:
    classes = survey(source, Checks("class", source.names, source.impute)).census.classes
    assert classes
    return classes.labels


def moments_of(source: Source) -> Moments:
    """Of X, imputed if the source says so, and y. It takes a pass unless a fit has left them on the source."""
    if source.moments is None:
        moments = survey(source, Checks("numbers", source.names, source.impute), 0).moments
        assert moments
        source.moments = moments.whole().filled()
    return source.moments
