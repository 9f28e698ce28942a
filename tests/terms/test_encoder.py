import json

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from sklearn.utils.estimator_checks import check_estimator

from riata.tables import Encoder

FRAME = pd.DataFrame(
    {
        "colour": pd.Categorical(["red", "blue", "red", None, "green", "red"]),
        "x": [1, nan, 3, 8, 1000, nan],
        "sex": pd.Categorical(["M", "F", "M", "M", "F", None]),
        "late": [nan, nan, nan, nan, 5, 6],
    }
)
TRAIN, TEST = FRAME.iloc[:4], FRAME.iloc[4:]


def test_dummies_and_means_come_from_the_training_rows_only():
    encoder = Encoder()
    matrix = encoder.fit_transform(TRAIN)
    assert encoder.get_feature_names_out().tolist() == ["colour=blue", "colour=(missing)", "x", "sex=M", "late"]
    assert encoder.sources_.tolist() == [0, 0, 1, 2, 3]
    assert matrix.tolist() == [[0, 0, 1, 1, 0], [1, 0, 4, 0, 0], [0, 0, 3, 1, 0], [0, 1, 8, 1, 0]]
    assert encoder.transform(TEST).tolist() == [[0.25, 0.25, 1000, 0, 5], [0, 0, 4, 0.75, 6]]
    assert FRAME["x"].isna().sum() == 2


def test_codes_keep_missing_values_and_set_unseen_levels_apart():
    encoder = Encoder("codes").fit(TRAIN)
    np.testing.assert_array_equal(encoder.transform(TEST), [[2, 1000, 0, 5], [1, nan, nan, 6]])
    assert encoder.categorical_.tolist() == [True, False, True, False]


@pytest.mark.parametrize("kind", ["dummies", "codes"])
def test_a_stored_encoder_matches_columns_and_levels_by_name(kind):
    encoder = Encoder(kind).fit(TRAIN)
    stored = Encoder.from_dict(json.loads(json.dumps(encoder.to_dict())))
    shuffled = FRAME.assign(colour=FRAME["colour"].astype(object)).iloc[:, ::-1]
    np.testing.assert_array_equal(stored.transform(shuffled), encoder.transform(FRAME))


@pytest.mark.parametrize("damage", [{"means": [0]}, {"levels": {"9": ["a"]}}, {"kind": "other"}])
def test_a_damaged_encoder_is_refused(damage):
    with pytest.raises(ValueError, match="encoder"):
        Encoder.from_dict(Encoder().fit(TRAIN).to_dict() | damage)


def test_scikit_learn_conventions():
    results = check_estimator(Encoder(), on_fail=None, on_skip=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_an_array_has_numbered_columns():
    X = np.append(np.arange(30.0), 1e6)[:, None] * [1, 1]
    encoder = Encoder(limit=["x1"]).fit(X)
    assert encoder.get_feature_names_out().tolist() == ["x0", "x1"]
    assert encoder.transform(X)[-1].tolist() == [1e6, 29]
