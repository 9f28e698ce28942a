"""What the solvers ask of a penalty."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.methods import inlined_method, method
from riata.linear.penalties.variables import Variables
from riata.linear.settings import Settings
from riata.runtime.compiling import brief, leaf

# How kernels call a penalty's methods.
penalty_value, kkt_violation = method("value", _nrt=False), method("kkt_violation", _nrt=False)
as_weighted_l1, release = inlined_method("as_weighted_l1"), inlined_method("release")
prox, coordinate_violation = inlined_method("prox"), inlined_method("coordinate_violation")
entry_alpha, fill_entry_alphas = inlined_method("entry_alpha"), inlined_method("fill_entry_alphas")
is_penalized, has_kink = inlined_method("is_penalized"), inlined_method("has_kink")


class Gammas(NamedTuple):
    """The values of a penalty's second parameter."""

    above: float
    default: float


class Penalty:
    """A penalty with its bounds. It also inherits from a named tuple, whose arrays have an entry for each variable.

    The methods from `is_penalized` on are compiled, and cannot allocate. Gradients and slopes are the loss's alone.
    """

    name: ClassVar[str]
    gammas: ClassVar[Gammas | None] = None
    separable: ClassVar[bool] = True  # a sum over variables. If not, it has groups, and the solvers for those
    convex: ClassVar[bool] = True  # if not, a solution depends on its start, and the path is followed from the top
    lower: Floats
    upper: Floats
    unit: Floats
    gradient_scale: float  # about the largest slope that a standardised column can have at the null model

    @classmethod
    def of(cls, variables: Variables, settings: Settings, gradient_scale: float) -> Self:
        raise NotImplementedError

    def restricted(self, variables: Indices) -> Self:
        fields: Any = self
        return fields._make([field[variables] if isinstance(field, np.ndarray) else field for field in fields])

    def whole_groups(self, chosen: Mask) -> Mask:
        """These variables, with those that enter and leave with them."""
        return chosen

    def at_zero(self) -> Penalty:
        """The simplest penalty that is the same at alpha 0."""
        raise NotImplementedError

    @property
    def ridge_weights(self) -> Floats:
        """What multiplies alpha b² / 2."""
        raise NotImplementedError

    def is_penalized(self, j: Any) -> Any:
        """From Python, j may also be a slice."""
        raise NotImplementedError

    def has_kink(self, j: Any) -> Any:
        """Whether the penalty has a corner at zero, and so can hold the variable there. Likewise for a slice."""
        raise NotImplementedError

    def value(self, alpha: float, point: Floats) -> float:
        raise NotImplementedError

    def prox(self, j: int, alpha: float, value: float, slope: float, curvature: float) -> float:
        """The b within the bounds that minimises slope (b - value) + curvature (b - value)² / 2 + the penalty."""
        raise NotImplementedError

    def coordinate_violation(self, j: int, alpha: float, value: float, slope: float) -> float:
        """How far one variable is from its optimality condition, over its `violation_scale`."""
        raise NotImplementedError

    def kkt_violation(self, alpha: float, point: Floats, gradient: Floats) -> float:
        """The largest violation of the optimality (Karush-Kuhn-Tucker) conditions, as a share of alpha."""
        worst = 0.0
        for j in range(len(point)):
            worst = max(worst, coordinate_violation(self, j, alpha, point[j], gradient[j]))
        return worst

    def entry_alpha(self, j: int, gradient: Floats) -> float:
        """Below which alpha the variable would leave zero, if the gradient stayed as it is. 0 if it has no kink."""
        raise NotImplementedError

    def fill_entry_alphas(self, gradient: Floats, out: Floats) -> None:
        for j in range(len(out)):
            out[j] = entry_alpha(self, j, gradient)

    def as_weighted_l1(self, alpha: float, point: Floats, scratch: Floats) -> Any:
        """The `ElasticNet` that touches this penalty at the point and lies above it, for the active-set solver.

        Its `l1` may be written into `scratch`.
        """
        raise NotImplementedError

    def release(self, alpha: float, scale: float, point: Floats, gradient: Floats, gram: Floats, l1: Floats) -> bool:
        """At a stationary point, set to 0 the `l1` of a variable that has a lower optimum further out, if one has.

        The gradient and the Gram matrix are those of the loss over `scale`.
        """
        return False


@leaf(forceinline=True)
def violation_scale(unit: float, alpha: float, gradient_scale: float) -> float:
    """What a slope is measured against: alpha, kept within the range of slopes that can occur and be told from 0."""
    return min(max(alpha * unit, 1e-7 * gradient_scale), gradient_scale)


@leaf(forceinline=True)
def descent_rate(value: float, slope: float, kink: float, lower: float, upper: float) -> float:
    """How fast the objective falls as the value moves: positive upward, negative downward, 0 at the optimum.

    `slope` belongs to the smooth part, and `kink` multiplies |value|.
    """
    rising = -slope - (kink if value >= 0 else -kink) if value < upper else 0.0
    falling = slope - (kink if value <= 0 else -kink) if value > lower else 0.0
    return max(rising, 0.0) - max(falling, 0.0)


@brief
def kkt_violations(penalty: Penalty, alphas: Floats, points: Floats, gradients: Floats, out: Floats) -> None:
    for fit in range(len(alphas)):
        out[fit] = kkt_violation(penalty, alphas[fit], points[fit], gradients[fit])


@brief
def _entry_alphas(penalty: Penalty, gradient: Floats, out: Floats) -> None:
    fill_entry_alphas(penalty, gradient, out)


def entry_alphas(penalty: Penalty, gradient: Floats) -> Floats:
    _entry_alphas(penalty, gradient, out := np.empty(len(gradient)))
    return out
