"""Amounts whose variance is proportional to a power of their mean, with the log link (Jørgensen, 1987).

With μ = exp(η), the loss is μ^(2 - power) / (2 - power) - y μ^(1 - power) / (1 - power), where μ^0 / 0 stands for η.
Power 1 is Poisson, 2 is gamma and 3 is inverse Gaussian. Between 1 and 2, y is a sum of a Poisson number of gamma
amounts, so it can be exactly 0. Above 2 the loss is not convex, and a fit is a stationary point.
"""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.families.elementary import exp
from riata.linear.families.log_link import LogLink

_NEGLIGIBLE = 1e-8  # an exponent that is taken for 0, as dividing by it would cost more digits than that does


class _Power(NamedTuple):
    power: float = 1.5


class Tweedie(LogLink, _Power):
    name = "tweedie"
    needs_positive_total = True

    def __new__(cls, power: Any = 1.5) -> Any:
        if not (isinstance(power, Real) and 1 <= float(power) < np.inf):
            raise InputError(f"power must be one number, at least 1; got {power!r}. For power 0 use family='gaussian'.")
        return _Power.__new__(cls, float(power))

    def check_values(self, y: Floats) -> None:
        least = y.min(initial=np.inf)
        if least < 0:
            raise InputError(f"The {self.name} family needs amounts: y cannot be negative, but has {least:g}.")
        if least == 0 and self.power > 2 - _NEGLIGIBLE:
            raise InputError(
                f"y has zeros, which the {self.name} family with power {self.power:g} cannot fit. "
                "Use family='tweedie' with a power between 1 and 2."
            )

    def check_total(self, total: float) -> None:
        if not total > 0:
            raise InputError(f"The {self.name} family needs amounts: y cannot be zero throughout.")

    def typical_curvature(self, mean: float, variance: float) -> float:
        return mean ** (2 - self.power) if mean > 0 else 0.0

    def gradient_scale(self, mean: float, residual: float) -> float:
        return residual / mean * mean ** (2 - self.power) if mean > 0 else 0.0

    def saturated_loss(self, y: Floats, weights: Floats) -> float:
        positive = y > 0  # the loss of a zero falls to 0 with the mean
        y, weights = y[positive], weights[positive]

        def integral(exponent: float) -> Floats:
            return np.log(y) if abs(exponent) < _NEGLIGIBLE else y**exponent / exponent

        return float(weights @ (integral(2 - self.power) - y * integral(1 - self.power)))

    def loss_and_gradient(self, y: Floats, weights: Floats, predictor: Floats) -> float:
        upper, lower, loss = 2 - self.power, 1 - self.power, 0.0
        for i in range(len(y)):
            log_mean = predictor[0, i]
            expected, observed = exp(upper * log_mean), y[i] * exp(lower * log_mean)
            first = log_mean if abs(upper) < _NEGLIGIBLE else expected * (1 / upper)
            second = y[i] * log_mean if abs(lower) < _NEGLIGIBLE else observed * (1 / lower)
            loss += weights[i] * (first - second)
            predictor[0, i] = weights[i] * (expected - observed)
        return loss

    def curvature(self, y: Floats, weights: Floats, predictor: Floats, shared: Floats) -> None:
        """Above power 2 it can be negative, and is raised to just above 0. Fisher scoring converges far more slowly."""
        upper, lower = 2 - self.power, 1 - self.power
        for i in range(len(y)):
            expected, observed = exp(upper * predictor[0, i]), y[i] * exp(lower * predictor[0, i])
            predictor[0, i] = weights[i] * max(upper * expected - lower * observed, -0.01 * upper * expected)


class Gamma(Tweedie):
    """Positive amounts with a constant coefficient of variation: the loss is y / μ + log μ."""

    name = "gamma"

    def __new__(cls, power: float = 2.0) -> Any:
        if power != 2:
            raise InputError(f"The gamma family has power 2. For power {power!r} use family='tweedie'.")
        return super().__new__(cls, power)
