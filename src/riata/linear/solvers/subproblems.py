"""The penalised quadratics that Newton's method poses, and what their solvers report."""

from __future__ import annotations

from typing import NamedTuple

from riata.linear.arrays import Floats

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
