"""Ridge and least squares, ‖y - b0 - Xb‖² + alpha ‖b‖², for several targets at once.

Cross-products are the quick way but square the condition number, so ill-conditioned problems go through QR.
"""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.linalg import lapack

from riata.linear.arrays import Floats
from riata.linear.design.base import Design, design_of
from riata.linear.design.moments import Moments
from riata.linear.design.sparse import SparseDesign
from riata.linear.ridge.krylov import iterate
from riata.linear.ridge.qr import spectrum_of_rows
from riata.linear.ridge.row_basis import GRADED, RowBasis, dominant_columns
from riata.linear.ridge.spectrum import Spectrum
from riata.linear.settings import Settings, scaling_of
from riata.runtime.threads import lazy

SOLVERS = ("auto", "spectral", "dual", "cg")
DIRECT_LIMIT = 8000  # the largest order of a matrix that is decomposed for a sparse X
RIDGE_CONDITION = 1e8  # of the cross-products, beyond which QR takes over
_LEAST_SQUARES_CONDITION = 1e4


def choose_solver(design: Design, rows: int) -> str:
    order = min(rows, design.columns)
    if isinstance(design, SparseDesign) and order > 500 and order**2 > design.size / 2:
        return "cg"
    return direct_solver(rows, design.columns)


def direct_solver(rows: int, columns: int) -> str:
    return "dual" if columns > max(rows, 64) else "spectral"


class RidgeSolver:
    def __init__(
        self, design: Design | None, targets: Floats, weights: Floats, settings: Settings, solver: str
    ) -> None:
        """`targets` is targets × rows. Of the settings, only standardising and the intercept count."""
        self.design, self.targets, self.weights, self.settings = design, targets, weights, settings
        self.rows = int(np.count_nonzero(weights))
        self.converged = True
        self.moments: Moments | None = None  # if it works from them, so that more rows can be added
        self._spectra: dict[tuple[bool, bool], Spectrum] = {}
        self._starts: dict[int, Floats] = {}  # each target's last iterative solution
        self.reduced: RidgeSolver | None = None  # stands in where the rows' products would lose the small columns
        if design is not None:
            self._prepare(choose_solver(design, self.rows) if solver == "auto" else solver)

    @staticmethod
    def of_moments(moments: Moments, rows: int, settings: Settings) -> RidgeSolver:
        """`rows` counts those that have weight."""
        ridge = RidgeSolver(None, np.empty(0), np.empty(0), settings, "spectral")
        ridge.rows = rows
        ridge.use(moments)
        return ridge

    @staticmethod
    def of_triangle(triangle: Floats, moments: Moments, rows: int, settings: Settings) -> RidgeSolver:
        """From a table's `qr.centered_triangle`, for when its moments have lost too many digits.

        A few rows stand in for the table. They lie either side of its mean, along the rows of the triangle.
        """
        upper, width = triangle[1:, 1:], len(settings.factors)
        steps = upper * np.sqrt(len(upper) / moments.weight)
        table = moments.mean + np.vstack([steps, -steps])
        weights = np.full(len(table), moments.weight / len(table))
        ridge = RidgeSolver(design_of(table[:, :width]), table[:, width:].T.copy(), weights, settings, "spectral")
        ridge.rows = rows
        return ridge

    def with_rows(self, design: Design, targets: Floats, weights: Floats) -> RidgeSolver:
        """The same fit, holding one batch of the table's rows."""
        part = copy(self)
        part.design, part.targets, part.weights = design, targets, weights
        return part

    def needs_rows(self, alpha: float) -> bool:
        """Whether the columns are so nearly dependent that their products have lost half the digits."""
        spectrum = self.spectrum(np.array([alpha]))
        dropped = len(spectrum.values) < len(self._used)  # rescaling leaves out the directions whose value is 0
        if dropped and alpha * RIDGE_CONDITION < spectrum.values.max():
            return True
        return not spectrum.conditioned(alpha, RIDGE_CONDITION)

    def _prepare(self, solver: str) -> None:
        assert self.design
        design, targets, weights, settings = self.design, self.targets, self.weights, self.settings
        self.solver = solver
        if self.solver == "spectral":
            self.use(design.moments(targets, weights).pooled())
        else:
            columns = design.column_moments(weights)
            self._describe(columns.weight, columns.mean, columns.squares, targets @ weights / columns.weight)
        if self.solver == "dual" and (apart := dominant_columns(self._scales, self.rows)).any():
            self._basis = RowBasis(design, self.scaling.center, self.factor, apart, weights)
            plain = Settings.plain(
                self._basis.features.columns, standardize=False, fit_intercept=settings.fit_intercept
            )
            self.reduced = RidgeSolver(self._basis.features, targets, weights, plain, "spectral")

    def use(self, moments: Moments) -> None:
        """Work from these moments. With no rows to go back to, they must do however ill-conditioned they are."""
        columns, self.solver, self.moments = len(self.settings.factors), "spectral", moments
        self._describe(
            moments.weight, moments.mean[:columns], moments.cross.diagonal()[:columns], moments.mean[columns:]
        )
        self._cross = moments.cross if self.settings.fit_intercept else moments.about_zero()

    def _describe(self, weight: float, mean: Floats, squares: Floats, target_means: Floats) -> None:
        self.weight, self.mean, self.scaling = weight, mean, scaling_of(mean, squares / weight, self.settings)
        self.levels = target_means * self.settings.fit_intercept
        self.factor = self.scaling.factor / self.scaling.ratio  # onto the penalty's scale
        self._used = self.factor.nonzero()[0]
        self._scales = (self.factor > 0) / self.scaling.ratio  # of the columns, on the penalty's scale

    @property
    def penalized(self) -> Design:
        assert self.design
        return self.design.standardized(self.scaling.center, self.factor)

    def intercepts(self, coefs: Floats) -> Floats:
        return self.levels - coefs @ self.scaling.center

    def solve(self, alpha: float) -> Floats:
        """The coefficients, targets × columns, in the original units."""
        if self.solver == "cg":
            return self.path(np.array([alpha]))[0]
        if self.reduced:
            return self._lifted(self.reduced.solve(alpha))
        if self.solver == "dual":
            duals = _solve_if_conditioned(self._kernel, alpha, self._weighted_targets, RIDGE_CONDITION)
            if duals is not None:
                return self._from_duals(duals)
        elif len(self._used):
            gram, products = self._normal_equations(self.factor)
            found = _solve_if_conditioned(gram, alpha, products, RIDGE_CONDITION if alpha else _LEAST_SQUARES_CONDITION)
            if found is not None:
                coefs = np.zeros((len(found), len(self.factor)))
                coefs[:, self._used] = found * self.factor[self._used]
                return coefs
        return self.path(np.array([alpha]))[0]

    def path(self, alphas: Floats) -> Floats:
        """alphas × targets × columns"""
        if self.solver == "cg" and (coefs := self._iterate(alphas)) is not None:
            return coefs
        if self.reduced:
            return self._lifted(self.reduced.path(alphas))
        spectrum = self.spectrum(alphas)
        if self.solver == "spectral":
            return spectrum.coefs(alphas)
        weights = spectrum.inverses(alphas)[:, None] * spectrum.projections * (spectrum.values > 0)
        duals = weights.reshape(-1, len(spectrum.values)) @ spectrum.vectors.T
        return self._from_duals(duals).reshape(len(alphas), len(self.levels), -1)

    def _lifted(self, coefs: Floats) -> Floats:
        whole = self._basis.lifted(coefs.reshape(-1, coefs.shape[-1]))[:, :-1] * self.factor
        return whole.reshape(*coefs.shape[:-1], -1)

    def spectrum(self, alphas: Floats) -> Spectrum:
        """One that is accurate at these alphas, on the penalty's scale, with V in the original units."""
        if self.solver == "cg":
            self._prepare(direct_solver(self.rows, len(self.factor)))
        if self.reduced:
            return self.reduced.spectrum(alphas)
        if self.solver == "dual":
            return self._dual_spectrum
        # Standardised columns keep units out of the rank. With no penalty their scale does as well as any.
        scales, unpenalized = self._scales[self._used], alphas.max() == 0
        graded = scales.max(initial=0) > GRADED * scales.min(initial=np.inf)
        standard = bool(unpenalized or graded)
        condition = _LEAST_SQUARES_CONDITION if unpenalized else RIDGE_CONDITION
        spectrum = self._spectra.get((standard, True)) or self._decomposed(standard, by_rows=False)
        if self.design and not spectrum.conditioned(0 if standard else alphas.min(), condition):
            spectrum = self._decomposed(standard, by_rows=True)
        factor = self.scaling.factor if standard else self.factor
        unique = unpenalized and spectrum.values.all()
        if standard and not self.settings.standardize and spectrum.values.any() and not unique:
            spectrum, factor = spectrum.rescaled(scales), self.factor
        vectors = np.zeros((len(factor), len(spectrum.values)))
        vectors[self._used] = spectrum.vectors * factor[self._used, None]
        return replace(spectrum, vectors=vectors)

    def _decomposed(self, standard: bool, by_rows: bool) -> Spectrum:
        if (standard, by_rows) not in self._spectra:
            factor, centered = self.scaling.factor if standard else self.factor, self.settings.fit_intercept
            if self.design and by_rows:
                targets = self.targets - self.levels[:, None]
                spectrum = spectrum_of_rows(self.design, self.scaling.center, factor, targets, self.weights, centered)
            else:
                spectrum = Spectrum.of_products(*self._normal_equations(factor), self._cross.diagonal()[len(factor) :])
            self._spectra[standard, by_rows] = spectrum
        return self._spectra[standard, by_rows]

    def release_rows(self, coefs: Floats) -> Floats | None:
        """Let go of X. Gives the fit's squared errors if the products would lose them to cancellation."""
        columns, squares = len(self.factor), None
        totals = self._cross.diagonal()[columns:]
        if self.design and (totals - (coefs * self._cross[columns:, :columns]).sum(axis=1) < 1e-4 * totals).any():
            centered = self.design.standardized(self.scaling.center, np.ones(columns))
            fits = centered.multiply(np.column_stack([coefs, np.zeros(len(coefs))]))
            squares = (self.targets - self.levels[:, None] - fits) ** 2 @ self.weights
        self.design, self.targets, self.weights = None, np.empty(0), np.empty(0)
        return squares

    def _normal_equations(self, factor: Floats) -> tuple[Floats, Floats]:
        used, columns = self._used, len(factor)
        gram = self._cross[:columns, :columns] if len(used) == columns else self._cross[np.ix_(used, used)]
        return gram * factor[used] * factor[used, None], self._cross[columns:, used] * factor[used]

    @lazy
    def _roots(self) -> Floats:
        return np.sqrt(self.weights[self.weights > 0])

    @lazy
    def _weighted_targets(self) -> Floats:
        return (self.targets[:, self.weights > 0] - self.levels[:, None]) * self._roots

    @lazy
    def _kernel(self) -> Floats:
        """The rows' products. Centring leaves one null direction, which is given the largest eigenvalue instead."""
        kernel, present = self.penalized.outer(), self.weights > 0
        if not present.all():
            kernel = kernel[np.ix_(present, present)]
        kernel *= self._roots
        kernel *= self._roots[:, None]
        if self.settings.fit_intercept:
            kernel += np.outer(self._roots * (2 * np.linalg.norm(kernel) or 1) / self.weight, self._roots)
        return kernel

    @lazy
    def _dual_spectrum(self) -> Spectrum:
        values, vectors = np.linalg.eigh(self._kernel)
        values[values <= 1e-14 * values[-1]] = 0
        count = len(values) - self.settings.fit_intercept
        vectors = vectors[:, :count]
        return Spectrum(values[:count], vectors, self._weighted_targets @ vectors, np.zeros(len(self.levels)))

    def _from_duals(self, duals: Floats) -> Floats:
        residuals = np.zeros((len(duals), len(self.weights)))
        residuals[:, self.weights > 0] = duals * self._roots
        return self.penalized.correlate(residuals)[:, :-1] * self.factor

    def directions(self, spectrum: Spectrum) -> Floats:
        """V diag(sqrt(values)) in the original units, values × columns."""
        if self.reduced:
            return self._lifted(self.reduced.directions(spectrum))
        if self.solver == "spectral":
            return (spectrum.vectors * np.sqrt(spectrum.values)).T
        return self._from_duals((spectrum.vectors * (spectrum.values > 0)).T)

    def _iterate(self, alphas: Floats) -> Floats | None:
        """None if they proved so slow that a direct solver has taken over."""
        order, squares = min(self.rows, len(self.factor)), self.weight * self._scales**2
        limit = 300 + order if order <= DIRECT_LIMIT else 20_000
        coefs = np.zeros((len(alphas), len(self.levels), len(self.factor)))
        for (fit, alpha), (own, level) in product(enumerate(alphas), enumerate(self.levels)):
            target, start = self.targets[own] - level, self._starts.get(own, coefs[fit, own])
            found, converged = iterate(self.penalized, self.weights, target, alpha, squares, start, limit)
            coefs[fit, own] = self._starts[own] = found
            if not converged and order <= DIRECT_LIMIT:
                self._prepare(direct_solver(self.rows, len(self.factor)))
                return None
            self.converged &= converged
        return np.multiply(coefs, self.factor, out=coefs)


def _solve_if_conditioned(matrix: Floats, alpha: float, right_sides: Floats, condition: float) -> Floats | None:
    """right_sides @ (matrix + alpha I)⁻¹ by Cholesky, unless its condition number is too large."""
    diagonal = matrix.diagonal() + alpha
    if not (diagonal > 0).all():
        return None
    scales = diagonal**-0.5
    scaled = matrix * scales
    scaled *= scales[:, None]
    scaled.flat[:: len(scaled) + 1] = 1
    norm = lapack.dlange("1", scaled.T)
    factor, failed = lapack.dpotrf(scaled.T, lower=True, overwrite_a=True, clean=False)
    if failed or lapack.dpocon(factor, norm, uplo="L")[0] * condition < 1:
        return None
    return lapack.dpotrs(factor, (right_sides * scales).T, lower=True)[0].T * scales
