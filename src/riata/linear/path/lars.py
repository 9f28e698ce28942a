"""Least angle regression and its lasso form (Efron, Hastie, Johnstone and Tibshirani, 2004).

On wide data a run of knots is found among a few columns, and then checked against all of X in one pass.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.design import rows as passes
from riata.linear.design.rows import Block
from riata.linear.path import lars_steps
from riata.linear.path.covariance import standardized_products
from riata.linear.penalties.registry import penalty_of
from riata.linear.settings import Settings, scaling_of
from riata.linear.solvers import cholesky
from riata.linear.solvers.hessians import Gram
from riata.linear.solvers.working_set import Objective, WorkingSet

_RUN = 16  # knots between checks, and more as the active set grows
_SPARE = 200  # inactive columns in the working set, likewise


@dataclass(frozen=True)
class Knots:
    alphas: Floats
    coefs: Floats  # knots × columns, in the original units
    intercepts: Floats
    deviation: Floats
    events: list[tuple[int, int, bool]]  # the knot, the column, and whether it enters
    squared_errors: Floats  # weighted means
    violations: Floats
    rank: int  # of the last knot's columns
    centers: Floats


@dataclass
class _PartialPath:
    """The path so far, on the solvers' scale."""

    lasso: bool
    floor: float
    max_features: float
    penalties: Floats
    rounding: float  # a correlation that cannot be told from 0
    factor: cholesky.Factor
    correlations: Floats  # over the penalties, at the last knot
    steps_left: int

    def __post_init__(self) -> None:
        self.alphas = [max(float(np.abs(self.correlations).max()), self.floor)]
        self.knots: list[tuple[Indices, Floats]] = [(np.empty(0, np.int64), np.empty(0))]
        self.largest = self.alphas.copy()  # of the inactive columns' correlations
        self.events: list[tuple[int, int, bool]] = []
        self.pending: dict[int, bool] = {}  # the events at the last knot

    @property
    def active(self) -> Indices:
        return self.factor.members[: self.factor.size[0]]

    @property
    def ended(self) -> bool:
        return self.alphas[-1] <= self.floor or len(self.active) > self.max_features or not self.steps_left

    def branch(self) -> Self:
        other = copy(self)
        for name in ("correlations", "alphas", "knots", "largest", "events", "pending"):
            setattr(other, name, getattr(self, name).copy())
        other.factor = cholesky.copied(self.factor)
        return other

    def points(self, first: int, columns: Indices) -> Floats:
        """The knots from the `first`, on columns that include all their non-zero ones."""
        points = np.zeros((len(self.knots) - first, len(columns)))
        active, values = (np.concatenate(part) for part in zip(*self.knots[first:], strict=True))
        knots, used = np.repeat(np.arange(len(points)), [len(own) for own, _ in self.knots[first:]]), values != 0
        places = np.empty(len(self.penalties) + 1, np.int64)  # with the intercept
        places[columns] = np.arange(len(columns))
        points[knots[used], places[active[used]]] = values[used]
        return points

    def follow(self, columns: Indices, gram: Floats, count: float) -> None:
        """Add `count` knots, as if there were only these columns. They are sorted, and `gram` has their products."""
        state, size = self._state(columns, gram), self.factor.size
        last, names = len(self.alphas) + count, columns.tolist()
        alpha = self.alphas[-1]

        def knot() -> tuple[Indices, Floats]:
            active = state.column_at[: size[0]]
            return columns[active], state.coefs[active]

        while not self.ended and len(self.alphas) < last:
            self.steps_left -= 1
            alpha, column, entering = lars_steps.advance(state, alpha, self.floor, self.lasso)
            if column >= 0 and entering and not lars_steps.enter(state, column, gram[column]):
                continue
            if alpha < self.alphas[-1]:
                self.events += [(len(self.alphas) - 1, *event) for event in self.pending.items()]
                self.pending.clear()
                self.alphas.append(alpha)
                self.knots.append(knot())
                self.largest.append(lars_steps.largest(state.correlations, size[0]))
            elif not entering:
                self.knots[-1] = knot()
            if column >= 0 and self.pending.pop(names[column], None) is None:
                self.pending[names[column]] = entering
        self.active[:] = columns[self.active]
        self.correlations[columns[state.column_at]] = state.correlations

    def _state(self, columns: Indices, gram: Floats) -> lars_steps.State:
        """Until `follow` ends, the factor's members are places among the columns."""
        count = len(columns)
        self.active[:] = np.searchsorted(columns, self.active)
        state = lars_steps.State(
            self.factor,
            np.empty((min(len(self.factor.members), count), count)),
            np.arange(count),
            np.arange(count),
            self.correlations[columns],
            np.zeros(count, bool),
            self.penalties[columns],
            coefs=self.points(len(self.knots) - 1, columns)[0],
            direction=np.zeros(count),
            rates=np.zeros(count),
            entries=np.zeros(count),
            rounding=self.rounding,
        )
        lars_steps.resume(state, gram)
        return state


def _in_runs(path: _PartialPath, objective: Objective) -> _PartialPath:
    """A run that missed a column is followed again with more."""
    work, priorities, kept = None, np.abs(path.correlations), path.active
    while not path.ended:
        spare = min(_SPARE + len(path.active) // 2, len(priorities))
        priorities[kept] = 0
        chosen = (priorities > 0) & (priorities >= np.partition(priorities, -spare)[-spare] * (1 - 1e-9))
        chosen[kept] = True
        work = WorkingSet(objective, np.flatnonzero(np.append(chosen, True)), work)
        trial, first = path.branch(), len(path.knots)
        gram = work.curvature(np.zeros(len(work.variables))).hessian
        assert isinstance(gram, Gram)
        trial.follow(work.columns, gram.matrix, _RUN + len(path.active) // 8)
        if len(trial.knots) == first:
            return trial
        gradients = work.evaluate_all(trial.points(first, work.variables))[1]
        # A column that only ties is missed too, as the earliest of those that tie must enter.
        limits = np.array(trial.alphas[first:]) * (1 - 1e-9) + 100 * path.rounding
        if lars_steps.missed(gradients, path.penalties, limits, chosen, priorities):
            kept = work.columns
        else:
            np.divide(gradients[-1, :-1], -path.penalties, out=trial.correlations, where=~chosen)
            path, kept = trial, trial.active
    return path


def lars(block: Block, settings: Settings, lasso: bool, floor: float = 0.0, max_features: float = np.inf) -> Knots:
    """The knots down to alpha `floor`, or to the one at which more than `max_features` columns would be active."""
    design, (_, _, y, weights, _) = block.design, block.response
    capacity = min(design.columns, int(np.count_nonzero(weights)) - settings.fit_intercept)
    level = float(weights @ y / weights.sum()) * settings.fit_intercept
    whole_gram = design.columns <= min(600 + 2 * design.rows, 2000)
    if whole_gram:
        moments = passes.moments(block)
        scaling = scaling_of(moments.mean[:-1], moments.cross.diagonal()[:-1] / moments.weight, settings)
        gram, slopes, loss = standardized_products(moments, scaling, settings.fit_intercept)
        level = moments.mean[-1] * settings.fit_intercept
    else:
        columns = design.column_moments(weights)
        scaling = scaling_of(columns.mean, columns.squares / columns.weight, settings)
        block = passes.standardized(scaling.center, scaling.factor, level, columns.weight, block)
        (loss,), (slopes,) = passes.evaluate_all(np.empty(0, np.int64), np.zeros((1, 1)), block)
    correlations, penalties, square = -slopes[:-1], scaling.ratio, 2 * float(loss)
    factor = cholesky.empty_factor(capacity)
    path = _PartialPath(
        lasso,
        floor,
        max_features,
        penalties,
        1e-14 * square**0.5,
        factor,
        correlations / penalties,
        100 + 100 * capacity,
    )
    if whole_gram:
        path.follow(np.arange(design.columns), gram, np.inf)
    else:
        path = _in_runs(
            path, Objective(block, 0.0, penalty_of(scaling, settings, 1.0), replace(settings, solver="active_set"))
        )

    used, alphas = np.unique([column for _, column, _ in path.events]).astype(np.int64), np.array(path.alphas)
    points, whole = path.points(0, used), np.zeros((len(alphas), design.columns))
    points[np.abs(points) < 10 * path.rounding] = 0
    # Every active column's correlation with the residual is alpha times its penalty, with the sign it entered with.
    signs = np.sign(points if lasso else points[(points != 0).argmax(axis=0), np.arange(len(used))])
    squared_errors = np.maximum(square - points @ correlations[used] - alphas * ((points * signs) @ penalties[used]), 0)
    violations = np.maximum(np.array(path.largest) - alphas, 0) / np.maximum(alphas, 1e-7 * alphas[0] or 1)
    whole[:, used] = points = points * scaling.factor[used]
    intercepts = level - points @ scaling.center[used]
    return Knots(
        alphas,
        whole,
        intercepts,
        scaling.deviation,
        path.events,
        squared_errors,
        violations,
        len(path.active),
        scaling.center,
    )
