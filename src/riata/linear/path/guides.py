"""Following a long table's path in a few passes, from that of like rows.

All the rows guide a fold. A stream is guided by a pilot, a random share of its rows that is held in memory. A guide
gives only the first guesses and the Hessians: gradients and certificates come from the rows themselves.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import partial

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.design import rows as passes
from riata.linear.path.screening import ScreeningSolver
from riata.linear.path.solution import Segment
from riata.linear.solvers.working_set import Objective, WorkingSet

_ALIKE = 0.1  # predictors this close, in root mean square, share a Hessian
_MOST_HESSIANS = 12


def hessians_along(objective: Objective, points: Floats) -> list[Floats]:
    """One for each point of a path, in two passes. Points with like predictors get the same array."""
    work = WorkingSet(objective, np.arange(points.shape[1]))
    # The last alphas are the strictest, so they get one of their own, and the way is measured back from them.
    (last,), steps = work.hessians(points[-1:]), np.diff(points[::-1], axis=0, prepend=points[-1:])
    way = np.cumsum(np.sqrt(np.maximum(np.einsum("ij,ij->i", steps @ last, steps), 0) / (last[-1, -1] or 1)))[::-1]
    spacing = max(2 * _ALIKE, way[0] / _MOST_HESSIANS)
    runs = np.unique(np.floor(way / spacing + 0.75), return_inverse=True)[1]
    middles = [int(np.median(np.flatnonzero(runs == run))) for run in range(1, runs[0] + 1)]
    hessians = [last, *(work.hessians(points[middles]) if middles else ())]
    return [hessians[run] for run in runs]


def pilot_of(objective: Objective, share: float) -> Objective:
    block = passes.joined(objective.rows.reduce(partial(passes.thinned, share), operator.add))
    return objective._replace(rows=block, saturated_loss=block.response.saturated_loss())


def after_pilot(solver: ScreeningSolver, pilot: Objective, alphas: Floats) -> Iterator[Segment]:
    """As the solver's `along`."""
    leader = ScreeningSolver(pilot, solver.current.point, optimal=False)
    if leader.separating is not None:
        return solver.along(alphas)
    guesses = np.vstack([segment.points for segment in leader.along(alphas)])
    return solver.near(alphas, guesses, hessians_along(solver.objective, guesses))
