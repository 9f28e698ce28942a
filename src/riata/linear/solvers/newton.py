"""Proximal Newton steps (Lee, Sun and Saunders, 2014) for several alphas at once.

The alphas share each pass over the rows, and one Hessian, which each scales by the curvature that it has met.
"""

from __future__ import annotations

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.methods import method
from riata.linear.penalties.penalty import Penalty, is_penalized, kkt_violation, penalty_value
from riata.linear.solvers.compiled_set import CompiledWorkingSet
from riata.linear.solvers.subproblems import ITERATIONS, LINEAR, QUADRATIC, VIOLATION, Subproblems
from riata.linear.solvers.warm_start import WarmStart
from riata.linear.solvers.working_set import WorkingSet
from riata.runtime.compiling import brief, inner, kernel, leaf

_ITERATIONS = 200
_SLOW = 0.3  # a step that leaves more than this share of the violation calls for a new Hessian
_CLOSE = 0.15  # a Hessian is kept while the predictor has moved by less than this, in root mean square
_TRUSTED = 0.1  # a longer step is not taken unchecked, as the Hessian does not see rows that are fitted well
_NONE = -1  # in place of a fit
_evaluate, _renew_hessian, _step, _gave_up = map(method, ("evaluate", "renew_hessian", "step", "gave_up"))
_keeps_hessian = method("keeps_hessian")


class Evaluation(NamedTuple):
    """A point at which the loss and its gradient are known."""

    point: Floats
    loss: float
    gradient: Floats

    def restricted(self, variables: Indices) -> Evaluation:
        return Evaluation(self.point[variables], self.loss, self.gradient[variables])


class Solved(NamedTuple):
    points: Floats
    losses: Floats
    violations: Floats
    iterations: Floats
    last: Evaluation | None  # one step short of the last point, if Newton steps were taken


class Iterates(NamedTuple):
    """The best point so far for each alpha."""

    alphas: Floats
    points: Floats
    gradients: Floats
    losses: Floats
    violations: Floats
    scales: Floats
    progress: Floats  # the share of the violation that the last step left; infinity if it failed
    steps: Floats
    reaches: Floats  # how far a coefficient may move in the next step

    @staticmethod
    def at(alphas: Floats, origin: Evaluation) -> Iterates:
        count = len(alphas)
        measures = np.array([[origin.loss], [np.inf], [1.0], [0.0], [0.0], [np.inf]]).repeat(count, 1)
        return Iterates(alphas, origin.point[None].repeat(count, 0), origin.gradient[None].repeat(count, 0), *measures)

    def solved(self, solutions: Floats) -> Solved:
        last = Evaluation(self.points[-1], self.losses[-1], self.gradients[-1])
        return Solved(solutions, self.losses, self.violations, self.steps, last)


class Limits(NamedTuple):
    violation: float
    level: float  # the slope left for an unpenalised coefficient
    gain: float  # relative to the objective
    floor: float  # the smallest objective that `gain` is taken relative to
    noise: float  # in the objective


class Trials(NamedTuple):
    """The points proposed for the alphas that are not yet solved."""

    pending: Indices
    points: Floats
    report: Floats  # from the quadratic that proposed them


@leaf
def _distance(point: Floats, other: Floats) -> float:
    largest = 0.0
    for j in range(len(point)):
        largest = max(largest, abs(other[j] - point[j]))
    return largest


@brief
def _accept(penalty: Penalty, best: Iterates, trials: Trials, losses: Floats, gradients: Floats, limits: Limits) -> int:
    """Keep the trials that lower the objective. Gives the middle alpha of those whose Hessian serves badly."""
    slow, count = np.empty(len(losses), np.int64), 0
    for k in range(len(losses)):
        fit, trial, quadratic_form = trials.pending[k], trials.points[k], trials.report[QUADRATIC, k]
        alpha, point, gradient = best.alphas[fit], best.points[fit], best.gradients[fit]
        if (
            losses[k] + penalty_value(penalty, alpha, trial)
            <= best.losses[fit] + penalty_value(penalty, alpha, point) + limits.noise
        ):
            secant, violation = 0.0, kkt_violation(penalty, alpha, trial, gradients[k])
            for j in range(len(point)):
                secant += (trial[j] - point[j]) * (gradients[k, j] - gradient[j])
                point[j], gradient[j] = trial[j], gradients[k, j]
            if quadratic_form > limits.noise:
                best.scales[fit] = min(max(secant / quadratic_form, 0.25), 4.0)
            best.progress[fit] = violation / best.violations[fit] if violation > 0 else 0.0
            best.losses[fit], best.violations[fit] = losses[k], violation
            best.reaches[fit] *= 4
        else:
            best.progress[fit] = np.inf
            best.scales[fit] *= 4
            # Where the loss is flat, no scale of the Hessian shortens the step.
            best.reaches[fit] = _distance(point, trial) / 4
        if best.progress[fit] > (_SLOW if best.violations[fit] > limits.violation else 0.7):
            slow[count] = fit
            count += 1
    return slow[count // 2] if count else _NONE


@brief
def _settle(penalty: Penalty, best: Iterates, trials: Trials, limits: Limits, shrink: float, out: Floats) -> int:
    """Finish the alphas whose violation is small and whose next step gains next to nothing. Gives how many are left.

    `shrink` is the share of the violation that the step is expected to leave. The rest move to the front.
    """
    pending, steps, report = trials
    left = 0
    for k in range(len(pending)):
        fit = pending[k]
        alpha, scale, point = best.alphas[fit], best.scales[fit], best.points[fit]
        penalized = penalty_value(penalty, alpha, point)
        gain = (
            penalized - penalty_value(penalty, alpha, steps[k]) - report[LINEAR, k] - scale * report[QUADRATIC, k] / 2
        )
        small = gain * max(scale, 1.0) * shrink**2 <= limits.gain * max(best.losses[fit] + penalized, limits.floor)
        done = small and best.violations[fit] * shrink <= limits.violation
        # The last step comes free, if this Hessian's steps have helped. At alpha 0 a long one shows separation.
        length = _distance(point, steps[k])
        helped, trusted = best.progress[fit] <= _SLOW, length < _TRUSTED or alpha == 0
        stepped = done and (shrink < 1 or (helped and trusted))
        for j in range(len(point) if done else 0):
            if not is_penalized(penalty, j) and penalty.lower[j] < point[j] < penalty.upper[j]:
                # Unpenalised coefficients, above all the intercept, are held closer to their optimum.
                left_over = shrink * (max(best.progress[fit], 0.03) if stepped and shrink == 1 else 1.0)
                done &= abs(best.gradients[fit, j]) * left_over <= limits.level
        best.steps[fit] += 1
        for j in range(len(point)):
            out[fit, j] = steps[k, j] if stepped else point[j]
        if not done:
            share = best.reaches[fit] / length if length > best.reaches[fit] else 1.0
            pending[left], report[QUADRATIC, left] = fit, report[QUADRATIC, k] * share**2
            for j in range(len(point)):
                steps[left, j] = steps[k, j] if share == 1 else point[j] + share * (steps[k, j] - point[j])
            left += 1
    return left


def solve(
    work: WorkingSet, alphas: Floats, origin: Evaluation, warm_start: WarmStart, null_loss: float, tol: float
) -> Solved:
    """Solve at each alpha on the working set, to a relative objective of `tol`."""
    if work.objective.settings.family.quadratic:
        quadratic = work.curvature(origin.point)
        points, report = quadratic.follow(work.penalty, alphas, origin.point, origin.gradient, warm_start)
        losses = origin.loss + report[LINEAR] + report[QUADRATIC] / 2
        return Solved(points, losses, report[VIOLATION], report[ITERATIONS], None)
    limits = _limits(work, origin, null_loss, tol)
    if not work.explicit:
        return _one_by_one(work, alphas, origin._replace(loss=np.inf), warm_start, limits)
    if work.penalty.convex:
        return _together(work, alphas, origin, warm_start, limits)
    # A quadratic from further back on the path might lead to another local optimum.
    parts = []
    for fit in range(len(alphas)):
        parts.append(_together(work, alphas[fit : fit + 1], origin, WarmStart.at(np.inf, origin.point), limits))
        origin = parts[-1].last or origin
    return _joined(parts)


def refine(
    work: WorkingSet, alphas: Floats, guesses: Floats, origin: Evaluation, null_loss: float, tol: float
) -> Solved:
    """As `solve`, from a close guess for each alpha, on a set that has its Hessians already."""
    best = Iterates.at(alphas, origin._replace(loss=np.inf))
    trials = Trials(np.arange(len(alphas)), guesses, np.zeros((4, len(alphas))))
    limits = _limits(work, origin, null_loss, tol)
    return best.solved(_loop(work, work.penalty, best, trials, limits, True, _rounds(work)))


def _limits(work: WorkingSet, origin: Evaluation, null_loss: float, tol: float) -> Limits:
    floor = max(1e-3 * null_loss, 1e-12 * abs(work.objective.saturated_loss))
    noise = 1e-11 * (origin.loss + floor + 1e-2 * abs(work.objective.saturated_loss))
    return Limits(min(3e-3, 10 * tol**0.5), max(10 * tol, 1e-10) * work.penalty.gradient_scale, tol, floor, noise)


def _together(work: WorkingSet, alphas: Floats, origin: Evaluation, warm_start: WarmStart, limits: Limits) -> Solved:
    """The first trials solve one quadratic, with the origin's gradient and the Hessian halfway along."""
    middle = warm_start.guess(alphas[len(alphas) // 2], work.penalty)
    renew, best = not work.is_curved_near(middle, _CLOSE), Iterates.at(alphas, origin)
    if compiled := CompiledWorkingSet.of(work):
        return best.solved(
            _compiled_loop(compiled, work.penalty, best, middle[None][: int(renew)], limits, _rounds(work))
        )
    quadratic = work.curvature(middle) if renew else work.quadratic
    assert quadratic
    points, report = quadratic.follow(work.penalty, alphas, origin.point, origin.gradient, warm_start)
    trials = Trials(np.arange(len(alphas)), points, report)
    return best.solved(_loop(work, work.penalty, best, trials, limits, True, _rounds(work)))


def _joined(parts: list[Solved]) -> Solved:
    points, losses, violations, steps = (np.concatenate([part[field] for part in parts]) for field in range(4))
    return Solved(points, losses, violations, steps, parts[-1].last)


def _one_by_one(work: WorkingSet, alphas: Floats, origin: Evaluation, warm_start: WarmStart, limits: Limits) -> Solved:
    """Each alpha starts from a guess, and gets its own curvature, which on the columns costs one sweep."""
    parts: dict[int, Solved] = {}

    def solve(fit: int, guess: Floats) -> Floats | None:
        own, trial = copy(work), Trials(np.arange(1), guess[None].copy(), np.zeros((4, 1)))
        own.quadratic = None
        best = Iterates.at(alphas[fit : fit + 1], origin)
        solved = best.solved(_loop(own, own.penalty, best, trial, limits, False, _rounds(own)))
        parts[fit] = solved if fit == len(alphas) - 1 else solved._replace(last=None)
        if own.gave_up():
            work.quadratic = own.quadratic
        return None if own.gave_up() else parts[fit].points[0]

    middle = warm_start.guess(alphas[len(alphas) // 2], work.penalty)
    warm_start.along(alphas, work.penalty, work.prepare_descent(middle), solve)
    return _joined([parts[fit] for fit in sorted(parts)])


def _rounds(work: WorkingSet) -> int:
    return min(_ITERATIONS, work.objective.settings.max_iter)


def _loop(
    work: Any, penalty: Penalty, best: Iterates, trials: Trials, limits: Limits, explicit: bool, rounds: int
) -> Floats:
    """Runs in Python on a `WorkingSet`, or compiled on a `CompiledWorkingSet`. An `explicit` set has a Hessian."""
    solutions = np.empty(best.points.shape)
    problems = Subproblems(best.alphas, best.scales, best.points, best.gradients)
    for turn in range(rounds):
        losses, gradients = _evaluate(work, trials.points)
        slow, pending = _accept(penalty, best, trials, losses, gradients, limits), trials.pending
        if len(solutions) == 1:
            # Separation shows only in true Newton steps. Otherwise a Hessian is kept for as long as it works well.
            working = best.progress[0] < _SLOW / 2 if turn else best.violations[0] < 1
            failed = best.progress[0] == np.inf and (explicit or turn > 0)
            reusable = explicit and best.alphas[0] > 0 and working
            slow = _NONE if failed or reusable else 0
        # Among correlated columns a rough descent can stop at once. If it gained little, the next is exact.
        violation = best.violations[0] if best.progress[0] < 0.7 else 0.0
        renewed = slow != _NONE and not _keeps_hessian(work, best.points, slow)
        if renewed:
            _renew_hessian(work, best.points, slow)
            for fit in range(len(solutions)):
                best.scales[fit] = 1.0 if best.progress[fit] < np.inf else best.scales[fit]
                best.progress[fit] = 0.0 if fit == slow else np.inf
        steps, report, shrink = _step(work, penalty, problems, pending, violation)
        left = _settle(penalty, best, Trials(pending, steps, report), limits, shrink if renewed else 1.0, solutions)
        if not left or _gave_up(work):
            break
        trials = Trials(pending[:left], steps[:left], report)
    return solutions


_inlined_loop = inner(inline="always")(_loop)


@kernel
def _compiled_loop(
    work: Any, penalty: Penalty, best: Iterates, curve_at: Floats, limits: Limits, rounds: int
) -> Floats:
    """`_together` on a `CompiledWorkingSet`. `curve_at` has the point for a new Hessian, or none."""
    for fit in range(len(curve_at)):
        _renew_hessian(work, curve_at, fit)
    fits = np.empty(len(best.alphas), np.int64)
    for fit in range(len(fits)):
        fits[fit] = fit
    shared = Subproblems(best.alphas, best.scales, best.points[:1], best.gradients[:1])
    points, report, _ = _step(work, penalty, shared, fits, np.inf)
    return _inlined_loop(work, penalty, best, Trials(fits, points, report), limits, True, rounds)
