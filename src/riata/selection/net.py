"""The elastic net's path for one selection problem, read column by column."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from riata.linear.design.base import design_of
from riata.models.linear.dataset import Dataset, prepare
from riata.models.linear.fitting import path_of
from riata.models.linear.options import Options
from riata.models.linear.paths import cv_path, fit_path, lars_path
from riata.models.linear.results import CVPath, Path
from riata.selection.problem import Problem

NARROW = 250  # terms whose whole least-squares path costs little more than one fit
STEP = 1.1  # between neighbouring alphas of a grid


class Net:
    def __init__(self, problem: Problem, l1_ratio: float, squared: bool = False, scale_target: bool = True) -> None:
        self.problem = problem
        self.l1_ratio = l1_ratio
        self.family = "gaussian"
        if problem.n_classes and not squared:
            self.family = "binomial" if problem.n_classes == 2 else "multinomial"
        self.target_scale = 1.0
        self.y = problem.y
        if self.family == "gaussian" and scale_target and l1_ratio < 1:
            self.target_scale = self._target_deviation()
            self.y = problem.y / self.target_scale
        self.terms = problem.terms
        self.penalty_factor = np.where(problem.forced[self.terms.sources], 0.0, 1.0) if problem.forced.any() else None
        self.options: dict[str, Any] = {
            "family": self.family,
            "l1_ratio": l1_ratio,
            "penalty_factor": self.penalty_factor,
        }

    @property
    def is_narrow(self) -> bool:
        return self.family == "gaussian" and len(self.terms.sources) < min(NARROW, self.problem.observations)

    def path(self, **options: Any) -> Path:
        return fit_path(self.terms.matrix, self.y, sample_weight=self.problem.weights, **self.options, **options)

    def cross_validate(self, folds: list[tuple[np.ndarray, np.ndarray]]) -> CVPath:
        return cv_path(self.terms.matrix, self.y, folds, sample_weight=self.problem.weights, **self.options)

    def at_alpha(self, alpha: float) -> tuple[np.ndarray, Path | Callable[[], Path]]:
        """The columns' coefficients, and a path through `alpha`. From a narrow table's moments, that can wait."""
        if self.is_narrow:
            data = prepare(self.terms.matrix, self.y, Options(**self.options), self.problem.weights, n_alphas=1)
            if moments := data.without_rows():
                return self.column_coefs(path_of(data, alpha), 0), partial(_path_from_moments, moments, alpha)
        deviation = self._target_deviation() if self.family == "gaussian" else 0.5
        path = self.path(alphas=_grid_through(alpha, deviation / self.l1_ratio, self.is_narrow))
        return self.column_coefs(path, int(np.argmax(path.alphas <= alpha))), path

    def first_entries(self, rows: np.ndarray, count: int) -> np.ndarray:
        """On these rows, the alpha at which each term enters, until over `count` are in use; 0 for the others."""
        X, y = self.terms.matrix[rows], self.y[rows]
        weights = None if self.problem.weights is None else self.problem.weights[rows]
        if self.family != "gaussian" or self.l1_ratio < 1 or self.penalty_factor is not None:
            return exit_alphas(fit_path(X, y, sample_weight=weights, max_features=count, **self.options))
        # The plain lasso has exact knots, and needs no more steps than it has entries.
        path, entries = lars_path(X, y, sample_weight=weights, max_features=count), np.zeros(X.shape[1])
        for knot, term, enters in reversed(path.events):
            if enters:
                entries[term] = path.alphas[knot]
        return entries

    def _target_deviation(self) -> float:
        weights = self.problem.weights
        return float(self.y.std() if weights is None else np.sqrt(np.cov(self.y, aweights=weights, ddof=0))) or 1.0

    def column_coefs(self, path: Path, index: int | slice = slice(None)) -> np.ndarray:
        """Alphas × columns, or one alpha's row: each column's strongest standardised coefficient."""
        high = low = path.coefs[index] * path.deviations
        if self.family == "multinomial":
            high, low = high.max(axis=-2), low.min(axis=-2)
        high, low = self.terms.by_column(np.maximum, high), self.terms.by_column(np.minimum, low)
        return high if high is low else np.where(high >= -low, high, low)

    def entry_estimates(self, path: Path) -> np.ndarray:
        """The alpha at which each column would enter if the residuals stayed as they are at the path's end."""
        X, weights = self.terms.matrix, self.problem.weights
        targets = self.y[None] if self.family == "gaussian" else self.problem.responses.T
        residuals = targets - path.predict(X, path.alphas[-1]).T
        residuals *= 1 / len(self.y) if weights is None else weights / weights.sum()
        residuals -= residuals.mean(axis=1, keepdims=True)
        slopes = np.abs(design_of(X).correlate(residuals)[:, :-1]).max(axis=0)
        slopes /= np.where(path.deviations > 0, path.deviations, np.inf) * self.l1_ratio
        return self.terms.by_column(np.maximum, np.minimum(slopes, path.alphas[-1]))

    def at_size(self, path: Path, count: int) -> tuple[float, np.ndarray]:
        """An alpha at which `count` penalised columns are non-zero, and the columns' coefficients there."""
        # Where the grid steps over that size, look closer; where it ends short, go on.
        for _ in range(5):
            alphas, coefs = path.alphas, self.column_coefs(path)
            sizes = np.count_nonzero(coefs[:, ~self.problem.forced], axis=1)
            index = int(np.argmax(sizes >= count)) if sizes.max() >= count else int(np.argmax(sizes))
            if sizes[index] == count or index == 0 or sizes[index] == (~self.problem.forced).sum() <= count:
                break
            if sizes[index] > count:
                path = self.path(alphas=np.geomspace(alphas[index - 1], alphas[index], 12))
            else:
                path = self.path(alphas=np.geomspace(alphas[index], alphas[-1] / 10, 20))
        return float(alphas[index]), coefs[index]


def exit_alphas(path: Path) -> np.ndarray:
    """The largest alpha at which each term is non-zero, and 0 for those that never are.

    It lies between two alphas of the grid. The path is nearly linear there, so follow its slope back to zero.
    """
    coefs, alphas = path.coefs, path.alphas
    entered = np.flatnonzero(coefs.reshape(-1, coefs.shape[-1]).any(axis=0))
    sizes = np.abs(coefs[..., entered])
    sizes = sizes.max(axis=1) if sizes.ndim == 3 else sizes
    first, each = (sizes > 0).argmax(axis=0), np.arange(len(entered))
    after = np.minimum(first + 1, len(alphas) - 1)
    size, growth = sizes[first, each], sizes[after, each] - sizes[first, each]
    reach = np.divide(size * (alphas[first] - alphas[after]), growth, out=np.zeros(len(size)), where=growth > 0)
    exits = np.zeros(coefs.shape[-1])
    exits[entered] = np.minimum(alphas[first] + reach, alphas[np.maximum(first - 1, 0)])
    return exits


def _grid_through(alpha: float, top: float, to_the_end: bool) -> np.ndarray:
    """Alphas from the empty model at `top` down to `alpha`, or past it to the path's end.

    No standardised column has a steeper gradient than the target's standard deviation, so that gives the top.
    """
    grid = top / STEP ** np.arange(-1.0, 100)
    return np.append(grid[grid != alpha] if to_the_end else grid[grid > alpha], alpha)


def _path_from_moments(data: Dataset, alpha: float) -> Path:
    top = data.with_unit_target().target_scale / data.options.l1_ratio
    return path_of(data, _grid_through(alpha, top, to_the_end=True))
