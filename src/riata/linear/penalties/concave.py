"""MCP (Zhang, 2010) and SCAD (Fan and Li, 2001), mixed with a ridge as in Breheny and Huang (2011).

Both start as the lasso, and their slope then falls in a straight line to 0, which it reaches at gamma times alpha.
"""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.penalties.elastic_net import ElasticNet, NetTerms
from riata.linear.penalties.penalty import Gammas, descent_rate, violation_scale
from riata.linear.penalties.variables import Variables
from riata.linear.settings import Settings
from riata.runtime.compiling import leaf

_NEARLY = 0.8


class _Fields(NamedTuple):
    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats
    unit: Floats
    gradient_scale: float
    plateau: Floats  # the slope stays at alpha l1 while |b| is below alpha times this
    concavity: Floats  # and then falls at this rate
    nearly: float  # a variable at zero may jump once its slope is this share of alpha l1


class FoldedConcave(_Fields, NetTerms):
    """Its subclasses only fill in the fields, so that they share their kernels."""

    convex = False
    level_until: ClassVar[float]  # the plateau, on the penalised scale and for a slope of 1

    @classmethod
    def of(cls, variables: Variables, settings: Settings, gradient_scale: float) -> Any:
        assert cls.gammas
        net, squares = ElasticNet.of(variables, settings, gradient_scale), variables.ratios**2
        gamma = settings.gamma or cls.gammas.default
        nearly = 1.0 if settings.family.quadratic else _NEARLY
        return FoldedConcave(*net, cls.level_until * net.l1 / squares, squares / (gamma - cls.level_until), nearly)

    def value(self, alpha: float, point: Floats) -> float:
        total = 0.0
        for j in range(len(point)):
            kink, bend = alpha * self.l1[j], alpha * self.plateau[j]
            size = min(abs(point[j]), bend + kink / self.concavity[j])
            total += (
                kink * size + (alpha * self.l2[j] * point[j] ** 2 - self.concavity[j] * max(size - bend, 0) ** 2) / 2
            )
        return total

    def prox(self, j: int, alpha: float, value: float, slope: float, curvature: float) -> float:
        """Firm thresholding. Where the sum is not convex, a step on the penalty's tangent, or a jump if that gains."""
        free, total = curvature * value - slope, curvature + alpha * self.l2[j]
        if not total > 0:
            return value
        if total > self.concavity[j]:
            size = max(abs(free) - alpha * self.l1[j], 0.0) / total
            bend = alpha * self.plateau[j]
            if size > bend:
                size = min(bend + (size - bend) * total / (total - self.concavity[j]), abs(free) / total)
        elif _jump_gain(self, j, alpha, value, slope, curvature) > 0:
            size = abs(free) / total
        else:
            size = max(abs(free) - _slope(self, j, alpha, value), 0.0) / total
        return min(max(np.copysign(size, free) + 0.0, self.lower[j]), self.upper[j])

    def coordinate_violation(self, j: int, alpha: float, value: float, slope: float) -> float:
        smooth = slope + alpha * self.l2[j] * value
        rate = descent_rate(value, smooth, _slope(self, j, alpha, value), self.lower[j], self.upper[j])
        return abs(rate) / violation_scale(self.unit[j], alpha, self.gradient_scale)

    def entry_alpha(self, j: int, gradient: Floats) -> float:
        rate = max(-gradient[j] * (self.upper[j] > 0), gradient[j] * (self.lower[j] < 0))
        return rate / (self.nearly * self.l1[j]) if self.l1[j] > 0 else 0.0

    def as_weighted_l1(self, alpha: float, point: Floats, scratch: Floats) -> ElasticNet:
        for j in range(len(point)):
            scratch[j] = _slope(self, j, alpha, point[j]) / alpha
        return ElasticNet(scratch, self.l2, self.lower, self.upper, self.unit, self.gradient_scale)

    def release(self, alpha: float, scale: float, point: Floats, gradient: Floats, gram: Floats, l1: Floats) -> bool:
        best, most = -1, 0.0
        for j in range(len(point)):
            gain = _jump_gain(self, j, alpha, point[j], scale * gradient[j], scale * gram[j, j])
            if gain > most:
                best, most = j, gain
        if best >= 0:
            l1[best] = 0.0
        return best >= 0


@leaf(forceinline=True)
def _slope(penalty: FoldedConcave, j: int, alpha: float, value: float) -> float:
    beyond = max(abs(value) - alpha * penalty.plateau[j], 0.0)
    return max(alpha * penalty.l1[j] - penalty.concavity[j] * beyond, 0.0)


@leaf(forceinline=True)
def _jump_gain(penalty: FoldedConcave, j: int, alpha: float, value: float, slope: float, curvature: float) -> float:
    """What a variable that is still shrunk, or nearly in use, would gain at its optimum where the penalty is level."""
    total, kink, concavity = curvature + alpha * penalty.l2[j], _slope(penalty, j, alpha, value), penalty.concavity[j]
    if (value == 0 and abs(slope) <= penalty.nearly * kink) or kink == 0 or not 0 < total <= concavity:
        return 0.0
    step = -(slope + alpha * penalty.l2[j] * value) / total
    straight = max(alpha * penalty.plateau[j] - abs(value), 0.0)
    outward = step * np.sign(value) if value else abs(step)
    far = outward > straight + kink / concavity and penalty.lower[j] <= value + step <= penalty.upper[j]
    return total * step**2 / 2 - kink * (straight + kink / concavity / 2) if far else 0.0


class MinimaxConcave(FoldedConcave):
    name = "mcp"
    gammas = Gammas(above=1, default=3.0)
    level_until = 0.0


class SmoothlyClipped(FoldedConcave):
    name = "scad"
    gammas = Gammas(above=2, default=3.7)
    level_until = 1.0
