import numpy as np
import pandas as pd
import pytest

import riata
from riata.terms.encoding import Encoding
from riata.terms.scales import Scales, penalty_factors

NONE_FORCED = np.zeros(2, bool)


def table(sizes):
    random = np.random.default_rng(0)
    site = random.permutation(np.repeat(list("abcdefgh")[: len(sizes)], sizes))
    return pd.DataFrame({"site": site, "x": random.normal(size=len(site))}), random.normal(size=len(site))


def encode(frame, kind="indicators", weights=None):
    encoder = Encoding(kind).fit(frame)
    matrix = encoder.transform(frame)
    return matrix, Scales.of(encoder.terms(), matrix, weights)


@pytest.mark.parametrize("kind", ["dummies", "indicators"])
@pytest.mark.parametrize("sizes", [(30, 50), (30, 50, 10, 20)])
def test_strength_is_the_spread_of_the_whole_contribution(kind, sizes):
    frame, _ = table(sizes)
    weights = np.arange(len(frame)) % 3 + 1.0
    matrix, scales = encode(frame, kind, weights)
    coefs = -np.arange(1.0, matrix.shape[1] + 1)
    site, x = (np.cov(part, aweights=weights, ddof=0) ** 0.5 for part in (matrix[:, :-1] @ coefs[:-1], frame["x"]))
    expected = [-site if len(sizes) == 2 else site, coefs[-1] * x]
    assert scales.standardized(coefs) == pytest.approx(expected)
    assert scales.standardized(np.array([coefs / -2, coefs])) == pytest.approx(expected)


def test_a_level_of_two_rows_adds_no_strength():
    _, scales = encode(table((100, 100, 2))[0])
    assert scales.standardized(np.array([1, 1, 1000, 0])) == pytest.approx([0, 0])


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_rare_level_is_penalised_on_the_scale_of_one_in_twenty(l1_ratio):
    frame, noise = table((120, 75, 4, 1))
    matrix, scales = encode(frame)
    y = matrix @ [0, 1, 6, 30, 1] + noise
    options = {"l1_ratio": l1_ratio, "alphas": [0.05], "tol": 1e-12}
    path = riata.fit_path(
        matrix, y, penalty_factor=penalty_factors(scales.terms, scales.means, NONE_FORCED, l1_ratio), **options
    )
    by_hand = matrix / np.maximum(matrix.std(axis=0), np.sqrt(0.05 * 0.95))
    expected = riata.fit_path(by_hand, y, standardize=False, **options).predict(by_hand, 0.05)
    assert path.predict(matrix, 0.05) == pytest.approx(expected, abs=1e-4)


def test_a_forced_category_is_fitted_by_least_squares():
    frame, y = table((30, 50, 3))
    matrix, scales = encode(frame)
    path = riata.fit_path(matrix, y, alphas=[100], **scales.penalty_options(np.array([True, False]), 1))
    assert path.predict(matrix, 100) == pytest.approx(pd.Series(y).groupby(frame["site"]).transform("mean"))
    assert np.count_nonzero(path.coefs) == 2
