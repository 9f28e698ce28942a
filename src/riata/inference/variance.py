"""The variances of a fit's coefficients, for the way in which the rows were sampled."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from riata.inference.fitting import Fit
from riata.inference.likelihood import Likelihood
from riata.runtime.threads import lazy

_DOMINANT = 0.2  # one cluster's share of what is known of a term
_TREND = 1.96  # standard errors


class Variance(StrEnum):
    MODEL = "model"  # Wald's, or Student's for a number
    DISPERSED = "dispersed"  # quasi-Poisson
    ROBUST = "robust"  # the sandwich


@dataclass(frozen=True, eq=False)
class Sampling:
    """Each row stands for so many `cases`. `clusters` are numbered from 0, and `weighted` rows have survey weights."""

    cases: np.ndarray
    clusters: np.ndarray | None = None
    weighted: bool = False

    @lazy
    def units(self) -> float:
        """How many are independent."""
        return float(self.cases.sum() if self.clusters is None else self.clusters.max() + 1)

    @lazy
    def _members(self) -> sparse.csr_array:
        assert self.clusters is not None
        return sparse.csr_array((np.ones(len(self.cases)), (self.clusters, np.arange(len(self.cases)))))

    def totals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From rows × k to the sums of each kind of independent unit, and the number of units of each kind."""
        if self.clusters is None:
            return values / self.cases[:, None], self.cases
        return self._members @ values, np.ones(int(self.units))


class Variances(NamedTuple):
    values: np.ndarray  # equations × terms
    freedom: float
    kind: Variance
    dispersion: float


def variances(likelihood: Likelihood, sampling: Sampling, Z: np.ndarray, fit: Fit, terms: np.ndarray) -> Variances:
    """Of the coefficients of some `terms`. The sandwich has the small-sample factor of Stata and statsmodels."""
    places = (np.arange(likelihood.equations)[:, None] * Z.shape[1] + terms).ravel()
    values, rows = fit.covariance.diagonal()[places], sampling.cases.sum()
    spare = max(rows - Z.shape[1] + (not likelihood.family.has_intercept), 1)
    robust = sampling.weighted or sampling.clusters is not None
    kind, freedom, dispersion = Variance.MODEL, np.inf, 1.0
    if likelihood.least_dispersion is not None:
        curvatures = np.maximum(likelihood.curvatures(Z, fit.coefs)[0], 1e-300)
        pearson = likelihood.slopes(Z, fit.coefs)[1][0] ** 2 / curvatures
        dispersion, freedom = max(float(pearson.sum() / spare), likelihood.least_dispersion), spare
        values = values * dispersion
        if not likelihood.family.quadratic:
            kind = Variance.DISPERSED
            robust = robust or _rises(pearson / sampling.cases, curvatures / sampling.cases, sampling.cases)
    if robust:
        directions, units = fit.covariance[:, places], sampling.units
        sums, counts = sampling.totals(likelihood.influences(Z, fit.coefs, directions))
        sandwich = counts @ sums**2 * units / max(units - 1, 1) * (rows - 1) / spare
        # The fit passes through a cluster that dominates a term, so its residuals say nothing of that term's error.
        parts = zip(likelihood.curvatures(Z, fit.coefs), np.split(directions, likelihood.equations), strict=True)
        known, _ = sampling.totals(np.asarray(sum(own[:, None] * (Z @ along) ** 2 for own, along in parts)))
        dominated = known.max(axis=0) > _DOMINANT * (counts @ known)
        values, kind = np.where(dominated, np.maximum(sandwich, values), sandwich), Variance.ROBUST
        freedom = spare if sampling.clusters is None else max(units - 1, 1)
    return Variances(values.reshape(likelihood.equations, -1), float(freedom), kind, dispersion)


def _rises(pearson: np.ndarray, means: np.ndarray, cases: np.ndarray) -> bool:
    """Whether the dispersion clearly rises with the mean, as a negative binomial's does: one factor will not do."""
    covariance = np.cov(pearson, means, aweights=cases)
    return bool(covariance[0, 1] * np.sqrt(cases.sum()) > _TREND * np.sqrt(covariance[0, 0] * covariance[1, 1]) > 0)
