import json
import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from riata.cli.app import app

HOSTILE = ["<b>x</b>", "=1+a", r"$\bad$", "[red]", "{x}"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).integers(100, size=(60, 5)) / 4, columns=HOSTILE)
    table["=1+a"] = table["<b>x</b>"] + 2 * table[r"$\bad$"]
    table["outcome"] = np.where(table["[red]"] > 12, "yes", "no")
    table.insert(0, "id", range(1, 61))
    table.to_csv("table.csv", index=False)
    return lambda *words: CliRunner().invoke(app, list(words))


def test_the_terminal_and_the_page_name_the_dependency_and_keep_names_as_text(run, tmp_path):
    result = run("diagnose", "table.csv", "--target", "outcome")
    assert r"=1+a = <b>x</b> + 2·$\bad$" in result.stdout
    assert all(name in result.stdout for name in HOSTILE)
    folder = tmp_path / "riata-report"
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<b>x</b>" not in page
    assert "The class yes is coded as 1" in page
    assert r"$\bad$" in (folder / "figures" / "collinearity-heatmap.svg").read_text(encoding="utf-8")
    assert json.loads((folder / "results.json").read_bytes())["dependencies"] == [HOSTILE[:3]]
    for name in re.findall(r"tables/[\w-]+\.csv", page):
        assert not re.search(r"(^|,)=1", (folder / name).read_text(encoding="utf-8-sig"), re.MULTILINE)


def test_without_a_target_in_chinese_as_json(run, tmp_path):
    found = json.loads(run("diagnose", "table.csv", "--exclude", "{x}", "--json", "--lang", "zh", "--out", "o").stdout)
    assert (found["features"], found["comparison"], found["rank"]) == ([*HOSTILE[:4], "outcome"], None, 4)
    assert "完全共线" in found["advice"][0]
    assert "变量之间的相关系数" in (tmp_path / "o" / "report.html").read_text(encoding="utf-8")


def test_a_study_in_the_folder_is_left_alone(run, tmp_path):
    for name in ("model.riata", "report.html"):
        (tmp_path / name).write_text("study")
    assert run("diagnose", "table.csv", "--out", ".", "--quiet").output == ""
    assert (tmp_path / "report.html").read_text() == "study"
    assert (tmp_path / "diagnosis" / "report.html").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target", "outcom"], "outcome"),
        (["--group", "id"], "need a --target"),
        (["--exclude", "1-7"], "No column is left"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, tmp_path, options, words):
    result = run("diagnose", "table.csv", *options)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert words in result.stderr
    assert not (tmp_path / "riata-report").exists()


def test_the_classic_case(run):
    found = json.loads(run("demo", "--collinear", "--json").stdout)
    first, second = (found["comparison"]["coefficients"][name] for name in ("x1", "x2"))
    assert (found["rows"], list(found["true_weights"].values())) == (200, [2, -1, 0.5, 1.5, -2])
    assert first["least_squares_se"] > 10 * first["ridge_se"]
    for model in ("least_squares", "ridge"):
        assert first[model] + second[model] == pytest.approx(1, abs=0.2)
        assert found["comparison"]["held_out_rmse"][model] == pytest.approx(1, abs=0.2)


def test_a_wild_cell_decides_no_held_out_error_and_hides_no_dependency(run):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    y, a[7] = a + b + noise, 5432
    pd.DataFrame({"a": a, "b": b, "total": a + b, "y": y}).to_csv("slip.csv", index=False)
    found = json.loads(run("diagnose", "slip.csv", "--target", "y", "--json").stdout)
    assert found["comparison"]["held_out_rmse"]["ridge"] == pytest.approx(1, abs=0.2)
    assert found["rank"] == 2 and any("a (5432)" in note for note in found["notes"])
