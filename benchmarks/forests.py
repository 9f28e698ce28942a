"""Time riata's forests beside scikit-learn's and ranger's, on all cores: `python benchmarks/forests.py [CASE ...]`.

Run nothing else meanwhile. Each time is the best of several calls, so compiling does not count. The error is the
squared error on new rows, of riata and of scikit-learn. ranger is timed if Rscript is on PATH.
"""

from __future__ import annotations

import argparse
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import ensemble, inspection
from timing import correlated, in_r, seconds

import riata
from riata.survival.concordance import concordance
from riata.survival.outcome import as_outcome

NEW_ROWS = 5_000
Row = tuple[str, str, list[float], list[float] | None]  # what, unit, each library's figure, each library's error


def make(rows: int, columns: int = 30, classes: int = 2, missing: float = 0) -> tuple[np.ndarray, ...]:
    """Correlated columns, ten of which matter; training rows, then new ones. With no classes the target is a number."""
    random = np.random.default_rng(0)
    X = correlated(rows + NEW_ROWS, columns, random)
    signal = X[:, :30:3] @ random.uniform(-1.5, 1.5, 10) + 2 * X[:, 0] * X[:, 15]
    y = signal / signal.std() + 0.6 * random.standard_normal(len(X))
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    X[random.random(X.shape) < missing] = np.nan
    return X[:rows], y[:rows], X[rows:], y[rows:]


def contenders(y: np.ndarray, trees: int = 100) -> list[Any]:
    name, share = ("RandomForestRegressor", 1 / 3) if y.dtype == float else ("RandomForestClassifier", "sqrt")
    return [
        getattr(library, name)(trees, max_features=share, n_jobs=-1, random_state=0) for library in (riata, ensemble)
    ]


def error(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    if y.dtype == float:
        return np.square(model.predict(X) - y).mean()
    return np.square(model.predict_proba(X) - (y[:, None] == model.classes_)).sum(axis=1).mean() / 2


def fitting(what: str, trees: int = 100, **shape: Any) -> Iterator[Row]:
    X, y, new_X, new_y = make(**shape)
    models = contenders(y, trees)
    times = with_ranger([seconds(partial(model.fit, X, y)) for model in models], in_ranger(X, y, trees), X, y)
    yield (
        f"Fit {len(X):,} × {X.shape[1]:,}, {what}, {trees} trees",
        "s",
        times,
        [error(m, new_X, new_y) for m in models],
    )


def in_ranger(X: np.ndarray, y: np.ndarray, trees: int = 100, options: str = "") -> str:
    """An R call that grows the same kind of forest."""
    kind = "y = y, mtry = ncol(X) / 3" if y.dtype == float else "y = factor(y), probability = TRUE"
    return f"ranger(x = X, {kind}, num.trees = {trees}, min.node.size = 1, verbose = FALSE, num.threads = 0{options})"


def with_ranger(times: list[float], call: str, X: np.ndarray, y: np.ndarray, before: str = "") -> list[float]:
    answer = in_r(f"library(ranger); {before}", call, X=X, y=y)
    return [*times, answer[0]] if answer else times


def survival() -> Iterator[Row]:
    """Beside both of ranger's split rules. The errors are one minus the concordance, of riata and of ranger."""
    X, signal, new_X, new_signal = make(3_000, classes=0)
    random = np.random.default_rng(1)

    def follow_up(log_hazards: np.ndarray) -> np.ndarray:
        death, dropout = random.exponential(np.exp(-log_hazards)), random.exponential(2, len(log_hazards))
        return np.column_stack([np.minimum(death, dropout), death <= dropout])

    y, new_y, model = follow_up(signal), follow_up(new_signal), riata.RandomSurvivalForest(random_state=0)
    ours = seconds(partial(model.fit, X, y))
    for rule in ("maxstat", "logrank"):
        options = f"num.trees = 100, splitrule = '{rule}', time.interest = 150, oob.error = FALSE, verbose = FALSE"
        call = f"ranger(x = X, y = survival::Surv(y[, 1], y[, 2]), {options}, num.threads = 0)"
        times, errors = [ours], None
        if answer := in_r("library(ranger)", call, "rowSums(predict(fit, new_X)$chf)", X=X, y=y, new_X=new_X):
            times += [np.nan, answer[0]]  # scikit-learn has no survival forest
            errors = [
                float(1 - concordance(as_outcome(new_y), risk).value) for risk in (model.predict(new_X), answer[1])
            ]
        yield f"Fit {len(X):,} × 30, survival, 100 trees; ranger's {rule}", "s", times, errors


def permutation() -> Iterator[Row]:
    X, y, *new = make(20_000)
    ours, theirs = (model.fit(X, y) for model in contenders(y))
    calls = [
        partial(ours.permutation_importance, *new, n_repeats=5),
        partial(inspection.permutation_importance, theirs, *new, n_repeats=5, scoring="neg_brier_score"),
    ]
    once = [
        lambda model: model.permutation_importance(*new, n_repeats=2),
        lambda model: inspection.permutation_importance(model, *new, n_repeats=2, scoring="neg_brier_score"),
    ]
    yield f"Permutation importance, {NEW_ROWS:,} × 30, 5 repeats", "s", [seconds(call) for call in calls], None
    # ranger permutes once, out of bag, while it grows the trees.
    times = [seconds(lambda m=m, f=f: f(m.fit(X, y))) for m, f in zip((ours, theirs), once, strict=True)]
    times = with_ranger(times, in_ranger(X, y, options=", importance = 'permutation'"), X, y)
    yield f"Fit {len(X):,} × 30, with permutation importance", "s", times, None


def predicting() -> Iterator[Row]:
    X, y, new_X, _ = make(20_000)
    models = [model.fit(X, y) for model in contenders(y)]
    yield f"Predict {NEW_ROWS:,} rows", "ms", [1e3 * seconds(partial(m.predict_proba, new_X)) for m in models], None

    def one_by_one(model: Any) -> None:
        for i in range(100):  # different rows, so that their paths are not in the cache
            model.predict_proba(new_X[i : i + 1])

    # Threads only slow scikit-learn down on one row.
    times = [seconds(partial(one_by_one, model.set_params(n_jobs=1))) / 100 for model in models]
    call = "predict(forest, X[1, , drop = FALSE], num.threads = 1)"
    times = with_ranger(times, call, X, y, f"forest <- {in_ranger(X, y)}")
    yield "Predict one row", "µs", [1e6 * time for time in times], None


def few_trees() -> Iterator[Row]:
    """With five trees, reading X costs more than the trees do."""
    random = np.random.default_rng(0)
    for what, columns, density, store in [
        ("float32", 100, 1, lambda X: X.toarray().astype(np.float32)),
        ("data frame", 100, 1, lambda X: pd.DataFrame(X.toarray())),
        ("column-major", 5_000, 0.02, lambda X: X[:5_000].toarray("F")),
        ("CSR", 5_000, 0.02, sparse.csr_array),
        ("CSC", 100_000, 0.0005, sparse.csc_array),
    ]:
        X = sparse.random_array((50_000, columns), density=density, format="csr", random_state=random)
        signal = X[:2_000] @ random.standard_normal(columns)
        y = signal > np.median(signal)
        models = [model.fit(store(X[:2_000]), y) for model in contenders(y, 5)]
        for new_X in map(store, (X[:1], X[:100], X)):
            rows = new_X.shape[0]
            calls = [partial(m.set_params(n_jobs=-1 if rows > 100 else 1).predict_proba, new_X) for m in models]
            yield f"Predict {rows:,} × {columns:,}, {what}, 5 trees", "ms", [1e3 * seconds(c) for c in calls], None


def memory() -> Iterator[Row]:
    for what, rows, columns, classes, trees in [
        ("2 classes", 20_000, 30, 2, 100),
        ("10 classes", 20_000, 30, 10, 100),
        ("regression", 20_000, 30, 0, 100),
        ("2 classes", 500, 5_000, 2, 500),
    ]:
        X, y, *_ = make(rows, columns, classes)
        sizes = [len(pickle.dumps(model.fit(X, y))) / 1e6 for model in contenders(y, trees)]
        yield f"Size, {rows:,} × {columns:,}, {what}, {trees} trees", "MB", sizes, None


CASES: dict[str, Callable[[], Iterator[Row]]] = {
    "small": partial(fitting, "2 classes", 500, rows=569),
    "tall": partial(fitting, "2 classes", rows=100_000),
    "wide": partial(fitting, "2 classes", 500, rows=500, columns=5_000),
    "regression": partial(fitting, "regression", rows=20_000, classes=0),
    "classes": partial(fitting, "10 classes", rows=20_000, classes=10),
    "missing": partial(fitting, "10% missing", rows=20_000, missing=0.1),
    "million": partial(fitting, "2 classes", 10, rows=1_000_000),
    "survival": survival,
    "permutation": permutation,
    "predict": predicting,
    "few-trees": few_trees,
    "memory": memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    names = parser.parse_args().cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    print("| Job | riata | scikit-learn over riata | ranger over riata | Errors |\n" + "| --- " * 5 + "|")
    for name in names:
        for what, unit, (ours, *others), errors in CASES[name]():
            scores = "{:.4f}, {:.4f}".format(*errors) if errors else ""
            ratios = " | ".join([*("" if np.isnan(theirs) else f"{theirs / ours:.1f}x" for theirs in others), ""][:2])
            print(f"| {what} | {ours:.3g} {unit} | {ratios} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
