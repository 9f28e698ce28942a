import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from riata.linear.solvers import cholesky


@numba.njit
def update(factor, gram, block, changes, vector):
    """Add a block of columns. Then add each column in `changes`, or for ~position remove that member."""
    cholesky.append_block(factor, block, gram, vector, 0.0)
    for change in changes:
        if change >= 0:
            cholesky.append(factor, change, gram[change], 0.0, cholesky.IF_INDEPENDENT)
        else:
            cholesky.remove(factor, ~change)
    cholesky.solve(factor, vector)


def test_updates_keep_the_factor_of_the_members_and_refuse_dependent_columns():
    X = np.random.default_rng(0).normal(size=(30, 9))
    X[:, 8] = X[:, 0] - 2 * X[:, 5]
    gram, factor, vector = X.T @ X, cholesky.empty_factor(9), np.arange(9.0)
    update(factor, gram, np.array([3, 0, 1]), np.array([5, 8, 7, ~2, 2, ~0, 6]), vector)
    members = factor.members[: factor.size[0]]
    assert members.tolist() == [0, 5, 7, 2, 6]
    upper, own = np.triu(factor.upper[:5, :5]), gram[np.ix_(members, members)]
    assert_allclose(upper.T @ upper, own, atol=1e-10)
    assert_allclose(vector[:5], np.linalg.solve(own, np.arange(5.0)))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 90), min_size=1, max_size=3))
def test_blocks_of_any_sizes_give_the_factor_of_lapack(counts):
    size = sum(counts)
    X = np.random.default_rng(size).normal(size=(size + 20, size))
    gram, factor = X.T @ X, cholesky.empty_factor(size)
    factor.upper[:] = np.nan
    for block in np.split(np.arange(size), np.cumsum(counts)[:-1]):
        update(factor, gram, block, np.zeros(0, int), np.zeros(size))
    assert factor.size[0] == size
    assert_allclose(np.triu(factor.upper[:size, :size]), np.linalg.cholesky(gram).T, atol=1e-8)


def test_a_block_that_is_not_positive_definite_is_refused():
    factor = cholesky.empty_factor(3)
    update(factor, np.array([[1.0, 2, 0], [2, 1, 0], [0, 0, 1]]), np.arange(3), np.zeros(0, int), np.zeros(3))
    assert factor.size[0] == 0
