"""What Newton's loop asks of a problem. The loop runs in Python on a `WorkingSet`, or compiled on a `Compact` one.

On a small table the Python between two kernels takes longer than they do, and keeps other threads waiting.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from riata.linear.arrays import Floats, Indices
from riata.linear.design import tiles
from riata.linear.design.dense import DenseDesign
from riata.linear.design.rows import Block
from riata.linear.families.response import Response, curvature
from riata.linear.penalties.elastic_net import Penalty
from riata.linear.solvers import active_set
from riata.linear.solvers.active_set import ActiveSet, Problems
from riata.linear.solvers.working_set import WorkingSet
from riata.runtime.compiling import OPTIONS

_INEXACT = 0.01  # descent need only cut the breach to this share, as the quadratic is itself no better
_FAR, _ROUGH = 0.1, 0.2  # and above this breach, only to this share
_ONE_THREAD = 2e7  # multiply-adds in a step


class Compact(NamedTuple):
    """A dense working set with one output. Its Hessian is renewed where the set's quadratic holds it."""

    matrix: tiles.Dense
    response: Response
    saturated_loss: float
    state: ActiveSet
    diagonal: Floats
    curved_at: Floats

    @staticmethod
    def of(work: WorkingSet) -> Compact | None:
        """None if the steps are long enough to share among threads."""
        block, settings, width = work.rows, work.problem.settings, len(work.variables)
        if not (isinstance(block, Block) and block.by_tiles and work.quadratic):
            return None
        assert isinstance(block.design, DenseDesign)
        steps = block.design.size * (64 + width / 2) + 16 * width**3 * (settings.l1_ratio < 1)
        if settings.outputs > 1 or settings.solver == "cd" or steps > _ONE_THREAD:
            return None
        held = work.quadratic.active, work.quadratic.system.diagonal, work.curved_at
        return Compact(block.design.matrix, block.response, work.problem.saturated_loss, *held)


def _compiled_as(for_compact: Callable[..., Any]) -> Callable[[Any], Any]:
    def register(for_working_set: Any) -> Any:
        options: Any = OPTIONS
        overload(for_working_set, strict=False, jit_options=options)(lambda *_: for_compact)
        return for_working_set

    return register


def _compact_evaluate(work: Compact, points: Floats) -> tuple[Floats, Floats]:
    losses, gradients = np.full(len(points), -work.saturated_loss), np.zeros(points.shape)
    tiles.evaluate(work.matrix, work.response, points, 0, len(work.response.y), losses, gradients)
    return losses, gradients


@_compiled_as(_compact_evaluate)
def evaluate(work: WorkingSet, points: Floats) -> tuple[Floats, Floats]:
    return work.evaluate(points)


def _compact_renew(work: Compact, points: Floats, fit: int) -> None:
    rows, gram = len(work.response.y), work.state.gram
    roots = np.empty((1, rows))
    tiles.multiply(work.matrix, points[fit : fit + 1], 0, rows, roots)
    curvature(work.response, roots, roots[:0])
    for i in range(rows):
        roots[0, i] = np.sqrt(roots[0, i])
    gram.fill(0.0)
    tiles.cross(work.matrix, work.matrix, True, roots[0], 0, rows, gram)
    work.state.factor.size[0] = 0
    for j in range(len(gram)):
        work.state.active[j], work.diagonal[j], work.curved_at[j] = False, gram[j, j], points[fit, j]


@_compiled_as(_compact_renew)
def renew(work: WorkingSet, points: Floats, fit: int) -> None:
    """Take the Hessian at this point."""
    work.curvature(points[fit])


def _compact_step(work: Compact, penalty: Penalty, problems: Problems, fits: Indices, breach: float) -> Any:
    points = np.empty((len(fits), len(work.diagonal)))
    return points, active_set.solve_each(work.state, penalty, problems, fits, points), 1.0


@_compiled_as(_compact_step)
def step(work: WorkingSet, penalty: Penalty, problems: Problems, fits: Indices, breach: float) -> Any:
    """The next points, their report, and the share of the `breach` that they leave if the Hessian is new."""
    quadratic, inexact = work.quadratic, _INEXACT if breach < _FAR else _ROUGH
    assert quadratic
    if work.explicit:
        return *quadratic.step(penalty, problems, fits), 1.0
    quadratic.slack = inexact * min(breach, 10.0)
    points, report = quadratic.step(penalty, problems, fits)
    # A step that moves the predictor by d changes the curvature by about d. The check of the batch confirms it.
    return points, report, min(3 * quadratic.typical_move(report[1, 0]) + inexact, 1.0)


@_compiled_as(lambda work: False)
def gave_up(work: WorkingSet) -> bool:
    return work.ran_out_of_patience
