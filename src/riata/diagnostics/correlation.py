"""Who correlates with whom, found a tile at a time so that no p × p matrix is ever held."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from riata.diagnostics.factor import EPSILON, dense, varies
from riata.diagnostics.findings import TWIN_CORRELATION
from riata.diagnostics.missing import filled
from riata.runtime.threads import parallel_map

TILE = 512


@dataclass(frozen=True)
class UnitColumns:
    """Columns of unit length whose inner products, less `outer(offset, offset)`, are correlations.

    The offset centres sparse columns without filling them. A constant column is all zeros.
    """

    matrix: Any
    offset: np.ndarray

    @classmethod
    def of(cls, X: Any) -> tuple[UnitColumns, np.ndarray, np.ndarray]:
        """The columns of a dense or sparse X, with their means and standard deviations."""
        count = X.shape[0]
        if not sparse.issparse(X):
            mean = X.mean(axis=0, dtype=np.float64)
            centred = np.subtract(X, mean, order="F")
            centred -= centred.mean(axis=0)
            left, squares = np.zeros_like(mean), np.einsum("ij,ij->j", centred, centred)
        else:
            centred = sparse.csc_array(X, dtype=np.float64, copy=True)
            mean, stored = centred.mean(axis=0), np.diff(centred.indptr)
            # Only a column with no zeros can have a mean so large that the offset would cancel it.
            centred.data -= np.repeat(np.where(stored == count, mean, 0), stored)
            left = centred.mean(axis=0)
            squares = np.maximum(centred.power(2).sum(axis=0) - count * left**2, 0)
        sd = np.sqrt(squares / count)
        sd[~varies(mean, sd)] = 0
        inverse = 1 / np.where(sd > 0, sd * np.sqrt(count), np.inf)
        if sparse.issparse(X):
            centred.data *= np.repeat(inverse, stored)
        else:
            centred *= inverse
        return cls(centred, left * inverse * np.sqrt(count)), mean, sd

    def __len__(self) -> int:
        return len(self.offset)

    def take(self, columns: np.ndarray) -> UnitColumns:
        return self if len(columns) == len(self) else UnitColumns(self.matrix[:, columns], self.offset[columns])

    def correlations(self, some: Any, others: Any = slice(None)) -> np.ndarray:
        products = dense(self.matrix[:, some].T @ self.matrix[:, others])
        if sparse.issparse(self.matrix):
            products -= np.outer(self.offset[some], self.offset[others])
        return products

    def row_spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The non-zero eigenvalues of the correlations, and the left singular vectors, from an n × n matrix."""
        products = dense(self.matrix @ self.matrix.T)
        if sparse.issparse(self.matrix):
            products -= products.mean(axis=0)
            products -= products.mean(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(products)
        kept = np.flatnonzero(values > values[-1] * EPSILON * max(len(products), 64) * 4)[::-1]
        return values[kept], vectors[:, kept]


def strongest_partners(columns: UnitColumns) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the other that it correlates with most, and that correlation. A lone column has itself, at 0."""
    width = len(columns)
    # Single precision is enough to find the partner, and twice as fast.
    rough = UnitColumns(columns.matrix.astype(np.float32), columns.offset.astype(np.float32))
    strength, partner = np.full(width, -1.0), np.arange(width)

    def search(start: int) -> tuple[np.ndarray, np.ndarray]:
        """The best that each column finds in one strip of the upper triangle."""
        best, found = np.full(width, -1.0, dtype=np.float32), np.zeros(width, dtype=np.intp)
        for other in range(start, width, TILE):
            tile = rough.correlations(slice(start, start + TILE), slice(other, other + TILE))
            np.abs(tile, out=tile)
            if other == start:
                np.fill_diagonal(tile, -1)
            for side, here, there in ((tile, start, other), (tile.T, other, start)):
                top, own = side.max(axis=1), slice(here, here + len(side))
                better = np.flatnonzero(top > np.maximum(best[own], strength[own]))
                best[here + better], found[here + better] = top[better], there + side[better].argmax(axis=1)
        return best, found

    starts = range(0, width, TILE)
    for batch in range(0, len(starts), 8):
        for best, found in parallel_map(search, starts[batch : batch + 8]):
            better = best > strength
            strength[better], partner[better] = best[better], found[better]
    products = (columns.matrix * columns.matrix[:, partner]).sum(axis=0) - columns.offset * columns.offset[partner]
    return partner, np.where(partner == np.arange(width), 0, np.clip(products, -1, 1))


def gather(columns: UnitColumns, candidates: np.ndarray, threshold: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Groups of two or more, each with its members' correlations with the first.

    Each candidate in turn takes all that are still free and correlate with it at `threshold` or beyond. Unlike single
    linkage, this cannot chain unlike columns together.
    """
    groups = []
    while len(candidates):
        free = np.ones(len(candidates), dtype=bool)
        for leader, row in enumerate(columns.correlations(candidates[:128], candidates)):
            if free[leader]:
                free[leader] = False
                members = np.flatnonzero(free & (np.abs(row) >= threshold))
                free[members] = False
                if len(members):
                    groups.append((candidates[[leader, *members]], np.append(1, np.clip(row[members], -1, 1))))
        candidates = candidates[free]
    return groups


def find_clusters(columns: UnitColumns, strongest: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Clusters of near twins, largest first. The columns with the most twins lead."""
    candidates = np.flatnonzero(np.abs(strongest) >= TWIN_CORRELATION)
    witnesses = candidates[:: 1 + len(candidates) // TILE]
    twins = np.zeros(len(candidates))
    for start in range(0, len(candidates), TILE):
        tile = columns.correlations(candidates[start : start + TILE], witnesses)
        twins[start : start + TILE] = (np.abs(tile) >= TWIN_CORRELATION).sum(axis=1)
    groups = gather(columns, candidates[np.argsort(-twins, kind="stable")], TWIN_CORRELATION)
    return sorted(groups, key=lambda group: (-len(group[0]), -np.abs(group[1]).min().round(9)))


def like_beside_like(correlation: np.ndarray) -> np.ndarray:
    """An order of the columns that shows clusters as blocks on the diagonal."""
    if len(correlation) < 3:
        return np.arange(len(correlation))
    distances = squareform(np.maximum(1 - np.abs(correlation), 0).round(9), checks=False)
    return leaves_list(linkage(distances, "average", optimal_ordering=True))


def near_twins(
    X: Any, columns: Sequence[int] | np.ndarray, threshold: float = TWIN_CORRELATION
) -> list[list[tuple[int, float]]]:
    """For each of `columns`, the other columns of X that correlate with it at `threshold` or beyond, sign aside.

    No p × p matrix is formed.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
        A missing cell counts as its column's mean.
    columns : sequence of int
        The positions of the columns to ask about.
    threshold : float, default=0.9
        The least correlation of a twin.

    Returns
    -------
    list of list of (int, float)
        For each of `columns`, its twins' positions and correlations, strongest first.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from riata.diagnostics import near_twins
    >>> (twins,) = near_twins(load_diabetes().data, [4], threshold=0.8)
    >>> [(column, round(correlation, 3)) for column, correlation in twins]
    [(5, 0.897)]
    """
    unit, _, _ = UnitColumns.of(X if sparse.issparse(X) else filled(np.asarray(X, dtype=np.float64)))
    twins = []
    for start in range(0, len(columns), 128):
        asked = np.asarray(columns[start : start + 128])
        for column, row in zip(asked, np.clip(unit.correlations(asked), -1, 1), strict=True):
            found = np.setdiff1d(np.flatnonzero(np.abs(row) >= threshold), column)
            twins.append([(int(j), float(row[j])) for j in found[np.argsort(-np.abs(row[found]), kind="stable")]])
    return twins
