"""The solvers' variables: output by output, the standardised columns and then the intercept."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.settings import Scaling, Settings
from riata.runtime.compiling import brief


class Variables(NamedTuple):
    """What any penalty is built from. It falls on a variable times its ratio, and is then multiplied by the factor."""

    factors: Floats
    ratios: Floats
    lower: Floats
    upper: Floats  # a variable whose bounds are both 0 is left out
    unit: Floats  # a slope of alpha * unit is what the user's scale calls alpha

    @staticmethod
    def of(scaling: Scaling, settings: Settings) -> Variables:
        out = np.empty((5, settings.outputs * (len(settings.factors) + 1)))
        free_intercept = bool(settings.fit_intercept and settings.family.has_intercept)
        by_column = settings.factors, settings.lower, settings.upper
        _fill(scaling, by_column, float(settings.l1_ratio) or 1.0, free_intercept, settings.relative_outputs, out)
        return Variables(out[0], out[1], out[2], out[3], out[4])


@brief
def _fill(
    scaling: Scaling, by_column: tuple[Floats, ...], share: float, free_intercept: bool, relative: bool, out: Floats
) -> None:
    """`share` is the part of alpha that the leading term of the penalty gets."""
    factors, lower, upper = by_column
    width, reach = len(factors) + 1, np.inf if free_intercept else 0.0
    for variable in range(out.shape[1]):
        j = variable % width
        factor, ratio, unit, low, high = 0.0, 1.0, 1.0, -reach, reach
        if j < len(factors):
            used = scaling.factor[j] > 0 and factors[j] < np.inf
            factor, ratio = factors[j] if used else 1.0, scaling.ratio[j]
            unit = ratio * share * (min(factor, 1.0) if factor > 0 else 1.0)
            low, high = (lower[j] / scaling.factor[j], upper[j] / scaling.factor[j]) if used else (0.0, 0.0)
        # Adding one number to every class changes nothing, so a free variable is pinned in the last class.
        in_last_class = relative and variable >= out.shape[1] - width
        free = factor == 0 and low == -np.inf and high == np.inf
        if in_last_class and free:
            low = high = 0.0
        out[0, variable], out[1, variable] = factor, ratio
        out[2, variable], out[3, variable], out[4, variable] = low, high, unit
