import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from riata.tables import Encoder
from riata.terms.curvature import bends, curvature_evidence
from riata.terms.splines import Spline, curve_terms


def test_a_spline_is_the_natural_one_inside_its_knots_and_straight_beyond():
    knots, values = np.array([0.0, 1, 3, 7]), np.array([[1.0], [4], [2], [3]])
    spline, natural = Spline.through(knots, values), CubicSpline(knots, values, bc_type="natural")
    inside = np.linspace(0, 7, 29)
    assert spline.at(inside) == pytest.approx(natural(inside))
    assert spline.at(np.array([-5.0, 17])) == pytest.approx(np.array([1 - 5 * natural(0, 1), 3 + 10 * natural(7, 1)]))


def test_the_encoder_spans_the_natural_splines_on_knots_from_its_training_rows():
    random = np.random.default_rng(0)
    train = pd.DataFrame({"site": random.choice([*"abc"], 200), "x": random.lognormal(size=200), "flag": [0, 1] * 100})
    encoder = Encoder("splines").fit(train)
    names, knots = encoder.get_feature_names_out(), encoder.splines_[1].knots
    assert names[3:].tolist() == ["x", *(f"x~{k}" for k in range(1, len(knots) - 1)), "flag"]
    assert encoder.categorical_.tolist() == [name.startswith("site") for name in names]
    assert knots[[0, -1]].tolist() == [train.x.min(), train.x.max()]
    new = train.assign(x=np.linspace(-10, 60, 200))
    # The truncated power basis of Hastie, Tibshirani and Friedman (2009), section 5.2.1.
    cubes = np.maximum(new.x.to_numpy()[:, None] - knots, 0) ** 3
    steps = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    expected, own = steps[:, :-1] - steps[:, -1:], np.c_[np.ones(200), encoder.transform(new)[:, encoder.sources_ == 1]]
    assert own @ np.linalg.lstsq(own, expected)[0] == pytest.approx(expected, abs=1e-6)
    missing, typical = (encoder.transform(train[:1].assign(x=x)) for x in (np.nan, train.x.mean()))
    assert missing == pytest.approx(typical)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0.1, 4), st.integers(0, 6), st.sampled_from([1e-9, 1, 1e9]))
def test_terms_are_free_of_the_units_and_stay_small_in_the_gaps_of_a_long_tail(seed, skew, digits, unit):
    x = np.round(5 * np.random.default_rng(seed).lognormal(0, skew, 150), digits)
    across = np.linspace(x.min(), x.max(), 300)
    terms = curve_terms(x).at(across)
    assert abs(curve_terms(x * unit).at(across * unit)) == pytest.approx(abs(terms), abs=1e-4)
    assert abs(terms).max() < 6


@pytest.mark.parametrize("values", [[1.0] * 9, [0.0, 1.0] * 9, [0.3, 0.1 + 0.2, 1.0], [0, 1e200, 2e200]])
def test_too_few_values_have_no_curve(values):
    assert curve_terms(np.array(values)) is None


def test_only_a_bend_is_evidence_of_a_curve_however_uneven_the_noise():
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=(500, 200)), np.ones(500), random.random(500) < 0.5]
    residuals = np.cos(2 * X[:, :1]) + 0.2 * X[:, 1:2] + X[:, 2:3] ** 2 * random.normal(size=(500, 1))
    evidence = curvature_evidence(X, residuals - residuals.mean())
    assert evidence[0] > 30
    assert evidence[1:3].max() < 4
    assert np.mean(evidence[3:] > 4) < 0.04
    assert evidence[-2:].tolist() == [0, 0]
    assert bends(X, residuals).argmax() == 0
