"""The scale of each term in the training rows: how hard to penalise it, and how much its column counts in a fit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtri

from riata.terms.terms import Terms, strongest

# Standardising would make a rarer level's coefficient almost free, so it is penalised as if it had this share.
RARE_SHARE = 0.05
FEWEST_ROWS = 5


def is_scarce(rows: np.ndarray, commonest: Any) -> np.ndarray:
    """Which levels, by their numbers of rows, are too small to speak for their column.

    They have under five rows, and at most a tenth as many as its commonest level.
    """
    return (np.round(rows) < FEWEST_ROWS) & (10 * np.round(rows) <= np.round(commonest))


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

    def penalty_options(self, forced: np.ndarray, l1_ratio: float) -> dict[str, Any]:
        """The options of a standardised path that keeps each category whole, and the `forced` columns unpenalised."""
        return penalty_options(self.terms, self.means, forced, l1_ratio)

    def standardized(self, coefs: np.ndarray) -> np.ndarray:
        """For each column, the standard deviation of all that it adds to the linear predictor.

        That does not depend on how a category is coded. Its scarce levels are left out. A column of one term has the
        sign of its coefficient. If `coefs` is outputs × terms, the output that a column moves most counts.
        """
        return self.by_column(coefs * self.deviations)

    def by_column(self, standardized: np.ndarray) -> np.ndarray:
        """The same from the terms' standardised coefficients."""
        return strongest(self.by_output(standardized), axis=0)

    def by_output(self, standardized: np.ndarray) -> np.ndarray:
        """The same for each output: outputs × columns."""
        terms, standardized = self.terms, np.atleast_2d(standardized)
        sums = terms.by_column(np.add, standardized)
        if not terms.is_indicator.any():
            return sums
        spreads = self._spread_of_levels(standardized / np.where(self.deviations > 0, self.deviations, np.inf))
        spreads *= np.where(terms.counts == 1, np.sign(sums), 1)
        return np.where(terms.by_column(np.logical_or, terms.is_indicator), spreads, sums)

    def scarce(self) -> np.ndarray:
        """Which terms are the indicators of scarce levels."""
        return self._scarce_levels()[0]

    def _level_shares(self) -> tuple[np.ndarray, np.ndarray]:
        """By term, and by column for the rows that have no indicator, which are one more level."""
        shares = np.where(self.terms.is_indicator, self.means, 0)
        return shares, np.maximum(1 - self.terms.by_column(np.add, shares), 0)

    def _scarce_levels(self) -> tuple[np.ndarray, np.ndarray]:
        terms, (shares, rest) = self.terms, self._level_shares()
        commonest = self.rows * np.maximum(terms.by_column(np.maximum, shares), rest)
        of_terms = terms.is_indicator & is_scarce(self.rows * shares, commonest[terms.sources])
        return of_terms, is_scarce(self.rows * rest, commonest)

    def _spread_of_levels(self, effects: np.ndarray) -> np.ndarray:
        terms, total = self.terms, partial(self.terms.by_column, np.add)
        shares, rest = (own * ~scarce for own, scarce in zip(self._level_shares(), self._scarce_levels(), strict=True))
        mean = total(shares * effects) / (total(shares) + rest)
        return np.sqrt(total(shares * (effects - mean[:, terms.sources]) ** 2) + rest * mean**2)


def effective_rows(weights: np.ndarray) -> float:
    """The number of rows, with weights taken as counts unless they sum to fewer."""
    return max(float(np.count_nonzero(weights)), float(weights.sum()))


def _rarity(terms: Terms, means: np.ndarray) -> np.ndarray:
    """For each term, how many times its standard deviation must be raised to reach a level of `RARE_SHARE`."""
    variances = np.where(terms.is_indicator, means * (1 - means), 0)
    ratios = RARE_SHARE * (1 - RARE_SHARE) / np.where(variances > 1e-12, variances, np.inf)
    return np.sqrt(np.maximum(ratios, 1))


def penalty_factors(terms: Terms, means: np.ndarray, forced: np.ndarray, l1_ratio: float) -> np.ndarray:
    """For each term alone, in a standardised fit that leaves the `forced` columns unpenalised."""
    # A scale enters the lasso's penalty once, and ridge's twice.
    factors = _rarity(terms, means) ** (2 - l1_ratio)
    factors[forced[terms.sources]] = 0
    for column in np.flatnonzero(forced & (terms.counts > 1)).tolist():
        own = terms.of_column(column)
        if terms.is_indicator[own].all() and means[own].sum() > 1 - 1e-12:
            # With no penalty, an indicator for every level would repeat the intercept.
            factors[own[means[own].argmax()]] = np.inf
    return factors


def penalty_options(terms: Terms, means: np.ndarray, forced: np.ndarray, l1_ratio: float) -> dict[str, Any]:
    """As `Scales.penalty_options`. Only the indicators' `means` are read."""
    factors = penalty_factors(terms, means, forced, l1_ratio)
    grouped = terms.is_indicator & ((terms.counts > 1) & ~forced)[terms.sources]
    if not (l1_ratio and grouped.any()):
        return {"penalty_factor": None if (factors == 1).all() else factors}
    # A group's penalty grows with the root of its size, in which a rare level counts for only as much as it can
    # gain by chance. Two are always counted, or a column of one common level would cancel the others' rarity.
    sizes = np.maximum(terms.by_column(np.add, (means > 0) * _rarity(terms, means) ** -2), 2)
    # Among many columns only the luckiest noise enters, and there the root would ask too much of a group. Its squared
    # gradient is a multiple of χ², so this gives a category of noise the same chance as a number.
    chance = min(1 / len(terms.columns), 0.1)
    sizes = sizes / (sizes - 1) * chdtri(sizes - 1, chance) / chdtri(1, chance)
    weights = np.sqrt(sizes[terms.sources] / terms.counts[terms.sources])
    return {"penalty_factor": np.where(grouped, factors * weights, factors), "column_groups": terms.groups}
