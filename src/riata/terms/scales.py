"""The scale of each term in the training rows: how hard to penalise it, and how much its column counts in a fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from riata.terms.terms import Terms, strongest

# Standardising would make a rarer level's coefficient almost free, so it is penalised as if it had this share.
RARE_SHARE = 0.05
FEWEST_ROWS = 5


def is_scarce(rows: np.ndarray) -> np.ndarray:
    """Which levels, by their numbers of rows, are too small to speak for their column.

    They have under five rows, and at most a tenth as many as the commonest.
    """
    rows = np.round(rows)
    return (rows < FEWEST_ROWS) & (10 * rows <= rows.max())


@dataclass(frozen=True)
class Scales:
    """The terms' means and standard deviations over so many `rows`. An indicator's mean is its level's share."""

    terms: Terms
    means: np.ndarray
    deviations: np.ndarray
    rows: float

    @classmethod
    def of(cls, terms: Terms, matrix: np.ndarray, weights: np.ndarray | None = None) -> Scales:
        """Weights count as rows, unless they sum to fewer."""
        weights = np.ones(len(matrix)) if weights is None else weights
        shares = weights / weights.sum()
        means = shares @ matrix
        return cls(terms, means, np.sqrt(shares @ (matrix - means) ** 2), effective_rows(weights))

    def penalty_factors(self, forced: np.ndarray, l1_ratio: float) -> np.ndarray:
        """For each term, its `penalty_factor` in a standardised fit that leaves the `forced` columns unpenalised."""
        return penalty_factors(self.terms, self.means, forced, l1_ratio)

    def standardized(self, coefs: np.ndarray) -> np.ndarray:
        """For each column, the standard deviation of all that it adds to the linear predictor.

        That does not depend on how a category is coded. Its scarce levels are left out. A column of one term has the
        sign of its coefficient. If `coefs` is outputs × terms, the output that a column moves most counts.
        """
        terms, coefs = self.terms, np.atleast_2d(coefs)
        spreads = terms.by_column(np.add, coefs * self.deviations)
        for column in np.unique(terms.sources[terms.is_indicator & coefs.any(axis=0)]):
            own = terms.of_column(column)
            signs = np.sign(coefs[:, own[0]]) if len(own) == 1 else 1
            spreads[:, column] = signs * self._spread_of_levels(coefs[:, own], self.means[own])
        return strongest(spreads, axis=0)

    def _spread_of_levels(self, effects: np.ndarray, shares: np.ndarray) -> np.ndarray:
        # The rows that have no indicator are one more level, with no effect.
        effects, shares = np.pad(effects, ((0, 0), (0, 1))), np.append(shares, max(1 - shares.sum(), 0))
        counted = ~is_scarce(shares * self.rows)
        effects, shares = effects[:, counted], shares[counted]
        effects = effects - effects[:, :1]  # so that equal effects give exactly 0
        return np.sqrt((effects - np.average(effects, axis=1, weights=shares, keepdims=True)) ** 2 @ shares)


def effective_rows(weights: np.ndarray) -> float:
    """The number of rows, with weights taken as counts unless they sum to fewer."""
    return max(float(np.count_nonzero(weights)), float(weights.sum()))


def rarity(terms: Terms, means: np.ndarray) -> np.ndarray:
    """For each term, how many times its standard deviation must be raised to reach a level of `RARE_SHARE`."""
    variances = np.where(terms.is_indicator, means * (1 - means), 0)
    ratios = RARE_SHARE * (1 - RARE_SHARE) / np.where(variances > 1e-12, variances, np.inf)
    return np.sqrt(np.maximum(ratios, 1))


def penalty_factors(terms: Terms, means: np.ndarray, forced: np.ndarray, l1_ratio: float) -> np.ndarray:
    """As `Scales.penalty_factors`. Only the indicators' `means` are read."""
    # A scale enters the lasso's penalty once, and ridge's twice.
    factors = rarity(terms, means) ** (2 - l1_ratio)
    factors[forced[terms.sources]] = 0
    for column in np.flatnonzero(forced & (terms.counts > 1)).tolist():
        own = terms.of_column(column)
        if terms.is_indicator[own].all() and means[own].sum() > 1 - 1e-12:
            # With no penalty, an indicator for every level would repeat the intercept.
            factors[own[means[own].argmax()]] = np.inf
    return factors
