"""A penalised quadratic, solved at several alphas by the active-set method or by coordinate descent."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.path.settings import Settings
from riata.linear.penalties.elastic_net import Penalty
from riata.linear.solvers import active_set, descent
from riata.linear.solvers.active_set import Problems
from riata.runtime.compiling import brief
from riata.runtime.threads import lazy, parallel_map

_CALL_WORK = 3e8  # entries that a kernel may sweep before Ctrl-C gets its turn
_DEAR_FACTOR = 500  # active variables
_TWO_STRANDS = 30_000  # entries
_TWO_FACTORS = 3e6  # alphas times the cube of the active variables
_ONE = np.ones(1)


@brief
def _extrapolated(earlier: Floats, point: Floats, reach: float, lower: Floats, upper: Floats) -> Floats:
    guess = np.empty(len(point))
    for j in range(len(point)):
        value = point[j] + reach * (point[j] - earlier[j])
        guess[j] = min(max(value, lower[j]), upper[j]) if value * point[j] > 0 else 0.0
    return guess


class Trail(NamedTuple):
    """The last two solutions on a path."""

    earlier_alpha: float
    earlier: Floats
    alpha: float
    point: Floats

    @staticmethod
    def at(alpha: float, point: Floats) -> Trail:
        return Trail(alpha, point, alpha, point)

    def then(self, alpha: float, point: Floats) -> Trail:
        return Trail(self.alpha, self.point, alpha, point)

    def restricted(self, variables: Indices) -> Trail:
        return Trail(self.earlier_alpha, self.earlier[variables], self.alpha, self.point[variables])

    def guess(self, alpha: float, penalty: Penalty) -> Floats:
        """A straight line in log alpha, stopped at zero and at the bounds."""
        if not np.inf > self.earlier_alpha > self.alpha > alpha > self.alpha / 4:
            return self.point
        reach = min(math.log(self.alpha / alpha) / math.log(self.earlier_alpha / self.alpha), 16.0)
        return _extrapolated(self.earlier, self.point, reach, penalty.lower, penalty.upper)

    def along(self, alphas: Floats, penalty: Penalty, size: int, solve: Callable[[int, Floats], Floats | None]) -> None:
        """Call solve(fit, guess) for each alpha, until it gives no solution.

        Descent is serial, so where a sweep reads many entries the odd and even alphas are followed side by side.
        """
        strands = 2 if size > _TWO_STRANDS and len(alphas) > 3 else 1

        def follow(first: int) -> None:
            trail = self
            for fit in range(first, len(alphas), strands):
                if (point := solve(fit, trail.guess(alphas[fit], penalty))) is None:
                    return
                trail = trail.then(alphas[fit], point)

        parallel_map(follow, range(strands))


class Quadratic:
    """The term dᵀ H d / 2. Methods give the solutions, and a report of slope·d, dᵀ H d, breach and iterations."""

    def __init__(self, system: descent.Gram | descent.Columns, settings: Settings) -> None:
        self.system, self.settings = system, settings
        self.explicit = isinstance(system, descent.Gram)
        self.patience: float = np.inf  # sweeps at one alpha, after which descent gives way to the active-set method
        self.gave_up = False
        self.slack = 0.0  # a breach that descent may leave

    @staticmethod
    def of(gram: Floats, settings: Settings) -> Quadratic:
        return Quadratic(descent.Gram(gram, gram.diagonal().copy()), settings)

    @lazy
    def size(self) -> int:
        """The entries that a sweep reads."""
        return self.system.matrix.size if isinstance(self.system, descent.Gram) else self.system.scaled.lines.size

    @lazy
    def active(self) -> active_set.ActiveSet:
        return active_set.empty_set(self.system[0])  # type: ignore[arg-type]

    @lazy
    def _other_active(self) -> active_set.ActiveSet:
        return active_set.empty_set(self.active.gram)

    def follow(
        self, penalty: Penalty, alphas: Floats, anchor: Floats, slopes: Floats, trail: Trail
    ) -> tuple[Floats, Floats]:
        """Solve one quadratic, whose gradient at `anchor` is `slopes`, along the alphas."""
        if self._descends(anchor):
            points, report = np.empty((len(alphas), len(anchor))), np.empty((4, len(alphas)))

            def solve(fit: int, guess: Floats) -> Floats | None:
                points[fit] = guess
                report[:, fit] = self._descend(penalty, alphas[fit], anchor, slopes, points[fit])
                return None if self.gave_up else points[fit]

            trail.along(alphas, penalty, 0 if self.explicit else self.size, solve)
            # On the columns, it is for the caller to see that descent gave up, and to come back with a Gram matrix.
            if not (self.gave_up and self.explicit):
                return points, report
        return self._exactly(penalty, (alphas, _ONE, anchor[None], slopes[None]), np.arange(len(alphas)))

    def step(self, penalty: Penalty, problems: Problems, fits: Indices) -> tuple[Floats, Floats]:
        """Solve each of these fits from its own anchor and slopes, with H times its own scale."""
        alphas, scales, anchors, slopes = problems
        if self._descends(anchors[fits[-1]]):
            points, report = np.empty((len(fits), anchors.shape[1])), np.empty((4, len(fits)))
            for k, fit in enumerate(fits):
                points[k], scale = anchors[fit], scales[fit]
                report[:, k] = self._descend(penalty, alphas[fit] / scale, anchors[fit], slopes[fit] / scale, points[k])
                report[0, k] *= scale
                if self.gave_up and self.explicit:
                    break
            else:
                return points, report
        return self._exactly(penalty, problems, fits)

    def _exactly(self, penalty: Penalty, problems: Problems, fits: Indices) -> tuple[Floats, Floats]:
        """With a ridge each alpha needs its own factor, so if that is dear the odd and even ones run side by side."""
        points = np.empty((len(fits), problems[2].shape[1]))
        ridged = self.settings.l1_ratio < 1 and len(fits) > 3
        if not ridged or len(fits) * np.count_nonzero(problems[2][-1]) ** 3 < _TWO_FACTORS:
            return points, active_set.solve_each(self.active, penalty, problems, fits, points)
        report, states = np.empty((4, len(fits))), (self.active, self._other_active)

        def strand(first: int) -> None:
            own, solutions = fits[first::2].copy(), points[first::2].copy()
            report[:, first::2] = active_set.solve_each(states[first], penalty, problems, own, solutions)
            points[first::2] = solutions

        parallel_map(strand, range(2))
        return points, report

    def typical_move(self, bend: float) -> float:
        """The predictor's root mean square change in a step with this dᵀ H d. The last variable is an intercept."""
        return float(np.sqrt(max(bend, 0.0) / (self.system.diagonal[-1] + 1e-300)))

    def _descends(self, start: Floats) -> bool:
        """A ridge changes the Cholesky factor at every alpha. When that is dear, descent gets as long to do the job."""
        if not self.explicit or self.settings.solver == "cd":
            return True
        if self.gave_up or self.settings.solver != "auto" or self.settings.l1_ratio == 1 or len(start) < _DEAR_FACTOR:
            return False
        active = int(np.count_nonzero(start))
        self.patience = active**2 // (20 * len(start))
        return active >= _DEAR_FACTOR

    def _descend(self, penalty: Penalty, alpha: float, anchor: Floats, slopes: Floats, point: Floats) -> Any:
        system, size = self.system, self.size
        if isinstance(system, descent.Gram):
            shape, rows = (1, len(point)), 0
        else:
            rows = system.own.shape[1]
            shape = len(system.own) + bool(len(system.shared)), rows + 2
        # Sparse columns seldom overlap, so a small breach is a small error. `descend` asks for more if it proves slow.
        overlapping = self.settings.solver == "cd" or size < 50_000 or size > 0.1 * rows * len(point)
        tolerance = max(min(max(self.settings.tol, 1e-11) * (10 if overlapping else 2000), 1e-3), self.slack)
        done, limit, factor = 0, int(min(self.patience, self.settings.max_iter)), descent.mixing_factor()
        while True:
            most = min(max(20, int(_CALL_WORK / (size + 1))), limit - done)
            task = descent.Task(float(alpha), anchor, slopes, tolerance, most)
            *report, sweeps = descent.descend(system, penalty, task, factor, point, np.zeros(shape))
            done += sweeps
            if sweeps < most or done >= limit:
                self.gave_up |= done >= self.patience
                return *report, done
