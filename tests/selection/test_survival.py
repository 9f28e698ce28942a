import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import riata
from riata.selection.base import NothingSelectedWarning
from riata.selection.methods import METHODS, make_selector


@pytest.fixture(scope="module")
def rows():
    """`shift` moves the follow-up, and so the share of events, but not the hazard."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(400, 5)), columns=["strong", "shift", "a", "b", "c"])
    X["arm"] = random.choice(["drug", "placebo", "both"], 400)
    times = random.exponential(size=400) / np.exp(X["strong"] + 1.2 * (X["arm"] == "placebo"))
    ends = random.exponential(size=400) * np.exp(X["shift"])
    return X, pd.DataFrame({"time": np.minimum(times, ends), "event": times <= ends})


@pytest.mark.parametrize("method", [name for name in METHODS if name != "vif"])
def test_every_method_finds_the_columns_that_move_the_hazard(rows, method):
    selector = make_selector(method).fit(*rows)
    assert selector.ranking().index[:2].tolist() == ["strong", "arm"]
    assert "strong" in selector.selected_ and ("shift" not in selector.selected_ or method in ("lasso", "elastic_net"))


def test_the_lasso_is_that_of_cox_for_every_form_of_y(rows):
    X, y = rows[0].iloc[:, :5], rows[1]
    path = riata.fit_path(X, y, family="cox", alphas=[0.03])
    structured = np.array(list(zip(y["event"], y["time"], strict=True)), [("event", "?"), ("time", "f8")])
    for form in (y, y.to_numpy(float), structured, np.column_stack([np.zeros(400), y]).tolist()):
        found = riata.LassoSelector(0.03).fit(X, form).standardized_coef_
        np.testing.assert_allclose(found, path.standardized_coefs[0], atol=1e-5)
    assert riata.LassoSelector(cv=StratifiedKFold(3)).fit(X, y).selected_[0] == "strong"


def test_a_wrapper_can_refit_a_cox_model(rows):
    assert riata.WrapperSelector(riata.CoxNet(alpha=0.01, l1_ratio=0), cv=3).fit(*rows).selected_ == ["strong", "arm"]


def test_select_then_fit_predicts_survival(rows):
    model = riata.SelectThenFit(riata.FilterSelector(), riata.CoxNet(alpha=0.01))
    assert cross_val_score(model, *rows, cv=3).mean() > 0.7
    assert (np.diff(model.fit(*rows).predict_survival(rows[0], [0.1, 1])) < 0).all()
    with pytest.warns(NothingSelectedWarning):
        model.set_params(selector=riata.LassoSelector(10.0)).fit(*rows)
    assert model.score(*rows) == 0.5


def test_diagnose_keeps_the_twin_that_goes_with_the_hazard(rows):
    X, y = rows
    X = X.assign(twin=X["strong"] - 0.4 * (X["arm"] == "placebo"))[["twin", "strong", "b"]]
    found = riata.diagnose(X, y.assign(time=y["time"].mask(y.index < 2)))
    assert (found.redundant, found.rows) == (["twin"], 398)
    assert "log-rank scores" in str(found)
