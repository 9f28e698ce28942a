import io
import pickle
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import cross_val_score

from riata import InputError, RandomForestRegressor, RandomSurvivalForest
from riata.survival.curves import kaplan_meier, nelson_aalen
from riata.survival.outcome import as_outcome

TIMES = np.array([0.2, 0.6, 1.2])


def censor(death, r):
    dropout = r.exponential(2, len(death))
    return np.column_stack([np.minimum(death, dropout), death <= dropout])


def cohort(r, rows=600):
    X = r.normal(size=(rows, 5))
    return X, censor(r.exponential(np.exp(-X[:, 0])), r)


def fitted(X, y, weights=None, trees=30, **parameters):
    return RandomSurvivalForest(trees, random_state=0, **parameters).fit(X, y, weights)


def test_leaves_of_groups_give_their_kaplan_meier_curves_and_observed_over_expected(r):
    group, weights = np.arange(300) % 2, r.uniform(0.5, 2, 300)
    stop = np.ceil(r.exponential(10 + 20 * group))
    y = as_outcome(np.column_stack([np.floor(stop * r.random(300) / 2), stop, r.random(300) < 0.7]))
    forest, times = fitted(group[:, None], y, weights, trees=6, bootstrap=False), np.arange(150)
    hazard, weights = nelson_aalen(y, weights), weights / weights.mean()
    for level in (0, 1):
        own, own_weights = y[group == level], weights[group == level]
        assert_allclose(
            forest.predict_survival([[level]], times)[0], kaplan_meier(own, own_weights).at(times), atol=1e-6
        )
        expected = own_weights @ (hazard.at(own[:, 1]) - hazard.at(own[:, 0]))
        assert_allclose(forest.predict([[level]]), np.log((own_weights @ own[:, 2] + 1) / (expected + 1)))


def test_many_times_are_coarsened_with_little_loss(r):
    y = as_outcome(censor(r.exponential(3, 20_000), r))
    forest, times = fitted(np.zeros((len(y), 1)), y, trees=1, bootstrap=False), np.linspace(0, 12, 500)
    assert len(forest.event_times_) <= 255
    assert_allclose(forest.predict_survival([[0]], times)[0], kaplan_meier(y).at(times), atol=0.005)


def test_curves_follow_hazards_that_cross(r):
    X = r.normal(size=(2000, 6))
    shape = np.where(X[:, 0] > 0, 3, 0.7)
    forest = fitted(X, y := censor(r.exponential(size=2000) ** (1 / shape), r), trees=100)
    survival, truth = forest.oob_survival(X, y, TIMES), np.exp(-(TIMES ** shape[:, None]))
    for side in (shape > 1, shape < 1):
        assert_allclose(survival[side].mean(axis=0), truth[side].mean(axis=0), atol=0.05)


def test_late_entry_does_not_bias_the_curves(r):
    X = r.normal(size=(6000, 3))
    death, start = r.exponential(np.exp(-0.5 * X[:, 0])), np.maximum(r.uniform(-0.5, 1, 6000), 0)
    seen = death > start
    forest = fitted(X[seen], np.column_stack([start, death, seen])[seen], trees=100)
    truth = np.exp(-TIMES * np.exp(0.5 * X[:, :1]))
    assert_allclose(forest.predict_survival(X, TIMES).mean(axis=0), truth.mean(axis=0), atol=0.03)


def test_out_of_bag_results_match_new_rows_and_noise_scores_chance(r):
    (X, y), new = cohort(r, 1500), cohort(r, 3000)
    forest = fitted(X, y, trees=100, oob_score=True)
    assert forest.oob_score_ == pytest.approx(forest.score(*new), abs=0.03)
    assert forest.oob_score_ > 0.69
    assert forest.oob_errors_[-1] == pytest.approx(1 - forest.oob_score_)
    assert fitted(X[:, 1:], y, oob_score=True).oob_score_ == pytest.approx(0.5, abs=0.035)
    with pytest.raises(InputError, match="Out-of-bag curves need"):
        forest.oob_survival(X, y[::-1], TIMES)


def test_inspection_finds_a_text_column_and_one_that_is_missing(r):
    X = pd.DataFrame({"site": r.choice(list("abcd"), 900), "marker": r.normal(size=900), "noise": r.normal(size=900)})
    X.loc[::3, "marker"] = np.nan
    y = censor(r.exponential(np.exp(-1.5 * (X.site == "b") - 1.5 * X.marker.isna())), r)
    forest = fitted(X, y)
    result, dependence = forest.permutation_importance(X, y), forest.partial_dependence(X, "site")
    assert result.out_of_bag
    for importances in (forest.feature_importances_, result.importances_mean):
        assert importances[:2].min() > 5 * importances[2]
    assert dependence.grid[dependence.average.argmax()] == "b"
    assert "site ∈" in forest.export_text()


def test_one_seed_gives_one_forest_however_it_is_fitted(r):
    X, y = cohort(r)
    X[r.random(X.shape) < 0.93] = 0
    structured = np.rec.fromarrays([y[:, 1] == 1, y[:, 0]])
    warm = fitted(X, y, trees=7, warm_start=True).set_params(n_estimators=30).fit(X, y)
    padded = fitted(np.vstack([X, X[:9]]), np.vstack([y, y[9:18]]), np.arange(609) < 600)
    reference = fitted(X, y, n_jobs=1)
    for forest in (fitted(sparse.csc_array(X), structured), warm, padded):
        assert_array_equal(forest.predict(X), reference.predict(X))
        assert_array_equal(forest.predict_survival(sparse.csc_array(X), TIMES), reference.predict_survival(X, TIMES))
    assert_array_equal(
        reference.predict_survival(da.from_array(X, chunks=(200, 5)), TIMES), warm.predict_survival(X, TIMES)
    )
    assert np.isfinite(cross_val_score(RandomSurvivalForest(5), X, structured, cv=2)).all()


def test_a_saved_forest_predicts_alike_and_without_scikit_learn(r, tmp_path):
    X, y = cohort(r)
    forest, file = fitted(X, y), io.BytesIO()
    np.savez(file, **forest.to_arrays())
    file.seek(0)
    for loaded in (RandomSurvivalForest.from_arrays(np.load(file)), pickle.loads(pickle.dumps(forest))):
        assert_array_equal(loaded.predict(X), forest.predict(X))
        assert_array_equal(loaded.predict_survival(X, TIMES), forest.predict_survival(X, TIMES))
    (tmp_path / "forest.npz").write_bytes(file.getvalue())
    code = """import sys, numpy as np
from riata.forest.survival.curves import predict_survival
from riata.models.forest.arrays import read_survival_forest
print(predict_survival(*read_survival_forest(np.load("forest.npz")), np.zeros((1, 5)), np.ones(1))[0, 0])
assert "sklearn" not in sys.modules"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert float(printed) == forest.predict_survival(np.zeros((1, 5)), 1)[0, 0]
    with pytest.raises(InputError, match="damaged"):
        RandomForestRegressor.from_arrays(forest.to_arrays())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("event_times", np.nan),
        ("event_times", 1e9),
        ("spell_starts", 10**9),
        ("spell_exits", 256),
        ("spell_exits", -1),
        ("spell_entries", 255),
        ("spell_weights", 2.0),
    ],
)
def test_damaged_arrays_are_refused(r, name, value):
    arrays = fitted(*cohort(r, 60), trees=2).to_arrays()
    damaged = arrays[name].astype(type(value))
    damaged[1] = value
    for wrong in (damaged, None):
        with pytest.raises(InputError, match=name):
            RandomSurvivalForest.from_arrays(arrays | {name: wrong})


def test_what_cannot_be_fitted_is_refused(r):
    X, y = cohort(r, 60)
    with pytest.raises(InputError, match="no events"):
        fitted(X, y, 1 - y[:, 1])
    with pytest.raises(InputError, match="X has 60 rows"):
        fitted(X, y[1:])
    with pytest.raises(InputError, match="table in memory"):
        fitted(da.from_array(X), da.from_array(y))


def test_a_single_event_at_time_zero():
    assert_array_equal(fitted([[1.0]], [[0, 1]]).predict_survival([[2.0]], [0, 1]), [[0, 0]])
