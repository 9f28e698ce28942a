"""Ridge on rows in memory or streamed: its solver, and the errors by which an alpha is chosen."""

from __future__ import annotations

import operator
from functools import partial

from riata.blocks.columns import filled
from riata.blocks.gathering import targets_of
from riata.blocks.source import Batch
from riata.linear.arrays import Floats
from riata.linear.design.base import Design, design_of
from riata.linear.path.validation import Split
from riata.linear.ridge import qr, validation
from riata.linear.ridge.solver import RidgeSolver
from riata.linear.ridge.spectrum import Spectrum
from riata.linear.settings import Settings
from riata.models.folds import splits_of
from riata.models.training import InMemory, Streamed
from riata.runtime.threads import parallel_map

FOLDS = 5  # if they are needed and no `cv` was given


class RidgeInMemory:
    def __init__(self, data: InMemory, settings: Settings, method: str) -> None:
        self.data, self.solver = data, RidgeSolver(*_rows(data.batch), settings, method)

    def splits(self) -> list[Split]:
        batch, cv = self.data.batch, FOLDS if self.data.cv is None else self.data.cv
        return splits_of(cv, batch.X, self.solver.targets[0], batch.weights, batch.groups, None, self.data.seed)

    def fold_errors(self, alphas: Floats) -> list[tuple[Floats, float]]:
        """Each fold's summed squared error at each alpha, and its weight."""
        return parallel_map(lambda split: validation.held_out(self.solver, alphas, *split), self.splits())

    def leave_one_out(self, alphas: Floats) -> Floats:
        return validation.leave_one_out(self.solver, alphas)

    def solver_at(self, alpha: float) -> RidgeSolver:
        """One that is accurate there."""
        return self.solver


class RidgeStreamed:
    def __init__(self, data: Streamed, settings: Settings) -> None:
        assert data.moments
        self.data, self._folds, self._whole = data, data.moments.folds(), data.moments.whole().filled()
        self.solver = RidgeSolver.of_moments(self._whole, data.description.row_count.present, settings)
        self._fill = self.solver.mean if data.description.imputed else None

    def fold_errors(self, alphas: Floats) -> list[tuple[Floats, float]]:
        settings = self.solver.settings
        return parallel_map(lambda fold: validation.held_out_moments(settings, alphas, *fold()), self._folds)

    def leave_one_out(self, alphas: Floats) -> Floats:
        of_batch = partial(_leave_one_out, self.solver, alphas, self.solver.spectrum(alphas), self._fill)
        return self.data.source.reduce(of_batch, operator.add)

    def solver_at(self, alpha: float) -> RidgeSolver:
        if not self.solver.needs_rows(alpha):
            return self.solver
        triangle = self.data.source.reduce(partial(_triangle, self._whole.mean, self._fill), qr.joined)
        solver = RidgeSolver.of_triangle(triangle, self._whole, self.solver.rows, self.solver.settings)
        solver.moments = self._whole
        return solver


def _rows(batch: Batch, fill: Floats | None = None) -> tuple[Design, Floats, Floats]:
    return design_of(batch.X if fill is None else filled(batch.X, fill)), targets_of(batch), batch.weights


def _leave_one_out(
    solver: RidgeSolver, alphas: Floats, spectrum: Spectrum, fill: Floats | None, batch: Batch
) -> Floats:
    return validation.leave_one_out(solver.with_rows(*_rows(batch, fill)), alphas, spectrum)


def _triangle(mean: Floats, fill: Floats | None, batch: Batch) -> Floats:
    return qr.centered_triangle(*_rows(batch, fill), mean)


RidgeData = RidgeInMemory | RidgeStreamed


def ridge_data(data: InMemory | Streamed, settings: Settings, method: str) -> RidgeData:
    """A source is solved from its moments, whatever the `method`."""
    return RidgeInMemory(data, settings, method) if isinstance(data, InMemory) else RidgeStreamed(data, settings)
