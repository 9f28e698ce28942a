"""Ridge from moments, and its errors on rows that are read a batch at a time."""

from __future__ import annotations

import operator
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from riata.blocks.columns import filled
from riata.blocks.gathering import targets_of
from riata.blocks.source import Batch, Source
from riata.linear.arrays import Floats
from riata.linear.design.base import Design, design_of
from riata.linear.design.moments import Moments
from riata.linear.path.settings import Settings
from riata.linear.ridge import errors as ridge_errors
from riata.linear.ridge.solving import RIDGE_CONDITION, RidgeProblem
from riata.linear.ridge.spectrum import Spectrum, joined, triangle


class MomentRidge(RidgeProblem):
    """It remembers any moments that it works from, so that more rows can be added."""

    moments: Moments | None = None

    def use(self, moments: Moments) -> None:
        self.moments = moments
        super().use(moments)

    @staticmethod
    def of(moments: Moments, rows: int, settings: Settings) -> MomentRidge:
        problem = MomentRidge(None, np.empty(0), np.empty(0), settings, "spectral")
        problem.rows = rows
        problem.use(moments)
        return problem


def needs_rows(problem: RidgeProblem, alpha: float) -> bool:
    """Whether the columns are so nearly dependent that their products have lost half the digits."""
    return not problem.spectrum(np.array([alpha])).conditioned(alpha, RIDGE_CONDITION)


def condensed(source: Source, moments: Moments, rows: int, settings: Settings) -> MomentRidge:
    """The problem on a few stand-in rows, which have the table's moments and keep the digits that QR needs.

    They lie either side of the mean, along the rows of the table's triangular factor.
    """
    upper = source.reduce(partial(_triangle, moments.mean, source.impute), joined)[1:, 1:]
    spread, width = upper * np.sqrt(len(upper) / moments.weight), len(settings.factors)
    table = moments.mean + np.vstack([spread, -spread])
    weights = np.full(len(table), moments.weight / len(table))
    problem = MomentRidge(design_of(table[:, :width]), table[:, width:].T.copy(), weights, settings, "spectral")
    problem.rows = rows
    return problem


def _triangle(mean: Floats, impute: bool, batch: Batch) -> Any:
    width = batch.X.shape[1]
    design = _design(batch, mean[:width], impute).standardized(mean[:width], np.ones(width))
    return triangle(design, np.arange(-1, width), targets_of(batch) - mean[width:, None], batch.weights)


def _design(batch: Batch, means: Floats, impute: bool) -> Design:
    return design_of(filled(batch.X, means) if impute else batch.X)


def held_out(settings: Settings, alphas: Floats, train: Moments, test: Moments) -> tuple[Floats, float]:
    """As `ridge_errors.held_out`."""
    fold, width = MomentRidge.of(train, 0, settings), len(settings.factors)
    coefs = fold.path(alphas)
    targets = np.broadcast_to(-np.eye(len(fold.levels)), (len(alphas), len(fold.levels), len(fold.levels)))
    contrasts = np.concatenate([coefs, targets], axis=2)
    bias = coefs @ (test.mean[:width] - fold.scaling.center) + (fold.levels - test.mean[width:])
    spread = np.maximum((contrasts @ test.cross * contrasts).sum(axis=2), 0)
    return (spread + test.weight * bias**2).mean(axis=1), test.weight


def leave_one_out(source: Source, problem: RidgeProblem, alphas: Floats) -> Floats:
    """As `ridge_errors.leave_one_out`, in one pass over checked batches."""
    return source.reduce(partial(_left_out, problem, alphas, problem.spectrum(alphas), source.impute), operator.add)


def _left_out(problem: RidgeProblem, alphas: Floats, spectrum: Spectrum, impute: bool, batch: Batch) -> Floats:
    part = copy(problem)
    part.design, part.targets, part.weights = _design(batch, problem.mean, impute), targets_of(batch), batch.weights
    return ridge_errors.leave_one_out(part, alphas, spectrum)
