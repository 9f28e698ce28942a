from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riata.evaluation.table_one import table_one
from riata.report.page import Page
from riata.report.sections import table_one as section

VETERAN = pd.read_csv(Path(__file__).parents[1] / "models/linear/cox/veteran.csv", dtype={"stratum": "category"})


def by_treatment(**options):
    X = VETERAN[["karno", "diagtime", "stratum", "prior"]]
    return table_one(X, VETERAN.trt.to_numpy() - 1, ["standard", "test"], **options)


def test_the_summary_and_the_test_follow_the_shape_and_equal_those_of_r():
    karno, months, cells, prior = by_treatment().columns
    assert [column.summary for column in (karno, months, cells, prior)] == ["mean", "median", "counts", "counts"]
    assert karno.comparison == ("welch", pytest.approx(0.7110724855))
    assert months.comparison == ("kruskal", pytest.approx(0.3446560636))
    assert cells.comparison == ("chi_squared", pytest.approx(0.07061193676))
    assert prior.levels == ["0", "10"]
    np.testing.assert_allclose(karno.values[1:], VETERAN.groupby("trt").karno.agg(["mean", "std"]))
    four = table_one(VETERAN[["karno"]], VETERAN.stratum.cat.codes.to_numpy(), list("abcd"))
    assert four.columns[0].comparison.p_value == pytest.approx(0.07364686716)


def of_counts(counts):
    groups, levels = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape[1])
    return table_one(pd.DataFrame({"x": pd.Categorical(levels)}), groups, ["a", "b"]).columns[0]


def test_small_counts_get_fishers_test():
    assert of_counts(np.array([[3, 1, 0], [1, 4, 5]])).comparison == ("fisher", pytest.approx(0.05095, abs=0.008))
    assert of_counts(np.array([[3, 1], [1, 3]])).comparison.p_value == pytest.approx(34 / 70)


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(20, 40)), min_size=2, max_size=5))
def test_the_standardised_difference_of_a_category_is_a_mahalanobis_distance(cells):
    counts = np.transpose(cells)
    p, q = (row[1:] / row.sum() for row in counts)
    covariance = (np.diag(p + q) - np.outer(p, p) - np.outer(q, q)) / 2
    assert of_counts(counts).smd == pytest.approx(np.sqrt((p - q) @ np.linalg.solve(covariance, p - q)), abs=1e-9)


def test_dependent_rows_get_no_p_values():
    assert {column.comparison for column in by_treatment(tested=False).columns} == {None}


def test_it_is_printed_as_journals_do():
    X = pd.DataFrame(
        {
            "year": [2001.0, 2004, 2008, 2011, 2013, np.nan],
            "smoker": [0.0, 1, 1, 0, np.nan, 0],
            "empty in one": [1.0, 2, 3.5, np.nan, np.nan, np.nan],
        }
    )
    html = section.table_one(Page(), table_one(X, np.repeat([0, 1], 3), ["a", "b"]), "one", "Caption").striptags()
    assert "2007.4 (4.9)" in html
    assert "smoker = 1, n (%)" in html and "2 (40.0)" in html and "2 (66.7)" in html
