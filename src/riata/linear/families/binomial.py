"""Two classes, coded 0 and 1: the loss is log(1 + exp(η)) - y η."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, log_expit

from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.families.elementary import exp, log1p
from riata.linear.families.family import Family, NoParameters


class Binomial(Family, NoParameters):
    name = "binomial"
    link_name = "logit"
    has_classes = True

    def outputs(self, classes: int) -> int:
        if classes > 2:
            raise InputError(f"y has {classes} classes. Use family='multinomial' for more than two.")
        return 1

    def mean(self, predictor: Floats, class_axis: int = -1) -> Floats:
        return expit(predictor)

    def link(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, 1e-12)) - np.log(np.maximum(1 - mean, 1e-12))

    def predict(self, scores: Floats) -> Floats:
        return expit(scores * (-1, 1))

    def log_probabilities(self, scores: Floats) -> Floats:
        return log_expit(scores * (-1, 1))

    def typical_curvature(self, mean: float, variance: float) -> float:
        return variance

    def loss_and_gradient(self, y: Floats, weights: Floats, predictor: Floats) -> float:
        loss = 0.0
        for i in range(len(y)):
            # Working from the margin keeps the tiny residuals of well-classified rows exact.
            sign = 1 - 2 * y[i]
            margin = sign * predictor[0, i]
            odds = exp(-abs(margin))
            loss += weights[i] * (max(margin, 0.0) + log1p(odds))
            predictor[0, i] = weights[i] * sign * (1.0 if margin > 0 else odds) / (1 + odds)
        return loss

    def curvature(self, y: Floats, weights: Floats, predictor: Floats, shared: Floats) -> None:
        for i in range(len(y)):
            odds = exp(-abs(predictor[0, i]))
            predictor[0, i] = weights[i] * odds / (1 + odds) ** 2
