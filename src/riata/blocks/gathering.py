"""The moments of a source and of its folds, in one pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riata.blocks.gaps import IncompleteMoments
from riata.blocks.rows import NO_TRAINING_ROWS, weights_in_fold
from riata.blocks.source import Batch
from riata.errors import InputError
from riata.linear.arrays import Floats, Indices
from riata.linear.design.base import design_of
from riata.linear.design.moments import Moments, StackedMoments
from riata.runtime.threads import lazy

_SAMPLED_ROWS = 64  # in which to look for gaps first


def targets_of(batch: Batch) -> Floats:
    """Targets × rows, less any offsets."""
    targets = np.array(batch.y.reshape(len(batch.y), -1).T, float, order="C")
    return targets if batch.offsets is None else targets - batch.offsets[0]


def _assignments(batch: Batch, count: int) -> list[tuple[Floats, Indices, int]]:
    """The rows' weights, their cells and the number of cells. Folds that overlap need one for each part."""
    if count and batch.folds.ndim == 1:
        return [(batch.weights, batch.folds.astype(np.int64, copy=False), count + 1)]
    sides = (weights_in_fold(batch, fold, side) for fold in range(count) for side in (False, True))
    together = np.zeros(len(batch.weights), np.int64)
    return [(weights, together, 1) for weights in (batch.weights, *sides)]


@dataclass(frozen=True)
class FoldMoments:
    """The parts are the folds and then any rows in none. If folds overlap: all rows, then each fold's two sides."""

    held: StackedMoments | list[IncompleteMoments]  # stacked for as long as there are no gaps, which merges sooner
    count: int
    overlapping: bool

    @staticmethod
    def of(batch: Batch, count: int, impute: bool) -> FoldMoments:
        """`batch` is checked, and has `folds` unless `count` is 0."""
        design, targets, overlapping = design_of(batch.X), targets_of(batch), count > 0 and batch.folds.ndim > 1
        assignments = _assignments(batch, count)
        # Gaps further down show in the moments, which must then be taken again.
        if not (impute and np.isnan(design.tile(0, min(design.rows, _SAMPLED_ROWS))).any()):
            found = [design.moments(targets, *assignment) for assignment in assignments]
            cells = found[0] if count and not overlapping else StackedMoments.of([pieces.pooled() for pieces in found])
            if cells.finite or not impute:
                return FoldMoments(cells, count, overlapping)
        parts = [
            part for assignment in assignments for part in IncompleteMoments.in_cells(batch.X, targets, *assignment)
        ]
        return FoldMoments(parts, count, overlapping)

    @lazy
    def parts(self) -> list[IncompleteMoments]:
        if isinstance(self.held, StackedMoments):
            return [IncompleteMoments(self.held.only(cell)) for cell in range(len(self.held.weights))]
        return self.held

    @property
    def finite(self) -> bool:
        stacks = (
            [self.held]
            if isinstance(self.held, StackedMoments)
            else (StackedMoments.of([part.moments]) for part in self.held)
        )
        return all(cells.finite for cells in stacks)

    def merge(self, other: FoldMoments) -> FoldMoments:
        if isinstance(self.held, StackedMoments) and isinstance(other.held, StackedMoments):
            return replace(self, held=self.held.merge(other.held))
        return replace(
            self, held=[IncompleteMoments.pooled(pair) for pair in zip(self.parts, other.parts, strict=True)]
        )

    def whole(self) -> IncompleteMoments:
        return IncompleteMoments.pooled(self.parts[:1] if self.overlapping else self.parts)

    def fold(self, number: int) -> tuple[Moments, Moments]:
        """The training rows and the held-out rows, both imputed with the training rows' means."""
        if self.overlapping:
            training, test = [self.parts[2 * number + 1]], self.parts[2 * number + 2]
        else:
            training, test = self.parts[:number] + self.parts[number + 1 :], self.parts[number]
        train = IncompleteMoments.pooled(training).filled()
        if not train.weight:
            raise InputError(NO_TRAINING_ROWS)
        return train, test.filled(train.mean)

    def folds(self) -> list[Callable[[], tuple[Moments, Moments]]]:
        return [partial(self.fold, number) for number in range(self.count)]
