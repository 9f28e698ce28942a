from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riata.evaluation.copies import copied_rows
from riata.evaluation.splits import Splitter, merge_groups


@given(st.integers(0, 10**6), st.integers(10, 80), st.booleans())
def test_each_repeat_tests_every_row_once_and_splits_no_group(seed, rows, grouped):
    random = np.random.default_rng(seed)
    groups = random.permutation(rows) // 2 if grouped else np.arange(rows)
    folds = Splitter.stratified(random.integers(0, 3, rows), groups).folds(5, 2, seed)
    assert (np.bincount(np.concatenate([test for _, test in folds])) == 2).all()
    for train, test in folds:
        assert len(train) + len(test) == rows
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("size", [1, 3])
def test_classes_are_spread_evenly_and_repeats_differ(size):
    y = np.repeat([0] * 45 + [1] * 5, size)
    folds = Splitter.stratified(y, np.arange(len(y)) // size).folds(5, 2)
    assert [np.bincount(y[test]).tolist() for _, test in folds] == [[9 * size, size]] * 10
    assert len({tuple(test) for _, test in folds}) == 10


def test_a_holdout_has_its_share_of_each_class():
    y = np.repeat([0, 1], [357, 212])
    assert np.bincount(y[Splitter.stratified(y).holdout(0.3)[1]]).tolist() == [107, 64]


def test_forward_folds_train_on_the_past_and_on_other_subjects():
    random = np.random.default_rng(0)
    time, groups = random.integers(0, 30, 200), random.integers(0, 150, 200)
    splitter = Splitter.stratified(np.zeros(200, int), groups, time)
    for train, test in [*splitter.folds(5), splitter.holdout(0.3)]:
        assert time[train].max() < time[test].min()
        assert not set(groups[train]) & set(groups[test])


def test_groups_merge_through_a_shared_row():
    assert merge_groups(np.array([0, 0, 1, 1, 2]), np.array([5, 6, 6, 7, 8])).tolist() == [0, 0, 0, 0, 1]


def test_copies_are_found_with_missing_cells_and_signed_zeros():
    X = np.random.default_rng(0).normal(size=(30, 3))
    X[0], X[7] = [0.0, np.nan, 1], [-0.0, np.nan, 1]
    groups = copied_rows(X)
    assert groups[0] == groups[7] and groups.max() == 28


def test_rows_that_are_equal_by_chance_are_no_copies():
    factorial = np.array(list(product([0.0, 1], repeat=3)) * 5)
    skewed = (np.random.default_rng(0).random((300, 4)) < 0.2).astype(float)
    assert copied_rows(factorial).max() == 39 and copied_rows(skewed).max() == 299
