"""The exact solver of a penalised quadratic: an active-set method (Osborne, Presnell and Turlach, 2000).

With the signs of the active coefficients fixed the problem is linear, so correlation does not slow it. It works on an
elastic net. Another penalty is reweighted until that settles (Zou and Li, 2008).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.methods import inlined_method
from riata.linear.penalties.elastic_net import ElasticNet
from riata.linear.penalties.penalty import Penalty, as_weighted_l1, descent_rate, release, violation_scale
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

_EXACT = 1e-9  # a violation of this share of alpha is taken for none
_LIKE_SCALE = 1.25  # scales within this factor serve a Newton step about equally well
_REWEIGHTINGS = 1000
_NEAR_LIMIT = 0.03  # of a weight, as a share of alpha
_clear, _add, _remove, _solve, _add_products = map(
    inlined_method, ("clear", "admit", "remove", "solve", "add_products")
)


class ActiveSet(NamedTuple):
    gram: Floats
    factor: Any  # a `cholesky.Factor` of the Gram matrix, or one with the same methods
    factored_alpha: Floats  # one number: the alpha whose ridge is in the factor
    active: Mask
    signs: Floats
    queue: Indices
    work: Floats  # three vectors, two for a penalty's weights, and two for the gradient's forecast
    tolerance: float = _EXACT
    most_rounds: int = 1 << 30


def empty_set(gram: Floats, factor: Any) -> ActiveSet:
    size, queue = len(gram), np.empty(len(gram), np.int64)
    return ActiveSet(gram, factor, np.zeros(1), np.zeros(size, bool), np.zeros(size), queue, np.zeros((7, size)))


@leaf
def _admit(state: ActiveSet, penalty: ElasticNet, alpha: float, point: Floats, count: int, force_first: bool) -> None:
    """Add the queue's first variables. A doubtful one waits, unless it can leave or is the only way forward."""
    for k in range(count):
        j = state.queue[k]
        stoppable = alpha * penalty.l1[j] > 0 or penalty.upper[j] - penalty.lower[j] < np.inf
        state.active[j] = (point[j] != 0 and stoppable) or (force_first and k == 0)
    _add(state.factor, state.queue[:count], state.gram, penalty.l2, alpha, state.active)


@leaf
def _resume(state: ActiveSet, penalty: ElasticNet, alpha: float, point: Floats) -> None:
    """Make the active set that of `point`: the variables at neither a kink nor a bound."""
    l1, l2, lower, upper = penalty.l1, penalty.l2, penalty.lower, penalty.upper
    factor, active, free, size = state.factor, state.active, state.work[0], state.factor.size[0]
    leaving, ridged = 0, False
    for j in range(len(point)):
        free[j] = (lower[j] < point[j]) & (point[j] < upper[j]) & ((point[j] != 0) | (alpha * l1[j] == 0))
        state.signs[j] = (point[j] > 0) - (point[j] < 0)
        leaving += active[j] & (free[j] == 0)
        ridged |= l2[j] != 0
    rebuild = leaving > 8 + size // 16 or (ridged and abs(alpha - state.factored_alpha[0]) > 1e-14 * alpha)
    state.factored_alpha[0] = alpha
    if rebuild:
        _clear(factor)
    elif leaving:
        for k in range(size - 1, -1, -1):
            if not free[factor.members[k]]:
                _remove(factor, k)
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
def _descend(state: ActiveSet, penalty: ElasticNet, alpha: float, point: Floats, gradient: Floats) -> None:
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
        _solve(factor, steps)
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
                _remove(factor, k)
            else:
                point[j] += share * steps[k]
        left *= 1 - share
    moved, count = state.queue, 0
    for j in range(len(point)):
        moved[count], steps[count] = j, point[j] - before[j]
        count += point[j] != before[j]
    _add_products(factor, state.gram, moved[:count], steps, gradient)


@leaf
def _review(
    state: ActiveSet, penalty: ElasticNet, alpha: float, point: Floats, gradient: Floats, most: int
) -> tuple[int, float]:
    """Queue up to `most` inactive variables that would move, steepest first. Gives how many, and the violation."""
    l1, l2, lower, upper, unit, gradient_scale = penalty
    queue, rates, violations = state.queue, state.work[0], state.work[1]
    rounding = gradient_scale
    for j in range(len(point)):
        rates[j] = descent_rate(point[j], gradient[j] + alpha * l2[j] * point[j], alpha * l1[j], lower[j], upper[j])
        violations[j] = abs(rates[j]) / violation_scale(unit[j], alpha, gradient_scale)
        rounding += abs(point[j]) * state.gram[0, 0]
    count, worst = 0, 0.0
    for j in range(len(point)):
        worst = max(worst, violations[j])
        if violations[j] > state.tolerance and not state.active[j] and abs(rates[j]) > 1e-14 * rounding:
            queue[count] = j
            count += 1
    for k in range(min(count, most)):
        steepest = k
        for other in range(k + 1, count):
            # Near ties go to the earlier column, so that rounding does not choose between copies.
            ratio = abs(rates[queue[other]] / rates[queue[steepest]])
            if ratio > 1 + 1e-7 or (ratio > 1 - 1e-7 and queue[other] < queue[steepest]):
                steepest = other
        j = queue[steepest]
        queue[steepest], queue[k] = queue[k], j
        state.signs[j] = 1.0 if (point[j] if point[j] != 0 else rates[j]) > 0 else -1.0
    return min(count, most), worst


@leaf(inline="always")
def _minimize_net(
    state: ActiveSet, penalty: ElasticNet, alpha: float, point: Floats, gradient: Floats, forecast: Floats
) -> tuple[float, int]:
    """Those that would enter at the gradient's `forecast` are let in first, which mostly spares a round."""
    _resume(state, penalty, alpha, point)
    most, rounds, refinements = 16, 0, 0
    count, worst = _review(state, penalty, alpha, point, forecast, most)
    if count:
        _admit(state, penalty, alpha, point, count, False)
    while rounds < min(100 + 10 * len(point), state.most_rounds):
        rounds += 1
        size = state.factor.size[0]
        _descend(state, penalty, alpha, point, gradient)
        # Offer fewer at a time after many were dropped, as among near twins, and more after all have stayed.
        most = max(2, most // 2) if size - state.factor.size[0] > most // 2 else min(2 * most, 16 + size // 2)
        count, worst = _review(state, penalty, alpha, point, gradient, most)
        if count:
            _admit(state, penalty, alpha, point, count, True)
        elif worst <= state.tolerance or refinements == 3:
            break
        else:
            refinements += 1
    return worst, rounds


@leaf
def _minimize(
    state: ActiveSet, penalty: Penalty, alpha: float, scale: float, point: Floats, gradient: Floats, forecast: Floats
) -> tuple[float, int]:
    """`gradient` is already divided by the scale. Gives the violation and the number of rounds."""
    net, total, worst = as_weighted_l1(penalty, alpha, point, state.work[3]), 0, np.inf
    change = ratio = np.inf
    for turn in range(1, _REWEIGHTINGS):
        violation, rounds = _minimize_net(
            state, net, alpha / scale, point, gradient, forecast if turn == 1 else gradient
        )
        before, net = net.l1, as_weighted_l1(penalty, alpha, point, state.work[3 + turn % 2])
        earlier, earlier_ratio, change = change, ratio, 0.0
        for j in range(len(point)):
            if net.l1[j] != before[j]:
                change = max(change, abs(net.l1[j] - before[j]) / net.unit[j])
        total, worst = total + rounds, violation + change
        if not change > _EXACT:
            if not release(penalty, alpha, scale, point, gradient, state.gram, net.l1):
                break
            change = np.inf
        # Weights that are near their limit, and approach it at a steady ratio, are taken there (Aitken, 1926).
        ratio = change / earlier
        if abs(ratio - earlier_ratio) < 0.1 * (1 - ratio) and change < _NEAR_LIMIT * (1 - ratio):
            for j in range(len(point)):
                net.l1[j] = max(net.l1[j] + ratio / (1 - ratio) * (net.l1[j] - before[j]), 0.0)
            change = ratio = np.inf
    return worst, total


@leaf
def _suit_factor(state: ActiveSet, penalty: Any, problems: Subproblems, fit: int) -> None:
    """A Newton step's scale is a guess. With a ridge, one nearby may spare a new factor."""
    scale, ridged = problems.alphas[fit] / state.factored_alpha[0], False
    for weight in penalty.l2:
        ridged |= weight != 0
    if ridged and 1 / _LIKE_SCALE < scale / problems.scales[fit] < _LIKE_SCALE:
        problems.scales[fit] = scale


@kernel
def solve_each(state: ActiveSet, penalty: Penalty, problems: Subproblems, fits: Indices, out: Floats) -> Floats:
    """Solve these fits into `out`, and give their report."""
    report, gradient = np.empty((4, len(fits))), np.empty(out.shape[1])
    earlier, forecast, alphas = state.work[5], state.work[6], problems.alphas
    for k, fit in enumerate(fits):
        own = min(fit, len(problems.origins) - 1)
        if len(problems.origins) > 1:
            _suit_factor(state, penalty, problems, fit)
        start_fit(problems, own, k, out, gradient)
        alpha, scale, point = problems.alphas[fit], problems.scales[own], out[k]
        reach = 0.0
        if k > 1 and len(problems.origins) == 1 and alphas[fits[k - 2]] > alphas[fits[k - 1]]:
            reach = min((alphas[fits[k - 1]] - alpha) / (alphas[fits[k - 2]] - alphas[fits[k - 1]]), 2.0)
        for j in range(len(point)):
            forecast[j] = gradient[j] + reach * (gradient[j] - earlier[j]) if reach else gradient[j]
            earlier[j] = gradient[j]
        report[VIOLATION, k], report[ITERATIONS, k] = _minimize(state, penalty, alpha, scale, point, gradient, forecast)
        report[LINEAR, k], report[QUADRATIC, k] = step_terms(problems, own, point, gradient)
    return report
