"""A working set on which Newton's whole loop runs compiled.

On a small table the Python between two kernels takes longer than they do, and keeps other threads waiting.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.design import tiles
from riata.linear.design.coupling import subtract_coupling_of_tile
from riata.linear.design.dense import DenseDesign
from riata.linear.design.rows import Block
from riata.linear.families.response import Response, curvature
from riata.linear.penalties.penalty import Penalty
from riata.linear.solvers import active_groups, active_set
from riata.linear.solvers.quadratic import Quadratic
from riata.linear.solvers.subproblems import Subproblems
from riata.linear.solvers.working_set import WorkingSet

_ONE_THREAD = 2e7  # multiply-adds in a step


class CompiledWorkingSet(NamedTuple):
    """Dense, with one output. It has the methods of `WorkingSet` that the loop calls, and shares that set's Hessian."""

    matrix: tiles.Dense
    response: Response
    span: tuple[int, int, int]  # as `tiles.evaluate` takes it
    saturated_loss: float
    state: Any  # of the exact solver
    gram: Floats
    diagonal: Floats
    curved_at: Floats

    @staticmethod
    def of(work: WorkingSet) -> CompiledWorkingSet | None:
        """None if the set is of another kind, or its steps are long enough to share among threads.

        A set that has no Hessian is given room for one.
        """
        block, settings, width = work.rows, work.objective.settings, len(work.variables)
        if not (isinstance(block, Block) and isinstance(block.design, DenseDesign) and work.explicit):
            return None
        steps = block.design.size * (64 + width / 2) + width**3 / 2 * settings.has_ridge
        if settings.outputs > 1 or settings.solver == "cd" or steps > _ONE_THREAD:
            return None
        work.quadratic = work.quadratic or Quadratic.of(np.zeros((width, width)), settings)
        shared = work.quadratic.active(work.penalty), *work.quadratic.hessian, work.curved_at
        span = 0, block.design.rows, tiles.LEAST_ROWS if block.by_tiles else block.design.rows
        kind = CompiledWorkingSet if work.penalty.separable else CompiledGroups
        return kind(block.design.matrix, block.response, span, work.objective.saturated_loss, *shared)

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        losses, gradients = np.full(len(points), -self.saturated_loss), np.zeros(points.shape)
        tiles.evaluate(self.matrix, self.response, points, self.span, losses, gradients)
        return losses, gradients

    def keeps_hessian(self, points: Floats, fit: int) -> bool:
        return False

    def renew_hessian(self, points: Floats, fit: int) -> None:
        rows, gram = len(self.response.y), self.gram
        roots = np.empty((1, rows))
        tiles.multiply(self.matrix, points[fit : fit + 1], 0, rows, roots)
        coupling = curvature(self.response, roots, roots[:0])
        for i in range(rows):
            roots[0, i] = np.sqrt(roots[0, i])
        gram.fill(0.0)
        tiles.cross(self.matrix, self.matrix, True, roots[0], 0, rows, gram)
        subtract_coupling_of_tile(coupling, self.matrix, rows, gram)
        self.state.factor.size[0] = 0
        for j in range(len(gram)):
            self.state.active[j], self.diagonal[j], self.curved_at[j] = False, gram[j, j], points[fit, j]

    def step(self, penalty: Penalty, problems: Subproblems, fits: Indices, violation: float) -> Any:
        points = np.empty((len(fits), len(self.diagonal)))
        return points, active_set.solve_each(self.state, penalty, problems, fits, points), 1.0

    def gave_up(self) -> bool:
        return False


class CompiledGroups(CompiledWorkingSet):
    def step(self, penalty: Penalty, problems: Subproblems, fits: Indices, violation: float) -> Any:
        points = np.empty((len(fits), len(self.diagonal)))
        return points, active_groups.solve_each(self.state, penalty, problems, fits, points), 1.0
