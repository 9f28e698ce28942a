"""How well a ridge fit predicts, and how far its coefficients can be trusted."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from riata.errors import InputError
from riata.linear.arrays import Floats, Indices
from riata.linear.design.dense import in_spans, total
from riata.linear.design.rows import predictors_of
from riata.linear.ridge.solving import DIRECT_LIMIT, RidgeProblem
from riata.linear.ridge.spectrum import Spectrum
from riata.runtime.compiling import kernel
from riata.runtime.threads import lazy


def ridge_grid(problem: RidgeProblem, count: int) -> Floats:
    """From an alpha that keeps next to nothing of X to one that shrinks next to nothing."""
    squares = problem.weight / problem.scaling.ratio[problem.factor > 0] ** 2
    if not len(squares):
        return np.geomspace(1e3, 1e-3, count)
    if problem.solver == "cg":
        return np.geomspace(10 * squares.sum(), 1e-3 * np.median(squares), count)
    values = problem.spectrum(np.array([squares.sum()])).values
    return np.geomspace(1e3 * squares.sum(), max(1e-3 * values[values > 0].min(), 1e-9 * squares.min()), count)


@kernel
def _add_left_out(y: Floats, weights: Floats, fits: Floats, leverages: Floats, base: float, sums: Floats) -> None:
    for fit in range(len(fits)):
        squares = 0.0
        for i in range(len(y)):
            error = (y[i] - fits[fit, i]) / max(1 - weights[i] * (base + leverages[fit, i]), 1e-14)
            squares += weights[i] * error * error
        sums[fit] += squares


def leave_one_out(problem: RidgeProblem, alphas: Floats, spectrum: Spectrum | None = None) -> Floats:
    """The exact mean squared error, alphas × targets, with the columns' scales held fixed.

    If the problem's rows are one batch of a table, give the whole table's spectrum.
    """
    problem = problem.reduced or problem
    spectrum = spectrum or problem.spectrum(alphas)
    if problem.solver == "dual":
        left = _left_over(spectrum.values, alphas)
        diagonals = left @ spectrum.vectors.T**2
        errors = [(left * own) @ spectrum.vectors.T / diagonals for own in spectrum.projections]
        return np.square(errors).sum(axis=2).T / problem.weight
    design, inverses = problem.penalized, spectrum.inverses(alphas) * (spectrum.values > 0)
    rotation = np.divide(
        spectrum.vectors.T, problem.factor, out=np.zeros(spectrum.vectors.T.shape), where=problem.factor > 0
    )
    coefs = inverses * (spectrum.projections * np.sqrt(spectrum.values))[:, None]
    base = problem.settings.fit_intercept / problem.weight
    height = max(256, 32_768 // (design.columns + len(alphas)))

    def part(start: int, stop: int) -> Floats:
        own, sums = design.take(slice(start, stop)), np.zeros((len(coefs), len(alphas)))
        for top in range(start, stop, height):
            rows = slice(top, min(top + height, stop))
            scores = rotation @ own.tile(top - start, rows.stop - start)[:-1]
            fits = coefs @ scores
            leverages = inverses @ np.square(scores, out=scores)
            for target, level in enumerate(problem.levels):
                y = problem.targets[target, rows] - level
                _add_left_out(y, problem.weights[rows], fits[target], leverages, base, sums[target])
        return sums

    work = design.rows * design.columns * (design.columns + 2.0 * len(alphas))
    return total(in_spans(part, design.rows, work)).T / problem.weight


def _left_over(values: Floats, alphas: Floats) -> Floats:
    """In proportion, what the fit leaves of each direction. Unlike one minus what it keeps, this has a limit at 0."""
    shifted = values + np.maximum(alphas, 1e-30 * values.max(initial=1e-200))[:, None]
    return shifted.min(axis=1, keepdims=True) / shifted


def generalized_cv(problem: RidgeProblem, alphas: Floats) -> Floats:
    """Golub, Heath and Wahba's (1979) criterion, alphas × targets. The intercept counts as a degree of freedom."""
    spectrum, free = problem.spectrum(alphas), problem.rows - problem.settings.fit_intercept
    if np.count_nonzero(spectrum.values) >= free:
        spanned = spectrum.values > 0
        left = _left_over(spectrum.values[spanned], alphas)
        errors, spare = left**2 @ spectrum.projections.T[spanned] ** 2, left.sum(axis=1)
    else:
        errors, spare = spectrum.squared_errors(alphas), free - spectrum.kept(alphas).sum(axis=1)
    return errors / problem.weight * (problem.rows / spare[:, None]) ** 2


def held_out(problem: RidgeProblem, alphas: Floats, train: Indices, test: Indices) -> tuple[Floats, float]:
    """The test rows' summed squared error at each alpha, averaged over the targets, and their weight."""
    assert problem.design
    weights = problem.weights * np.bincount(train, minlength=len(problem.weights))
    fold = RidgeProblem(problem.design, problem.targets, weights, problem.settings, problem.solver)
    centered = problem.design.standardized(fold.scaling.center, np.ones(len(fold.factor)))
    # A wide table's coefficients at all alphas would take more room than X.
    squares, count = np.zeros(len(alphas)), max(4, centered.size // (16 * len(fold.factor) * len(fold.levels)))
    for first in range(0, len(alphas), count):
        some = slice(first, first + count)
        points = np.pad(fold.path(alphas[some]).reshape(-1, len(fold.factor)), ((0, 0), (0, 1)))
        for rows, fits in predictors_of(centered, test, points):
            errors = fits.reshape(-1, len(fold.levels), len(rows))
            errors -= problem.targets[:, rows] - fold.levels[:, None]
            squares[some] += (np.square(errors, out=errors) @ problem.weights[rows]).mean(axis=1)
    problem.converged &= fold.converged
    return squares, float(problem.weights[test].sum())


class Inference:
    """The sampling behaviour of one fit, if row i's error has variance noise / weight i."""

    def __init__(self, problem: RidgeProblem, alpha: float, squared_errors: Floats | None) -> None:
        alphas = np.array([alpha])
        spectrum, lead = problem.spectrum(alphas), problem.settings.fit_intercept
        kept = spectrum.kept(alphas)[0]
        self.rank = int(np.count_nonzero(spectrum.values))
        self.df = float(kept.sum())
        self.residual_df = float(problem.rows - lead - (2 * kept - kept**2).sum())
        if squared_errors is None:
            squared_errors = spectrum.squared_errors(alphas)[0]
        self.noise = squared_errors / (self.residual_df if self.residual_df > 1e-8 else np.nan)
        self.root = problem.directions(spectrum) * spectrum.inverses(alphas).T
        self._intercept_variance = lead / problem.weight + ((self.root @ problem.scaling.center) ** 2).sum()

    @lazy
    def covariance(self) -> Floats:
        """targets × columns × columns"""
        return self.noise[:, None, None] * (self.root.T @ self.root)

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.outer(self.noise, (self.root**2).sum(axis=0)))

    @property
    def intercept_errors(self) -> Floats:
        return np.sqrt(self.noise * self._intercept_variance)


class Evidence:
    """What a fit keeps, so that its inference can wait until someone asks: that costs several times the fit.

    On the columns' products it lets go of X. A wide or large sparse fit has to keep a reference to it.
    """

    def __init__(self, problem: RidgeProblem, alpha: float, coefs: Floats) -> None:
        self._problem: RidgeProblem | None = problem
        self._alpha, self._found = alpha, None
        self._squared_errors: Floats | None = None
        if problem.solver == "spectral":
            self._squared_errors = problem.release_rows(coefs)

    def inference(self) -> Inference:
        problem = self._problem
        if self._found is None:
            if problem is None or (problem.solver == "cg" and min(problem.rows, len(problem.factor)) > DIRECT_LIMIT):
                raise Unavailable(f"Inference needs at most {DIRECT_LIMIT:,} rows or at most as many columns.")
            if problem.design and not np.array_equal(problem.design.spread(problem.weights).mean, problem.mean):
                raise Unavailable("X has been changed since the fit, and inference on wide data needs it. Fit again.")
            self._found, self._problem = Inference(problem, self._alpha, self._squared_errors), None  # type: ignore[assignment]
        assert self._found
        return self._found

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        if self._problem and self._problem.design:
            with suppress(Unavailable):
                self.inference()
            return vars(self) | {"_problem": None}
        return vars(self)


class Unavailable(InputError, AttributeError):
    """It is an attribute that is missing, so `hasattr` and `inspect` must be able to say so."""
