"""X as the solvers see it: standardised columns and a last column of ones, however X is stored."""

from __future__ import annotations

from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse

from riata.linear.arrays import Floats, Indices
from riata.linear.design.dense import DenseDesign
from riata.linear.design.moments import ColumnMoments, Moments, StackedMoments
from riata.linear.design.sparse import SparseDesign
from riata.linear.design.sparse_kernels import ScaledColumns


class Design(Protocol):
    """Call the matrix Z, rows × (columns + 1)."""

    @property
    def rows(self) -> int: ...

    @property
    def columns(self) -> int: ...

    @property
    def size(self) -> int:
        """The number of stored values."""

    @property
    def dtype(self) -> Any: ...

    def column_moments(self, weights: Floats) -> ColumnMoments:
        """Of X itself, before `standardized`."""

    def moments(
        self, targets: Floats, weights: Floats, subsets: Indices | None = None, count: int = 1
    ) -> StackedMoments:
        """Of X itself and the targets, in each of `count` subsets. Without `subsets`, in pieces to be pooled."""

    def standardized(self, center: Floats, factor: Floats) -> Self:
        """With columns (X - center) * factor."""

    def select(self, columns: Indices) -> Self: ...

    def take(self, rows: Indices | slice) -> Self:
        """Later `tile`s of a slice are cheap, however X is stored."""

    def multiply(self, points: Floats) -> Floats:
        """points @ Z.T"""

    def correlate(self, residuals: Floats) -> Floats:
        """residuals @ Z"""

    def cross(self, weights: Floats, other: Any) -> Floats:
        """Z.T @ diag(weights) @ other's Z"""

    def outer(self) -> Floats:
        """Z @ Z.T, without the column of ones."""

    def tile(self, start: int, stop: int) -> Floats:
        """Z[start:stop].T"""

    def compressed(self) -> ScaledColumns:
        """The columns for coordinate descent, which uses them only for the curvature."""


def design_of(X: Any) -> Design:
    """X is a float32 or float64 array, `ColumnViews`, or a SciPy sparse matrix."""
    return SparseDesign.of(X) if sparse.issparse(X) else DenseDesign.of(X)


def moments_of(X: Any, y: Floats, weights: Floats | None = None) -> Moments:
    """Of the columns of X and then y, which has one value a row."""
    weights = np.ones(len(y)) if weights is None else np.array(weights, float)
    return design_of(X).moments(np.array(y, float)[None], weights).pooled()
