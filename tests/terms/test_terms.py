import numpy as np

from riata.terms.terms import Numbered, Terms

TERMS = Terms(["c=1", "a", "c=2"], np.array([2, 0, 2]), ["a", "b", "c"], np.array([True, False, True]))


def test_scattered_terms_merge_into_their_columns():
    assert TERMS.by_column(np.add, np.array([[1, 2, 4], [8, 16, 32]])).tolist() == [[2, 0, 5], [16, 0, 40]]
    assert TERMS.used(np.array([[0, 0, 0], [1, 0, -1]])).tolist() == [False, False, True]
    assert TERMS.of_column(2).tolist() == [0, 2]
    assert TERMS.take(np.array([2, 1])).columns_of([0, 1]) == ["a", "c"]


def test_numbered_names_act_as_a_list():
    names = Numbered(3)
    assert (list(names), names[np.intp(1)], names[1:]) == (["x0", "x1", "x2"], "x1", ["x1", "x2"])
