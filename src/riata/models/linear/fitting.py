"""Solving and cross-validating a path on a prepared dataset."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.path import validation
from riata.linear.path.fitter import SATURATED, Fitter
from riata.linear.path.solution import Solution
from riata.linear.ridge.solver import RidgeSolver
from riata.models import inputs
from riata.models.errors import review
from riata.models.linear.dataset import Dataset
from riata.models.linear.results import CVPath, Path
from riata.runtime.threads import one_blas_thread


def path_of(data: Dataset, alphas: Any = None) -> Path:
    """As `fit_path`."""
    options = data.options
    with one_blas_thread(), data.naming_bad_values():
        fitter = _fitter(data)
        if alphas is None:
            grid = fitter.grid(options.n_alphas, options.alpha_min_ratio)
            solution = fitter.solve(grid, None, SATURATED, options.max_features or np.inf)
        else:
            solution = _with_exact_least_squares(fitter.solve(inputs.as_alphas(alphas)), data)
    return _reviewed(solution, data)


def cv_path_of(
    data: Dataset, alphas: Any = None, l1_ratios: Sequence[float] | None = None, cut_short: bool = False
) -> CVPath:
    """As `cv_path`, for a dataset with folds. Each of the `l1_ratios` is tried on the same ones.

    `cut_short` is that of `validation.cross_validate`.
    """
    candidates = [data.with_l1_ratio(ratio) for ratio in l1_ratios or [data.options.l1_ratio]]
    given = None if alphas is None else inputs.as_alphas(alphas)
    with one_blas_thread(), data.naming_bad_values():
        results = [_validated(candidate, given, cut_short) for candidate in candidates]
    least = [float(result.mean_loss.min()) for result in results]
    searched = {float(candidate.options.l1_ratio): loss for candidate, loss in zip(candidates, least, strict=True)}
    curves = [(result.solution.alphas, result.fold_losses) for result in results]
    place = int(np.argmin(least))
    best = results[place]
    path = _reviewed(best.solution, candidates[place], best)
    return CVPath(path, best.mean_loss, best.se_loss, best.fold_losses, searched, curves)


def _fitter(data: Dataset) -> Fitter:
    return Fitter(data.samples.whole, data.settings, data.description.row_count.rows)


def _validated(data: Dataset, alphas: Floats | None, cut_short: bool) -> validation.Validated:
    options, fitter = data.options, _fitter(data)
    grow = alphas is None and options.alpha_min_ratio is None and not options.max_features
    if alphas is None:
        alphas = fitter.grid(options.n_alphas, options.alpha_min_ratio)
        if options.max_features:
            alphas, fitter = fitter.solve(alphas, max_features=options.max_features).alphas, _fitter(data)
    samples = data.samples
    return validation.cross_validate(fitter, samples.folds, data.settings, alphas, grow, samples.each, cut_short)


def _with_exact_least_squares(solution: Solution, data: Dataset) -> Solution:
    """At alpha 0 cross-products may have lost what QR keeps."""
    settings, block = data.settings, data.samples.block
    least_squares = solution.alphas[-1] == 0 and settings.family.quadratic and not settings.bounded
    if block is None or not least_squares or settings.solver != "auto":
        return solution
    every_column = len(solution.columns) == block.design.columns and np.isfinite(settings.factors).all()
    if every_column and block.design.columns < block.design.rows:
        exact = RidgeSolver(block.design, block.response.targets, block.response.weights, settings, "auto")
        solution.coefs[solution.alphas == 0] = exact.solve(0.0)
    return solution


def _reviewed(solution: Solution, data: Dataset, folds: validation.Validated | None = None) -> Path:
    description, settings = data.description, data.settings
    review(solution, settings, description.names, folds)
    own = slice(None) if settings.outputs > 1 else 0
    return Path(
        alphas=solution.alphas,
        coefs=solution.dense_coefs()[:, own],
        intercepts=solution.intercepts[:, own] if settings.family.has_intercept else np.zeros(len(solution.alphas)),
        certificate=solution.violations,
        explained=solution.explained,
        iterations=solution.iterations.astype(np.int64),
        deviations=solution.deviation,
        centers=solution.centers,
        forced=settings.factors == 0,
        family=settings.family.name,
        power=getattr(settings.family, "power", None),
        l1_ratio=float(data.options.l1_ratio),
        standardize=data.options.standardize,
        feature_names=description.names,
        classes=description.classes and description.classes.labels,
    )
