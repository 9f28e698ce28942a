import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score

import riata
from riata.errors import InputError
from riata.report.wording.verdict import verdict
from riata.study.request import Request
from riata.study.single_fit import Fitting


def draw(rows, seed=0, shift=-3.0, slope=1.5):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    return table.assign(y=(random.random(rows) < expit(slope * table["a"] + shift)).astype(int))


TABLE, NEW = draw(1000), draw(800, seed=1)


def analyze(table=TABLE, **options):
    return riata.analyze(table, "y", **{"models": "unpenalized", "repeats": 1} | options)


def test_a_rare_class_gets_youdens_point_unasked_but_keeps_its_model():
    study = analyze()
    youden, usual = study.to_dict()["cutoffs"]
    assert (youden["rule"], usual["threshold"]) == ("youden", 0.5)
    assert usual["metrics"]["recall"]["estimate"] < 0.3 < 0.65 < youden["metrics"]["recall"]["estimate"]
    assert "accuracy" not in str(study) and "Youden" in str(study) and "predictive value" in str(study)
    assert study.predict(NEW).tolist() == study.model.predict_proba(NEW).argmax(axis=1).tolist()
    assert analyze(draw(200, shift=0)).to_dict()["cutoffs"] == []


def test_a_cutoff_is_scored_saved_and_carried_to_the_test_table(tmp_path):
    study = analyze(threshold="sensitivity=0.9", test=NEW, models="unpenalized,ridge")
    found, model = study.to_dict(), riata.load(study.save(tmp_path))
    risks, tested = model.predict_proba(NEW)[:, 1], found["models"][found["best"]]["holdout"]
    assert found["headline"]["recall"]["estimate"] == pytest.approx(0.9, abs=0.04)
    assert model.predict(NEW).tolist() == (risks >= found["threshold"]).tolist()
    assert tested["metrics"]["recall"]["estimate"] == pytest.approx(recall_score(NEW["y"], model.predict(NEW)))
    written = pd.read_csv(tmp_path / "tables" / "predictions.csv")
    assert written[study.best].sum() == np.sum(found["models"][study.best]["confusion"], axis=0)[1]

    (other,) = set(study.linear_models) - {study.best}
    gap = roc_auc_score(NEW["y"], study.linear_models[other].predict_proba(NEW)[:, 1]) - roc_auc_score(NEW["y"], risks)
    paired = found["external"]["versus_best"][other]["auc"]
    assert paired["estimate"] == pytest.approx(gap) and paired["high"] - paired["low"] < 0.02
    assert not verdict(study.results).cautions and "calibration slope" in str(study)
    files = {path.stem for path in tmp_path.glob("*/*")}
    assert {"roc-models-test", "calibration-test", "decision-test", "cohorts", "cutoffs-test"} <= files


def test_a_held_out_split_has_no_say_in_its_cutoff():
    study = analyze(threshold="youden", test_size=0.5)
    best = study.results.models[study.best]
    outside = np.setdiff1d(best.validated.rows, best.holdout.rows)
    risks, y = best.validated.predicted[outside, 1], best.validated.observed[outside]
    assert best.holdout.cutoff == study.results.data.kind.rule.cutoff(risks, y, np.ones(len(y)))


@pytest.mark.parametrize(
    ("test", "texts"),
    [
        (draw(800, 1, shift=-1.5), ["miscalibrated", "mean probability"]),
        (draw(800, 1, slope=0.2, shift=-2.2), ["clearly worse", "too extreme"]),
    ],
)
def test_a_cohort_that_differs_is_reported(test, texts):
    found = verdict(analyze(test=test.assign(c=test["c"] + 1)).results)
    assert all(text in " ".join(found.cautions) for text in texts)
    assert ("clearly worse" in texts) == ("clearly worse" in found.cautions[0])
    assert "differ most in c (" in " ".join(found.certainty)


def test_a_stream_saves_its_cutoff(streamed, tmp_path):
    draw(1500, shift=-1).to_csv(tmp_path / "t.csv", index=False)
    found = Fitting().run(Request(tmp_path / "t.csv", "y", threshold="specificity=0.6"))
    assert found.report.choice.metrics["specificity"].estimate == pytest.approx(0.6, abs=0.03)
    assert 1 - found.model.predict(TABLE)[TABLE["a"] < -1].mean() == 1 > 0.5 > found.to_dict()["threshold"]


@pytest.mark.parametrize(
    ("options", "text"), [({"task": "regression"}, "two classes"), ({"duration": "c"}, "risk groups")]
)
def test_other_targets_refuse_a_cutoff(options, text):
    with pytest.raises(InputError, match=text):
        analyze(TABLE.abs(), threshold=0.2, **options)
