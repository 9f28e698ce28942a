import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riata.evaluation.formatting import alike, fixed, interval, number, p_value, percent
from riata.evaluation.intervals import Estimate


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (-0.012345, "−0.0123"), (0.99996, "1.00"), (180796.06, "180,796"), (3e-8, "3.00e−8"), (math.nan, "–")],
)
def test_number(value, text):
    assert number(value) == text


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_number_reads_back_to_three_digits(value):
    assert float(number(value).replace("−", "-").replace(",", "")) == pytest.approx(value, rel=5.1e-3, abs=0)


def test_an_estimate_and_its_interval_share_their_decimals():
    assert alike(Estimate(54.321, 49.9, 60)) == ("54.32", "49.90", "60.00")
    assert interval(Estimate(2e-9, 1e-9, 3e-9)) == "1.00e−9 to 3.00e−9"
    assert interval(Estimate(math.nan, math.nan, math.nan)) == "–"


def test_rounding_misleads_no_one():
    assert (fixed(-1e-9), p_value(0.0004), p_value(0.049)) == ("0.000", "< 0.001", "0.049")
    assert [percent(share, 1) for share in (0, 0.0001, 0.9999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
