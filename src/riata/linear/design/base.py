"""X as the solvers see it: standardised columns and a last column of ones, however X is stored."""

from __future__ import annotations

from typing import Any, Protocol, Self

from scipy import sparse

from riata.linear.arrays import Floats, Indices
from riata.linear.design.dense import DenseDesign
from riata.linear.design.moments import Cells, Spread
from riata.linear.design.sparse import SparseDesign
from riata.linear.design.sparse_kernels import Scaled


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

    def spread(self, weights: Floats) -> Spread:
        """Of X itself, before `standardized`."""

    def moments(self, targets: Floats, weights: Floats, cells: Indices | None = None, count: int = 1) -> Cells:
        """Of X itself and the targets, in each of `count` cells. Without `cells`, in pieces that are to be pooled."""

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

    def compressed(self) -> Scaled:
        """The columns for coordinate descent, which uses them only for the curvature."""


def design_of(X: Any) -> Design:
    """X is a float32 or float64 array, `ColumnViews`, or a SciPy sparse matrix."""
    return SparseDesign.of(X) if sparse.issparse(X) else DenseDesign.of(X)
