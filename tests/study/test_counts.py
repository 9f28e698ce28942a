import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

import riata
from riata.errors import InputError
from riata.study.request import Request
from riata.study.selecting import Selecting
from riata.study.single_fit import Fitting


def draw(rows, seed=0):
    """`size` goes with the exposure, and has no effect on the rate."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["x", "size", "noise"])
    table["years"] = np.exp(table["size"] + 0.2 * random.normal(size=rows))
    return table.assign(y=random.poisson(table["years"] * np.exp(0.6 * table["x"] - 0.3)))


TABLE, NEW = draw(500), draw(200, seed=1)


@pytest.fixture(scope="module")
def study():
    return riata.analyze(TABLE, "y", exposure="years", models="unpenalized,lasso,forest", test=NEW, repeats=1)


def test_the_fit_solves_the_equations_of_an_offset(study):
    X, expected = TABLE[["x", "size", "noise"]].assign(one=1), study.linear_models["unpenalized"].predict(TABLE)
    assert ((TABLE["y"] - expected) @ X).to_numpy() == pytest.approx(0, abs=1e-3)
    found = study.to_dict()
    assert (found["task"], found["metric"], found["exposure"]) == ("count", "deviance", "years")
    assert found["features"] == ["x", "size", "noise"] and found["key_columns"] == ["x"]


def test_every_model_and_the_baseline_respect_the_exposure(study):
    baseline = NEW["years"] * TABLE["y"].sum() / TABLE["years"].sum()
    assert study.results.baseline.holdout.predicted == pytest.approx(baseline)
    for model in study.results.models.values():
        tested = model.holdout
        assert tested.metrics["deviance"].estimate == pytest.approx(mean_poisson_deviance(NEW["y"], tested.predicted))
        assert model.versus_baseline.high < 0 and model.validated.predicted.min() > 0


def test_the_saved_model_predicts_in_proportion_to_the_exposure(study, tmp_path):
    model, page = riata.load(study.save(tmp_path)), (tmp_path / "report.html").read_text()
    assert model.predict(NEW) == pytest.approx(study.results.models[study.best].holdout.predicted)
    assert model.predict(NEW) == pytest.approx(NEW["years"] * model.predict(NEW.assign(years=1)))
    assert "Rate ratio" in page and (tmp_path / "figures" / "rootogram-test.svg").exists()
    for table in (NEW.drop(columns="years"), NEW.assign(years=-1)):
        with pytest.raises(InputError, match="years"):
            model.predict(table)


def test_the_unit_of_the_exposure_changes_nothing():
    def scores(unit):
        request = Request(TABLE.assign(years=unit * TABLE["years"]), "y", exposure="years", repeats=1)
        found = Selecting(["lasso"]).run(request)
        assert "years" in found.reduced() and "x" in found.to_dict()["selected"]
        return found.to_dict()["metrics"]["deviance"]["estimate"]

    assert scores(1e6) == pytest.approx(scores(1), rel=1e-3)


@pytest.mark.parametrize("model", ["lasso", "forest"])
def test_a_stream_takes_an_exposure(model, streamed, tmp_path):
    table = draw(1500).astype(float)
    table.loc[:2, ["years", "y"]] = [[np.nan, 1], [0, 0], [1, np.nan]]
    table.to_csv(tmp_path / "t.csv", index=False)
    found = Fitting(model).run(Request(tmp_path / "t.csv", "y", exposure="years"))
    assert found.report.rows == 1497 and 0.8 < found.report.choice.metrics["deviance"].estimate < 1.4
    assert mean_poisson_deviance(NEW["y"], found.model.predict(NEW)) < 1.3


def test_a_stream_that_only_starts_like_a_count_is_none(streamed, tmp_path):
    draw(900).assign(y=lambda table: table["y"] - 2.5 * (table.index > 800)).to_csv(tmp_path / "t.csv", index=False)
    assert Fitting().read(Request(tmp_path / "t.csv", "y"), lambda *_: None).target.task == "regression"


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_model_that_runs_away_on_held_out_rows_is_scored_and_loses(tmp_path):
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(0, 1, 99), 3_000]
    table = pd.DataFrame({"x": x, "y": np.r_[random.poisson(np.exp(2 * x[:99] - 1)), 400]})
    study = riata.analyze(table, "y", task="count", models="unpenalized,forest", repeats=1)
    assert study.best == "forest" and 1e30 < study.scores.deviance["unpenalized"] < np.inf
    assert study.results.headline["deviance"].estimate < 2 * study.scores.deviance["forest"]
    assert (study.save(tmp_path / "report") / "report.html").exists()
