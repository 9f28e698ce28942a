"""With a target, the advice keeps the column that a researcher would keep."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from riata import diagnose
from riata.diagnostics import diagnose_moments


def houses(error=0.0):
    """The living area is the sum of three parts, one of them tiny, and the price follows it."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 4)) * [4, 4, 0.4, 1], columns=["ground", "upper", "attic", "age"])
    frame["living"] = frame["ground"] + frame["upper"] + frame["attic"] + error * random.normal(size=600)
    return frame, frame["living"] + frame["ground"] / 4 - frame["age"] + random.normal(size=600)


@pytest.mark.parametrize("error", [0, 0.2, 1.6])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_total_that_predicts_best_stays_and_one_part_goes(error, classes):
    frame, price = houses(error)
    found = diagnose(frame, pd.qcut(price, classes).astype(str) if classes else price, compare=False)
    assert diagnose(frame).redundant == ["living"]
    assert found.redundant == ["upper"]
    assert found.equations[0].subject == "living"
    assert any("drop upper" in sentence.lower() for sentence in found.advice)
    assert diagnose(frame.drop(columns="upper")).vif.max() < 10
    assert found.comparison is None


@pytest.mark.parametrize("error", [0, 0.2])
def test_a_total_that_predicts_worst_goes(error):
    frame, _ = houses(error)
    assert diagnose(frame, frame["ground"] - frame["upper"], compare=False).redundant == ["living"]


def test_a_total_stays_though_it_is_in_two_dependencies():
    frame, price = houses()
    frame["plot"] = frame["living"] + 6 * frame["age"]
    found = diagnose(frame, price)
    assert len(found.redundant) == 2 and "living" not in found.redundant
    assert diagnose(frame.drop(columns=found.redundant)).vif.max() < 10


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("true", [0, 1])
def test_of_two_twins_the_closer_to_the_target_stays_and_of_copies_the_first(store, true):
    X = np.random.default_rng(0).normal(size=(500, 4))
    X[:, 1], X[:, 3] = X[:, 0] + X[:, 1] / 5, 2 * X[:, 2]
    assert diagnose(store(X), X[:, true] + X[:, 2] / 3, compare=False).redundant == ["x3", f"x{1 - true}"]


def test_a_category_is_not_dropped_for_one_level():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"town": random.choice(list("abcdef"), 600)})
    frame["coast"] = (frame["town"] == "b") + random.normal(size=600) / 20
    assert diagnose(frame, frame["coast"] + random.normal(size=600) / 100, compare=False).redundant == ["coast"]


def test_moments_take_the_relevance_of_a_sample():
    frame, price = houses()
    sample = diagnose(frame[:200], price[:200], compare=False)
    assert sample.relevance == pytest.approx((frame[:200].corrwith(price[:200]) ** 2).to_dict())
    moments = (600, frame.mean().to_numpy(), 599 * frame.cov().to_numpy(), list(frame.columns))
    assert diagnose_moments(*moments, relevance=sample.relevance).redundant == ["upper"]


def test_the_advice_names_one_model_and_one_list_in_full():
    random = np.random.default_rng(0)
    X = np.repeat(random.normal(size=(300, 20)), 2, axis=1) + random.normal(size=(300, 40)) / 20
    found = diagnose(X)
    model, columns = found.advice[1:]
    assert model.startswith("Use ridge.")
    assert len(found.redundant) == 20
    assert f"drop {', '.join(found.redundant)}." in columns


def test_levels_that_repeat_others_are_named_and_their_columns_stay():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.choice(list("abc"), (300, 2)), columns=["finish", "quality"]).mask(
        random.random((300, 1)).repeat(2, 1) < 0.1
    )
    found = diagnose(frame)
    assert (found.redundant, found.redundant_levels) == ([], ["quality=(missing)"])
    assert "quality=(missing). No VIF is then above 10" in found.advice[-1]
