"""How well ridge predicts at each alpha."""

from __future__ import annotations

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.design.moments import Moments
from riata.linear.design.rows import predictors_of
from riata.linear.design.spans import in_spans, total
from riata.linear.ridge.solver import RidgeSolver
from riata.linear.ridge.spectrum import Spectrum
from riata.linear.settings import Settings
from riata.runtime.compiling import kernel


def ridge_grid(ridge: RidgeSolver, count: int) -> Floats:
    """From an alpha that keeps next to nothing of X to one that shrinks next to nothing."""
    squares = ridge.weight / ridge.scaling.ratio[ridge.factor > 0] ** 2
    if not len(squares):
        return np.geomspace(1e3, 1e-3, count)
    if ridge.solver == "cg":
        return np.geomspace(10 * squares.sum(), 1e-3 * np.median(squares), count)
    values = ridge.spectrum(np.array([squares.sum()])).values
    return np.geomspace(1e3 * squares.sum(), max(1e-3 * values[values > 0].min(), 1e-9 * squares.min()), count)


@kernel
def _add_left_out(y: Floats, weights: Floats, fits: Floats, leverages: Floats, base: float, sums: Floats) -> None:
    for fit in range(len(fits)):
        squares = 0.0
        for i in range(len(y)):
            error = (y[i] - fits[fit, i]) / max(1 - weights[i] * (base + leverages[fit, i]), 1e-14)
            squares += weights[i] * error * error
        sums[fit] += squares


def leave_one_out(ridge: RidgeSolver, alphas: Floats, spectrum: Spectrum | None = None) -> Floats:
    """The exact mean squared error, alphas × targets, with the columns' scales held fixed.

    If the solver's rows are one batch of a table, give the whole table's spectrum.
    """
    ridge = ridge.reduced or ridge
    spectrum = spectrum or ridge.spectrum(alphas)
    if ridge.solver == "dual":
        left = _left_over(spectrum.values, alphas)
        diagonals = left @ spectrum.vectors.T**2
        errors = [(left * own) @ spectrum.vectors.T / diagonals for own in spectrum.projections]
        return np.square(errors).sum(axis=2).T / ridge.weight
    design, (mix, kept) = ridge.penalized, _low_rank(spectrum.kept(alphas))
    inverses = np.divide(kept, spectrum.values, out=np.zeros(kept.shape), where=spectrum.values > 0)
    rotation = np.divide(
        spectrum.vectors.T, ridge.factor, out=np.zeros(spectrum.vectors.T.shape), where=ridge.factor > 0
    )
    coefs = inverses * (spectrum.projections * np.sqrt(spectrum.values))[:, None]
    base = ridge.settings.fit_intercept / ridge.weight
    height = max(256, 32_768 // (design.columns + len(alphas)))

    def part(start: int, stop: int) -> Floats:
        own, sums = design.take(slice(start, stop)), np.zeros((len(coefs), len(alphas)))
        for top in range(start, stop, height):
            rows = slice(top, min(top + height, stop))
            scores = rotation @ own.tile(top - start, rows.stop - start)[:-1]
            fits = mix @ (coefs @ scores)
            leverages = mix @ (inverses @ np.square(scores, out=scores))
            for target, level in enumerate(ridge.levels):
                y = ridge.targets[target, rows] - level
                _add_left_out(y, ridge.weights[rows], fits[target], leverages, base, sums[target])
        return sums

    work = design.rows * design.columns * (design.columns + 2.0 * len(alphas))
    return total(in_spans(part, design.rows, work)).T / ridge.weight


def _low_rank(kept: Floats) -> tuple[Floats, Floats]:
    """Two factors of it, exact but for rounding. However many the alphas, their shrinkages mix a few dozen shapes."""
    left, sizes, right = np.linalg.svd(kept, full_matrices=False)
    rank = np.count_nonzero(sizes > 1e-15 * sizes.max(initial=0))
    return left[:, :rank] * sizes[:rank], right[:rank]


def _left_over(values: Floats, alphas: Floats) -> Floats:
    """In proportion, what the fit leaves of each direction. Unlike one minus what it keeps, this has a limit at 0."""
    shifted = values + np.maximum(alphas, 1e-30 * values.max(initial=1e-200))[:, None]
    return shifted.min(axis=1, keepdims=True) / shifted


def generalized_cv(ridge: RidgeSolver, alphas: Floats) -> Floats:
    """Golub, Heath and Wahba's (1979) criterion, alphas × targets. The intercept counts as a degree of freedom."""
    spectrum, free = ridge.spectrum(alphas), ridge.rows - ridge.settings.fit_intercept
    if np.count_nonzero(spectrum.values) >= free:
        spanned = spectrum.values > 0
        left = _left_over(spectrum.values[spanned], alphas)
        errors, spare = left**2 @ spectrum.projections.T[spanned] ** 2, left.sum(axis=1)
    else:
        errors, spare = spectrum.squared_errors(alphas), free - spectrum.kept(alphas).sum(axis=1)
    return errors / ridge.weight * (ridge.rows / spare[:, None]) ** 2


def held_out(ridge: RidgeSolver, alphas: Floats, train: Indices, test: Indices) -> tuple[Floats, float]:
    """The test rows' summed squared error at each alpha, averaged over the targets, and their weight."""
    assert ridge.design
    weights = ridge.weights * np.bincount(train, minlength=len(ridge.weights))
    fold = RidgeSolver(ridge.design, ridge.targets, weights, ridge.settings, ridge.solver)
    centered = ridge.design.standardized(fold.scaling.center, np.ones(len(fold.factor)))
    # A wide table's coefficients at all alphas would take more room than X.
    squares, count = np.zeros(len(alphas)), max(4, centered.size // (16 * len(fold.factor) * len(fold.levels)))
    for first in range(0, len(alphas), count):
        some = slice(first, first + count)
        points = np.pad(fold.path(alphas[some]).reshape(-1, len(fold.factor)), ((0, 0), (0, 1)))
        for rows, fits in predictors_of(centered, test, points):
            errors = fits.reshape(-1, len(fold.levels), len(rows))
            errors -= ridge.targets[:, rows] - fold.levels[:, None]
            squares[some] += (np.square(errors, out=errors) @ ridge.weights[rows]).mean(axis=1)
    ridge.converged &= fold.converged
    return squares, float(ridge.weights[test].sum())


def held_out_moments(settings: Settings, alphas: Floats, train: Moments, test: Moments) -> tuple[Floats, float]:
    """As `held_out`, from the moments of the two sets of rows."""
    fold = RidgeSolver.of_moments(train, 0, settings)
    levels = np.tile(fold.levels, (len(alphas), 1))
    errors = test.mean_squared_errors(fold.path(alphas), slice(len(fold.factor)), fold.scaling.center, levels)
    return test.weight * errors.mean(axis=1), test.weight
