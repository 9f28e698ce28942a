import json
import re
import subprocess
import sys
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import riata
from riata.cli.app import app
from riata.errors import InputError
from riata.study.learners.registry import LEARNERS
from riata.study.rows import stream


def draw(rows, seed=0, longest=4.0):
    """The true survival is exp(-t exp(score) / 2)."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"dose": random.normal(size=rows), "year": 2000 + random.normal(size=rows)})
    table["arm"] = random.choice(["drug", "placebo"], rows)
    score = table["dose"] + 0.7 * (table["arm"] == "placebo")
    times, ends = 2 * random.exponential(size=rows) / np.exp(score), random.uniform(0, longest, rows)
    return table.assign(futime=np.minimum(times, ends), status=np.where(times <= ends, "dead", "alive")), score


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.fixture(scope="module")
def study():
    test = draw(200, seed=1, longest=1.5)[0]
    return riata.analyze(draw(400)[0], "status", horizon=[2, 0.5, 1], test=test, repeats=1)


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    return study.save(tmp_path_factory.mktemp("survival") / "report")


def test_every_model_finds_the_true_risk(study, folder):
    found = json.loads((folder / "results.json").read_text())
    assert (found["task"], found["metric"], found["positive_class"]) == ("survival", "integrated_brier", "dead")
    assert found["features"] == ["dose", "year", "arm"] and found["survival"]["horizons"] == [0.5, 1, 2]
    assert list(found["models"]) == [name for name in LEARNERS if name != "residual_forest"]
    assert all(0.69 < model["metrics"]["concordance"]["estimate"] < 0.79 for model in found["models"].values())
    assert found["baseline"]["metrics"]["concordance"]["estimate"] == 0.5
    assert found["beats_baseline"] and found["shapes"]["dose"] == "rising"
    best = found["models"][found["best"]]
    assert list(best["horizons"]) == ["0.5", "1", "2"] and list(best["holdout"]["horizons"]) == ["0.5", "1"]
    assert all(100 < group["rows"] < 165 for model in found["models"].values() for group in model["risk_groups"])
    dose = found["hazards"]["fitted"]["ratios"][0]
    assert dose["low"] < np.e < dose["high"]


@pytest.mark.parametrize(("name", "tolerance"), [("unpenalized", 0.04), ("lasso", 0.04), ("forest", 0.08)])
def test_saved_models_give_the_true_curves(name, tolerance, tmp_path):
    fitted = riata.analyze(draw(400)[0], "status", models=name, repeats=1)
    model, (new, score) = riata.load(fitted.save(tmp_path / "out")), draw(300, seed=2)
    curves = model.predict_survival(new, [1.5, 0.25])
    assert np.abs(curves - np.exp(-np.outer(np.exp(score), [1.5, 0.25]) / 2)).mean() < tolerance
    np.testing.assert_array_equal(curves, fitted.predict_survival(new, [1.5, 0.25]))
    np.testing.assert_array_equal(model.predict(new), fitted.predict(new))
    with pytest.raises(InputError, match="beyond the data"):
        model.predict_survival(new, 5)


def test_the_equation_and_the_nomogram_give_the_models_predictions(study):
    equation, row = study.to_dict()["equation"], pd.DataFrame({"dose": [1.0], "year": [2000.0], "arm": ["drug"]})
    values = {"dose": 1, "year": 2000, "arm=drug": 1, "arm=placebo": 0}
    score = equation["intercepts"][0] + sum(values[term] * own[0] for term, own in equation["coefficients"].items())
    curve = study.linear_models[equation["model"]].predict_survival(row)[0]
    np.testing.assert_allclose(np.array(list(equation["baseline_survival"].values())) ** np.exp(score), curve)
    nomogram, labels = study.results.equation.nomogram, {"dose": "1", "year": "2000", "arm": "drug"}
    total = sum(axis.points[axis.labels.index(labels[axis.name])] for axis in nomogram.axes)
    read = [np.interp(total, axis.points, np.array(axis.labels, float)) for axis in nomogram.outcomes]
    np.testing.assert_allclose(read, study.linear_models[nomogram.model].predict_survival(row)[0], atol=0.01)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_report_has_every_panel_also_for_the_test_table(study, tmp_path, lang):
    page = (study.save(tmp_path / "out", lang) / "report.html").read_text()
    figures = {"risk-groups", "roc", "calibration", "decision"}
    tables = {"by-horizon", "by-risk-group", "effects", "proportional-hazards"}
    for kind, names in (("figure", figures), ("table", tables)):
        assert names | {f"{name}-test" for name in names} <= set(re.findall(f'id="{kind}-([^"]+)"', page))
    assert 'id="figure-nomogram"' in page and {"en": "Number at risk", "zh": "风险集人数"}[lang] in page


def test_test_rows_are_grouped_by_the_training_cutoffs():
    table, (test, score) = draw(300)[0], draw(300, seed=1)
    study = riata.analyze(table, "status", models="ridge", test=test[score > 1.5], repeats=1)
    assert list(study.results.models["ridge"].holdout.risk_groups.groups) == [2]


def test_noise_scores_chance():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(120, 2000))).add_prefix("gene")
    table = pd.concat([noise, draw(120)[0][["futime", "status"]]], axis=1)
    results = riata.analyze(table, "status", models="unpenalized,lasso", repeats=1).results
    assert results.headline["concordance"].low < 0.5 < results.headline["concordance"].high
    assert not results.beats_baseline and not results.key_columns and list(results.skipped) == ["unpenalized"]


def test_late_entry_is_allowed_for():
    table, score = draw(8000)
    entered = table.assign(joined=np.random.default_rng(3).uniform(-0.5, 1, 8000).clip(min=0))
    seen = entered["joined"] < entered["futime"]
    study = riata.analyze(entered[seen], "status", entry="joined", horizon=1, models="unpenalized", repeats=1)
    assert np.abs(study.predict_survival(table)[:, 0] - np.exp(-np.exp(score) / 2)).mean() < 0.015


def test_a_column_that_gives_the_event_away_is_named():
    table = draw(150)[0]
    table = table.assign(cause=np.where(table["status"] == "dead", "heart", None), weeks_seen=table["futime"] * 52)
    findings = riata.analyze(table, "status", models="ridge", repeats=1).results.data.findings
    assert [finding.columns for finding in findings if finding.warning] == [("cause", "weeks_seen")]


def test_a_linear_model_predicts_without_numba(folder, tmp_path):
    draw(5)[0].to_csv(tmp_path / "new.csv", index=False)
    words = ["predict", str(folder / "models/lasso.riata"), str(tmp_path / "new.csv"), "--out", str(tmp_path / "p.csv")]
    code = f"import sys; from riata.cli.app import app; app({words}, standalone_mode=False)\n"
    subprocess.run([sys.executable, "-c", code + "assert not {'numba', 'sklearn'} & set(sys.modules)"], check=True)
    assert list(pd.read_csv(tmp_path / "p.csv")) == ["row", "prediction", "survival_0.5", "survival_1", "survival_2"]
    assert run(*words, "--horizon", 1.25).exit_code == 0
    assert list(pd.read_csv(tmp_path / "p.csv"))[2:] == ["survival_1.25"]


def test_a_model_without_its_curve_is_damaged(folder, tmp_path):
    with ZipFile(folder / "models/lasso.riata") as whole, ZipFile(tmp_path / "model.riata", "w") as part:
        for name in set(whole.namelist()) - {"baseline_times.npy"}:
            part.writestr(name, whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        riata.load(tmp_path)


@pytest.mark.parametrize("command", [["fit"], ["select", "--method", "filter", "--repeats", "1"], ["diagnose"]])
def test_the_other_commands_take_a_duration(command, tmp_path):
    draw(150)[0].rename(columns={"futime": "span"}).to_csv(tmp_path / "t.csv", index=False)
    result = run(*command, tmp_path / "t.csv", "--target", "status", "--duration", "span", "--out", tmp_path / "out")
    assert result.exit_code == 0 and 'the event is "status" = dead' in result.output
    assert json.loads((tmp_path / "out/results.json").read_text())["features"] == ["dose", "year", "arm"]
    if command[0] == "select":
        assert list(pd.read_csv(tmp_path / "out/reduced.csv"))[-2:] == ["span", "status"]


def test_what_cannot_be_done_is_refused(tmp_path, monkeypatch):
    draw(150)[0].to_csv(tmp_path / "t.csv", index=False)
    common = [tmp_path / "t.csv", "--target", "status", "--out", tmp_path / "out"]
    assert "--horizon is for a survival target" in run("analyze", *common, "--task", "binary", "--horizon", 1).output
    monkeypatch.setattr(stream, "NESTED_ROWS", 10)
    assert "cannot be fitted a batch at a time" in run("fit", *common).output
