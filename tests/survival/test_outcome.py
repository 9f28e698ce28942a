import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from riata.errors import InputError
from riata.survival.outcome import as_outcome, as_times, has_late_entry

COLUMNS = {"time": [0.0, 2.5], "event": [True, False]}
CHECKED = np.array([[-np.inf, 0, 1], [-np.inf, 2.5, 0]])


@pytest.mark.parametrize(
    "y",
    [
        [[0, 1], [2.5, 0]],
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pl.DataFrame(COLUMNS),
        np.array([(True, 0), (False, 2.5)], dtype=[("status", "?"), ("days", "f8")]),
        CHECKED,
    ],
)
def test_every_form_gives_one_array(y):
    assert_array_equal(as_outcome(y), CHECKED)


@pytest.mark.parametrize(
    ("y", "words"),
    [
        ([1, 2, 3], "must have the columns"),
        (None, "must have the columns"),
        ([[1, "dead"]], "must have the columns"),
        ([[1, 1], [np.nan, 1]], "missing or infinite time or event at position 1"),
        ([[np.inf, 1]], "missing or infinite"),
        (
            pd.DataFrame({"time": [1, 2], "event": [True, None]}).convert_dtypes(),
            "missing or infinite time or event at position 1",
        ),
        ([[1, 1], [2, 2]], "at position 1 it is 2"),
        ([[1, 1], [-2, 1]], "negative time at position 1"),
        ([[-1, 2, 1]], "negative time"),
        ([[0, 1, 1], [2, 2, 1]], "position 1, y starts at 2 and stops at 2"),
        ([[1, 0], [2, 0]], "no events"),
    ],
)
def test_faults_are_named(y, words):
    with pytest.raises(InputError, match=words):
        as_outcome(y)


def test_entry_is_late_from_the_first_stop_on():
    assert not has_late_entry(as_outcome([[0, 2, 1], [1, 3, 0]]))
    assert has_late_entry(as_outcome([[0, 2, 1], [2, 3, 0]]))


@pytest.mark.parametrize("times", [-1, [1, np.nan], [[1, 2]], "soon", None])
def test_bad_times_are_refused(times):
    with pytest.raises(InputError, match="times must be"):
        as_times(times)


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, riata.survival.curves, riata.survival.concordance; print({'numba', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
