"""The relaxed lasso as a blend of two fits (Hastie, Tibshirani and Tibshirani, 2020)."""

from __future__ import annotations

import numpy as np

from riata.linear.arrays import Indices
from riata.linear.path.covariance import GramWalk
from riata.linear.path.screening import Walk
from riata.linear.path.settings import Settings
from riata.linear.path.solution import Stretch


def relax(stretches: list[Stretch], walk: Walk | GramWalk, settings: Settings, rows: float) -> Indices:
    """Move each point toward the unpenalised fit on its variables. Gives the places at which there is no such fit."""
    width, missing = len(settings.factors) + 1, []
    for stretch in stretches:
        support, refit = None, None
        for point in stretch.points:
            used = (point != 0) | (stretch.variables % width == width - 1)
            if support is None or (used != support).any():
                support, refit = used, None
                if used.sum() < rows + (settings.family.quadratic):
                    fit, separating = walk.unpenalized_fit(stretch.variables[used], point[used])
                    refit = fit if separating is None else None
            if refit is not None:
                point[used] += settings.relax * (refit - point[used])
            missing.append(refit is None)
    return np.flatnonzero(missing)
