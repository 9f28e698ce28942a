"""The losses. They see the linear predictor and the target, never X.

A predictor has one row for each fit, or for the multinomial family one for each fit and class.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax, xlogy

from riata.linear.arrays import Floats
from riata.runtime.compiling import inner, kernel, leaf

GAUSSIAN, BINOMIAL, MULTINOMIAL, POISSON = range(4)
FAMILIES = {"gaussian": GAUSSIAN, "binomial": BINOMIAL, "multinomial": MULTINOMIAL, "poisson": POISSON}

_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])
_ATANH_SERIES = 2 / np.arange(31, 0, -2)


class Response(NamedTuple):
    family: int
    outputs: int  # predictors in one fit: the number of classes if multinomial, else 1
    y: Floats  # class numbers if binomial or multinomial
    weights: Floats
    offsets: Floats  # outputs × rows, or no rows at all; a gaussian fit subtracts them from y instead


@leaf(forceinline=True)
def _exp(value: float) -> float:
    """The C library's exp stops a loop from being vectorised, and made the loss cost more than the products."""
    value = min(max(value, -700.0), 600.0)
    twos = np.floor(value * (1 / math.log(2)) + 0.5)
    rest = value - twos * math.log(2)
    total = 0.0
    for index in range(len(_EXP_SERIES)):
        total = total * rest + _EXP_SERIES[index]
    return total * np.int64((np.int64(twos) + 1023) << 52).view(np.float64)


@leaf(forceinline=True)
def _log1p(value: float) -> float:
    """log(1 + value) for values from 0 to 1."""
    ratio = value / (2 + value)
    square = ratio * ratio
    total = 0.0
    for index in range(len(_ATANH_SERIES)):
        total = total * square + _ATANH_SERIES[index]
    return total * ratio


@leaf
def _scalar_loss(family: int, y: Floats, weights: Floats, predictor: Floats) -> float:
    loss = 0.0
    if family == GAUSSIAN:
        for i in range(len(y)):
            error = predictor[i] - y[i]
            loss += weights[i] * error * error / 2
            predictor[i] = weights[i] * error
    elif family == BINOMIAL:
        for i in range(len(y)):
            # Working from the margin keeps the tiny residuals of well-classified rows exact.
            sign = 1 - 2 * y[i]
            margin = sign * predictor[i]
            odds = _exp(-abs(margin))
            loss += weights[i] * (max(margin, 0.0) + _log1p(odds))
            predictor[i] = weights[i] * sign * (1.0 if margin > 0 else odds) / (1 + odds)
    else:
        for i in range(len(y)):
            mean = _exp(predictor[i])
            loss += weights[i] * (mean - y[i] * predictor[i])
            predictor[i] = weights[i] * (mean - y[i])
    return loss


@inner
def _multinomial_loss(y: Floats, weights: Floats, predictors: Floats) -> float:
    largest, total = np.empty(len(y)), np.empty(len(y))
    for i in range(len(y)):
        largest[i], total[i] = predictors[0, i], 0.0
    for label in range(1, len(predictors)):
        for i in range(len(y)):
            largest[i] = max(largest[i], predictors[label, i])
    loss = 0.0
    for label in range(len(predictors)):
        row = predictors[label]
        for i in range(len(y)):
            shifted = row[i] - largest[i]
            loss -= weights[i] * shifted * (y[i] == label)
            row[i] = _exp(shifted)
            total[i] += row[i]
    for i in range(len(y)):
        loss += weights[i] * math.log(total[i])
    for label in range(len(predictors)):
        row = predictors[label]
        for i in range(len(y)):
            row[i] = weights[i] * (row[i] / total[i] - (y[i] == label))
    return loss


@kernel
def respond(response: Response, start: int, stop: int, predictors: Floats, losses: Floats) -> None:
    """Add up the weighted loss of these rows, and overwrite each predictor with the loss's derivative by it."""
    y, weights, outputs = response.y[start:stop], response.weights[start:stop], response.outputs
    if response.offsets.size:
        for row in range(len(predictors)):
            offsets = response.offsets[row % outputs, start:stop]
            for i in range(len(y)):
                predictors[row, i] += offsets[i]
    for fit in range(len(losses)):
        if response.family == MULTINOMIAL:
            losses[fit] += _multinomial_loss(y, weights, predictors[fit * outputs : (fit + 1) * outputs])
        else:
            losses[fit] += _scalar_loss(response.family, y, weights, predictors[fit])


def mean_of(family: int, predictor: Floats, class_axis: int) -> Floats:
    """The inverse link."""
    if family == BINOMIAL:
        return expit(predictor)
    if family == MULTINOMIAL:
        return softmax(predictor, axis=class_axis)
    return np.exp(np.minimum(predictor, 600)) if family == POISSON else predictor


def link(family: int, mean: Floats) -> Floats:
    if family == GAUSSIAN:
        return mean
    # A training fold may lack a class.
    logarithm = np.log(np.maximum(mean, 1e-12))
    if family == BINOMIAL:
        return logarithm - np.log(np.maximum(1 - mean, 1e-12))
    return logarithm - logarithm[-1] if family == MULTINOMIAL else logarithm


@kernel
def curve(response: Response, predictor: Floats) -> None:
    """Overwrite one fit's predictor with the loss's weighted second derivative. Not for the multinomial family."""
    values, weights = predictor[0], response.weights
    for i in range(response.offsets.shape[1]):
        values[i] += response.offsets[0, i]
    if response.family == BINOMIAL:
        for i in range(len(weights)):
            odds = _exp(-abs(values[i]))
            values[i] = weights[i] * odds / (1 + odds) ** 2
    else:
        for i in range(len(weights)):
            values[i] = weights[i] * (_exp(values[i]) if response.family == POISSON else 1.0)


def curvature_weights(response: Response, predictor: Floats) -> tuple[Floats, Floats]:
    """Arrays `own` and `shared`, outputs × rows. Row i's Hessian is diag(own_i) - own_i shared_iᵀ.

    `shared` is empty unless the family is multinomial. The predictor may be overwritten.
    """
    if response.family != MULTINOMIAL:
        curve(response, predictor)
        return predictor, predictor[:0]
    shares = softmax(predictor + response.offsets if response.offsets.size else predictor, axis=0)
    return response.weights * shares, shares


def targets(response: Response) -> Floats:
    """What the fitted means aim at, outputs × rows."""
    if response.family == MULTINOMIAL:
        return (response.y == np.arange(response.outputs)[:, None]).astype(float)
    return response.y[None]


def offset_sums(response: Response) -> Floats:
    """Weighted sums of the offsets, or for poisson of the exposures. Zeros if there are none."""
    if not response.offsets.size:
        return np.zeros(response.outputs)
    return (
        mean_of(POISSON, response.offsets, 0) if response.family == POISSON else response.offsets
    ) @ response.weights


def saturated_loss(response: Response) -> float:
    """The loss of a perfect fit. Twice the excess over it is the deviance."""
    y = response.y
    return float(response.weights @ (y - xlogy(y, y))) if response.family == POISSON else 0.0
