from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riata.terms.limits import Tails, find_wild_cells


def wild_rows(values, responses=None):
    found = find_wild_cells(pd.DataFrame({"label": "a", "x": np.asarray(values, float)}), responses)
    return found["x"].rows.tolist() if found else []


ORDINARY = {
    "normal": lambda random, rows: random.normal(7.3, 1.5, rows),
    "uniform": lambda random, rows: random.random(rows),
    "exponential": lambda random, rows: random.exponential(1, rows),
    "lognormal": lambda random, rows: random.lognormal(0, 1, rows),
    "counts": lambda random, rows: random.negative_binomial(0.5, 0.1, rows),
    "flag": lambda random, rows: np.arange(rows) % 97 == 3,
    "growth": lambda random, rows: np.geomspace(1, 1000, rows),
}


@pytest.mark.parametrize("rows", [30, 200, 3000])
@pytest.mark.parametrize("shape", ORDINARY)
def test_ordinary_columns_have_no_wild_cell(shape, rows):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(np.array([ORDINARY[shape](random, rows) for _ in range(200)], float).T)
    assert len(find_wild_cells(frame)) <= (rows == 30)


@pytest.mark.parametrize("wild", [[734_120], [-99_999], [1e12, 73_412, -5e5], [1e300]])
@pytest.mark.parametrize("shape", ORDINARY)
def test_wild_cells_are_found_and_do_not_hide_each_other(shape, wild):
    values = ORDINARY[shape](np.random.default_rng(0), 200).astype(float)
    values[50:60], values[10 : 10 + len(wild)] = np.nan, wild
    assert wild_rows(values) == list(range(10, 10 + len(wild)))


def test_real_extremes_stay():
    assert wild_rows([*np.resize([3, 7, 14, 28, 56, 91], 200), 365]) == []
    assert wild_rows([*np.arange(180) % 10, *[1000] * 20]) == []  # too many to be slips
    assert wild_rows([*[0] * 99, 500]) == []  # nothing to judge it by
    assert wild_rows([1, 2, 3, 1000]) == []
    assert wild_rows([np.nan] * 20) == []


def test_the_target_can_show_that_an_extreme_is_real():
    x, noise = np.random.default_rng(0).normal(size=(2, 100, 1))
    slipped = np.vstack([[200], x[1:]])
    assert wild_rows(slipped[:, 0], x + noise) == [0]
    assert wild_rows(slipped[:, 0], slipped + noise) == []


@given(st.integers(0, 1000), st.integers(1, 400), st.integers(1, 9))
def test_batches_give_the_limits_of_the_whole(seed, rows, batches):
    random = np.random.default_rng(seed)
    numbers = random.standard_cauchy((rows, 4)) ** [1, 2, 3, 0] + [0, 1e6, 0, 0]
    numbers[random.random(numbers.shape) < 0.2] = np.nan
    whole, merged = Tails.of(numbers).limits(), reduce(Tails.merge, map(Tails.of, np.array_split(numbers, batches)))
    assert merged.limits() == {column: pytest.approx(limit) for column, limit in whole.items()}
