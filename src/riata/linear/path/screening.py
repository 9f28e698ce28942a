"""Following a path on working sets: solve a batch of alphas on a few columns, then check them all in one pass."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riata.linear.arrays import EVERY, Floats, Indices, Mask
from riata.linear.design.rows import Block
from riata.linear.design.sparse import SparseDesign
from riata.linear.design.sparse_kernels import LANES
from riata.linear.path.solution import Segment
from riata.linear.penalties.penalty import Penalty, entry_alphas, fill_entry_alphas, kkt_violations
from riata.linear.solvers import newton
from riata.linear.solvers.guided_set import GuidedSet
from riata.linear.solvers.hessians import Gram
from riata.linear.solvers.newton import Evaluation
from riata.linear.solvers.warm_start import WarmStart
from riata.linear.solvers.working_set import Objective, WorkingSet
from riata.runtime.compiling import kernel

_BATCH = 16  # alphas at most
_BATCH_DEPTH = 0.5  # its last alpha over its first, at least
_NEAR = 0.9  # a variable joins the set if it is expected to come this close to entering
_LARGEST_VIOLATION = 4e-3
_STILL_NEAR = 0.85  # and after a failed check it stays if it came this close
_ROUGH = 1e-5  # the tolerance at an alpha that is only on the way
_HUGE = 100.0  # for a coefficient of a standardised column
FEW = 160  # variables: no more than this are not worth screening


@kernel
def _check_inactive(
    penalty: Penalty, gradients: Floats, alphas: Floats, inactive: Mask, priorities: Floats, passed: Mask
) -> None:
    """Pass the alphas at which no inactive variable would enter. A priority is the most of entry alpha over alpha."""
    entries = np.empty(len(inactive))
    for fit in range(len(alphas)):
        violations, inverse = 0, 1 / alphas[fit]
        fill_entry_alphas(penalty, gradients[fit], entries)
        for j in range(len(inactive)):
            ratio = entries[j] * inverse
            priorities[j] = max(priorities[j], ratio)
            violations += inactive[j] & (ratio > 1 + 1e-8)
        passed[fit] = violations == 0


class ScreeningSolver:
    """Starts at the null model, which has the unpenalised variables alone."""

    def __init__(self, objective: Objective, start: Floats, optimal: bool) -> None:
        """`start` has the intercepts, and `optimal` says that they are at their optimum."""
        self.objective = objective
        self.penalty = penalty = objective.penalty
        self._movable = penalty.lower < penalty.upper
        self._movable[objective.intercepts] = True
        self._smooth = self._movable & ~penalty.has_kink(EVERY)
        self._movable_count = np.count_nonzero(self._movable)
        self._work: WorkingSet | None = None
        # A sparse pass serves only so many alphas anyway, and costs less than descent on spare columns does.
        sparse = isinstance(objective.rows, Block) and isinstance(objective.rows.design, SparseDesign)
        self._batch, self._near = (LANES, 0.95) if sparse else (_BATCH, _NEAR)
        self.separating: Mask | None = None  # the variables that grow without limit
        self.hessians: list[Floats] | None = None  # if it is made a list: the one that served each alpha
        self.jump(np.inf, start)
        self.null_loss = self.current.loss
        if not optimal:
            self._fit_null(objective.intercepts)
            self.null_loss = self.current.loss
        unpenalized = np.flatnonzero(self._movable & ~penalty.is_penalized(EVERY))
        if len(unpenalized) > objective.settings.outputs:
            self._fit_null(unpenalized)
        self.null_gradient = self.current.gradient
        self.warm_start = WarmStart.at(entry_alphas(penalty, self.null_gradient).max(), self.current.point)

    def _fit_null(self, variables: Indices) -> None:
        point = np.zeros(len(self._movable))
        point[variables], self.separating = self.unpenalized_fit(variables, self.current.point[variables])
        self.jump(np.inf, point)

    def jump(self, alpha: float, point: Floats) -> None:
        """Go on from this solution."""
        if len(point) <= FEW:
            self._work = WorkingSet(self.objective, np.arange(len(point)))
            losses, gradients = self._work.evaluate(point[None])
        else:
            used = point != 0
            used[self.objective.intercepts] = True
            losses, gradients = WorkingSet(self.objective, np.flatnonzero(used)).evaluate_all(point[used][None])
        self.current, self.warm_start = Evaluation(point, losses[0], gradients[0]), WarmStart.at(alpha, point)
        self._gradient_trend = WarmStart.at(alpha, gradients[0])
        self._priorities = np.zeros(len(point))

    def unpenalized_fit(self, variables: Indices, start: Floats) -> tuple[Floats, Mask | None]:
        """Fit these variables with no penalty. Also gives those that grow without limit, if any do."""
        work = WorkingSet(self.objective.at_zero(), variables)
        losses, gradients = work.evaluate(start[None])
        current = Evaluation(start, losses[0], gradients[0])
        solved = newton.solve(work, np.zeros(1), current, WarmStart.at(0, start), self.null_loss, 1e-11)
        if work.gave_up():
            work = WorkingSet(work.objective, variables, work)
            solved = newton.solve(work, np.zeros(1), current, WarmStart.at(0, start), self.null_loss, 1e-11)
        return solved.points[0], self._separating(work, solved)

    def _separating(self, work: WorkingSet, solved: newton.Solved) -> Mask | None:
        """At a finite optimum Newton's steps vanish. If classes are separated, each moves some log odds by about 1."""
        if not solved.last:
            return None
        step = self._runaway(work, solved.last)
        if step is None:
            step = solved.points[-1] - solved.last.point
            if work.largest_change(step) < 0.1:
                return None
        step[np.isin(work.variables, self.objective.intercepts)] = 0
        separating = np.zeros(len(self._movable), bool)
        separating[work.variables[np.abs(step) > 0.01 * np.abs(step).max()]] = True
        return separating

    def _runaway(self, work: WorkingSet, last: Evaluation) -> Floats | None:
        """The huge coefficients, or else all of them, if doubling them does not raise the loss.

        A column that orders all the event times gets so far that its curvature is lost in rounding, and steps stall.
        """
        sizes, penalty = np.abs(last.point), work.penalty
        if not sizes.max() > _HUGE:
            return None
        unbounded = np.isinf(np.where(last.point > 0, penalty.upper, penalty.lower))
        for least in (max(_HUGE, 0.01 * sizes.max()), 0.0):
            step = last.point * (unbounded & (sizes > least))
            no_worse = work.evaluate((last.point + step)[None])[0][0] <= last.loss + 1e-9 * self.null_loss
            if no_worse and work.largest_change(step) > _HUGE:
                return step
        return None

    def _tolerance(self, alphas: Floats) -> float:
        """A lone fit is polished, as that costs one more step."""
        return max(self.objective.settings.tol * (1 if len(alphas) > 1 else 1e-4), 1e-13)

    def _approach(self, alpha: float) -> None:
        """Go towards a far alpha by steps of about a tenth.

        After one leap, the first working sets would be fitted almost unpenalised, where the loss is flat.
        """
        if self._screens(alpha) and not self.objective.settings.only_ridge and alpha < self.warm_start.alpha < np.inf:
            steps = round(np.log10(self.warm_start.alpha / alpha))
            if steps > 1:
                stops = np.geomspace(self.warm_start.alpha, alpha, steps + 1)[1:-1]
                deque(self.along(stops, max(self.objective.settings.tol, _ROUGH)), maxlen=0)

    def along(self, alphas: Floats, tol: float | None = None) -> Iterator[Segment]:
        tol, stuck, reach = tol or self._tolerance(alphas), 0, 1
        while len(alphas):
            self._approach(alphas[0])
            batch = alphas[: max(1, np.count_nonzero(alphas[: self._batch * reach] > _BATCH_DEPTH**reach * alphas[0]))]
            if batch[0] == 0 and self.objective.penalty is self.penalty:  # the end of any path
                self.objective, self._work = self.objective.at_zero(), None
            work = self._choose(batch[-1], stuck)
            before = self.current, self.warm_start
            current, warm_start = self.current.restricted(work.variables), self.warm_start.restricted(work.variables)
            solved = newton.solve(
                work, batch, current, warm_start, self.null_loss, tol if batch[0] else min(tol, 1e-11)
            )
            if work.gave_up():
                self._work = WorkingSet(self.objective, work.variables, work)
                continue
            if batch[0] == 0:
                self.separating = self._separating(work, solved)
            count = self._advance(work, batch, solved)
            if solved.violations[:count].max(initial=0) > _LARGEST_VIOLATION and self._tighten():
                self.current, self.warm_start = before
                tol = max(tol / 100, 1e-13)
                continue
            stuck, alphas = 0 if count else stuck + 1, alphas[count:]
            # Where the curvature has settled and no column is left to find, longer batches spare passes.
            easy = work.explicit and solved.iterations.max() <= 3 and len(work.variables) >= self._movable_count
            reach = min(reach + 1, 3) if easy else 1
            if self.hessians is not None and work.quadratic and isinstance(gram := work.quadratic.hessian, Gram):
                self.hessians += [gram.matrix.copy()] * count
            if count:
                yield Segment(work.variables, *solved[:4]).head(count)

    def near(self, alphas: Floats, guesses: Floats, hessians: list[Floats]) -> Iterator[Segment]:
        """As `along`, from a like sample's solutions and Hessians, unless those lead astray."""
        work = GuidedSet(self.objective, hessians)
        solved = newton.refine(work, alphas, guesses, self.current, self.null_loss, self._tolerance(alphas))
        if not solved.violations.max() <= _LARGEST_VIOLATION:
            return self.along(alphas)
        if self.hessians is not None:
            self.hessians += hessians
        return iter([Segment(work.variables, *solved[:4])])

    def _tighten(self) -> bool:
        """The check found the solver too hopeful. Ask for more, unless that has been tried."""
        settings = self.objective.settings
        if settings.tol < 1e-10 or settings.solver == "cd":
            return False
        self.objective, self._work = self.objective._replace(settings=replace(settings, tol=settings.tol / 100)), None
        return True

    def _screens(self, alpha: float) -> bool:
        return bool(alpha > 0 and self._movable_count > (FEW if isinstance(self.objective.rows, Block) else 10 * FEW))

    def _choose(self, alpha: float, stuck: int) -> WorkingSet:
        chosen, movable, work = self._movable, self._movable_count, self._work
        if work and len(work.variables) == len(chosen):
            return work
        if self._screens(alpha):
            chosen = self._smooth | (self.current.point != 0) | (self._priorities == np.inf)
            if stuck and work:
                # In the end all stay, so that the search cannot go round in circles.
                chosen[work.variables] |= (self._priorities[work.variables] > _STILL_NEAR) | (stuck > 8)
            trend, priorities = self._gradient_trend, self._priorities
            gradient = trend.point
            if np.inf > trend.earlier_alpha > trend.alpha > alpha:
                reach = (trend.alpha - alpha) / (trend.earlier_alpha - trend.alpha)
                gradient = gradient + min(reach, 8) * (gradient - trend.earlier)
            priorities = np.maximum(priorities, entry_alphas(self.objective.penalty, gradient) / alpha)
            priorities[chosen] = 0
            wanted, room = np.flatnonzero(priorities > self._near), 96 + np.count_nonzero(chosen)
            if work and not work.explicit:
                room *= 4
            chosen[wanted[np.argpartition(-priorities[wanted], room)[:room]] if len(wanted) > room else wanted] = True
            chosen = self.penalty.whole_groups(chosen)
            if np.count_nonzero(chosen) > 0.7 * movable:
                chosen = self._movable
        variables = np.flatnonzero(chosen)
        if not work or not np.array_equal(variables, work.variables):
            self._work = work = WorkingSet(self.objective, variables, work)
        return work

    def _advance(self, work: WorkingSet, alphas: Floats, solved: newton.Solved) -> int:
        """Move to the last alpha before the first that fails on the whole of X. Gives the number that passed."""

        def widened(values: Floats) -> Floats:
            if len(values) == len(self._movable):
                return values.copy()
            whole = np.zeros(len(self._movable))
            whole[work.variables] = values
            return whole

        count = len(alphas)
        if screened := len(work.variables) < self._movable_count:
            inactive = self._movable.copy()
            inactive[work.variables] = False
            losses, gradients = work.evaluate_all(solved.points)
            passed, self._priorities = np.empty(count, bool), np.zeros(len(inactive))
            _check_inactive(self.objective.penalty, gradients, alphas, inactive, self._priorities, passed)
            self._priorities[work.variables[solved.points[-1] != 0]] = np.inf
            back = max(0, count - 4)
            earlier = WarmStart.at(alphas[back], gradients[back].copy()) if count > 1 else self._gradient_trend
            self._gradient_trend = earlier.then(alphas[-1], gradients[-1].copy())
            count = count if passed.all() else int(passed.argmin())
        if screened or not (solved.last and work.explicit):
            losses, gradients = (losses, gradients) if screened else work.evaluate(solved.points)
            inside = gradients.take(work.variables, axis=1) if screened else gradients
            solved.losses[:] = losses
            kkt_violations(work.penalty, alphas, solved.points, inside, solved.violations)
            last = max(count - 1, 0)
            known = Evaluation(solved.points[last], losses[last], gradients[last].copy())
        else:
            known = solved.last
        self.current = Evaluation(
            widened(known.point), known.loss, known.gradient if screened else widened(known.gradient)
        )
        if not screened:
            self._priorities[work.variables] = np.inf
        if not count:
            self.warm_start = WarmStart.at(alphas[0], self.current.point)
        for fit in range(max(0, count - 2), count):
            self.warm_start = self.warm_start.then(alphas[fit], widened(solved.points[fit]))
        return count
