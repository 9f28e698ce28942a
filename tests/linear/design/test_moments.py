import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from riata.linear.design.base import moments_of
from riata.linear.design.rows import RowCount

TABLE = np.random.default_rng(0).integers(-9, 10, size=(40, 4)).astype(float)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 39), st.sampled_from([0.0, 1e4, 1e9]))
def test_merging_loses_nothing_to_a_large_mean(cut, shift):
    first, second = (moments_of(part[:, :3], part[:, 3]) for part in np.split(TABLE + shift, [cut]))
    merged = first.merge(second)
    assert_allclose(merged.mean, TABLE.mean(axis=0) + shift, rtol=1e-14, atol=1e-14)
    assert_allclose(merged.cross, np.cov(TABLE.T, ddof=0) * 40, atol=1e-10 + 1e-13 * shift)


def test_squared_errors_need_no_rows():
    rng = np.random.default_rng(1)
    X, y, weights = TABLE[:, :3], TABLE[:, 3], rng.random(40)
    coefs, center, levels = rng.normal(size=(5, 1, 3)), rng.normal(size=3), rng.normal(size=(5, 1))
    expected = np.average((levels[..., None] + coefs @ (X - center).T - y) ** 2, axis=2, weights=weights)
    assert_allclose(moments_of(X, y, weights).mean_squared_errors(coefs, np.arange(3), center, levels), expected)


def test_whole_weights_count_as_repeated_rows():
    whole, fractions = RowCount.of(np.array([2.0, 0, 3])), RowCount.of(np.array([0.5, 0]))
    assert (whole.rows, fractions.rows, whole.merge(whole).rows, whole.merge(fractions).rows) == (5, 1, 10, 3)
