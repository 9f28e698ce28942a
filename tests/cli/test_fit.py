import json
import socket

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import riata
from riata.cli.app import app
from riata.study import large_diagnosis
from riata.study.request import Request
from riata.study.rows import batches, stream
from riata.study.single_fit import Fitting
from riata.tables.formats.parquet import RowGroups
from riata.tables.streaming import folders, pieces, size
from riata.terms.encoding import Encoding
from riata.terms.scales import penalty_options

ROWS = 900
NUMBERS = ["a", "b", "c", "d"]
TARGETS = ["y", "sick", "kind", "count"]


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def results(*words):
    result = run(*words, "--json")
    assert result.exit_code == 0, (result.stderr, result.exception)
    return json.loads(result.stdout)


def fit(path, target, *words):
    return results("fit", path, "--target", target, "--exclude", ",".join(set(TARGETS) - {target}), *words)


def coefficients(found):
    return np.ravel(list(found["equation"]["coefficients"].values()))


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """As all.csv, and as parts/ in three formats with an empty file among them."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(ROWS, 4)), columns=NUMBERS)
    table["site"] = np.where(np.arange(ROWS) > 800, "<b>late</b>", random.choice(["n", "s", "s"], ROWS))
    signal = 2 * table["a"] - table["b"] + (table["site"] == "n")
    table["y"] = 1000 * (signal + random.normal(size=ROWS))
    table["sick"] = np.where(table["y"] > 0, "yes", "no")
    table["kind"] = pd.qcut(table["y"], 3, labels=["low", "mid", "top"]).astype(str)
    table["count"] = random.poisson(np.exp(signal / 3))
    table["a"] += 1e9
    table.loc[ROWS - 40 :, "b"] = np.nan
    table.to_csv("all.csv", index=False)
    (tmp_path / "parts").mkdir()
    table[:100].to_csv("parts/1.csv", index=False)
    table[:0].to_parquet("parts/2.parquet")
    table[100:600].to_parquet("parts/3.parquet")
    table[600:].to_csv("parts/4.csv.gz", index=False)
    return table


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(folders, "SMALL_CELLS", 0)
    monkeypatch.setattr(folders, "HEAD_ROWS", 50)
    monkeypatch.setattr(stream, "NESTED_ROWS", 100)
    monkeypatch.setattr(stream, "TEST_ROWS", 200)
    monkeypatch.setattr(batches, "SMALL_CELLS", 0)
    monkeypatch.setattr(stream, "MOST_KEPT_CELLS", 0)
    monkeypatch.setattr(large_diagnosis, "SMALL_CELLS", 0)


@pytest.fixture(scope="module")
def scheduler():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler


def design(frame):
    return frame[NUMBERS].fillna(frame["b"].mean()).join(pd.get_dummies(frame["site"]))


@pytest.mark.parametrize("model", ["ridge", "lasso", "elastic_net"])
def test_a_folder_gives_the_fit_in_memory_at_the_reported_penalty(frame, as_if_large, model):
    found = fit("parts", "y", "--model", model)
    X = design(frame).astype(float)
    settings, encoding = found["models"][model]["settings"], Encoding("indicators").fit(frame[[*NUMBERS, "site"]])
    mix = {"ridge": 0, "lasso": 1, "elastic_net": 0.5}[model]
    penalty = penalty_options(encoding.terms(), encoding.means_, np.zeros(5, bool), mix)
    expected = riata.ElasticNet(**settings, **penalty).fit(X, frame["y"])
    against_the_commonest = np.r_[expected.coef_[:4], expected.coef_[4:6] - expected.coef_[6]]
    assert coefficients(found) == pytest.approx(against_the_commonest, rel=1e-5, abs=1e-3)
    assert riata.load("riata-report").predict(frame) == pytest.approx(expected.predict(X), abs=0.05)
    assert (found["rows"], found["features"], found["best"]) == (ROWS, [*NUMBERS, "site"], model)
    assert 900 < found["models"][model]["metrics"]["rmse"]["estimate"] < 1150


def test_clean_numbers_are_read_once_and_tuned_to_the_least_held_out_error(frame, as_if_large, monkeypatch):
    frame[["a", "c", "d", "y"]].to_parquet("clean.parquet", row_group_size=50)
    monkeypatch.setattr(pieces, "BATCH_CELLS", 25)
    read, rows = RowGroups.batches, []
    monkeypatch.setattr(
        RowGroups, "batches", lambda *given: (rows.append(len(cells.lines)) or cells for cells in read(*given))
    )
    found = results("fit", "clean.parquet", "--target", "y")
    assert sum(rows) <= ROWS + 100  # the head is looked at first
    X, alpha = frame[["a", "c", "d"]], found["models"]["lasso"]["settings"]["alpha"]
    curve, expected = riata.cv_path(X, frame["y"]), riata.Lasso(alpha).fit(X, frame["y"])
    assert curve.mean_loss[abs(curve.alphas - alpha).argmin()] == pytest.approx(curve.mean_loss.min(), rel=1e-3)
    assert coefficients(found) == pytest.approx(expected.coef_, rel=1e-6)


@pytest.mark.parametrize("words", [[], ["--weight", "w"], ["--time", "d"], ["--group", "g"]])
def test_rows_that_are_kept_between_passes_give_the_same_fit_from_fewer_readings(
    frame, as_if_large, monkeypatch, words
):
    if "--group" in words:
        frame["g"] = np.arange(ROWS) // 3
    frame.drop(columns=["y", "kind", "count"]).assign(w=frame["count"] + 0.5).to_parquet(
        "kept.parquet", row_group_size=300
    )
    read, readings, found = RowGroups.batches, [], []
    monkeypatch.setattr(RowGroups, "batches", lambda *given: readings.append(len(found)) or read(*given))
    for cells in (0, 10**6):
        monkeypatch.setattr(stream, "MOST_KEPT_CELLS", cells)
        found.append(results("fit", "kept.parquet", "--target", "sick", *words))
    losses = [own["models"]["lasso"]["metrics"]["log_loss"]["estimate"] for own in found]
    assert losses[1] == pytest.approx(losses[0]) and coefficients(found[1]) == pytest.approx(coefficients(found[0]))
    assert readings.count(1) < readings.count(0) / 3


def test_a_long_gzipped_file_is_not_counted_first(frame, as_if_large, monkeypatch):
    monkeypatch.delattr(stream, "survey_outcomes")
    assert fit("parts/4.csv.gz", "y")["rows"] == 300


def test_rows_with_no_target_late_in_a_file_are_left_out(frame, as_if_large):
    frame.loc[850:, "y"] = np.nan
    frame.to_parquet("gaps.parquet", row_group_size=60)
    frame[:850].to_parquet("cut.parquet")
    found = fit("gaps.parquet", "y")
    assert found["rows"] == 850 and any("50 of 900" in note for note in found["notes"])
    assert coefficients(found) == pytest.approx(coefficients(fit("cut.parquet", "y")), rel=1e-6)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("target", "words", "metric", "least"),
    [
        ("sick", [], "auc", 0.9),
        ("kind", ["--model", "ridge"], "auc", 0.8),
        ("count", ["--family", "poisson"], "r2", 0.2),
        ("sick", ["--model", "forest"], "auc", 0.85),
        ("y", ["--model", "forest"], "r2", 0.6),
    ],
)
def test_each_kind_of_target_is_learned_and_predicted_in_order(frame, request, large, target, words, metric, least):
    if large:
        request.getfixturevalue("as_if_large")
    found = fit("all.csv", target, *words)
    assert least < found["models"][found["best"]]["metrics"][metric]["estimate"] < 0.98
    assert found["models"][found["best"]]["selected"][0] == "a"
    results("predict", "riata-report", "parts", "--out", "p.csv")
    written, expected = pd.read_csv("p.csv"), riata.load("riata-report").predict(frame)
    assert written["row"].tolist() == list(range(1, ROWS + 1))
    assert written["prediction"].tolist() == (list(expected) if found["classes"] else pytest.approx(expected))


def test_subjects_are_held_out_whole(frame):
    random = np.random.default_rng(1)
    subjects = pd.DataFrame(random.normal(size=(60, 6)), columns=[*"abcde", "y"]).rename_axis("patient_id")
    subjects.loc[np.repeat(subjects.index, 5)].to_csv("visits.csv")
    found = results("fit", "visits.csv", "--target", "y", "--model", "forest")
    assert found["design"]["group"] == "patient_id" and not found["beats_baseline"]


def test_a_small_wide_workbook_is_fitted(frame):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 1100))).add_prefix("g")
    wide.assign(y=5 * wide["g7"], g0=wide["g0"].where(wide.index > 3)).to_excel("wide.xlsx", index=False)
    assert results("fit", "wide.xlsx", "--target", "y")["models"]["lasso"]["selected"][0] == "g7"


def test_the_report_is_in_chinese_and_keeps_labels_as_text(frame, tmp_path):
    assert "报告位于" in run("fit", "parts", "--target", "y", "--model", "ridge", "--lang", "zh").stdout
    page = (tmp_path / "riata-report/report.html").read_text(encoding="utf-8")
    assert "预测模型" in page and "&lt;b&gt;late" in page and "<b>late" not in page


def assert_refused(result, text, tmp_path):
    assert result.exit_code == 2 and len(result.stderr.splitlines()) == 1 and text in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"all.csv", "parts"}


@pytest.mark.parametrize(
    ("damage", "text"),
    [
        (lambda data: data[:-100], "3.parquet"),
        (lambda data: data[:4] + bytes(9000) + data[9004:], "3.parquet"),
        (lambda data: pd.DataFrame({"other": [1.0], "y": [2.0]}).to_parquet(), "other columns"),
    ],
)
def test_a_bad_file_gets_one_line_and_no_output(frame, as_if_large, tmp_path, damage, text):
    file = tmp_path / "parts/3.parquet"
    file.write_bytes(damage(file.read_bytes()))
    assert_refused(run("fit", "parts", "--target", "y"), text, tmp_path)
    assert_refused(run("diagnose", "parts"), text, tmp_path)


@pytest.mark.parametrize("column", ["c", "y"])
@pytest.mark.parametrize("words", [[], ["--model", "forest"], ["--family", "poisson"]])
def test_infinity_late_in_a_file_is_named(frame, as_if_large, tmp_path, column, words):
    numbers = frame[["c", "d"]].assign(y=frame["count"] + 0.0)
    numbers.loc[799, column] = np.inf
    numbers.to_parquet("parts/inf.parquet", row_group_size=100)
    result = run("fit", "parts/inf.parquet", "--target", "y", "--task", "regression", *words)
    assert_refused(result, f'inf.parquet": Row 800, column "{column}"', tmp_path)


def test_a_class_too_rare_to_validate_is_named(frame, tmp_path):
    frame.assign(sick=["odd", *frame["sick"][1:]]).to_csv("all.csv", index=False)
    assert_refused(run("fit", "all.csv", "--target", "sick"), '"odd" is too rare', tmp_path)


def test_an_unreachable_scheduler_gets_one_line_and_no_output(frame, tmp_path, monkeypatch):
    monkeypatch.setattr("riata.cli.cluster.SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert_refused(run("fit", "parts", "--target", "y", "--scheduler", address), address, tmp_path)


def test_analyze_names_fit_for_what_it_cannot_hold(frame, tmp_path, monkeypatch):
    assert_refused(run("analyze", "parts", "--target", "y"), "riata fit", tmp_path)
    monkeypatch.setattr(size, "memory_size", lambda: 100_000)
    assert_refused(run("analyze", "parts/3.parquet", "--target", "y"), "riata fit", tmp_path)


@pytest.mark.parametrize("gaps", [40, 600])
def test_a_streamed_diagnosis_is_that_in_memory(frame, request, gaps):
    frame.loc[ROWS - gaps :, "b"] = np.nan
    frame.to_parquet("t.parquet", row_group_size=100)
    words = ["diagnose", "t.parquet", "--target", "y", "--exclude", "sick,kind"]
    whole = results(*words)
    request.getfixturevalue("as_if_large")
    streamed = results(*words)
    assert streamed["rows"] == whole["rows"]
    assert streamed["vif"] == pytest.approx(whole["vif"], rel=1e-6)


@pytest.mark.parametrize(
    "words",
    [
        ["fit", "parts", "--target", "y", "--exclude", "sick,kind"],
        ["diagnose", "parts", "--exclude", "sick,kind"],
        ["analyze", "parts/1.csv", "--target", "y", "--models", "lasso", "--repeats", "1"],
        ["select", "parts/1.csv", "--target", "y", "--method", "stability", "--repeats", "1"],
    ],
)
def test_a_cluster_does_the_work_and_changes_no_result(frame, as_if_large, scheduler, words):
    alone, before = results(*words), scheduler.n_tasks
    assert results(*words, "--scheduler", scheduler.address) == alone
    assert scheduler.n_tasks > before + 2


def test_a_cluster_predicts_the_same_and_names_a_stray_cell(frame, scheduler, tmp_path):
    fit("parts", "y")
    results("predict", "riata-report", "parts", "--out", "alone.csv")
    results("predict", "riata-report", "parts", "--out", "spread.csv", "--scheduler", scheduler.address)
    assert (tmp_path / "spread.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()
    frame[:30].assign(a=["oops"] + [1.5] * 29).to_csv("parts/5.csv", index=False)
    result = run("predict", "riata-report", "parts", "--out", "none.csv", "--scheduler", scheduler.address)
    assert '5.csv": Line 2, column "a"' in result.stderr and not (tmp_path / "none.csv").exists()


@pytest.mark.parametrize("classes", [False, True])
def test_a_dash_is_no_target_and_no_row_of_dashes_is_data(tmp_path, classes):
    x = np.random.default_rng(0).normal(size=(2, 60))
    rows = [f"{a},{'uv'[row % 3 == 0]},{int(a + b > 0) if classes else a + b}\n" for row, (a, b) in enumerate(x.T)]
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("".join(["x,site,y\n-,-,-\n", *rows, "0.5,odd,-\n"]))
    report = Fitting().run(Request(tmp_path, "y")).report
    assert (report.rows, report.terms) == (120, ["x", "site=v"])
