import json

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from riata.cli.select import select
from riata.selection import METHODS, Selector

app = typer.Typer(rich_markup_mode=None)
app.command()(select)


@pytest.fixture
def run(tmp_path):
    def run(frame, *options):
        frame.to_csv(tmp_path / "table.csv", index=False)
        arguments = [str(tmp_path / "table.csv"), "--target", "y", "--out", str(tmp_path / "out"), "--repeats", "1"]
        return CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False)

    return run


def table(rows=120):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 4)).round(3), columns=["<b>x</b>", "noise", "{other}", "[red]"])
    frame.insert(0, "id", [f"P{row:03}" for row in range(rows)])
    frame["twin"] = (frame["<b>x</b>"] + random.normal(size=rows) / 4).round(3)
    frame["site"] = random.choice(["north", "south", "east", "west"], rows)
    frame["seen"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D")).astype(str)
    frame["y"] = (2 * frame["<b>x</b>"] + 3 * (frame["site"] == "east") + random.normal(size=rows) / 2).round(3)
    frame.loc[3, "y"] = np.nan
    return frame


def test_it_compares_the_methods_and_writes_the_reduced_table(run, tmp_path):
    frame = table()
    result = run(frame, "--method", "lasso,filter", "--method", "forward", "--keep", "seen")
    assert result.exit_code == 0
    assert "Keep 3 of 7 columns" in result.output
    results = json.loads((tmp_path / "out/results.json").read_text(encoding="utf-8"))
    assert list(results["methods"]) == ["lasso", "filter", "forward", "majority"]
    assert set(results["selected"]) == {"<b>x</b>", "site", "seen"}
    assert results["twins"]["<b>x</b>"] == {"twin": pytest.approx(0.97, abs=0.02)}
    assert results["metrics"]["r2"]["low"] > 0.8 > results["references"]["baseline"]["metrics"]["r2"]["high"]
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out/reduced.csv").drop(columns="riata_row"),
        frame[["id", "<b>x</b>", "site", "seen", "y"]],
    )
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<b>x</b>" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page


def test_noise_scores_chance_because_selection_is_repeated(run):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1000))).add_prefix("g").assign(y=["no", "yes"] * 30)
    results = json.loads(run(frame, "--method", "filter", "--count", "10", "--json").stdout)
    assert len(results["selected"]) == 10
    assert results["metrics"]["auc"]["low"] < 0.5 < results["metrics"]["auc"]["high"]
    assert not results["beats_baseline"]


def test_subjects_stay_together(run):
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(30), 5)
    frame = pd.DataFrame(random.normal(size=(30, 8))[subject] + random.normal(size=(150, 8)) / 50).add_prefix("m")
    frame = frame.assign(ward=[f"w{index}" for index in subject], y=random.normal(size=30)[subject])
    options = ["--method", "correlation", "--count", "4", "--model", "forest", "--json"]
    assert json.loads(run(frame, *options, "--exclude", "ward").stdout)["beats_baseline"]
    assert not json.loads(run(frame, *options, "--group", "ward").stdout)["beats_baseline"]
    unasked = json.loads(run(frame.rename(columns={"ward": "patient_id"}), *options).stdout)
    assert (unasked["design"]["group"], unasked["beats_baseline"]) == ("patient_id", False)


def test_time_hides_the_future_from_selecting_tuning_and_fitting(run, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(240, 3)).cumsum(axis=0), columns=["a", "b", "c"])
    frame = frame.assign(day=np.arange(240) * 1.5, y=random.normal(size=240).cumsum()).sample(frac=1, random_state=0)
    options = ["--method", "lasso,forward", "--count", "3", "--model", "forest", "--json"]
    assert json.loads(run(frame, *options, "--exclude", "day").stdout)["metrics"]["r2"]["estimate"] > 0.8

    day_of, fit, tunings = frame.set_index(frame["a"].round(8))["day"], Selector.fit, []

    def watched(selector, X, *rest):
        days = day_of[X["a"].round(8)].to_numpy()
        tunings.extend(days[train].max() < days[test].min() for train, test in selector.cv)
        return fit(selector, X, *rest)

    monkeypatch.setattr(Selector, "fit", watched)
    results = json.loads(run(frame, *options, "--time", "day").stdout)
    assert results["metrics"]["r2"]["estimate"] < 0.5
    assert tunings and all(tunings)
    assert (results["design"]["time"], results["features"]) == ("day", ["a", "b", "c"])
    assert "day" in pd.read_csv(tmp_path / "out/reduced.csv")


@pytest.mark.parametrize("classes", [False, True])
def test_weights_reach_the_selectors_the_model_and_the_scores(run, classes):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])
    weights = np.repeat([1, 1e-4, 0], [100, 190, 10])
    y = frame["a"].where(weights == 1, 3 * frame["b"] - frame["a"])
    frame = frame.assign(w=weights, y=y > 0 if classes else y)
    results = json.loads(run(frame, "--method", "lasso,filter", "--count", "1", "--weight", "w", "--json").stdout)
    assert (results["rows"], results["features"]) == (290, ["a", "b", "c"])
    assert [method["selected"] for method in results["methods"].values()] == [["a"], ["a"]]
    assert results["metrics"]["auc" if classes else "r2"]["estimate"] > 0.98


def test_selecting_nothing_is_an_answer_in_chinese_too(run, tmp_path):
    frame = pd.DataFrame({"dose": np.repeat(np.arange(40) % 11 / 7, 3), "y": ["甲", "乙", "丙"] * 40})
    assert "没有变量入选" in run(frame, "--method", "filter", "--lang", "zh").output
    assert list(pd.read_csv(tmp_path / "out/reduced.csv").columns) == ["riata_row", "y"]


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (table(), ["--method", "laso"], "Choose from: lasso"),
        (table(8), [], "at least 10 rows"),
        (table().assign(y=["rare"] * 2 + ["common"] * 118), [], 'class "rare"'),
    ],
)
def test_bad_input_gets_one_line_and_no_files(run, tmp_path, frame, options, words):
    result = run(frame, "--quiet", *options)
    assert result.exit_code == 2
    assert words in result.output
    assert len(result.output.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_the_help_names_every_method():
    words = CliRunner().invoke(app, ["--help"]).output.replace(",", " ").replace(".", " ").split()
    assert set(METHODS) <= set(words)
