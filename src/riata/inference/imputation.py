"""Multiple imputation by chained equations (van Buuren and Groothuis-Oudshoorn, 2011), and Rubin's rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs
from scipy.stats import rankdata

from riata.inference.likelihood import Likelihood

MOST_PREDICTORS = 100
ROWS_PER_PREDICTOR = 4
DONORS = 5
FEW_VALUES = 10
_FIRST_CYCLES, _LATER_CYCLES = 6, 3
_POOL = 2000  # rows among which donors are sought


class _Gap(NamedTuple):
    """An incomplete column."""

    terms: np.ndarray
    missing: np.ndarray
    present: np.ndarray
    predictors: np.ndarray
    limits: tuple[float, float] | None  # None if it takes only the values that it has


def imputation_count(cells: int) -> int:
    """Long tables make do with fewer, and Rubin's degrees of freedom allow for that."""
    return int(np.clip(5e6 / cells, 5, 20))


def outcome_terms(likelihood: Likelihood) -> np.ndarray:
    """The outcome as standardised predictors, from the null model's derivatives.

    For survival they span the event and the Nelson-Aalen hazard, as White and Royston (2009) advise.
    """
    ones, null = np.ones((len(likelihood.y), 1)), likelihood.null_coefs(1)
    slopes, curvatures = likelihood.slopes(ones, null)[1], likelihood.curvatures(ones, null)
    terms = np.vstack([slopes, curvatures]) / likelihood.weights
    terms = np.vstack([terms, likelihood.weights])
    if likelihood.least_dispersion:  # counts have a long tail
        terms = np.vstack([terms, rankdata(terms[0])])
    terms = terms[np.ptp(terms, axis=1) > 1e-9 * abs(terms).max(axis=1)].T
    return np.asarray((terms - terms.mean(axis=0)) / terms.std(axis=0))


def imputations(
    X: np.ndarray, sources: np.ndarray, outcome: np.ndarray, preferred: Sequence[int], count: int, seed: int | None
) -> Iterator[np.ndarray]:
    """Completions of standardised terms, each overwriting the last. The terms of a source are missing together.

    A column is regressed on the `outcome`, the `preferred` terms and those most like it, with coefficients drawn from
    their posterior. A missing cell takes the residual, or the level, of a row with nearly the same prediction.
    """
    random, width = np.random.default_rng(seed), X.shape[1]
    data = np.column_stack([np.nan_to_num(X), outcome, np.ones(len(X))])
    gram = data.T @ data
    incomplete = np.unique(sources[np.isnan(X).any(axis=0)])
    gaps = [_gap(X, np.flatnonzero(sources == source), gram, preferred) for source in incomplete]
    for cycles in [_FIRST_CYCLES] + [_LATER_CYCLES] * (count - 1):
        for gap in gaps * (cycles if len(gaps) > 1 else 1):
            rows = data[gap.missing]
            drawn = _draw(gap, data, rows, gram, random)
            change = drawn - rows[:, gap.terms]
            products = change.T @ rows
            gram[gap.terms] += products
            gram[:, gap.terms] += products.T
            gram[np.ix_(gap.terms, gap.terms)] += change.T @ change
            data[np.ix_(gap.missing, gap.terms)] = drawn
        yield data[:, :width]


def _gap(X: np.ndarray, terms: np.ndarray, gram: np.ndarray, preferred: Sequence[int]) -> _Gap:
    width, absent = X.shape[1], np.isnan(X[:, terms[0]])
    likeness = abs(gram[terms, :width]).max(axis=0)
    likeness[list(preferred)] += len(X)
    others = np.argsort(-likeness, kind="stable")
    others = others[~np.isin(others, terms)][: min(MOST_PREDICTORS, (~absent).sum() // ROWS_PER_PREDICTOR)]
    values = np.unique(X[~absent, terms[0]])
    margin = (values[-1] - values[0]) / 4
    limits = (values[0] - margin, values[-1] + margin) if len(values) > FEW_VALUES else None
    return _Gap(terms, np.flatnonzero(absent), np.flatnonzero(~absent), np.r_[others, width : len(gram)], limits)


def _draw(gap: _Gap, data: np.ndarray, rows: np.ndarray, gram: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """New values for the missing `rows`, by predictive mean matching or local residuals (Morris et al., 2014)."""
    both, count = np.r_[gap.predictors, gap.terms], len(gap.predictors)
    rows = rows[:, both]
    seen = gram[np.ix_(both, both)] - rows.T @ rows
    factor = dpotrf(seen[:count, :count] + 0.1 * np.eye(count), lower=True)[0]
    fitted = dpotrs(factor, seen[:count, count:], lower=True)[0]
    squares = np.maximum((seen[count:, count:] - seen[count:, :count] @ fitted).diagonal(), 0)
    noise = dtrtrs(factor, random.standard_normal(fitted.shape), lower=True, trans=1)[0]
    drawn = fitted + noise * np.sqrt(squares / random.chisquare(max(len(gap.present) - count, 2)))
    pool = data[np.ix_(random.choice(gap.present, min(_POOL, len(gap.present)), replace=False), both)]
    known, wanted = pool[:, :count] @ fitted, rows[:, :count] @ drawn
    donors = _near(known, wanted, random)
    if gap.limits is None:
        return np.asarray(pool[donors, count:])
    return np.asarray(np.clip(pool[donors, count:] + wanted - known[donors], *gap.limits))


def _near(known: np.ndarray, wanted: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each wanted prediction, one of the nearest known ones. Those come in random order, which settles ties."""
    donors = min(DONORS, len(known))
    picks = random.integers(donors, size=len(wanted))
    if known.shape[1] > 1:
        from scipy.spatial import KDTree

        return np.asarray(KDTree(known).query(wanted, range(1, donors + 1))[1][np.arange(len(wanted)), picks])
    order = np.argsort(known[:, 0], kind="stable")
    places = np.searchsorted(known[order, 0], wanted[:, 0])
    return np.asarray(order[np.clip(places - donors // 2, 0, len(known) - donors) + picks])


def pool(estimates: np.ndarray, variances: np.ndarray, freedom: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rubin's (1987) rules over the first axis, with the degrees of freedom of Barnard and Rubin (1999)."""
    count = len(estimates)
    if count == 1:
        return estimates[0], variances[0], freedom[0]
    between, complete = (1 + 1 / count) * estimates.var(axis=0, ddof=1), freedom.min(axis=0)
    total = variances.mean(axis=0) + between
    lost = between / np.where(total > 0, total, 1)
    observed = complete * (1 - 2 / (complete + 3)) * np.maximum(1 - lost, 1e-9)
    with np.errstate(divide="ignore"):
        return estimates.mean(axis=0), total, np.maximum(1 / (lost**2 / (count - 1) + 1 / observed), 1)
