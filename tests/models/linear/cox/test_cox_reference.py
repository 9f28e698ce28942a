"""Cox fits against R's. README.md says where the values come from."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import riata
from riata.linear.design import rows as passes
from riata.linear.families.cox import Cox

HERE = Path(__file__).parent
REFERENCE = json.loads((HERE / "reference.json").read_text())
ALPHAS = [0.1, 0.03, 0.003]


@pytest.fixture(params=REFERENCE)
def case(request):
    name, ties, kind = request.param.split()
    table = pd.read_csv(HERE / f"{name}.csv")
    row = np.arange(len(table))
    extras = {"sample_weight": 0.5 + row % 4 / 2, "offset": row % 3 / 10, "strata": table["stratum"].to_numpy()}
    X, y = table.iloc[:, 4:].to_numpy(float), table.iloc[:, :3].to_numpy(float)
    return X, y, ties, extras if kind == "weighted" else {}, REFERENCE[request.param]


def test_an_unpenalised_fit_is_coxphs(case):
    X, y, ties, extras, expected = case
    model = riata.CoxNet(0, ties=ties).fit(X, y, **extras)
    assert_allclose(model.coef_, expected["coef"], rtol=1e-8, atol=1e-11)
    first = {name: extras[name][:1] for name in extras.keys() - {"sample_weight"}}
    assert_allclose(model.predict_survival(X[:1], expected["times"], **first)[0], expected["survival"], rtol=1e-8)
    assert model.score(X, y, **extras) == pytest.approx(expected["concordance"][0], abs=1e-9)


def test_the_gain_in_log_likelihood_is_coxphs(case):
    X, y, ties, extras, expected = case
    strata = np.unique(extras.get("strata", np.zeros(len(y))), return_inverse=True)[1]
    weights, offsets = extras.get("sample_weight", np.ones(len(y))), extras.get("offset", np.zeros(len(y)))
    block = passes.Block.of(X, Cox().with_strata(y, strata), weights, Cox(ties), 1, offsets[None])
    null, fitted = passes.evaluate(np.outer([0, 1], [*expected["coef"], 0]), block)[0]
    assert null - fitted == pytest.approx(np.diff(expected["loglik"])[0], abs=1e-7)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_penalised_fit_is_glmnets(case, storage):
    X, y, ties, extras, expected = case
    path = riata.fit_path(storage(X), y, "cox", 0.7, ALPHAS, ties=ties, **extras)
    assert_allclose(path.standardized_coefs, np.reshape(expected["net"], (3, -1)) * path.deviations, atol=3e-4)
    assert_allclose(path.explained, expected["explained"], atol=2e-5)
    assert not path.intercepts.any()


@pytest.mark.parametrize("case", [key for key, values in REFERENCE.items() if "curve" in values], indirect=True)
def test_the_cross_validated_deviance_is_glmnets(case):
    X, y, ties, extras, expected = case
    tuned = riata.cv_path(X, y, np.arange(len(y)) % 5, family="cox", l1_ratio=0.7, alphas=ALPHAS, ties=ties, **extras)
    assert_allclose(tuned.mean_loss, expected["curve"], rtol=2e-4)
