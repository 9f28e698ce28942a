"""Guessing the next solution on a path from the last two."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.penalties.penalty import Penalty
from riata.runtime.compiling import brief
from riata.runtime.threads import parallel_map

_INTERLEAVE_ENTRIES = 30_000  # in a sweep


@brief
def _extrapolated(earlier: Floats, point: Floats, reach: float, lower: Floats, upper: Floats) -> Floats:
    guess = np.empty(len(point))
    for j in range(len(point)):
        value = point[j] + reach * (point[j] - earlier[j])
        guess[j] = min(max(value, lower[j]), upper[j]) if value * point[j] > 0 else 0.0
    return guess


class WarmStart(NamedTuple):
    """The last two solutions on a path."""

    earlier_alpha: float
    earlier: Floats
    alpha: float
    point: Floats

    @staticmethod
    def at(alpha: float, point: Floats) -> WarmStart:
        return WarmStart(alpha, point, alpha, point)

    def then(self, alpha: float, point: Floats) -> WarmStart:
        return WarmStart(self.alpha, self.point, alpha, point)

    def restricted(self, variables: Indices) -> WarmStart:
        return WarmStart(self.earlier_alpha, self.earlier[variables], self.alpha, self.point[variables])

    def guess(self, alpha: float, penalty: Penalty) -> Floats:
        """A straight line in log alpha, stopped at zero and at the bounds. A path that may jump is not extrapolated."""
        if not (penalty.convex and np.inf > self.earlier_alpha > self.alpha > alpha > self.alpha / 4):
            return self.point
        reach = min(math.log(self.alpha / alpha) / math.log(self.earlier_alpha / self.alpha), 16.0)
        return _extrapolated(self.earlier, self.point, reach, penalty.lower, penalty.upper)

    def along(self, alphas: Floats, penalty: Penalty, size: int, solve: Callable[[int, Floats], Floats | None]) -> None:
        """Call solve(fit, guess) for each alpha, until it gives no solution.

        Descent is serial, so where a sweep reads many entries the odd and even alphas are followed side by side.
        """
        chains = 2 if size > _INTERLEAVE_ENTRIES and len(alphas) > 3 and penalty.convex else 1

        def follow(first: int) -> None:
            warm_start = self
            for fit in range(first, len(alphas), chains):
                if (point := solve(fit, warm_start.guess(alphas[fit], penalty))) is None:
                    return
                warm_start = warm_start.then(alphas[fit], point)

        parallel_map(follow, range(chains))
