from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score

import riata
from riata import FilterSelector, LassoSelector, SelectThenFit
from riata.selection import NothingSelectedWarning

F = np.array(list(product([-1.0, 1.0], repeat=3)))


def test_with_nothing_selected_it_predicts_the_mean():
    with pytest.warns(NothingSelectedWarning, match="Nothing was selected"):
        fitted = SelectThenFit(LassoSelector(10), riata.Ridge()).fit(F, 5 + F.sum(axis=1))
    assert fitted.nothing_selected_
    assert fitted.predict(F).tolist() == [5] * 8


def test_with_nothing_selected_it_predicts_the_weighted_shares():
    with pytest.warns(NothingSelectedWarning):
        fitted = SelectThenFit(LassoSelector(10), riata.LogisticNet()).fit(F, list("aaaabbbb"), [1] * 4 + [3] * 4)
    assert fitted.predict_proba(F[:1]).tolist() == [[0.25, 0.75]]
    assert fitted.predict(F[:1]).tolist() == ["b"]


def test_noise_scores_chance():
    X, y = np.random.default_rng(0).normal(size=(60, 1000)), np.arange(60) % 2
    selector, model = FilterSelector(n_features=10), riata.LogisticNet()
    assert cross_val_score(model, selector.fit_transform(X, y), y).mean() > 0.8
    assert 0.3 < cross_val_score(SelectThenFit(selector, model), X, y).mean() < 0.65


@pytest.mark.parametrize("model", [riata.Ridge(), riata.RandomForestRegressor(50)], ids=str)
def test_categories_missing_cells_and_new_levels_reach_any_model(model):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"noise": random.normal(size=200), "site": random.choice(list("abc"), 200)})
    frame.loc[::9, "noise"] = np.nan
    fitted = SelectThenFit(LassoSelector(rule="1se"), model).fit(frame, 4.0 * (frame["site"] == "b"))
    predicted = fitted.predict(pd.DataFrame({"noise": [np.nan, 0, 1], "site": ["a", "b", "new"]}))
    assert predicted[:2] == pytest.approx([0, 4], abs=0.1)
    assert np.isfinite(predicted[2])


def test_a_regressor_makes_whole_numbers_a_numeric_target():
    X = np.random.default_rng(0).normal(size=(90, 3))
    fitted = SelectThenFit(LassoSelector(), riata.Ridge()).fit(X, np.digitize(X[:, 0], [-0.5, 0.5]))
    assert fitted.selector_.path_.coefs.ndim == 2


def test_any_selector_will_do():
    fitted = SelectThenFit(SelectKBest(k=1), riata.LogisticNet()).fit(F + np.eye(8, 3) / 9, F[:, 1] > 0)
    assert fitted.score(F, F[:, 1] > 0) == 1


def test_new_rows_may_lack_cells_that_training_rows_had():
    frame = pd.DataFrame(F, columns=list("abc"))
    fitted = SelectThenFit(LassoSelector(0.1), riata.LinearRegression()).fit(frame, 5 + F @ [3, 0, 1.5])
    assert list(fitted.model_.feature_names_in_) == ["a", "c"]
    assert fitted.predict(pd.DataFrame({"a": [np.nan], "b": [1], "c": [1]})) == pytest.approx([6.5])
