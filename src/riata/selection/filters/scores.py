"""How strongly each column, taken alone, is related to the target."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats
from scipy.special import chdtrc, fdtrc, fdtri

from riata.diagnostics.correlation import UnitColumns
from riata.runtime.threads import lazy, one_blas_thread, parallel_map
from riata.selection.columns import column_blocks
from riata.selection.data import SelectionData
from riata.selection.filters.explained import squared_correlations
from riata.selection.filters.information import Variable, cross_table, independence, information_and_p_value

LARGEST_F = 1e12  # a perfect fit leaves only rounding, which should not rank it


@dataclass(frozen=True)
class FTests:
    """F statistics with the same degrees of freedom. On a wide table their p-values cost more than they do."""

    statistics: np.ndarray
    between: float
    within: float

    def p_values(self, up_to: float = 1.0) -> np.ndarray:
        """Those above `up_to` may be given as 1."""
        least = 0.99 * fdtri(self.between, self.within, 1 - max(up_to, 1e-6)) if up_to < 1 else 0.0
        wanted, p_values = np.flatnonzero(self.statistics >= least), np.ones(len(self.statistics))
        p_values[wanted] = fdtrc(self.between, self.within, self.statistics[wanted])
        return p_values


@dataclass(frozen=True)
class Evidence:
    """For each column: a score, and the p-value for its being unrelated to the target."""

    scores: np.ndarray
    tests: np.ndarray | FTests  # the p-values, or what gives them when asked

    @lazy
    def p_values(self) -> np.ndarray:
        return self.p_values_up_to(1)

    def p_values_up_to(self, level: float) -> np.ndarray:
        """Those above `level` may be given as 1, if the scores order them as well."""
        return self.tests.p_values(level) if isinstance(self.tests, FTests) else self.tests

    @property
    def order(self) -> np.ndarray:
        """Most significant first. Scores alone would not weigh a category against a number."""
        return np.lexsort((-self.scores, self.p_values))


def standardized(matrix: np.ndarray) -> np.ndarray:
    """Centred columns of variance 1, or all 0 if constant."""
    return UnitColumns.of(matrix)[0].matrix * np.sqrt(matrix.shape[0])


def f_test(data: SelectionData) -> Evidence:
    """Between two categories, F is chi-square over its degrees of freedom. Weights count as repeated rows."""
    return _association(data)[0]


def correlation(data: SelectionData) -> Evidence:
    """The absolute correlation; the correlation ratio with one category, and Cramér's V between two."""
    test, explained = _association(data)
    return Evidence(np.sqrt(explained), test.tests)


def _association(data: SelectionData) -> tuple[Evidence, np.ndarray]:
    """Each column's F test, and the share of variance that it and the target have in common."""
    weights = np.ones(data.n_rows) if data.weights is None else data.weights
    rows = weights.sum()
    with one_blas_thread() if data.target.outputs > 1 else nullcontext():
        by_output = squared_correlations(data.matrix, data.responses.T, weights)
    explained, freedom = by_output[0], 1
    if data.target.outputs > 1:
        shares = weights @ data.responses / rows
        explained, freedom = (1 - shares) @ by_output, max(int(np.count_nonzero(shares)) - 1, 1)
    explained = np.minimum(explained[data.terms.starts], 1)
    tests = _f_tests(explained, freedom, rows)
    if not data.categorical.any():
        return Evidence(tests.statistics, tests), explained

    statistics, p_values = tests.statistics, tests.p_values()
    for column in np.flatnonzero(data.categorical).tolist():
        codes = data.levels(column)
        if data.target.is_discrete:
            observed = cross_table(codes, data.y, weights)
            chi_square, freedom = independence(observed)
            statistics[column], p_values[column] = chi_square / freedom, chdtrc(freedom, chi_square)
            explained[column] = chi_square / (rows * max(min(observed.shape) - 1, 1))
        else:
            explained[column], freedom = _between_levels(codes, data.responses[:, 0], weights)
            own = _f_tests(explained[[column]], freedom, rows)
            statistics[column], p_values[column] = own.statistics.item(), own.p_values().item()
    return Evidence(statistics, p_values), explained


def _f_tests(explained: np.ndarray, between: int, rows: float) -> FTests:
    within = max(rows - 1 - between, 0)
    statistics = np.minimum(explained * (within / between) / np.maximum(1 - explained, 1e-16), LARGEST_F)
    return FTests(statistics, between, max(within, 1))


def _between_levels(codes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, int]:
    """The share of the variance of y that lies between the levels, and its degrees of freedom."""
    sizes = np.bincount(codes, weights)
    means = np.bincount(codes, weights * (y - np.average(y, weights=weights))) / np.where(sizes > 0, sizes, 1)
    share = squared_correlations(means[codes, None], y[None], weights).item()
    return share, max(int(np.count_nonzero(sizes)) - 1, 1)


def auc(data: SelectionData, seed: int | None = 0) -> Evidence:
    """The AUC in its better direction, with the Mann-Whitney test.

    Many classes are taken each against the rest, and a category level by level; the best counts, and its p-value is
    multiplied by the number of tries. A numeric target is cut at its median.
    """
    responses = data.target.completed(data.y, seed)
    median = np.median(responses, axis=0)
    above = responses > median  # which leaves a class's indicator as it is
    sides = np.where(above.any(axis=0), above, responses >= median).astype(np.float64)
    rows, positives = data.n_rows, sides.sum(axis=0)[:, None]
    pairs = np.maximum(positives * (rows - positives), 1)
    areas, deviates = [], []
    for block in column_blocks(data.matrix):
        ranks = stats.rankdata(block, axis=0) - (rows + 1) / 2
        excess = np.abs(sides.T @ ranks)
        spread = np.sqrt(pairs * (ranks**2).sum(axis=0) / (rows * (rows - 1)))
        areas.append(0.5 + (excess / pairs).max(axis=0))
        deviates.append((excess / np.maximum(spread, 1e-300)).max(axis=0))
    area, deviate = (data.terms.by_column(np.maximum, np.concatenate(parts)) for parts in (areas, deviates))
    tries = data.terms.counts * sides.shape[1]
    return Evidence(area, np.minimum(2 * stats.norm.sf(deviate) * tries, 1))


def mutual_information(data: SelectionData, seed: int | None) -> Evidence:
    """The nearest-neighbour estimate (Kraskov et al., 2004), in nats.

    It has no known null distribution, so the p-value is that of a chi-square test on bins of equal counts.
    """
    bins = int(np.clip(np.sqrt(data.n_rows / 10), 2, 8))
    noise = 1e-10 * np.random.default_rng(seed).normal(size=(2, data.n_rows))  # breaks ties
    if data.target.is_discrete:
        target = Variable(data.y)
    else:
        responses = data.target.completed(data.y, seed)
        target = Variable(_binned(responses[:, 0], bins), standardized(responses)[:, 0] + noise[0])

    def measure(task: tuple[int, np.ndarray]) -> tuple[float, float]:
        column, values = task
        if data.categorical[column]:
            return information_and_p_value(Variable(data.levels(column)), target)
        continuous = len(np.unique(values)) > bins
        return information_and_p_value(
            Variable(_binned(values, bins), values + noise[1] if continuous else None), target
        )

    found: list[tuple[float, float]] = []
    for block in column_blocks(data.matrix[:, data.terms.starts]):
        found += parallel_map(measure, enumerate(standardized(block).T, len(found)))
    return Evidence(*np.transpose(found))


def _binned(values: np.ndarray, bins: int) -> np.ndarray:
    """Codes from 0: the values themselves if they are few, or else bins of about equal counts, with ties together."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= bins:
        return codes
    middle_ranks = np.cumsum(counts) - (counts + 1) / 2
    places = (middle_ranks * bins // len(values)).astype(np.intp)
    return (places - places[0])[codes]


def discoveries(p_values: np.ndarray, rate: float) -> np.ndarray:
    """Which pass at this false discovery rate (Benjamini and Hochberg, 1995)."""
    small = np.sort(p_values[p_values <= rate])
    passing = small[small <= rate * np.arange(1, len(small) + 1) / len(p_values)]
    return p_values <= passing.max(initial=-1)


def allow_for_groups(data: SelectionData, evidence: Evidence) -> Evidence:
    """Weaken the p-values by the design effect of repeated rows, 1 + (size - 1) ρx ρy (Moulton, 1986)."""
    if data.groups is None or data.groups.max() + 1 in (1, data.n_rows):
        return evidence
    groups, sizes = data.groups, np.bincount(data.groups)
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    pairs = float(sizes @ (sizes - 1))

    def likeness(block: np.ndarray) -> np.ndarray:
        """The correlation between two rows of one group."""
        block = standardized(block)
        return np.clip((((members @ block) ** 2).sum(axis=0) - (block**2).sum(axis=0)) / pairs, 0, 1)

    of_terms = np.concatenate([likeness(block) for block in column_blocks(data.matrix)])
    of_columns = data.terms.by_column(np.maximum, of_terms)
    effect = 1 + pairs / len(groups) * of_columns * likeness(data.responses).max()
    return Evidence(evidence.scores, 2 * stats.norm.sf(stats.norm.isf(evidence.p_values / 2) / np.sqrt(effect)))
