"""The driver: it standardises a sample, picks a way along the path, and gives solutions in the original units."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.design import rows as passes
from riata.linear.design.moments import Moments
from riata.linear.design.rows import Block, Rows, Summary
from riata.linear.design.sparse import SparseDesign
from riata.linear.families.family import Family
from riata.linear.path.covariance import CovarianceSolver, standardized_products
from riata.linear.path.guides import after_pilot, pilot_of
from riata.linear.path.relaxing import relax
from riata.linear.path.row_space import RowSpace
from riata.linear.path.screening import FEW, ScreeningSolver
from riata.linear.path.solution import NONE, Segment, Solution
from riata.linear.penalties.penalty import entry_alphas
from riata.linear.penalties.registry import penalty_of
from riata.linear.settings import Settings, scaling_of
from riata.linear.solvers.working_set import Objective
from riata.runtime.threads import lazy

Sample = Moments | Rows
PathSolver = ScreeningSolver | CovarianceSolver
SATURATED = 0.999  # the share of the null deviance at which a default grid ends
_ROW_SPACE_ROWS = 5000
_GUIDING_ROWS = 100  # to a variable. The path of like rows is then within a few Newton steps
_PILOT_CELLS = 4e6


class Guide(NamedTuple):
    """A path, with a Hessian for each alpha, or none."""

    solution: Solution
    hessians: list[Floats]


def prefers_moments(block: Block, settings: Settings, alphas: int, folds: int = 0) -> bool:
    """Whether all the cross-products cost less than the passes that working sets would need."""
    design = block.design
    if not settings.family.quadratic:
        return False
    if isinstance(design, SparseDesign) and design.columns**2 > max(design.size / 2, 1e5):
        return False
    if settings.only_ridge and design.columns <= min(design.rows, 5000):
        return True
    affordable = (folds + 1) * design.columns**2 <= max(design.size, 2e6)
    worthwhile = design.columns <= (250 + 10 * alphas) * (1 + folds / 2)
    return design.columns <= 64 or (design.columns <= 1.5 * design.rows and affordable and worthwhile)


def _is_wide(block: Block) -> bool:
    return block.design.rows < min(block.design.columns, _ROW_SPACE_ROWS)


class Fitter:
    def __init__(self, sample: Sample, settings: Settings, count: float | None = None) -> None:
        """`count` is the number of rows behind a sample of moments, if their weight is not."""
        self.sample, self.summary = sample, None
        if isinstance(sample, Moments):
            self.count = sample.weight if count is None else count
            mean, variance = sample.mean, sample.cross.diagonal() / sample.weight
            width = len(settings.factors)
            self.scaling = scaling_of(mean[:width], variance[:width], settings)
            self.target_mean, self.target_variance = mean[width:], max(variance[width:].tolist())
        else:
            self.summary = summary = sample.reduce(passes.summarize, Summary.merge)
            self.count, columns, targets = summary.row_count.rows, summary.columns, summary.targets
            self.scaling = scaling_of(columns.mean, columns.squares / columns.weight, settings)
            self.target_mean, self.target_variance = targets.mean, float(targets.squares.max() / targets.weight)
        self._level: Any = self.target_mean if settings.family.quadratic and settings.fit_intercept else 0.0
        self.settings = self._adapted(settings) if settings.adaptive else settings
        square = self.target_variance + (0 if settings.fit_intercept else (self.target_mean**2).max())
        gradient_scale = settings.family.gradient_scale(float(self.target_mean[0]), square**0.5)
        self.penalty = penalty_of(self.scaling, self.settings, gradient_scale)

    def _typical_curvature(self, family: Family) -> float:
        return family.typical_curvature(float(self.target_mean[0]), self.target_variance) or 1.0

    def _adapted(self, settings: Settings) -> Settings:
        """Zou's (2006) factors, from least squares where rows abound and from a light ridge elsewhere."""
        columns = int(np.count_nonzero(self.scaling.factor)) or 1
        ample = settings.family.quadratic and self.count >= 2 * columns
        alpha = 1e-10 if ample else self._typical_curvature(settings.family) * columns / self.count
        first = replace(settings, adaptive=False, relax=0.0, l1_ratio=0.0, standardize=True, solver="auto")
        solution = Fitter(self.sample, first, self.count).solve(np.array([alpha]))
        sizes = np.zeros(len(settings.factors))
        sizes[solution.columns] = np.linalg.norm(solution.coefs[0], 2 if settings.grouped else np.inf, axis=0)
        sizes *= solution.deviation if settings.standardize else 1
        if (groups := settings.column_groups) is not None:
            sizes = np.sqrt(np.bincount(groups, sizes**2) / np.bincount(groups))[groups]
        factors = np.divide(settings.factors, sizes, out=np.full(len(sizes), np.inf), where=sizes > 0)
        return replace(settings, adaptive=False, factors=np.where(settings.factors == 0, 0.0, factors))

    @lazy
    def _solver(self) -> PathSolver:
        settings, scaling = self.settings, self.scaling
        if isinstance(self.sample, Moments):
            return CovarianceSolver(
                *standardized_products(self.sample, scaling, settings.fit_intercept), self.penalty, settings
            )
        assert self.summary
        weight = self.summary.columns.weight
        rows = self.sample.map(partial(passes.standardized, scaling.center, scaling.factor, self._level, weight))
        objective = Objective(rows, self.summary.saturated_loss / weight, self.penalty, settings)
        start = np.zeros(len(self.penalty.lower))
        with_intercept = settings.fit_intercept and settings.family.has_intercept
        with_offsets = with_intercept and len(self.summary.offset_sums) > 0
        if with_intercept:
            start[objective.intercepts] = settings.family.link(self.target_mean) - self._level
            if with_offsets:
                start[objective.intercepts] -= settings.family.typical_offset(self.summary.offset_sums / weight)
        return ScreeningSolver(objective, start, optimal=not with_offsets)

    def largest_deviation(self, column: int) -> float:
        """How far any row with weight lies from this column's centre."""
        assert not isinstance(self.sample, Moments)
        center = self.scaling.center
        rows = self.sample.map(partial(passes.standardized, center, np.ones(len(center)), 0.0, 1.0))
        rows = rows.map(partial(passes.selected, np.array([column])))
        return rows.reduce(partial(passes.largest_change, np.array([[1.0, 0.0]])), max)

    def grid(self, count: int, depth: float | None = None) -> Floats:
        """Geometric alphas, from where every penalised coefficient is zero down to `depth` times that."""
        used = self.scaling.factor > 0
        tall = self.count > np.count_nonzero(used)
        if not self.settings.only_ridge:
            # A hair above the exact value, or rounding would let the first column in.
            top = entry_alphas(self.penalty, self._solver.null_gradient).max() * (1 + 1e-11)
            top = top if top > 1e-12 * self.penalty.gradient_scale * self.penalty.unit.min() else 1.0
            return top * (depth or (1e-4 if tall else 1e-2)) ** np.linspace(0, 1, count)
        # Ridge never reaches zero. Its grid starts where less than 0.01 of a degree of freedom is left.
        ridges = self.penalty.ridge_weights[: len(used)]
        variances = 1 / ridges[used & (ridges > 0)] if (used & (ridges > 0)).any() else np.ones(1)
        curvature = self._typical_curvature(self.settings.family)
        top = 100 * curvature * variances.sum()
        bottom = curvature * (1e-4 * variances.min() if tall else 1e-3 * variances.sum() / self.count)
        return top * (depth or bottom / top) ** np.linspace(0, 1, count)

    def solve(
        self, alphas: Floats, start: Solution | None = None, stop_at: float = np.inf, max_features: float = np.inf
    ) -> Solution:
        """Solve at falling alphas, going on from the end of `start`.

        Stops after the alpha at which the share explained passes `stop_at`, or more than `max_features` are in use.
        """
        segments, solver = self._segments(alphas, start if start or self.penalty.convex else self._led_to(alphas[0]))
        kept = []
        for segment in segments:
            ended = np.zeros(len(segment.losses), bool)
            if stop_at < np.inf:
                ended |= segment.losses < (1 - stop_at) * solver.null_loss
            if max_features < np.inf:
                ended |= self._columns_in_use(segment) > max_features
            if np.count_nonzero(ended):
                kept.append(segment.head(int(ended.argmax()) + 1))
                break
            kept.append(segment)
        unrelaxed = relax(kept, solver, self.settings, self.count) if self.settings.relax else NONE
        solution = Solution.of(alphas, kept, self.scaling, self.settings, self._level, solver.null_loss)
        if solver.separating is None and not len(unrelaxed):
            return solution
        return replace(solution, separating=self._separating(solver, solution), unrelaxed=unrelaxed)

    @property
    def can_guide(self) -> bool:
        """Whether its folds are better solved from its path, after it, than beside it."""
        settings, variables = self.settings, len(self.penalty.lower)
        by_newton = not settings.family.quadratic and settings.solver == "auto" and not settings.relax
        return by_newton and self.penalty.convex and variables <= min(FEW, self.count / _GUIDING_ROWS)

    def guide(self, alphas: Floats, start: Solution | None) -> Guide:
        """As `solve`, for a sample that `can_guide`."""
        solver = self._solver
        assert isinstance(solver, ScreeningSolver)
        solver.hessians = hessians = list[Floats]()
        solution = self.solve(alphas, start)
        finite = alphas[-1] > 0 and not len(solution.separating) and len(hessians) == len(alphas)
        return Guide(solution, hessians if finite else [])

    def follow(self, guide: Guide, start: Solution | None) -> Solution:
        """As `solve`, at the alphas of a guide from much the same rows."""
        (solution, hessians), solver = guide, self._solver
        alphas = solution.alphas
        if not (hessians and solver.separating is None and isinstance(solver, ScreeningSolver)):
            return self.solve(alphas, start)
        segments = list(solver.near(alphas, self._points(solution), hessians))
        return Solution.of(alphas, segments, self.scaling, self.settings, self._level, solver.null_loss)

    def _points(self, solution: Solution) -> Floats:
        """On the solvers' scale: alphas × variables."""
        settings, factor = self.settings, self.scaling.factor[solution.columns]
        points = np.zeros((len(solution.coefs), settings.outputs, len(settings.factors) + 1))
        points[:, :, solution.columns] = solution.coefs / np.where(factor > 0, factor, 1)
        shift = self.scaling.center[solution.columns] - solution.center
        points[:, :, -1] = solution.levels + solution.coefs @ shift - self._level
        if settings.relative_outputs:
            pinned = self.penalty.upper.reshape(points.shape[1:])[-1] == 0  # in the last class
            points -= np.where(pinned, points[:, -1:], 0)
        return np.clip(points.reshape(len(points), -1), self.penalty.lower, self.penalty.upper)

    def _led_to(self, alpha: float) -> Solution | None:
        """The end of the default path down to this alpha, which decides among local optima."""
        grid = self.grid(100)
        above = grid[grid > alpha * (1 + 1e-9)]
        if len(above) < 2 or not alpha:
            return None
        segments = list(self._solver.along(above))
        return Solution.of(above, segments, self.scaling, self.settings, self._level, self._solver.null_loss).last()

    def _separating(self, solver: PathSolver, solution: Solution) -> Indices:
        separating = solver.separating
        if separating is not None and len(separating) != len(self.penalty.lower):
            # A direction in the rows' span mixes all columns. Under a penalty only the null model's can separate.
            if solution.alphas[-1] == 0:
                return solution.columns
            separating = self._solver.separating
        return NONE if separating is None else np.unique(np.flatnonzero(separating) % (len(self.settings.factors) + 1))

    def _segments(self, alphas: Floats, start: Solution | None) -> tuple[Iterator[Segment], PathSolver]:
        settings, sample = self.settings, self.sample
        smooth = (settings.only_ridge or alphas[0] == 0) and settings.solver == "auto" and not settings.bounded
        if smooth and not settings.relax and isinstance(sample, Block) and _is_wide(sample):
            ridge = penalty_of(self.scaling, replace(settings, l1_ratio=0.0), 1.0)
            block = passes.standardized(self.scaling.center, self.scaling.factor, self._level, 1.0, sample)
            space = RowSpace(block, self.scaling, ridge, settings)
            small = Fitter(passes.moments(space.block) if settings.family.quadratic else space.block, space.settings)
            return space.widened(small._solver.along(alphas), small.scaling), small._solver
        if start is not None:
            self._solver.jump(start.alphas[-1], self._points(start.last())[0])
        if isinstance(self._solver, ScreeningSolver) and alphas[-1] > 0 and self._pilot:
            return after_pilot(self._solver, self._pilot, alphas), self._solver
        return self._solver.along(alphas), self._solver

    @lazy
    def _pilot(self) -> Objective | None:
        """For rows that are read again at each pass, if a small share of them is still many to a variable."""
        variables, solver = len(self.penalty.lower), self._solver
        if isinstance(self.sample, Block) or not (self.summary and self.can_guide and solver.separating is None):
            return None
        assert isinstance(solver, ScreeningSolver)
        present = self.summary.row_count.present
        rows = min(present / 8, _PILOT_CELLS / len(self.settings.factors))
        return pilot_of(solver.objective, rows / present) if rows >= _GUIDING_ROWS * variables else None

    def _columns_in_use(self, segment: Segment) -> Indices:
        order = np.argsort(columns := segment.variables % (len(self.settings.factors) + 1))
        firsts = np.flatnonzero(np.diff(columns[order], prepend=-1))
        return np.logical_or.reduceat(segment.points[:, order] != 0, firsts, axis=1)[:, :-1].sum(axis=1)
