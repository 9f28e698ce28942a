"""The singular value decomposition from which ridge follows at every alpha."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from riata.linear.arrays import Floats, Indices
from riata.linear.design.base import Design
from riata.linear.design.dense import in_spans


def triangle(design: Design, columns: Indices, targets: Floats, weights: Floats) -> Any:
    """R of the QR decomposition of these columns and then the targets, with weighted rows, a block at a time."""
    width = len(columns) + len(targets)
    height = max(8 * width, 65_536 // width)

    def part(start: int, stop: int) -> Any:
        own, upper = design.take(slice(start, stop)), np.zeros((width, width))
        for top in range(start, stop, height):
            rows = slice(top, min(top + height, stop))
            block = np.vstack([own.tile(top - start, rows.stop - start)[columns], targets[:, rows]])
            upper = joined(upper, (block * np.sqrt(weights[rows])).T)
        return upper

    return joined(*in_spans(part, design.rows, 4.0 * design.rows * width**2, design.rows / height))


def joined(*blocks: Floats) -> Any:
    """R of blocks of rows, or of their own Rs (Demmel et al., 2012)."""
    return np.linalg.qr(np.hstack([block.T for block in blocks]).T, mode="r")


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

    @staticmethod
    def of_rows(
        design: Design, center: Floats, factor: Floats, targets: Floats, weights: Floats, centered: bool
    ) -> Spectrum:
        """By QR of the columns (X - center) * factor whose factor is not 0."""
        # Scaling by powers of two rounds nothing. The rest of the factor is applied to the triangle.
        used, (rest, exponents) = np.flatnonzero(factor), np.frexp(factor)
        scaled, count = design.standardized(center, np.ldexp(1.0, exponents)), len(used)
        # The column of ones goes first, and takes up the rounding of the means.
        chosen = np.append(len(factor), used)[not centered :]
        whole = triangle(scaled, chosen, targets, weights)
        upper, width = whole[centered:, centered:], len(whole)
        left, lengths, right = np.linalg.svd(upper[:count, :count] * rest[used])
        # Values far from zero are rounded in proportion to the mean, which must not pass for a further direction.
        offsets = np.abs(right) @ np.abs(center * factor)[used] * weights.sum() ** 0.5
        lengths[lengths <= np.finfo(float).eps * (max(width, 30) * lengths.max(initial=0) + offsets)] = 0
        return Spectrum(lengths**2, right.T, upper[:count, count:].T @ left, (upper[count:, count:] ** 2).sum(axis=0))

    def stretched(self, scales: Floats) -> Spectrum:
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

    def squared_errors(self, alphas: Floats) -> Floats:
        """alphas × targets"""
        return (1 - self.kept(alphas)) ** 2 @ self.projections.T**2 + self.outside
