"""Separation, collinearity, missing cells and more columns than rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import toeplitz
from scipy.optimize import minimize

import riata
from riata.inference.fitting import fit, with_intercept
from riata.inference.imputation import pool
from riata.inference.likelihood import Likelihood
from riata.linear.families.registry import family_named
from riata.survival.outcome import as_outcome


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(4, 40), st.integers(5, 30), st.integers(5, 30))
def test_firth_adds_a_half_to_each_cell(empty, cases, controls):
    X = pd.DataFrame({"arm": ["new"] * empty + ["old"] * (cases + controls)})
    found = riata.infer(X, ["no"] * empty + ["yes"] * cases + ["no"] * controls, "binomial")
    assert found["estimate"].item() == pytest.approx(np.log((cases + 0.5) / (controls + 0.5) * (2 * empty + 1)), 1e-4)
    assert f"no “yes” where arm = new (n = {empty})" in found.attrs["notes"][0]


@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson", "cox"])
def test_firth_minimises_the_penalised_loss(family):
    x = np.linspace(-1.5, 1.5, 15)
    y, classes = {
        "binomial": (1 * (x > 0), ("a", "b")),
        "multinomial": (np.arange(15) // 5, ("a", "b", "c")),
        "poisson": (3.0 * (x == x.max()), ()),
        "cox": (as_outcome(np.column_stack([2 - x, np.ones(15)])), ()),
    }[family]
    likelihood, Z = Likelihood.of(family_named(family), y, np.ones(15), classes), with_intercept(x[:, None])
    found = fit(likelihood, Z)

    def loss(flat):
        coefs = flat.reshape(found.coefs.shape)
        return likelihood.slopes(Z, coefs)[0] - np.linalg.slogdet(likelihood.information(Z, coefs))[1] / 2

    assert found.runaway is not None
    assert found.coefs[:, 0] == pytest.approx(minimize(loss, np.zeros(found.coefs.size)).x[::2], rel=1e-3)


def test_an_empty_cell_of_two_columns_is_named(cohort):
    """Only the north has both roles, so its managers have an effect of their own."""
    place = np.arange(240) % 6
    X = pd.DataFrame({"office": np.where(place < 2, "north", "south")})
    X["role"] = np.array(["clerk", "manager", "seller"])[np.array([0, 1, 1, 2, 2, 2])[place]]
    found = riata.infer(X, np.where(place == 1, 0, cohort["two"]), "binomial")
    assert "no “1” where office = north & role = manager (n = 40)" in found.attrs["notes"][0]


@pytest.mark.parametrize("missing", [0, 0.1])
def test_terms_that_others_determine_are_named(cohort, missing):
    X = cohort[["dose", "age"]].assign(total=cohort["dose"] + cohort["age"], fixed=0.1)
    found = riata.infer(X.mask(np.random.default_rng(0).random(X.shape) < missing), cohort["number"])
    assert found["estimate"].isna().tolist() == [False, False, True, True] and found.loc["dose", "std_error"] < 0.1
    assert "fixed" in found.attrs["notes"][0] and "total follows exactly from dose, age" in found.attrs["notes"][1]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_imputation_undoes_the_bias_of_cells_missing_by_outcome(family):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=3000), "kind": random.choice(["a", "b", "c"], 3000, p=[0.4, 0.3, 0.3])})
    X["z"] = X["x"] + random.normal(size=3000)
    score = 0.6 * X["x"] + 0.6 * (X["kind"] == "b")
    y = score + {"gaussian": random.normal, "binomial": random.logistic, "cox": random.gumbel}[family](size=3000)
    lost = random.random((3000, 2)) < np.where(y > 0, 0.5, 0.1)[:, None]
    y = {"gaussian": y, "binomial": y > 0, "cox": np.column_stack([np.exp(-y), np.ones(3000)])}[family]
    whole = riata.infer(X, y, family)
    found = riata.infer(X.mask(np.column_stack([lost, np.zeros(3000, bool)])), y, family)
    assert (abs(found["estimate"] - whole["estimate"]) < 2 * found["std_error"]).all()
    assert (found["std_error"] > whole["std_error"]).all()


def test_rubins_rules():
    estimate, variance, freedom = pool(np.array([1.0, 2.0, 3.0]), np.full(3, 4.0), np.full(3, np.inf))
    assert (estimate, variance, freedom) == pytest.approx((2, 4 + 4 / 3, 2 * (1 + 3) ** 2))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson", "cox"])
def test_double_selection_tells_effects_from_their_neighbours(family):
    random, truth, covered = np.random.default_rng(0), np.zeros(120), []
    truth[[10, 50]] = 1, -1
    for _ in range(2):
        X = random.normal(size=(150, 120)) @ np.linalg.cholesky(toeplitz(0.6 ** np.arange(120))).T
        score = X @ truth
        y = {
            "gaussian": score + random.normal(size=150),
            "binomial": score + random.logistic(size=150) > 0,
            "multinomial": np.argmax(np.outer(score, [0, 1, 1]) + random.gumbel(size=(150, 3)), axis=1),
            "poisson": random.poisson(np.exp(score)),
            "cox": np.column_stack([random.exponential(np.exp(-score)), random.random(150) < 0.8]),
        }[family]
        found = riata.infer(X, y, family)
        found = found.xs("1", level="class") if family == "multinomial" else found
        covered.append((found["low"] < truth) & (truth < found["high"]))
    assert found.attrs["method"] == "double_selection" and found.loc[["x10", "x50"], "p_value"].min() < 0.01
    assert 0.9 < np.mean(covered) < 1 and np.sum(np.array(covered)[:, [9, 10, 11, 49, 50, 51]]) >= 9


def test_a_wide_table_may_have_gaps_categories_and_copies():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(60, 50))).add_prefix("x").assign(kind=random.choice(["a", "b", "c"], 60))
    y = 2 * X["x0"] + 3 * (X["kind"] == "b") + random.normal(size=60)
    X["copy"] = X["x0"]
    X.iloc[:5, 1:4] = np.nan
    found = riata.infer(X, y, reference={"kind": "a"})
    assert found.index[found["p_adjusted"] < 0.01].tolist() == ["x0", "kind=b"] and np.isnan(found.loc["copy", "low"])
