import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import riata
from riata.report.page import Page
from riata.report.sections import explanations
from riata.study import explaining
from riata.study.predicting import check_destination, write_predictions
from riata.tables import ReadOptions

FIXTURES = Path(__file__).parent / "storage" / "fixtures"
RANDOM = np.random.default_rng(0)
DOSE, SITE, NOISE = RANDOM.normal(size=150), RANDOM.choice(["north", "=south", "west"], 150), RANDOM.normal(size=150)
SCORE = 2 * DOSE + (SITE == "west") + RANDOM.normal(size=150) / 2
TABLE = pd.DataFrame({"noise": NOISE, "dose": np.where(NOISE > 1.5, np.nan, DOSE), "site": SITE})
YEARS = RANDOM.uniform(1, 4, 150)


def studied(y, model, extra=None, **options):
    return riata.analyze(TABLE.assign(y=y, **extra or {}), "y", models=model, repeats=1, **options)


def totals(explanation):
    return explanation.values.sum(axis=1) + explanation.base_values


@pytest.fixture(scope="module")
def ridge():
    return studied(np.where(SCORE > 0, "yes", "no"), "ridge", positive="yes")


def test_a_linear_study_adds_up_to_its_log_odds_by_input_column(ridge):
    explanation = riata.explain(ridge, TABLE)
    assert np.allclose(totals(explanation), logit(ridge.model.predict_proba(TABLE)))
    assert np.allclose(explanation.values.mean(axis=0), 0)
    assert ridge.results.explained.statement.endswith("log odds of “yes” were computed for 150 training rows.")
    assert explanation.mean_absolute.index.tolist() == ["dose", "site", "noise"]
    assert ridge.to_dict()["shapley"]["mean_absolute"] == pytest.approx(explanation.mean_absolute.to_dict())


@pytest.mark.parametrize(
    ("y", "center"), [(SCORE, 0.3), (np.array([*"abc"])[np.digitize(SCORE, [-1, 1])], np.ones(3) / 3)]
)
def test_a_calibrated_forest_adds_up_to_what_the_saved_model_predicts(y, center, tmp_path):
    study = studied(y, "forest")
    replace(study.model, predictor=replace(study.model.predictor, slope=0.7, center=center)).save(tmp_path / "m.riata")
    model = riata.load(tmp_path / "m.riata")
    predicted = model.predict_proba(TABLE) if model.classes else model.predict(TABLE)
    assert np.allclose(totals(riata.explain(tmp_path / "m.riata", TABLE)), predicted, rtol=0, atol=1e-10)
    page = Page()
    html = explanations.shapes(page, study.results) + explanations.shapley_values(page, study.results)
    assert "dose" in page.figures["shapes"][1] and len(html) < 200_000
    assert page.tables["shapley-values"][1][0][0] == "dose"


@pytest.mark.parametrize(("name", "link"), [("ridge", np.log), ("forest", np.asarray)])
def test_a_count_adds_up_with_its_exposure(name, link):
    counts = np.random.default_rng(1).poisson(YEARS * np.exp(SCORE / 3))
    study, table = studied(counts, name, {"years": YEARS}, task="count", exposure="years"), TABLE.assign(years=YEARS)
    assert np.allclose(totals(riata.explain(study, table)), link(study.predict(table)))
    assert study.results.explained.words.endswith("per unit of years")


@pytest.mark.parametrize("name", ["additive", "forest"])
def test_a_survival_study_adds_up_to_its_risk(name):
    times = np.exp(-SCORE - DOSE**2) * YEARS
    study = studied(YEARS < 3.5, name, {"time": times}, duration="time")
    explanation = riata.explain(study, TABLE)
    assert explanation.scale == study.results.explained.scale == "risk score"
    assert np.allclose(totals(explanation), study.predict(TABLE))


def test_reasons_are_the_largest_values_whatever_the_batches(ridge, tmp_path, monkeypatch):
    TABLE.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(explaining, "CELLS_AT_ONCE", 300)
    write_predictions(ridge.model, tmp_path / "new.csv", tmp_path / "out.csv", ReadOptions(), explain=True)
    check_destination(tmp_path / "out.csv", tmp_path / "model.riata", tmp_path / "new.csv")
    written, values = pd.read_csv(tmp_path / "out.csv"), riata.explain(ridge, TABLE).to_frame("yes")
    assert written["reason_1"].tolist() == values.abs().idxmax(axis=1).tolist()
    assert np.allclose(written.filter(like="_contribution").sum(axis=1), values.sum(axis=1))
    first = written["reason_1"] == "dose"
    assert np.allclose(written["reason_1_value"][first].astype(float), TABLE["dose"][first], equal_nan=True)
    assert "'=south" in written.filter(like="_value").to_numpy()


def test_a_linear_models_reasons_load_no_numba(ridge, tmp_path):
    ridge.model.save(tmp_path / "model.riata")
    TABLE.to_csv(tmp_path / "new.csv", index=False)
    watch = (
        "import atexit, sys; atexit.register(lambda: print({'numba', 'sklearn'} & set(sys.modules), file=sys.stderr))"
    )
    command = [
        sys.executable,
        "-c",
        f"{watch}; from riata.cli import main; main()",
        "predict",
        "model.riata",
        "new.csv",
    ]
    done = subprocess.run([*command, "--out", "p.csv", "--explain", "--json"], cwd=tmp_path, capture_output=True)
    said = json.loads(done.stdout)
    assert done.stderr.strip().endswith(b"set()")
    assert said["model_label"] == "Ridge" and "the log odds of “yes”" in said["notes"][-1]


def test_of_the_first_format_a_linear_model_is_explained_and_a_forest_says_what_to_do():
    linear, forest = (riata.load(FIXTURES / f"{kind}-1.riata") for kind in ("linear", "forest"))
    rows = [pd.DataFrame({name: [None] for name in model.features}) for model in (linear, forest)]
    assert riata.explain(linear, rows[0]).feature_names == linear.features
    with pytest.raises(riata.InputError, match="fit it again"):
        riata.explain(forest, rows[1])
