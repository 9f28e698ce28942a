"""From a source or a Dask collection to what the linear engine takes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riata.blocks.from_dask import source_of
from riata.blocks.gathering import FoldMoments
from riata.blocks.rows import Reading, SourceRows
from riata.blocks.running import is_dask
from riata.blocks.shared_passes import map_in_step
from riata.blocks.source import Batch, Source
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.families.base import FAMILIES, GAUSSIAN, POISSON
from riata.linear.path.fitter import Sample
from riata.linear.path.settings import Settings
from riata.linear.path.validation import Fold
from riata.models import inputs
from riata.models.census import Census, Checks, survey
from riata.models.linear.preparing import Options, check_offsets, class_weights, outputs_of
from riata.models.source_folds import in_fixed_order, with_folds
from riata.runtime.threads import parallel_map

_CHEAP_PRODUCTS = 2e7  # over all folds. A wider table is fitted by passes, as the other families are
_TARGETS = {"gaussian": "number", "poisson": "count", "binomial": "class", "multinomial": "class"}


class SourceProblem(NamedTuple):
    whole: Sample
    folds: list[Fold]
    census: Census
    settings: Settings
    classes: Any = None
    each: Callable[..., list[Any]] = parallel_map  # how to run the folds

    @property
    def names(self) -> list[str] | None:
        return self.census.names


def open_source(X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Source:
    if np.isscalar(sample_weight):
        return open_source(X, y, None, offset, groups).map(partial(_with_weight, sample_weight))
    return source_of(X, y=y, weights=sample_weight, offsets=offset, groups=groups)


def _with_weight(weight: Any, batch: Batch) -> Batch:
    return batch._replace(weights=weight)


def leave_moments(X: Any, moments: FoldMoments) -> None:
    if isinstance(X, Source):
        X.moments = moments.whole().filled()


def prepare_source(X: Any, source: Source, options: Options, cv: Any = None, seed: Any = None) -> SourceProblem:
    """`source` is X with the caller's other arrays. Without `cv` there are no folds."""
    family, checks, count = FAMILIES[options.family], Checks(_TARGETS[options.family], source.names, source.impute), 0
    repeatable = family == GAUSSIAN and isinstance(cv, int | None) and (cv is None or isinstance(seed, int))
    memo, key = (source.memo, (cv, seed, source.impute)) if repeatable else ({}, None)
    if cv is not None and key not in memo:
        source, count = with_folds(source, checks, cv, seed)
    width = source.width or len(source.names or ())
    by_moments = family == GAUSSIAN and (count + 1) * width**2 <= _CHEAP_PRODUCTS
    census, moments = found = memo.get(key) or survey(source, checks, count if by_moments or source.impute else None)
    if moments:
        leave_moments(X, moments)
    classes, multipliers, outputs = None, None, 1
    if census.classes:
        classes, codes = inputs.as_classes(*census.classes)
        outputs = outputs_of(family, classes)
        multipliers = class_weights(options.class_weight, classes, codes, census.classes.weights) * np.ones(len(codes))
    settings = options.settings(census.names, census.width, outputs, census.resolution)
    if moments and by_moments:
        memo.clear()
        memo[key] = found
        return SourceProblem(moments.whole().filled(), list(moments.folds()), census, settings)

    source = source.map(checks).map(partial(_for_engine, classes, multipliers, outputs))
    if count and is_dask(X):
        source = in_fixed_order(source)
    if family == POISSON and not source.reduce(_has_events, max):
        raise InputError(inputs.NOT_COUNTS)
    gapped = tuple(moments.whole().columns) if moments else ()
    fill = moments.whole().filled().mean if moments and gapped else None
    rows = SourceRows(source, Reading(family, outputs, fill, gapped))
    fills = [moments.fold(fold)[0].mean if moments and gapped else None for fold in range(count)]
    folds: list[Fold] = [partial(rows.fold, *pair) for pair in enumerate(fills)]
    return SourceProblem(rows, folds, census, settings, classes, partial(map_in_step, source))


def _for_engine(classes: Any, multipliers: Floats | None, outputs: int, batch: Batch) -> Batch:
    check_offsets(batch.offsets, outputs)
    if multipliers is None:
        return batch
    codes = np.searchsorted(classes, batch.y)
    return batch._replace(y=codes, weights=batch.weights * multipliers[codes])


def _has_events(batch: Batch) -> bool:
    return bool(batch.weights @ batch.y > 0)
