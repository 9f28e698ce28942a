from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import lars_path
from sklearn.model_selection import GroupKFold

import riata
from riata import LassoSelector

F = np.array(list(product([-1.0, 1.0], repeat=3)))


def test_a_column_in_large_units_is_kept():
    assert LassoSelector(0.1).fit(F * [1e6, 1, 1], F @ [3, 2, 0]).get_support().tolist() == [True, True, False]


def test_an_elastic_net_keeps_every_non_zero_coefficient():
    assert LassoSelector(0.1, l1_ratio=0.5).fit(F, F @ [9, 2, 1]).get_support().all()


def test_orthogonal_columns_leave_at_their_coefficients():
    fitted = LassoSelector(1.5).fit(F, F @ [1, -3, 2])
    assert fitted.scores_ == pytest.approx([1, 3, 2], rel=1e-4)
    assert fitted.selected_ == ["x1", "x2"]
    assert fitted.standardized_coef_ == pytest.approx([0, -1.5, 0.5], abs=1e-6)


@pytest.mark.parametrize(
    ("alpha", "numbers"), [(0.1, [8, 21, 22, 28]), (0.01, [2, 8, 10, 11, 15, 17, 21, 22, 25, 27, 28, 29])]
)
def test_squared_loss_on_the_breast_cancer_data(alpha, numbers):
    X, y = load_breast_cancer(return_X_y=True)
    fitted = LassoSelector(alpha, loss="squared").fit(X, np.array(["M", "B"])[y])
    assert (fitted.get_support(indices=True) + 1).tolist() == numbers


def test_the_ranking_is_the_order_of_least_angle_regression():
    """Efron, Hastie, Johnstone and Tibshirani (2004)."""
    ranking = LassoSelector().fit(*load_diabetes(return_X_y=True, as_frame=True)).ranking()
    assert list(ranking.sort_values("score").index[::-1]) == "bmi s5 bp s3 sex s6 s1 s4 s2 age".split()  # noqa: SIM905


@given(st.integers(0, 1000), st.integers(1, 12))
def test_a_given_number_is_a_point_of_the_exact_path(seed, count):
    random = np.random.default_rng(seed)
    X = random.normal(size=(40, 12)) + random.normal(size=(40, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X[:, :4].sum(axis=1) + random.normal(size=40)
    fitted = LassoSelector(n_features=count).fit(X, y)
    alphas, _, coefs = lars_path(X, y - y.mean(), method="lasso")
    exact = [np.interp(fitted.alpha_, alphas[::-1], row[::-1]) != 0 for row in coefs]
    assert fitted.get_support().sum() == count
    assert fitted.get_support().tolist() == exact


def test_tied_columns_still_give_the_number_asked_for():
    assert LassoSelector(n_features=2).fit(F, F.sum(axis=1)).get_support().sum() == 2


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_cross_validation_agrees_with_the_estimator(rule):
    X, y = load_diabetes(return_X_y=True)
    groups = np.arange(len(y)) // 4
    fitted = LassoSelector(rule=rule, cv=GroupKFold(4)).fit(X, y, groups=groups)
    model = riata.LassoCV(rule=rule, cv=GroupKFold(4)).fit(X, y, groups=groups)
    assert fitted.alpha_ == pytest.approx(model.alpha_)
    assert fitted.get_support().tolist() == (model.coef_ != 0).tolist()


def test_a_wide_table_ranks_the_columns_beyond_a_given_alpha():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 300))
    y = X[:, :3] @ [3, 2, 1] + random.normal(size=40)
    empty = LassoSelector(100).fit(X, y)
    assert empty.selected_ == []
    assert empty.scores_ == pytest.approx(np.abs(np.corrcoef(X.T, y)[-1, :-1]) * y.std())
    assert LassoSelector(0.3).fit(X, y).get_support().tolist() == (riata.Lasso(0.3).fit(X, y).coef_ != 0).tolist()
