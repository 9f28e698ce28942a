"""Inputs at the edge of what the linear engine can do."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax

from riata import fit_path
from riata.linear.solvers import newton

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("storage", [sparse.csr_array, sparse.csc_array])
def test_a_far_sparse_column_whose_only_zero_is_held_out(simulate, storage):
    X, y = simulate(60, 300, density=0.1)
    X[:, 0], X[5, 0] = 1e9 + y + np.random.default_rng(1).normal(size=60), 0
    options = {"sample_weight": np.arange(60) != 5, "alphas": [0.5, 0.2], "solver": "cd", "max_iter": 2000}
    np.testing.assert_allclose(fit_path(storage(X), y, **options).coefs, fit_path(X, y, **options).coefs, atol=1e-5)


def nearly_separated(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, 30))
    noisy = X[:, 0] - X[:, 1] + random.logistic(size=60)
    return X * 10.0 ** random.integers(-8, 9, 30), np.digitize(noisy, np.quantile(noisy, [0.3, 0.6]))


@pytest.mark.parametrize("seed", [2, 3, 76])
def test_a_faint_multinomial_ridge_converges_where_the_loss_is_flat(seed):
    X, y = nearly_separated(seed)
    path = fit_path(X, y, "multinomial", 0.0, n_alphas=5, standardize=False)
    scores = log_softmax(X @ path.coefs.transpose(0, 2, 1) + path.intercepts[:, None], axis=2)
    losses = -scores[:, np.arange(len(y)), y].mean(axis=1)
    np.testing.assert_allclose(1 - losses / losses[0], path.explained, atol=0.01)
    np.testing.assert_allclose(path.coefs.sum(axis=1) * X.std(axis=0), 0, atol=1e-8)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("family", "l1_ratio"), [("binomial", 0.0), ("multinomial", 0.05)])
def test_rough_descent_does_not_stall_on_correlated_columns(simulate, breach, seed, family, l1_ratio):
    X, y = simulate(300, 224, family, seed, shared=3)
    assert breach(fit_path(sparse.csc_array(X), y, family, l1_ratio, n_alphas=5), X, y) < 5e-3


@pytest.mark.parametrize(("family", "classes"), [("binomial", 2), ("multinomial", 4)])
def test_a_lone_fit_far_down_the_path_is_optimal_after_few_newton_steps(breach, monkeypatch, family, classes):
    """In one leap it takes over 100."""
    random = np.random.default_rng(0)
    X = sparse.random_array((600, 2000), density=0.01, format="csc", rng=random, data_sampler=random.normal)
    y = (X[:, :100] @ random.normal(0, 2, (100, classes)) + random.gumbel(size=(600, classes))).argmax(axis=1)
    top, solved, solve = fit_path(X, y, family, n_alphas=1).alphas[0], [], newton.solve
    monkeypatch.setattr(newton, "solve", lambda *arguments: solved.append(solve(*arguments)) or solved[-1])
    assert breach(fit_path(X, y, family, alphas=[top / 1000]), X.toarray(), y) < 5e-3
    assert sum(own.iterations.max() for own in solved) < 60
