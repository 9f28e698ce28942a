import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, ensemble
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

from riata import RandomForestClassifier, RandomForestRegressor

BOTH = [RandomForestClassifier, RandomForestRegressor]
RESAMPLED = "A bootstrap of repeated rows is another random sample, as in scikit-learn's forests."


@parametrize_with_checks(
    [forest(10) for forest in BOTH],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": RESAMPLED for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_digits, datasets.load_diabetes])
def test_as_accurate_as_the_exact_forest(load):
    X, new_X, y, new_y = train_test_split(*load(return_X_y=True), test_size=0.5, random_state=0)

    def error(classifier, regressor):
        if load is datasets.load_diabetes:
            return np.square(regressor(300, max_features=1 / 3, random_state=0).fit(X, y).predict(new_X) - new_y).mean()
        model = classifier(300, random_state=0).fit(X, y)
        return np.square(model.predict_proba(new_X) - (new_y[:, None] == model.classes_)).mean()

    assert error(*BOTH) < 1.04 * error(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor)


def test_a_signal_in_the_rarest_values_is_found(r):
    X = r.lognormal(0, 2, (100_000, 5))
    edge = np.quantile(X[:, 0], 0.9995)
    y = 50 * (X[:, 0] > edge) + r.normal(size=len(X))
    model = RandomForestRegressor(10, max_features=3, random_state=0).fit(X, y)
    assert model.predict(np.c_[np.full(200, 1.2 * edge), X[:200, 1:]]).mean() > 45
    assert abs(model.predict(np.c_[np.full(200, 0.8 * edge), X[:200, 1:]]).mean()) < 2


@pytest.mark.parametrize("unit", [1e-300, 1e-8, 1, 1e300])
def test_any_unit_separates(unit):
    i = np.arange(20.0)
    assert RandomForestClassifier(random_state=0).fit(i[:, None] * unit, i >= 10).score(i[:, None] * unit, i >= 10) == 1


@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (0.1, 0), (1e150, 0), (1, 1e9), (0.3, 7)])
def test_splits_ignore_the_units_and_offset_of_x_and_y(r, scale, offset):
    X = r.integers(0, [3, 12, 200, 1000], (400, 4)).astype(float)
    y = X[:, 0] + X[:, 1] // 4 + r.integers(0, 3, 400)
    usual, moved = (
        RandomForestRegressor(30, max_features=2, categorical_features=[1], random_state=0).fit(X * a + b, y * a + b)
        for a, b in ((1, 0), (scale, offset))
    )
    assert np.array_equal(usual.to_arrays()["column"], moved.to_arrays()["column"])
    assert (moved.predict(X * scale + offset) - offset) / scale == pytest.approx(usual.predict(X), abs=1e-5)


@pytest.mark.parametrize("forest", BOTH)
def test_one_seed_gives_one_forest_on_any_number_of_threads(r, forest):
    X = r.integers(0, 50, (2500, 6)).astype(float)
    y = (X[:, 0] + X[:, 1]) // 30
    one, many, other = (
        forest(20, categorical_features=[0], oob_score=True, random_state=seed, n_jobs=jobs).fit(X, y)
        for seed, jobs in ((1, 1), (1, 4), (2, 1))
    )
    for name, array in one.to_arrays().items():
        assert np.array_equal(array, many.to_arrays()[name])
    assert np.array_equal(one.oob_errors_, many.oob_errors_)
    assert np.array_equal(one.predict(X), many.predict(X))
    assert not np.array_equal(one.feature_importances_, other.feature_importances_)


@pytest.mark.parametrize("categorical", [None, [1]])
def test_noise_with_many_values_does_not_outrank_a_real_two_valued_column(r, categorical):
    a, b = r.integers(0, 2, 300), r.permutation(300)
    y = a + r.normal(size=300)
    model = RandomForestRegressor(categorical_features=categorical, random_state=0).fit(np.c_[a, b], y)
    assert model.feature_importances_[0] > 0.85
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.gini_importances_[1] > 0.7


def test_importance_for_many_classes_finds_the_real_columns(r):
    X = np.c_[r.integers(0, 2, (600, 2)), r.normal(size=(600, 4))]
    y = np.where(r.random(600) < 0.5, X[:, 0] + 2 * X[:, 1], r.integers(0, 4, 600))
    assert RandomForestClassifier(random_state=0).fit(X, y).feature_importances_[:2].sum() > 0.8


def test_gini_importance_is_the_fall_in_impurity(r):
    X, y = r.integers(0, 30, (300, 4)), r.normal(size=300)
    options = {"n_estimators": 1, "bootstrap": False, "max_features": None, "max_depth": 3, "min_samples_leaf": 9}
    expected = ensemble.RandomForestRegressor(**options).fit(X, y).feature_importances_
    assert RandomForestRegressor(**options).fit(X, y).gini_importances_ == pytest.approx(expected)


def test_out_of_bag_predictions_never_use_a_rows_own_target(r):
    X, y = r.normal(size=(2500, 3)), r.normal(size=2500)
    model = RandomForestRegressor(60, oob_score=True, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.7
    assert abs(np.corrcoef(model.oob_prediction_, y)[0, 1]) < 0.07
    assert model.oob_errors_[-1] == pytest.approx(np.square(model.oob_prediction_ - y).mean())
    assert model.oob_score_ == pytest.approx(1 - model.oob_errors_[-1] / y.var())


def test_the_error_curve_is_that_of_smaller_forests():
    X, y = datasets.load_wine(return_X_y=True)
    large, small = (RandomForestClassifier(size, oob_score=True, random_state=0).fit(X, y) for size in (40, 3))
    assert large.oob_errors_[2] == pytest.approx(1 - small.oob_score_)
    assert np.isnan(small.oob_decision_function_).any()


def test_whole_weights_are_repeated_rows_without_the_bootstrap(r):
    X, y, weights = r.normal(size=(60, 3)), r.normal(size=60), r.integers(0, 4, 60)
    model = RandomForestRegressor(bootstrap=False, max_features=None, max_depth=3)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict(X[weights > 0])
    assert model.fit(X, y, weights).predict(X[weights > 0]) == pytest.approx(repeated)


def test_rows_of_weight_zero_are_absent_and_the_scale_of_weights_is_nothing(r):
    X, y, weights = r.normal(size=(90, 3)), r.normal(size=90), np.arange(90) % 3
    model = RandomForestRegressor(20, random_state=0)
    without = model.fit(X[weights > 0], y[weights > 0], weights[weights > 0]).predict(X)
    assert model.fit(X, y, 1e-200 * weights).predict(X) == pytest.approx(without)


def test_balanced_classes_raise_the_recall_of_the_rare_one(r):
    y = r.random(6000) < 0.08
    X = r.normal(size=(6000, 4)) + 0.7 * y[:, None]
    plain, balanced = (
        RandomForestClassifier(class_weight=weight, random_state=0).fit(X[:2000], y[:2000]).predict(X[2000:])[y[2000:]]
        for weight in (None, "balanced")
    )
    assert balanced.mean() > plain.mean()


def test_balanced_subsample_balances_each_bag(r):
    X, y = np.ones((90, 1)), np.arange(90) < 20
    model = RandomForestClassifier(5, class_weight="balanced_subsample", random_state=0).fit(X, y, r.uniform(1, 2, 90))
    assert model.to_arrays()["values"][2:] == pytest.approx(np.full((5, 2), 0.5))
    assert model.set_params(class_weight="balanced").fit(X, y).to_arrays()["values"][2:].std() > 0.01


def test_hard_voting_gives_each_tree_one_vote(r):
    X, y = r.normal(size=(200, 3)), r.integers(0, 3, 200)
    model = RandomForestClassifier(7, max_depth=2, random_state=0).fit(X, y)
    assert not np.allclose(7 * model.predict_proba(X), np.round(7 * model.predict_proba(X)))
    votes = 7 * model.set_params(voting="hard").predict_proba(X)
    assert votes == pytest.approx(np.round(votes))


def test_being_missing_can_be_the_signal(r):
    X, y = r.normal(size=(500, 3)), r.random(500) < 0.3
    X[y, 0] = np.nan
    model = RandomForestClassifier(random_state=0).fit(X, y)
    assert model.predict([[np.nan, 0, 0], [-99, 0, 0], [99, np.nan, 0]]).tolist() == [True, False, False]


def test_columns_that_no_tree_reads_shift_no_name_and_no_importance(r):
    X = pd.DataFrame(np.zeros((200, 20))).add_prefix("same").assign(kind=r.choice(["a", "b"], 200), z=0.0)
    X["gap"] = np.where(r.random(200) < 0.5, np.nan, 1)
    y = (X["kind"] == "a") + 3 * X["gap"].isna()
    model = RandomForestRegressor(9, max_features=None, oob_score=True, random_state=0).fit(X, y)
    assert model.oob_score_ == 1
    for one in (model, RandomForestRegressor.from_arrays(model.to_arrays())):
        assert np.array_equal(one.predict(X), y)
        assert "gap is missing" in one.export_text()
        assert "kind ∈ {a}" in one.export_text()
        assert np.flatnonzero(one.permutation_importance(X, y).importances_mean > 1e-9).tolist() == [20, 22]
        assert np.diff(one.partial_dependence(X, "kind").average) == pytest.approx(-1)
        assert one.partial_dependence(X, "z", grid=[-1, np.nan]).average == pytest.approx(y.mean())


@pytest.mark.parametrize("warm_at_first", [True, False])
def test_a_warm_start_gives_the_larger_forest_and_refuses_other_rows(r, warm_at_first):
    X, y = r.normal(size=(100, 4)), r.normal(size=100)
    model = RandomForestRegressor(7, warm_start=warm_at_first, oob_score=True, random_state=0).fit(X, y)
    model.set_params(n_estimators=20, warm_start=True).fit(X, y)
    whole = RandomForestRegressor(20, oob_score=True, random_state=0).fit(X, y)
    assert model.oob_score_ == whole.oob_score_
    assert model.feature_importances_ == pytest.approx(whole.feature_importances_)
    with pytest.raises(ValueError, match="cannot fall from 20 to 3"):
        model.set_params(n_estimators=3).fit(X, y)
    for other in ((X[1:], y[1:]), (X, 2 * y), (X[:, 1:], y)):
        with pytest.raises(ValueError, match="same X, y"):
            model.set_params(n_estimators=30).fit(*other)
    assert np.array_equal(model.predict(X), whole.predict(X))
    leaves = model.set_params(max_depth=1, random_state=5).fit(X, y).apply(X)
    assert np.array_equal(leaves[:, :20], whole.apply(X))
    assert leaves[:, 20:].max() == 2


@pytest.mark.parametrize("forest", BOTH)
@pytest.mark.parametrize("shape", [(1500, 9), (400, 600), (60, 900)])
def test_a_forest_takes_under_a_third_of_scikit_learns_memory(r, forest, shape):
    X = r.normal(size=shape)
    y = np.digitize(X[:, 0] + r.normal(size=len(X)), [0]) if forest is BOTH[0] else r.normal(size=len(X))
    ours, theirs = (
        len(pickle.dumps(f(100, max_features="sqrt").fit(X, y))) for f in (forest, getattr(ensemble, forest.__name__))
    )
    assert ours < 0.3 * theirs
