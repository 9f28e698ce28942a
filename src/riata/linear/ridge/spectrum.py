"""The singular value decomposition from which ridge follows at every alpha. This file loads no Numba."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from riata.linear.arrays import Floats


def shrinkage(values: Floats, alphas: Floats) -> Floats:
    """The share of each direction that ridge takes away, alphas × values. It is exact also where it is tiny."""
    shifted = values + alphas[:, None]
    return np.divide(alphas[:, None], shifted, out=np.ones(shifted.shape), where=shifted > 0)


def residual_df(values: Floats, alphas: Floats, rows: float) -> Floats:
    """The trace of (I - H)² at each alpha, where H gives the fit. `rows` is less one for an intercept."""
    return rows - len(values) + (shrinkage(values, alphas) ** 2).sum(axis=1)


@dataclass(frozen=True)
class Spectrum:
    """The thin SVD U diag(sqrt(values)) Vᵀ of the weighted, centred X. A value that is only rounding is 0."""

    values: Floats
    vectors: Floats  # V; for the dual, U
    projections: Floats  # targets × values: Uᵀy
    outside: Floats  # each target's squared distance from U's span

    @staticmethod
    def of_products(gram: Floats, products: Floats, squares: Floats) -> Spectrum:
        """From XᵀX, yᵀX and each target's yᵀy."""
        values, vectors = np.linalg.eigh(gram)
        values[values <= 1e-14 * values.max(initial=0)] = 0
        projections = np.divide(products @ vectors, np.sqrt(values), out=np.zeros(products.shape), where=values > 0)
        return Spectrum(values, vectors, projections, np.maximum(squares - (projections**2).sum(axis=1), 0))

    def rescaled(self, scales: Floats) -> Spectrum:
        """With each column times its scale. Jacobi's SVD keeps the small values exact however the scales differ."""
        kept = self.values > 0
        root = self.vectors[:, kept] * np.sqrt(self.values[kept]) * scales[:, None]
        lengths, vectors, turn, work, *_ = lapack.dgejsv(root, joba=2, jobp=1)
        outside = self.outside + (self.projections[:, ~kept] ** 2).sum(axis=1)
        return Spectrum((lengths * work[0] / work[1]) ** 2, vectors, self.projections[:, kept] @ turn, outside)

    def conditioned(self, alpha: float, condition: float) -> bool:
        return bool((self.values.min(initial=np.inf) + alpha) * condition >= self.values.max(initial=0))

    def kept(self, alphas: Floats) -> Floats:
        """How much of each direction each alpha keeps."""
        return self.values * self.inverses(alphas)

    def inverses(self, alphas: Floats) -> Floats:
        shifted = self.values + alphas[:, None]
        return np.divide(1, shifted, out=np.zeros(shifted.shape), where=shifted > 0)

    def coefs(self, alphas: Floats) -> Floats:
        """alphas × targets × columns, if the vectors are V."""
        rotated = self.inverses(alphas)[:, None] * (self.projections * np.sqrt(self.values))
        flat = rotated.reshape(len(alphas) * len(self.projections), len(self.values)) @ self.vectors.T
        return flat.reshape(len(alphas), len(self.projections), len(self.vectors))

    def squared_errors(self, alphas: Floats) -> Floats:
        """alphas × targets"""
        return shrinkage(self.values, alphas) ** 2 @ self.projections.T**2 + self.outside
