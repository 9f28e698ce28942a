import itertools
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris
from statsmodels.stats.outliers_influence import variance_inflation_factor

from riata import InputError, diagnose
from riata.diagnostics import diagnose_moments, structure
from riata.linear.design.base import moments_of

pytestmark = pytest.mark.filterwarnings("error")

F = np.array(list(itertools.product([-1.0, 1.0], repeat=3)))
# Longley (1967), as in NIST's Statistical Reference Datasets.
LONGLEY = np.array(
    [
        [83.0, 234289, 2356, 1590, 107608, 1947],
        [88.5, 259426, 2325, 1456, 108632, 1948],
        [88.2, 258054, 3682, 1616, 109773, 1949],
        [89.5, 284599, 3351, 1650, 110929, 1950],
        [96.2, 328975, 2099, 3099, 112075, 1951],
        [98.1, 346999, 1932, 3594, 113270, 1952],
        [99.0, 365385, 1870, 3547, 115094, 1953],
        [100.0, 363112, 3578, 3350, 116219, 1954],
        [101.2, 397469, 2904, 3048, 117388, 1955],
        [104.6, 419180, 2822, 2857, 118734, 1956],
        [108.4, 442769, 2936, 2798, 120445, 1957],
        [110.8, 444546, 4681, 2637, 121950, 1958],
        [112.6, 482704, 3813, 2552, 123366, 1959],
        [114.2, 502601, 3931, 2514, 125368, 1960],
        [115.7, 518173, 4806, 2572, 127852, 1961],
        [116.9, 554894, 4007, 2827, 130081, 1962],
    ]
)
LONGLEY_VIF = [135.532438, 1788.513483, 33.618891, 3.588930, 399.151022, 758.980597]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def moments(X):
    centred = X - X.mean(axis=0)
    return len(X), X.mean(axis=0), centred.T @ centred, [f"x{column}" for column in range(X.shape[1])]


def iris():
    data = load_iris()
    return pd.DataFrame({"length": data.data[:, 2], "species": data.target_names[data.target]})


@pytest.mark.parametrize("route", [diagnose, lambda X: diagnose_moments(*moments(X))])
def test_longley(route):
    found = route(LONGLEY)
    assert_allclose(found.vif, LONGLEY_VIF, atol=1e-6)
    assert found.condition_indices.max() == pytest.approx(43275.0436, abs=1e-3)
    assert found.condition_number == pytest.approx(np.linalg.cond(np.corrcoef(LONGLEY.T)))
    assert (found.severity, found.recommended, found.rank) == ("severe", "ridge", 6)


def test_variance_proportions_follow_belsleys_definition():
    design = np.column_stack([np.ones(16), LONGLEY])
    _, values, vectors = np.linalg.svd(design / np.linalg.norm(design, axis=0))
    parts = (vectors / values[:, None]) ** 2
    found = diagnose(LONGLEY)
    assert_allclose(found.condition_indices, values[0] / values)
    assert_allclose(found.variance_proportions, parts / parts.sum(axis=0), atol=1e-9)


def test_vifs_match_statsmodels():
    X = load_breast_cancer().data
    design = np.column_stack([X, np.ones(len(X))])
    assert_allclose(diagnose(X).vif, [variance_inflation_factor(design, column) for column in range(30)], rtol=1e-7)


def test_units_are_not_collinearity():
    found = diagnose(F * [1e5, 1, 1])
    assert found.condition_number == pytest.approx(1)
    assert_allclose(found.condition_indices, 1)
    assert (found.severity, found.dependencies, found.clusters) == ("none", [], [])
    assert "ridge" not in " ".join(found.advice)


@given(st.integers(0, 1000), st.integers(-100, 100), st.sampled_from([0, 1e3, 1e9]))
def test_units_and_origins_change_nothing(seed, power, shift):
    X = normal(40, 5, seed=seed) @ normal(5, 5, seed=seed + 1)
    moved = diagnose((X + shift) * 10.0 ** (power * np.array([1, 0, -1, 0, 1])))
    assert_allclose(moved.vif, np.diag(np.linalg.inv(np.corrcoef(X.T))), rtol=1e-4)


def test_merged_moments_give_the_same_diagnosis():
    X = normal(90, 5) @ normal(5, 5, seed=1) + 1e6
    X[:, 4] = X[:, 0] - X[:, 1]
    merged = moments_of(X[:20], X[:20, 0]).merge(moments_of(X[20:], X[20:, 0]))
    found = diagnose_moments(merged.weight, merged.mean[:-1], merged.cross[:-1, :-1], moments(X)[3])
    assert str(found) == str(diagnose(X))


def test_rows_in_several_blocks():
    X = normal(5000, 6) @ normal(6, 6, seed=1) + 1e6
    assert_allclose(diagnose(X).vif, np.diag(np.linalg.inv(np.corrcoef(X.T))), rtol=1e-8)


def test_qr_resolves_what_moments_cannot():
    first, second = (F[:, :2] / np.sqrt(8)).T
    X = np.column_stack([first, first + 1e-9 * second])
    assert_allclose(diagnose(X).vif, 1e18, rtol=1e-5)
    assert diagnose_moments(*moments(X)).severity == "exact"


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, lambda X: X.astype({"species": "category"})])
def test_generalised_vif(convert):
    found = diagnose(convert(iris()))
    assert found.vif.to_dict() == pytest.approx({"length": 17.057, "species": 17.057}, abs=5e-4)
    assert found.adjusted_vif["species"] == pytest.approx(17.057**0.5, abs=1e-3)


def test_generalised_vif_from_moments():
    terms = pd.get_dummies(iris(), drop_first=True, dtype=float)
    found = diagnose_moments(*moments(terms.to_numpy())[:3], list(terms), ["length", "species", "species"])
    assert_allclose(found.vif, 17.057, atol=5e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_an_exact_dependency_is_named_and_spares_the_other_columns(dtype):
    X = pd.DataFrame(normal(60, 5) * [1, 1, 40, 50, 1] + 300, columns=["X1", "X2", "X3", "X4", "X5"])
    X["X2"] = X["X3"] + 2 * X["X4"]
    found = diagnose(X.astype(dtype))
    assert [str(equation) for equation in found.equations] == ["X2 = X3 + 2·X4"]
    assert (found.dependencies, found.redundant, found.rank) == ([["X2", "X3", "X4"]], ["X2"], 4)
    assert np.isinf([*found.vif[["X2", "X3", "X4"]], found.condition_number, found.condition_indices[-1]]).all()
    assert_allclose(found.vif[["X1", "X5"]], diagnose(X.drop(columns="X2")).vif[["X1", "X5"]], rtol=1e-4)
    assert_allclose(found.variance_proportions.iloc[-1], [0, 0, 1, 1, 1, 0])


def test_separate_dependencies_get_separate_equations():
    a, b, c, d, e = normal(5, 50)
    X = pd.DataFrame({"a": a, "b": b, "rest": 100 - a - b, "c": c, "f": 32 + 1.8 * c, "d": d, "e": e, "s": 1e6 * d + e})
    assert set(map(str, diagnose(X).equations)) == {"rest = 100 − a − b", "f = 32 + 1.8·c", "s = 1e+06·d + e"}


def test_large_means_neither_invent_nor_hide_an_intercept():
    a, b, c = normal(3, 50) + 1e9
    X = pd.DataFrame({"a": a, "b": b, "sum": a + b, "c": c, "later": c + 5})
    assert list(map(str, diagnose(X).equations)) == ["sum = a + b", "later = 5 + c"]


@given(st.integers(0, 1000), st.integers(1, 6), st.booleans())
def test_equations_hold_and_dropping_their_subjects_restores_the_rank(seed, extra, from_moments):
    random = np.random.default_rng(seed)
    base = random.normal(size=(30, 5))
    X = np.column_stack([base, base @ random.integers(-1, 3, (5, extra)) + 7]) * 10.0 ** random.integers(
        -3, 4, 5 + extra
    )
    X = pd.DataFrame(random.permutation(X, axis=1)).add_prefix("x")
    found = diagnose_moments(*moments(X.to_numpy())) if from_moments else diagnose(X)
    exact = [equation for equation in found.equations if equation.exact]
    assert found.rank == 5
    assert len(exact) + len(found.constant) == extra
    for equation in exact:
        error = equation.intercept + X[equation.terms] @ equation.coefficients - X[equation.subject]
        assert np.abs(error).max() < 1e-6 * X[equation.subject].std()
    assert diagnose(X.drop(columns=found.redundant)).vif.max() <= 10


def test_a_near_dependency_names_only_its_columns():
    X = normal(300, 8)
    X[:, 5] = X[:, 1] + X[:, 2] - X[:, 7] + 0.05 * X[:, 5]
    found = diagnose(X)
    (equation,) = found.equations
    assert (equation.subject, equation.columns, found.clusters) == ("x5", ["x1", "x2", "x5", "x7"], [])
    residuals = X[:, 5] - equation.intercept - X[:, [int(term[1:]) for term in equation.terms]] @ equation.coefficients
    assert equation.unexplained == pytest.approx(np.mean(residuals**2) / X[:, 5].var())


def test_chance_among_many_columns_is_not_a_dependency():
    found = diagnose(normal(100, 90))
    assert found.equations == []
    assert any(sentence.startswith("Rows are few") for sentence in found.advice)


def test_constant_and_empty_columns_take_no_part():
    X = pd.DataFrame(LONGLEY).assign(tenth=0.1 + 0.2, rounded=[0.3, 0.1 + 0.2] * 8, empty=np.nan, label="a")
    found = diagnose(X)
    assert found.constant == ["tenth", "rounded", "empty", "label"]
    assert_allclose(found.vif, [*LONGLEY_VIF, *[np.nan] * 4], atol=1e-6)


def test_a_few_missing_cells_do_not_hide_a_dependency():
    X = normal(100, 3)
    X[:, 2] = X[:, 0] + X[:, 1]
    X[[3, 9], [0, 2]] = np.nan
    found = diagnose(X)
    assert (found.rows, str(found.equations[0])) == (98, "x2 = x0 + x1")
    assert "98 of 100" in str(found)


def test_many_missing_cells_are_filled_and_said_to_be():
    X = pd.DataFrame(normal(100, 10)).mask(normal(100, 10, seed=1) > 0.8)
    found = diagnose(X.astype("Float64"))
    assert_allclose(found.vif, diagnose(X.fillna(X.mean())).vif)
    assert "replaced by its column's mean" in str(found)
    assert "may hide" in found.verdict


def test_decimals_are_numbers():
    X = pl.DataFrame(LONGLEY).cast(pl.Decimal(12, 1))
    assert_allclose(diagnose(X).vif, LONGLEY_VIF, atol=1e-6)


def test_dates_and_truth_values_are_numbers_and_ids_are_left_out():
    days = np.arange(30)
    X = pd.DataFrame({"day": days, "date": pd.date_range("2020-01-01", periods=30), "odd": days % 2 == 1})
    found = diagnose(X.assign(id=[f"p{day}" for day in days]))
    assert (found.dependencies, found.columns) == ([["day", "date"]], ["day", "date", "odd"])
    assert "labels: id." in str(found)


@pytest.mark.parametrize("shape", [(60, 8), (20, 700)])
def test_sparse_gives_what_dense_gives(shape):
    X = normal(*shape) * (normal(*shape, seed=1) > 0)
    X[:, 0], X[:, 1], X[:, 2], X[:, 3] = X[:, 4] + 1e8, 0, X[:, 5] > 0, X[:, 5] <= 0
    y = normal(shape[0], seed=2) + 3 * X[:, 4]
    folds = [(np.arange(15), np.arange(15, 20))]
    thin, full = diagnose(sparse.csc_matrix(X), y, cv=folds), diagnose(X, y, cv=folds)
    assert (thin.rank, thin.constant) == (full.rank, full.constant)
    assert ["x2", "x3"] in thin.dependencies
    assert_allclose(thin.vif, full.vif)
    assert_allclose(thin.strongest["correlation"].abs(), full.strongest["correlation"].abs(), atol=1e-6)
    assert_allclose(thin.comparison.coefficients, full.comparison.coefficients, rtol=1e-4, atol=1e-7)
    assert thin.comparison.held_out == pytest.approx(full.comparison.held_out, nan_ok=True)


def test_twenty_thousand_columns_need_no_square_matrix():
    X = normal(40, 20_000)
    X[:, [700, 9000, 19_999]] = X[:, [3]] * [1, -1, 1] + 0.05 * normal(40, 3, seed=1)
    X[:, 12_000] = 2 * X[:, 50]
    tracemalloc.start()
    found = diagnose(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert (found.rank, found.wide, found.vif.isna().all()) == (39, True, True)
    assert [cluster.terms for cluster in found.clusters] == [["x3", "x700", "x9000", "x19999"], ["x50", "x12000"]]
    assert list(map(str, found.equations)) == ["x12000 = 2·x50"]
    assert {"x3", "x19999", "x50"} <= set(found.shown)
    assert str(found).startswith("VIFs and least squares do not exist")


def test_past_the_limit_only_pairs_are_compared(monkeypatch):
    monkeypatch.setattr(structure, "LARGEST_FACTOR", 5)
    found = diagnose(LONGLEY)
    assert (found.severity, found.rank, len(found.clusters)) == ("unknown", None, 1)


@pytest.mark.parametrize(
    ("X", "y", "words"),
    [
        (F[:2], None, "three rows"),
        (F[:, :0], None, "one column"),
        (F[:, 0], None, "rows and columns"),
        (np.ones((5, 2)), None, "constant"),
        (F * [1, np.inf, 1], None, '"x1" holds an infinite'),
        (sparse.csr_array(F * [1, np.nan, 1]), None, "missing"),
        (pd.DataFrame(F, columns=["a", "b", "a"]), None, 'named "a"'),
        (F, np.arange(7), "8 rows but y has 7"),
        (F, np.ones(8), "only one value"),
        (F, np.hstack([F, F]), "one number or label"),
    ],
)
def test_bad_input_is_explained(X, y, words):
    with pytest.raises(InputError, match=words):
        diagnose(X, y)
