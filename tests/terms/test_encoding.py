import json

import numpy as np
import pandas as pd
import pytest

from riata.terms.encoding import Encoding


def table(rows=120):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"site": random.choice(list("abcd"), rows), "x": random.normal(7, 1, rows)})
    frame = frame.assign(same="one", sex=random.choice(["F", "M"], rows), z=random.normal(size=rows))
    frame.loc[::11, "site"], frame.loc[::13, "x"] = None, np.nan
    return frame


def test_every_level_has_an_indicator_unless_there_are_two():
    frame = pd.DataFrame({"site": list("cabbc" + "b"), "sex": list("MFMMFM")})
    encoder = Encoding("indicators", sort=False).fit(frame)
    assert encoder.terms().names == ["site=b", "site=c", "site=a", "sex=M"]
    assert encoder.transform(frame)[:3].tolist() == [[0, 1, 0, 1], [0, 0, 1, 0], [1, 0, 0, 1]]


@pytest.mark.parametrize("kind", ["dummies", "indicators", "codes"])
def test_unsorted_levels_ignore_their_names(kind):
    frame = table()
    renamed = frame.replace({"site": {"a": "z", "d": "A"}})
    np.testing.assert_array_equal(*(Encoding(kind, sort=False).fit_transform(X) for X in (frame, renamed)))


def test_dummies_predict_what_indicators_do_even_for_new_levels():
    frame, random = table(), np.random.default_rng(1)
    encoder = Encoding("indicators", sort=False, limit=["x"]).fit(frame)
    coefs, intercepts = random.normal(size=(3, len(encoder.sources_))), random.normal(size=3)
    new = frame.replace({"site": {"a": "new"}, "sex": {"F": "new"}}).assign(x=frame["x"].shift(1, fill_value=1e6))
    dummies, (relative, shifted) = encoder.as_dummies(), encoder.for_dummies(coefs, intercepts)
    assert dummies.to_dict() == Encoding(sort=False, limit=["x"]).fit(frame).to_dict()
    assert dummies.transform(new) @ relative.T + shifted == pytest.approx(encoder.transform(new) @ coefs.T + intercepts)


@pytest.mark.parametrize("kind", ["dummies", "indicators", "codes"])
def test_taking_columns_is_fitting_to_them(kind):
    frame = table()
    whole, part = (Encoding(kind, limit=["x", "z"]).fit(X) for X in (frame, frame.iloc[:, [0, 2, 4]]))
    assert whole.take([0, 2, 4]).transform(frame) == pytest.approx(part.transform(frame), nan_ok=True)
    assert whole.take([0, 2, 4]).limits_.keys() == {2}
    assert whole.take([]).transform(frame).shape == (len(frame), 0)


def test_limits_are_learned_from_the_training_rows_and_stored():
    frame = table()
    highest = frame["x"].drop(5).max()
    frame.loc[5, "x"] = 73_412
    encoder = Encoding(limit=["x"]).fit(frame)
    stored, term = Encoding.from_dict(json.loads(json.dumps(encoder.to_dict()))), encoder.terms().names.index("x")
    new = frame.head(3).assign(x=[np.nan, 15, 1e9])
    assert stored.transform(new)[:, term] == pytest.approx([frame["x"].clip(upper=highest).mean(), 15, highest])
    assert stored.vectors(new.astype(dict.fromkeys(["site", "same", "sex"], "category")))[term][2] == highest
    assert stored.limited(frame)["x"].max() == highest
    assert frame.loc[5, "x"] == 73_412


def test_an_encoder_stored_without_limits_has_none():
    stored = {"kind": "dummies", "columns": ["x", "c"], "levels": {"1": ["b", "a", None]}, "means": [2.0, 0.25, 0.5]}
    encoder = Encoding.from_dict(stored)
    new = pd.DataFrame({"x": [1e9, np.nan], "c": ["a", "other"]})
    assert encoder.transform(new).tolist() == [[1e9, 1, 0], [2, 0.25, 0.5]]
    assert encoder.to_dict() == stored


@pytest.mark.parametrize(("column", "lowest"), [("0", 0), ("9", 0), ("1", 5), ("1", float("nan"))])
def test_damaged_limits_are_refused(column, lowest):
    limits = {column: {"below": -4, "lowest": lowest, "highest": 1, "above": 5}}
    with pytest.raises(ValueError, match="limits"):
        Encoding.from_dict(Encoding().fit(table()).to_dict() | {"limits": limits})
