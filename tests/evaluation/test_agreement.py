import numpy as np
import pytest
from scipy.special import expit, softmax

from riata.evaluation.agreement import Agreement
from riata.evaluation.intervals import Estimate
from riata.evaluation.scoring import Scorer
from riata.evaluation.survival.metrics import with_risk_groups
from riata.targets import Binary, Count, Multiclass, Number, Survival

ROWS = np.arange(120)
SCORE, NOISE, EXPOSURE = 1.5 * np.sin(ROWS), (ROWS * 37 % 101 + 0.5) / 101, 1.0 + ROWS % 4
CLASSES = (expit(0.6 * SCORE - 0.5) > NOISE).astype(int)
COUNTS = np.floor(-np.log(NOISE) * EXPOSURE * np.exp(0.6 * SCORE))
TIMES = np.column_stack([np.ceil(-10 * np.log(NOISE) / np.exp(0.6 * SCORE)), ROWS % 4 > 0])
BINARY = Binary("y", ("no", "yes"))


def assessed(target, y, predicted, **options):
    return target.assess(Scorer(y, [((), np.arange(len(y)))], target.metrics, **options), [predicted])


def chances(risk):
    return np.column_stack([1 - risk, risk])


def ends(found):
    return [found.estimate, found.low, found.high]


def test_two_classes_match_r():
    """glm(y ~ score, binomial) and glm(y ~ offset(score), binomial), with confint.default."""
    found = assessed(BINARY, CLASSES, chances(expit(SCORE))).metrics
    assert ends(found["calibration_slope"]) == pytest.approx([0.622108, 0.249003, 0.995213], abs=1e-5)
    assert ends(found["calibration_intercept"]) == pytest.approx([-0.4705, -0.88001, -0.060989], abs=1e-5)


def test_counts_match_r_and_allow_for_overdispersion():
    """glm(y ~ score + offset(log(exposure)), quasipoisson), whose standard error is a floor."""
    found = assessed(Count(), COUNTS, EXPOSURE * np.exp(SCORE), exposures=EXPOSURE).agreement
    slope, error = [0.756269, 0.125157]
    assert found.slope.estimate == pytest.approx(slope, abs=1e-6)
    assert 1.96 * error < found.slope.high - slope < 3 * error
    assert found.intercept.estimate == pytest.approx(np.log(COUNTS.sum() / (EXPOSURE @ np.exp(SCORE))))


def test_survival_matches_r_and_its_intercept_mends_the_mean_risk():
    """coxph(Surv(time, event) ~ score), with confint."""
    target = Survival(horizons=(8.0,))
    curves = np.exp(-np.outer(np.exp(SCORE), target.times / 30))
    found = assessed(target, TIMES, with_risk_groups(SCORE, np.zeros(2), curves)).agreement
    assert ends(found.slope) == pytest.approx([0.54857, 0.323456, 0.773685], abs=1e-5)
    assert 1 - np.mean(curves[:, -1] ** np.exp(found.intercept.estimate)) == pytest.approx(found.observed)
    assert found.is_shifted and found.intercept.low > 0


def test_copies_of_a_subject_do_not_narrow_the_interval_of_a_survival_slope():
    target, scores = Survival(horizons=(8.0,)), np.tile(SCORE, 4)
    predicted = with_risk_groups(scores, np.zeros(2), np.exp(-np.outer(np.exp(scores), target.times / 30)))
    copied = assessed(target, np.tile(TIMES, (4, 1)), predicted, groups=np.tile(ROWS, 4)).agreement.slope
    assert ends(copied) == pytest.approx([0.54857, 0.323456, 0.773685], abs=0.03)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_numbers_match_least_squares_in_any_unit(unit):
    y = unit * (0.5 * SCORE + NOISE)
    found = assessed(Number(), y, unit * SCORE).agreement
    assert found.slope.estimate == pytest.approx(np.polyfit(unit * SCORE, y, 1)[0])
    assert found.intercept.estimate == pytest.approx(np.mean(y - unit * SCORE))
    assert found.is_tilted and found.is_shifted


def test_copies_of_a_subject_do_not_narrow_the_interval():
    once = assessed(BINARY, CLASSES, chances(expit(SCORE))).agreement.slope
    copied = assessed(BINARY, np.tile(CLASSES, 4), chances(expit(np.tile(SCORE, 4))), groups=np.tile(ROWS, 4))
    assert ends(copied.agreement.slope) == pytest.approx(ends(once), abs=0.03)


def test_of_many_classes_the_worst_is_named():
    random = np.random.default_rng(0)
    scores = random.normal(size=(1500, 4))
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    target = Multiclass("y", tuple("abcd"))
    fair, biased = (assessed(target, y, softmax(scores + shift * np.eye(4)[2], axis=1)).agreement for shift in (0, 1))
    assert not (fair.is_shifted or fair.is_tilted)
    assert biased.about == "c" and biased.intercept.low < -1 < biased.intercept.high


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("risk", [np.full(120, 0.3), 0.1 + 0.8 * CLASSES, 1.0 * CLASSES])
def test_constant_or_separating_predictions_have_no_slope(risk):
    assert np.isnan(assessed(BINARY, CLASSES, chances(risk)).agreement.slope.estimate)


@pytest.mark.parametrize(
    ("slope", "tilted"), [((0.6, 0.4, 0.8), True), ((0.6, 0.25, 0.95), False), ((0.87, 0.86, 0.88), False)]
)
def test_a_miss_must_be_sure_and_matter(slope, tilted):
    assert Agreement(Estimate(*slope), Estimate(0, -1, 1), 0, 0).is_tilted == tilted
