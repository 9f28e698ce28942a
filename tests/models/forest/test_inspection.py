import numpy as np
import pandas as pd
import pytest

from riata import InputError, RandomForestClassifier, RandomForestRegressor


@pytest.mark.parametrize("groups", [[range(8)], {"a": range(8)}, ["a"] * 8 + ["b"], 0.9])
def test_copies_shuffled_as_a_group_outrank_a_weaker_column(r, groups):
    a, b = r.normal(size=(2, 200))
    X, y = np.column_stack([a] * 8 + [b]), a + b / 2
    result = RandomForestRegressor(random_state=0).fit(X, y).permutation_importance(X, y, groups=groups)
    assert [own.tolist() for own in result.columns] == [list(range(8)), [8]]
    assert result.importances_mean[0] > 3 * result.importances_mean[1] > 0


@pytest.mark.parametrize("columns", [3, 500])
def test_importance_is_the_rise_in_error_on_shuffled_rows(r, columns):
    X = r.normal(size=(160, columns))
    y = X[:, 0] + r.normal(size=160)
    model = RandomForestRegressor(30, random_state=0).fit(X[:80], y[:80])
    X, y = X[80:], y[80:]
    result = model.permutation_importance(X, y, n_repeats=1, random_state=5)
    for j in range(3):
        shuffled = X.copy()
        shuffled[:, j] = X[np.random.default_rng(5).permutation(80), j]
        rises = (model.predict(shuffled) - y) ** 2 - (model.predict(X) - y) ** 2
        assert result.importances[j, 0] == pytest.approx(rises.mean())
        assert result.standard_errors[j] == pytest.approx(rises.std(ddof=1) / np.sqrt(80))
    assert not result.out_of_bag


def test_training_rows_are_judged_out_of_bag_so_that_noise_scores_nothing(r):
    X = r.normal(size=(500, 4))
    y = np.where(X[:, 0] + r.normal(size=500) > 0, "yes", "no")
    model = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    result = model.permutation_importance(X, y)
    assert result.out_of_bag
    assert result.baseline == pytest.approx(np.square(model.oob_decision_function_[:, 1] - (y == "yes")).mean())
    assert (np.abs(result.importances_mean) > 3 * result.standard_errors).tolist() == [True, False, False, False]


@pytest.mark.parametrize(("feature", "grid"), [("x", 5), ("x", [np.nan, 0.3]), ("kind", 5), ("kind", ["b", "new"])])
def test_partial_dependence_is_the_mean_prediction_with_a_column_held(r, feature, grid):
    X = pd.DataFrame({"x": r.normal(size=150), "kind": r.choice(list("abc"), 150)})
    model = RandomForestClassifier(20, random_state=0).fit(X, (X.x > 0) * 1 + (X.kind == "b"))
    result = model.partial_dependence(X, feature, grid=grid)
    expected = [model.predict_proba(X.assign(**{feature: value})).mean(axis=0) for value in result.grid]
    assert result.average == pytest.approx(np.array(expected))


def test_an_unknown_column_or_class_is_named(r):
    X, y = r.normal(size=(20, 2)), np.arange(20) % 2
    model = RandomForestClassifier(5).fit(X, y)
    with pytest.raises(InputError, match="column age"):
        model.partial_dependence(X, "age")
    with pytest.raises(InputError, match="class 2"):
        model.permutation_importance(X, y + 1)
