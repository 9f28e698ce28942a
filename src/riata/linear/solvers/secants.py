"""Correcting Newton steps on a rough Hessian by the curvature that earlier steps have met (Nocedal, 1980)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.penalties.elastic_net import ElasticNet
from riata.linear.solvers.subproblems import LINEAR, QUADRATIC, Subproblems
from riata.runtime.compiling import kernel

_MEMORY = 8


class _Pairs(NamedTuple):
    """Pair number k is in row k modulo the memory."""

    steps: Floats
    changes: Floats  # of the smooth part's gradient
    curvatures: Floats
    shares: Floats  # from the first loop, for the second
    last: Floats  # the last point, and the smooth part's gradient there


class Secants:
    """For one alpha and an elastic net, which is smooth on the variables that keep their signs."""

    def __init__(self, size: int) -> None:
        (steps, changes), (curvatures, shares) = np.empty((2, _MEMORY, size)), np.empty((2, _MEMORY))
        self._pairs = _Pairs(steps, changes, curvatures, shares, np.zeros((2, size)))
        self._count = -1

    def step(self, penalty: Any, problems: Subproblems, solve: Callable[[Subproblems], Any]) -> tuple[Floats, Floats]:
        """The limited-memory BFGS step, with `solve` for the rough Hessian's part in it."""
        alpha, gradient, shifted = problems.alphas[0], problems.gradients[0], problems.gradients[:1].copy()
        self._count = _first_loop(self._pairs, self._count, penalty, alpha, problems.origins[0], shifted[0])
        points, report = solve(problems._replace(gradients=shifted))
        if not self._count:
            return points, report
        linear, fall = _second_loop(self._pairs, self._count, penalty, alpha, gradient, points[0])
        report[LINEAR], report[QUADRATIC] = linear, fall / problems.scales[0]
        return (points, report) if fall > 0 else solve(problems)


@kernel
def _first_loop(pairs: _Pairs, count: int, penalty: ElasticNet, alpha: float, point: Floats, gradient: Floats) -> int:
    """Note the step to this point, and take from the gradient what the pairs explain. Gives their new count."""
    steps, changes, curvatures, shares, last = pairs
    l1, row, curvature = penalty.l1, max(count, 0) % _MEMORY, 0.0
    free, rest = np.empty(len(point)), np.empty(len(point))
    for j in range(len(point)):
        smooth = gradient[j] + alpha * penalty.l2[j] * point[j]
        steps[row, j], changes[row, j] = point[j] - last[0, j], smooth - last[1, j]
        last[0, j], last[1, j] = point[j], smooth
        curvature += steps[row, j] * changes[row, j]
        free[j] = ((point[j] != 0) | (l1[j] == 0)) & (penalty.lower[j] < point[j]) & (point[j] < penalty.upper[j])
        rest[j] = smooth + alpha * l1[j] * ((point[j] > 0) - (point[j] < 0))
    curvatures[row], count = curvature, count + 1 if curvature > 0 else 0  # or else the last step failed
    for age in range(min(count, _MEMORY)):
        row, total = (count - 1 - age) % _MEMORY, 0.0
        for j in range(len(point)):
            total += steps[row, j] * rest[j] * free[j]
        share = shares[row] = total / curvatures[row]
        for j in range(len(point)):
            rest[j] -= share * changes[row, j]
            gradient[j] -= share * changes[row, j]
    return count


@kernel
def _second_loop(
    pairs: _Pairs, count: int, penalty: ElasticNet, alpha: float, gradient: Floats, target: Floats
) -> tuple[float, float]:
    """Correct the rough Hessian's target. Gives gradient·d, and the objective's fall to first order."""
    steps, changes, curvatures, shares, last = pairs
    point, move = last[0], np.empty(len(target))
    for j in range(len(point)):
        move[j] = target[j] - point[j]
    for number in range(max(0, count - _MEMORY), count):
        row, total = number % _MEMORY, 0.0
        for j in range(len(point)):
            total += changes[row, j] * move[j]
        share = shares[row] + total / curvatures[row]
        for j in range(len(point)):
            move[j] -= share * steps[row, j]
    linear = fall = 0.0
    for j in range(len(point)):
        value = point[j] + move[j]
        keeps_sign = value * target[j] > 0 or penalty.l1[j] == 0
        target[j] = min(max(value if keeps_sign else 0.0, penalty.lower[j]), penalty.upper[j])
        linear += gradient[j] * (target[j] - point[j])
        fall -= last[1, j] * (target[j] - point[j]) + alpha * penalty.l1[j] * (abs(target[j]) - abs(point[j]))
    return linear, fall
