"""The relaxed lasso as a blend of two fits (Hastie, Tibshirani and Tibshirani, 2020)."""

from __future__ import annotations

import numpy as np

from riata.linear.arrays import Indices
from riata.linear.path.covariance import CovarianceSolver
from riata.linear.path.screening import ScreeningSolver
from riata.linear.path.solution import Segment
from riata.linear.settings import Settings


def relax(
    segments: list[Segment], solver: ScreeningSolver | CovarianceSolver, settings: Settings, rows: float
) -> Indices:
    """Move each point toward the unpenalised fit on its variables. Gives the places at which there is no such fit."""
    width, missing = len(settings.factors) + 1, []
    for segment in segments:
        support, refit, penalty = None, None, solver.penalty.restricted(segment.variables)
        for point in segment.points:
            used = penalty.whole_groups(point != 0) | (segment.variables % width == width - 1)
            if support is None or (used != support).any():
                support, refit = used, None
                if used.sum() / settings.tasks < rows + (settings.family.quadratic):
                    fit, separating = solver.unpenalized_fit(segment.variables[used], point[used])
                    refit = fit if separating is None else None
            if refit is not None:
                point[used] += settings.relax * (refit - point[used])
            missing.append(refit is None)
    return np.flatnonzero(missing)
