import numpy as np
import pytest
from sklearn import config_context
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline

import riata

GROUPS = np.arange(60) % 6
TUNED = [riata.LassoCV, riata.ElasticNetCV, riata.LogisticNetCV, riata.RidgeCV]


@pytest.fixture(autouse=True)
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("kind", TUNED)
@pytest.mark.parametrize("name", ["groups", "site"])
def test_groups_reach_the_splitter_that_asks_for_them(simulate, kind, name):
    X, y = simulate(60, 4, "binomial")
    splitter = GroupKFold(3).set_split_request(groups=True if name == "groups" else name)
    found = make_pipeline(kind(alphas=8, cv=splitter)).fit(X, y, **{name: GROUPS})[-1]
    expected = kind(alphas=8, cv=list(GroupKFold(3).split(X, y, GROUPS))).fit(X, y)
    curve = "cv_loss_" if kind is riata.RidgeCV else "mse_path_"
    np.testing.assert_array_equal(getattr(found, curve), getattr(expected, curve))


@pytest.mark.parametrize("inner", [GroupKFold(2), KFold(2)])
def test_nested_validation_by_group(simulate, inner):
    X, y = simulate(60, 4)
    outer, model = GroupKFold(2), riata.LassoCV(alphas=8, cv=inner)
    found = cross_validate(model, X, y, cv=outer, params={"groups": GROUPS}, return_estimator=True, error_score="raise")
    for fitted, (train, _) in zip(found["estimator"], outer.split(X, y, GROUPS), strict=True):
        groups = GROUPS[train] if isinstance(inner, GroupKFold) else None
        np.testing.assert_array_equal(fitted.mse_path_, model.fit(X[train], y[train], groups=groups).mse_path_)
