"""Numbers: the loss is (y - η)² / 2."""

from __future__ import annotations

from riata.linear.arrays import Floats
from riata.linear.families.family import Family, NoParameters


class Gaussian(Family, NoParameters):
    name = "gaussian"
    link_name = "identity"
    quadratic = True

    def mean(self, predictor: Floats, class_axis: int = -1) -> Floats:
        return predictor

    def link(self, mean: Floats) -> Floats:
        return mean

    def typical_curvature(self, mean: float, variance: float) -> float:
        return 1.0

    def loss_and_gradient(self, y: Floats, weights: Floats, predictor: Floats) -> float:
        loss = 0.0
        for i in range(len(y)):
            error = predictor[0, i] - y[i]
            loss += weights[i] * error * error / 2
            predictor[0, i] = weights[i] * error
        return loss

    def curvature(self, y: Floats, weights: Floats, predictor: Floats, shared: Floats) -> None:
        for i in range(len(y)):
            predictor[0, i] = weights[i]
