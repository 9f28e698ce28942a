"""What to fit, and how that reads on the standardised scale on which the solvers work."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.families.family import Family
from riata.linear.families.gaussian import Gaussian
from riata.linear.penalties.elastic_net import Penalty
from riata.runtime.compiling import brief
from riata.runtime.threads import lazy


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
    l1_ratio: float = 1.0
    standardize: bool = True
    fit_intercept: bool = True
    adaptive: bool = False
    relax: float = 0.0
    solver: str = "auto"
    tol: float = 1e-7
    max_iter: int = 100_000
    resolution: float = 1e-14  # a column whose spread is below this share of its mean is constant

    @staticmethod
    def plain(columns: int) -> Settings:
        return Settings(np.ones(columns), np.full(columns, -np.inf), np.full(columns, np.inf))

    @lazy
    def bounded(self) -> bool:
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())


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


@brief
def _weigh(scaling: Scaling, limits: tuple[Floats, Floats, Floats], l1_ratio: float, reach: float, out: Floats) -> None:
    """`reach` bounds the intercepts."""
    factors, lower, upper = limits
    width = len(factors) + 1
    for variable in range(out.shape[1]):
        j = variable % width
        weight, ratio, unit, low, high = 0.0, 1.0, 1.0, -reach, reach
        if j < len(factors):
            used = scaling.factor[j] > 0 and factors[j] < np.inf
            weight, ratio = factors[j] if used else 1.0, scaling.ratio[j]
            unit = ratio * (l1_ratio if l1_ratio > 0 else 1.0) * (min(weight, 1.0) if weight > 0 else 1.0)
            low, high = (lower[j] / scaling.factor[j], upper[j] / scaling.factor[j]) if used else (0.0, 0.0)
        # Adding one number to every class changes nothing, so an unpenalised variable is pinned in the last class.
        if variable >= max(width, out.shape[1] - width) and weight == 0 and low == -np.inf and high == np.inf:
            low = high = 0.0
        out[0, variable], out[1, variable] = l1_ratio * weight * ratio, (1 - l1_ratio) * weight * ratio * ratio
        out[2, variable], out[3, variable], out[4, variable] = low, high, unit


def penalty_of(scaling: Scaling, settings: Settings, steepest: float) -> Penalty:
    """On the solvers' variables: output by output, the columns and then the intercept."""
    out = np.empty((5, settings.outputs * (len(settings.factors) + 1)))
    limits, reach = (
        (settings.factors, settings.lower, settings.upper),
        np.inf if settings.fit_intercept and settings.family.has_intercept else 0.0,
    )
    _weigh(scaling, limits, float(settings.l1_ratio), reach, out)
    return Penalty(out[0], out[1], out[2], out[3], out[4], float(steepest) or 1.0)
