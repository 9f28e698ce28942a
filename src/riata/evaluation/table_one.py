"""A paper's first table: each column in all rows and in each group, with how much the groups differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy

SKEWED = 1.0  # beyond this skewness, a mean and a standard deviation give a wrong picture
FEWEST_EXPECTED = 5  # Cochran's condition for the chi-squared test
RANDOM_TABLES = 10_000
_MOST_RANDOM_CELLS = 2_000_000

Test = Literal["welch", "kruskal", "chi_squared", "fisher"]


class Comparison(NamedTuple):
    test: Test
    p_value: float


@dataclass(frozen=True)
class Characteristic:
    """One column. `values` has a row for all rows and then one for each group.

    By `summary`, a row holds the "mean" and standard deviation, the "median" and both quartiles, or the "counts" of
    the `levels`. `smd` is the standardised difference, averaged over all pairs of groups.
    """

    name: str
    summary: Literal["mean", "median", "counts"]
    levels: list[str]
    values: np.ndarray
    missing: np.ndarray
    smd: float
    comparison: Comparison | None


@dataclass(frozen=True)
class TableOne:
    """`sizes` are of all rows and then of each group. The columns may be only some of `total`."""

    groups: list[str]
    sizes: list[int]
    columns: list[Characteristic]
    total: int
    tested: bool


def table_one(
    X: pd.DataFrame, groups: np.ndarray, names: Sequence[str], tested: bool = True, total: int | None = None
) -> TableOne:
    """`groups` index `names`, which may be empty. Rows that are not independent must not be `tested`."""
    parts = [np.ones(len(X), bool), *(groups == index for index in range(len(names)))]
    columns = [_describe(str(name), column, parts, tested) for name, column in X.items()]
    return TableOne(list(names), [int(part.sum()) for part in parts], columns, total or len(columns), tested)


def _describe(name: str, column: pd.Series, parts: list[np.ndarray], tested: bool) -> Characteristic:
    known = column.notna().to_numpy()
    missing = np.array([np.count_nonzero(part & ~known) for part in parts])
    if isinstance(column.dtype, pd.CategoricalDtype) or column.nunique() <= 2:
        values = pd.Categorical(column).remove_unused_categories()
        levels = [f"{level:.10g}" if isinstance(level, float) else str(level) for level in values.categories]
        counts = np.array([np.bincount(values.codes[part & known], minlength=len(levels)) for part in parts])
        filled = counts[1:][counts[1:].any(axis=1)]
        comparison = _compare_counts(filled) if tested and min(filled.shape) > 1 else None
        return Characteristic(name, "counts", levels, counts, missing, _mean_smd(_smd_of_counts, filled), comparison)
    samples = [column.to_numpy(float)[part & known] for part in parts]
    compared = [sample for sample in samples[1:] if len(sample) > 1]
    # A difference between the groups is no skew.
    deviations = np.concatenate([sample - sample.mean() for sample in compared or samples[:1]])
    squares = deviations**2
    skewed = abs(np.mean(squares * deviations)) > SKEWED * np.mean(squares) ** 1.5
    series = [pd.Series(sample) for sample in samples]
    summaries = np.array([own.quantile([0.5, 0.25, 0.75]) if skewed else [own.mean(), own.std()] for own in series])
    comparison = _compare_numbers(compared, skewed) if tested and len(compared) > 1 else None
    smd = _mean_smd(_smd_of_numbers, compared)
    return Characteristic(name, "median" if skewed else "mean", [], summaries, missing, smd, comparison)


def _mean_smd(difference: Callable[[np.ndarray, np.ndarray], float], groups: Iterable[np.ndarray]) -> float:
    differences = [difference(*pair) for pair in combinations(groups, 2)]
    return float(np.mean(differences)) if differences else np.nan


def _smd_of_numbers(first: np.ndarray, second: np.ndarray) -> float:
    gap, spread = abs(first.mean() - second.mean()), np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    return float(gap / spread if spread else np.inf if gap else 0)


def _smd_of_counts(first: np.ndarray, second: np.ndarray) -> float:
    """The Mahalanobis distance between the shares (Yang and Dalton, 2012), in closed form."""
    p, q = (counts[first + second > 0] / counts.sum() for counts in (first, second))
    apart = float(((p - q) ** 2 / (p + q)).sum() / 2)
    return 2 * (apart / (1 - apart)) ** 0.5 if (p * q).any() else np.inf


def _compare_numbers(samples: list[np.ndarray], skewed: bool) -> Comparison | None:
    if not np.ptp(np.concatenate(samples)):
        return None
    if skewed or not all(np.ptp(sample) for sample in samples):
        return Comparison("kruskal", float(scipy.stats.kruskal(*samples).pvalue))
    return Comparison("welch", float(scipy.stats.f_oneway(*samples, equal_var=False).pvalue))


def _compare_counts(counts: np.ndarray) -> Comparison:
    usual = scipy.stats.chi2_contingency(counts, correction=False)
    if usual.expected_freq.min() >= FEWEST_EXPECTED:
        return Comparison("chi_squared", float(usual.pvalue))
    draws = int(np.clip(_MOST_RANDOM_CELLS // counts.size, 200, RANDOM_TABLES))
    method = None if counts.shape == (2, 2) else scipy.stats.MonteCarloMethod(draws, rng=np.random.default_rng(0))
    return Comparison("fisher", float(scipy.stats.fisher_exact(counts, method=method).pvalue))
