import json
import subprocess
import sys
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import riata
from riata.study.learners.additive import SparseAdditive
from riata.study.learners.linear import LASSO

ADDITIVE = SparseAdditive()


def columns(rows, count, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-2, 2, (rows, count))).add_prefix("x")


def noise(rows):
    return np.random.default_rng(9).normal(size=rows)


def three_curves(X):
    return 1.5 * np.sin(2 * X.x0) + X.x1**2 + 2 * np.exp(-3 * X.x2**2)


def curved(model):
    return sorted(model.encoder.get_feature_names_out()[list(model.predictor.curves)])


def test_three_curves_among_forty_columns_are_kept_and_come_close_to_the_noise(fit):
    X, new = columns(600, 40), columns(3000, 40, 1)
    _, model = fit(ADDITIVE, X.assign(y=three_curves(X) + noise(600)))
    assert {"x0", "x1", "x2"} <= set(curved(model))
    assert len(curved(model)) <= 5
    assert np.sqrt(1 + np.mean((model.predict(new) - three_curves(new)) ** 2)) < 1.06


def test_a_curve_is_found_among_very_many_columns(fit):
    X = columns(150, 1000)
    assert curved(fit(ADDITIVE, X.assign(y=2 * X.x700**2 + X.x3 + noise(150)))[1]) == ["x700"]


def test_lines_stay_lines_and_curves_go_on_straight(fit):
    X = columns(400, 3, 1)
    _, model = fit(ADDITIVE, X.assign(y=X.x0**2 + 2 * X.x1 + 0.3 * noise(400)))
    beyond = model.predict(X[:4].assign(x0=[3, 4, 5, 6], x1=0, x2=0))
    assert curved(model) == ["x0"]
    assert np.diff(beyond, 2) == pytest.approx([0, 0], abs=1e-9)
    assert 2 < beyond[1] - beyond[0] < 5


def test_with_no_curve_it_is_the_lasso_and_never_the_best():
    X = columns(200, 4)
    study = riata.analyze(X.assign(y=X.x0 + noise(200)), "y", models="lasso,additive", repeats=1)
    assert study.best == "lasso"
    assert study.linear_models["additive"].predict(X) == pytest.approx(study.predict(X))


@pytest.mark.parametrize("task", ["binary", "multiclass", "count", "survival"])
def test_every_kind_of_target_gets_its_curve(fit, task):
    X, random = columns(700, 4), np.random.default_rng(1)
    score, options = 1 - X.x0**2 + 0.5 * X.x1, {"task": task}
    if task == "binary":
        table = X.assign(y=np.where(random.random(700) < expit(score), "yes", "no"))
    elif task == "multiclass":
        table = X.assign(y=(np.c_[score, 0 * score, X.x1] + random.gumbel(size=(700, 3))).argmax(axis=1))
    elif task == "count":
        years = random.uniform(1e4, 5e4, 700)
        table, options["exposure"] = X.assign(years=years, y=random.poisson(1e-4 * years * np.exp(score))), "years"
    else:
        times = random.exponential(np.exp(-score))
        table, options["duration"] = X.assign(time=np.minimum(times, 5), y=(times < 5).astype(int)), "time"
    fitted, model = fit(ADDITIVE, table, **options)
    probe = X[:3].assign(x0=[-1.5, 0, 1.5], x1=0.0, x2=0.0, x3=0.0)
    scores = model.predictor.scores(model.encoder.transform(probe))
    scores = scores[:, 0] - scores[:, 1:2].sum(axis=1)
    assert "x0" in curved(model)
    assert scores[1] - scores[[0, 2]] == pytest.approx([2.25, 2.25], rel=0.3)
    assert model.predictor.predict(model.encoder.transform(X)) == pytest.approx(fitted.predict(X))


def test_a_saved_model_follows_its_documented_formula_without_numba(fit, tmp_path):
    X = columns(300, 2).assign(site=["a", "b", "c"] * 100)
    _, model = fit(ADDITIVE, X.assign(y=np.sin(2 * X.x1) + (X.site == "b") + 0.2 * noise(300)))
    with ZipFile(tmp_path / "m") as archive:
        (curve,) = json.loads(archive.read("model.json"))["predictor"]["curves"]
    piece = sum(knot <= 0.7 for knot in curve["knots"])
    bend = np.polyval(np.ravel(curve["pieces"][piece])[::-1], 0.7 - curve["knots"][piece - 1])
    row, lines = X[:1].assign(x1=0.7), model.predictor
    line = model.encoder.transform(row) @ lines.coefficients[0] + lines.intercepts
    assert model.predict(row) == pytest.approx(line + bend)
    row.to_csv(tmp_path / "new.csv", index=False)
    code = "import riata, sys; riata.load('m').predict('new.csv'); assert not {'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_report_draws_the_curves_and_a_nomogram_that_adds_up(tmp_path):
    X = columns(300, 3).assign(site=["a", "b", "c"] * 100)
    table = X.assign(y=X.x0**2 + np.exp(X.x1) + X.x2 + (X.site == "b") + 0.2 * noise(300))
    study = riata.analyze(table, "y", models="additive", repeats=1)
    nomogram, page = study.results.additive.nomogram, (study.save(tmp_path) / "report.html").read_text()
    assert sorted(axis.name for axis in nomogram.axes) == ["site", "x0", "x0", "x1", "x2"]
    marks = {axis.name: (axis.labels[1], axis.points[1]) for axis in nomogram.axes}
    row = pd.DataFrame({name: [label if name == "site" else float(label)] for name, (label, _) in marks.items()})
    total, outcome = sum(points for _, points in marks.values()), nomogram.outcome
    assert np.polyval(np.polyfit(outcome.points, np.array(outcome.labels, float), 1), total) == pytest.approx(
        study.predict(row)[0]
    )
    assert "As curves: x1 and x0." in page
    assert {"curves.svg", "additive-nomogram.svg"} <= {file.name for file in (tmp_path / "figures").iterdir()}


def gappy(rows, seed, informative=False):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    x, missing = a - b + 0.3 * random.normal(size=rows), random.random(rows) < 0.35
    y = 2 * x * ~(missing & informative) + c + 0.5 * random.normal(size=rows)
    return pd.DataFrame({"x": np.where(missing, np.nan, x), "a": a, "b": b, "c": c, "y": y})


@pytest.mark.parametrize("learner", [LASSO, ADDITIVE])
def test_a_saved_model_imputes_from_the_other_columns(fit, learner):
    new, (_, model) = gappy(2000, 1), fit(learner, gappy(400, 0))
    assert {"a", "b"} <= set(model.features)
    assert np.std(model.predict(new) - new.y) < 1.1 * np.sqrt(0.5**2 + 0.35 * 0.6**2)


def test_the_mean_stays_where_it_predicts_better(fit):
    assert not fit(LASSO, gappy(400, 0, informative=True))[1].encoder.imputation
