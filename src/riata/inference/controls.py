"""Double selection (Belloni, Chernozhukov and Hansen, 2014): which terms to adjust a column's effect for.

They are those that predict the outcome, and those that predict the column. A term that both selections miss is weakly
linked to both, so leaving it out biases little. Both go by forward steps (Kozbur, 2020) on one Gram matrix.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from scipy.special import chdtri

from riata.inference.fitting import fit, null_dependencies, with_intercept
from riata.inference.likelihood import Likelihood
from riata.inference.variance import Sampling

# The numbers of unrelated terms that would pass each test by chance. False controls of the outcome inflate ratios,
# whereas those of a column only cost a degree of freedom.
CHANCE_FOR_OUTCOME = 0.5
CHANCE_FOR_COLUMN = 1.0
EVENTS_PER_CONTROL = 4
_SPANNED = 1e-9  # what is left of a term's variance
_GRAM_BYTES = 2**28


class _Projection:
    """The terms' Gram matrix after some have been regressed out, as the rows of a Cholesky factor."""

    def __init__(self, gram_row: Callable[[int], np.ndarray], rows: np.ndarray, left: np.ndarray) -> None:
        self.gram_row, self.rows, self.left = gram_row, rows, left

    def covariances(self, term: int) -> np.ndarray:
        return np.asarray(self.gram_row(term) - self.rows[:, term] @ self.rows)

    def without(self, term: int) -> _Projection:
        if self.left[term] <= _SPANNED:
            return self
        row = self.covariances(term) / np.sqrt(self.left[term])
        return _Projection(self.gram_row, np.vstack([self.rows, row]), self.left - row**2)

    def explained(self, squares: np.ndarray) -> np.ndarray:
        """What each term would explain, from its squared covariance with a residual."""
        return np.asarray(squares / np.where(self.left > _SPANNED, self.left, np.inf))


class Controls:
    """`X` is complete and standardised. The `forced` terms are always in."""

    def __init__(self, X: np.ndarray, likelihood: Likelihood, sampling: Sampling, forced: Sequence[int] = ()) -> None:
        self.X, self.likelihood, self.forced = X, likelihood, list(forced)
        shares = likelihood.weights / likelihood.weights.sum()
        self.centered = centered = np.asfortranarray((X - shares @ X) * np.sqrt(shares)[:, None])
        gram_row = lru_cache(_GRAM_BYTES // (8 * X.shape[1]))(lambda term: centered[:, term] @ centered)
        self.whole = _Projection(gram_row, np.zeros((0, X.shape[1])), np.einsum("ij,ij->j", centered, centered))
        self.effective_rows, events = 1 / (shares @ (shares / sampling.cases)), likelihood.events(sampling.cases)
        self.of_outcome = self._select_for_outcome(int(max(1, events // EVENTS_PER_CONTROL)))
        self._given_outcome = self._given(self.of_outcome)
        # Odds and hazard ratios grow with each predictor that is adjusted for, even an unrelated one. This is about
        # the share by which two controls that barely pass or fail their test rescale all the coefficients.
        self.rescaling = 0.0 if likelihood.collapsible else min(self._critical(CHANCE_FOR_OUTCOME) / events, 1.0)

    def _given(self, terms: Sequence[int]) -> _Projection:
        projection = self.whole
        for term in terms:
            projection = projection.without(term)
        return projection

    def _critical(self, chance: float, freedom: int = 1) -> float:
        return float(chdtri(freedom, min(chance / self.X.shape[1], 0.15)))

    def _select_for_outcome(self, most: int) -> list[int]:
        """The term that best follows the residuals joins, for as long as it passes a likelihood ratio test."""
        chosen, projection = self.forced, self._given(self.forced)
        deviance, slopes, coefs = self._deviance(chosen)
        while len(chosen) < len(self.forced) + most:
            gains = projection.explained((((slopes / np.sqrt(self.likelihood.weights)) @ self.centered) ** 2).sum(0))
            term = int(gains.argmax())
            lower, slopes, coefs = self._deviance([*chosen, term], np.insert(coefs, -1, 0, axis=1))
            if not (gains[term] and deviance - lower > self._critical(CHANCE_FOR_OUTCOME, len(slopes))):
                break
            chosen, projection, deviance = [*chosen, term], projection.without(term), lower
        return chosen

    def _deviance(self, terms: list[int], start: np.ndarray | None = None) -> tuple[float, np.ndarray, np.ndarray]:
        """On a scale whose differences are χ². Also the loss's derivatives by the predictors, and the coefs."""
        likelihood, Z = self.likelihood, with_intercept(self.X[:, terms])
        kept = np.delete(np.arange(Z.shape[1]), list(null_dependencies(likelihood, Z)))
        coefs = np.zeros((likelihood.equations, Z.shape[1]))
        coefs[:, kept] = fit(likelihood, Z[:, kept], True, None if start is None else start[:, kept]).coefs
        loss, slopes = likelihood.slopes(Z, coefs)
        deviance, total = 2 * (loss - likelihood.response.saturated_loss()), likelihood.weights.sum()
        if likelihood.least_dispersion is not None:  # the dispersion is then estimated too
            dispersion = max(deviance / total, likelihood.least_dispersion, 1e-200)
            deviance = deviance / dispersion + total * np.log(dispersion)
        return deviance * self.effective_rows / total, slopes, coefs

    def of_column(self, own: Sequence[int]) -> list[int]:
        """For the column that has these terms."""
        chosen = [term for term in self.of_outcome if term not in own]
        projection = self._given_outcome if len(chosen) == len(self.of_outcome) else self._given(chosen)
        most, critical = len(chosen) + len(self.X) // (2 * EVENTS_PER_CONTROL), self._critical(CHANCE_FOR_COLUMN)
        for term in own:
            while len(chosen) < most and projection.left[term] > _SPANNED:
                gains = projection.explained(projection.covariances(term) ** 2)
                gains[own] = 0
                best = int(gains.argmax())
                if gains[best] * (self.effective_rows - len(chosen)) <= critical * projection.left[term]:
                    break
                chosen, projection = [*chosen, best], projection.without(best)
        return chosen
