"""Numbers: the loss is (y - η)² / 2."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.families.family import Family, NoParameters


class _SquaredError(Family):
    name = "gaussian"
    link_name = "identity"
    quadratic = True

    def mean(self, predictor: Floats, class_axis: int = -1) -> Floats:
        return predictor

    def link(self, mean: Floats) -> Floats:
        return mean

    def typical_curvature(self, mean: float, variance: float) -> float:
        return 1.0


class Gaussian(_SquaredError, NoParameters):
    def for_targets(self, shape: tuple[int, ...]) -> Family:
        return MultiGaussian(shape[0]) if shape and shape[0] > 1 else self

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


class _Tasks(NamedTuple):
    tasks: int


class MultiGaussian(_SquaredError, _Tasks):
    """The sum over several targets. y is rows × tasks."""

    def outputs(self, classes: int) -> int:
        return self.tasks

    def targets(self, y: Floats, outputs: int) -> Floats:
        return np.ascontiguousarray(y.T)

    def loss_and_gradient(self, y: Floats, weights: Floats, predictor: Floats) -> float:
        loss = 0.0
        for task in range(self.tasks):
            for i in range(len(y)):
                error = predictor[task, i] - y[i, task]
                loss += weights[i] * error * error / 2
                predictor[task, i] = weights[i] * error
        return loss

    def curvature(self, y: Floats, weights: Floats, predictor: Floats, shared: Floats) -> None:
        for task in range(self.tasks):
            for i in range(len(y)):
                predictor[task, i] = weights[i]
