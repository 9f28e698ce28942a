import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import riata
from riata import InputError, diagnose
from riata.diagnostics import diagnosis as driver
from riata.diagnostics.fits.components import Components
from riata.language import speaking

pytestmark = pytest.mark.filterwarnings("error")

X, Y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.fixture(scope="module")
def diabetes():
    return diagnose(X, Y, cv=KFold(5)).comparison


def test_least_squares_matches_statsmodels(diabetes):
    fit = sm.OLS(Y, sm.add_constant(X)).fit()
    assert_allclose(diabetes.coefficients["least_squares"], fit.params[1:])
    assert_allclose(diabetes.coefficients["least_squares_se"], fit.bse[1:])


def test_ridge_and_its_errors_match_the_closed_form(diabetes):
    Z, table = scale(X), diabetes.coefficients
    solver = np.linalg.solve(Z.T @ Z + diabetes.alpha * np.eye(10), Z.T)
    rest = np.eye(len(Z)) - 1 / len(Z) - Z @ solver
    noise = np.sqrt(np.sum((rest @ Y) ** 2) / np.sum(rest**2))
    assert_allclose(table["ridge"] * table["scale"], solver @ Y)
    assert_allclose(table["ridge"], riata.Ridge(alpha=diabetes.alpha).fit(X, Y).coef_)
    assert_allclose(table["ridge_se"] * table["scale"], noise * np.linalg.norm(solver, axis=1))


def test_the_trace_is_ridge_and_shows_the_collinear_columns_swinging(diabetes):
    for alpha in diabetes.trace.index[::15]:
        assert_allclose(diabetes.trace.loc[alpha, X.columns], Ridge(alpha).fit(scale(X), Y).coef_, atol=1e-8)
    assert diabetes.swinging == ["s1", "s2"]
    assert diabetes.settled_alpha == diabetes.coefficients.at["s1", "settles"]


@pytest.mark.parametrize("shape", [(60, 10), (30, 29), (30, 200)])
def test_alpha_is_the_largest_with_about_the_least_leave_one_out_error(shape):
    rows = normal(*shape) + normal(shape[0], 1, seed=1)
    y = rows[:, :3].sum(axis=1) + normal(shape[0], seed=2)
    alphas = Components.of(rows, 1e-14).alphas()
    errors = RidgeCV(alphas, store_cv_results=True).fit(scale(rows), y).cv_results_.mean(axis=0)
    assert diagnose(rows, y).comparison.alpha == alphas[errors <= errors.min() * (1 + 2 / len(y))].max()


def test_ridge_is_no_worse_than_least_squares_when_there_is_almost_no_noise():
    rows = normal(40, 2)
    held_out = diagnose(rows, rows @ [1000, 500] + normal(40, seed=1)).comparison.held_out
    assert held_out["ridge"] < 1.1 * held_out["least_squares"]


def test_sign_flips_match_a_plain_bootstrap(diabetes):
    random, design, y = np.random.default_rng(1), sm.add_constant(scale(X)), Y.to_numpy()
    for model, alpha in [("least_squares", 0), ("ridge", diabetes.alpha)]:
        penalty = np.diag([0] + [alpha] * 10)
        draws = random.integers(len(y), size=(5000, len(y)))
        fits = np.array([np.linalg.solve(design[d].T @ design[d] + penalty, design[d].T @ y[d])[1:] for d in draws])
        flips = (fits * diabetes.coefficients[model].to_numpy() < 0).mean(axis=0)
        assert_allclose(diabetes.coefficients[f"{model}_flips"], flips, atol=0.07)


def test_held_out_error_matches_scikit_learn(diabetes):
    predicted = cross_val_predict(LinearRegression(), X, Y, cv=KFold(5))
    assert diabetes.held_out["least_squares"] == pytest.approx(np.sqrt(np.mean((predicted - Y) ** 2)))


def test_filling_scaling_and_alpha_come_from_the_training_rows():
    holes = X.mask(normal(*X.shape) > 1)
    holes.iloc[400, 2] = 1000
    held_out = diagnose(holes, Y, cv=[(np.arange(300), np.arange(300, 442))]).comparison.held_out
    full = holes.fillna(holes[:300].mean())
    model = make_pipeline(StandardScaler(), Ridge(diagnose(full[:300], Y[:300]).comparison.alpha))
    errors = model.fit(full[:300], Y[:300]).predict(full[300:]) - Y[300:]
    assert held_out["ridge"] == pytest.approx(np.sqrt(np.mean(errors**2)))


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_and_groups_stay_in_one_fold(jitter):
    subjects = np.repeat(np.arange(30), 3)
    rows = normal(30, 200)[subjects] + jitter * normal(90, 200, seed=1)
    found = diagnose(rows, normal(30, seed=2)[subjects], groups=subjects if jitter else None)
    assert found.comparison.held_out["ridge"] > 0.9 * found.comparison.held_out["baseline"]


@pytest.mark.parametrize(("parts", "surplus"), [({"s1": 1, "bmi": 8}, "s1"), ({"bp": 1, "bmi": -3}, "total")])
def test_least_squares_leaves_out_the_column_that_the_advice_drops(parts, surplus):
    frame = X.assign(total=X[list(parts)] @ pd.Series(parts))
    found, rest = diagnose(frame, Y), frame.drop(columns=surplus)
    table, fit = found.comparison.coefficients, sm.OLS(Y, sm.add_constant(rest)).fit()
    assert found.redundant[0] == found.equations[0].surplus == surplus
    assert_allclose(table.loc[rest.columns, "least_squares"], fit.params[1:])
    assert_allclose(table.loc[rest.columns, "least_squares_se"], fit.bse[1:])
    assert table.loc[surplus, ["least_squares", "least_squares_se"]].isna().all()
    assert table["ridge"].notna().all()


def test_a_wide_table_gets_ridge_alone():
    rows = normal(40, 300) + 2 * normal(40, 1, seed=1)
    y = rows[:, :50].mean(axis=1)
    found = diagnose(rows, y).comparison
    assert found.coefficients["least_squares"].isna().all()
    assert np.isnan(found.held_out["least_squares"])
    expected = Ridge(found.alpha).fit(scale(rows), y).coef_
    assert_allclose(found.coefficients["ridge"] * found.coefficients["scale"], expected, atol=1e-10)


def test_two_classes_are_coded_with_the_event_as_one():
    labels = np.where(Y > 140, "case", "control")
    found, turned = diagnose(X, labels).comparison, diagnose(X, labels, positive="control").comparison
    assert found.classes == ["control", "case"]
    assert_allclose(found.coefficients["least_squares"], LinearRegression().fit(X, Y > 140).coef_)
    assert_allclose(turned.coefficients["ridge"], -found.coefficients["ridge"])
    assert found.accuracy["ridge"] > 0.7 > found.accuracy["baseline"]


def test_many_classes_show_each_columns_strongest():
    iris = load_iris()
    labels = iris.target_names[iris.target]
    table = diagnose(iris.data, labels).comparison.coefficients
    for column, (_, row) in enumerate(table.iterrows()):
        assert row["least_squares"] == pytest.approx(
            LinearRegression().fit(iris.data, labels == row["class"]).coef_[column]
        )


def test_rows_with_no_target_are_left_out():
    found = diagnose(X, Y.mask(Y.index < 42), cv=[(np.arange(342), np.arange(342, 442))])
    clean = diagnose(X[42:], Y[42:], cv=[(np.arange(300), np.arange(300, 400))])
    assert found.comparison.held_out == pytest.approx(clean.comparison.held_out)
    assert "no target are left out: 42." in str(found)


def test_a_huge_problem_is_resampled_on_fewer_rows(monkeypatch):
    monkeypatch.setattr(driver, "LARGEST_RESAMPLED", 100)
    rows = normal(300, 120)
    found = diagnose(rows, rows[:, 0])
    assert (found.rows, found.comparison.rows, found.comparison.has_least_squares) == (300, 100, False)
    assert found.comparison.leading(1).index[0] == "x0"


@pytest.mark.parametrize(
    ("twins", "noise", "model", "words"),
    [
        (False, 0, "least_squares", "ordinary regression"),
        (True, 0, "ridge", "Use ridge"),
        (False, 30, "lasso", "Use the lasso"),
        (True, 30, "elastic_net", "Use the elastic net"),
    ],
)
def test_advice_fits_the_trouble(twins, noise, model, words):
    rows = normal(300, 5 + noise)
    if twins:
        rows[:, 1] = rows[:, 0] + 0.01 * rows[:, 1]
    found = diagnose(rows, rows[:, :5] @ [2, -1, 0.5, 1.5, -2] + normal(300, seed=1))
    assert found.recommended == model
    assert words in found.advice[1]
    assert set(found.comparison.swinging) == ({"x0", "x1"} if twins else set())


def test_one_seed_gives_one_answer_that_pickles_and_speaks_both_languages():
    found = diagnose(X, Y)
    assert str(pickle.loads(pickle.dumps(found))) == str(diagnose(X, Y)) != str(diagnose(X, Y, random_state=1))
    with speaking("zh"):
        assert "岭回归" in found.advice[1]
    assert json.loads(json.dumps(found.to_dict()))["dependencies"] == [["s1", "s2", "s3", "s5"]]


@settings(max_examples=50)
@given(st.integers(0, 10**6), st.integers(3, 12), st.integers(1, 14), st.sampled_from([0, 2, 3]))
def test_tiny_awkward_tables_get_a_sound_answer_or_a_clear_refusal(seed, rows, columns, classes):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(0, 3, (rows, columns))).mask(random.random((rows, columns)) < 0.04)
    table["label"] = random.choice(np.array(["a", "b", "c", None]), rows)
    y = random.integers(classes, size=rows).astype(str) if classes else random.integers(4, size=rows)
    try:
        found = diagnose(table, y)
    except InputError as error:
        assert any(words in str(error) for words in ("only one value", "constant", "too few"))
        return
    assert found.rank <= min(found.terms, found.rows - 1)
    assert (found.vif.dropna() >= 1).all()
    assert np.isfinite([*found.comparison.coefficients["ridge"], found.comparison.held_out["ridge"]]).all()
    assert "nan" not in str(found)


def test_a_level_of_one_row_does_not_lead_the_coefficients():
    frame = X.assign(roof=["tile", *["shingle"] * 441])
    found = diagnose(frame, Y + 5000 * (frame["roof"] == "tile")).comparison
    assert found.scarce == ["roof=tile"]
    assert "roof=tile" not in found.leading(10).index


def test_one_index_in_two_orders_is_refused():
    with pytest.raises(InputError, match="different orders"):
        diagnose(X.sort_values("bmi"), Y)
