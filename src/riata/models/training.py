"""A linear fit's checked rows and their folds, in memory or streamed.

The two differ only in what they can afford. Rows in memory are read as often as a solver likes, and a fold is a list
of row numbers. A source is read as seldom as possible, and each of its batches carries its rows' folds.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from riata.blocks.from_dask import is_source, open_source
from riata.blocks.rows import BlockRecipe, SourceRows
from riata.blocks.running import is_dask
from riata.blocks.shared_passes import map_in_step
from riata.blocks.source import Batch, Source
from riata.errors import InputError
from riata.language import Message
from riata.linear.design import rows as passes
from riata.linear.design.rows import Block
from riata.linear.path import validation
from riata.linear.path.fitter import Sample, prefers_moments
from riata.linear.path.validation import Fold
from riata.linear.settings import Settings
from riata.models import frames, inputs
from riata.models.checks import Checks, Description
from riata.models.first_pass import first_pass
from riata.models.folds import check_events, splits_of
from riata.models.source_folds import in_fixed_order, with_folds
from riata.runtime.threads import parallel_map

_CHEAP_PRODUCTS = 2e7  # over all folds. A wider source is fitted by passes, as it is for other losses
Step = Callable[[Batch], Batch]


class Samples(NamedTuple):
    """The rows as the engine takes them."""

    whole: Sample
    folds: list[Fold]
    each: Callable[..., list[Any]] = parallel_map  # how to run the folds
    block: Block | None = None  # the rows themselves, if they are in memory


class InMemory:
    def __init__(self, batch: Batch, checks: Checks, cv: Any = None, seed: Any = 0) -> None:
        if cv is not None:
            frames.check_row_order(batch.X, y=batch.y, cv=cv)
        self.batch, self.cv, self.seed = checks(batch), cv, seed
        self.description = Description.of(self.batch, frames.feature_names(batch.X), checks).require(2)

    def naming_bad_values(self) -> AbstractContextManager[None]:
        """X's values have not been checked: the engine finds out in its first pass."""
        return inputs.naming_bad_values(self.batch.X, self.description.names)

    def samples(self, encode: Step, settings: Settings, fits: int) -> Samples:
        """For that many `fits` to each sample. `encode` turns labels into class numbers."""
        X, y, weights, offsets, groups, *_ = encode(self.batch)
        block = Block.of(X, y, weights, settings.family, settings.outputs, offsets)
        if self.cv is None:
            return Samples(passes.moments(block) if prefers_moments(block, settings, fits) else block, [], block=block)
        classes = self.description.classes and self.description.classes.labels
        splits = splits_of(
            self.cv, X, block.response.y, weights, groups, classes, self.seed, settings.family.has_events
        )
        if settings.family.has_events:
            check_events(splits, block.response.y * weights)
        if prefers_moments(block, settings, fits, min(len(splits), 10)):
            return Samples(*validation.folds_of_moments(block, splits), block=block)
        return Samples(block, validation.folds_of_rows(block, splits), block=block)


class Streamed:
    def __init__(self, X: Any, source: Source, checks: Checks, cv: Any, seed: Any, needs_moments: bool) -> None:
        """`source` is X with the caller's other arrays."""
        checks, folds = replace(checks, impute=source.impute), 0
        repeatable = cv is None or (isinstance(cv, int) and isinstance(seed, int))
        memo, key = (source.memo, (cv, seed, checks)) if repeatable and not needs_moments else ({}, None)
        if cv is not None and key not in memo:
            source, folds = with_folds(source, checks, cv, seed)
        width = source.width or len(source.names or ())
        cheap = checks.family.quadratic and (folds + 1) * width**2 <= _CHEAP_PRODUCTS
        self.by_moments = needs_moments or cheap
        found = memo.get(key) or first_pass(source, checks, folds if self.by_moments or source.impute else None)
        self.description, self.moments = found.description.require(2), found.moments
        self.cv, self.source, self._folds, self._may_shuffle = cv, source.map(checks), folds, is_dask(X)
        if self.by_moments:
            memo.clear()
            memo[key] = found
        if self.moments and isinstance(X, Source):
            X.moments = self.moments.whole().filled()

    def naming_bad_values(self) -> AbstractContextManager[None]:
        """The first pass has checked them."""
        return nullcontext()

    def samples(self, encode: Step, settings: Settings, fits: int) -> Samples:
        moments = self.moments
        if moments and self.by_moments:
            return Samples(moments.whole().filled(), list(moments.folds()))
        source = self.source.map(encode)
        if self._folds and self._may_shuffle:
            source = in_fixed_order(source)
        incomplete = tuple(moments.whole().columns) if moments else ()
        fills: list[Any] = [None] * (1 + self._folds)  # for all rows, and then for each fold's training rows
        if moments and incomplete:
            fills = [moments.whole().filled().mean, *(fold()[0].mean for fold in moments.folds())]
        rows = SourceRows(source, BlockRecipe(settings.family, settings.outputs, fills[0], incomplete))
        folds: list[Fold] = [partial(rows.fold, *pair) for pair in enumerate(fills[1:])]
        return Samples(rows, folds, partial(map_in_step, source))


def read_training_data(
    given: Batch, checks: Checks, cv: Any = None, seed: Any = 0, needs_moments: bool = False
) -> InMemory | Streamed:
    """`given` holds the caller's arguments. Without `cv` there are no folds."""
    if not is_source(given.X):
        return InMemory(given, checks, cv, seed)
    if not checks.family.row_separable:
        message = Message(
            "The {family} family compares rows with each other, so it cannot read them a batch at a time. "
            "Give X in memory: as an array, a sparse matrix or a frame.",
            family=checks.family.name,
        )
        raise InputError(message)
    source = open_source(given.X, given.y, given.weights, given.offsets, given.groups)
    return Streamed(given.X, source, checks, cv, seed, needs_moments)
