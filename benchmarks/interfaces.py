"""Time every estimator, selector and function beside the peer that a user would pick.

    python benchmarks/interfaces.py [TEXT ...]

Each cell is the peer's time over riata's, and riata's time. The peers' lassos run at their default tolerances, which
are looser than riata's; their iterative ridge and logistic solvers are asked for about riata's accuracy.
Only rows and columns whose names contain one of the texts are run. Run nothing else meanwhile.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import ensemble, feature_selection
from sklearn import linear_model as peer
from sklearn.base import clone
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.stats.outliers_influence import variance_inflation_factor
from timing import chosen, correlated, seconds

import riata

INPUTS: dict[str, tuple[int, int, Callable[[np.ndarray], Any]]] = {
    "100 × 5": (100, 5, np.asarray),
    "2,000 × 50 frame": (2_000, 50, lambda X: pd.DataFrame(X).add_prefix("x")),
    "20,000 × 80 float32": (20_000, 80, np.float32),
    "200,000 × 80": (200_000, 80, np.asarray),
    "150 × 6,000": (150, 6_000, np.asarray),
    "5,000 × 8,000 sparse": (5_000, 8_000, sparse.csr_array),
}
SMALL, MEDIUM, LARGE, HUGE, WIDE, SPARSE = INPUTS
Calls = tuple[Callable[[], object], Callable[[], object]]
Job = Callable[[Any, np.ndarray], Calls]


def fitting(ours: Any, theirs: Any, classes: bool = False) -> Job:
    return lambda X, y: tuple(partial(clone(model).fit, X, y > 0 if classes else y) for model in (ours, theirs))


def predicting(ours: Any, theirs: Any) -> Job:
    return lambda X, y: tuple(partial(clone(model).fit(X, y).predict, X) for model in (ours, theirs))


def logistic(l1_ratio: float, solver: str) -> Job:
    def calls(X: Any, y: np.ndarray) -> Calls:
        theirs = peer.LogisticRegression(C=100 / len(y), l1_ratio=l1_ratio, solver=solver, tol=1e-8, max_iter=1000)
        return fitting(riata.LogisticNet(0.01, l1_ratio), theirs, classes=True)(X, y)

    return calls


def cox(X: Any, y: np.ndarray) -> Calls:
    """With tied times and four strata."""
    time, event, strata = np.exp(-y).round(2), np.arange(len(y)) % 3 > 0, np.arange(len(y)) % 4
    ours = partial(riata.CoxNet(0).fit, X, np.column_stack([time, event]), strata=strata)
    return ours, lambda: PHReg(time, np.asarray(X, float), event, strata=strata, ties="efron").fit()


def path(X: Any, y: np.ndarray) -> Calls:
    return partial(riata.fit_path, X, y, alpha_min_ratio=0.01), partial(peer.lasso_path, X, y, eps=0.01)


def inflation(X: Any, _: np.ndarray) -> Calls:
    with_ones = np.column_stack([np.ones(len(X)), X])
    return partial(riata.diagnose, X), lambda: [variance_inflation_factor(with_ones, j + 1) for j in range(X.shape[1])]


FOREST = {"n_estimators": 50, "n_jobs": -1, "max_features": 1 / 3}
# Each job, with the inputs on which its peer cannot run or needs minutes.
JOBS: dict[str, tuple[Job, list[str]]] = {
    "LinearRegression": (fitting(riata.LinearRegression(), peer.LinearRegression(tol=1e-12)), []),
    "Ridge": (fitting(riata.Ridge(100), peer.Ridge(100, tol=1e-10)), []),
    "RidgeCV": (fitting(riata.RidgeCV(), peer.RidgeCV(np.geomspace(1e-2, 1e6, 100))), [SPARSE]),
    "Lasso": (fitting(riata.Lasso(0.03), peer.Lasso(0.03)), []),
    "ElasticNet": (fitting(riata.ElasticNet(0.05), peer.ElasticNet(0.05)), []),
    "LassoLars": (fitting(riata.LassoLars(0.03), peer.LassoLars(0.03)), [SPARSE]),
    "LassoCV": (fitting(riata.LassoCV(cv=5, eps=0.01), peer.LassoCV(cv=5, eps=0.01, n_jobs=-1)), []),
    "ElasticNetCV": (fitting(riata.ElasticNetCV(cv=5, eps=0.01), peer.ElasticNetCV(cv=5, eps=0.01, n_jobs=-1)), []),
    "LogisticNet, lasso": (logistic(1, "liblinear"), []),
    "LogisticNet, ridge": (logistic(0, "lbfgs"), []),
    "LogisticNetCV, 10 alphas": (
        fitting(
            riata.LogisticNetCV(alphas=10, cv=5, eps=0.01),
            peer.LogisticRegressionCV(cv=5, l1_ratios=[1], solver="liblinear", scoring="neg_log_loss", n_jobs=-1),
            classes=True,
        ),
        [HUGE],
    ),
    "CoxNet, no penalty": (cox, [HUGE, WIDE, SPARSE]),
    "fit_path": (path, []),
    "lars_path": (
        lambda X, y: (partial(riata.lars_path, X, y), partial(peer.lars_path, np.asarray(X), y, method="lasso")),
        [SPARSE],
    ),
    "Lasso.predict": (predicting(riata.Lasso(0.03), peer.Lasso(0.03)), []),
    "RandomForestRegressor": (
        fitting(riata.RandomForestRegressor(**FOREST), ensemble.RandomForestRegressor(**FOREST)),
        [LARGE, HUGE, SPARSE],
    ),
    "RandomForestClassifier": (
        fitting(riata.RandomForestClassifier(50), ensemble.RandomForestClassifier(50, n_jobs=-1), classes=True),
        [HUGE],
    ),
    "diagnose": (inflation, [HUGE, WIDE, SPARSE]),
    "FilterSelector": (
        fitting(riata.FilterSelector(), feature_selection.SelectFdr(feature_selection.f_regression)),
        [],
    ),
    "LassoSelector": (fitting(riata.LassoSelector(0.03), feature_selection.SelectFromModel(peer.Lasso(0.03))), []),
    "WrapperSelector": (
        fitting(
            riata.WrapperSelector(n_features=4),
            feature_selection.SequentialFeatureSelector(peer.LinearRegression(), n_features_to_select=4),
        ),
        [LARGE, HUGE, WIDE, SPARSE],
    ),
}


def make(name: str) -> tuple[Any, np.ndarray]:
    """Columns of unit variance, so that a peer that does not standardise solves the same problem."""
    (rows, columns, store), random = INPUTS[name], np.random.default_rng(2)
    X = correlated(rows, columns, random)
    if name == SPARSE:
        X *= random.random(X.shape) < 0.005
    X /= X.std(axis=0)
    count = min(10, columns // 2)
    y = X[:, random.choice(columns, count, replace=False)] @ random.normal(size=count)
    return store(X), y / y.std() + 0.6 * random.normal(size=rows)


def main() -> None:
    warnings.simplefilter("ignore")
    tables = {name: make(name) for name in chosen(INPUTS)}
    print("| | " + " | ".join(tables) + " |\n" + "| --- " * (len(tables) + 1) + "|")
    for name in chosen(JOBS):
        job, skipped = JOBS[name]
        times = [None if table in skipped else [seconds(call) for call in job(*data)] for table, data in tables.items()]
        cells = [f"{pair[1] / pair[0]:.1f}x, {pair[0] * 1e3:.3g} ms" if pair else "" for pair in times]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
