"""Whether predictions can be taken at face value: the calibration slope and intercept (Cox, 1958).

The slope is that of the outcome's regression on the predictions' link. The intercept is that of the same regression
with the slope fixed at 1, also called calibration in the large. Perfect predictions have 1 and 0.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from riata.evaluation.intervals import LEVEL, NORMAL_QUANTILE, Estimate, Spread
from riata.evaluation.metrics import HeldOut

UNKNOWN = Estimate(np.nan, np.nan, np.nan)
MOST_STEPS = 40
# A miss that matters: a fifth, on the scale of the link. For a plain number that is a fifth of its standard deviation.
TOLERANCE = 0.2


@dataclass(frozen=True)
class Agreement:
    """`observed` and `predicted` are means. Where it is of one class or horizon among several, `about` names that."""

    slope: Estimate
    intercept: Estimate
    observed: float
    predicted: float
    unit: float = 1.0  # of the intercept
    about: str = ""

    @property
    def metrics(self) -> dict[str, Estimate]:
        return {"calibration_slope": self.slope, "calibration_intercept": self.intercept}

    @property
    def is_shifted(self) -> bool:
        return _misses(self.intercept, 0, TOLERANCE * self.unit)

    @property
    def is_tilted(self) -> bool:
        return _misses(self.slope, 1, TOLERANCE)


def _misses(found: Estimate, ideal: float, tolerance: float) -> bool:
    """By enough to matter, and surely by half of that."""
    nearest = max(found.low - ideal, ideal - found.high)
    return bool(nearest > tolerance / 2 and abs(found.estimate - ideal) > tolerance)


class Regression(NamedTuple):
    """A canonical link. With `dispersed`, the variance is only proportional to `variance` of the mean."""

    link: Callable[[np.ndarray], np.ndarray]
    mean: Callable[[np.ndarray], np.ndarray]
    variance: Callable[[np.ndarray], np.ndarray]
    dispersed: bool


LINEAR = Regression(np.asarray, np.asarray, np.ones_like, True)
LOGISTIC = Regression(lambda mean: np.log(mean) - np.log1p(-mean), expit, lambda mean: mean * (1 - mean), False)
POISSON = Regression(np.log, lambda score: np.exp(np.minimum(score, 300)), np.asarray, True)


def finite(link: Callable[[np.ndarray], np.ndarray], predicted: np.ndarray) -> np.ndarray:
    """The link of the predictions. A certainty counts as the most extreme of the others."""
    with np.errstate(divide="ignore"):
        scores = link(predicted)
    known = scores[np.isfinite(scores)]
    return np.clip(scores, known.min(), known.max()) if len(known) else np.zeros(len(scores))


def agreement(regression: Regression, y: np.ndarray, predicted: np.ndarray, held_out: HeldOut) -> Agreement:
    """`y` and `predicted` are of `held_out.rows`. The slope is that of the rate, if the rows have exposures."""
    rows = held_out.rows
    weights, groups = held_out.weights[rows] / held_out.weights[rows].mean(), held_out.groups[rows]
    scores, ones = finite(regression.link, predicted), np.ones((len(y), 1))
    offsets = 0 * scores if held_out.exposures is None else np.log(held_out.exposures[rows])
    own = scores - offsets - np.mean(scores - offsets)
    intercept, slope = _last_coefficient(regression, ones, scores, y, weights, groups), UNKNOWN
    if own.std() > 1e-9 * abs(scores).max() and np.isfinite(intercept.estimate):
        X, scale = np.column_stack([ones, own / own.std()]), own.std()
        # From the average prediction, Newton's method does not overshoot as it can from bold ones.
        start = regression.link(np.asarray(weights @ y / (weights @ np.exp(offsets)))) + offsets
        found = _last_coefficient(regression, X, start, y, weights, groups)
        slope = Estimate(found.estimate / scale, found.low / scale, found.high / scale)
    return Agreement(slope, intercept, float(weights @ y / len(y)), float(weights @ predicted / len(y)))


def _last_coefficient(
    regression: Regression, X: np.ndarray, offsets: np.ndarray, y: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> Estimate:
    """With Wald's interval. The sandwich widens it where the variance is not known, or the rows are not independent."""

    def derivatives(coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = regression.mean(offsets + X @ coefficients)
        return X.T @ (weights * (y - mean)), X.T @ ((weights * regression.variance(mean))[:, None] * X)

    size = X.shape[1]
    coefficients = newton(derivatives, size, np.inf if regression is LINEAR else 1.0)
    if coefficients is None or len(y) <= size:
        return UNKNOWN
    mean, inverse = regression.mean(offsets + X @ coefficients), np.linalg.inv(derivatives(coefficients)[1])
    influences = np.bincount(groups, weights * (y - mean) * (X @ inverse[-1]))
    variance, freedom = inverse[-1, -1], np.inf
    if regression.dispersed:
        freedom = len(y) - size
        variance *= weights @ ((y - mean) ** 2 / np.maximum(regression.variance(mean), 1e-300)) / freedom
    if regression.dispersed or np.ptp(weights) or np.bincount(groups).max() > 1:
        variance, freedom = max(variance, influences @ influences), min(freedom, max(len(np.unique(groups)) - 1, 1))
    return Spread(float(variance), freedom).around(float(coefficients[-1]))


def newton(
    derivatives: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], size: int, longest: float
) -> np.ndarray | None:
    """Where the score is 0, from it and the information, by steps of at most `longest`. None if that is at infinity.

    With no limit on a step the score must be linear, so that one is enough.
    """
    coefficients, step = np.zeros(size), np.zeros(size)
    for _ in range(MOST_STEPS):
        score, information = derivatives(coefficients)
        if not np.linalg.det(information) > 1e-12:
            return None
        previous, step = step, np.linalg.solve(information, score)
        if step @ previous < 0:  # it overshot
            longest = min(longest, abs(previous).max() / 2)
        coefficients += step / max(1, abs(step).max() / longest)
        if np.isinf(longest) or abs(step).max() <= 1e-8 * (1 + abs(coefficients).max()):
            return coefficients
    return None


def worst_of(agreements: Sequence[Agreement]) -> Agreement:
    """The one that is furthest from perfect, with its intervals widened for having been picked (Bonferroni)."""
    factor = float(ndtri(1 - (1 - LEVEL) / 2 / len(agreements))) / NORMAL_QUANTILE

    def widened(found: Estimate) -> Estimate:
        margin = factor * (found.high - found.estimate)
        return Estimate(found.estimate, found.estimate - margin, found.estimate + margin)

    def distance(own: Agreement) -> float:
        pairs = ((own.slope, 1), (own.intercept, 0))
        return float(np.nansum([((e.estimate - ideal) / (e.high - e.low or np.nan)) ** 2 for e, ideal in pairs]))

    worst = max(agreements, key=distance)
    return replace(worst, slope=widened(worst.slope), intercept=widened(worst.intercept))
