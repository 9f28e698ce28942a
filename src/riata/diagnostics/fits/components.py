"""Least squares and ridge in the principal components of the terms, where a resample needs only one small solve.

The components are those of the VIFs, so that both agree on the rank. Ridge's shrinkage of each is the engine's.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from riata.diagnostics.correlation import UnitColumns
from riata.diagnostics.factor import Factor, dense
from riata.linear.ridge.spectrum import residual_df, shrinkage
from riata.runtime.threads import parallel_map

STEPS_TO_DOUBLE = 3  # of the grid of alphas
BLOCK = 4096
# The weight of a row that a resample did not draw. It decides only what the rows drawn cannot, such as a rare level.
UNDRAWN = 1e-6


@dataclass(frozen=True)
class Components:
    """`(X - mean) @ loadings` is `scores`, whose columns are orthonormal.

    A fit is a matrix of weights, components × targets, and its coefficients are `loadings @ weights`. Ridge's objective
    is `‖y - b0 - Xb‖² + alpha ‖sd · b‖²`, as in `riata.Ridge`.
    """

    mean: np.ndarray
    sd: np.ndarray
    scores: np.ndarray
    loadings: np.ndarray
    eigenvalues: np.ndarray  # of the products of the standardised terms, and so on the scale of alpha

    @classmethod
    def of(cls, X: Any, precision: float) -> Components:
        count, width = X.shape
        if width < count:
            factor = Factor.of_rows(X, precision)
            mean, sd, values, vectors = factor.mean, factor.sd, factor.spectrum.values, factor.spectrum.vectors
        else:
            columns, mean, sd = UnitColumns.of(X)
            squares, left = columns.row_spectrum()
            values = np.sqrt(squares)
            vectors = columns.matrix.T @ (left / values)
        loadings = vectors / values / np.where(sd > 0, sd * np.sqrt(count), np.inf)[:, None]
        scores = _project(X, mean, loadings) if width < count else left
        return cls(mean, sd, scores, loadings, count * values**2)

    def alphas(self) -> np.ndarray:
        """From too little penalty to matter, to so much that nothing is left."""
        count = len(self.scores)
        ends = np.array([self.eigenvalues.min(initial=count) / 2**24, self.eigenvalues.max(initial=count) * 256])
        low, high = np.round(STEPS_TO_DOUBLE * np.log2(ends / count))
        return count * 2 ** (np.arange(low, high + 1) / STEPS_TO_DOUBLE)

    def kept(self, alphas: Any) -> np.ndarray:
        """The share of each component's weight that ridge keeps: components × alphas."""
        return 1 - shrinkage(self.eigenvalues, np.atleast_1d(alphas)).T

    def weights(self, Y: np.ndarray, alpha: float = 0.0) -> np.ndarray:
        centred = Y - Y.mean(axis=0)
        weights = self.scores.T @ centred
        # A second pass makes up for scores that ill-conditioning has left not quite orthogonal.
        weights += self.scores.T @ (centred - self.scores @ weights)
        return self.kept(alpha) * weights

    def predict(self, X: Any, Y: np.ndarray, alpha: float) -> np.ndarray:
        """For new rows X, given the targets Y of the old ones."""
        return Y.mean(axis=0) + _project(X, self.mean, self.loadings @ self.weights(Y, alpha))

    def best_alpha(self, Y: np.ndarray) -> float:
        """The largest whose leave-one-out error is within a share 2/n of the least, which is the price of one term.

        The error is nearly flat where coefficients swing, so its very least often falls where nothing is steadied.
        """
        alphas, weights, centred = self.alphas(), self.weights(Y), Y - Y.mean(axis=0)
        lost, errors = shrinkage(self.eigenvalues, alphas).T, np.zeros(len(alphas))
        for start in range(0, len(Y), BLOCK):
            scores = self.scores[start : start + BLOCK]
            # What least squares leaves is kept apart from what ridge adds, or a tiny alpha would be lost in rounding.
            room = 1 - 1 / len(Y) - (scores**2).sum(axis=1, keepdims=True)
            residuals = (centred[start : start + BLOCK] - scores @ weights) * (room > 1e-8)
            room = room * (room > 1e-8) + scores**2 @ lost
            for residual, weight in zip(residuals.T, weights.T, strict=True):
                errors += (((residual[:, None] + scores @ (lost * weight[:, None])) / room) ** 2).sum(axis=0)
        return float(alphas[errors <= errors.min() * (1 + 2 / len(Y))].max())

    def noise(self, Y: np.ndarray, alpha: float) -> np.ndarray:
        """For each target, the standard deviation of the noise. NaN if the fit leaves no degree of freedom."""
        residuals = Y - Y.mean(axis=0) - self.scores @ self.weights(Y, alpha)
        freedom = residual_df(self.eigenvalues, np.array([alpha]), len(Y) - 1).item()
        return np.sqrt((residuals**2).sum(axis=0) / (freedom or np.nan))

    def bootstrap(self, Y: np.ndarray, alphas: list[float], resamples: int, seed: int) -> np.ndarray:
        """The weights for rows drawn with replacement: alphas × resamples × components × targets."""
        count, rank = self.scores.shape
        rows = np.column_stack([np.full(count, count**-0.5), self.scores, Y - Y.mean(axis=0)])
        fitted = slice(rank + 1)
        undrawn = UNDRAWN * rows.T @ rows

        def refit(stream: np.random.SeedSequence) -> list[np.ndarray]:
            draws = np.bincount(np.random.default_rng(stream).integers(count, size=count), minlength=count)
            drawn = rows[draws > 0]
            drawn *= np.sqrt(draws[draws > 0])[:, None]
            products = (drawn.T @ drawn + undrawn)[fitted]
            penalty = np.diag(np.append(0, 1 / self.eigenvalues))
            return [np.linalg.solve(products[:, fitted] + a * penalty, products[:, rank + 1 :])[1:] for a in alphas]

        return np.stack(parallel_map(refit, np.random.SeedSequence(seed).spawn(resamples)), axis=1)


def _project(X: Any, mean: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    size = max(1, 2**22 // X.shape[1]) if sparse.issparse(X) else BLOCK
    return np.vstack([(dense(X[start : start + size]) - mean) @ loadings for start in range(0, X.shape[0], size)])
