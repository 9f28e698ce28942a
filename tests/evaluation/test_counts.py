import numpy as np
import pytest
from scipy.stats import poisson
from sklearn.metrics import mean_poisson_deviance

from riata.evaluation.counts import CountMetrics, frequencies
from riata.evaluation.scoring import Scorer

RANDOM = np.random.default_rng(0)
EXPOSURES, WEIGHTS = RANDOM.uniform(0.5, 3, (2, 3000))
MEANS = EXPOSURES * RANDOM.lognormal(0, 0.5, 3000)
Y = RANDOM.poisson(MEANS * RANDOM.gamma(2, 0.5, 3000)).astype(float)


def test_the_deviance_is_scikit_learns_and_is_explained_beyond_the_exposure():
    scorer = Scorer(Y, [((), np.arange(3000))], CountMetrics(), WEIGHTS, exposures=EXPOSURES)
    found, null = scorer.pooled([MEANS]), EXPOSURES * (WEIGHTS @ Y) / (WEIGHTS @ EXPOSURES)
    own, worst = (mean_poisson_deviance(Y, means, sample_weight=WEIGHTS) for means in (MEANS, null))
    assert [found["deviance"], found["deviance_explained"]] == pytest.approx([own, 1 - own / worst])


def test_a_prediction_of_zero_has_a_finite_loss():
    none, missed = CountMetrics().row_losses(np.array([0.0, 1.0]), np.zeros(2))
    assert none == 0 and 10 < missed < 100


def test_a_rootogram_shows_overdispersion():
    found = frequencies(Y, MEANS, np.ones(3000))
    assert found.observed[:3].tolist() == np.bincount(Y.astype(int))[:3].tolist()
    assert found.poisson[:3] == pytest.approx(poisson.pmf(np.arange(3)[:, None], MEANS).sum(axis=1))
    assert found.negative_binomial[:3] == pytest.approx(found.observed[:3], rel=0.1)
    assert found.observed[0] > 1.25 * found.poisson[0] and found.poisson.sum() == pytest.approx(3000)
    assert found.dispersion == pytest.approx(1 + (MEANS**2).sum() / 2 / MEANS.sum(), rel=0.15)
