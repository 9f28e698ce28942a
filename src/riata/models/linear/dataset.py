"""From a caller's data and options to what the engine needs for a path, wherever the rows are."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riata.blocks.source import Batch
from riata.linear.arrays import Floats, Indices
from riata.linear.design.base import design_of
from riata.linear.design.moments import ColumnMoments, Moments
from riata.linear.design.rows import Block
from riata.linear.families.family import Family
from riata.linear.path.validation import Fold
from riata.linear.settings import Settings
from riata.models import frames, inputs
from riata.models.checks import Checks, ClassTotals, Description
from riata.models.first_pass import SufficientStatistics
from riata.models.linear.options import Options
from riata.models.training import Samples, read_training_data
from riata.runtime.threads import one_blas_thread


class Dataset(NamedTuple):
    options: Options
    description: Description
    settings: Settings
    samples: Samples
    naming_bad_values: Callable[[], AbstractContextManager[None]] = nullcontext
    target_scale: float = 1.0  # what y has been divided by

    @staticmethod
    def of_statistics(statistics: SufficientStatistics, options: Options) -> Dataset:
        description, moments = statistics
        return Dataset(options, description, options.settings(description), Samples(moments, []))

    @property
    def statistics(self) -> SufficientStatistics | None:
        return SufficientStatistics.kept(self.description, self.samples.whole)

    def without_rows(self) -> Dataset | None:
        """The same from its moments alone, which hold no X and no folds. None if the fit needs the rows."""
        if not isinstance(self.samples.whole, Moments):
            return None
        return self._replace(samples=Samples(self.samples.whole, []), naming_bad_values=nullcontext)

    def with_l1_ratio(self, l1_ratio: float) -> Dataset:
        if l1_ratio == self.options.l1_ratio:
            return self
        options = replace(self.options, l1_ratio=l1_ratio)
        return self._replace(options=options, settings=options.settings(self.description))

    def with_unit_target(self) -> Dataset:
        """For squared error, y over its standard deviation. The elastic net's mix is then free of y's units."""
        if not self.settings.family.quadratic:
            return self
        whole, folds, each, block = self.samples
        scale = _target_deviation(whole) or 1.0
        scaled_folds: list[Fold] = [partial(_scaled_fold, scale, fold) for fold in folds]
        samples = Samples(_scaled(scale, whole), scaled_folds, each, block and _scaled_block(scale, block))
        return self._replace(samples=samples, target_scale=self.target_scale * scale)


def prepare(
    X: Any,
    y: Any,
    options: Options,
    sample_weight: Any = None,
    offset: Any = None,
    groups: Any = None,
    cv: Any = None,
    seed: Any = 0,
    n_alphas: int | None = None,
    strata: Any = None,
    several_targets: bool = False,
) -> Dataset:
    """Without `cv` there are no folds. `n_alphas` is how many will be solved, if not the options' whole grid."""
    family = options.family_for()
    checks = Checks(family, several_targets and family.quadratic)
    data = read_training_data(Batch(X, y, sample_weight, offset, groups), checks, cv, seed)
    description, settings = data.description, options.settings(data.description)
    encode: Callable[[Batch], Batch] = _unchanged
    if description.target_shape == (1,):
        encode = _with_flat_target
    if description.classes:
        multipliers = _class_multipliers(options.class_weight, description.classes)
        encode = partial(_with_class_numbers, description.classes.labels, multipliers, settings.outputs)
    if strata is not None:
        frames.check_row_order(X, strata=strata)
        encode = partial(_with_strata, settings.family, inputs.as_strata(strata, description.rows)[1])
    if settings.family.needs_positive_total:
        settings.family.check_total(description.target_total)
    with one_blas_thread(), np.errstate(invalid="ignore", over="ignore"):
        samples = data.samples(encode, settings, n_alphas or options.n_alphas)
    return Dataset(options, description, settings, samples, data.naming_bad_values)


def _unchanged(batch: Batch) -> Batch:
    return batch


def _with_flat_target(batch: Batch) -> Batch:
    return batch._replace(y=batch.y[:, 0])


def _with_strata(family: Family, strata: Indices, batch: Batch) -> Batch:
    return batch._replace(y=family.with_strata(batch.y, strata))


def _with_class_numbers(labels: Any, multipliers: Floats | None, outputs: int, batch: Batch) -> Batch:
    inputs.check_offsets(batch.offsets, outputs)
    codes = np.searchsorted(labels, batch.y)
    return batch._replace(y=codes, weights=batch.weights if multipliers is None else batch.weights * multipliers[codes])


def _class_multipliers(class_weight: Any, classes: ClassTotals) -> Floats | None:
    """What each class's weights are multiplied by. At least two classes must keep some weight."""
    labels, totals = classes
    inputs.check_classes(labels, totals)
    if class_weight is None:
        return None
    if class_weight == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    from sklearn.utils.class_weight import compute_sample_weight

    multipliers: Floats = compute_sample_weight(class_weight, labels)
    inputs.check_classes(labels, inputs.as_weights(totals * multipliers, len(labels)))
    return multipliers


def _target_deviation(sample: Any) -> float:
    if isinstance(sample, Moments):
        return float(np.sqrt(sample.cross[-1, -1] / sample.weight))
    moments = sample.reduce(_target_moments, ColumnMoments.merge)
    return float(np.sqrt(moments.squares[0] / moments.weight))


def _target_moments(block: Block) -> ColumnMoments:
    return design_of(block.response.y[:, None]).column_moments(block.response.weights)


def _scaled(scale: float, sample: Any) -> Any:
    if not isinstance(sample, Moments):
        return sample.map(partial(_scaled_block, scale))
    units = np.append(np.ones(len(sample.mean) - 1), 1 / scale)
    return Moments(sample.weight, sample.mean * units, sample.cross * np.outer(units, units))


def _scaled_block(scale: float, block: Block) -> Block:
    return Block(block.design, block.response._replace(y=block.response.y / scale))


def _scaled_fold(scale: float, fold: Fold) -> Any:
    return tuple(_scaled(scale, side) for side in fold())
