import json

import numpy as np
import pandas as pd
import pytest

from riata.terms.encoding import Encoding
from riata.terms.imputation import imputed, learn_imputation


def table(rows=2000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=["a", "b", "noise", "alone"])
    frame["site"] = pd.Categorical(random.choice(["north", "south", None], rows))
    frame["x"] = 10 + 2 * frame.a - frame.b + 3 * frame.site.isna() + 0.5 * random.normal(size=rows)
    frame.loc[::3, ["x", "alone"]] = np.nan
    return frame


def test_a_missing_cell_gets_the_least_squares_prediction_from_the_columns_that_matter():
    frame = table()
    (name, regression), *others = learn_imputation(frame).items()
    assert (name, others, sorted(regression.inputs)) == ("x", [], ["a", "b", "site"])
    design, known = np.c_[frame[["a", "b"]], pd.get_dummies(frame.site, dummy_na=True)], frame.x.notna()
    expected = design @ np.linalg.lstsq(design[known], frame.x[known])[0]
    filled = imputed(frame, {"x": regression})
    assert filled.x.to_numpy() == pytest.approx(frame.x.fillna(pd.Series(expected)), abs=1e-6, rel=0.05)
    assert np.median(abs(filled.x - expected)[~known]) < 1e-9
    assert regression.spread == pytest.approx(0.5, rel=0.05)
    assert frame.x.isna().any()


def test_a_column_that_is_missing_in_the_same_rows_is_not_relied_on():
    frame = table()
    assert sorted(learn_imputation(frame.assign(twin=frame.x * 2))["x"].inputs) == ["a", "b", "site"]


def test_wild_missing_and_unseen_inputs_give_an_ordinary_value():
    frame = table()
    new = pd.DataFrame({"a": [1e12, np.nan], "b": [-1e12, np.nan], "site": [None, "moon"]})
    assert learn_imputation(frame)["x"].predict(new) == pytest.approx([frame.x.max(), frame.x.mean()], abs=0.15)


def test_a_stored_encoder_reads_the_columns_that_it_imputes_from():
    frame = table(200)
    regressions = learn_imputation(frame)
    encoder = Encoding().fit(frame).imputing(regressions).take([2, 5])
    stored = json.loads(json.dumps(encoder.to_dict()))
    assert sorted(encoder.inputs) == ["a", "b", "noise", "site", "x"]
    assert Encoding.from_dict(stored).transform(frame)[:, 1] == pytest.approx(imputed(frame, regressions).x)
    assert encoder.take([0]).inputs == ["noise"]
    stored["imputation"]["x"]["categories"]["site"]["effects"].pop()
    with pytest.raises(ValueError, match="levels"):
        Encoding.from_dict(stored)
