import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from riata.evaluation.copies import copied_rows


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 30))
def test_every_copy_of_a_fine_row_is_found(seed, columns, copies):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.normal(size=(100, columns + 1)), random.integers(2, size=100)])
    origin = np.r_[np.arange(100), random.integers(100, size=copies)]
    groups = copied_rows(X[origin])
    assert (groups == groups[origin]).all() and len(set(groups)) == 100


@given(st.integers(0, 1000), st.integers(3, 10))
def test_coarse_columns_that_go_together_make_no_copies(seed, columns):
    random = np.random.default_rng(seed)
    X = np.round(np.exp(random.normal(size=(500, 1)) + random.normal(size=(500, columns)) / 3)).clip(1, 10)
    assert len(np.unique(X, axis=0)) < 400 and len(set(copied_rows(X))) == 500
