"""Classes coded from 0, with a predictor each: the loss is log Σ_k exp(η_k) - η_y."""

from __future__ import annotations

import numpy as np
from scipy.special import log_softmax, softmax

from riata.linear.arrays import Floats
from riata.linear.families.elementary import exp, log
from riata.linear.families.family import Family, NoParameters


class Multinomial(Family, NoParameters):
    """Adding one number to every class's predictor changes nothing, so intercepts are relative to the last class."""

    name = "multinomial"
    link_name = "softmax"
    has_classes = True

    def outputs(self, classes: int) -> int:
        return classes

    def mean(self, predictor: Floats, class_axis: int = -1) -> Floats:
        return softmax(predictor, axis=class_axis)

    def link(self, mean: Floats) -> Floats:
        logarithm = np.log(np.maximum(mean, 1e-12))
        return logarithm - logarithm[-1]

    def predict(self, scores: Floats) -> Floats:
        return self.mean(scores)

    def log_probabilities(self, scores: Floats) -> Floats:
        return log_softmax(scores, axis=1)

    def targets(self, y: Floats, outputs: int) -> Floats:
        return (y == np.arange(outputs)[:, None]).astype(float)

    def typical_offset(self, means: Floats) -> Floats:
        return means - means[-1]

    def typical_curvature(self, mean: float, variance: float) -> float:
        return variance

    def loss_and_gradient(self, y: Floats, weights: Floats, predictor: Floats) -> float:
        largest, total = np.empty(len(y)), np.empty(len(y))
        for i in range(len(y)):
            largest[i], total[i] = predictor[0, i], 0.0
        for label in range(1, len(predictor)):
            for i in range(len(y)):
                largest[i] = max(largest[i], predictor[label, i])
        loss = 0.0
        for label in range(len(predictor)):
            row = predictor[label]
            for i in range(len(y)):
                shifted = row[i] - largest[i]
                loss -= weights[i] * shifted * (y[i] == label)
                row[i] = exp(shifted)
                total[i] += row[i]
        for i in range(len(y)):
            loss += weights[i] * log(total[i])
            total[i] = weights[i] / total[i]
        for label in range(len(predictor)):
            row = predictor[label]
            for i in range(len(y)):
                row[i] = row[i] * total[i] - weights[i] * (y[i] == label)
        return loss

    def curvature(self, y: Floats, weights: Floats, predictor: Floats, shared: Floats) -> None:
        for i in range(len(y)):
            largest, total = -np.inf, 0.0
            for label in range(len(predictor)):
                largest = max(largest, predictor[label, i])
            for label in range(len(predictor)):
                shared[label, i] = exp(predictor[label, i] - largest)
                total += shared[label, i]
            for label in range(len(predictor)):
                shared[label, i] /= total
                predictor[label, i] = weights[i] * shared[label, i]
