"""Following a path on working sets: solve a batch of alphas on a few columns, then check them all in one pass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.design.rows import Block
from riata.linear.design.sparse import SparseDesign
from riata.linear.design.sparse_kernels import LANES
from riata.linear.path.solution import Stretch
from riata.linear.penalties.elastic_net import Penalty, violations
from riata.linear.solvers import newton
from riata.linear.solvers.newton import Anchor
from riata.linear.solvers.quadratic import Trail
from riata.linear.solvers.working_set import Problem, WorkingSet
from riata.runtime.compiling import kernel, leaf

_BATCH = 16  # alphas at most
_BATCH_DEPTH = 0.5  # its last alpha over its first, at least
_NEAR = 0.9  # a variable joins the set if it is expected to come this close to entering
_BREACH = 4e-3
_STILL_NEAR = 0.85  # and after a failed check it stays if it came this close
_FEW = 160  # variables: no more than this are not worth screening


@leaf(forceinline=True)
def _entry(slope: float, rising: float, falling: float) -> float:
    return max(-slope * rising, slope * falling)


@kernel
def _survey(
    gradients: Floats, rising: Floats, falling: Floats, alphas: Floats, idle: Mask, keenness: Floats, passed: Mask
) -> None:
    """Pass the alphas at which no idle variable wants to enter, and record how keen each was at most."""
    for fit in range(len(alphas)):
        breaches, inverse = 0, 1 / alphas[fit]
        for j in range(len(idle)):
            ratio = _entry(gradients[fit, j], rising[j], falling[j]) * inverse
            keenness[j] = max(keenness[j], ratio)
            breaches += idle[j] & (ratio > 1 + 1e-8)
        passed[fit] = breaches == 0


def _reciprocals(penalty: Penalty) -> tuple[Floats, Floats]:
    inverse = np.divide(1, penalty.l1, out=np.zeros(len(penalty.l1)), where=penalty.l1 > 0)
    return inverse * (penalty.upper > 0), inverse * (penalty.lower < 0)


def entry_alphas(gradient: Floats, rising: Floats, falling: Floats) -> Floats:
    """Below which alpha each variable would leave zero, if the gradient stayed as it is."""
    return np.maximum(-gradient * rising, gradient * falling)


def largest_alpha(penalty: Penalty, null_gradient: Floats) -> float:
    return float(entry_alphas(null_gradient, *_reciprocals(penalty)).max())


class Walk:
    """Starts at the null model, which has the unpenalised variables alone."""

    def __init__(self, problem: Problem, start: Floats, optimal: bool) -> None:
        """`start` has the intercepts, and `optimal` says that they are at their optimum."""
        self.problem, penalty = problem, problem.penalty
        self._movable = penalty.lower < penalty.upper
        self._movable[problem.intercepts] = True
        self._kinkless = self._movable & (penalty.l1 == 0)
        self._movable_count = np.count_nonzero(self._movable)
        self._rising, self._falling = _reciprocals(penalty)
        self._work: WorkingSet | None = None
        # A sparse pass serves only so many alphas anyway, and costs less than descent on spare columns does.
        sparse = isinstance(problem.rows, Block) and isinstance(problem.rows.design, SparseDesign)
        self._batch, self._near = (LANES, 0.95) if sparse else (_BATCH, _NEAR)
        self.separating: Mask | None = None  # the variables that grow without limit
        self.jump(np.inf, start)
        self.null_loss = self.anchor.loss
        unpenalized = self._kinkless & (penalty.l2 == 0)
        if not optimal or np.count_nonzero(unpenalized) > problem.settings.outputs:
            point = np.zeros(len(start))
            point[unpenalized], self.separating = self.unpenalized_fit(np.flatnonzero(unpenalized), start[unpenalized])
            self.jump(np.inf, point)
        self.null_gradient = self.anchor.gradient
        self.trail = Trail.at(entry_alphas(self.null_gradient, self._rising, self._falling).max(), self.anchor.point)

    def jump(self, alpha: float, point: Floats) -> None:
        """Go on from this solution."""
        if len(point) <= _FEW:
            self._work = WorkingSet(self.problem, np.arange(len(point)))
            losses, gradients = self._work.evaluate(point[None])
        else:
            used = point != 0
            used[self.problem.intercepts] = True
            losses, gradients = WorkingSet(self.problem, np.flatnonzero(used)).evaluate_all(point[used][None])
        self.anchor, self.trail = Anchor(point, losses[0], gradients[0]), Trail.at(alpha, point)
        self._ahead = Trail.at(alpha, gradients[0])
        self._keenness = np.zeros(len(point))

    def unpenalized_fit(self, variables: Indices, start: Floats) -> tuple[Floats, Mask | None]:
        """Fit these variables with no penalty. Also gives those that grow without limit, if any do."""
        work = WorkingSet(self.problem, variables)
        losses, gradients = work.evaluate(start[None])
        anchor = Anchor(start, losses[0], gradients[0])
        solved = newton.solve(work, np.zeros(1), anchor, Trail.at(0, start), self.null_loss, 1e-11)
        if work.ran_out_of_patience:
            work = WorkingSet(self.problem, variables, work)
            solved = newton.solve(work, np.zeros(1), anchor, Trail.at(0, start), self.null_loss, 1e-11)
        return solved.points[0], self._separating(work, solved)

    def _separating(self, work: WorkingSet, solved: newton.Solved) -> Mask | None:
        """At a finite optimum Newton's steps vanish. If classes are separated, each moves some log odds by about 1."""
        if not solved.last or work.largest_change(step := solved.points[-1] - solved.last.point) < 0.1:
            return None
        step[np.isin(work.variables, self.problem.intercepts)] = 0
        separating = np.zeros(len(self._movable), bool)
        separating[work.variables[np.abs(step) > 0.01 * np.abs(step).max()]] = True
        return separating

    def along(self, alphas: Floats) -> Iterator[Stretch]:
        # A lone fit is polished, as that costs one more step.
        tol = max(self.problem.settings.tol * (1 if len(alphas) > 1 else 1e-4), 1e-13)
        stuck, reach = 0, 1
        while len(alphas):
            batch = alphas[: max(1, np.count_nonzero(alphas[: self._batch * reach] > _BATCH_DEPTH**reach * alphas[0]))]
            work = self._choose(batch[-1], stuck)
            before = self.anchor, self.trail
            anchor, trail = self.anchor.restricted(work.variables), self.trail.restricted(work.variables)
            solved = newton.solve(work, batch, anchor, trail, self.null_loss, tol if batch[0] else min(tol, 1e-11))
            if work.ran_out_of_patience:
                self._work = WorkingSet(self.problem, work.variables, work)
                continue
            if batch[0] == 0:
                self.separating = self._separating(work, solved)
            count = self._advance(work, batch, solved)
            if solved.breaches[:count].max(initial=0) > _BREACH and self._tighten():
                self.anchor, self.trail = before
                tol = max(tol / 100, 1e-13)
                continue
            stuck, alphas = 0 if count else stuck + 1, alphas[count:]
            # Where the curvature has settled and no column is left to find, longer batches spare passes.
            easy = work.explicit and solved.iterations.max() <= 3 and len(work.variables) >= self._movable_count
            reach = min(reach + 1, 3) if easy else 1
            if count:
                yield Stretch(work.variables, *solved[:4]).head(count)

    def _tighten(self) -> bool:
        """The check found the solver too hopeful. Ask for more, unless that has been tried."""
        settings = self.problem.settings
        if settings.tol < 1e-10 or settings.solver == "cd":
            return False
        self.problem, self._work = self.problem._replace(settings=replace(settings, tol=settings.tol / 100)), None
        return True

    def _choose(self, alpha: float, stuck: int) -> WorkingSet:
        chosen, movable, work = self._movable, self._movable_count, self._work
        if work and len(work.variables) == len(chosen):
            return work
        few = _FEW if isinstance(self.problem.rows, Block) else 10 * _FEW
        if alpha > 0 and movable > few:
            chosen = self._kinkless | (self.anchor.point != 0) | (self._keenness == np.inf)
            if stuck and work:
                # In the end all stay, so that the search cannot go round in circles.
                chosen[work.variables] |= (self._keenness[work.variables] > _STILL_NEAR) | (stuck > 8)
            ahead, keenness = self._ahead, self._keenness
            gradient = ahead.point
            if np.inf > ahead.earlier_alpha > ahead.alpha > alpha:
                reach = (ahead.alpha - alpha) / (ahead.earlier_alpha - ahead.alpha)
                gradient = gradient + min(reach, 8) * (gradient - ahead.earlier)
            keenness = np.maximum(keenness, entry_alphas(gradient, self._rising, self._falling) / alpha)
            keenness[chosen] = 0
            wanted, room = np.flatnonzero(keenness > self._near), 96 + np.count_nonzero(chosen)
            if work and not work.explicit:
                room *= 4
            chosen[wanted[np.argpartition(-keenness[wanted], room)[:room]] if len(wanted) > room else wanted] = True
            if np.count_nonzero(chosen) > 0.7 * movable:
                chosen = self._movable
        variables = np.flatnonzero(chosen)
        if not work or not np.array_equal(variables, work.variables):
            self._work = work = WorkingSet(self.problem, variables, work)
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
            idle = self._movable.copy()
            idle[work.variables] = False
            losses, gradients = work.evaluate_all(solved.points)
            passed, self._keenness = np.empty(count, bool), np.zeros(len(idle))
            _survey(gradients, self._rising, self._falling, alphas, idle, self._keenness, passed)
            self._keenness[work.variables[solved.points[-1] != 0]] = np.inf
            back = max(0, count - 4)
            earlier = Trail.at(alphas[back], gradients[back].copy()) if count > 1 else self._ahead
            self._ahead = earlier.then(alphas[-1], gradients[-1].copy())
            count = count if passed.all() else int(passed.argmin())
        if screened or not (solved.last and work.explicit):
            losses, gradients = (losses, gradients) if screened else work.evaluate(solved.points)
            inside = gradients.take(work.variables, axis=1) if screened else gradients
            solved.losses[:], solved.breaches[:] = losses, violations(work.penalty, alphas, solved.points, inside)
            last = max(count - 1, 0)
            known = Anchor(solved.points[last], losses[last], gradients[last].copy())
        else:
            known = solved.last
        self.anchor = Anchor(widened(known.point), known.loss, known.gradient if screened else widened(known.gradient))
        if not screened:
            self._keenness[work.variables] = np.inf
        if not count:
            self.trail = Trail.at(alphas[0], self.anchor.point)
        for fit in range(max(0, count - 2), count):
            self.trail = self.trail.then(alphas[fit], widened(solved.points[fit]))
        return count
