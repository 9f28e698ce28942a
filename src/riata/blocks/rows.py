"""A source as the linear engine's `Rows`, whole or fold by fold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from riata.blocks.columns import filled
from riata.blocks.running import Merge
from riata.blocks.shared_passes import shared_reduce
from riata.blocks.source import Batch, Source
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.design.rows import Block
from riata.linear.families.family import Family

NO_TRAINING_ROWS = "In one split every training row has weight zero."


def weights_in_fold(batch: Batch, fold: int, held_out: bool) -> Floats:
    """`batch.folds` has each row's fold, or, as rows × folds × 2, how often the row trains and is held out in each."""
    if batch.folds.ndim == 1:
        return batch.weights * ((batch.folds == fold) == held_out)
    return batch.weights * batch.folds[:, fold, int(held_out)]


@dataclass(frozen=True)
class BlockRecipe:
    """How a checked batch becomes a block."""

    family: Family
    outputs: int
    fill: Floats | None = None  # what stands in for NaN in each column
    incomplete: tuple[int, ...] = ()  # the columns that hold any
    fold: int | None = None
    held_out: bool = False
    steps: tuple[Callable[[Block], Block], ...] = ()

    def apply(self, function: Callable[[Block], Any], batch: Batch) -> Any:
        weights = batch.weights if self.fold is None else weights_in_fold(batch, self.fold, self.held_out)
        if not (self.held_out or weights.any()):
            return None
        X = batch.X if self.fill is None else filled(batch.X, self.fill, self.incomplete)
        block = Block.of(X, batch.y, weights, self.family, self.outputs, batch.offsets)
        for step in self.steps:
            block = step(block)
        return function(block)


@dataclass(frozen=True)
class SourceRows:
    source: Source
    recipe: BlockRecipe

    def map(self, function: Callable[[Block], Block]) -> SourceRows:
        return SourceRows(self.source, replace(self.recipe, steps=(*self.recipe.steps, function)))

    def reduce(self, function: Callable[[Block], Any], merge: Merge) -> Any:
        if (result := shared_reduce(self.source, partial(self.recipe.apply, function), merge)) is None:
            raise InputError(NO_TRAINING_ROWS)
        return result

    def fold(self, number: int, fill: Floats | None) -> tuple[SourceRows, SourceRows]:
        """The training rows and the held-out rows."""
        recipe = replace(self.recipe, fold=number, fill=fill)
        return SourceRows(self.source, recipe), SourceRows(self.source, replace(recipe, held_out=True))
