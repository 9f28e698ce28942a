"""Regularisation paths: the lasso, the elastic net and ridge, in four families."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from riata.blocks.from_dask import is_source
from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.design import rows as passes
from riata.linear.design.moments import Moments
from riata.linear.families.base import GAUSSIAN, MULTINOMIAL
from riata.linear.path import validation
from riata.linear.path.fitter import SATURATED, Fitter, Sample, prefers_moments
from riata.linear.path.lars import lars
from riata.linear.path.solution import Solution
from riata.linear.ridge.solving import RidgeProblem
from riata.models import inputs
from riata.models.census import Census
from riata.models.errors import review
from riata.models.folds import splits_of
from riata.models.linear.increments import Seen
from riata.models.linear.preparing import Options, Problem, prepare
from riata.models.linear.results import CVPath, LarsPath, Path
from riata.models.linear.source_problem import SourceProblem, open_source, prepare_source
from riata.runtime.threads import one_blas_thread, parallel_map


def fit_path(
    X: Any,
    y: Any = None,
    family: str = "gaussian",
    l1_ratio: float = 1.0,
    alphas: Any = None,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    *,
    offset: Any = None,
    **options: Any,
) -> Path:
    """Minimise, at each alpha and with the weights w scaled to sum to 1,

        Σ w_i loss(y_i, b0 + x_i·b) + alpha Σ penalty_factor_j (l1_ratio |b_j| + (1 - l1_ratio) b_j² / 2).

    The objective is that of Friedman, Hastie and Tibshirani (2010).

    Args:
        X: rows × columns: an array, a sparse matrix, or a pandas or Polars frame. A Dask array or frame, or a
            `riata.blocks.Source` (which brings its own y), is read a batch at a time.
        y: numbers, counts or class labels.
        family: "gaussian" (half the squared error), "binomial", "multinomial" or "poisson".
        l1_ratio: 1 for the lasso, 0 for ridge.
        alphas: all are solved, largest first. By default `n_alphas` (100) run from the empty model down to
            `alpha_min_ratio` times that (1e-4, or 1e-2 for wide X), and end early once the fit explains 99.9% of the
            deviance or uses more than `max_features` columns.
        penalty_factor: for each column, or a dict by name. 0 forces a column in, and infinity keeps it out.
        offset: added to each row's linear predictor; rows × classes if multinomial.
        **options:
            standardize (True): penalise coefficients of columns scaled to unit standard deviation.
            fit_intercept (True).
            class_weight: "balanced", or a dict by label.
            lower_bounds, upper_bounds: in the original units, given like `penalty_factor`. They must allow 0.
            adaptive (False): divide the penalty factors by the sizes of a first fit's coefficients.
            relax (0): from 0 to 1, how far to move each fit toward the unpenalised fit on its columns.
            solver: "auto", "cd" (cyclic coordinate descent) or "active_set".
            tol (1e-7), max_iter (100,000): for the iterative solvers, the relative objective and the most sweeps.
    """
    chosen = Options.of(family=family, l1_ratio=l1_ratio, penalty_factor=penalty_factor, **options)
    return path_and_rows(X, y, sample_weight, offset, alphas, chosen)[0]


def path_and_rows(X: Any, y: Any, weights: Any, offset: Any, alphas: Any, options: Options) -> tuple[Path, Seen | None]:
    """The path, and the rows' moments if it was fitted from them."""
    given = None if alphas is None else inputs.as_alphas(alphas)
    if is_source(X):
        source = open_source(X, y, weights, offset)
        streamed = prepare_source(X, source, options)
        whole = streamed.whole
        seen = Seen(streamed.census, whole) if isinstance(whole, Moments) and not source.impute else None
        return path_of(streamed, given, options), seen
    problem = prepare(X, y, weights, offset, options)
    block, response, settings = problem.block, problem.block.response, problem.settings
    census = Census.of(problem.X, response.y, response.weights, problem.names)
    with one_blas_thread(), inputs.naming_bad_values(problem.X, problem.names):
        by_moments = prefers_moments(block, settings, options.n_alphas if given is None else len(given))
        moments = passes.moments(block) if by_moments else None
        solution = _solve(Fitter(moments or block, settings, census.count), given, options)
        if given is not None:
            solution = _with_exact_least_squares(solution, problem)
    return _reviewed(solution, options, problem), Seen(census, moments) if moments else None


def path_of(problem: SourceProblem, alphas: Floats | None, options: Options) -> Path:
    with one_blas_thread():
        solution = _solve(Fitter(problem.whole, problem.settings, problem.census.count), alphas, options)
    return _reviewed(solution, options, problem)


def _solve(fitter: Fitter, alphas: Floats | None, options: Options) -> Solution:
    if alphas is not None:
        return fitter.solve(alphas)
    grid = fitter.grid(options.n_alphas, options.alpha_min_ratio)
    return fitter.solve(grid, None, SATURATED, options.max_features or np.inf)


def _reviewed(
    solution: Solution, options: Options, problem: Problem | SourceProblem, fold_breaches: Floats | None = None
) -> Path:
    names = inputs.names_or_numbers(problem.names, len(solution.deviation)) if len(solution.separating) else ()
    review(solution, problem.settings, names, fold_breaches)
    return _as_path(solution, options, problem)


def _with_exact_least_squares(solution: Solution, problem: Problem) -> Solution:
    """At alpha 0 cross-products may have lost what QR keeps."""
    settings, block = problem.settings, problem.block
    if solution.alphas[-1] > 0 or settings.family != GAUSSIAN or settings.solver != "auto" or settings.bounded:
        return solution
    every_column = len(solution.columns) == block.design.columns and np.isfinite(settings.factors).all()
    if not every_column or block.design.columns >= block.design.rows:
        return solution
    least_squares = RidgeProblem(block.design, block.response.y[None], block.response.weights, settings, "auto")
    solution.coefs[solution.alphas == 0] = least_squares.solve(0.0)
    return solution


def _as_path(solution: Solution, options: Options, problem: Problem | SourceProblem) -> Path:
    coefs, intercepts = solution.dense_coefs(), solution.intercepts
    if problem.settings.family != MULTINOMIAL:
        coefs, intercepts = coefs[:, 0], intercepts[:, 0]
    return Path(
        alphas=solution.alphas,
        coefs=coefs,
        intercepts=intercepts,
        certificate=solution.breaches,
        explained=solution.explained,
        iterations=solution.iterations.astype(np.int64),
        deviations=solution.deviation,
        forced=problem.settings.factors == 0,
        family=options.family,
        l1_ratio=float(options.l1_ratio),
        standardize=options.standardize,
        feature_names=problem.names,
        classes=problem.classes,
    )


def cv_path(
    X: Any,
    y: Any = None,
    cv: Any = 10,
    groups: Any = None,
    *,
    l1_ratio: Any = 1.0,
    alphas: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    random_state: Any = 0,
    **options: Any,
) -> CVPath:
    """Cross-validate a path on squared error or deviance. Each fold standardises from its own training rows.

    Args:
        cv: a count of shuffled folds (stratified for classes), a scikit-learn splitter, (train, test) row numbers,
            or a fold label for each row.
        groups: rows with the same value stay in one fold.
        l1_ratio: one, or several to search on the same folds.
        alphas: by default a grid as in `fit_path`, continued for as long as the loss falls at its end.
        random_state: shuffles a count of folds.
        **options: `family`, `penalty_factor` and the other options of `fit_path`.
    """
    ratios = [float(ratio) for ratio in np.atleast_1d(l1_ratio)]
    if not ratios:
        raise InputError("l1_ratio cannot be empty.")
    cv = 10 if cv is None else cv
    candidates = [Options.of(l1_ratio=ratio, **options) for ratio in ratios]
    given = None if alphas is None else inputs.as_alphas(alphas)
    if is_source(X):
        streamed = prepare_source(X, open_source(X, y, sample_weight, offset, groups), candidates[0], cv, random_state)
        with one_blas_thread():
            return search(streamed.whole, streamed.folds, streamed.census.count, given, candidates, streamed)
    problem = prepare(X, y, sample_weight, offset, candidates[0])
    block = problem.block
    splits = splits_of(cv, problem.X, block.response.y, block.response.weights, groups, problem.classes, random_state)
    with one_blas_thread(), inputs.naming_bad_values(problem.X, problem.names):
        count = len(ratios) * (candidates[0].n_alphas if given is None else len(given))
        whole: Sample = block
        if prefers_moments(block, problem.settings, count, min(len(splits), 10)):
            whole, folds = validation.folds_of_moments(block, splits)
        else:
            folds = validation.folds_of_rows(block, splits)
        return search(whole, folds, passes.count_rows(block.response.weights), given, candidates, problem)


def search(
    whole: Sample,
    folds: list[validation.Fold],
    count: float,
    alphas: Floats | None,
    candidates: list[Options],
    problem: Problem | SourceProblem,
) -> CVPath:
    """Cross-validate each of the candidates, which differ in `l1_ratio`, on the same folds."""
    each = problem.each if isinstance(problem, SourceProblem) else parallel_map
    results = []
    for options in candidates:
        settings = replace(problem.settings, l1_ratio=options.l1_ratio)
        fitter = Fitter(whole, settings, count)
        grid = fitter.grid(options.n_alphas, options.alpha_min_ratio) if alphas is None else alphas
        if alphas is None and options.max_features:
            grid = fitter.solve(grid, max_features=options.max_features).alphas
            fitter = Fitter(whole, settings, count)
        grow = alphas is None and options.alpha_min_ratio is None and not options.max_features
        results.append(validation.cross_validate(fitter, folds, settings, grid, grow, each))
    least = [float(result.mean_loss.min()) for result in results]
    searched = {options.l1_ratio: loss for options, loss in zip(candidates, least, strict=True)}
    curves = [(result.solution.alphas, result.fold_losses) for result in results]
    place = int(np.argmin(least))
    best = results[place]
    path = _reviewed(best.solution, candidates[place], problem, best.worst_breaches)
    return CVPath(path, best.mean_loss, best.se_loss, best.fold_losses, searched, curves)


def lars_path(
    X: Any,
    y: Any,
    method: str = "lasso",
    *,
    sample_weight: Any = None,
    alpha_min: float = 0.0,
    max_features: int | None = None,
    standardize: bool = True,
    fit_intercept: bool = True,
    noise_variance: float | None = None,
) -> LarsPath:
    """The exact path at its knots, by least angle regression (Efron, Hastie, Johnstone and Tibshirani, 2004).

    Args:
        method: "lasso", on `fit_path`'s scale of alpha, or "lar", in which no column leaves.
        alpha_min, max_features: end the path early.
        noise_variance: for Cp, AIC and BIC. By default that of least squares, if the path gets that far and there
            are more rows than columns. Weights count as repeated rows.
    """
    inputs.check_choice(method, "method", ("lasso", "lar"))
    options = Options(standardize=standardize, fit_intercept=fit_intercept)
    problem, floor = prepare(X, y, sample_weight, None, options), float(inputs.as_alphas(alpha_min)[0])
    with one_blas_thread(), inputs.naming_bad_values(problem.X, problem.names):
        knots = lars(problem.block, problem.settings, method == "lasso", floor, max_features or np.inf)
    rows = passes.count_rows(problem.block.response.weights)
    errors, df = rows * knots.squared_errors, np.zeros(len(knots.alphas), np.int64)
    for knot, _, enters in knots.events:
        df[knot + 1] += 1 if enters else -1
    df = np.cumsum(df) + fit_intercept
    if noise_variance is None:
        spare = rows - knots.rank - fit_intercept
        noise_variance = errors[-1] / spare if knots.alphas[-1] == 0 and spare > 0 and errors[-1] > 0 else np.nan
    misfit = errors / noise_variance
    likelihood = misfit + rows * np.log(2 * np.pi * noise_variance)
    return LarsPath(
        alphas=knots.alphas,
        coefs=knots.coefs,
        intercepts=knots.intercepts,
        certificate=knots.breaches,
        explained=1 - errors / (errors[0] or 1),
        iterations=np.arange(len(errors)),
        deviations=knots.deviation,
        standardize=standardize,
        feature_names=problem.names,
        events=knots.events,
        df=df,
        noise_variance=float(noise_variance),
        cp=misfit - rows + 2 * df,
        aic=likelihood + 2 * df,
        bic=likelihood + np.log(rows) * df,
    )
