"""Counts and rates: the loss is exp(η) - y η."""

from __future__ import annotations

from scipy.special import xlogy

from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.families.elementary import exp
from riata.linear.families.family import NoParameters
from riata.linear.families.log_link import LogLink

_NOT_COUNTS = "The poisson family needs counts or rates: y cannot be negative, or zero throughout."


class Poisson(LogLink, NoParameters):
    name = "poisson"
    needs_positive_total = True

    def check_values(self, y: Floats) -> None:
        if (y < 0).any():
            raise InputError(_NOT_COUNTS)

    def check_total(self, total: float) -> None:
        if not total > 0:
            raise InputError(_NOT_COUNTS)

    def typical_curvature(self, mean: float, variance: float) -> float:
        return mean

    def saturated_loss(self, y: Floats, weights: Floats) -> float:
        return float(weights @ (y - xlogy(y, y)))

    def loss_and_gradient(self, y: Floats, weights: Floats, predictor: Floats) -> float:
        loss = 0.0
        for i in range(len(y)):
            mean = exp(predictor[0, i])
            loss += weights[i] * (mean - y[i] * predictor[0, i])
            predictor[0, i] = weights[i] * (mean - y[i])
        return loss

    def curvature(self, y: Floats, weights: Floats, predictor: Floats, shared: Floats) -> None:
        for i in range(len(y)):
            predictor[0, i] = weights[i] * exp(predictor[0, i])
