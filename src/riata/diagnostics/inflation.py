"""Variance inflation factors, and dropping columns until they are low."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import qr
from scipy.linalg.blas import dgemm

from riata.diagnostics.correlation import UnitColumns
from riata.diagnostics.factor import Factor, dense, triangle
from riata.diagnostics.findings import HIGH_VIF, MODERATE_VIF
from riata.diagnostics.missing import filled
from riata.diagnostics.null_space import solve_null_space

FAIR_SHARE = 0.1  # of a VIF


def _log_volume(vectors: np.ndarray) -> float:
    """The log determinant of the inner products of the columns."""
    with np.errstate(divide="ignore"):
        return 2 * float(np.log(np.abs(np.diag(triangle(vectors)))).sum())


class Inflation:
    """The generalised VIFs (Fox and Monette, 1992) of a set of columns from which some may be removed.

    With C the correlation matrix, a column with the terms g has det(C[g, g]) · det(inverse(C)[g, g]). The inverse is
    held as W W', so that removing a column is a projection of W, which loses no accuracy.
    """

    def __init__(self, factor: Factor, source: np.ndarray, columns: int) -> None:
        self.source = source
        self.sizes = np.bincount(source, minlength=columns)
        self.inverse_root = factor.spectrum.inverse_root.copy()
        self.dependent = np.zeros(columns, bool)
        self.dependent[source[factor.spectrum.dependent]] = True
        several = np.flatnonzero((self.sizes > 1) & ~self.dependent).tolist()
        self.volumes = {column: _log_volume(factor.root[:, source == column]) for column in several}

    def log_vif(self) -> np.ndarray:
        """By column: NaN if it has no terms, inf if it is in an exact dependency."""
        logs = np.full(len(self.sizes), np.nan)
        logs[self.source] = np.log(np.maximum(np.einsum("ij,ij->i", self.inverse_root, self.inverse_root), 1))
        for column, volume in self.volumes.items():
            logs[column] = max(volume + _log_volume(self.inverse_root[self.source == column].T), 0)
        logs[self.dependent] = np.inf
        return np.where(self.sizes > 0, logs, np.nan)

    def remove(self, column: int) -> None:
        basis = np.linalg.qr(self.inverse_root[self.source == column].T)[0]
        along = self.inverse_root @ basis
        self.inverse_root = dgemm(-1.0, basis, along, 1.0, self.inverse_root.T, trans_b=True, overwrite_c=True).T
        self.sizes[column] = 0
        self.volumes.pop(column, None)

    def of_columns(self, columns: Sequence[int]) -> Inflation:
        """The VIFs of only some columns, which the others still inflate."""
        held = np.isin(self.source, columns)
        return self._with(held, triangle(self.inverse_root[held].T).T)

    def without(self, columns: Sequence[int]) -> Inflation:
        """As `remove`, of several columns, and leaving this one as it is."""
        held = ~np.isin(self.source, columns)
        basis, others = np.linalg.qr(self.inverse_root[~held].T)[0], self.inverse_root[held]
        return self._with(held, others - others @ basis @ basis.T)

    def _with(self, held: np.ndarray, inverse_root: np.ndarray) -> Inflation:
        other = copy(self)
        other.source, other.inverse_root = self.source[held], inverse_root
        other.sizes = np.bincount(other.source, minlength=len(self.sizes))
        other.volumes = {column: volume for column, volume in self.volumes.items() if other.sizes[column]}
        return other

    def adjusted(self) -> np.ndarray:
        """By column: the log of GVIF^(1/df), and -inf if it has no terms."""
        return np.nan_to_num(self.log_vif() / np.maximum(self.sizes, 1), nan=-np.inf)

    def worst(self, threshold: float, keep: Sequence[int] = ()) -> tuple[int, float] | None:
        """The column with the highest GVIF^(1/df), and that value, if it passes `threshold`. Of equals, the last.

        The terms must have no exact dependency.
        """
        adjusted = self.adjusted()
        adjusted[list(keep)] = -np.inf
        column = int(np.flatnonzero(adjusted >= adjusted.max() - 1e-7)[-1])
        return (column, float(np.exp(adjusted[column]))) if adjusted[column] > np.log(threshold) + 1e-12 else None

    def partners(self, column: int, threshold: float) -> np.ndarray:
        """The columns that could go in place of this one to bring down the VIF of its worst term.

        Removing a term multiplies that VIF by 1 - r², for their partial correlation r. A partner must halve it, or else
        take a fair share of it and overlap the others itself. A category is more than any one level, so where either
        side is a category, the partner must overlap.
        """
        present = np.flatnonzero(self.sizes[self.source])
        sources, vectors = self.source[present], self.inverse_root[present]
        vifs = np.einsum("ij,ij->i", vectors, vectors)
        worst, own = np.argmax(vifs * (sources == column)), sources == column
        shares = (vectors @ vectors[worst]) ** 2 / (vifs * vifs[worst]) * ~own
        halves = (shares >= 0.5) & (self.sizes[sources] == 1) & (self.sizes[column] == 1)
        overlaps = self.adjusted()[sources] > np.log(MODERATE_VIF)
        left = vifs[worst] * (1 - shares)
        # One that does far less than another would leave a second column to drop.
        suffices = left <= max(threshold, 2 * left.min())
        return np.unique(sources[suffices & (halves | (overlaps & (shares >= FAIR_SHARE)))])


def prune_by_vif(
    X: Any, threshold: float = HIGH_VIF, source: Any = None, keep: Sequence[int] = ()
) -> list[tuple[int, float]]:
    """Drop the column with the highest VIF until none is above `threshold`.

    Constant columns go first, then those that others determine exactly. With more terms than rows, those are all but
    the n - 1 most independent.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_terms)
        A missing cell counts as its column's mean.
    threshold : float, default=10.0
        The highest VIF that may stay.
    source : array of shape (n_terms,), optional
        Each term's column, from 0. By default each term is a column. A column of several terms goes whole, by
        GVIF^(1/df), and may hold an indicator for every level.
    keep : sequence of int, default=()
        Columns that never go.

    Returns
    -------
    list of (int, float)
        The dropped columns in order, each with the VIF that it had: NaN if it is constant, and inf if it is determined.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from riata.diagnostics import prune_by_vif
    >>> [(column, round(vif, 1)) for column, vif in prune_by_vif(load_diabetes().data, threshold=5)]
    [(4, 59.2), (7, 7.8)]
    """
    X = sparse.csr_array(X, dtype=np.float64) if sparse.issparse(X) else filled(np.asarray(X, dtype=np.float64))
    source = np.arange(X.shape[1]) if source is None else np.asarray(source)
    columns, spared = int(source.max()) + 1, np.isin(source, keep)
    unit, _, sd = UnitColumns.of(X)
    terms = np.flatnonzero(sd)
    dropped = [(int(column), np.nan) for column in np.setdiff1d(np.arange(columns), [*source[terms], *keep])]
    for column in np.flatnonzero(np.bincount(source[terms]) > 1):
        own = terms[source[terms] == column]
        terms = np.setdiff1d(terms, own[solve_null_space(Factor.of_rows(X[:, own]))[0]])

    def without(blamed: np.ndarray) -> np.ndarray:
        """The terms that remain when these go, and take their columns with them unless those are kept."""
        surplus = list(dict.fromkeys(source[blamed[~spared[blamed]]].tolist()))
        dropped.extend((column, np.inf) for column in surplus)
        return np.setdiff1d(terms[~np.isin(source[terms], surplus)], blamed)

    if len(terms) >= X.shape[0]:
        centred = dense(unit.matrix[:, terms]) - unit.offset[terms] / np.sqrt(X.shape[0])
        # Pivoting takes the longest first: the kept columns, and of equals the earliest.
        lengths = np.where(spared[terms], 1e3, np.linspace(1, 1 - 1e-6, len(terms)))
        order = terms[qr(centred * lengths, mode="r", pivoting=True)[1]]
        order = order[np.argsort(pd.factorize(source[order])[0], kind="stable")]
        terms = without(order[X.shape[0] - 1 :][::-1])
    if not len(terms):
        return dropped
    whole, held = Factor.of_rows(X[:, terms]), terms
    factor = whole
    while factor.spectrum.null.size:
        blamed = terms[solve_null_space(factor, spared[terms])[0]][::-1]
        # Dropping a column of several terms may mend other dependencies too, so look again after the first such.
        several = np.flatnonzero(np.bincount(source[terms])[source[blamed]] > 1)
        terms = without(blamed[: several[0] + 1] if len(several) else blamed)
        factor = whole.take(np.searchsorted(held, terms))
    inflation = Inflation(factor, source[terms], columns)
    while worst := inflation.worst(threshold, keep):
        dropped.append(worst)
        inflation.remove(worst[0])
    return dropped
