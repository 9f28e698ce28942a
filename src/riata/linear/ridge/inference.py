"""How far a ridge fit's coefficients can be trusted."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.ridge.solver import DIRECT_LIMIT, RidgeSolver
from riata.linear.ridge.spectrum import residual_df
from riata.runtime.threads import lazy


class Inference:
    """The sampling behaviour of one fit, if row i's error has variance noise / weight i."""

    def __init__(self, ridge: RidgeSolver, alpha: float, squared_errors: Floats | None) -> None:
        alphas = np.array([alpha])
        spectrum, lead = ridge.spectrum(alphas), ridge.settings.fit_intercept
        self.rank = int(np.count_nonzero(spectrum.values))
        self.df = float(spectrum.kept(alphas).sum())
        self.residual_df = float(residual_df(spectrum.values, alphas, ridge.rows - lead)[0])
        if squared_errors is None:
            squared_errors = spectrum.squared_errors(alphas)[0]
        self.noise = squared_errors / (self.residual_df if self.residual_df > 1e-8 else np.nan)
        self.root = ridge.directions(spectrum) * spectrum.inverses(alphas).T
        self._intercept_variance = lead / ridge.weight + ((self.root @ ridge.scaling.center) ** 2).sum()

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


class DeferredInference:
    """What a fit keeps, so that its inference can wait until someone asks: that costs several times the fit.

    On the columns' products it lets go of X. A wide or large sparse fit has to keep a reference to it.
    """

    def __init__(self, ridge: RidgeSolver, alpha: float, coefs: Floats) -> None:
        self._ridge: RidgeSolver | None = ridge
        self._alpha = alpha
        self._found: Inference | None = None
        self._squared_errors: Floats | None = None
        if ridge.solver == "spectral":
            self._squared_errors = ridge.release_rows(coefs)

    def inference(self) -> Inference:
        ridge = self._ridge
        if self._found is None:
            if ridge is None or (ridge.solver == "cg" and min(ridge.rows, len(ridge.factor)) > DIRECT_LIMIT):
                raise Unavailable(f"Inference needs at most {DIRECT_LIMIT:,} rows or at most as many columns.")
            if ridge.design and not np.array_equal(ridge.design.column_moments(ridge.weights).mean, ridge.mean):
                raise Unavailable("X has been changed since the fit, and inference on wide data needs it. Fit again.")
            self._found, self._ridge = Inference(ridge, self._alpha, self._squared_errors), None
        return self._found

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        if self._ridge and self._ridge.design:
            with suppress(Unavailable):
                self.inference()
            return vars(self) | {"_ridge": None}
        return vars(self)


class Unavailable(InputError, AttributeError):
    """It is an attribute that is missing, so `hasattr` and `inspect` must be able to say so."""
