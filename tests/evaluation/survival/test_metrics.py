import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riata.evaluation.scoring import Scorer
from riata.evaluation.survival.assessment import horizons
from riata.evaluation.survival.censoring import Censoring
from riata.evaluation.survival.metrics import SurvivalMetrics, outcome_of, scored_times, with_risk_groups
from riata.survival.curves import kaplan_meier

HORIZONS = (5.0, 12.0, 30.0)
METRICS = SurvivalMetrics(HORIZONS)


def predictions(risk, scale=20):
    return with_risk_groups(
        risk, np.array([-0.5, 0.5]), np.exp(-np.outer(np.exp(risk), scored_times(HORIZONS)) / scale)
    )


def test_the_metrics_equal_scikit_survivals(cohort):
    found = METRICS.score(cohort.y, predictions(cohort.risk))
    areas = [0.7086389548870197, 0.7733088853103577, 0.7469034421990262]
    expected = {
        "concordance": 0.6869934938933911,
        "uno_concordance": 0.6835383161643379,
        "time_auc": np.mean(areas),
        "integrated_brier": 0.19286555777055447,
    }
    assert found == pytest.approx(expected, rel=1e-12)
    scorer, predicted = Scorer(cohort.y, [((), np.arange(300))], METRICS), predictions(cohort.risk)
    by_time = horizons(scorer, [predicted], predicted).values()
    assert [own.metrics["auc"].estimate for own in by_time] == pytest.approx(areas, rel=1e-12)
    assert [own.roc.area for own in by_time] == pytest.approx(areas, rel=1e-9)
    briers = [0.19432107887468786, 0.19404489297371127, 0.1759939766654343]
    assert [own.metrics["brier"].estimate for own in by_time] == pytest.approx(briers, rel=1e-12)


def test_weights_are_repeated_rows_and_many_can_be_given_at_once(cohort):
    counts, predicted = np.random.default_rng(0).integers(0, 4, (3, 300)), predictions(cohort.risk)
    rows = np.repeat(np.arange(300), counts[0])
    assert METRICS.score(cohort.y, predicted, counts[0] * 1.0) == pytest.approx(
        METRICS.score(cohort.y[rows], predicted[rows])
    )
    scorer = Scorer(cohort.y, [((), np.arange(150)), ((), np.arange(150, 300))][:1], METRICS)
    together = scorer.pooled([predicted[:150]], counts * 1.0)
    for index, own in enumerate(counts):
        alone = scorer.pooled([predicted[:150]], own * 1.0)
        assert {name: values[index] for name, values in together.items()} == pytest.approx(alone)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.booleans())
def test_the_weighted_cases_and_controls_are_the_kaplan_meier_shares(seed, late):
    random = np.random.default_rng(seed)
    stop = random.exponential(size=60)
    start = stop * random.uniform(size=60) * (random.uniform(size=60) < 0.3 * late)
    outcome, times = np.column_stack([start, stop, random.uniform(size=60) < 0.6]), np.quantile(stop, [0.2, 0.6])
    cases, controls = Censoring.of(outcome).at_times(outcome, times)
    survival = kaplan_meier(outcome).at(times)
    np.testing.assert_allclose([cases.mean(axis=0), controls.mean(axis=0)], [1 - survival, survival])


def test_censoring_and_late_entry_leave_the_weighted_metrics_where_they_were():
    random = np.random.default_rng(0)
    risk = random.normal(size=40_000)
    times = 20 * random.exponential(size=len(risk)) / np.exp(risk)
    complete = METRICS.score(np.column_stack([times, np.ones(len(risk))]), predictions(risk))
    start = random.uniform(0, 15, len(risk)) * (random.uniform(size=len(risk)) < 0.6)
    ends, seen = start + random.uniform(0, 50, len(risk)), start < times
    y = np.column_stack([start, np.minimum(times, ends), times <= ends])[seen]
    partial = METRICS.score(y, predictions(risk[seen]))
    for name in ("uno_concordance", "time_auc", "integrated_brier"):
        assert partial[name] == pytest.approx(complete[name], abs=0.005)
    for scale in (15, 27):  # the loss is proper
        assert METRICS.mean_loss(y, predictions(risk[seen], scale)) > partial["integrated_brier"]


def test_horizons_beyond_the_follow_up_are_left_out(cohort):
    y = np.column_stack([np.minimum(cohort.y[:, 0], 20), cohort.y[:, 1] * (cohort.y[:, 0] < 20)])
    scorer, predicted = Scorer(y, [((), np.arange(300))], METRICS), predictions(cohort.risk)
    assert list(horizons(scorer, [predicted], predicted)) == [5, 12]
    assert scorer.pooled([predicted])["time_auc"] == pytest.approx((0.7086389548870197 + 0.7733088853103577) / 2)
    assert not Censoring.of(outcome_of(y)).reaches(np.array([20.0]))[0]
