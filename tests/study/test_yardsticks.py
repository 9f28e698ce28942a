import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import riata
from riata.errors import InputError


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 3)), columns=["a", "b", "c"])
    return table.assign(y=np.sign(table.a * table.b) + 0.5 * table.c + 0.3 * random.normal(size=300))


def test_boosting_may_win_but_is_never_best_or_saved(table, tmp_path):
    study = riata.analyze(table, "y", models="ridge", compare="boosting", repeats=1)
    found = study.to_dict()
    assert study.scores.rmse["boosting"] < 0.7 * study.scores.rmse["ridge"]
    assert (study.best, found["yardsticks"], list(study.linear_models)) == ("ridge", ["boosting"], ["ridge"])
    assert found["models"]["boosting"]["versus_best"]["high"] < 0
    assert "The saved model gives up that much to it." in repr(study)


def test_a_users_estimator_gets_the_same_folds_and_weights(table):
    table["w"] = np.random.default_rng(1).uniform(0.5, 2, len(table))
    given = [LinearRegression(), make_pipeline(StandardScaler(), LinearRegression()), KNeighborsRegressor()]
    study = riata.analyze(table, "y", models="unpenalized", compare=given, weight="w", repeats=1, test=table[:50] + 1)
    scores = study.scores.rmse
    assert scores[["LinearRegression", "LinearRegression 2"]].tolist() == pytest.approx([scores["unpenalized"]] * 2)
    assert "sample_weight" in str(study.results.skipped["KNeighborsRegressor"])
    assert study.results.yardsticks["LinearRegression"].holdout.metrics["rmse"].estimate > 0
    assert not hasattr(given[0], "coef_")


def test_a_classifier_needs_no_probabilities(table):
    table["y"] = table.c + 0.3 * table.a > 0.2 * table.y
    study = riata.analyze(table, "y", models="ridge", compare={"margin": RidgeClassifier()}, repeats=1)
    assert study.scores.auc["margin"] > 0.95


def test_boosting_finds_the_hazards_that_a_line_cannot(table):
    random = np.random.default_rng(2)
    times, ends = random.exponential(np.exp(-1.5 * abs(table.b))), random.exponential(2, 300)
    table = table[["b", "c"]].assign(time=np.minimum(times, ends), y=times < ends)
    study = riata.analyze(table, "y", duration="time", models="ridge", compare="boosting", repeats=1)
    assert study.scores.concordance["boosting"] > 0.65 > 0.57 > study.scores.concordance["ridge"]
    assert study.scores.integrated_brier["boosting"] < study.scores.integrated_brier["baseline"]


@pytest.mark.parametrize(
    ("given", "message"), [("xgboost", "takes boosting"), (LogisticRegression(), "this kind of target")]
)
def test_what_cannot_be_compared_is_refused(table, given, message):
    with pytest.raises(InputError, match=message):
        riata.analyze(table, "y", compare=given)


def test_boosting_learns_tiny_rates_from_small_categories():
    random = np.random.default_rng(0)
    level, people = np.arange(48) % 6, random.uniform(1e7, 2e7, 48)
    table = pd.DataFrame({"region": np.array(list("abcdef"))[level], "people": people})
    table["cases"] = random.poisson(people * 1e-6 * (1 + level))
    study = riata.analyze(table, "cases", exposure="people", models="ridge", compare="boosting", repeats=1)
    assert study.scores.loc["boosting", "deviance"] < 0.5 * study.scores.loc["baseline", "deviance"]
