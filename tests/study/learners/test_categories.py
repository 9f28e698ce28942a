import numpy as np
import pandas as pd
import pytest

from riata.study.learners.linear import ELASTIC_NET, LASSO


def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"site": random.choice([*"abcdef"], 400), "x": random.normal(size=400)})
    return X.assign(y=X.x + 2 * (X.site == "c") + random.normal(size=400))


@pytest.mark.parametrize("learner", [LASSO, ELASTIC_NET])
def test_a_category_enters_whole_whatever_its_levels_are_called(fit, learner):
    renamed = table().replace(dict(zip("abcdef", "zyxwvu", strict=True)))
    (fitted, model), (_, other) = fit(learner, table()), fit(learner, renamed)
    assert set(np.count_nonzero(fitted.tuning.curve.path.coefs[:, :6], axis=1)) == {0, 6}
    assert other.predict(renamed) == pytest.approx(model.predict(table()))


def test_a_level_of_two_extreme_rows_does_not_enter_before_a_real_effect(fit):
    rare = table().assign(y=lambda own: own.y - 2 * (own.site == "c") - 0.6 * own.x, site="usual")
    rare.loc[:3, "site"], rare.loc[:1, "y"] = ["odd", "odd", "other", "other"], 9
    coefs = fit(LASSO, rare)[0].tuning.curve.path.coefs
    assert coefs[coefs.any(axis=1)][0].nonzero()[0].tolist() == [3]
