"""The penalised quadratics that Newton's method poses, and what their solvers report."""

from __future__ import annotations

from typing import NamedTuple

from riata.linear.arrays import Floats
from riata.runtime.compiling import leaf

# The rows of a report, which has a column for each fit. The first two are gradient·d and dᵀ H d.
LINEAR, QUADRATIC, VIOLATION, ITERATIONS = range(4)


class Subproblems(NamedTuple):
    """For each alpha, minimise gradient·d + scale dᵀ H d / 2 + the penalty at origin + d.

    The alphas may all share one scale, origin and gradient.
    """

    alphas: Floats
    scales: Floats
    origins: Floats
    gradients: Floats


@leaf(inline="always")
def start_fit(problems: Subproblems, own: int, k: int, out: Floats, gradient: Floats) -> None:
    """Set out[k] and its gradient over the scale. With one origin for all, each fit starts from the one before."""
    fresh = k == 0 or len(problems.origins) > 1
    for j in range(len(gradient)):
        out[k, j] = problems.origins[own, j] if fresh else out[k - 1, j]
        gradient[j] = problems.gradients[own, j] / problems.scales[own] if fresh else gradient[j]


@leaf(inline="always")
def step_terms(problems: Subproblems, own: int, point: Floats, gradient: Floats) -> tuple[float, float]:
    """The first two rows of a report, from the gradient over the scale at the point."""
    linear = quadratic = 0.0
    for j in range(len(point)):
        step, slope = point[j] - problems.origins[own, j], problems.gradients[own, j]
        linear += step * slope
        quadratic += step * (gradient[j] - slope / problems.scales[own])
    return linear, quadratic
