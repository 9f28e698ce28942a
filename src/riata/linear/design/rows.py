"""The rows of a problem, and the passes over them. A pass never knows whether they are in memory, on disk or remote."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.design.base import Design, design_of
from riata.linear.design.coupling import subtract_coupling
from riata.linear.design.dense import DenseDesign
from riata.linear.design.moments import ColumnMoments, Moments
from riata.linear.families.family import Family
from riata.linear.families.response import Response, loss_and_gradient
from riata.runtime.threads import parallel_map

Result = TypeVar("Result")
_SHARED_LOSSES = 60_000  # predictors whose loss is worth waking a thread for
_COPY_IN_POINTS = 12  # copying a row takes as long as evaluating it at so many points
_COPIED_ENTRIES = 1 << 17


class Rows(Protocol):
    def map(self, function: Callable[[Block], Block]) -> Rows:
        """The same rows with `function` applied to each block, now or when it is next read."""

    def reduce(self, function: Callable[[Block], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """One pass: apply `function` to each block and merge the results."""


@dataclass(frozen=True)
class Block:
    """Rows in memory. A row that is held out stays in place with weight 0."""

    design: Design
    response: Response

    @staticmethod
    def of(
        X: Any, y: Floats, weights: Floats, family: Family, outputs: int = 1, offsets: Floats | None = None
    ) -> Block:
        """`offsets` is outputs × rows."""
        return Block(design_of(X), Response.of(family, outputs, y, weights, offsets))

    def map(self, function: Callable[[Block], Block]) -> Block:
        return function(self)

    def reduce(self, function: Callable[[Block], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return function(self)

    @property
    def by_tiles(self) -> bool:
        """Whether the loss and its gradient can be taken together, from each tile of rows while it is in cache."""
        return isinstance(self.design, DenseDesign) and self.response.family.row_separable

    def reweighted(self, multipliers: Any) -> Block:
        return Block(self.design, self.response.reweighted(multipliers))


class RowCount(NamedTuple):
    weight: float
    present: int  # rows that have weight
    whole_weights: bool

    @staticmethod
    def of(weights: Floats) -> RowCount:
        fractions = np.count_nonzero(weights != np.floor(weights))
        return RowCount(float(weights.sum()), int(np.count_nonzero(weights)), not fractions)

    def merge(self, other: RowCount) -> RowCount:
        whole = self.whole_weights and other.whole_weights
        return RowCount(self.weight + other.weight, self.present + other.present, whole)

    @property
    def rows(self) -> float:
        """Whole-number weights stand for repeated rows."""
        return self.weight if self.whole_weights else float(self.present)


class Summary(NamedTuple):
    """What the first pass finds."""

    columns: ColumnMoments
    targets: ColumnMoments
    row_count: RowCount
    saturated_loss: float
    offset_sums: Floats  # empty if there are no offsets

    def merge(self, other: Summary) -> Summary:
        return Summary(
            self.columns.merge(other.columns),
            self.targets.merge(other.targets),
            self.row_count.merge(other.row_count),
            self.saturated_loss + other.saturated_loss,
            self.offset_sums + other.offset_sums,
        )


def summarize(block: Block) -> Summary:
    family, _, _, weights, offsets = block.response
    return Summary(
        block.design.column_moments(weights),
        design_of(block.response.targets.T).column_moments(weights),
        RowCount.of(weights),
        block.response.saturated_loss(),
        family.offset_sums(offsets, weights) if offsets.size else np.empty(0),
    )


def moments(block: Block) -> Moments:
    return block.design.moments(block.response.targets, block.response.weights).pooled()


def standardized(center: Floats, factor: Floats, level: Any, weight: float, block: Block) -> Block:
    """`level` is taken off y, and the weights become shares of `weight`."""
    family, outputs, y, weights, offsets = block.response
    response = Response(family, outputs, y - level if np.count_nonzero(level) else y, weights / weight, offsets)
    return Block(block.design.standardized(center, factor), response)


def selected(columns: Indices, block: Block) -> Block:
    return block if len(columns) == block.design.columns else Block(block.design.select(columns), block.response)


def thinned(share: float, block: Block) -> list[tuple[Floats, Response]]:
    """A random share of the rows, as a dense table and its response."""
    drawn = np.random.default_rng(block.design.rows).random(block.design.rows) < share
    rows = np.flatnonzero(drawn & (block.response.weights > 0))
    return [(block.design.take(rows).tile(0, len(rows))[:-1], block.response.take(rows))] if len(rows) else []


def joined(parts: list[tuple[Floats, Response]]) -> Block:
    """The `thinned` rows, with weights that sum to 1."""
    tiles, responses = zip(*parts, strict=True)
    families, outputs, y, weights, offsets = zip(*responses, strict=True)
    shares = np.concatenate(weights)
    response = Response(families[0], outputs[0], np.concatenate(y), shares / shares.sum(), np.hstack(offsets))
    return Block(design_of(np.hstack(tiles).T), response)


def evaluate(points: Floats, block: Block) -> tuple[Floats, Floats]:
    """The summed loss and its gradient at each point."""
    design, response = block.design, block.response
    if not block.by_tiles:
        return _loss_and_gradient(design.multiply(points), block)
    assert isinstance(design, DenseDesign)
    present = np.count_nonzero(response.weights) if len(points) > _COPY_IN_POINTS else design.rows
    if (design.rows - present) * len(points) <= _COPY_IN_POINTS * present or not present:
        return design.evaluate(response, points)
    # Copying the other rows, a few at a time, costs less than evaluating those that are held out.
    rows, height = np.flatnonzero(response.weights), 1 + _COPIED_ENTRIES // (design.columns + 1)
    parts = (rows[top : top + height] for top in range(0, present, height))
    return reduce(add_pairs, parallel_map(lambda some: design.take(some).evaluate(response.take(some), points), parts))


def evaluate_all(columns: Indices, points: Floats, block: Block, part: Block | None = None) -> tuple[Floats, Floats]:
    """The loss at points on some columns, of the block or a `part` of it, and its gradient for every column."""
    return _loss_and_gradient(selected(columns, part or block).design.multiply(points), block)


def _loss_and_gradient(predictors: Floats, block: Block) -> tuple[Floats, Floats]:
    losses = np.zeros(len(predictors) // block.response.outputs)
    outputs = block.response.outputs

    def fits(part: slice) -> None:
        own = predictors[part.start * outputs : part.stop * outputs]
        loss_and_gradient(block.response, 0, block.design.rows, own, losses[part])

    if len(losses) > 1 and predictors.size > _SHARED_LOSSES:
        parallel_map(fits, [slice(fit, fit + 1) for fit in range(len(losses))])
    else:
        fits(slice(0, len(losses)))
    return losses, block.design.correlate(predictors)


def hessian(point: Floats, members: list[Indices], block: Block) -> Floats:
    """The loss's Hessian at one point (outputs × columns). Each output has its `members` and its intercept.

    Under squared error all outputs have the same, which is given once.
    """
    if block.response.family.quadratic:
        return block.design.cross(block.response.weights, block.design)
    own, shared, coupling = block.response.curvature(block.design.multiply(point))
    if len(members) == 1:
        gram = block.design.cross(own[0], block.design)
        subtract_coupling(coupling and coupling.coarsened(), block.design, gram)
        return gram
    designs = [selected(columns, block).design for columns in members]
    edges = np.cumsum([0] + [len(columns) + 1 for columns in members])
    spans = [slice(edges[k], edges[k + 1]) for k in range(len(members))]
    out = np.empty((edges[-1], edges[-1]))
    for k, design in enumerate(designs):
        for other in range(k):
            out[spans[k], spans[other]] = -design.cross(own[k] * shared[other], designs[other])
            out[spans[other], spans[k]] = out[spans[k], spans[other]].T
    for k, design in enumerate(designs):
        if all(other is design for other in designs):  # the loss ignores what all classes share
            out[spans[k], spans[k]] = -sum(out[spans[k], span] for span in spans if span != spans[k])
        else:
            out[spans[k], spans[k]] = design.cross(own[k] * np.delete(shared, k, axis=0).sum(axis=0), design)
    return out


def hessians(points: Floats, members: list[Indices], block: Block) -> Floats:
    return np.array([hessian(point, members, block) for point in points])


def class_grams(point: Floats, block: Block) -> Floats:
    """The blocks on the diagonal of a multinomial Hessian, each on all the columns."""
    own, shared, _ = block.response.curvature(block.design.multiply(point))
    return np.array([block.design.cross(weights, block.design) for weights in own * (1 - shared)])


def largest_change(step: Floats, block: Block) -> float:
    """How far a step (outputs × columns) moves any row's predictor, or with several outputs their differences."""
    changes = block.design.multiply(step)[:, block.response.weights > 0]
    return float((np.ptp(changes, axis=0) if len(step) > 1 else np.abs(changes)).max(initial=0))


def predictors_of(design: Design, rows: Indices, points: Floats) -> Iterator[tuple[Indices, Floats]]:
    """Some of the rows at a time, with their predictors."""
    height = max(design.rows // 16, (1 << 17) // (len(points) + design.size // design.rows), 1)
    for top in range(0, len(rows), height):
        yield rows[top : top + height], design.take(rows[top : top + height]).multiply(points)


def deviance(columns: Indices, center: Floats, points: Floats, block: Block) -> tuple[Floats, float]:
    """The summed deviance of the rows that have weight, and their weight. `points` apply to X[:, columns] - center."""
    response = block.response
    design = block.design.select(columns).standardized(center, np.ones(len(columns)))
    losses = np.zeros(len(points) // response.outputs)
    if response.family.row_separable:
        for rows, predictors in predictors_of(design, np.flatnonzero(response.weights), points):
            loss_and_gradient(response.take(rows), 0, len(rows), predictors, losses)
    else:
        loss_and_gradient(response, 0, design.rows, design.multiply(points), losses)
    return 2 * (losses - response.saturated_loss()), float(response.weights.sum())


def added_deviance(columns: Indices, center: Floats, points: Floats, some: Block, more: Block) -> tuple[Floats, float]:
    """As `deviance`, for what is added by giving `more` of the same rows weight."""
    predictors = more.design.select(columns).standardized(center, np.ones(len(columns))).multiply(points)
    losses = np.zeros((2, len(points) // more.response.outputs))
    for block, own, out in zip((some, more), (predictors.copy(), predictors), losses, strict=True):
        loss_and_gradient(block.response, 0, block.design.rows, own, out)
        out -= block.response.saturated_loss()
    return 2 * (losses[1] - losses[0]), max(float(more.response.weights.sum() - some.response.weights.sum()), 0.0)


def add_pairs(left: tuple[Any, Any], right: tuple[Any, Any]) -> tuple[Any, Any]:
    return left[0] + right[0], left[1] + right[1]
