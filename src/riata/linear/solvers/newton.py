"""Proximal Newton steps (Lee, Sun and Saunders, 2014) for several alphas at once.

The alphas share each pass over the rows, and one Hessian, which each scales by the curvature that it has met.
"""

from __future__ import annotations

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.penalties.elastic_net import Penalty, cost, violation
from riata.linear.solvers import newton_work
from riata.linear.solvers.newton_work import Compact
from riata.linear.solvers.quadratic import Trail
from riata.linear.solvers.working_set import WorkingSet
from riata.runtime.compiling import brief, kernel, leaf

_ITERATIONS = 200
_SLOW = 0.3  # a step that leaves more than this share of the breach calls for a new Hessian
_CLOSE = 0.15  # a Hessian is kept while the predictor has moved by less than this, in root mean square
_TRUSTED = 0.1  # a longer step is not taken unchecked, as the Hessian does not see rows that are fitted well


class Anchor(NamedTuple):
    """A point at which the loss and its gradient are known."""

    point: Floats
    loss: float
    gradient: Floats

    def restricted(self, variables: Indices) -> Anchor:
        return Anchor(self.point[variables], self.loss, self.gradient[variables])


class Solved(NamedTuple):
    points: Floats
    losses: Floats
    breaches: Floats
    iterations: Floats
    last: Anchor | None  # one step short of the last point, if Newton steps were taken


class Iterates(NamedTuple):
    """The best point so far for each alpha."""

    alphas: Floats
    points: Floats
    gradients: Floats
    losses: Floats
    breaches: Floats
    scales: Floats
    progress: Floats  # the share of the breach that the last step left; infinity if it failed
    steps: Floats
    reaches: Floats  # how far a coefficient may move in the next step


class Limits(NamedTuple):
    breach: float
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
    """Keep the trials that lower the objective. Gives the middle alpha of those whose Hessian serves badly, or -1."""
    slow, count = np.empty(len(losses), np.int64), 0
    for k in range(len(losses)):
        fit, trial, bend = trials.pending[k], trials.points[k], trials.report[1, k]
        alpha, point, gradient = best.alphas[fit], best.points[fit], best.gradients[fit]
        if losses[k] + cost(penalty, alpha, trial) <= best.losses[fit] + cost(penalty, alpha, point) + limits.noise:
            secant, breach = 0.0, violation(penalty, alpha, trial, gradients[k])
            for j in range(len(point)):
                secant += (trial[j] - point[j]) * (gradients[k, j] - gradient[j])
                point[j], gradient[j] = trial[j], gradients[k, j]
            if bend > limits.noise:
                best.scales[fit] = min(max(secant / bend, 0.25), 4.0)
            best.progress[fit] = breach / best.breaches[fit] if breach > 0 else 0.0
            best.losses[fit], best.breaches[fit] = losses[k], breach
            best.reaches[fit] *= 4
        else:
            best.progress[fit] = np.inf
            best.scales[fit] *= 4
            # Where the loss is flat, no scale of the Hessian shortens the step.
            best.reaches[fit] = _distance(point, trial) / 4
        if best.progress[fit] > (_SLOW if best.breaches[fit] > limits.breach else 0.7):
            slow[count] = fit
            count += 1
    return slow[count // 2] if count else -1


@brief
def _settle(penalty: Penalty, best: Iterates, trials: Trials, limits: Limits, shrink: float, out: Floats) -> int:
    """Finish the alphas whose breach is small and whose next step gains next to nothing. Gives how many are left.

    `shrink` is the share of the breach that the step is expected to leave. The rest move to the front.
    """
    pending, steps, report = trials
    left = 0
    for k in range(len(pending)):
        fit = pending[k]
        alpha, scale, point = best.alphas[fit], best.scales[fit], best.points[fit]
        penalized = cost(penalty, alpha, point)
        gain = penalized - cost(penalty, alpha, steps[k]) - report[0, k] - scale * report[1, k] / 2
        small = gain * max(scale, 1.0) * shrink**2 <= limits.gain * max(best.losses[fit] + penalized, limits.floor)
        done = small and best.breaches[fit] * shrink <= limits.breach
        # The last step comes free, if this Hessian's steps have helped. At alpha 0 a long one shows separation.
        length = _distance(point, steps[k])
        stepped = done and (shrink < 1 or (best.progress[fit] <= _SLOW and (length < _TRUSTED or alpha == 0)))
        for j in range(len(point) if done else 0):
            if penalty.l1[j] + penalty.l2[j] == 0 and penalty.lower[j] < point[j] < penalty.upper[j]:
                # Unpenalised coefficients, above all the intercept, are held closer to their optimum.
                left_over = shrink * (max(best.progress[fit], 0.03) if stepped and shrink == 1 else 1.0)
                done &= abs(best.gradients[fit, j]) * left_over <= limits.level
        best.steps[fit] += 1
        for j in range(len(point)):
            out[fit, j] = steps[k, j] if stepped else point[j]
        if not done:
            share = best.reaches[fit] / length if length > best.reaches[fit] else 1.0
            pending[left], report[1, left] = fit, report[1, k] * share**2
            for j in range(len(point)):
                steps[left, j] = steps[k, j] if share == 1 else point[j] + share * (steps[k, j] - point[j])
            left += 1
    return left


def solve(work: WorkingSet, alphas: Floats, anchor: Anchor, trail: Trail, null_loss: float, tol: float) -> Solved:
    """Solve at each alpha on the working set, to a relative objective of `tol`."""
    if work.problem.settings.family.quadratic:
        quadratic = work.curvature(anchor.point)
        points, report = quadratic.follow(work.penalty, alphas, anchor.point, anchor.gradient, trail)
        return Solved(points, anchor.loss + report[0] + report[1] / 2, report[2], report[3], None)
    floor = 1e-3 * null_loss
    noise = 1e-11 * (anchor.loss + floor + 1e-2 * abs(work.problem.saturated_loss))
    limits = Limits(min(3e-3, 10 * tol**0.5), max(10 * tol, 1e-10) * work.penalty.steepest, tol, floor, noise)
    if work.explicit:
        quadratic = work.curvature(trail.guess(alphas[len(alphas) // 2], work.penalty), _CLOSE)
        points, report = quadratic.follow(work.penalty, alphas, anchor.point, anchor.gradient, trail)
        return _iterate(work, alphas, anchor, Trials(np.arange(len(alphas)), points, report), limits)
    return _one_by_one(work, alphas, anchor._replace(loss=np.inf), trail, limits)


def _one_by_one(work: WorkingSet, alphas: Floats, anchor: Anchor, trail: Trail, limits: Limits) -> Solved:
    """Curvature on the columns costs one sweep, so each alpha gets its own, starting from a guess."""
    parts: dict[int, Solved] = {}

    def solve(fit: int, guess: Floats) -> Floats | None:
        own, trial = copy(work), Trials(np.arange(1), guess[None].copy(), np.zeros((4, 1)))
        own.quadratic = None
        solved = _iterate(own, alphas[fit : fit + 1], anchor, trial, limits)
        parts[fit] = solved if fit == len(alphas) - 1 else solved._replace(last=None)
        if own.ran_out_of_patience:
            work.quadratic = own.quadratic
        return None if own.ran_out_of_patience else parts[fit].points[0]

    trail.along(alphas, work.penalty, work.scaled.lines.size, solve)
    solved = [parts[fit] for fit in sorted(parts)]
    points, losses, breaches, steps = (np.concatenate([part[field] for part in solved]) for field in range(4))
    return Solved(points, losses, breaches, steps, solved[-1].last)


def _iterate(work: WorkingSet, alphas: Floats, anchor: Anchor, trials: Trials, limits: Limits) -> Solved:
    count, rounds = len(alphas), min(_ITERATIONS, work.problem.settings.max_iter)
    measures = np.array([[anchor.loss], [np.inf], [1.0], [0.0], [0.0], [np.inf]]).repeat(count, 1)
    best = Iterates(alphas, anchor.point[None].repeat(count, 0), anchor.gradient[None].repeat(count, 0), *measures)
    compact = Compact.of(work) if work.explicit else None
    loop = _compiled_loop if compact else _loop
    solutions = loop(compact or work, work.penalty, best, trials, limits, work.explicit, rounds)
    last = Anchor(best.points[-1], best.losses[-1], best.gradients[-1])
    return Solved(solutions, best.losses, best.breaches, best.steps, last)


def _loop(
    work: Any, penalty: Penalty, best: Iterates, trials: Trials, limits: Limits, explicit: bool, rounds: int
) -> Floats:
    """An `explicit` problem comes with a Hessian."""
    solutions, problems = np.empty(best.points.shape), (best.alphas, best.scales, best.points, best.gradients)
    for turn in range(rounds):
        losses, gradients = newton_work.evaluate(work, trials.points)
        slow, pending = _accept(penalty, best, trials, losses, gradients, limits), trials.pending
        if len(solutions) == 1:
            # Separation shows only in true Newton steps. Otherwise a Hessian is kept for as long as it works well.
            working = best.progress[0] < _SLOW / 2 if turn else best.breaches[0] < 1
            failed = best.progress[0] == np.inf and (explicit or turn > 0)
            slow = -1 if failed or (explicit and best.alphas[0] > 0 and working) else 0
        # Among correlated columns a rough descent can stop at once. If it gained little, the next is exact.
        breach = best.breaches[0] if best.progress[0] < 0.7 else 0.0
        if slow >= 0:
            newton_work.renew(work, best.points, slow)
            for fit in range(len(solutions)):
                best.scales[fit] = 1.0 if best.progress[fit] < np.inf else best.scales[fit]
                best.progress[fit] = 0.0 if fit == slow else np.inf
        steps, report, shrink = newton_work.step(work, penalty, problems, pending, breach)
        left = _settle(penalty, best, Trials(pending, steps, report), limits, shrink if slow >= 0 else 1.0, solutions)
        if not left or newton_work.gave_up(work):
            break
        trials = Trials(pending[:left], steps[:left], report)
    return solutions


_compiled_loop = kernel(_loop)
