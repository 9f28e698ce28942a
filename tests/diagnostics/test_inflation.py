import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_breast_cancer

from riata import diagnose
from riata.diagnostics import near_twins, prune_by_vif

pytestmark = pytest.mark.filterwarnings("error")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def vifs(X):
    return np.diag(np.linalg.inv(np.corrcoef(X.T)))


def test_pruning_matches_inverting_again_after_each_drop():
    X = load_breast_cancer().data
    left, expected = list(range(30)), []
    while (values := vifs(X[:, left])).max() > 5:
        expected.append((left.pop(values.argmax()), values.max()))
    assert_allclose(prune_by_vif(X, 5), expected)


def test_constants_and_copies_go_first_unless_kept():
    X = normal(50, 6)
    X[:, 1], X[:, 3], X[:, 5] = 7, -X[:, 0], X[:, 2] + 0.01 * X[:, 5]
    assert_allclose(prune_by_vif(X)[:2], [(1, np.nan), (3, np.inf)])
    assert [column for column, _ in prune_by_vif(X, keep=[1, 3, 5])] == [0, 2]
    assert [column for column, _ in prune_by_vif(X, keep=[0, 2, 3, 5])] == [1]


def test_a_category_goes_whole_and_may_have_every_level():
    levels = np.eye(4)[np.arange(80) % 4]
    X = np.column_stack([normal(80, 2), levels, levels[:, ::-1]])
    assert prune_by_vif(X[:, :6], source=[0, 1, 2, 2, 2, 2]) == []
    assert prune_by_vif(X, source=[0, 1, 2, 2, 2, 2, 3, 3, 3, 3]) == [(3, np.inf)]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_wide_table_is_pruned_to_low_vifs(convert):
    X = normal(30, 200)
    left = np.setdiff1d(np.arange(200), [column for column, _ in prune_by_vif(convert(X), keep=[150])])
    assert len(left) > 15
    assert 150 in left
    assert vifs(X[:, left]).max() <= 10


@given(st.integers(0, 1000), st.sampled_from([2, 40, 600, 1100]))
def test_partners_clusters_and_twins_agree_with_the_full_matrix(seed, width):
    X = normal(25, 60, seed=seed)[:, np.arange(width) % 60] * (-1) ** np.arange(width) + 0.3 * normal(
        25, width, seed=seed + 1
    )
    full = np.corrcoef(X.T) - np.eye(width)
    found = diagnose(X)
    assert_allclose(found.strongest["correlation"].abs(), np.abs(full).max(axis=1), atol=1e-5)

    clusters = [[int(name[1:]) for name in cluster.terms] for cluster in found.clusters]
    assert all((np.abs(full[first, rest]) >= 0.9).all() for first, *rest in clusters)
    members = [member for cluster in clusters for member in cluster]
    alone = np.setdiff1d(np.arange(width), members)
    assert len(members) + len(alone) == width
    assert (np.abs(full[np.ix_(alone, alone)]) < 0.9).all()

    for column, twins in zip([1, 0], near_twins(sparse.csr_array(X), [1, 0]), strict=True):
        expected = [other for other in np.argsort(-np.abs(full[column])) if abs(full[column, other]) >= 0.9]
        assert_allclose(twins, [(other, full[column, other]) for other in expected])
