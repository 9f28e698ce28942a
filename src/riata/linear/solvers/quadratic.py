"""A penalised quadratic, solved at several alphas by the active-set method or by coordinate descent."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.penalties.penalty import Penalty
from riata.linear.settings import Settings
from riata.linear.solvers import active_groups, active_set, descent, sweeps
from riata.linear.solvers.cholesky import empty_factor
from riata.linear.solvers.class_factor import ClassFactor
from riata.linear.solvers.hessians import ClassBlocks, Columns, Gram, SharedGram
from riata.linear.solvers.subproblems import VIOLATION, Subproblems
from riata.linear.solvers.warm_start import WarmStart
from riata.runtime.threads import lazy, parallel_map

_CALL_WORK = 3e8  # entries that a kernel may sweep before Ctrl-C gets its turn
_COSTLY_FACTOR = 500  # active variables
_SPELLED_OUT = 3000  # variables, at most, for which several tasks' Hessian is held whole
_INTERLEAVE_WORK = 3e6  # alphas times the cube of the active variables
_ONE = np.ones(1)


class Quadratic:
    """The term dᵀ H d / 2. Methods give the solutions, and a report as `subproblems` describes it."""

    def __init__(self, hessian: Gram | ClassBlocks | Columns, settings: Settings) -> None:
        self.hessian, self.settings = hessian, settings
        self.explicit = isinstance(hessian, Gram)
        self.patience: float = np.inf  # sweeps at one alpha, after which descent gives way to the active-set method
        self.most_sweeps = settings.max_iter
        self.gave_up = False
        self.slack = 0.0  # a violation that descent may leave
        self._states: dict[tuple[bool, int], Any] = {}
        self._blocks: sweeps.Blocks | None = None

    @staticmethod
    def of(gram: Floats, settings: Settings) -> Quadratic:
        """With several tasks, `gram` is that of each."""
        if settings.tasks > 1:
            return Quadratic(SharedGram(gram, np.tile(gram.diagonal(), settings.tasks)), settings)
        return Quadratic(Gram(gram, gram.diagonal().copy()), settings)

    @lazy
    def size(self) -> int:
        return self.hessian.size

    @lazy
    def _whole(self) -> Gram:
        assert isinstance(self.hessian, Gram)
        return self.hessian.spelled_out()

    def active(self, penalty: Any, chain: int = 0) -> Any:
        """What the exact solver for this penalty keeps between calls."""
        if (key := (penalty.separable, chain)) not in self._states:
            self._states[key] = self._empty_state(penalty)
        if penalty.separable and not self.explicit:
            return self._states[key]._replace(tolerance=max(self.slack, 1e-9), most_rounds=self.most_sweeps)
        return self._states[key]

    def _empty_state(self, penalty: Any) -> Any:
        if not penalty.separable:
            return active_groups.ActiveGroups.empty(self._whole, penalty, self.settings)
        if isinstance(self.hessian, ClassBlocks):
            return active_set.empty_set(self.hessian.own, ClassFactor.empty(self.hessian))
        return active_set.empty_set(self._whole.matrix, empty_factor(len(self._whole.matrix)))

    def follow(
        self, penalty: Penalty, alphas: Floats, origin: Floats, gradient: Floats, warm_start: WarmStart
    ) -> tuple[Floats, Floats]:
        """Solve one quadratic, whose gradient at `origin` is `gradient`, along the alphas."""
        if self.explicit and self.settings.tasks > 1 and penalty.separable:
            return self._task_by_task(penalty, alphas, origin, gradient, warm_start)
        if not penalty.separable:
            # The objective's error goes with the square of the violation. A lone fit is polished.
            self.slack = (
                min(5 * self.settings.tol**0.5, 2e-3) if len(alphas) > 1 and self.settings.solver == "auto" else 0.0
            )
        if self._descends(penalty, origin):
            points, report = np.empty((len(alphas), len(origin))), np.empty((4, len(alphas)))

            def solve(fit: int, guess: Floats) -> Floats | None:
                points[fit] = guess
                report[:, fit] = self._descend(penalty, alphas[fit], 1.0, origin, gradient, points[fit])
                return None if self.gave_up else points[fit]

            warm_start.along(alphas, penalty, 0 if self.explicit and self.settings.tasks == 1 else self.size, solve)
            # On the columns, it is for the caller to see that descent gave up, and to come back with a Gram matrix.
            if not (self.gave_up and self.explicit):
                return points, report
        return self._exactly(penalty, Subproblems(alphas, _ONE, origin[None], gradient[None]), np.arange(len(alphas)))

    def _task_by_task(
        self, penalty: Penalty, alphas: Floats, origin: Floats, gradient: Floats, warm_start: WarmStart
    ) -> tuple[Floats, Floats]:
        assert isinstance(self.hessian, Gram)
        one = Quadratic.of(self.hessian.matrix, replace(self.settings, outputs=1))
        parts = [
            one.follow(penalty.restricted(own), alphas, origin[own], gradient[own], warm_start.restricted(own))
            for own in np.arange(len(origin)).reshape(self.settings.tasks, -1)
        ]
        reports = np.array([report for _, report in parts])
        report = reports.sum(axis=0)
        report[VIOLATION] = reports[:, VIOLATION].max(axis=0)
        return np.hstack([points for points, _ in parts]), report

    def step(self, penalty: Penalty, problems: Subproblems, fits: Indices) -> tuple[Floats, Floats]:
        """Solve each of these fits from its own origin and gradient, with H times its own scale."""
        alphas, scales, origins, gradients = problems
        if self._descends(penalty, origins[fits[-1]]):
            points, report = origins[fits], np.empty((4, len(fits)))
            for k, fit in enumerate(fits):
                report[:, k] = self._descend(penalty, alphas[fit], scales[fit], origins[fit], gradients[fit], points[k])
                if self.gave_up and self.explicit:
                    break
            else:
                return points, report
        return self._exactly(penalty, problems, fits)

    def _exactly(self, penalty: Penalty, problems: Subproblems, fits: Indices) -> tuple[Floats, Floats]:
        """With a ridge each alpha needs its own factor, so if that is costly the odd and even ones run side by side."""
        points = np.empty((len(fits), problems.origins.shape[1]))
        solve_each = active_set.solve_each if penalty.separable else active_groups.solve_each
        ridged = self.settings.has_ridge and penalty.separable and penalty.convex and len(fits) > 3
        if not ridged or len(fits) * np.count_nonzero(problems.origins[-1]) ** 3 < _INTERLEAVE_WORK:
            return points, solve_each(self.active(penalty), penalty, problems, fits, points)
        report, states = np.empty((4, len(fits))), (self.active(penalty), self.active(penalty, 1))

        def chain(first: int) -> None:
            own, solutions = fits[first::2].copy(), points[first::2].copy()
            report[:, first::2] = solve_each(states[first], penalty, problems, own, solutions)
            points[first::2] = solutions

        parallel_map(chain, range(2))
        return points, report

    def typical_move(self, quadratic_form: float) -> float:
        """The predictor's root mean square change in a step with this dᵀ H d. The last variable is an intercept."""
        return float(np.sqrt(max(quadratic_form, 0.0) / (self.hessian.diagonal[-1] + 1e-300)))

    def _descends(self, penalty: Any, start: Floats) -> bool:
        """Whether to try descent, which is then made ready."""
        if (penalty.separable and isinstance(self.hessian, ClassBlocks)) or not self._prefers_descent(start):
            return False
        if not penalty.separable and self._blocks is None:
            self._blocks = sweeps.Blocks.empty(penalty)
            sweeps.decompose(self.hessian, penalty, self._blocks, self.hessian.empty_effect())
        return True

    def _prefers_descent(self, start: Floats) -> bool:
        """A curved penalty changes the Cholesky factor at every alpha. If that is costly, descent gets as long."""
        settings = self.settings
        if not self.explicit or settings.solver == "cd" or (settings.tasks > 1 and len(start) > _SPELLED_OUT):
            return True
        may_choose = settings.solver == "auto" and not self.gave_up
        if not (may_choose and settings.curved_penalty and len(start) >= _COSTLY_FACTOR):
            return False
        if settings.tasks > 1:
            self.patience = len(start) ** 3 // (20 * self.size)
            return True
        active = int(np.count_nonzero(start))
        self.patience = active**2 // (20 * len(start))
        return active >= _COSTLY_FACTOR

    def _tolerance(self) -> float:
        """Sparse columns seldom overlap, so a small violation is a small error. A slow `descend` asks for more."""
        entries = self.hessian.rows * len(self.hessian.diagonal)
        sparse = 50_000 <= self.size <= 0.1 * entries
        leeway = 2000 if sparse and self.settings.solver != "cd" else 10
        return max(min(max(self.settings.tol, 1e-11) * leeway, 1e-3), self.slack)

    def _descend(
        self, penalty: Penalty, alpha: float, scale: float, origin: Floats, gradient: Floats, point: Floats
    ) -> Any:
        """Improve the point where it is, and give its column of the report."""
        hessian, size, tolerance = self.hessian, self.size, self._tolerance()
        done, limit, factor = 0, int(min(self.patience, self.most_sweeps)), descent.mixing_factor()
        blocks = None if penalty.separable or self._blocks is None else self._blocks.for_one_thread()
        while True:
            most = min(max(20, int(_CALL_WORK / (size + 1))), limit - done)
            task = sweeps.Task(float(alpha), float(scale), origin, gradient, tolerance, most)
            *report, count = descent.descend(hessian, penalty, task, factor, blocks, point, hessian.empty_effect())
            done += count
            if count < most or done >= limit:
                self.gave_up |= done >= self.patience
                return *report, done
