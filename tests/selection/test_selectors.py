"""What every selector promises."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import riata
from riata.errors import InputError
from riata.selection import METHODS, make_selector

JUDGES = [name for name in METHODS if name != "vif"]
QUICK = {"stability": {"n_pairs": 10}, "forest": {"n_estimators": 40}}


def selector(name, **settings):
    return make_selector(name, **QUICK.get(name, {}), **settings)


def mixed_table(rows=240):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=["noise", "dose", "other", "third"])
    frame["site"] = pd.Categorical(random.choice(list("abcd"), rows))
    frame["colour"] = random.choice(["red", "green", "blue"], rows)
    frame["constant"], frame["one level"] = 0.1, "x"
    y = (1.5 * frame["dose"] + 3 * (frame["site"] == "c") + random.normal(size=rows) * 0.7).to_numpy()
    frame.loc[::17, "dose"], frame.loc[::23, "site"] = np.nan, np.nan
    return frame, y


@pytest.mark.parametrize("name", JUDGES)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_category_gets_one_verdict_among_missing_cells(name, classes):
    frame, y = mixed_table()
    if classes:
        y = np.array(["low", "mid", "high"])[pd.qcut(y, classes, labels=False)]
    fitted = selector(name).fit(frame, y)
    assert set(fitted.selected_[:2]) == {"dose", "site"}
    assert not {"constant", "one level"} & set(fitted.selected_)
    assert list(fitted.ranking().index[: len(fitted.selected_)]) == fitted.selected_
    pd.testing.assert_frame_equal(fitted.transform(frame), frame[fitted.get_feature_names_out()])


@pytest.mark.parametrize("name", METHODS)
def test_units_offsets_and_storage_do_not_matter(name):
    random = np.random.default_rng(1)
    X = random.normal(size=(120, 8)) * (random.random((120, 8)) < 0.7)
    X[:, 7] = X[:, 6] + 0.1 * random.normal(size=120)
    y = X[:, :3] @ [2, -1.5, 1.2] + random.normal(size=120) / 2
    expected = selector(name).fit(X, y).get_support()
    assert expected[0]
    rescaled = (X + 1e4 * np.arange(8)) * 10.0 ** np.arange(-8, 8, 2)
    for same_X, same_y in [(rescaled, 1e-6 * y + 3), (sparse.csr_array(X), y), (pl.DataFrame(X), pl.Series(y))]:
        assert selector(name).fit(same_X, same_y).get_support().tolist() == expected.tolist()


@pytest.mark.parametrize("name", METHODS)
def test_forced_columns_are_kept_and_not_counted(name):
    frame, y = mixed_table()
    fitted = selector(name, keep=["noise", 5], n_features=2).fit(frame, y)
    assert set(fitted.selected_) == {"noise", "colour", "dose", "site"}
    assert selector(name, keep=["dose"]).fit(frame[["dose"]], y).selected_ == ["dose"]


@pytest.mark.parametrize("name", JUDGES)
def test_a_constant_target_selects_nothing(name):
    assert selector(name).fit(mixed_table(60)[0], np.full(60, 2.5)).selected_ == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        riata.FilterSelector(),
        riata.FilterSelector("mutual_info"),
        riata.FilterSelector("auc"),
        riata.FilterSelector("mrmr"),
        riata.FilterSelector("vif"),
        riata.WrapperSelector(),
        riata.WrapperSelector(direction="backward"),
        riata.WrapperSelector(direction="recursive"),
        riata.LassoSelector(cv=3),
        riata.ForestSelector(10, max_iter=8, significance=0.2),
        riata.StabilitySelector(n_pairs=2),
        riata.SelectThenFit(riata.FilterSelector(n_features=5), riata.Ridge()),
        riata.SelectThenFit(riata.LassoSelector(0.01), riata.LogisticNet()),
    ],
    ids=str,
)
def test_scikit_learn_conventions(estimator):
    resamples = isinstance(estimator, riata.ForestSelector | riata.StabilitySelector)
    exempt = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse") if resamples]
    estimator_checks.check_estimator(estimator, expected_failed_checks=dict.fromkeys(exempt, "It resamples rows."))
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("dropped", [[], ["site", "colour", "one level"]])
def test_set_output_keeps_the_names(output, library, dropped):
    frame, y = mixed_table()
    frame = frame.drop(columns=dropped)
    reduced = riata.FilterSelector().set_output(transform=output).fit_transform(library(frame), y)
    assert type(reduced).__module__.startswith(output)
    assert list(reduced.columns) == [name for name in ("dose", "site") if name not in dropped]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_names_are_remembered_and_checked(library):
    frame, y = mixed_table()
    frame = frame[["noise", "dose", "other"]]
    fitted, model = riata.FilterSelector(), riata.SelectThenFit(riata.FilterSelector(), riata.Ridge())
    assert fitted.fit(library(frame), y).selected_ == ["dose"]
    assert np.array_equal(fitted.transform(library(frame)), frame[["dose"]], equal_nan=True)
    assert model.fit(library(frame), y).predict(library(frame)).shape == y.shape
    for call in (fitted.transform, model.predict):
        with pytest.raises(ValueError, match="same order"):
            call(library(frame.iloc[:, ::-1]))
    assert fitted.fit(frame.to_numpy(), y).selected_ == ["x1"]


def test_a_ranking_that_waits_holds_no_rows():
    X = np.random.default_rng(0).normal(size=(5000, 6))
    y = X @ [0.01, 3, 0.02, 1, 0.04, 2]
    for fitted in (riata.LassoSelector(0.5).fit(X, y), riata.FilterSelector(n_features=3).fit(X, y)):
        stored = pickle.dumps(fitted)
        assert len(stored) < 10_000
        assert pickle.loads(stored).selected_ == ["x1", "x5", "x3"]
    assert riata.LassoSelector(0.5).fit(X, y).ranking_.tolist() == [6, 1, 5, 3, 4, 2]


def test_grid_search_and_pickle():
    frame, y = mixed_table()
    frame = frame[["noise", "dose", "other"]].fillna(0)
    search = GridSearchCV(make_pipeline(riata.LassoSelector(), riata.Ridge()), {"lassoselector__n_features": [1, 2]})
    fitted = pickle.loads(pickle.dumps(search.fit(frame, y).best_estimator_))
    assert fitted[0].selected_[0] == "dose"
    assert np.array_equal(fitted.predict(frame), clone(fitted).fit(frame, y).predict(frame))


@pytest.mark.parametrize("name", ["stability", "forest"])
def test_the_thread_count_does_not_matter(name):
    frame, y = mixed_table()
    one, two = (selector(name, n_jobs=jobs).fit(frame, y).scores_ for jobs in (1, 2))
    assert np.array_equal(one, two)


@pytest.mark.parametrize("name", ["lasso", "forward", "stability", "forest", "filter", "auc"])
def test_weights_decide_which_rows_speak(name):
    X = np.random.default_rng(0).normal(size=(300, 4))
    first = np.arange(300) < 150
    fitted = selector(name).fit(X, np.where(first, X[:, 0], 3 * X[:, 1]), sample_weight=first * 0.3)
    assert fitted.selected_[0] == "x0"
    assert "x1" not in fitted.selected_


@pytest.mark.parametrize("name", [name for name in METHODS if name not in QUICK])
def test_weights_are_repeats_among_categories_and_missing_cells(name):
    frame, y = mixed_table(80)
    counts, parts = np.random.default_rng(2).integers(4, size=80), np.arange(80) % 3
    rows = np.repeat(np.arange(80), counts)
    weighted = selector(name, cv=PredefinedSplit(parts)).fit(frame, y, sample_weight=counts)
    repeated = selector(name, cv=PredefinedSplit(parts[rows])).fit(frame.iloc[rows], y[rows])
    assert weighted.selected_ == repeated.selected_
    assert weighted.scores_ == pytest.approx(repeated.scores_, rel=1e-4, abs=1e-8, nan_ok=True)


def test_a_label_for_every_row_is_not_selected():
    frame, y = mixed_table(60)
    assert "id" not in riata.LassoSelector(0.01).fit(frame.assign(id=[f"p{row}" for row in range(60)]), y).selected_


def test_bad_input_is_named():
    frame, y = mixed_table(40)
    with pytest.raises(InputError, match="Choose from: lasso"):
        make_selector("laso")
    with pytest.raises(ValueError, match="'dosage'"):
        riata.LassoSelector(keep=["dosage"]).fit(frame, y)
    with pytest.raises(ValueError, match="one class"):
        riata.FilterSelector().fit(frame, ["a"] * 40)
    with pytest.raises(ValueError, match="no target"):
        riata.FilterSelector().fit(frame, ["a", "b", None, "a"] * 10)
    with pytest.raises(ValueError, match="infinity"):
        riata.FilterSelector().fit(frame.assign(noise=np.inf), y)


@pytest.mark.parametrize("name", ["lasso", "stability", "forest", "forward", "filter"])
def test_dates_and_nullable_columns_are_numbers(name):
    frame, _ = mixed_table(80)
    days = np.random.default_rng(1).permutation(80)
    frame = frame.assign(seen=pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(days, "D")).convert_dtypes()
    with config_context(transform_output="pandas"):
        reduced = selector(name).fit_transform(frame, days / 3 + 5 * frame["other"].to_numpy(float))
    pd.testing.assert_frame_equal(reduced[["other", "seen"]], frame[["other", "seen"]])


@pytest.mark.parametrize(
    "estimator", [riata.LassoSelector(), riata.SelectThenFit(riata.FilterSelector(), riata.Ridge())]
)
def test_one_index_in_two_orders_is_refused(estimator):
    frame, y = mixed_table(40)
    with pytest.raises(InputError, match="different orders"):
        estimator.fit(frame.sort_values("noise"), pd.Series(y))
