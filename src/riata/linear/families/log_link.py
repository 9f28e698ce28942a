"""What the families with a positive mean share."""

from __future__ import annotations

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.families.elementary import LARGEST_EXPONENT
from riata.linear.families.family import Family


class LogLink(Family):
    """The mean is exp(η), so an offset is the logarithm of an exposure."""

    link_name = "log"

    def mean(self, predictor: Floats, class_axis: int = -1) -> Floats:
        return np.exp(np.minimum(predictor, LARGEST_EXPONENT))

    def link(self, mean: Floats) -> Floats:
        return np.log(np.where(mean > 0, mean, 1e-12))

    def offset_sums(self, offsets: Floats, weights: Floats) -> Floats:
        return self.mean(offsets) @ weights

    def typical_offset(self, means: Floats) -> Floats:
        return np.log(means)
