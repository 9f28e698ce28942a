"""One factorisation of the correlation matrix, from the rows or from their moments."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from riata.runtime.threads import lazy, parallel_map

EPSILON = float(np.finfo(float).eps)
TEXT_PRECISION = 1e-14  # numbers that have been through a file often keep only 15 digits
LARGEST_FACTOR = 4000  # the side of the largest matrix that is factorised


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def triangle(matrix: np.ndarray) -> np.ndarray:
    """R of the QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def varies(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """Which columns are not constant, rounding aside."""
    return sd > 16 * EPSILON * np.abs(mean)


@dataclass(frozen=True)
class Spectrum:
    """The singular values of the standardised terms, split at the rank."""

    values: np.ndarray  # those that are not zero, falling
    vectors: np.ndarray  # terms × rank
    null: np.ndarray  # terms × the number of exact dependencies
    tolerance: float  # how far from zero rounding alone could put a dependency

    @lazy
    def inverse_root(self) -> np.ndarray:
        """W, such that W W' is the pseudo-inverse of the correlation matrix."""
        return self.vectors / self.values

    @lazy
    def null_error(self) -> np.ndarray:
        """For each term, the largest weight in a unit null vector that may be only rounding."""
        return np.minimum(self.tolerance * np.maximum(np.linalg.norm(self.inverse_root, axis=1), 1), 1e-2)

    @lazy
    def dependent(self) -> np.ndarray:
        """Which terms take part in an exact dependency."""
        return np.linalg.norm(self.null, axis=1) > self.null_error


@dataclass(frozen=True)
class Factor:
    """`root.T @ root` is the correlation matrix of the terms. A constant term has `sd` 0 and a column of zeros."""

    count: float
    mean: np.ndarray
    sd: np.ndarray
    root: np.ndarray
    precision: float  # the relative rounding of the data
    resolution: float  # singular values below this share of the largest are lost in the arithmetic

    @classmethod
    def of_rows(cls, X: Any, precision: float = TEXT_PRECISION) -> Factor:
        """By QR of the centred rows, a block at a time. X is dense, or sparse by rows."""
        count, width = X.shape
        centre = np.asarray(X.mean(axis=0, dtype=np.float64)).ravel()
        size = max(2048, 8 * width)

        def reduce(start: int) -> np.ndarray:
            rows = dense(X[start : start + size])
            # A leading column of ones takes up whatever rounding left of the means.
            block = np.ones((len(rows), width + 1), order="F")
            np.subtract(rows, centre, out=block[:, 1:])
            return triangle(block)

        triangles = parallel_map(reduce, range(0, count, size))
        whole = triangle(np.vstack(triangles)) if len(triangles) > 1 else triangles[0]
        mean = centre + whole[0, 1:] / whole[0, 0]
        return cls._scaled(count, mean, whole[1:, 1:], precision, EPSILON * max(width, 16))

    @classmethod
    def of_moments(cls, count: float, mean: np.ndarray, cross: np.ndarray) -> Factor:
        """From the centred sums of products. They square the condition number, so half the digits are lost."""
        length = np.sqrt(np.maximum(np.diag(cross), 0))
        divisor = np.where(length > 0, length, 1)
        values, vectors = np.linalg.eigh(cross / np.outer(divisor, divisor))
        root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * length
        return cls._scaled(count, mean, root, TEXT_PRECISION, np.sqrt(EPSILON * max(len(mean), 64)))

    @classmethod
    def _scaled(cls, count: float, mean: np.ndarray, root: np.ndarray, precision: float, resolution: float) -> Factor:
        length = np.hypot.reduce(root, axis=0)
        length[~varies(mean, length / np.sqrt(count))] = 0
        unit = root / np.where(length > 0, length, np.inf)
        return cls(count, mean, length / np.sqrt(count), unit, precision, resolution)

    def take(self, terms: np.ndarray) -> Factor:
        """The factor of some terms. Taking all of them keeps what was already computed."""
        if np.array_equal(terms, np.arange(len(self.mean))):
            return self
        return replace(self, mean=self.mean[terms], sd=self.sd[terms], root=self.root[:, terms])

    @lazy
    def rounding(self) -> np.ndarray:
        """The rounding in each term, as a share of its spread. Centring magnifies it."""
        return np.minimum(self.precision * np.hypot(1, self.mean / np.where(self.sd > 0, self.sd, np.inf)), 1e-4)

    @lazy
    def spectrum(self) -> Spectrum:
        height, width = self.root.shape
        _, values, transposed = np.linalg.svd(self.root, full_matrices=height < width)
        values, vectors = np.append(values, np.zeros(width - len(values))), transposed.T
        limits = self.resolution * values[0] + np.linalg.norm(vectors * self.rounding[:, None], axis=0)
        zero = values <= limits
        return Spectrum(values[~zero], vectors[:, ~zero], vectors[:, zero], float(limits[zero].max(initial=0)))

    def belsley(self) -> tuple[np.ndarray, np.ndarray]:
        """Rising condition indices, and their shares of the variance of the intercept and of each coefficient.

        The terms and a column of ones are scaled to unit length and not centred (Belsley, Kuh and Welsch, 1980).
        """
        uncentred = np.block([[np.ones((1, 1)), self.mean], [np.zeros((len(self.root), 1)), self.root * self.sd]])
        _, values, vectors = np.linalg.svd(uncentred / np.hypot.reduce(uncentred, axis=0), full_matrices=False)
        rank = len(self.spectrum.values) + 1
        indices = np.full(len(values), np.inf)
        indices[:rank] = values[0] / values[:rank]
        # In the limit an exact dependency takes all the variance of its terms, and none of the others'.
        dependent = np.append(np.linalg.norm(vectors[rank:, 0]) > 1e-6, self.spectrum.dependent)
        shares = vectors**2
        shares[:rank] *= np.outer(indices[:rank] ** 2, ~dependent)
        shares[rank:] *= dependent
        return indices, shares / shares.sum(axis=0)
