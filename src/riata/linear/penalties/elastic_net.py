"""The elastic net's penalty and bounds on standardised coefficients, and how far a point is from optimal."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.runtime.compiling import brief, leaf


class Penalty(NamedTuple):
    """alpha * sum(l1 |b| + l2 b² / 2) within the bounds. A variable whose bounds are both 0 is left out."""

    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats
    unit: Floats  # a slope of alpha * unit is what the user's scale calls alpha
    steepest: float  # the targets' standard deviation, which bounds every slope at the null model

    def restricted(self, variables: Indices) -> Penalty:
        return Penalty(*(array[variables] for array in self[:5]), self.steepest)  # type: ignore[call-arg,arg-type]


@leaf(forceinline=True)
def yardstick(unit: float, alpha: float, steepest: float) -> float:
    """What a slope is measured against: alpha, kept within the range of slopes that can occur and be told from 0."""
    return min(max(alpha * unit, 1e-7 * steepest), steepest)


@leaf(forceinline=True)
def pull(value: float, slope: float, kink: float, lower: float, upper: float) -> float:
    """How fast the objective falls as the value moves: positive upward, negative downward, 0 at the optimum.

    `slope` belongs to the smooth part, and `kink` multiplies |value|.
    """
    rising = -slope - (kink if value >= 0 else -kink) if value < upper else 0.0
    falling = slope - (kink if value <= 0 else -kink) if value > lower else 0.0
    return max(rising, 0.0) - max(falling, 0.0)


@leaf
def violation(penalty: Penalty, alpha: float, point: Floats, gradient: Floats) -> float:
    """The largest breach of the optimality (Karush-Kuhn-Tucker) conditions, as a share of alpha."""
    l1, l2, lower, upper, unit, steepest = penalty
    worst = 0.0
    for j in range(len(point)):
        breach = pull(point[j], gradient[j] + alpha * l2[j] * point[j], alpha * l1[j], lower[j], upper[j])
        worst = max(worst, abs(breach) / yardstick(unit[j], alpha, steepest))
    return worst


@leaf
def cost(penalty: Penalty, alpha: float, point: Floats) -> float:
    total = 0.0
    for j in range(len(point)):
        total += penalty.l1[j] * abs(point[j]) + penalty.l2[j] * point[j] * point[j] / 2
    return alpha * total


@brief
def violations(penalty: Penalty, alphas: Floats, points: Floats, gradients: Floats) -> Floats:
    worst = np.empty(len(alphas))
    for fit in range(len(alphas)):
        worst[fit] = violation(penalty, alphas[fit], points[fit], gradients[fit])
    return worst
