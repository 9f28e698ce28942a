"""Ordinary effects against R (lm, glm, survival::coxph, nnet::multinom) and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import riata

COLUMNS = ["dose", "age", "site"]


@pytest.mark.parametrize(
    ("family", "target", "expected"),
    [
        ("gaussian", "number", [0.51416439, 0.20114824, 0.82718054, 0.001386106]),
        ("binomial", "two", [0.39232266, -0.34883946, 1.1334848, 0.29951384]),
        ("poisson", "count", [0.4139129, 0.25758474, 0.57024107, 4.0044327e-07]),
        ("cox", ["start", "time", "event"], [0.46666387, 0.070932065, 0.86239568, 0.020817761]),
    ],
)
def test_they_equal_r(cohort, family, target, expected):
    offset = np.log(cohort["exposure"]) if family == "poisson" else None
    found = riata.infer(cohort[COLUMNS], cohort[target], family, offset=offset)
    assert found.index.tolist() == ["dose", "age", "site=b", "site=c"] and found.attrs["method"] == "ordinary"
    assert found.loc["site=c", ["estimate", "low", "high", "p_value"]].tolist() == pytest.approx(expected, rel=1e-6)
    assert found["p_adjusted"].to_numpy() == pytest.approx(sm.stats.fdrcorrection(found["p_value"])[1])


def test_many_classes_equal_multinom(cohort):
    found = riata.infer(cohort[COLUMNS], cohort["three"], "multinomial").loc["dose"]
    assert found.index.tolist() == ["mid", "top"]
    assert found["estimate"].tolist() == pytest.approx([0.48134264, 1.1194043], rel=1e-5)
    assert found["std_error"].tolist() == pytest.approx([0.18023658, 0.19787445], rel=1e-4)
    against_top = riata.infer(cohort[COLUMNS], cohort["three"], "multinomial", base_class="top").loc["dose"]
    assert against_top["estimate"].to_dict() == pytest.approx({"low": -1.1194043, "mid": -0.6380617}, rel=1e-5)


def test_weights_and_clusters_equal_coxph_but_for_the_small_sample_factor(cohort):
    y = cohort[["start", "time", "event"]]
    found = riata.infer(cohort[COLUMNS], y, "cox", cohort["ward"], sample_weight=7 * cohort["weight"])
    assert found["estimate"].tolist() == pytest.approx([0.44610404, 0.0027794875, 0.13633534, 0.48976865], rel=1e-6)
    errors = np.array([0.086823383, 0.0068406933, 0.16336213, 0.16685532]) * np.sqrt(80 / 79 * 239 / 236)
    assert found["std_error"].tolist() == pytest.approx(errors, rel=1e-6)


@pytest.mark.parametrize(("family", "target", "peer"), [("gaussian", "number", sm.OLS), ("binomial", "two", sm.Logit)])
def test_clusters_equal_statsmodels(cohort, family, target, peer):
    X, y = cohort[["dose", "age"]], cohort[target]
    fitted = peer(y, sm.add_constant(X)).fit(cov_type="cluster", cov_kwds={"groups": cohort["ward"]}, use_t=True)
    found = riata.infer(X, y, family, cohort["ward"])
    assert found[["low", "high"]].to_numpy() == pytest.approx(fitted.conf_int().to_numpy()[1:], rel=1e-7)


@pytest.mark.parametrize(
    ("family", "target"), [("gaussian", "number"), ("binomial", "two"), ("cox", ["time", "event"])]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_frequencies_are_repeated_rows(cohort, family, target, weighted):
    times = np.arange(len(cohort)) % 3
    long = cohort.loc[cohort.index.repeat(times)]
    found, expected = (
        riata.infer(own[["dose", "age"]], own[target], family, frequency=f, sample_weight=own["weight"] ** weighted)
        for own, f in ((cohort, times), (long, None))
    )
    pd.testing.assert_frame_equal(found, expected, rtol=1e-7)


def test_a_reference_level_gives_the_contrast(cohort):
    usual = riata.infer(cohort[COLUMNS], cohort["number"])["estimate"]
    found = riata.infer(cohort[COLUMNS], cohort["number"], reference={"site": "C"})["estimate"]
    assert found["site=b"] == pytest.approx(usual["site=b"] - usual["site=c"])


def test_dispersion_that_rises_with_the_mean_gets_the_sandwich():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2))
    y = random.poisson(np.exp(1 + X[:, 0]) * random.exponential(size=2000))
    expected = sm.GLM(y, sm.add_constant(X), sm.families.Poisson()).fit(cov_type="HC0").bse[1:]
    assert riata.infer(X, y, "poisson")["std_error"].tolist() == pytest.approx(expected, rel=2e-3)


def test_a_level_of_one_cluster_is_not_called_certain(cohort):
    X = pd.DataFrame({"alone": cohort["ward"] == 0})
    plain, clustered = (riata.infer(X, cohort["number"], groups=own) for own in (None, cohort["ward"]))
    assert clustered["std_error"].item() >= plain["std_error"].item()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "gamma", "y": np.ones(240)}, "need one of the families"),
        ({"family": "poisson"}, "cannot be negative"),
        ({"y": np.zeros(3)}, "240 rows"),
        ({"reference": {"site": "z"}}, "Choose from: a, b, c"),
        ({"reference": {"age": 60}}, "holds numbers"),
        ({"reference": {"sex": "f"}}, "not among the predictors"),
        ({"groups": np.zeros(240)}, "at least two clusters"),
        ({"frequency": np.full(240, 0.5)}, "whole numbers"),
    ],
)
def test_bad_input_is_explained(cohort, options, message):
    with pytest.raises(riata.InputError, match=message):
        riata.infer(cohort[COLUMNS], **{"y": cohort["number"]} | options)
