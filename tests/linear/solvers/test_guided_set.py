"""A long table's folds start from the whole path, and must end where they would have alone."""

import numpy as np
import pytest

import riata
from riata.linear.solvers.guided_set import GuidedSet


def table(family):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 5)) + 3
    X[:, 3], X[:, 4] = np.arange(6000) % 500 == 0, np.arange(6000) == 1  # rare, and constant in one fold
    scores = X[:, 0] - X[:, 1] / 2 - 1.5 + random.logistic(size=6000)
    if family == "poisson":
        return X, random.poisson(np.exp(X[:, 0] / 2 - 1))
    return X, np.digitize(scores, [0] if family == "binomial" else [-1, 1])


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("binomial", {}),
        ("binomial", {"l1_ratio": 0.0}),
        ("binomial", {"penalty_factor": [0, 1, 1, 1, 1], "fit_intercept": False}),
        ("multinomial", {"l1_ratio": 0.5}),
        ("poisson", {}),
    ],
)
def test_the_folds_lose_what_their_own_paths_do(family, options, monkeypatch):
    X, y = table(family)
    folds = [(np.flatnonzero(np.arange(6000) % 3 != fold), np.arange(fold, 6000, 3)) for fold in range(3)]
    options = {"family": family, "n_alphas": 20, "alpha_min_ratio": 1e-3, **options}
    steps, step = [], GuidedSet.step
    monkeypatch.setattr(GuidedSet, "step", lambda *arguments: steps.append(1) or step(*arguments))
    guided = riata.cv_path(X, y, folds, **options)
    assert steps
    monkeypatch.setattr("riata.linear.path.fitter.Fitter.can_guide", False)
    alone = riata.cv_path(X, y, folds, tol=1e-12, **options)
    np.testing.assert_allclose(guided.fold_losses, alone.fold_losses, rtol=1e-4)
