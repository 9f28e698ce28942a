"""A regression with no penalty, and Firth's correction where its coefficients would be infinite."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.inference.fitting import fit, null_dependencies, with_intercept
from riata.inference.likelihood import Likelihood
from riata.linear.families.registry import family_named
from riata.models.errors import SeparationError
from riata.targets import Target

FIRTH = "firth"  # the setting of a fit that needed it
# Beyond so many coefficients, separation shows a model that is too large for its rows, and is slow to correct.
MOST_COEFFICIENTS = 200


class Regression(NamedTuple):
    intercepts: np.ndarray
    coefficients: np.ndarray
    settings: dict[str, float]
    present: np.ndarray | None = None  # the classes that the rows held


def regression(target: Target, X: np.ndarray, y: Any, weights: np.ndarray | None) -> Regression:
    """Raises SeparationError if it has too many coefficients to correct."""
    try:
        model = target.unpenalized().fit(X, y, sample_weight=weights)
    except SeparationError:
        if X.shape[1] * max(target.outputs - 1, 1) > MOST_COEFFICIENTS:
            raise
        return _corrected(target, X, y, np.ones(len(y)) if weights is None else weights)
    return Regression(model.intercept_, model.coef_, {})


def _corrected(target: Target, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Regression:
    family, present = family_named(target.family), None
    if target.is_discrete:
        present, y = np.unique(y, return_inverse=True)
    if target.exposure:  # the correction weighs as much as half an event, so the weights must give whole events
        weights = weights / (weights * y)[y > 0].min()
    table = family.as_table(y)
    classes = () if present is None else tuple(map(str, present))
    likelihood = Likelihood.of(family, y if table is None else table, weights, classes)
    means, deviations = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    Z = with_intercept((X - means) / deviations)
    kept = np.delete(np.arange(Z.shape[1]), list(null_dependencies(likelihood, Z)))
    coefs = np.zeros((likelihood.outputs, Z.shape[1]))
    coefs[-likelihood.equations :, kept] = fit(likelihood, Z[:, kept], firth=True).coefs
    if likelihood.outputs > 1:
        coefs -= coefs.mean(axis=0)
    slopes = coefs[:, :-1] / deviations
    return Regression(coefs[:, -1] - slopes @ means, slopes, {FIRTH: 1}, present)
