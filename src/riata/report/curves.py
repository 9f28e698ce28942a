"""What a report draws of an additive model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curve:
    """What a column adds to the score, less its mean over the rows. A category has `levels`, and no `values`."""

    column: str
    bends: bool
    values: np.ndarray  # across the column's range
    levels: list[str]
    effects: np.ndarray  # values or levels × outputs
    rug: np.ndarray  # up to 100 quantiles of the column
