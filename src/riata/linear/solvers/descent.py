"""Cyclic coordinate descent (Friedman, Hastie and Tibshirani, 2010).

Every few sweeps it extrapolates from its last iterates (Bertrand and Massias, 2021). The quadratic term is one of
the `hessians`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.penalties.penalty import Penalty, has_kink, penalty_value
from riata.linear.solvers import cholesky
from riata.linear.solvers.cholesky import Factor
from riata.linear.solvers.hessians import move, quadratic_form
from riata.linear.solvers.sweeps import Blocks, Task, by_group, by_variable
from riata.runtime.compiling import inner, kernel, leaf

_MEMORY = 5  # sweeps between extrapolations
_QUICK = 20  # sweeps


@leaf
def _shift(hessian: Any, point: Floats, target: Floats, effect: Floats) -> None:
    for j in range(len(point)):
        if target[j] != point[j]:
            move(hessian, j, target[j] - point[j], effect)
            point[j] = target[j]


@inner
def _terms(hessian: Any, origin: Floats, gradient: Floats, point: Floats, effect: Floats) -> tuple[float, float]:
    step, linear = np.empty(len(point)), 0.0
    for j in range(len(point)):
        step[j] = point[j] - origin[j]
        linear += step[j] * gradient[j]
    return linear, quadratic_form(hessian, step, effect)


@inner
def _extrapolate(penalty: Penalty, history: Floats, factor: Factor, out: Floats) -> None:
    """Anderson's mix of the last iterates, kept to the signs and bounds of the latest."""
    products, mix = np.empty(_MEMORY), np.empty(_MEMORY)
    factor.size[0] = 0
    for a in range(_MEMORY):
        for b in range(a + 1):
            total = 0.0
            for j in range(len(out)):
                total += (history[a + 1, j] - history[a, j]) * (history[b + 1, j] - history[b, j])
            products[b] = total
        cholesky.append(factor, a, products, 1e-10 * products[a] + 1e-300, cholesky.ALWAYS)
        mix[a] = 1.0
    cholesky.solve(factor, mix)
    total = 0.0
    for a in range(_MEMORY):
        total += mix[a]
    for j in range(len(out)):
        latest = value = history[_MEMORY, j]
        for a in range(_MEMORY - 1):
            value += mix[a] / total * (history[a + 1, j] - latest)
        if has_kink(penalty, j) and not value * latest > 0:
            value = 0.0
        out[j] = min(max(value, penalty.lower[j]), penalty.upper[j]) if np.isfinite(value) else latest


@kernel
def descend(
    hessian: Any, penalty: Penalty, task: Task, factor: Factor, blocks: Blocks | None, point: Floats, effect: Floats
) -> tuple[float, float, float, int]:
    """Start at `point`, with `effect` zeroed, and leave the solution there. `blocks` are for a group penalty.

    Gives a column of a report, in which the iterations are sweeps.
    """
    alpha, origin, gradient = task.alpha, task.origin, task.gradient
    history, mixed = np.empty((_MEMORY + 1, len(point))), np.empty(len(point))
    for j in range(len(point)):
        history[0, j], point[j] = point[j], origin[j]
    _shift(hessian, point, history[0], effect)
    sweeps, worst = 0, np.inf
    while sweeps < task.sweeps:
        # The slower it converges, the larger the error that a given violation hides.
        tolerance = max(task.tolerance * min(1.0, _QUICK / (sweeps + 1)) ** 2, min(task.tolerance, 1e-7))
        everything = sweeps % _MEMORY == 0 or worst <= 2 * tolerance
        if blocks is None:
            worst = by_variable(hessian, penalty, task, point, effect, everything)
        else:
            worst = by_group(hessian, penalty, task, point, effect, blocks, tolerance / 4, everything)
        sweeps += 1
        if everything and worst <= tolerance:
            break
        age = (sweeps - 1) % _MEMORY + 1
        for j in range(len(point)):
            history[age, j] = point[j]
        if age == _MEMORY:
            linear, quadratic = _terms(hessian, origin, gradient, point, effect)
            before = linear + task.scale * quadratic / 2 + penalty_value(penalty, alpha, point)
            _extrapolate(penalty, history, factor, mixed)
            _shift(hessian, point, mixed, effect)
            linear, quadratic = _terms(hessian, origin, gradient, point, effect)
            after = linear + task.scale * quadratic / 2 + penalty_value(penalty, alpha, point)
            if not after <= before + 1e-14 * abs(before):
                _shift(hessian, point, history[_MEMORY], effect)
            for j in range(len(point)):
                history[0, j] = point[j]
    linear, quadratic = _terms(hessian, origin, gradient, point, effect)
    return linear, quadratic, worst, sweeps


def mixing_factor() -> Factor:
    return cholesky.empty_factor(_MEMORY)
