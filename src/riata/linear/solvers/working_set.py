"""The objective on some of its variables: the loss, its gradient and its curvature."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.design import rows as passes
from riata.linear.design.rows import Block, Rows
from riata.linear.design.sparse import SparseDesign
from riata.linear.design.sparse_kernels import ScaledColumns
from riata.linear.penalties.penalty import Penalty
from riata.linear.settings import Settings
from riata.linear.solvers.hessians import ClassBlocks, Gram, on_columns
from riata.linear.solvers.quadratic import Quadratic
from riata.linear.solvers.secants import Secants
from riata.linear.solvers.subproblems import ITERATIONS, QUADRATIC, Subproblems
from riata.runtime.compiling import kernel
from riata.runtime.threads import lazy

_CHEAP_FACTOR = 450  # variables: a factor at every step is then quicker than descent, however few the rows
_SMALL_GRAM = 1500  # variables: a Gram matrix of this order is always affordable
_LARGE_GRAM = 5000  # and of this order, when coordinate descent has proved slow
_COUPLED = 3e7  # entries: the coupled columns, which are dense, are always affordable up to this many
_PATIENCE = 300  # sweeps at one alpha that prove it slow
_ROUGH_STEPS = 100  # and Newton steps, on a curvature that is only a bound
_MANY_CLASSES, _MANY_VARIABLES = 8, 500  # from which `ClassBlocks` are tried first, or from twice the classes alone
_CLASS_STEPS = 40  # at one alpha, that prove them too rough
_CLASS_SWEEPS = 20  # in each of the first steps
_CLASS_CLOSE = 0.5  # they are kept while a class's coefficients have moved by less, in root mean square
_CLASS_INEXACT = 0.1  # the share of the violation that descent may leave on them
_INEXACT = 0.01  # descent need only cut the violation to this share, as the quadratic is itself no better
_FAR, _ROUGH = 0.1, 0.2  # and above this violation, only to this share


@kernel
def _submatrix(matrix: Floats, places: Indices) -> Floats:
    out = np.empty((len(places), len(places)))
    for j in range(len(places)):
        for i in range(len(places)):
            out[j, i] = matrix[places[j], np.uint64(places[i])]
    return out


class Objective(NamedTuple):
    """The loss and the penalty, on variables that are numbered as in `penalties.variables`."""

    rows: Rows  # their weights sum to 1
    saturated_loss: float
    penalty: Penalty
    settings: Settings
    penalized: bool = True

    def at_zero(self) -> Objective:
        return self._replace(penalty=self.penalty.at_zero(), penalized=False)

    @property
    def width(self) -> int:
        return len(self.settings.factors) + 1

    @property
    def intercepts(self) -> Indices:
        return np.arange(1, self.settings.outputs + 1) * self.width - 1


class WorkingSet:
    def __init__(self, objective: Objective, variables: Indices, before: WorkingSet | None = None) -> None:
        """`variables` is sorted and has every intercept. The set `before` passes on what it has learned."""
        self.objective, self.variables = objective, variables
        self.penalty = objective.penalty.restricted(variables)
        self.outputs, columns = np.divmod(variables, objective.width)
        places = np.arange(len(columns))
        if objective.settings.outputs > 1:
            columns, places = np.unique(columns, return_inverse=True)
        self.columns, self._places = columns[:-1], places
        self._flat_places = self.outputs * (len(self.columns) + 1) + places
        self._full = len(variables) == objective.settings.outputs * (len(self.columns) + 1)
        self._order = len(variables) // objective.settings.tasks  # of a Gram matrix
        self.quadratic: Quadratic | None = None
        self.curved_at = np.zeros(len(variables))
        self.slow_descent: bool = before is not None and before.slow_descent
        self.slow_by_class: bool = before is not None and before.slow_by_class
        if before and before.gave_up():
            self.slow_by_class |= before.by_class
            self.slow_descent |= not before.by_class
        self._blocks: ClassBlocks | None = None
        self._secants: Secants | None = None
        self._rough_steps = self._rough_sweeps = 0
        self._known: tuple[Indices, Floats] | None = None
        if before and before.quadratic:
            hessian = before.quadratic.hessian
            if objective.settings.family.quadratic and isinstance(hessian, Gram):
                self._known = before.columns, hessian.matrix

    @lazy
    def rows(self) -> Rows:
        """Selecting may copy, so it waits until the set before has been let go."""
        return self.objective.rows.map(partial(passes.selected, self.columns))

    @lazy
    def _members(self) -> list[Indices]:
        return [self._places[self.outputs == output][:-1] for output in range(self.objective.settings.outputs)]

    @lazy
    def by_class(self) -> bool:
        """Whether `ClassBlocks` stand in for the Hessian. Separation shows only in true Newton steps.

        With groups they pay only from twice the size.
        """
        settings = self.objective.settings
        times, width = 1 if self.penalty.separable else 2, len(self.columns) + 1
        classes, variables = settings.outputs / times, len(self.variables) / times
        many = classes >= 2 * _MANY_CLASSES or (classes >= _MANY_CLASSES and variables >= _MANY_VARIABLES)
        if not (settings.relative_outputs and many and isinstance(self.rows, Block)):
            return False
        pays = settings.outputs * width**2 <= max(self.rows.design.size, _SMALL_GRAM**2)
        suitable = settings.solver == "auto" and self.objective.penalized and self.penalty.convex
        return pays and suitable and not self.slow_by_class

    @lazy
    def explicit(self) -> bool:
        """Whether the curvature is held as a matrix. If not, coordinate descent works on the columns or by class."""
        if not isinstance(self.rows, Block):
            return True
        if self.by_class:
            return False
        design, size = self.rows.design, self._order
        if self.objective.settings.solver == "cd":
            return size <= min(design.rows, _SMALL_GRAM) and not isinstance(design, SparseDesign)
        if self.objective.settings.solver == "active_set" or (self.slow_descent and size <= _LARGE_GRAM):
            return True
        if isinstance(design, SparseDesign):
            fits = self.objective.settings.family.row_separable or design.rows * size <= max(design.size, _COUPLED)
            small = size <= min(200 * self.objective.settings.outputs, _CHEAP_FACTOR)
            return fits and (small or size * size <= design.size / 4)
        if self.objective.settings.curved_penalty and size > max(design.rows, _CHEAP_FACTOR):
            # Newton's method, on the loss or on groups, needs about three factors at each alpha, but one descent.
            one_factor = self.objective.settings.family.quadratic and not self.objective.settings.has_groups
            return self._sweeps_per_factor() < (100 if one_factor else 10)
        return size <= max(_SMALL_GRAM, min(design.rows, _LARGE_GRAM))

    def _sweeps_per_factor(self) -> int:
        """How many sweeps over the columns take as long as one Cholesky factor, which a ridge needs at every alpha."""
        assert isinstance(self.rows, Block)
        return self._order**2 * len(self.columns) // (50 * self.rows.design.size + 1)

    def _patience(self) -> int:
        """The sweeps at one alpha after which factors are quicker. Dense Newton steps reach that point soonest."""
        assert isinstance(self.rows, Block)
        dense_newton = not self.objective.settings.family.quadratic and not isinstance(self.rows.design, SparseDesign)
        sweeps = min(self._sweeps_per_factor(), 1000)
        return 20 + sweeps if dense_newton and sweeps < 100 else _PATIENCE + 3 * sweeps

    def gave_up(self) -> bool:
        """Whether coordinate descent gave up in favour of the active-set method."""
        return self.quadratic is not None and self.quadratic.gave_up and not self.explicit

    def grid(self, points: Floats) -> Floats:
        """Points as one row for each fit and output, on the set's columns and the intercept."""
        if not self._full:
            full = np.zeros((len(points), self.objective.settings.outputs * (len(self.columns) + 1)))
            full[:, self._flat_places] = points
            points = full
        return points.reshape(-1, len(self.columns) + 1)

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        totals = self.rows.reduce(partial(passes.evaluate, self.grid(points)), passes.add_pairs)
        losses, gradients = self._excess(*totals)
        return losses, gradients if self._full else gradients.take(self._flat_places, axis=1)

    def evaluate_all(self, points: Floats) -> tuple[Floats, Floats]:
        """With the gradient for every variable of the objective."""
        grid = self.grid(points)
        used = np.flatnonzero(grid[:, :-1].any(axis=0))
        grid, whole = grid.take(np.append(used, -1), axis=1), self.objective.rows
        if isinstance(whole, Block) and isinstance(self.rows, Block):
            return self._excess(*passes.evaluate_all(used, grid, whole, self.rows))
        return self._excess(*whole.reduce(partial(passes.evaluate_all, self.columns[used], grid), passes.add_pairs))

    def _excess(self, losses: Floats, gradients: Floats) -> tuple[Floats, Floats]:
        return losses - self.objective.saturated_loss, gradients.reshape(len(losses), -1)

    def largest_change(self, step: Floats) -> float:
        return self.rows.reduce(partial(passes.largest_change, self.grid(step[None])), max)

    def is_curved_near(self, point: Floats, close: float) -> bool:
        """Whether there is a Hessian from where the predictor was this `close` to the point's."""
        if not (self.quadratic and isinstance(self.quadratic.hessian, Gram)):
            return False
        step = point - self.curved_at
        return self.quadratic.typical_move(float(step @ self.quadratic.hessian.matrix @ step)) < close

    def curvature(self, point: Floats) -> Quadratic:
        """The loss's quadratic term at a point."""
        settings = self.objective.settings
        if self.quadratic and settings.family.quadratic:
            return self.quadratic
        if self.by_class:
            self.quadratic = Quadratic(self._blocks_near(point), settings)
            return self.quadratic
        self.curved_at = point.copy()
        self.quadratic = None
        if not self.explicit:
            self.quadratic = self._on_columns(point)
            if settings.solver == "auto" and self._order <= _LARGE_GRAM:
                self.quadratic.patience = self._patience()
        elif self._known and isinstance(self.rows, Block):
            self.quadratic = Quadratic.of(self._grown_gram(self.rows, *self._known), settings)
        else:
            gram = self.rows.reduce(partial(passes.hessian, self.grid(point[None]), self._members), operator.add)
            self.quadratic = Quadratic.of(gram, settings)
        self._known = None
        return self.quadratic

    def hessians(self, points: Floats) -> Floats:
        """At several points, in one pass."""
        grids = self.grid(points).reshape(len(points), self.objective.settings.outputs, -1)
        return self.rows.reduce(partial(passes.hessians, grids, self._members), operator.add)

    def prepare_descent(self, point: Floats) -> int:
        """Make what fits near this point will share. Gives the entries that a sweep reads."""
        return self._blocks_near(point).size if self.by_class else self.scaled.arrays.size

    def _blocks_near(self, point: Floats) -> ClassBlocks:
        moved = np.square(point - self.curved_at).sum() / self.objective.settings.outputs
        if self._blocks is None or moved > _CLASS_CLOSE**2:
            grams = self.rows.reduce(partial(passes.class_grams, self.grid(point[None])), operator.add)
            self._blocks, self.curved_at = ClassBlocks.of(grams, self.outputs, self._places), point.copy()
        return self._blocks

    def keeps_hessian(self, points: Floats, fit: int) -> bool:
        """Whether a new one would serve no better, however slow the steps are."""
        return self.by_class and self.quadratic is not None and self.quadratic.hessian is self._blocks_near(points[fit])

    def renew_hessian(self, points: Floats, fit: int) -> None:
        self.curvature(points[fit])

    def step(self, penalty: Penalty, problems: Subproblems, fits: Indices, violation: float) -> Any:
        """The next points, their report, and the share of the `violation` that they leave if the Hessian is new."""
        quadratic, inexact = self.quadratic, _INEXACT if violation < _FAR else _ROUGH
        assert quadratic
        if self.explicit:
            return *quadratic.step(penalty, problems, fits), 1.0
        if self.by_class:
            # Early steps are not worth many sweeps. Later ones wait on many classes that must move together.
            inexact, quadratic.most_sweeps = _CLASS_INEXACT, max(_CLASS_SWEEPS, 4 * self._rough_steps)
        quadratic.slack = inexact * min(violation, 10.0)
        if self.by_class and penalty.separable:
            self._secants = self._secants or Secants(len(self.variables))
            points, report = self._secants.step(penalty, problems, partial(quadratic.step, penalty, fits=fits))
        else:
            points, report = quadratic.step(penalty, problems, fits)
        if self.by_class or not self.objective.settings.family.row_separable:
            # The curvature lacks the coupling. So nothing can be promised, and the steps may prove too many.
            self._rough_steps += 1
            self._rough_sweeps += int(report[ITERATIONS, 0])
            quadratic.gave_up |= self._rough_sweeps > max(quadratic.patience, _PATIENCE)
            quadratic.gave_up |= self._rough_steps > _ROUGH_STEPS and quadratic.patience < np.inf
            quadratic.gave_up |= self._rough_steps > _CLASS_STEPS and self.by_class
            return points, report, 1.0
        # A step that moves the predictor by d changes the curvature by about d. The check of the batch confirms it.
        return points, report, min(3 * quadratic.typical_move(report[QUADRATIC, 0]) + inexact, 1.0)

    def _grown_gram(self, block: Block, known: Indices, products: Floats) -> Floats:
        """Squared error has constant curvature, so only the new columns' products are computed."""
        places = np.searchsorted(known, self.columns)
        new = np.flatnonzero(np.append(known, -1)[places] != self.columns)
        places = np.append(places, len(known))
        gram = _submatrix(products, places)
        if len(new):
            fresh = block.design.select(new).cross(block.response.weights, block.design)[:-1]
            gram[new], gram[:, new] = fresh, fresh.T
        return gram

    @lazy
    def scaled(self) -> ScaledColumns:
        """Every variable's column."""
        assert isinstance(self.rows, Block)
        return self.rows.design.compressed().with_ones().take(self._places)

    def _on_columns(self, point: Floats) -> Quadratic:
        assert isinstance(self.rows, Block)
        design, response = self.rows.design, self.rows.response
        flat = response.family.quadratic
        predictor = np.zeros((response.outputs, design.rows)) if flat else design.multiply(self.grid(point[None]))
        own, shared, _ = response.curvature(predictor)
        scaled = self.scaled
        if not response.family.has_intercept:
            # The loss ignores a constant, so it curves no more than the columns do about their weighted means.
            means = design.correlate(own)[0] / (own.sum() or 1.0)
            means[-1] = 0.0
            scaled = scaled._replace(offsets=scaled.offsets + means)
        return Quadratic(on_columns(scaled, self.outputs, own, shared), self.objective.settings)
