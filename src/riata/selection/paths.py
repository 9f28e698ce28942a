"""The elastic net's path on a selector's data, read column by column."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from riata.linear.design.base import design_of
from riata.linear.families.registry import family_named
from riata.models.linear.dataset import Dataset, prepare
from riata.models.linear.fitting import path_of
from riata.models.linear.options import Options
from riata.models.linear.paths import cv_path, fit_path, lars_path
from riata.models.linear.results import CVPath, Path
from riata.selection.data import Encoded, SelectionData
from riata.terms.terms import Terms

NARROW = 250  # terms whose whole least-squares path costs little more than one fit
STEP = 1.1  # between neighbouring alphas of a grid


class ColumnPaths:
    """The paths of `encoded`, which may have columns after the data's own."""

    def __init__(self, data: SelectionData, encoded: Encoded, l1_ratio: float, scale_target: bool = True) -> None:
        self.data, self.matrix, self.terms, self.l1_ratio = data, encoded.matrix, encoded.terms, l1_ratio
        self.quadratic = family_named(data.target.family).quadratic
        self.y, self.target_scale = data.y, 1.0
        if data.target.has_units and scale_target and l1_ratio < 1:
            self.target_scale = _deviation(data.y, data.weights)
            self.y = data.y / self.target_scale
        self.scales = data.level_scales(encoded)
        self.forced = np.zeros(len(self.terms.columns), bool)
        self.forced[: data.n_columns] = data.forced
        plain = not (data.forced.any() or self.terms.is_indicator.any())
        self.penalty = {} if plain else self.scales.penalty_options(self.forced, l1_ratio)
        self.options: dict[str, Any] = {"family": data.target.family, "l1_ratio": l1_ratio, **self.penalty}

    @property
    def is_narrow(self) -> bool:
        return self.quadratic and len(self.terms) < min(NARROW, self.data.observations)

    def path(self, **options: Any) -> Path:
        return fit_path(self.matrix, self.y, sample_weight=self.data.weights, **self.options, **options)

    def cross_validate(self, folds: list[tuple[np.ndarray, np.ndarray]]) -> CVPath:
        return cv_path(self.matrix, self.y, folds, sample_weight=self.data.weights, **self.options)

    def at_alpha(self, alpha: float) -> tuple[np.ndarray, Path | Callable[[], Path]]:
        """The standardised coefficients, and a path through `alpha`. From a narrow table's moments, that can wait."""
        if self.is_narrow:
            dataset = prepare(self.matrix, self.y, Options(**self.options), self.data.weights, n_alphas=1)
            if (moments := dataset.without_rows()) is not None:
                return _standardized(path_of(dataset, alpha), 0), partial(_whole_path, moments, alpha)
        # No standardised column has a steeper gradient than the target's standard deviation, so that gives the top.
        deviation = (
            0.5
            if self.data.target.is_discrete
            else _deviation(self.data.responses[:, 0], self.data.weights) / self.target_scale
        )
        path = self.path(alphas=_grid_through(alpha, deviation / self.l1_ratio, self.is_narrow))
        return _standardized(path, int(np.argmax(path.alphas <= alpha))), path

    def at_size(self, path: Path, count: int) -> tuple[float, np.ndarray]:
        """An alpha at which `count` penalised columns are non-zero, and the standardised coefficients there."""
        # Where the grid steps over that size, look closer; where it ends short, go on.
        free = ~self.forced
        for _ in range(5):
            alphas, last = path.alphas, path
            sizes = np.count_nonzero(self.terms.by_column(np.maximum, _sizes(path.coefs))[:, free], axis=1)
            index = int(np.argmax(sizes >= count)) if sizes.max() >= count else int(np.argmax(sizes))
            if sizes[index] == count or index == 0 or sizes[index] == free.sum() <= count:
                break
            if sizes[index] > count:
                path = self.path(alphas=np.geomspace(alphas[index - 1], alphas[index], 12))
            else:
                path = self.path(alphas=np.geomspace(alphas[index], alphas[-1] / 10, 20))
        return float(alphas[index]), _standardized(last, index)

    def at_least_loss(self, found: CVPath, rule: str) -> tuple[float, np.ndarray]:
        """The alpha that the rule takes, and the standardised coefficients there."""
        index = found.index_min if rule == "min" else found.index_1se
        return float(found.alphas[index]), _standardized(found.path, index)

    def first_entries(self, rows: np.ndarray, count: int) -> np.ndarray:
        """On these rows, the alpha at which each column enters, or 0. It ends once over `count` terms are in use."""
        X, y = self.matrix[rows], self.y[rows]
        weights = None if self.data.weights is None else self.data.weights[rows]
        plain_lasso = self.quadratic and self.l1_ratio == 1 and all(own is None for own in self.penalty.values())
        if not plain_lasso:
            return exit_alphas(fit_path(X, y, sample_weight=weights, max_features=count, **self.options), self.terms)
        # It has exact knots, and needs no more steps than it has entries.
        path, entries = lars_path(X, y, sample_weight=weights, max_features=count), np.zeros(X.shape[1])
        for knot, term, enters in reversed(path.events):
            if enters:
                entries[term] = path.alphas[knot]
        return self.terms.by_column(np.maximum, entries)

    def entry_estimates(self, path: Path) -> np.ndarray:
        """The alpha at which each column would enter if the residuals stayed as they are at the path's end."""
        weights = self.data.weights
        residuals = self.data.target.residuals(self.y, path.predict(self.matrix, path.alphas[-1]), weights).T.copy()
        residuals *= 1 / len(self.y) if weights is None else weights / weights.sum()
        residuals -= residuals.mean(axis=1, keepdims=True)
        slopes = design_of(self.matrix).correlate(residuals)[:, :-1]
        slopes /= np.where(path.deviations > 0, path.deviations, np.inf) * self.l1_ratio
        if (factors := self.penalty.get("penalty_factor")) is not None:
            slopes /= np.where(factors > 0, factors, 1)
        sizes = np.sqrt(self.terms.by_column(np.add, slopes**2).max(axis=0) / self.terms.counts)
        return np.minimum(sizes, path.alphas[-1])


def exit_alphas(path: Path, terms: Terms) -> np.ndarray:
    """The largest alpha at which each column is non-zero, and 0 for those that never are.

    It lies between two alphas of the grid. The path is nearly linear there, so follow its slope back to zero.
    """
    coefs, alphas = path.coefs, path.alphas
    used = np.flatnonzero(coefs.reshape(-1, coefs.shape[-1]).any(axis=0))
    entered, starts = np.unique(terms.sources[used], return_index=True)
    sizes = np.sqrt(_sizes(np.add.reduceat((coefs[..., used] * path.deviations[used]) ** 2, starts, axis=-1)))
    first, each = (sizes > 0).argmax(axis=0), np.arange(len(entered))
    after = np.minimum(first + 1, len(alphas) - 1)
    size, growth = sizes[first, each], sizes[after, each] - sizes[first, each]
    reach = np.divide(size * (alphas[first] - alphas[after]), growth, out=np.zeros(len(size)), where=growth > 0)
    exits = np.zeros(len(terms.columns))
    exits[entered] = np.minimum(alphas[first] + reach, alphas[np.maximum(first - 1, 0)])
    return exits


def _sizes(coefs: np.ndarray) -> np.ndarray:
    """Alphas × terms: the size of each term's largest coefficient, over any axis of outputs between the two."""
    return np.abs(coefs).max(axis=tuple(range(1, coefs.ndim - 1)))


def _standardized(path: Path, index: int) -> np.ndarray:
    return path.coefs[index] * path.deviations


def _deviation(y: np.ndarray, weights: np.ndarray | None) -> float:
    return float(y.std() if weights is None else np.sqrt(np.cov(y, aweights=weights, ddof=0))) or 1.0


def _grid_through(alpha: float, top: float, to_the_end: bool) -> np.ndarray:
    """Alphas from the empty model at `top` down to `alpha`, or past it to the path's end."""
    grid = top / STEP ** np.arange(-1.0, 100)
    return np.append(grid[grid != alpha] if to_the_end else grid[grid > alpha], alpha)


def _whole_path(moments: Dataset, alpha: float) -> Path:
    top = moments.with_unit_target().target_scale / moments.options.l1_ratio
    return path_of(moments, _grid_through(alpha, top, to_the_end=True))
