import json
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import riata
from riata import InputError

FIXTURES = Path(__file__).with_name("fixtures")
NEW = pd.DataFrame({"site": ["north", "south", "moon", None], "extra": 1, "age": [30, 60, np.nan, 45]})


def patients():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.integers(20, 80, 80), "site": random.choice(["north", "south"], 80)})
    return table.assign(score=table.age / 10 + 2 * (table.site == "south") + random.normal(size=80))


def altered(tmp_path, change=None, arrays=None):
    with ZipFile(FIXTURES / "linear-1.riata") as source, ZipFile(tmp_path / "m.riata", "w") as copy:
        members = {name: source.read(name) for name in source.namelist()}
        members["model.json"] = json.dumps(json.loads(members["model.json"]) | (change or {}))
        for name, array in (arrays or {}).items():
            np.save(buffer := BytesIO(), array)
            members[name] = buffer.getvalue()
        for name, content in members.items():
            copy.writestr(name, content)
    return tmp_path / "m.riata"


def test_a_format_1_linear_model_predicts_by_its_documented_formula():
    with ZipFile(FIXTURES / "linear-1.riata") as archive:
        age, south = json.loads(archive.read("model.json"))["encoder"]["means"]
        slopes, intercepts = (np.load(archive.open(f"{name}.npy")) for name in ("coefficients", "intercepts"))
    terms = np.array([[30, 0], [60, 1], [age, south], [45, south]])
    model = riata.load(FIXTURES / "linear-1.riata")
    assert model.predict_proba(NEW)[:, 1] == pytest.approx(expit(terms @ slopes[0] + intercepts))
    assert model.predict(NEW[:2]).tolist() == ["no", "yes"]


def test_a_format_1_forest_predicts_as_it_did():
    expected = [3.066132, 8.120607, 8.120607, 6.83127]
    assert riata.load(FIXTURES / "forest-1.riata").predict(NEW) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("additive", [3.950738, 3.063272, 1.099663, 1.335451]), ("forest", [4.356818, 3.280614, 1.561714, 1.961347])],
)
def test_a_format_2_model_predicts_as_it_did(name, expected):
    assert riata.load(FIXTURES / f"{name}-2.riata").predict(NEW) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["lasso", "lasso_forest"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_saved_model_predicts_as_the_fitted_one(tmp_path, name, classes):
    table = patients()
    table["score"] = pd.qcut(table.score, classes, labels=False) if classes else table.score
    task = "classification" if classes else None
    study = riata.analyze(table, "score", task=task, models=name, repeats=1, test=NEW.assign(score=[0, 1, 0, 1]))
    study.model.save(tmp_path / "model.riata")
    model, holdout = riata.load(tmp_path), study.results.models[name].holdout
    assert (model.predict_proba if classes else model.predict)(NEW)[holdout.rows] == pytest.approx(holdout.predicted)
    assert model.predict(NEW).dtype.kind == ("i" if classes else "f")


def test_a_model_of_no_columns_predicts_the_mean(tmp_path):
    table = patients().assign(score=np.random.default_rng(1).normal(size=80))
    study = riata.analyze(table, "score", models="forest", alphas=100, repeats=1)
    study.model.save(tmp_path / "model.riata")
    assert riata.load(tmp_path).predict(NEW) == pytest.approx([table.score.mean()] * 4)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="needs: age"):
        riata.load(FIXTURES / "linear-1.riata").predict(NEW.drop(columns="age"))


def test_a_newer_file_says_to_upgrade(tmp_path):
    with pytest.raises(InputError, match="newer riata"):
        riata.load(altered(tmp_path, {"format": 4}))


@pytest.mark.parametrize(
    "damage",
    [
        {"change": {"classes": ["a", "b", "c"]}},
        {"change": {"encoder": None}},
        {"change": {"predictor": {"kind": "linear", "family": "gaussian"}}},
        {"arrays": {"coefficients.npy": np.ones((1, 3))}},
        {"arrays": {"intercepts.npy": np.array([np.nan])}},
        {"arrays": {"intercepts.npy": np.array([0.5], dtype=object)}},
    ],
)
def test_contradictions_and_pickles_are_refused(tmp_path, damage):
    with pytest.raises(InputError, match="damaged"):
        riata.load(altered(tmp_path, **damage))


def test_a_truncated_or_corrupted_file_is_refused(tmp_path):
    whole = (FIXTURES / "linear-1.riata").read_bytes()
    for content in (b"", b"age,site\n", whole[: len(whole) // 2], whole[:90] + b"oops" + whole[94:]):
        (tmp_path / "m.riata").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            riata.load(tmp_path / "m.riata")
