import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from riata import InputError, LassoCV, LogisticNet, LogisticNetCV, cv_path, fit_path

LOSSES = {
    "gaussian": metrics.mean_squared_error,
    "poisson": metrics.mean_poisson_deviance,
    "binomial": lambda y, fitted, sample_weight: 2 * metrics.log_loss(y, fitted, sample_weight=sample_weight),
}
LOSSES["multinomial"] = LOSSES["binomial"]


def by_refitting(X, y, splits, weights, alphas, family="gaussian", **options):
    losses = []
    for train, test in splits:
        fitted = fit_path(X[train], y[train], family, alphas=alphas, sample_weight=weights[train], **options)
        means = fitted.predict(X[test])
        losses.append([LOSSES[family](y[test], means[:, k], sample_weight=weights[test]) for k in range(len(alphas))])
    return np.average(losses, axis=0, weights=[weights[test].sum() for _, test in splits])


@pytest.mark.parametrize("family", LOSSES)
@pytest.mark.parametrize("columns", [6, 200])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_the_curve_is_that_of_separate_fits(simulate, family, columns, storage):
    X, y = simulate(90, columns, family, density=0.6)
    weights, splits, alphas = np.linspace(0.5, 2, 90), list(KFold(3).split(X)), np.geomspace(0.3, 0.03, 5)
    found = cv_path(storage(X), y, splits, family=family, alphas=alphas, sample_weight=weights)
    np.testing.assert_allclose(found.mean_loss, by_refitting(X, y, splits, weights, alphas, family), rtol=1e-4)


@pytest.mark.parametrize(
    "splitter",
    [RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), TimeSeriesSplit(3), ShuffleSplit(4, random_state=0)],
)
@pytest.mark.parametrize("options", [{}, {"adaptive": True}, {"relax": 1}, {"fit_intercept": False}, {"l1_ratio": 0}])
def test_any_splitter_and_every_learned_step_stay_in_the_fold(simulate, splitter, options):
    X, y = simulate(80, 6)
    found = cv_path(X, y, splitter, n_alphas=12, **options)
    expected = by_refitting(X, y, list(splitter.split(X)), np.ones(80), found.alphas, **options)
    np.testing.assert_allclose(found.mean_loss, expected, rtol=1e-8)


def test_scaling_does_not_see_the_held_out_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 5))
    y = X[:, 0] + random.normal(size=40)
    X[0, 0] = 100
    assert cv_path(X, y, KFold(5), alphas=[0.1]).mean_loss[0] == pytest.approx(400.1, abs=0.05)


def test_a_huge_outlier_does_not_cancel_the_other_folds(simulate):
    X, y = simulate(60, 4)
    X[0, 3] = 1e12
    X[:20, 2], X[20:, 2] = 1, 0.1
    splits, alphas = list(KFold(3).split(X)), [0.5, 0.01]
    expected = by_refitting(X, y, splits, np.ones(60), alphas)
    np.testing.assert_allclose(cv_path(X, y, splits, alphas=alphas).mean_loss, expected, rtol=1e-8)


def test_groups_stay_together(simulate):
    X, y = simulate(60, 5)
    groups = np.arange(60) // 4
    expected = cv_path(X, y, list(GroupKFold(5, shuffle=True, random_state=0).split(X, y, groups)))
    np.testing.assert_array_equal(cv_path(X, y, 5, groups).mean_loss, expected.mean_loss)


def test_fold_labels_are_folds(simulate):
    X, y = simulate(60, 5)
    np.testing.assert_array_equal(cv_path(X, y, np.arange(60) // 20).mean_loss, cv_path(X, y, KFold(3)).mean_loss)


def test_the_rules_and_the_search(simulate):
    X, y = simulate(100, 20)
    found = cv_path(X, y, l1_ratio=[0.1, 1])
    assert found.mean_loss.min() == min(cv_path(X, y, l1_ratio=ratio).mean_loss.min() for ratio in (0.1, 1))
    within = found.mean_loss <= found.mean_loss.min() + found.se_loss[found.mean_loss.argmin()]
    assert found.alpha_1se == found.alphas[within].max() > found.alpha_min
    np.testing.assert_allclose(found.se_loss, found.fold_losses.std(axis=0, ddof=1) / np.sqrt(10))
    assert LassoCV(rule="1se").fit(X, y).alpha_ == cv_path(X, y).alpha_1se
    assert found.plot().axes[0].get_ylabel() == "Mean squared error"


@pytest.mark.parametrize("shape", [(100, 10), (100, 300)])
def test_the_grid_grows_to_hold_the_optimum(breach, shape):
    random = np.random.default_rng(0)
    X = random.normal(size=shape)
    X[:, -1] = 0
    y = X[:, :3] @ [1, 2, 3] + 1e-5 * random.normal(size=100)
    found = cv_path(X, y)
    assert found.alphas[-1] < found.alpha_min < 1e-5 * found.alphas[0]
    assert breach(found.path, X, y) < 1e-3


def test_collinear_squares_converge_in_silence():
    X, y = load_breast_cancer(return_X_y=True)
    X = ((X - X.mean(axis=0)) / X.std(axis=0))[:100]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert LassoCV(cv=5).fit(np.hstack([X, X**2]), y[:100]).cv_path_.path.certificate.max() < 1e-6


def test_the_tuned_classifier_is_the_fit_at_its_alpha():
    X, y = load_breast_cancer(return_X_y=True)
    tuned = LogisticNetCV(cv=5).fit(X, y)
    np.testing.assert_allclose(tuned.coef_, LogisticNet(tuned.alpha_).fit(X, y).coef_, rtol=1e-5)


def test_rare_classes_are_named(simulate):
    X, _ = simulate(40, 3)
    with pytest.warns(UserWarning, match="class rare is only 2"):
        LogisticNetCV(cv=5).fit(X, ["rare"] * 2 + ["usual"] * 38)
    with pytest.raises(InputError, match="class rare is 1"):
        LogisticNetCV(cv=5).fit(X, ["rare"] + ["usual"] * 39)


def test_splits_outside_the_table_are_refused(cube):
    for split in [([0, 1, 2], [8]), ([-1, 1, 2], [3]), ([0, 1], [])]:
        with pytest.raises(InputError, match="split"):
            cv_path(cube, np.arange(8.0), [split])


@pytest.mark.parametrize(
    ("family", "l1_ratio", "columns"), [("binomial", 1, 5), ("multinomial", 1, 5), ("binomial", 0, 90)]
)
def test_a_forced_column_that_separates_one_fold_is_capped_and_named(simulate, family, l1_ratio, columns):
    X, y = simulate(80, columns, family)
    folds = np.arange(80) % 4
    X[:, 4] = 0
    for label in np.unique(y):  # only the first fold has such rows outside class 1
        X[np.flatnonzero((y == label) & ((folds == 0) | (label == 1)))[: 6 if label == 1 else 1], 4] = 1
    options = {"family": family, "l1_ratio": l1_ratio, "alphas": [0.3, 0.1, 0.03], "penalty_factor": {3: 0, 4: 0}}
    losses = []
    for storage in (np.asarray, sparse.csr_array, sparse.csc_array):
        with pytest.warns(ConvergenceWarning, match=r"In a cross-validation fold, \W*x4\W* separates"):
            losses.append(cv_path(storage(X), y, folds, **options).fold_losses)
    assert_allclose(losses[1:], [losses[0]] * 2, rtol=1e-4)
