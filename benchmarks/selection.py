"""Time the selectors that resample, `SelectThenFit` and `transform`, beside what a scikit-learn user would write.

    python benchmarks/selection.py [TEXT ...]

Each cell is the peer's time over riata's, and riata's time. Boruta's peer is the Boruta package on scikit-learn's
forest, with the same trees and rounds. Stability selection's is a loop of lasso paths over as many halves.
Only rows and columns whose names contain one of the texts are run. Run nothing else meanwhile.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from boruta import BorutaPy
from interfaces import Calls, Job, chosen, fitting, predicting
from sklearn import ensemble, linear_model
from sklearn.feature_selection import SelectFdr, SelectFromModel, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from timing import correlated, seconds

import riata

INPUTS: dict[str, tuple[int, int, Callable[[np.ndarray], Any]]] = {
    "100 × 5": (100, 5, np.asarray),
    "1,000 × 30 frame": (1_000, 30, lambda X: pd.DataFrame(X).add_prefix("x")),
    "10,000 × 30": (10_000, 30, np.asarray),
    "100 × 2,000": (100, 2_000, np.asarray),
}
TREES, ROUNDS, PAIRS = 50, 25, 50


def boruta(classes: bool) -> Job:
    def calls(X: Any, y: np.ndarray) -> Calls:
        kind = ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor
        ample = len(y) >= 10 * X.shape[1]  # as ForestSelector decides
        forest = kind(max_depth=7, max_features="sqrt" if classes or ample else 1 / 3, n_jobs=-1)
        theirs = BorutaPy(forest, n_estimators=TREES, max_iter=ROUNDS + 1, alpha=0.01, random_state=0)
        ours, target = riata.ForestSelector(TREES, max_iter=ROUNDS), y > 0 if classes else y
        return partial(ours.fit, X, target), partial(theirs.fit, np.asarray(X), target)

    return calls


def first_to_enter(X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """LARS stopped after `count` steps, which is scikit-learn's quickest way to them."""
    return linear_model.lars_path(scale(X), y - y.mean(), method="lasso", max_iter=count, return_path=False)[1]


def stability(X: Any, y: np.ndarray) -> Calls:
    ours, values = riata.StabilitySelector(n_pairs=PAIRS), np.asarray(X)
    count = ours.fit(X, y).n_picks_

    def by_hand() -> np.ndarray:
        random = np.random.default_rng(0)
        halves = [half for _ in range(PAIRS) for half in np.array_split(random.permutation(len(y)), 2)]
        picks = [first_to_enter(values[rows], y[rows], count) for rows in halves]
        return np.bincount(np.concatenate(picks).astype(int), minlength=values.shape[1]) / len(halves)

    return partial(ours.fit, X, y), by_hand


def transforming(output: str) -> Job:
    def calls(X: Any, y: np.ndarray) -> Calls:
        selectors = (riata.FilterSelector(), SelectFdr(f_regression))
        return tuple(partial(selector.set_output(transform=output).fit(X, y).transform, X) for selector in selectors)

    return calls


SCREENED = (
    riata.SelectThenFit(riata.FilterSelector(), riata.Ridge()),
    make_pipeline(SelectFdr(f_regression), linear_model.Ridge()),
)
LASSO_THEN_FOREST = (
    riata.SelectThenFit(riata.LassoSelector(0.1), riata.RandomForestRegressor(20)),
    make_pipeline(
        SelectFromModel(linear_model.Lasso(0.1)), ensemble.RandomForestRegressor(20, max_features=1 / 3, n_jobs=-1)
    ),
)
JOBS: dict[str, Job] = {
    "ForestSelector, classes": boruta(classes=True),
    "ForestSelector, numbers": boruta(classes=False),
    "StabilitySelector": stability,
    "SelectThenFit, F test and ridge": fitting(*SCREENED),
    "SelectThenFit, lasso and forest": fitting(*LASSO_THEN_FOREST),
    "SelectThenFit.predict": predicting(*SCREENED),
    "transform": transforming("default"),
    "transform to pandas": transforming("pandas"),
}
# The peer needs minutes.
SKIPPED = {("ForestSelector, numbers", "10,000 × 30")}


def make(rows: int, columns: int, store: Callable[[np.ndarray], Any]) -> tuple[Any, np.ndarray]:
    random = np.random.default_rng(2)
    X, count = correlated(rows, columns, random), min(5, columns // 2)
    y = X[:, random.choice(columns, count, replace=False)].sum(axis=1)
    return store(X), y / y.std() + 0.6 * random.normal(size=rows)


def cell(job: Job, X: Any, y: np.ndarray) -> str:
    ours, theirs = map(seconds, job(X, y))
    return f"{theirs / ours:.1f}x, {ours * 1e3:,.{max(0, 2 - int(np.floor(np.log10(ours * 1e3))))}f} ms"


def main() -> None:
    warnings.simplefilter("ignore")
    tables = {name: make(*INPUTS[name]) for name in chosen(INPUTS)}
    print("| | " + " | ".join(tables) + " |\n" + "| --- " * (len(tables) + 1) + "|")
    for name in chosen(JOBS):
        cells = ["" if (name, table) in SKIPPED else cell(JOBS[name], *data) for table, data in tables.items()]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
