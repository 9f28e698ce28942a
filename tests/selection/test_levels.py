"""A category is judged by its rows, whatever its levels are called."""

import numpy as np
import pandas as pd
import pytest

import riata
from riata.selection import METHODS, make_selector

QUICK = {"stability": {"n_pairs": 10}, "forest": {"n_estimators": 20}}


def sites(seed=0):
    """Eight sites of 15 rows, of which the first is two standard deviations higher, and 20 columns of noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(120, 20))).add_prefix("n").assign(site=np.repeat(list("ABCDEFGH"), 15))
    return frame, 2.0 * (frame["site"] == "A") + random.normal(size=120)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("classes", [False, True])
def test_renaming_a_level_changes_nothing(name, classes):
    frame, y = sites()
    y = y > 1 if classes else y
    first, last = (make_selector(name, **QUICK.get(name, {})).fit(X, y) for X in (frame, frame.replace("A", "Z")))
    assert first.selected_ == last.selected_
    np.testing.assert_array_equal(first.scores_, last.scores_)


@pytest.mark.parametrize("name", ["lasso", "elastic_net", "stability", "auc"])
def test_the_commonest_level_can_be_the_one_that_differs(name):
    for seed in range(4):
        frame, y = sites(seed)
        assert make_selector(name, **QUICK.get(name, {})).fit(frame[:-1], y[:-1]).selected_[0] == "site"


def test_the_model_after_a_selection_ignores_the_names_too():
    frame, y = sites()
    model = riata.SelectThenFit(riata.FilterSelector(), riata.Ridge(30))
    assert model.fit(frame, y).predict(frame) == pytest.approx(model.fit(Z := frame.replace("A", "Z"), y).predict(Z))


@pytest.mark.parametrize("name", [name for name in METHODS if name != "vif"])
@pytest.mark.parametrize("others", ["a", "abc"])
def test_a_level_of_three_rows_does_not_carry_its_column(name, others):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"roof": random.choice(list(others), 300), "area": random.normal(size=300)})
    frame.loc[:2, "roof"] = "tile"
    y = frame["area"] + 12 * (frame["roof"] == "tile") + random.normal(size=300) / 2
    assert make_selector(name, **QUICK.get(name, {})).fit(frame, y).ranking().index[0] == "area"


def test_vif_pruning_keeps_a_column_whose_second_level_is_scarce():
    frame = pd.DataFrame({"x": np.arange(100.0), "street": ["gravel", *["paved"] * 99]})
    assert riata.FilterSelector("vif").fit(frame).get_support().all()


def test_a_categorys_coefficient_is_the_spread_of_its_effects():
    frame, y = sites()
    fitted = riata.LassoSelector(1e-6).fit(frame[["site"]], y)
    assert fitted.standardized_coef_ == pytest.approx([y.groupby(frame["site"]).mean().std(ddof=0)], rel=1e-4)


def test_a_category_enters_whole():
    frame, y = sites()
    fitted = riata.LassoSelector(n_features=1).fit(frame, y)
    levels = fitted.path_.coefs[:, -8:] != 0
    assert fitted.selected_ == ["site"] and levels.any() and (levels.all(axis=1) == levels.any(axis=1)).all()


def test_many_levels_give_noise_no_more_chances():
    random, first = np.random.default_rng(0), []
    for _ in range(30):
        frame = pd.DataFrame(random.normal(size=(200, 4))).add_prefix("n")
        frame["ward"] = random.choice(list("abcdefghijklmnop"), 200)
        first += riata.LassoSelector(n_features=1).fit(frame, random.normal(size=200)).selected_
    assert first.count("ward") <= 12
