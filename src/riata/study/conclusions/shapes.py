"""How the target moves with each key column, other things equal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from riata.models.linear.paths import fit_path
from riata.runtime.threads import parallel_map
from riata.study.rows.table import TableRows
from riata.terms.encoding import Encoding

RISING, FALLING, PEAK, VALLEY, UNCLEAR = "rising", "falling", "peak", "valley", "unclear"
RESAMPLES = 80
MOST_ROWS = 5_000
MOST_ADJUSTED = 30
MOST_LEVELS = 60  # that get an indicator each
# Standard errors by which one point of a curve must lie above another, for any shape and then for a turn.
SURE, LIKELY = 2.4, 2.0
# A turn counts from this share of the curve's height.
SLIGHT = 0.15


def find_shapes(rows: TableRows, keys: Sequence[int], others: Sequence[int], seed: int) -> dict[str, str]:
    """From one regression with a broken line for each numeric key column, and a bootstrap over the subjects.

    It is adjusted for the other keys and for the first of `others`. A model's own coefficients would call every effect
    monotone, and would give a sign to a column that only corrects another.
    """
    shapes = dict.fromkeys(rows.names[list(keys)], UNCLEAR)
    curved = [key for key in keys if not rows.categorical[key]]
    if rows.target.outputs > 1 or not curved:
        return shapes
    random = np.random.default_rng(seed)
    chosen = np.sort(random.permutation(len(rows.y))[:MOST_ROWS])
    X, y, groups = rows.limited.iloc[chosen], rows.y[chosen], rows.splitter.take(chosen).groups
    adjusted = [*(key for key in keys if key not in curved), *others[: min(MOST_ADJUSTED, len(y) // 10)]]
    values = Encoding().fit_transform(X.iloc[:, curved]).T
    knots = [_knots(column, len(y)) for column in values]
    hinges = [_hinges(column, own) for column, own in zip(values, knots, strict=True)]
    large = [column for column in adjusted if rows.categorical[column] and X.iloc[:, column].nunique() > MOST_LEVELS]
    small = X.iloc[:, [column for column in adjusted if column not in large]]
    matrix = np.hstack([*hinges, Encoding("indicators").fit_transform(small)])
    # A category's means of the terms and of y adjust a linear fit just as its indicators do (Mundlak, 1978).
    both = pd.DataFrame(np.hstack([matrix, rows.target.responses(y)]))
    matrix = np.hstack([matrix, *(both.groupby(X.iloc[:, own].factorize()[0]).transform("mean") for own in large)])
    alpha = 0.5 / len(y) * rows.target.penalty_unit(rows.y, rows.weights)

    def coefficients(weights: np.ndarray) -> np.ndarray:
        options: dict[str, Any] = {"family": rows.target.family, "l1_ratio": 0, "alphas": [alpha]}
        return fit_path(matrix, y, sample_weight=weights * rows.weights[chosen], **options).coefs[0]

    draws = random.exponential(size=(RESAMPLES, groups.max() + 1))[:, groups]
    fits = np.array(parallel_map(coefficients, [np.ones(len(y)), *draws]))
    by_column = np.split(fits, np.cumsum([hinge.shape[1] for hinge in hinges]), axis=1)
    for key, own, slopes in zip(curved, knots, by_column, strict=False):
        shapes[rows.names[key]] = _shape(slopes @ _hinges(own, own).T)
    return shapes


def _knots(values: np.ndarray, rows: int) -> np.ndarray:
    knots = np.unique(np.quantile(values, np.linspace(0.05, 0.95, 3 if rows < 200 else 5), method="nearest"))
    return knots if len(knots) > 1 else np.array([values.min(), values.max()])


def _hinges(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """One term for the slope between each two knots. The outer slopes carry on beyond them."""
    bounds = np.r_[-np.inf, knots[1:-1], np.inf]
    return np.clip(values[:, None], bounds[:-1], bounds[1:])


def _shape(heights: np.ndarray) -> str:
    """`heights` is the curve at the knots: first the fit's, then each resample's."""
    steps = heights[:, None, :] - heights[:, :, None]  # from each knot to each other
    scores = steps[0] / np.maximum(steps[1:].std(axis=0, ddof=1), 1e-300)
    sizes = abs(steps[0]) / (np.ptp(heights[0]) or 1)
    forward = np.triu(scores * (sizes >= SLIGHT))
    if abs(forward).max() < SURE:
        return UNCLEAR
    # Whether some knot has a step up into it and a step down out of it, or the reverse.
    peak, valley = (((own.max(axis=0) > LIKELY) & (own.min(axis=1) < -LIKELY)).any() for own in (forward, -forward))
    if peak or valley:
        return UNCLEAR if peak and valley else PEAK if peak else VALLEY
    sign = np.sign(forward.flat[abs(forward).argmax()])
    may_turn = ((sign * forward < -SURE / 2) & (sizes >= 2 * SLIGHT)).any()
    return UNCLEAR if may_turn else RISING if sign > 0 else FALLING


def cancelling_pairs(X: pd.DataFrame, coefficients: np.ndarray) -> dict[tuple[int, int], float]:
    """Pairs of numeric columns that together move a linear model half as much, in variance, as the stronger one alone.

    `coefficients` are standardised. Each pair comes with its standard deviation together.
    """
    sizes = np.nan_to_num(abs(coefficients)) * (X.dtypes.to_numpy() == np.dtype(np.float64))
    top = np.argsort(-sizes, kind="stable")[: min(MOST_ADJUSTED, np.count_nonzero(sizes))]
    own, correlation = coefficients[top], X.iloc[:MOST_ROWS, top].corr().fillna(0).to_numpy()
    together = np.add.outer(own**2, own**2) + 2 * np.outer(own, own) * correlation
    pairs, free = {}, np.ones(len(top), bool)
    for place in range(len(top)):
        was_free, free[place] = free[place], False
        partner = int(np.where(free, together[place], np.inf).argmin())
        if was_free and free[partner] and together[place, partner] < own[place] ** 2 / 2:
            pairs[int(top[place]), int(top[partner])] = float(np.sqrt(max(together[place, partner], 0)))
            free[partner] = False
    return pairs
