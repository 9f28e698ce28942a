"""The exact solver of a penalised quadratic: an active-set method (Osborne, Presnell and Turlach, 2000).

With the signs of the active coefficients fixed the problem is linear, so correlation does not slow it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.penalties.elastic_net import Penalty, pull, yardstick
from riata.linear.solvers import cholesky
from riata.linear.solvers.cholesky import Factor
from riata.runtime.compiling import kernel, leaf

_EXACT = 1e-9  # a breach of this share of alpha is taken for none
Problems = tuple[Floats, Floats, Floats, Floats]  # alphas, scales, anchors and slopes


class ActiveSet(NamedTuple):
    gram: Floats
    factor: Factor
    factored_alpha: Floats  # one number: the alpha whose ridge is in the factor
    active: Mask
    signs: Floats
    queue: Indices
    work: Floats  # three vectors


def empty_set(gram: Floats) -> ActiveSet:
    size = len(gram)
    factor, queue = cholesky.empty_factor(size), np.empty(size, np.int64)
    return ActiveSet(gram, factor, np.zeros(1), np.zeros(size, bool), np.zeros(size), queue, np.zeros((3, size)))


@leaf
def _admit(state: ActiveSet, penalty: Penalty, alpha: float, point: Floats, count: int, force_first: bool) -> None:
    """Add the queue's first variables. A doubtful one waits, unless it can leave or is the only way forward."""
    queue, gram, added = state.queue, state.gram, 0
    if count >= 6:
        added = cholesky.append_block(state.factor, queue[:count], gram, penalty.l2, alpha)
    for k in range(count):
        j = queue[k]
        stoppable = alpha * penalty.l1[j] > 0 or penalty.upper[j] - penalty.lower[j] < np.inf
        force = (point[j] != 0 and stoppable) or (force_first and k == 0)
        when = cholesky.ALWAYS if force else cholesky.IF_CLEARLY_INDEPENDENT
        ridge = alpha * penalty.l2[j] + cholesky.DAMPING * gram[j, j]
        state.active[j] = k < added or cholesky.append(state.factor, j, gram[j], ridge, when)


@leaf
def _resume(state: ActiveSet, penalty: Penalty, alpha: float, point: Floats) -> None:
    """Make the active set that of `point`: the variables at neither a kink nor a bound."""
    l1, l2, lower, upper = penalty.l1, penalty.l2, penalty.lower, penalty.upper
    factor, active, free, size = state.factor, state.active, state.work[0], state.factor.size[0]
    leaving, ridged = 0, False
    for j in range(len(point)):
        free[j] = (lower[j] < point[j]) & (point[j] < upper[j]) & ((point[j] != 0) | (alpha * l1[j] == 0))
        state.signs[j] = (point[j] > 0) - (point[j] < 0)
        leaving += active[j] & (free[j] == 0)
        ridged |= l2[j] != 0
    rebuild = leaving > 8 + size // 16 or (ridged and alpha != state.factored_alpha[0])
    state.factored_alpha[0] = alpha
    if rebuild:
        factor.size[0] = 0
    elif leaving:
        for k in range(size - 1, -1, -1):
            if not free[factor.members[k]]:
                cholesky.remove(factor, k)
    count = 0
    for j in range(len(point)):
        active[j] &= free[j] != 0 and not rebuild
        if free[j] and not active[j]:
            state.queue[count] = j
            count += 1
    if count:
        _admit(state, penalty, alpha, point, count, False)


@leaf(forceinline=True)
def _limit(step: float, sign: float, kinked: bool, lower: float, upper: float) -> float:
    """Where a coefficient that moves by `step` must stop."""
    return 0.0 if kinked and sign * step < 0 else (upper if step > 0 else lower)


@leaf
def _descend(state: ActiveSet, penalty: Penalty, alpha: float, point: Floats, gradient: Floats) -> None:
    """Move to the optimum over the active variables, dropping each that reaches zero or a bound on the way."""
    l1, l2, lower, upper = penalty.l1, penalty.l2, penalty.lower, penalty.upper
    factor, members, signs = state.factor, state.factor.members, state.signs
    slopes, steps, before = state.work[0], state.work[1], state.work[2]
    for j in range(len(point)):
        before[j] = point[j]
        slopes[j] = -gradient[j] - alpha * (l2[j] * point[j] + l1[j] * signs[j])
    share, left = 0.0, 1.0
    while share < 1:
        size = factor.size[0]
        for k in range(size):
            steps[k] = left * slopes[members[k]]
        cholesky.solve(factor, steps)
        share = 1.0
        for k in range(size):
            j = members[k]
            room = abs(_limit(steps[k], signs[j], alpha * l1[j] > 0, lower[j], upper[j]) - point[j])
            if room < share * abs(steps[k]):
                share = room / abs(steps[k])
        for k in range(size - 1, -1, -1):
            j = members[k]
            limit = _limit(steps[k], signs[j], alpha * l1[j] > 0, lower[j], upper[j])
            if steps[k] != 0 and abs(limit - point[j]) <= share * abs(steps[k]) * (1 + 1e-12):
                point[j], state.active[j] = limit, False
                cholesky.remove(factor, k)
            else:
                point[j] += share * steps[k]
        left *= 1 - share
    gram = state.gram
    for j in range(len(point)):
        move = point[j] - before[j]
        if move != 0:
            for i in range(len(point)):
                gradient[i] += move * gram[j, i]


@leaf
def _review(
    state: ActiveSet, penalty: Penalty, alpha: float, point: Floats, gradient: Floats, most: int
) -> tuple[int, float]:
    """Queue up to `most` idle variables that want to move, keenest first. Gives their number and the worst breach."""
    l1, l2, lower, upper, unit, steepest = penalty
    queue, pulls, breaches = state.queue, state.work[0], state.work[1]
    rounding = steepest
    for j in range(len(point)):
        pulls[j] = pull(point[j], gradient[j] + alpha * l2[j] * point[j], alpha * l1[j], lower[j], upper[j])
        breaches[j] = abs(pulls[j]) / yardstick(unit[j], alpha, steepest)
        rounding += abs(point[j]) * state.gram[0, 0]
    count, worst = 0, 0.0
    for j in range(len(point)):
        worst = max(worst, breaches[j])
        if breaches[j] > _EXACT and not state.active[j] and abs(pulls[j]) > 1e-14 * rounding:
            queue[count] = j
            count += 1
    for k in range(min(count, most)):
        keenest = k
        for other in range(k + 1, count):
            # Near ties go to the earlier column, so that rounding does not choose between copies.
            ratio = abs(pulls[queue[other]] / pulls[queue[keenest]])
            if ratio > 1 + 1e-7 or (ratio > 1 - 1e-7 and queue[other] < queue[keenest]):
                keenest = other
        j = queue[keenest]
        queue[keenest], queue[k] = queue[k], j
        state.signs[j] = 1.0 if (point[j] if point[j] != 0 else pulls[j]) > 0 else -1.0
    return min(count, most), worst


@leaf
def _minimize(state: ActiveSet, penalty: Penalty, alpha: float, point: Floats, gradient: Floats) -> tuple[float, int]:
    _resume(state, penalty, alpha, point)
    most, rounds, refinements, worst = 16, 0, 0, np.inf
    while rounds < 100 + 10 * len(point):
        rounds += 1
        size = state.factor.size[0]
        _descend(state, penalty, alpha, point, gradient)
        # Offer fewer at a time after many were dropped, as among near twins, and more after all have stayed.
        most = max(2, most // 2) if size - state.factor.size[0] > most // 2 else min(2 * most, 16 + size // 2)
        count, worst = _review(state, penalty, alpha, point, gradient, most)
        if count:
            _admit(state, penalty, alpha, point, count, True)
        elif worst <= _EXACT or refinements == 3:
            break
        else:
            refinements += 1
    return worst, rounds


@kernel
def solve_each(state: ActiveSet, penalty: Penalty, problems: Problems, fits: Indices, out: Floats) -> Floats:
    """For each of these fits, minimise slope·d + scale dᵀ gram d / 2 + the penalty at anchor + d.

    With one anchor for all alphas, each starts from the solution before it.
    Gives slope·d, dᵀ gram d, the breach and the number of rounds.
    """
    alphas, scales, anchors, slopes = problems
    report, gradient = np.empty((4, len(fits))), np.empty(out.shape[1])
    for k, fit in enumerate(fits):
        own, fresh = min(fit, len(anchors) - 1), k == 0 or len(anchors) > 1
        point, anchor, slope, scale = out[k], anchors[own], slopes[own], scales[own]
        for j in range(len(point)):
            point[j] = anchor[j] if fresh else out[k - 1, j]
            gradient[j] = slope[j] / scale if fresh else gradient[j]
        report[2, k], report[3, k] = _minimize(state, penalty, alphas[fit] / scale, point, gradient)
        along = bend = 0.0
        for j in range(len(point)):
            along += (point[j] - anchor[j]) * slope[j]
            bend += (point[j] - anchor[j]) * (gradient[j] - slope[j] / scale)
        report[0, k], report[1, k] = along, bend
    return report
