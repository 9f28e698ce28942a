import json
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import riata
from riata import InputError
from riata.study.learners.linear import LASSO
from riata.study.request import Request
from riata.study.rows.base import Effort
from riata.study.rows.table import TableRows
from riata.study.storage.residual_forest import Lines

LEVELS = {"north": 0, "south": 3, "east": -2}


def table(rows=500, seed=0, interaction=3):
    random = np.random.default_rng(seed)
    found = pd.DataFrame(random.uniform(-2, 2, (rows, 5)), columns=["line", "other", "a", "b", "noise"])
    found["site"] = random.choice(list(LEVELS), rows)
    signal = 5 * found.line - 3 * found.other + found.site.map(LEVELS) + interaction * (found.a * found.b > 0)
    return found.assign(y=signal + random.normal(0, 0.5, rows))


def awkward():
    found = table(6, 3).drop(columns="y")
    return found.assign(site=["north", "moon", None, "south", "east", None], line=[0, 1, np.nan, 2, -1, np.nan])


@pytest.fixture(scope="module")
def study():
    return riata.analyze(table(), "y", models="lasso,forest,residual_forest", repeats=1)


def test_it_beats_both_of_its_parts_on_lines_with_an_interaction(study):
    losses = {name: model.validated.metrics["rmse"].estimate for name, model in study.results.models.items()}
    assert study.best == "residual_forest" and losses[study.best] < 0.8 * min(losses["lasso"], losses["forest"])
    assert {"a", "b"} <= {item.columns[0] for item in study.results.importance if item.loss.low > 0}


def test_its_lines_go_on_beyond_the_data(study):
    far = table(200, 1).assign(line=4.0)
    assert np.mean(study.model.predict(far) - study.model.predict(far.assign(line=3.0))) == pytest.approx(5, abs=0.3)


def test_it_is_saved_whole_in_format_3_and_the_lasso_beside_it_in_format_2(study, tmp_path):
    folder, formats = study.save(tmp_path / "report"), []
    for file in ("model.riata", "models/lasso.riata"):
        with ZipFile(folder / file) as archive:
            formats.append(json.loads(archive.read("model.json"))["format"])
    assert formats == [3, 2]
    np.testing.assert_allclose(riata.load(folder).predict(awkward()), study.model.predict(awkward()))


def test_its_shapley_values_add_up(study):
    found = riata.explain(study, awkward())
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base_values, study.model.predict(awkward()), atol=1e-5)


@pytest.mark.parametrize("gaps", [False, True])
def test_the_lines_on_codes_are_the_lasso(gaps):
    data = table()
    data.loc[data.index % 9 == 0 if gaps else [], ["site", "line"]] = None
    request = Request(data, "y")
    rows = TableRows.read(request)
    training = rows.training(rows.plan(request, Effort()).final)
    lasso, codes = LASSO.fit_with_means(training), training.encoder("codes")
    lines, new = Lines.of(lasso.predictor, lasso.encoder, codes), awkward()
    np.testing.assert_allclose(lines.predict(codes.transform(new)), lasso.predict(new))


def test_it_is_the_lasso_where_lines_are_all_there_is():
    results = riata.analyze(table(interaction=0), "y", models="residual_forest,lasso", repeats=1).results
    assert results.best == "lasso" and results.models["residual_forest"].settings["trees"] == 0


def test_it_is_refused_for_classes():
    with pytest.raises(InputError, match='no model "residual_forest" for this target'):
        riata.analyze(table().assign(y=lambda own: own.y > 0), "y", models="residual_forest")


@pytest.mark.parametrize(
    "change", [{"slopes": [1.0]}, {"effects": {"5": [0.0]}}, {"effects": {"0": []}}, {"mean": None}]
)
def test_a_file_whose_lines_do_not_fit_is_refused(study, tmp_path, change):
    study.model.save(tmp_path / "whole.riata")
    with ZipFile(tmp_path / "whole.riata") as whole, ZipFile(tmp_path / "model.riata", "w") as damaged:
        description = json.loads(whole.read("model.json"))
        description["predictor"]["lines"] |= change
        for name in whole.namelist():
            damaged.writestr(name, json.dumps(description) if name == "model.json" else whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        riata.load(tmp_path)
