"""How the time of `riata.explain` grows with the rows, the columns and the classes, beside shap if that is installed.

    python benchmarks/explanations.py [text in a case's name]

Each forest has 50 trees. shap explains scikit-learn's forest of the same size, on at most 100 of the rows.
"""

from functools import partial
from importlib.util import find_spec

import numpy as np
from sklearn import ensemble
from timing import chosen, correlated, seconds

import riata

TREES, PEER_ROWS = 50, 100
# Training rows, columns, explained rows, and classes or 0.
CASES = {
    "small": (1_000, 30, 500, 0),
    "10x the explained rows": (1_000, 30, 5_000, 0),
    "10x the training rows": (10_000, 30, 500, 0),
    "10x the columns": (1_000, 300, 500, 0),
    "2 classes": (1_000, 30, 500, 2),
    "20 classes": (1_000, 30, 500, 20),
}

print(f"{'Case':<24}{'riata, s':>10}{'shap, s':>10}")
for case in chosen(CASES):
    rows, columns, explained, classes = CASES[case]
    random = np.random.default_rng(0)
    X = correlated(rows + explained, columns, random)
    y = X[:rows, :10].sum(axis=1) + random.normal(size=rows)
    y = y.argsort().argsort() * classes // rows if classes else y
    kind, tried = ("RandomForestClassifier", "sqrt") if classes else ("RandomForestRegressor", 1 / 3)
    forest = getattr(riata, kind)(TREES, max_features=tried, random_state=0).fit(X[:rows], y)
    ours, theirs = seconds(partial(riata.explain, forest, X[rows:])), np.nan
    if find_spec("shap"):
        import shap

        peer = shap.TreeExplainer(getattr(ensemble, kind)(TREES, max_features=tried).fit(X[:rows], y))
        theirs = seconds(partial(peer.shap_values, X[rows:][:PEER_ROWS])) * explained / PEER_ROWS
    print(f"{case:<24}{ours:>10.3f}{theirs:>10.2f}")
