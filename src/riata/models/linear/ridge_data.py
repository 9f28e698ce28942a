"""Ridge on rows in memory or streamed: its solver, and the errors by which an alpha is chosen."""

from __future__ import annotations

from riata.blocks.gathering import targets_of
from riata.linear.arrays import Floats
from riata.linear.design.base import design_of
from riata.linear.path.settings import Settings
from riata.linear.path.validation import Split
from riata.linear.ridge import errors
from riata.models.folds import splits_of
from riata.models.linear import source_ridge
from riata.models.linear.source_ridge import MomentRidge
from riata.models.training import InMemory, Streamed
from riata.runtime.threads import parallel_map

FOLDS = 5  # if they are needed and no `cv` was given


class RidgeInMemory:
    def __init__(self, data: InMemory, settings: Settings, method: str) -> None:
        self.data, batch = data, data.batch
        self.solver = MomentRidge(design_of(batch.X), targets_of(batch), batch.weights, settings, method)

    def splits(self) -> list[Split]:
        batch, cv = self.data.batch, FOLDS if self.data.cv is None else self.data.cv
        return splits_of(cv, batch.X, self.solver.targets[0], batch.weights, batch.groups, None, self.data.seed)

    def fold_errors(self, alphas: Floats) -> list[tuple[Floats, float]]:
        """Each fold's summed squared error at each alpha, and its weight."""
        return parallel_map(lambda split: errors.held_out(self.solver, alphas, *split), self.splits())

    def leave_one_out(self, alphas: Floats) -> Floats:
        return errors.leave_one_out(self.solver, alphas)

    def solver_at(self, alpha: float) -> MomentRidge:
        """One that is accurate there."""
        return self.solver


class RidgeStreamed:
    def __init__(self, data: Streamed, settings: Settings) -> None:
        assert data.moments
        self.data, self._folds, self._whole = data, data.moments.folds(), data.moments.whole().filled()
        self.solver = MomentRidge.of(self._whole, data.description.count.present, settings)

    def fold_errors(self, alphas: Floats) -> list[tuple[Floats, float]]:
        return parallel_map(lambda fold: source_ridge.held_out(self.solver.settings, alphas, *fold()), self._folds)

    def leave_one_out(self, alphas: Floats) -> Floats:
        return source_ridge.leave_one_out(self.data.source, self.solver, alphas)

    def solver_at(self, alpha: float) -> MomentRidge:
        if not source_ridge.needs_rows(self.solver, alpha):
            return self.solver
        solver = source_ridge.condensed(self.data.source, self._whole, self.solver.rows, self.solver.settings)
        solver.moments = self._whole
        return solver


RidgeData = RidgeInMemory | RidgeStreamed


def ridge_data(data: InMemory | Streamed, settings: Settings, method: str) -> RidgeData:
    """A source is solved from its moments, whatever the `method`."""
    return RidgeInMemory(data, settings, method) if isinstance(data, InMemory) else RidgeStreamed(data, settings)
