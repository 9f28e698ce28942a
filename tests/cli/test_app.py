import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import riata
from riata.cli.app import app


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, text=True, env=os.environ | environment).stdout


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    dose, other, noise = np.random.default_rng(0).normal(size=(3, 80))
    path = tmp_path_factory.mktemp("study") / "trial.csv"
    outcome = np.where(2 * dose + noise > 0, "case", "control")
    pd.DataFrame({"id": range(80), "[red]dose": dose, "other": other, "outcome": outcome}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def analyzed(table):
    folder = table.with_name("out")
    return run("analyze", table, "--target", "outcome", "--out", folder, "--repeats", 2, "--lang", "zh"), folder


def test_analyze_tells_the_verdict_and_writes_the_folder(analyzed):
    result, folder = analyzed
    assert result.exit_code == 0
    assert "阳性类别：case" in result.stdout and "[red]dose" in result.stdout and "report.html" in result.stdout
    assert {"report.html", "results.json", "model.riata", "figures", "tables"} <= {p.name for p in folder.iterdir()}
    found = json.loads((folder / "results.json").read_bytes())
    assert found["features"] == ["[red]dose", "other"] and list(found["left_out"]) == ["id"]


def test_json_is_all_that_is_printed_and_one_thread_gives_the_same_bytes(analyzed, table):
    folder = table.with_name("again")
    options = ["--target", "outcome", "--out", folder, "--repeats", 2, "--lang", "zh", "--json"]
    printed = python("from riata.cli import main; main()", "analyze", table, *options, RIATA_NUM_THREADS="1")
    assert json.loads(printed) == json.loads((folder / "results.json").read_bytes())
    for name in ("results.json", "model.riata"):
        assert (folder / name).read_bytes() == (analyzed[1] / name).read_bytes()


def test_predict_writes_one_row_for_each_in_order(analyzed, table, tmp_path):
    result = run("predict", analyzed[1], table, "--out", tmp_path / "p.csv", "--quiet")
    assert (result.exit_code, result.output) == (0, "")
    written = pd.read_csv(tmp_path / "p.csv")
    assert written.prediction.tolist() == riata.load(analyzed[1]).predict(table).tolist()
    assert ((written.probability_case > 0.5) == (written.prediction == "case")).all()


def test_predict_says_where_it_had_nothing_to_go_on(analyzed, tmp_path):
    (tmp_path / "new.csv").write_text("[red]dose,other\n1,2\n,3\n,\n0.5,1\n")
    result = run("predict", analyzed[1], tmp_path / "new.csv", "--out", tmp_path / "p.csv")
    guessed = 1 if "other" in riata.load(analyzed[1]).features else 2
    assert "as in training: [red]dose (2)" in result.stdout and f"is a guess: {guessed}." in result.stdout


def test_predict_replaces_only_predictions_or_an_empty_file(analyzed, table, tmp_path):
    out = tmp_path / "p.csv"
    out.touch()
    assert [run("predict", analyzed[1], table, "--out", out).exit_code for _ in range(2)] == [0, 0]
    annotated = pd.read_csv(out).assign(comment="seen").to_csv(index=False).encode("utf-8-sig")
    for theirs in (annotated, table.read_bytes(), b"row,prediction\n1,2\n", b"\n\nnotes", b"\xff\0\r"):
        out.write_bytes(theirs)
        result = run("predict", analyzed[1], table, "--out", out)
        assert result.exit_code == 2 and "did not write" in result.stderr and out.read_bytes() == theirs


def test_predict_diagnose_and_fit_import_no_library_that_they_do_not_use(table, tmp_path):
    run("analyze", table, "--target", "outcome", "--models", "ridge", "--repeats", 1, "--out", tmp_path)
    code = "import sys; from riata.cli.app import app; app(standalone_mode=False); print(*sys.modules)"
    predicting = python(code, "predict", tmp_path, table, "--out", tmp_path / "p.csv").split()
    assert not {"numba", "sklearn", "matplotlib", "scipy.stats"} & set(predicting)
    diagnosing = python(code, "diagnose", table, "--target", "outcome", "--out", tmp_path).split()
    assert not {"numba", "sklearn", "scipy.stats"} & set(diagnosing)
    fitting = python(code, "fit", table, "--target", "outcome", "--out", tmp_path / "lasso").split()
    assert not {"sklearn", "scipy.stats"} & set(fitting)
    run("fit", table, "--target", "outcome", "--model", "forest", "--out", tmp_path / "forest")
    assert "sklearn" not in python(code, "predict", tmp_path / "forest", table, "--out", tmp_path / "f.csv").split()


def test_bad_input_gets_one_line_and_overwrites_nothing(analyzed, table, tmp_path):
    before, out = table.read_bytes(), tmp_path / "out"
    cases = {
        "outcome": ("analyze", table, "--target", "outcom", "--out", out),
        "nowhere.csv": ("analyze", "nowhere.csv", "--target", "y", "--out", out),
        "not a folder": ("analyze", table, "--target", "outcome", "--out", table),
        "overwrite": ("predict", analyzed[1], table, "--out", table),
        "ends in .csv": ("predict", analyzed[1], table, "--out", analyzed[1] / "report.html"),
        "model first": ("predict", table, analyzed[1], "--out", out),
        "not a riata model": ("predict", table, table, "--out", out),
    }
    for text, arguments in cases.items():
        result = run(*arguments)
        assert result.exit_code == 2 and text in result.stderr and result.output.count("\n") == 1
    assert table.read_bytes() == before and not out.exists()


def test_help_has_examples_and_loads_no_heavy_library():
    assert run("--version").stdout == f"riata {riata.__version__}\n"
    for command in ([], ["analyze"], ["demo"], ["predict"]):
        assert "Examples:" in run(*command, "--help").stdout
    code = "import sys; from riata.cli.app import app; app(['--help'], standalone_mode=False); print(*sys.modules)"
    assert not {"numpy", "pandas", "numba", "sklearn", "matplotlib", "rich.console"} & set(python(code).split())


def test_predict_says_which_model_it_used(analyzed, table, tmp_path):
    folder = shutil.copytree(analyzed[1], tmp_path / "out")
    assert "so these are in" in run("fit", table, "--target", "outcome", "--model", "ridge", "--out", folder).stderr
    assert (folder / "model.riata").read_bytes() == (analyzed[1] / "model.riata").read_bytes()
    fitted, words = folder / "fit" / "model.riata", [table, "--out", tmp_path / "p.csv"]
    assert f"Model: Ridge, for outcome, from {fitted}" in run("predict", folder / "fit", *words).stdout
    found = json.loads(run("predict", folder, *words, "--json").stdout)
    assert found["model_file"] == str(folder / "model.riata") and str(fitted) in found["notes"][0]


def test_a_saved_model_keeps_its_name_in_words(tmp_path):
    import riata
    from riata.language import speaking
    from riata.study.predicting import label_of

    table = pd.DataFrame({"x": range(30), "y": [0.5 * row + row % 3 for row in range(30)]})
    riata.analyze(table.sample(frac=1, random_state=0), "y", models="ridge", repeats=1).model.save(tmp_path / "m")
    with speaking("zh"):
        assert label_of(riata.load(tmp_path / "m")) == "岭回归"


def test_on_windows_a_star_in_a_name_is_no_pattern(tmp_path):
    (tmp_path / "dose.csv").touch()
    code = (
        "import os, sys, types, typer.core; from riata.cli import main; os.chdir(sys.argv.pop()); "
        "typer.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'}); sys.stderr = sys.stdout\n"
        "try: main()\nexcept SystemExit: pass"
    )
    assert "'dose*'" in python(code, "dose*", tmp_path)
