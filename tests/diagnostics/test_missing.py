import numpy as np
import pandas as pd
import pytest

from riata import diagnose

pytestmark = pytest.mark.filterwarnings("error")


def houses():
    """The total is a sum, and the twin nearly a copy. Rows 0 to 19 lack one of the parts."""
    a, b, noise = np.random.default_rng(0).normal(100, 10, size=(3, 200))
    frame = pd.DataFrame({"a": a, "b": b, "total": a + b, "twin": a + noise / 50})
    frame.loc[:19, "a"] = np.nan
    return frame


def marked(*rows):
    return np.where(np.isin(np.arange(200), rows), "rare", "common")


def test_a_coincidence_of_the_complete_rows_is_not_exact():
    found = diagnose(houses().assign(zone=marked(50, 3), sewer=marked(50, 7)))
    assert [str(equation) for equation in found.equations if equation.exact] == ["total = a + b"]
    assert not {"zone", "sewer"} & set(found.redundant)
    assert found.rows == 181
    assert "Of 200 rows, the 180" in str(found)


def test_the_added_rows_do_not_blur_a_near_dependency():
    frame = houses().drop(columns="total")
    found = diagnose(frame.assign(zone=marked(50, 3), sewer=marked(50, 7)))
    assert found.vif["twin"] == pytest.approx(diagnose(frame).vif["twin"], rel=0.05)


def test_a_copy_that_holds_in_every_row_is_exact():
    found = diagnose(houses().assign(zone=marked(50, 3), sewer=marked(50, 3)))
    assert (found.rows, sum(equation.exact for equation in found.equations)) == (180, 2)


def test_numbers_that_differ_only_in_incomplete_rows_are_not_copies():
    frame = houses().drop(columns=["total", "twin"])
    frame["again"] = frame["b"] + 5 * (frame.index < 10)
    assert not any(equation.exact for equation in diagnose(frame).equations)


def test_a_category_that_varies_only_in_incomplete_rows_is_not_called_constant():
    found = diagnose(houses().assign(zone=marked(3), same="x"))
    assert (found.constant, found.rows) == (["same"], 181)
