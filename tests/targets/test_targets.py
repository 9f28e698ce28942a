import numpy as np
import pytest
from scipy.stats import chi2_contingency, f_oneway

from riata.linear.families.registry import family_named
from riata.targets import Binary, Count, Multiclass, Number

RANDOM = np.random.default_rng(0)
CASES = [
    (Number(), RANDOM.normal(size=90)),
    (Count(), RANDOM.poisson(3, 90).astype(float)),
    (Binary("y", ("a", "b")), RANDOM.integers(2, size=90)),
    (Multiclass("y", ("a", "b", "c")), RANDOM.integers(3, size=90)),
]
WEIGHTS = RANDOM.exponential(size=90)


@pytest.mark.parametrize(("target", "y"), CASES)
def test_the_null_prediction_is_the_best_constant_and_its_family_gives_it(target, y):
    null = target.null_prediction(y, WEIGHTS)
    scores = np.tile(target.score_of(null), (90, 1))
    predict = family_named(target.family).predict
    assert predict(scores)[0] == pytest.approx(null)
    for step in 0.05 * np.vstack([np.eye(target.outputs), -np.eye(target.outputs)]):
        assert target.metrics.mean_loss(y, predict(scores), WEIGHTS) < target.metrics.mean_loss(
            y, predict(scores + step), WEIGHTS
        )


@pytest.mark.parametrize(("target", "y"), CASES)
def test_calibration_runs_from_the_null_prediction_to_the_models(target, y):
    null, predicted = (
        target.null_prediction(y),
        family_named(target.family).predict(RANDOM.normal(size=(5, target.outputs))),
    )
    assert target.calibrated(predicted, null, 1) == pytest.approx(predicted)
    assert target.calibrated(predicted, null, 0) == pytest.approx(np.array([null] * 5))


def test_associations_match_scipy():
    (number, x), (classes, y), levels = CASES[0], CASES[3], np.arange(90) % 4
    f = f_oneway(*(x[y == index] for index in range(3))).statistic
    assert classes.association(x[:, None], y)[0] ** 2 == pytest.approx(2 * f / (2 * f + 87))
    assert number.explained_by_levels(y, x) == pytest.approx(2 * f / (2 * f + 87))
    table = np.histogram2d(levels, y, [4, 3])[0]
    assert classes.explained_by_levels(levels, y) == pytest.approx(chi2_contingency(table).statistic / 90 / 2)
