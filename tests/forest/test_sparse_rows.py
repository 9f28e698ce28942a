import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from riata.forest.coding.binning import find_bins
from riata.forest.coding.codes import encode, encode_sparse
from riata.forest.growing.grower import grow
from riata.forest.growing.joining import join
from riata.forest.growing.response import Response
from riata.forest.growing.scans import FEW_ROWS
from riata.forest.growing.training import TrainingSet, TreeParameters
from riata.forest.predicting.averaging import TreeSubset, add_trees


def awkward_table(r, rows, columns):
    """Columns from empty to full, with both signs, ties, missing values and empty rows."""
    X = r.normal(size=(rows, columns)).round(r.choice([0, 3]))
    X[r.random(X.shape) < r.choice([0, 0.1])] = np.nan
    X[r.random(X.shape) >= r.choice([0, 0.02, 0.02, 0.1, 1], columns)] = 0
    X[: r.choice([0, 3])] = 0
    return X


@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 2, 4]), st.sampled_from([1, 4]), st.sampled_from([0.1, 1]))
def test_sparse_codes_change_no_tree_and_no_prediction(seed, classes, leaf, share):
    r = np.random.default_rng(seed)
    rows, columns = int(r.integers(1, 400)), int(r.integers(1, 60))
    X, new_X = awkward_table(r, rows, columns), awkward_table(r, 50, columns)
    y, weights = np.nan_to_num(X[:, :5]).sum(axis=1) + r.normal(size=rows), r.uniform(0.2, 3, rows)
    labels = y.argsort().argsort() * classes // rows
    response = Response.of_classes(labels, classes, weights) if classes else Response.of_numbers(y, weights)
    # Dense codes split smaller nodes with no histogram.
    parameters = TreeParameters(int(np.ceil(share * columns)), rows, FEW_ROWS + 1, leaf, rows, False)

    def results(store, code):
        bins = find_bins(store(X), np.zeros(columns, bool))
        batches = grow(TrainingSet(bins, code(store(X), bins), response, parameters), np.arange(3, dtype=np.uint64))
        forest = join(batches, bins, response.values)
        codes = code(forest.select(store(new_X)), forest.bins)
        sums = add_trees(forest, TreeSubset(np.arange(3)), codes, np.zeros((50, classes or 1)))
        return forest.trees.nodes, forest.bins.cuts, sums, sum(batch.gains for batch in batches)

    from_sparse, dense = results(sparse.csr_array, encode_sparse), results(np.asarray, encode)
    assert np.array_equal(from_sparse[0], dense[0])
    for ours, expected in zip(from_sparse[1:], dense[1:], strict=True):
        assert ours == pytest.approx(expected, abs=1e-9)


def test_repeated_entries_add_up_and_stored_zeros_are_zeros():
    X = sparse.csr_array(([1.0, 2, 0, 5, -5], [1, 1, 0, 0, 0], [0, 3, 5, 5]), shape=(3, 2))
    bins = find_bins(X, np.zeros(2, bool))
    assert bins.cuts.tolist() == [np.inf, 1.5, np.inf]
    assert encode_sparse(X, bins).nonzeros.rows.positions.tolist() == [1]
    assert X.nnz == 5
