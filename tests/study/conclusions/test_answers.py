"""What a study says must be true of its table."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_diabetes

import riata
from riata.evaluation.classification import ClassificationMetrics
from riata.evaluation.intervals import Estimate
from riata.report.page import Page
from riata.report.study import study_page
from riata.study.analysis import Analysis
from riata.study.demo import breast_cancer
from riata.study.selecting import Selecting
from riata.study.single_fit import Fitting


def noise(rows, columns=6, seed=0):
    return (
        pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns + 1)))
        .add_prefix("v")
        .rename(columns={f"v{columns}": "y"})
    )


def test_each_key_column_gets_its_shape(run):
    table = noise(600)
    table["y"] += 2 * table.v0 - np.exp(table.v1 / 1.2) - (table.v2 - 0.3) ** 2 + 3 * abs(table.v3)
    found = run(Analysis("lasso,forest"), table)
    assert found["shapes"] == {"v0": "rising", "v1": "falling", "v2": "peak", "v3": "valley"}


def test_a_linear_model_gives_no_direction_to_an_effect_that_turns():
    table = noise(1500, 3)
    table["y"] = np.random.default_rng(1).random(1500) < expit(1 - (table.v0 + 0.5) ** 2)
    study = riata.analyze(table, "y", models="lasso", repeats=1)
    page = study_page(Page(), study.results)
    assert study.results.shapes == {"v0": "peak"} and study.results.ranking[0].direction == 0
    assert "rises with v0 at first, and then falls" in page and "less likely" not in page


def test_columns_that_cancel_are_named_together_and_get_no_sign(run):
    table = load_diabetes(as_frame=True).frame.rename(columns={"target": "y"})
    found = run(Analysis("unpenalized"), table)
    assert set(found["key_columns"][:2]) == {"bmi", "s5"} and found["shapes"].get("s1", "unclear") == "unclear"
    assert ["s1", "s2"] in [item["columns"] for item in found["importance"]]
    assert all(item["direction"] == 0 for item in found["ranking"] if item["name"] in ("s1", "s2"))
    assert set(run(Fitting("ridge"), table)["models"]["ridge"]["selected"][:2]) == {"bmi", "s5"}


def test_too_few_rows_are_told_from_nothing_to_find(command):
    few = noise(24).assign(y=lambda table: table.y + 0.8 * table.v0)
    assert (command(few)["evidence"], command(noise(1500))["evidence"]) == ("inconclusive", "none")


def test_an_inconclusive_study_denies_nothing():
    text = str(riata.analyze(noise(24).assign(y=lambda table: table.y + 0.8 * table.v0), "y", repeats=1))
    assert "inconclusive" in text and "No column can be said to matter" not in text


@pytest.mark.parametrize("signal", [0, 0.5])
def test_a_forest_of_coarse_columns_is_no_worse_than_the_baseline(run, signal):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers([2, 4, 30], size=(1200, 3)), columns=list("abc"))
    found = run(Analysis("forest"), table.assign(y=random.random(1200) < expit(signal * (table.b - 2))))
    assert found["gain"]["estimate"] < (-0.02 if signal else 0.004)


def test_a_forest_is_not_tuned_to_recognise_subjects(run):
    who = np.repeat(np.arange(40), 10)
    tables = (noise(40, seed=seed).loc[who].reset_index(drop=True) + noise(400, seed=9) / 10 for seed in range(4))
    gains = [run(Analysis("forest"), table.assign(patient_id=who, y=who % 2))["gain"] for table in tables]
    assert all(gain["low"] < 0 for gain in gains) and np.median([gain["estimate"] for gain in gains]) < 0.04


def test_a_levels_name_changes_nothing(run):
    table, site = noise(120, 20), np.repeat(np.arange(8), 15)
    table["y"] += 2 * (site == 0)
    for workflow in (Analysis("ridge,lasso,elastic_net,forest"), Fitting("lasso"), Selecting(["lasso", "stability"])):
        first, second = (run(workflow, table.assign(site=np.array(list(name + "BCDEFGH"))[site])) for name in "AZ")
        for name, outcome in (first.get("models") or first["methods"]).items():
            other = (second.get("models") or second["methods"])[name]
            assert outcome["selected"] == other["selected"] and outcome["selected"][0] == "site"
            assert outcome["metrics"]["rmse"] == pytest.approx(other["metrics"]["rmse"], rel=1e-6)


def test_a_level_of_one_row_does_not_carry_its_column():
    table = noise(300).assign(roof=["tile", *["slate", "slate", "shingle"] * 99, "slate", "slate"])
    table["y"] += table.v0 + table.v1 / 2 + table.v2 / 3 - 25 * (table.roof == "tile")
    results = riata.analyze(table, "y", models="lasso", repeats=1).results
    assert "roof" not in [*results.key_columns, *results.models["lasso"].selected[:3]]


@pytest.mark.parametrize(("rows", "column", "value"), [(np.s_[::8], "v0", -200), (7, "v3", 99999), (7, "v3", 73412)])
def test_a_code_or_a_wild_cell_is_named_and_does_not_decide_the_study(run, rows, column, value):
    table = (noise(240) + 10).round(2).assign(y=lambda table: table.y + 2 * table.v0)
    table.loc[rows, column] = value
    for workflow in (Analysis("unpenalized,ridge"), Fitting("ridge"), Selecting(["filter"], 6)):
        found = run(workflow, table)
        said = " ".join(map(str, [*found["notes"], *(item["message"] for item in found.get("audit", []))]))
        assert found["skill"] > 0.6 and str(abs(value)) in said.replace(",", "")


def test_a_real_extreme_stays_as_it_is():
    age = np.r_[np.tile([3, 7, 14, 28, 56, 91], 30), [365] * 3]
    table = noise(183, 2).assign(age=age, y=lambda table: table.y + age / 10)
    study = riata.analyze(table, "y", models="unpenalized", repeats=1)
    assert not study.results.equation.limits and study.predict(table)[-1] == pytest.approx(36.5, abs=1.5)


def test_every_printed_model_is_named_and_saved(tmp_path):
    table = breast_cancer()
    study = riata.analyze(table, "diagnosis", models="ridge,lasso", repeats=1)
    equation, folder = study.results.equation, study.save(tmp_path / "out")
    score = equation.intercepts[0] + sum(term.coefficients[0] * table[term.name] for term in equation.terms)
    assert equation.model == study.best == "ridge"
    assert riata.load(folder).predict_proba(table)[:, 1] == pytest.approx(expit(score))
    assert equation.nomogram.model == riata.load(folder / "models/lasso.riata").name == "lasso"
    assert "its file is models/lasso.riata" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_levels_share_has_a_stated_denominator():
    table = noise(100, 2).assign(grade=["good"] * 30 + ["fair"] * 20 + [None] * 50)
    page = study_page(Page(), riata.analyze(table, "y", models="ridge", repeats=1).results)
    assert "30 (60.0)" in page and "Percentages are of the rows with a value." in page


def test_select_tells_one_story_across_seeds(run):
    table = noise(200, 10)
    table["y"] = np.exp(table.y / 2) * 2 + table.v0 + table.v1 + 0.7 * table.v2
    stories = [run(Selecting(["lasso", "forward", "filter"]), table, seed=seed, repeats=2) for seed in range(3)]
    assert {(found["beats_baseline"], *sorted(found["selected"])) for found in stories} == {(True, "v0", "v1", "v2")}


def test_a_weak_lead_is_found_where_the_interval_of_the_auc_is_clear_of_chance():
    metrics, unsure = ClassificationMetrics(), Estimate(-0.02, -0.06, 0.02)
    assert metrics.is_lead(unsure, {"auc": Estimate(0.67, 0.57, 0.76)})
    assert not metrics.is_lead(unsure, {"auc": Estimate(0.62, 0.51, 0.72)})
    assert not metrics.is_lead(Estimate(0.01, -0.06, 0.08), {"auc": Estimate(0.67, 0.57, 0.76)})
