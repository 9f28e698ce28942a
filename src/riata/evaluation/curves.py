"""ROC, precision-recall, calibration and decision curves of one class against the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riata.evaluation.intervals import Spread, wilson


@dataclass(frozen=True)
class Curve:
    """False against true positive rate, or recall against precision. `chance` is the area that guessing gets."""

    x: np.ndarray
    y: np.ndarray
    area: float
    chance: float


@dataclass(frozen=True)
class Calibration:
    """Rows in bins of predicted probability: the mean prediction, and the share observed with its 95% interval."""

    predicted: np.ndarray
    observed: np.ndarray
    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit (Vickers and Elkin, 2006) of acting on the model, and of acting on everyone. On no one it is 0."""

    thresholds: np.ndarray
    model: np.ndarray
    everyone: np.ndarray


def _counts(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight of false and of true positives as the threshold falls through the distinct scores."""
    rank = np.unique(-score, return_inverse=True)[1]
    return np.bincount(rank, weights * ~positive).cumsum(), np.bincount(rank, weights * positive).cumsum()


def _thinned(x: np.ndarray, y: np.ndarray, area: float, chance: float) -> Curve:
    """Keep the points that a figure can show."""
    step = np.r_[0, np.cumsum(abs(np.diff(x)) + abs(np.diff(y)))] // 0.002
    kept = np.r_[True, np.diff(step)[:-1] > 0, True]
    return Curve(x[kept], y[kept], area, chance)


def roc(folds: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Curve:
    """The vertical average (Fawcett, 2006) of the curves of (positive, score, weights) folds.

    Folds count by their pairs of a positive and a negative row, so the area is the AUC that is reported.
    """
    counts = [(np.r_[0, false], np.r_[0, true]) for false, true in (_counts(*fold) for fold in folds)]
    counts = [(false, true) for false, true in counts if false[-1] and true[-1]]
    if not counts:
        return Curve(np.array([]), np.array([]), np.nan, 0.5)
    corners = np.unique(np.concatenate([false / false[-1] for false, _ in counts]))
    # A curve may rise vertically at a corner, so it is read just before and just after each.
    x = np.unique(np.r_[corners - 1e-12, corners + 1e-12])
    pairs = sum(false[-1] * true[-1] for false, true in counts)
    y = np.sum([np.interp(x, false / false[-1], true) * false[-1] for false, true in counts], axis=0) / pairs
    x = np.clip(x, 0, 1)
    return _thinned(x, y, float(np.trapezoid(y, x)), 0.5)


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """The vertical average of ROC curves."""
    x = np.linspace(0, 1, 501)
    y = np.mean([np.interp(x, curve.x, curve.y) for curve in curves], axis=0)
    return Curve(np.r_[0, x], np.r_[0, y], float(np.mean([curve.area for curve in curves])), 0.5)


def precision_recall(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> Curve:
    """The area is the average precision."""
    false, true = _counts(positive, score, weights)
    recall, precision = np.r_[0, true / true[-1]], true / (true + false)
    area = float(np.diff(recall) @ precision)
    return _thinned(recall, np.r_[precision[0], precision], area, float(precision[-1]))


def calibration(positive: np.ndarray, probability: np.ndarray, weights: np.ndarray) -> Calibration:
    """Up to ten bins of equal width, fewer for few rows and narrower for low probabilities. Empty ones are left out."""
    size, top = int(np.clip(len(positive) // 15, 3, 10)), min(1, 2 * np.quantile(probability, 0.99)) or 1
    bins = np.unique(np.minimum((probability / top * size).astype(int), size - 1), return_inverse=True)[1]
    total = np.bincount(bins, weights)
    observed = np.bincount(bins, weights * positive) / total
    low, high = wilson(observed, total**2 / np.bincount(bins, weights**2))
    return Calibration(np.bincount(bins, weights * probability) / total, observed, low, high, np.bincount(bins))


def mean_calibration(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Calibration:
    """Of numbers, in up to ten bins of equal counts. The intervals assume no distribution, and allow for the groups."""
    size, points = int(np.clip(len(y) // 15, 3, 10)), []
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, size) / size), predicted)
    for rows in (bins == number for number in np.unique(bins)):
        shares, own = weights[rows] / weights[rows].sum(), np.unique(groups[rows], return_inverse=True)[1]
        misses, freedom = y[rows] - predicted[rows], own.max() or np.nan
        errors = np.bincount(own, shares * (misses - shares @ misses))
        mean = Spread(float(errors @ errors) * (1 + 1 / freedom), freedom).around(shares @ y[rows])
        points.append((shares @ predicted[rows], mean.estimate, np.maximum(mean.low, y.min()), mean.high, rows.sum()))
    means, observed, low, high, counts = np.transpose(points)
    return Calibration(means, observed, low, high, counts.astype(int))


def decision_curve(positive: np.ndarray, probability: np.ndarray, weights: np.ndarray) -> DecisionCurve:
    thresholds = np.arange(1, 100) / 100
    shares, odds = weights / weights.sum(), thresholds / (1 - thresholds)
    passed = np.searchsorted(thresholds, probability, side="right")
    true, false = (np.bincount(passed, shares * rows, 100)[::-1].cumsum()[::-1] for rows in (positive, ~positive))
    return DecisionCurve(thresholds, true[1:] - odds * false[1:], true[0] - odds * false[0])
