import json

import numpy as np
import pandas as pd
import pytest

import riata
from riata.report.wording.methods import methods
from riata.study.request import Request
from riata.study.selecting import Selecting

QUICK = {"models": "lasso,lasso_refit", "repeats": 1}


def draw(rows=200, noise=4, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, noise))).add_prefix("noise")
    table = table.assign(tiny=random.normal(0, 0.001, rows), site=random.choice(["a", "<b>", "c"], rows))
    return table.assign(y=2000 * table["tiny"] + 3 * (table["site"] == "c") + random.normal(size=rows))


def estimates(terms):
    return np.array([[term[key] for key in ("estimate", "low", "high", "p_value")] for term in terms])


def test_the_report_has_the_ordinary_effects_and_the_small_model(tmp_path):
    table = draw().assign(ward=np.arange(200) // 4)
    table["y"] = np.where(table["y"] + np.random.default_rng(1).logistic(size=200) > 1, "yes", "no")
    study = riata.analyze(table, "y", group="ward", reference="site=c", test=draw(seed=1).assign(y=table["y"]), **QUICK)
    found = json.loads((study.save(tmp_path / "out") / "results.json").read_text())
    expected = riata.infer(table.iloc[:, :-2], table["y"], "binomial", table["ward"], reference={"site": "c"})
    terms = found["effects"]["terms"]
    assert estimates(terms) == pytest.approx(expected.iloc[:, :4].to_numpy()) and found["effects"]["clusters"] == 50
    assert terms[4]["unit"] == 0.001 and 2 < terms[4]["reported"]["estimate"] < 20
    assert found["effects"]["holdout"]["terms"][4]["p_value"] > 0.01
    assert set(found["models"]["lasso_refit"]["selected"]) == {"tiny", "site"}
    assert any("regression on 2 of the 6 columns" in line for line in found["verdict"])
    page = (tmp_path / "out/report.html").read_text()
    assert "tiny, per 0.001" in page and "&lt;b&gt; vs c" in page and "<b> vs c" not in page


def test_the_refit_is_least_squares_on_its_columns():
    table = draw()
    study = riata.analyze(table, "y", select="lasso_1se+filter", **QUICK)
    assert set(study.results.models["lasso_refit"].selected) == {"tiny", "site"}
    Z = pd.get_dummies(table[["tiny", "site"]]).to_numpy(float)
    assert study.linear_models["lasso_refit"].predict(table) == pytest.approx(Z @ np.linalg.lstsq(Z, table["y"])[0])


def test_selected_effects_allow_for_all_that_were_tried():
    table = draw(60, noise=97)
    found = riata.analyze(table, "y", **QUICK).to_dict()["effects"]
    plain = riata.infer(table.drop(columns="y"), table["y"]).loc["tiny"]
    (tiny,) = (term for term in found["terms"] if term["term"] == "tiny")
    assert (found["method"], found["tried"]) == ("double_selection", 100)
    assert found["level"] == pytest.approx(1 - 0.05 * len(found["terms"]) / 100)
    assert (
        tiny["low"] < plain["low"] < 2000 < plain["high"] < tiny["high"] and tiny["p_adjusted"] > 30 * tiny["p_value"]
    )


@pytest.mark.parametrize("kind", ["two", "three", "count", "survival"])
def test_an_empty_cell_is_corrected_and_named(kind):
    table, random = draw(150, noise=1), np.random.default_rng(2)
    rest = table["site"] != "a"
    y, options = {
        "two": (np.where(rest & (random.random(150) < 0.5), "yes", "no"), {}),
        "three": (np.where(rest & (random.random(150) < 0.4), "yes", random.choice(["no", "maybe"], 150)), {}),
        "count": (rest * random.poisson(2, 150), {"exposure": "span"}),
        "survival": (1 * (rest & (random.random(150) < 0.8)), {"duration": "span"}),
    }[kind]
    table = table.assign(y=y, span=random.uniform(1e5, 2e5, 150))
    found = riata.analyze(table, "y", models="unpenalized", repeats=1, **options).to_dict()
    assert found["models"]["unpenalized"]["settings"] == {"firth": 1} and found["gain"]["estimate"] < 0
    assert any("where site = a (n =" in entry["message"] for entry in found["audit"])
    sites = [term for term in found["effects"]["terms"] if term["column"] == "site"]
    assert found["effects"]["firth"] and np.abs(estimates(sites)).max() < 15


def test_a_reduced_table_joins_its_source_and_is_known_again(tmp_path):
    folder = Selecting(["filter"]).run(Request(draw(), "y", repeats=1)).save(tmp_path / "out")
    reduced = pd.read_csv(folder / "reduced.csv")
    assert reduced["y"].tolist() == pytest.approx(draw()["y"][reduced["riata_row"] - 1].tolist())
    reduced.drop(columns="riata_row").to_csv(folder / "reduced.csv", index=False)
    for table in (reduced.sample(frac=0.6, random_state=0), folder / "reduced.csv"):
        study = riata.analyze(table, "y", **QUICK)
        assert study.to_dict()["features"] == ["tiny", "site"] and study.to_dict()["effects"] is None
        assert "--select vote" in repr(study) and "inside each training fold" not in methods(study.results)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "site"}, "COLUMN=LEVEL"),
        ({"reference": "site=z"}, "not a level"),
        ({"reference": "y=1"}, "not among the predictors"),
        ({"select": "lasso+nothing"}, "no selection method 'nothing'.*vote"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(riata.InputError, match=message):
        riata.analyze(draw(), "y", **options)


@pytest.mark.parametrize("job", ["weight", "frequency", "time"])
def test_the_effects_follow_the_design(job):
    table = draw(100, noise=1)
    table["job"] = values = np.arange(100) if job == "time" else 1 + np.arange(100) % 3
    found = riata.analyze(table, "y", models="ridge", repeats=1, **{job: "job"}).to_dict()["effects"]
    same = {"weight": {"sample_weight": values}, "frequency": {"frequency": values}, "time": {"groups": values // 10}}
    expected = riata.infer(table[["noise0", "tiny", "site"]], table["y"], **same[job])
    assert estimates(found["terms"]) == pytest.approx(expected.iloc[:, :4].to_numpy())


def test_a_reference_makes_a_category_of_codes():
    table = draw()
    coded = table.assign(site=table["site"].map({"a": 1.0, "<b>": 2.0, "c": 3.0}))
    expected = riata.infer(table.iloc[:, :-1], table["y"], reference={"site": "c"}).loc["site=a", "estimate"]
    found = riata.infer(coded.iloc[:, :-1], coded["y"], reference={"site": 3})
    assert found.loc["site=1", "estimate"] == pytest.approx(expected)
    terms = riata.analyze(coded, "y", reference="site=3", test=coded.assign(noise0=0.5), **QUICK).to_dict()
    assert {own["term"]: own["estimate"] for own in terms["effects"]["terms"]}["site=1"] == pytest.approx(expected)
