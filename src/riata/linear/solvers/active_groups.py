"""The exact solver of a quadratic under a group penalty.

Away from zero a group's norm is smooth, so Newton's method serves the active groups, however correlated they are.
Between its steps a sweep lets groups in and out. The Cholesky factor follows them, but keeps the penalty's curvature
from when each came in, until that has cost as many further rounds as a new factor would.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.penalties.group_lasso import GroupLasso, group_entry_alpha, group_norm
from riata.linear.penalties.penalty import kkt_violation, penalty_value
from riata.linear.settings import Settings
from riata.linear.solvers import cholesky, sweeps
from riata.linear.solvers.cholesky import Factor
from riata.linear.solvers.hessians import Gram, move
from riata.linear.solvers.subproblems import (
    ITERATIONS,
    LINEAR,
    QUADRATIC,
    VIOLATION,
    Subproblems,
    start_fit,
    step_terms,
)
from riata.runtime.compiling import kernel, leaf

_DAMPING = 1e-11  # of the diagonal. Along a dependency the step is then long, and ends where some group is zero
_GOOD = 0.03  # the share of the violation that a round leaves with a new factor
_ROUNDS_PER_FACTOR = 1 / 70  # for each active variable
_INEXACT = 0.01  # the share of the violation that may be left, if the quadratic only stands in for the loss
_STAGE, _ROUGH = 2.0, 0.05  # one stage's alpha over the next one's, and the violation that it may leave
_STALLED = 5  # rounds that gain nothing


class ActiveGroups(NamedTuple):
    hessian: Gram
    factor: Factor  # left empty by whoever changes the Hessian
    active: Mask
    blocks: sweeps.Blocks
    slow_rounds: Floats  # one number, since the factor was new
    work: Floats  # five vectors, and one of zeros
    tolerance: float
    inexact: float
    most_rounds: int

    @staticmethod
    def empty(hessian: Gram, penalty: GroupLasso, settings: Settings) -> ActiveGroups:
        size, exact = len(hessian.diagonal), settings.family.quadratic
        limits = max(10 * settings.tol * exact, 1e-10), 0.0 if exact else _INEXACT, min(settings.max_iter, 1000)
        memory = np.zeros(size, bool), sweeps.Blocks.empty(penalty), np.zeros(1), np.zeros((6, size))
        return ActiveGroups(hessian, cholesky.empty_factor(size), *memory, *limits)


@leaf(forceinline=True)
def _is_smooth(penalty: GroupLasso, group: int, point: Floats) -> bool:
    j = penalty.members[penalty.starts[group]]
    inside = penalty.lower[j] < point[j] < penalty.upper[j]
    return inside and (penalty.l1[j] == 0 or group_norm(penalty, group, point) > 0)


@leaf
def _drop(state: ActiveGroups) -> None:
    """Take what is no longer active out of the factor."""
    for k in range(state.factor.size[0] - 1, -1, -1):
        if not state.active[state.factor.members[k]]:
            cholesky.remove(state.factor, k)


@leaf
def _follow_groups(state: ActiveGroups, penalty: GroupLasso, alpha: float, point: Floats) -> None:
    """Make the factor that of the groups at which the penalty is smooth."""
    factor, active, l1, members, starts = state.factor, state.active, penalty.l1, penalty.members, penalty.starts
    upper, leaving, damping = factor.upper, 0, _DAMPING
    for group in range(len(starts) - 1):
        if active[members[starts[group]]] and not _is_smooth(penalty, group, point):
            for k in range(starts[group], starts[group + 1]):
                active[members[k]] = False
                leaving += 1
    if state.slow_rounds[0] + leaving / 4 > max(_ROUNDS_PER_FACTOR * factor.size[0], 0.9):
        factor.size[0], state.slow_rounds[0] = 0, 0.0
    _drop(state)
    size = end = factor.size[0]
    for group in range(len(starts) - 1):
        if (size == 0 or not active[members[starts[group]]]) and _is_smooth(penalty, group, point):
            for k in range(starts[group], starts[group + 1]):
                factor.members[end], active[members[k]] = members[k], True
                end += 1
    while end > size and damping < 1e4:
        cholesky.gather(factor, end - size, state.hessian.matrix)
        place = size
        for group in range(len(starts) - 1):
            count = starts[group + 1] - starts[group]
            if place == end or factor.members[place] != np.int64(members[starts[group]]):
                continue
            norm = group_norm(penalty, group, point)
            for a in range(place, place + count):
                j = factor.members[a]
                upper[a, a] += alpha * penalty.l2[j] + damping * (upper[a, a] + 1e-10)
                if count > 1:
                    upper[a, a] += alpha / norm * l1[j] ** 2 * (1 + 1e-3 * damping)
                    bend = alpha / norm * (l1[j] ** 2 * point[j] / norm) / norm
                    for b in range(a, place + count):
                        upper[a, b] -= bend * l1[factor.members[b]] ** 2 * point[factor.members[b]]
            place += count
        if cholesky.eliminate(factor, end - size):
            factor.size[0] = end
            break
        damping *= 1000


@leaf
def _newton_target(state: ActiveGroups, penalty: GroupLasso, alpha: float, point: Floats, gradient: Floats) -> None:
    """Leave in work[0] the optimum of the active groups' model, dropping each that reaches zero or a bound first."""
    factor, l1, members, starts = state.factor, penalty.l1, penalty.members, penalty.starts
    target, directions, steps, moves = state.work[0], state.work[1], state.work[2], state.work[3]
    for group in range(len(starts) - 1):
        norm = group_norm(penalty, group, point)
        for k in range(starts[group], starts[group + 1]):
            j = members[k]
            target[j], directions[j] = point[j], l1[j] ** 2 * point[j] / norm if norm > 0 else 0.0
    left = 1.0
    while True:
        for k in range(factor.size[0]):
            i = factor.members[k]
            steps[k] = -left * (gradient[i] + alpha * (penalty.l2[i] * point[i] + directions[i]))
        cholesky.solve(factor, steps)
        for i in range(len(point)):
            moves[i] = 0.0
        for k in range(factor.size[0]):
            moves[factor.members[k]] = steps[k]
        share, stopped, end = 1.0, -1, 0.0
        for group in range(len(starts) - 1):
            radius = growth = 0.0
            for k in range(starts[group], starts[group + 1]):
                radius += directions[members[k]] * target[members[k]]
                growth += directions[members[k]] * moves[members[k]]
            if growth < 0 and radius < -share * growth:
                share, stopped, end = max(radius, 0.0) / -growth, group, 0.0
            j = members[starts[group]]
            bound = penalty.upper[j] if moves[j] > 0 else penalty.lower[j]
            if abs(bound - target[j]) < share * abs(moves[j]):
                share, stopped, end = abs((bound - target[j]) / moves[j]), group, bound
        for i in range(len(point)):
            target[i] += share * moves[i]
        if stopped < 0:
            return
        for k in range(starts[stopped], starts[stopped + 1]):
            target[members[k]], state.active[members[k]] = end, False
        _drop(state)
        left *= 1 - share


@leaf
def _search_line(state: ActiveGroups, penalty: GroupLasso, alpha: float, point: Floats, gradient: Floats) -> bool:
    """Go toward work[0] as far as lowers the objective. Says whether it fell by more than rounding."""
    target, trial, effect = state.work[0], state.work[1], state.work[2:3]
    for j in range(len(point)):
        effect[0, j] = 0.0
    for j in range(len(point)):
        if target[j] != point[j]:
            move(state.hessian, j, target[j] - point[j], effect)
    linear = quadratic = 0.0
    for j in range(len(point)):
        linear += (target[j] - point[j]) * gradient[j]
        quadratic += (target[j] - point[j]) * effect[0, j]
    before, share = penalty_value(penalty, alpha, point), 1.0
    for _ in range(30):
        for j in range(len(point)):
            trial[j] = target[j] if share == 1 else point[j] + share * (target[j] - point[j])
        gain = before - penalty_value(penalty, alpha, trial) - share * (linear + share * quadratic / 2)
        if gain >= -1e-14 * before:
            for j in range(len(point)):
                point[j] = trial[j]
                gradient[j] += share * effect[0, j]
            return gain > 1e-14 * before
        share /= 2
    return False


@leaf(inline="always")
def _minimize(
    state: ActiveGroups, penalty: GroupLasso, alpha: float, point: Floats, tolerance: float
) -> tuple[float, int]:
    """The gradient is in work[4], where the sweeps keep it as their effect. Gives the violation and the rounds."""
    gradient, zeros = state.work[4], state.work[5]
    least = worst = kkt_violation(penalty, alpha, point, gradient)
    tolerance, rounds, stalled = max(tolerance, state.inexact * min(worst, 1.0)), 0, 0
    task = sweeps.Task(alpha, 1.0, zeros, zeros, tolerance, 1)
    while worst > tolerance and rounds < state.most_rounds and stalled < _STALLED:
        rounds, before = rounds + 1, worst
        _follow_groups(state, penalty, alpha, point)
        _newton_target(state, penalty, alpha, point, gradient)
        gained = _search_line(state, penalty, alpha, point, gradient)
        sweeps.by_group(
            state.hessian, penalty, task, point, state.work[4:5], state.blocks, max(tolerance, worst / 100) / 4, True
        )
        worst = kkt_violation(penalty, alpha, point, gradient)
        state.slow_rounds[0] += rounds > 1 and worst > max(_GOOD * before, tolerance)
        stalled, least = 0 if gained or worst < least else stalled + 1, min(least, worst)
    return worst, rounds


@leaf
def _next_entry(penalty: GroupLasso, point: Floats, gradient: Floats) -> float:
    """The largest alpha at which a group would leave zero."""
    largest = 0.0
    for group in range(len(penalty.starts) - 1):
        entry = group_entry_alpha(penalty, group, gradient)
        if largest < entry < np.inf and group_norm(penalty, group, point) == 0:
            largest = entry
    return largest


@kernel
def solve_each(state: ActiveGroups, penalty: GroupLasso, problems: Subproblems, fits: Indices, out: Floats) -> Floats:
    """As `active_set.solve_each`, for alphas above 0."""
    report, gradient = np.empty((4, len(fits))), state.work[4]
    if state.factor.size[0] == 0:
        sweeps.decompose(state.hessian, penalty, state.blocks, np.zeros((1, len(gradient))))
    tolerance = state.tolerance if len(fits) > 1 else max(state.tolerance / 1000, 1e-10)  # a lone fit is polished
    for k, fit in enumerate(fits):
        own = min(fit, len(problems.origins) - 1)
        start_fit(problems, own, k, out, gradient)
        alpha, scale, point = problems.alphas[fit], problems.scales[own], out[k]
        # From far away a sweep would let in many groups too many, so alpha comes down in stages.
        alpha, stage, report[ITERATIONS, k] = alpha / scale, _next_entry(penalty, point, gradient), 0
        while True:
            stage = max(stage / _STAGE, alpha)
            violation, rounds = _minimize(state, penalty, stage, point, tolerance if stage == alpha else _ROUGH)
            report[VIOLATION, k], report[ITERATIONS, k] = violation, report[ITERATIONS, k] + rounds
            if not stage > alpha:
                break
        report[LINEAR, k], report[QUADRATIC, k] = step_terms(problems, own, point, gradient)
    return report
