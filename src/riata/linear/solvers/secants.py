"""Correcting Newton steps on a rough Hessian by the curvature that earlier steps have met (Nocedal, 1980)."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.solvers.subproblems import LINEAR, QUADRATIC, Subproblems

_MEMORY = 8


class Secants:
    """For one alpha and an elastic net, which is smooth on the variables that keep their signs."""

    def __init__(self) -> None:
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._last: tuple[Floats, Floats] | None = None

    def step(self, penalty: Any, problems: Subproblems, solve: Callable[[Subproblems], Any]) -> tuple[Floats, Floats]:
        """The limited-memory BFGS step, with `solve` for the rough Hessian's part in it."""
        alpha, point, gradient = problems.alphas[0], problems.origins[0].copy(), problems.gradients[0]
        smooth = gradient + alpha * penalty.l2 * point
        self._remember(point, smooth)
        if not self._pairs:
            return solve(problems)
        free = ((point != 0) | (penalty.l1 == 0)) & (penalty.lower < point) & (point < penalty.upper)
        slopes = (smooth + alpha * penalty.l1 * np.sign(point)) * free
        rest, shares = slopes.copy(), []
        for step, change, curvature in reversed(self._pairs):
            shares.append(step @ (rest * free) / curvature)
            rest -= shares[-1] * change
        (target,), report = solve(problems._replace(gradients=(gradient + rest - slopes)[None]))
        move = target - point
        for (step, change, curvature), share in zip(self._pairs, reversed(shares), strict=True):
            move -= (share + change @ move / curvature) * step
        keeps_sign = ((point + move) * target > 0) | (penalty.l1 == 0)
        target = np.clip((point + move) * keeps_sign + 0.0, penalty.lower, penalty.upper)
        fall = -smooth @ (target - point) - alpha * penalty.l1 @ (abs(target) - abs(point))
        report[LINEAR], report[QUADRATIC] = gradient @ (target - point), fall / problems.scales[0]
        return (target[None], report) if fall > 0 else solve(problems)

    def _remember(self, point: Floats, slopes: Floats) -> None:
        if self._last:
            step, change = point - self._last[0], slopes - self._last[1]
            if (curvature := float(step @ change)) > 0:
                self._pairs.append((step, change, curvature))
            else:  # the last step failed
                self._pairs.clear()
        self._last = point, slopes
