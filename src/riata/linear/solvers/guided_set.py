"""A working set for a sample whose path is nearly known: a fold once all rows are fitted, or a stream after its pilot.

The other sample's solutions are the first guesses and its Hessians serve too, so all alphas share two or three passes.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.penalties.penalty import Penalty
from riata.linear.solvers.quadratic import Quadratic
from riata.linear.solvers.subproblems import Subproblems
from riata.linear.solvers.working_set import Objective, WorkingSet


class GuidedSet(WorkingSet):
    """All variables, with a Hessian for each alpha. Neighbours that are given the same array share its factor."""

    def __init__(self, objective: Objective, hessians: Sequence[Floats]) -> None:
        super().__init__(objective, np.arange(len(objective.penalty.lower)))
        shared = {id(hessian): Quadratic.of(hessian, objective.settings) for hessian in hessians}
        self.quadratics = [shared[id(hessian)] for hessian in hessians]

    def renew_hessian(self, points: Floats, fit: int) -> None:
        stale, fresh = self.quadratics[fit], self.curvature(points[fit])
        self.quadratics = [fresh if own is stale else own for own in self.quadratics]

    def step(self, penalty: Penalty, problems: Subproblems, fits: Indices, violation: float) -> Any:
        runs = groupby(fits.tolist(), self.quadratics.__getitem__)
        points, reports = zip(*(own.step(penalty, problems, np.array(list(run))) for own, run in runs), strict=True)
        return np.vstack(points), np.hstack(reports), 1.0
