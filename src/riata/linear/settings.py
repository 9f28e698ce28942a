"""What to fit, and how that reads on the standardised scale on which the solvers work."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.families.family import Family
from riata.linear.families.gaussian import Gaussian
from riata.runtime.compiling import brief
from riata.runtime.threads import lazy

_PLAIN_COLUMN = np.array([[1.0], [-np.inf], [np.inf]])


class NotFinite(ArithmeticError):
    """X holds NaN or infinity, or values whose squares overflow. The first pass finds out at no cost."""


@dataclass(frozen=True)
class Settings:
    """Arrays have one entry for each column. The bounds are in the original units."""

    factors: Floats
    lower: Floats
    upper: Floats
    family: Family = field(default_factory=Gaussian)
    outputs: int = 1
    penalty: str = "lasso"  # a name in `penalties.registry`
    gamma: float | None = None
    column_groups: Indices | None = None  # numbered from 0; None if every column stands alone
    grouped: bool = False  # whether a column's or group's coefficients in all the outputs form one group
    l1_ratio: float = 1.0
    standardize: bool = True
    fit_intercept: bool = True
    adaptive: bool = False
    relax: float = 0.0
    solver: str = "auto"
    tol: float = 1e-7
    max_iter: int = 100_000
    resolution: float = 1e-14  # a column whose standard deviation is below this share of its mean is constant

    @staticmethod
    def plain(columns: int, **others: Any) -> Settings:
        """Every column has the factor 1 and no bounds."""
        factors, lower, upper = _PLAIN_COLUMN.repeat(columns, axis=1)
        return Settings(factors, lower, upper, **others)

    @property
    def has_ridge(self) -> bool:
        return self.l1_ratio < 1

    @property
    def only_ridge(self) -> bool:
        return self.l1_ratio == 0

    @property
    def has_groups(self) -> bool:
        return (self.grouped or self.column_groups is not None) and not self.only_ridge

    @property
    def curved_penalty(self) -> bool:
        """Whether the penalty adds to the Hessian, which then has another Cholesky factor at every alpha."""
        return self.has_ridge or self.has_groups

    @property
    def tasks(self) -> int:
        """Outputs that the loss does not join, and that have the same Hessian."""
        return self.outputs if self.family.quadratic else 1

    @property
    def relative_outputs(self) -> bool:
        """Whether adding one number to every output changes nothing."""
        return self.outputs > self.tasks

    @lazy
    def bounded(self) -> bool:
        return bool(np.count_nonzero(np.isfinite(self.lower) | np.isfinite(self.upper)))


class Scaling(NamedTuple):
    """The solvers see (X - center) * factor, which has unit mean square. A column left out has factor 0."""

    center: Floats
    factor: Floats
    deviation: Floats
    ratio: Floats  # the penalty falls on a solver's coefficient times this


@brief
def _scale(mean: Floats, variance: Floats, standardize: bool, centered: bool, resolution: float, out: Floats) -> bool:
    finite = True
    for j in range(len(mean)):
        finite &= np.isfinite(mean[j] * mean[j] + variance[j])
        deviation = np.sqrt(max(variance[j], 0.0))
        constant = deviation <= resolution * abs(mean[j])
        length = deviation if centered else np.sqrt(deviation**2 + mean[j] ** 2)
        # With no intercept and no scaling, a constant column is an ordinary one.
        unused = length == 0 or (constant and (centered or standardize))
        out[0, j] = mean[j] if centered else 0.0
        out[1, j] = 0.0 if unused else 1 / length
        out[2, j] = deviation
        out[3, j] = 1.0 if unused else (deviation if standardize else 1.0) / length
    return finite


def scaling_of(mean: Floats, variance: Floats, settings: Settings) -> Scaling:
    out = np.empty((4, len(mean)))
    if not _scale(mean, variance, settings.standardize, settings.fit_intercept, settings.resolution, out):
        raise NotFinite
    return Scaling(out[0], out[1], out[2], out[3])
