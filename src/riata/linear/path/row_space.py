"""Ridge on wide data, in any family. The solution lies in the rows' span (Hastie and Tibshirani, 2004).

So the penalised columns are replaced by at most one for each row, and the small problem is solved as usual.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.design.rows import Block
from riata.linear.path.solution import Segment
from riata.linear.penalties.penalty import Penalty
from riata.linear.ridge.row_basis import RowBasis, dominant_columns
from riata.linear.settings import Scaling, Settings


class RowSpace:
    """`block` and `settings` describe the small problem of a path."""

    def __init__(self, block: Block, scaling: Scaling, penalty: Penalty, settings: Settings) -> None:
        columns, weights = len(scaling.factor), block.response.weights
        used, ridges = penalty.upper[:columns] > 0, penalty.ridge_weights[:columns]
        free = used & (ridges == 0)
        self._scales = used / np.sqrt(np.where(ridges > 0, ridges, 1))
        apart = free | dominant_columns(self._scales * ~free, int(np.count_nonzero(weights)))
        self._basis = RowBasis(block.design, scaling.center, scaling.factor * self._scales, apart, weights)
        self.block = Block(self._basis.features, block.response)
        plain = Settings.plain(self._basis.features.columns)
        plain.factors[len(plain.factors) - np.count_nonzero(apart) :] = ~free[apart]
        self.settings = replace(
            settings,
            factors=plain.factors,
            lower=plain.lower,
            upper=plain.upper,
            l1_ratio=0.0,
            standardize=False,
            resolution=plain.resolution,
        )

    def widened(self, segments: Iterator[Segment], scaling: Scaling) -> Iterator[Segment]:
        """The small problem's solutions, which are on its own `scaling`, as the wide problem's."""
        outputs = self.settings.outputs
        for variables, values, *measures in segments:
            small = np.zeros((len(values), outputs * (len(scaling.factor) + 1)))
            small[:, variables] = values
            small = small.reshape(len(values) * outputs, -1)
            slopes: Floats = small[:, :-1] * scaling.factor
            points = self._basis.lifted(slopes)
            points[:, :-1] *= self._scales
            points[:, -1] = small[:, -1] - slopes @ scaling.center
            points = points.reshape(len(values), -1)
            yield Segment(np.arange(points.shape[1]), points, *measures)
