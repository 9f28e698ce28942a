"""At most one feature for each row, in place of a wide table's columns."""

from __future__ import annotations

import numpy as np

from riata.linear.arrays import Floats, Mask
from riata.linear.design.base import Design, design_of

GRADED = 1e3  # a ratio of column scales at which their products lose the smaller


def dominant_columns(scales: Floats, rows: int) -> Mask:
    """The columns so large that the rows' products would drown the rest, which the fit needs too."""
    ranked = np.sort(scales[scales > 0])[-2 * rows :]
    return scales > GRADED * ranked.min(initial=np.inf)


class RowBasis:
    """Few features that give the same ridge fits as the columns (X - center) * factor. Those `apart` come last."""

    def __init__(self, design: Design, center: Floats, factor: Floats, apart: Mask, weights: Floats) -> None:
        self._apart, rows = np.flatnonzero(apart), np.flatnonzero(weights)
        self._design = design.standardized(center, np.where(apart, 0, factor))
        values, vectors = np.linalg.eigh(self._design.outer()[np.ix_(rows, rows)])
        kept = values > 1e-13 * values[-1]
        self._duals = np.zeros((np.count_nonzero(kept), design.rows))
        self._duals[:, rows] = (vectors[:, kept] / np.sqrt(values[kept])).T
        own = design.standardized(center, factor).select(self._apart).tile(0, design.rows)[:-1]
        self.features = design_of(np.vstack([self._duals * values[kept, None], own]).T)

    def lifted(self, coefs: Floats) -> Floats:
        """The features' coefficients as the columns', with a spare place at the end of each row."""
        rank = len(self._duals)
        whole = self._design.correlate(coefs[:, :rank] @ self._duals)
        whole[:, self._apart] = coefs[:, rank:]
        return whole
