"""The elastic net (Zou and Hastie, 2005), from the lasso to ridge."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

from riata.linear.arrays import Floats
from riata.linear.penalties.penalty import Penalty, descent_rate, violation_scale
from riata.linear.penalties.variables import Variables
from riata.linear.settings import Settings


class _Fields(NamedTuple):
    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats
    unit: Floats
    gradient_scale: float


class NetTerms(Penalty):
    """The elastic net's methods, for each penalty that starts from its fields."""

    l1: Floats
    l2: Floats

    def at_zero(self) -> ElasticNet:
        return ElasticNet(self.l1, self.l2, self.lower, self.upper, self.unit, self.gradient_scale)

    @property
    def ridge_weights(self) -> Floats:
        return self.l2

    def is_penalized(self, j: Any) -> Any:
        return self.l1[j] + self.l2[j] > 0

    def has_kink(self, j: Any) -> Any:
        return self.l1[j] > 0

    def value(self, alpha: float, point: Floats) -> float:
        total = 0.0
        for j in range(len(point)):
            total += self.l1[j] * abs(point[j]) + self.l2[j] * point[j] * point[j] / 2
        return alpha * total

    def prox(self, j: int, alpha: float, value: float, slope: float, curvature: float) -> float:
        """Soft thresholding."""
        free, threshold, total = curvature * value - slope, alpha * self.l1[j], curvature + alpha * self.l2[j]
        shrunk = max(free - threshold, 0.0) + min(free + threshold, 0.0)
        return min(max(shrunk / total, self.lower[j]), self.upper[j]) if total > 0 else value

    def coordinate_violation(self, j: int, alpha: float, value: float, slope: float) -> float:
        smooth = slope + alpha * self.l2[j] * value
        rate = descent_rate(value, smooth, alpha * self.l1[j], self.lower[j], self.upper[j])
        return abs(rate) / violation_scale(self.unit[j], alpha, self.gradient_scale)

    def entry_alpha(self, j: int, gradient: Floats) -> float:
        slope, kink = gradient[j], self.l1[j]
        rate = max(-slope * (self.upper[j] > 0), slope * (self.lower[j] < 0))
        return rate / kink if kink > 0 else 0.0


class ElasticNet(_Fields, NetTerms):
    """alpha Σ (l1 |b| + l2 b² / 2) within the bounds."""

    name = "lasso"

    @classmethod
    def of(cls, variables: Variables, settings: Settings, gradient_scale: float) -> Self:
        factors, ratios, lower, upper, unit = variables
        weights = factors * ratios
        l1, l2 = settings.l1_ratio * weights, (1 - settings.l1_ratio) * weights * ratios
        return cls(l1, l2, lower, upper, unit, gradient_scale)

    def as_weighted_l1(self, alpha: float, point: Floats, scratch: Floats) -> Self:
        return self
