"""The fitting of the WDBC study, by riata and by the same design written with scikit-learn.

    python benchmarks/study.py [--repeats 5]

Both sides get the same outer and inner folds and all cores. Each tunes logistic ridge, lasso and elastic net over 50
penalties, and grows 300 trees on all columns and on the lasso's. Both also fit all rows once. scikit-learn uses its
fastest solver for each penalty at its default tolerance, and scales once for each outer fold, which is less work.
"""

import argparse
import time
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import StandardScaler

from riata.study.analysis import Analysis
from riata.study.demo import breast_cancer
from riata.study.learners.forest import tree_count
from riata.study.learners.linear import ALPHAS
from riata.study.request import Request

PENALTIES = {"ridge": (0.0, "newton-cholesky"), "lasso": (1.0, "liblinear"), "elastic_net": (0.5, "saga")}
MODELS = [*PENALTIES, "forest", "lasso_forest"]


def scikit_learn_split(X, y, split, grids, trees):
    warnings.simplefilter("ignore")
    X = StandardScaler().fit(X[split.train]).transform(X)
    train, labels, test = X[split.train], y[split.train], X[split.test if len(split.test) else split.train]
    fitted, predictions = {}, {}
    for name, (l1_ratio, solver) in PENALTIES.items():
        Cs = 1 / (len(train) * grids[name])
        model = LogisticRegressionCV(Cs=Cs, l1_ratios=[l1_ratio], solver=solver, cv=split.inner, scoring="neg_log_loss")
        fitted[name] = model.fit(train, labels)
        predictions[name] = model.predict_proba(test)
    for name, columns in {"forest": slice(None), "lasso_forest": fitted["lasso"].coef_[0] != 0}.items():
        forest = RandomForestClassifier(trees, random_state=split.seed).fit(train[:, columns], labels)
        predictions[name] = forest.predict_proba(test[:, columns])
    return predictions


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=5)
    request = Request(breast_cancer(), "diagnosis", repeats=parser.parse_args().repeats)
    # Kernels are compiled or loaded, and worker processes started, before the clocks run.
    Analysis(MODELS).validate(Request(breast_cancer(), "diagnosis", repeats=1))
    Parallel(n_jobs=-1)(delayed(StandardScaler)() for _ in range(8))

    start = time.perf_counter()
    ours, _ = Analysis(MODELS).validate(request)
    our_seconds = time.perf_counter() - start

    grids = {name: ours.fits[name].tuning.curve.alphas[:ALPHAS] for name in PENALTIES}
    X, y, plan, scorer = ours.rows.X.to_numpy(), ours.rows.y, ours.plan, ours.scorer
    start = time.perf_counter()
    *theirs, _ = Parallel(n_jobs=-1)(
        delayed(scikit_learn_split)(X, y, split, grids, tree_count(len(y))) for split in [*plan.outer, plan.final]
    )
    their_seconds = time.perf_counter() - start

    print(f"{'AUC, accuracy':<14}{'riata':>16}{'scikit-learn':>18}")
    for name in MODELS:
        sides = scorer.estimates(ours.predictions(name)), scorer.estimates([fold[name] for fold in theirs])
        print(f"{name:<14}", *(f"{s['auc'].estimate:8.4f}{s['accuracy'].estimate:8.4f} " for s in sides))
    ratio = np.round(their_seconds / our_seconds, 1)
    print(f"riata {our_seconds:.1f} s, scikit-learn {their_seconds:.1f} s: {ratio} times faster")


if __name__ == "__main__":
    main()
