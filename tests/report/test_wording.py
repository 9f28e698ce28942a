from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import riata
from riata.report.page import Page
from riata.report.results import Evidence
from riata.report.study import study_page
from riata.report.wording import effects, external


def draw(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(120, 6)), columns=list("abcdef")).assign(sex=random.integers(1, 3, 120))
    table["total"] = table["a"] + table["b"]
    return table.assign(y=3 * table["total"] + table["sex"] + random.normal(size=120))


@pytest.fixture(scope="module")
def results():
    return riata.analyze(draw(0), "y", models="lasso,lasso_refit", repeats=1, test=draw(1)).results


def test_two_values_are_compared_by_name_and_an_unclear_key_column_is_explained(results):
    titles = [effects.effect_title(effect, results.data.units) for effect in results.effects.fitted.effects]
    assert {"sex, 2 vs 1", "a"} <= set(titles)
    results = replace(results, key_columns=["total", "f"], shapes={"total": "rising", "f": "unclear"})
    (note,) = effects.unclear_keys(results.effects.fitted, results)
    assert note.startswith("It is not clear for f:") and note in study_page(Page(), results)


@pytest.mark.parametrize(("gain", "as_good"), [(0.68, True), (0.63, False)])
def test_a_refit_with_a_third_more_error_is_not_as_good(results, gain, as_good):
    guess = results.baseline.validated.metrics["rmse"].estimate

    def gaining(name, share):
        model = results.models[name]
        lead = replace(model.versus_baseline, estimate=-share * guess)
        return replace(model, versus_baseline=lead, versus_best=replace(lead, low=-1.0, high=1.0, p_value=0.5))

    models = {"lasso": gaining("lasso", 0.72), "lasso_refit": gaining("lasso_refit", gain)}
    assert any(effects.small_model(replace(results, models=models, best="lasso"))) == as_good


def test_a_lead_that_only_the_test_table_shows_is_stated(results):
    assert len(external.external_result(results)) == 1
    assert "did clearly beat a guess" in external.external_result(replace(results, evidence=Evidence.INCONCLUSIVE))[1]


def test_a_lead_in_every_fold_counts_though_one_count_is_huge():
    random = np.random.default_rng(0)
    x = np.r_[random.normal(size=99), 5]
    table = pd.DataFrame({"x": x, "y": random.poisson(np.exp(1 + x + random.normal(0, 0.6, 100)))})
    results = riata.analyze(table, "y", task="count", models="unpenalized", repeats=1).results
    assert results.gain.high > 0 and results.beats_baseline
