"""Ridge on wide data, in any family. The solution lies in the rows' span (Hastie and Tibshirani, 2004).

So the penalised columns are replaced by at most one for each row, and the small problem is solved as usual.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riata.linear.arrays import Floats, Mask
from riata.linear.design.base import Design, design_of
from riata.linear.design.rows import Block
from riata.linear.path.settings import Scaling, Settings
from riata.linear.path.solution import Stretch
from riata.linear.penalties.elastic_net import Penalty

GRADED = 1e3  # a ratio of column scales at which their products lose the smaller


def towering(scales: Floats, rows: int) -> Mask:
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


class RowSpace:
    """`block` and `settings` describe the small problem of a path."""

    def __init__(self, block: Block, scaling: Scaling, penalty: Penalty, settings: Settings) -> None:
        columns, weights = len(scaling.factor), block.response.weights
        used, ridges = penalty.upper[:columns] > 0, penalty.l2[:columns]
        free = used & (ridges == 0)
        self._scales = used / np.sqrt(np.where(ridges > 0, ridges, 1))
        apart = free | towering(self._scales * ~free, int(np.count_nonzero(weights)))
        self._basis = RowBasis(block.design, scaling.center, scaling.factor * self._scales, apart, weights)
        self.block = Block(self._basis.features, block.response)
        plain = Settings.plain(self._basis.features.columns)
        plain.factors[len(plain.factors) - np.count_nonzero(apart) :] = ~free[apart]
        self.settings = replace(
            settings,
            factors=plain.factors,
            lower=plain.lower,
            upper=plain.upper,
            standardize=False,
            resolution=plain.resolution,
        )

    def widened(self, stretches: Iterator[Stretch], scaling: Scaling) -> Iterator[Stretch]:
        """The small problem's solutions, which are on its own `scaling`, as the wide problem's."""
        outputs = self.settings.outputs
        for variables, values, *measures in stretches:
            small = np.zeros((len(values), outputs * (len(scaling.factor) + 1)))
            small[:, variables] = values
            small = small.reshape(len(values) * outputs, -1)
            slopes: Floats = small[:, :-1] * scaling.factor
            points = self._basis.lifted(slopes)
            points[:, :-1] *= self._scales
            points[:, -1] = small[:, -1] - slopes @ scaling.center
            points = points.reshape(len(values), -1)
            yield Stretch(np.arange(points.shape[1]), points, *measures)
