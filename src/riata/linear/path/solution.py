"""A solved path in the original units."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.settings import Scaling, Settings
from riata.runtime.compiling import kernel

NONE = np.empty(0, np.int64)
_ONE = np.ones(1)


class Segment(NamedTuple):
    """Solutions at consecutive alphas, on the solvers' scale."""

    variables: Indices
    points: Floats
    losses: Floats
    violations: Floats
    iterations: Floats

    def head(self, count: int) -> Segment:
        return Segment(self.variables, *(array[:count] for array in self[1:]))


@kernel
def _place(points: Floats, outputs: Indices, places: Indices, factors: Floats, out: Floats) -> None:
    """out[:, outputs, places] = points * factors, skipping zeros."""
    for fit in range(len(points)):
        for j in range(len(places)):
            if points[fit, j] != 0:
                out[fit, outputs[j], places[j]] = points[fit, j] * factors[j]


def _in_original_units(segments: list[Segment], factor: Floats, outputs: int) -> tuple[Indices, Floats, Floats]:
    """The columns that are ever used, their coefficients, and the intercepts of the centred columns."""
    width, factor = len(factor) + 1, np.concatenate([factor, _ONE])
    if all(len(segment.variables) == outputs * width for segment in segments):
        points = np.concatenate([segment.points for segment in segments]).reshape(-1, outputs, width)
        points *= factor
        return np.arange(width - 1), points[:, :, :-1], points[:, :, -1]
    used = np.zeros(width, bool)
    used[-1] = True
    for segment in segments:
        used[segment.variables[segment.points.any(axis=0)] % width] = True
    places, first = np.cumsum(used) - 1, 0
    points = np.zeros((sum(len(segment.losses) for segment in segments), outputs, places[-1] + 1))
    for segment in segments:
        output, column = np.divmod(segment.variables, width)
        _place(segment.points, output, places[column], factor[column], points[first:])
        first += len(segment.losses)
    return np.flatnonzero(used)[:-1], points[:, :, :-1], points[:, :, -1]


@dataclass(frozen=True)
class Solution:
    """A path, held on the columns that it ever uses."""

    alphas: Floats
    columns: Indices
    coefs: Floats  # alphas × outputs × columns
    levels: Floats  # alphas × outputs: the predictor where X equals `center`
    center: Floats
    deviation: Floats  # of every column
    violations: Floats
    iterations: Floats
    explained: Floats  # the share of the null deviance, before any relaxing
    separating: Indices  # unpenalised columns whose coefficients grow without limit
    unrelaxed: Indices  # the alphas whose columns have no finite unpenalised fit
    centers: Floats  # of every column

    @staticmethod
    def of(
        alphas: Floats, segments: list[Segment], scaling: Scaling, settings: Settings, level: Any, null_loss: float
    ) -> Solution:
        """`level` was taken off y."""
        measures = segments[0][2:] if len(segments) == 1 else np.hstack([segment[2:] for segment in segments])
        losses, violations, iterations = measures
        if not math.isfinite(losses.sum()):
            violations = np.where(np.isfinite(losses), violations, np.inf)
        columns, coefs, levels = _in_original_units(segments, scaling.factor, settings.outputs)
        alphas, levels = alphas[: len(losses)], levels + level
        if settings.relative_outputs:
            # What no L1 penalty or bound pins down sums to zero over the classes. A faint ridge would let it drift.
            free = (settings.factors[columns] == 0) | (alphas[:, None, None] == 0) | (settings.only_ridge)
            free &= np.isinf(settings.lower[columns]) & np.isinf(settings.upper[columns])
            coefs -= coefs.mean(axis=1, keepdims=True) * free
            levels -= levels.mean(axis=1, keepdims=True)
        if settings.bounded:
            coefs = np.clip(coefs, settings.lower[columns], settings.upper[columns])
        explained = 1 - losses / null_loss if null_loss > 0 else np.zeros(len(losses))
        center = scaling.center[columns]
        return Solution(
            alphas,
            columns,
            coefs,
            levels,
            center,
            scaling.deviation,
            violations,
            iterations,
            explained,
            NONE,
            NONE,
            scaling.center,
        )

    def dense_coefs(self) -> Floats:
        """alphas × outputs × all columns"""
        if len(self.columns) == len(self.deviation):
            return np.ascontiguousarray(self.coefs)
        out = np.zeros((*self.coefs.shape[:2], len(self.deviation)))
        outputs, columns = (grid.ravel() for grid in np.meshgrid(range(out.shape[1]), self.columns, indexing="ij"))
        _place(np.ascontiguousarray(self.coefs).reshape(len(out), -1), outputs, columns, np.ones(len(columns)), out)
        return out

    @property
    def intercepts(self) -> Floats:
        return self.levels - self.coefs @ self.center

    def last(self) -> Solution:
        """Enough to go on from."""
        return replace(self, alphas=self.alphas[-1:], coefs=self.coefs[-1:].copy(), levels=self.levels[-1:])

    @staticmethod
    def joined(parts: list[Solution]) -> Solution:
        """Consecutive parts of a path on one sample."""
        columns = np.unique(np.concatenate([part.columns for part in parts]))
        edges = np.cumsum([0] + [len(part.alphas) for part in parts])
        coefs, center = np.zeros((edges[-1], parts[0].coefs.shape[1], len(columns))), np.zeros(len(columns))
        for first, part in zip(edges, parts, strict=False):
            places = np.searchsorted(columns, part.columns)
            coefs[first : first + len(part.alphas), :, places], center[places] = part.coefs, part.center
        by_alpha = ("alphas", "levels", "violations", "iterations", "explained")
        stacked = {name: np.concatenate([getattr(part, name) for part in parts]) for name in by_alpha}
        unrelaxed = np.concatenate([first + part.unrelaxed for first, part in zip(edges, parts, strict=False)])
        return replace(parts[-1], columns=columns, coefs=coefs, center=center, unrelaxed=unrelaxed, **stacked)
