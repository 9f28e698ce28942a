import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from riata.errors import InputError
from riata.forest.coding.binning import MISSING, find_bins
from riata.forest.coding.codes import encode


def coded(X, categorical=False):
    bins = find_bins(X, np.full(X.shape[1], categorical))
    return encode(X, bins).table.astype(int)


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=300))
def test_codes_keep_the_order_of_any_floats(values):
    x = np.array(values)
    codes = coded(x[:, None])[:, 0]
    assert np.array_equal(codes == MISSING, np.isnan(x))
    x, codes = x[~np.isnan(x)], codes[~np.isnan(x)]
    assert np.array_equal(x[:, None] < x, codes[:, None] < codes)


def test_neighbouring_floats_and_the_largest_are_told_apart():
    big = np.finfo(float).max
    x = np.array([-big, 1, np.nextafter(1, 2), np.nextafter(np.nextafter(1, 2), 2), big])
    assert coded(x[:, None])[:, 0].tolist() == [0, 1, 2, 3, 4]


def test_the_extremes_of_a_long_column_have_codes_of_their_own():
    codes = coded(np.arange(300_000.0)[:, None])[:, 0]
    assert codes.max() < MISSING - 1
    assert len(set(codes[:150])) == len(set(codes[-150:])) == 150


@pytest.mark.parametrize("shape", [(700, 5), (9, 1200), (1, 40), (300, 33)])
def test_sparse_and_dense_tables_get_the_same_codes(shape):
    X = sparse.random_array(shape, density=0.3, format="csr", random_state=0)
    assert np.array_equal(coded(X), coded(X.toarray()))


def test_too_many_levels_are_refused():
    with pytest.raises(InputError, match="70,000 levels"):
        coded(np.arange(70_000.0)[:, None], categorical=True)
