"""Regularisation paths: the lasso, the elastic net and ridge, in any family."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from riata.blocks.source import Batch
from riata.linear.design.rows import Block
from riata.linear.path.lars import lars
from riata.models import inputs
from riata.models.checks import Checks
from riata.models.linear.dataset import prepare
from riata.models.linear.fitting import cv_path_of, path_of
from riata.models.linear.options import Options, as_l1_ratios
from riata.models.linear.passages import documented
from riata.models.linear.results import CVPath, LarsPath, Path
from riata.models.training import InMemory
from riata.runtime.threads import one_blas_thread


@documented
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
    strata: Any = None,
    **options: Any,
) -> Path:
    """Fit the lasso, the elastic net, ridge, the group lasso, MCP or SCAD along a grid of penalties.

    $objective

    Parameters
    ----------
    $X
    $path_y
    $family
    l1_ratio : float, default=1.0
        1 for the lasso, 0 for ridge.
    alphas : float or array-like, optional
        All are solved, largest first. By default a grid runs down from the empty model, and ends early once the fit
        explains 99.9% of the deviance.
    $sample_weight
    $penalty_factor
    $offset
    $strata
    **options
        Any of the other parameters.

    Returns
    -------
    Path

    Other Parameters
    ----------------
    $power
    $ties
    $grid
    $scaling
    $class_weight
    $grouped
    $net_options

    Examples
    --------
    $diabetes
    >>> path = riata.fit_path(X, y, alphas=[50, 20, 5, 1])
    >>> path.sizes
    array([0, 3, 5, 7])
    >>> riata.fit_path(X, y, "tweedie", power=1.5, alphas=[2, 0.5]).sizes
    array([2, 5])
    >>> serum = {name: "serum" for name in X.columns[4:]}
    >>> riata.fit_path(X, y, alphas=[30, 10], column_groups=serum).sizes
    array([1, 8])
    """
    chosen = Options.of(family=family, l1_ratio=l1_ratio, penalty_factor=penalty_factor, **options)
    with one_blas_thread():
        count = None if alphas is None else np.size(alphas)
        data = prepare(X, y, chosen, sample_weight, offset, n_alphas=count, strata=strata, several_targets=True)
        return path_of(data, alphas)


@documented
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
    strata: Any = None,
    random_state: Any = 0,
    **options: Any,
) -> CVPath:
    """Cross-validate `fit_path` on the squared error or the deviance.

    Each fold learns its means, scales and adaptive factors from its own training rows. For the cox family a fold's
    deviance is what its rows add to that of the training rows (Verweij and van Houwelingen, 1993).

    Parameters
    ----------
    $X
    $path_y
    $cv
    $groups
    l1_ratio : float or list of float, default=1.0
        1 for the lasso, 0 for ridge. A list is searched on the same folds.
    alphas : float or array-like, optional
        By default a grid as in `fit_path`, continued for as long as the loss falls at its end.
    $sample_weight
    $offset
    $strata
    $shuffle_seed
    **options
        Any of the other parameters.

    Returns
    -------
    CVPath

    Other Parameters
    ----------------
    $family
    $power
    $ties
    $penalty_factor
    $grid
    $scaling
    $class_weight
    $grouped
    $net_options

    Examples
    --------
    $diabetes
    >>> tuned = riata.cv_path(X, y)
    >>> coefs, intercept = tuned.path.at(tuned.alpha_1se)
    >>> X.columns[coefs != 0].tolist()
    ['sex', 'bmi', 'bp', 's3', 's5']
    """
    ratios = as_l1_ratios(l1_ratio)
    chosen = Options.of(l1_ratio=ratios[0], **options)
    count = len(ratios) * (chosen.n_alphas if alphas is None else np.size(alphas))
    with one_blas_thread():
        cv = 10 if cv is None else cv
        data = prepare(X, y, chosen, sample_weight, offset, groups, cv, random_state, count, strata, True)
        return cv_path_of(data, alphas, ratios)


@documented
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

    The objective is that of a gaussian `fit_path`: half the mean squared error plus alpha ‖b‖₁. Between two knots the
    coefficients follow a straight line.

    Parameters
    ----------
    $X_in_memory
    y : array-like of shape (n_samples,)
        Numbers.
    method : {"lasso", "lar"}, default="lasso"
        With "lar", no column leaves once it has entered.
    $sample_weight
    alpha_min : float, default=0.0
        End the path at this alpha.
    max_features : int, optional
        End the path once more columns than this are in use.
    $scaling
    noise_variance : float, optional
        For Cp, AIC and BIC. By default that of least squares, if the path gets that far and there are more rows than
        columns.

    Returns
    -------
    LarsPath
        A `Path` that also has the `order` of entries and exits, and `df`, `cp`, `aic` and `bic` at each knot.

    Examples
    --------
    $diabetes
    >>> knots = riata.lars_path(X, y)
    >>> knots.order[:4], int(knots.cp.argmin())
    (['+bmi', '+s5', '+bp', '+s3'], 7)
    """
    inputs.check_choice(method, "method", ("lasso", "lar"))
    options, floor = Options(standardize=standardize, fit_intercept=fit_intercept), inputs.as_alphas(alpha_min)[0]
    data = InMemory(Batch(X, y, sample_weight), Checks(options.family_for()))
    settings = options.settings(data.description)
    block = Block.of(data.batch.X, data.batch.y, data.batch.weights, settings.family)
    with one_blas_thread(), data.naming_bad_values():
        knots = lars(block, settings, method == "lasso", float(floor), max_features or np.inf)
    rows = data.description.row_count.rows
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
        certificate=knots.violations,
        explained=1 - errors / (errors[0] or 1),
        iterations=np.arange(len(errors)),
        deviations=knots.deviation,
        centers=knots.centers,
        standardize=standardize,
        feature_names=data.description.names,
        events=knots.events,
        df=df,
        noise_variance=float(noise_variance),
        cp=misfit - rows + 2 * df,
        aic=likelihood + 2 * df,
        bic=likelihood + np.log(rows) * df,
    )


@documented
def ridge_path(X: Any, y: Any = None, alphas: Any = None, sample_weight: Any = None, **options: Any) -> Path:
    """The ridge trace (Hoerl and Kennard, 1970), on `Ridge`'s scale of alpha.

    At each alpha it minimises Σ w_i (y_i - b0 - x_i·b)² + alpha ‖b‖², with the sample weights w as given.

    Parameters
    ----------
    $X
    $y
    alphas : float or array-like, optional
        By default a grid from under 0.01 of a degree of freedom to almost no shrinkage.
    $sample_weight
    **options
        Those of `fit_path`, except `l1_ratio`.

    Returns
    -------
    Path

    Examples
    --------
    >>> import riata
    >>> riata.ridge_path([[-1], [1]], [-2, 2], alphas=[6, 2, 0]).coefs.round(6).ravel()
    array([0.5, 1. , 2. ])
    """
    offset, strata = options.pop("offset", None), options.pop("strata", None)
    given = None if alphas is None else inputs.as_alphas(alphas)
    chosen = Options.of(l1_ratio=0, **options)
    with one_blas_thread():
        data = prepare(
            X, y, chosen, sample_weight, offset, n_alphas=None if given is None else len(given), strata=strata
        )
        weight = data.description.row_count.weight
        path = path_of(data, None if given is None else given / weight)
    return replace(path, alphas=path.alphas * weight if given is None else given)
