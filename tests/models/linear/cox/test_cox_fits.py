import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp, softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import riata
from riata.errors import InputError
from riata.models.errors import SeparationError

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def trial(rows=120, columns=6, seed=0, density=1.0):
    random = np.random.default_rng(seed)
    X = (random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))) * (
        random.random((rows, columns)) < density
    )
    death, dropout = random.exponential(np.exp(X[:, 1] - X[:, 0])), random.exponential(3, rows)
    return X, np.column_stack([np.minimum(death, dropout), death <= dropout])


def exponents(y, predictor, weights):
    """For each event, the log weight of each row in its risk set."""
    return np.where(y[:, 0] >= y[y[:, 1] == 1, :1], predictor + np.log(weights), -np.inf)


def worst_violation(path, X, y, weights=1.0, factors=1.0, lower=-np.inf, upper=np.inf, offset=0.0):
    """Of the optimality conditions under Breslow's rule, as a share of alpha."""
    weights = weights * np.ones(len(y)) / np.sum(weights * np.ones(len(y)))
    scale, events, worst = np.sqrt(weights @ (X - weights @ X) ** 2), weights * y[:, 1], 0
    for alpha, coefs in zip(path.alphas, path.coefs, strict=True):
        errors = events[events > 0] @ softmax(exponents(y, X @ coefs + offset, weights), axis=1) - events
        slope = errors @ X / scale + alpha * (1 - path.l1_ratio) * factors * coefs * scale
        kink = alpha * path.l1_ratio * factors
        rising = np.where(coefs < upper - 1e-12, -slope - np.where(coefs >= 0, kink, -kink), 0)
        falling = np.where(coefs > lower + 1e-12, slope - np.where(coefs <= 0, kink, -kink), 0)
        assert (lower <= coefs).all() and (coefs <= upper).all()
        worst = max(worst, rising.max() / alpha, falling.max() / alpha)
    return worst


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10_000),
    columns=st.sampled_from([4, 30, 300]),
    l1_ratio=st.sampled_from([0, 0.1, 1]),
    solver=st.sampled_from(["auto", "cd", "active_set"]),
    storage=st.sampled_from([np.asarray, np.asfortranarray, sparse.csc_array, sparse.csr_array]),
    bound=st.sampled_from([np.inf, 0.3]),
)
def test_a_path_meets_the_optimality_conditions(seed, columns, l1_ratio, solver, storage, bound):
    (X, y), random = trial(80, columns, seed, density=0.5), np.random.default_rng(seed)
    y[:, 0] = y[:, 0].round(seed % 4)
    weights, offset, factors = (
        random.uniform(0.5, 2, 80),
        random.normal(size=80),
        np.r_[1, 1, 0, 3, np.ones(columns - 4)],
    )
    options = {"ties": "breslow", "solver": solver, "n_alphas": 12, "alpha_min_ratio": 0.03, "upper_bounds": bound}
    path = riata.fit_path(storage(X), y, "cox", l1_ratio, None, weights, factors, offset=offset, **options)
    assert worst_violation(path, X, y, weights, factors, upper=bound, offset=offset) < 0.01
    assert path.certificate.max() < 0.005
    assert not l1_ratio or path.sizes[0] <= 1 < path.sizes[1]


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_descent_on_the_columns_meets_them_too(storage):
    X, y = trial(100, 300, density=0.2)
    path = riata.fit_path(storage(X), y, "cox", 0.5, solver="cd", n_alphas=15, alpha_min_ratio=0.05)
    assert worst_violation(path, X, y) < 0.01


def test_only_the_order_of_the_times_and_the_spread_of_the_columns_matter():
    X, y = trial()
    expected = riata.CoxNet().fit(X, y)
    order = np.random.default_rng(0).permutation(len(y))
    found = riata.CoxNet().fit(1e3 * X[order] + 1e9, np.column_stack([y[order, 0] ** 2, y[order, 1]]), 7.0)
    assert_allclose(1e3 * found.coef_, expected.coef_, atol=1e-7)
    assert_allclose(found.predict_survival(1e3 * X + 1e9, [4]), expected.predict_survival(X, [2]), atol=1e-7)
    assert_allclose(
        riata.fit_path(X + 9, y, "cox", alphas=0.01, fit_intercept=False).coefs[0], expected.coef_, atol=1e-7
    )


@pytest.mark.parametrize(("ties", "most"), [("breslow", 3), ("efron", 1)])
def test_weights_repeat_or_drop_rows(ties, most):
    X, y = trial()
    y[:, 0], counts = y[:, 0].round(), np.arange(len(y)) % (most + 1)
    weighted = riata.CoxNet(ties=ties).fit(X, y, counts)
    repeated = riata.CoxNet(ties=ties).fit(X.repeat(counts, 0), y.repeat(counts, 0))
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)
    assert_allclose(weighted.predict_survival(X, [0, 1, 9]), repeated.predict_survival(X, [0, 1, 9]), atol=1e-7)


def test_cutting_a_row_in_two_changes_nothing():
    X, y = trial()
    early = np.column_stack([np.zeros(len(y)), y[:, 0] / 3, np.zeros(len(y))])
    halves = np.vstack([early, np.column_stack([y[:, 0] / 3, y])])
    assert_allclose(riata.CoxNet(0).fit(np.vstack([X, X]), halves).coef_, riata.CoxNet(0).fit(X, y).coef_, atol=1e-9)


def test_each_form_of_y_gives_the_same_fit():
    X, y = trial()
    structured = np.rec.fromarrays([y[:, 1] == 1, y[:, 0]], names="status,days")
    for form in (structured, pd.DataFrame({"time": y[:, 0], "event": y[:, 1] == 1}), y.tolist()):
        assert_array_equal(riata.CoxNet().fit(X, form).coef_, riata.CoxNet().fit(X, y).coef_)


def test_relaxed_adaptive_and_limited_paths():
    X, y = trial(200, 12)
    relaxed = riata.CoxNet(0.1, relax=1).fit(X, y).coef_
    assert_allclose(relaxed[relaxed != 0], riata.CoxNet(0).fit(X[:, relaxed != 0], y).coef_, atol=1e-7)
    first = riata.CoxNet(y[:, 1].mean() * 12 / 200, 0).fit(X, y).standardized_coef_
    expected = riata.CoxNet(penalty_factor=1 / np.abs(first)).fit(X, y).coef_
    assert_allclose(riata.CoxNet(adaptive=True).fit(X, y).coef_, expected, atol=1e-6)
    sizes = riata.fit_path(X, y, "cox", max_features=4).sizes
    assert sizes[-2] <= 4 < sizes[-1]
    assert riata.CoxNet(penalty_factor={0: np.inf}).fit(X, y).coef_[0] == 0


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_columns_that_the_likelihood_cannot_see_get_zero(storage):
    X, y = trial()
    strata = np.arange(len(y)) % 3
    model = riata.CoxNet(0).fit(
        storage(np.column_stack([X, strata, np.ones(len(y)), X[:, 0] + strata])), y, strata=strata
    )
    expected = riata.CoxNet(0).fit(X, y, strata=strata).coef_
    assert_allclose([model.coef_[0] + model.coef_[8], *model.coef_[1:8]], [*expected, 0, 0], atol=1e-7)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("kind", ["level without events", "order of the times", "the times", "rounded times"])
def test_a_monotone_likelihood_is_reported(kind, late):
    X, y = trial(300)
    y[:, 0] = np.ceil(y[:, 0] * 50) if kind == "rounded times" else y[:, 0]
    level = (y[:, 1] == 0) & (np.arange(300) % 3 == 0)
    leak = {"level without events": level, "order of the times": y[:, 0].argsort().argsort()}.get(kind, y[:, 0])
    X, y = pd.DataFrame({"age": X[:, 0], "leak": leak * 1.0}), np.column_stack([y[:, 0] / 2 * late, y])
    with pytest.raises(SeparationError, match="leak"):
        riata.CoxNet(0).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="leak.*forced in"):
        riata.CoxNet(penalty_factor={"leak": 0}).fit(X, y)
    assert riata.fit_path(X, y, "cox").certificate.max() < 0.005


@pytest.mark.parametrize("columns", [90, 400])
def test_too_many_columns_for_an_unpenalised_fit_are_reported(columns):
    with pytest.raises(SeparationError, match="Use a penalty"):
        riata.CoxNet(0).fit(*trial(100, columns))


@pytest.mark.parametrize(("solver", "strata"), [("auto", None), ("cd", None), ("auto", np.arange(2000) // 4)])
def test_many_sparse_columns_need_no_penalty(solver, strata):
    X, y = trial(2000, 250, density=0.03)
    expected = riata.CoxNet(0).fit(X, y, strata=strata).coef_
    assert_allclose(
        riata.CoxNet(0, solver=solver).fit(sparse.csc_array(X), y, strata=strata).coef_, expected, atol=1e-6
    )
    X[:, 7] = (y[:, 1] == 0) & (np.arange(2000) % 9 == 0)
    with pytest.raises(SeparationError, match="because x7 separates"):
        riata.CoxNet(0, solver=solver).fit(sparse.csc_array(X), y, strata=strata)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_events_that_are_all_at_one_time_leave_nothing_to_fit(ties):
    for rows in (7, 120, 1000):
        for alphas in (None, 0):
            path = riata.fit_path(trial(rows, 2)[0], np.ones((rows, 2)), "cox", alphas=alphas, ties=ties)
            assert_allclose(path.coefs, 0, atol=1e-12)
            assert_allclose(path.explained, 0)


def test_glmnets_penalty_converts():
    X, y = trial()
    converted = riata.convert_penalty("glmnet", 0.1, y, family="cox", mix=0.5)
    assert_array_equal(riata.CoxNet(**converted).fit(X, y).coef_, riata.CoxNet(0.1, 0.5).fit(X, y).coef_)


def test_one_wild_value_is_no_monotone_likelihood():
    X, y = trial()
    expected = riata.CoxNet(0).fit(X, y).coef_
    wild = riata.CoxNet(0).fit(np.vstack([X, [5000, 0, 0, 0, 0, 0]]), np.vstack([y, [0, 1]]))
    assert_allclose(wild.coef_, expected, atol=1e-6)


def test_a_folds_loss_is_what_its_rows_add_to_the_partial_likelihood():
    X, y = trial()
    train, test = np.arange(70), np.arange(70, 100)
    coefs = riata.CoxNet(0.05).fit(X[train], y[train]).coef_

    def loss(rows):
        predictor = X[rows] @ coefs
        return logsumexp(exponents(y[rows], predictor, 1), axis=1).sum() - y[rows, 1] @ predictor

    tuned = riata.cv_path(X, y, [(train, test)], family="cox", alphas=[0.05])
    assert tuned.mean_loss[0] == pytest.approx(2 * (loss(np.arange(100)) - loss(train)) / 30, rel=1e-6)
    assert np.isfinite(riata.cv_path(X, y, 1 - y[:, 1] * (1 + np.arange(120) % 2), family="cox").mean_loss).all()


@pytest.mark.parametrize("groups", [None, np.arange(120) // 3])
def test_folds_share_out_the_events(groups):
    X, y = trial()
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(4, shuffle=True, random_state=0)
    options = {"family": "cox", "n_alphas": 5}
    expected = riata.cv_path(X, y, list(splitter.split(X, y[:, 1], groups)), **options).fold_losses
    assert_array_equal(riata.cv_path(X, y, 4, groups, **options).fold_losses, expected)
    assert_array_equal(riata.cv_path(X, y, splitter, groups, **options).fold_losses, expected)


def test_the_estimators_work_with_scikit_learn():
    X, y = trial()
    search = GridSearchCV(make_pipeline(StandardScaler(), riata.CoxNet()), {"coxnet__alpha": [10, 0.05]}, cv=3).fit(
        X, y
    )
    assert search.best_params_ == {"coxnet__alpha": 0.05} and search.best_score_ > 0.7
    strata = np.array(["north", "south"] * 60)
    model = clone(riata.CoxNetCV(l1_ratio=[0, 1], alphas=10, cv=3, ties="breslow")).fit(X, y, strata=strata)
    at_alpha = riata.CoxNet(model.alpha_, model.l1_ratio_, ties="breslow").fit(X, y, strata=strata)
    curves = pickle.loads(pickle.dumps(model)).predict_survival(X, [0, 0.5, 2, np.inf], strata=strata)
    assert_allclose(curves, at_alpha.predict_survival(X, [0, 0.5, 2, np.inf], strata=strata), atol=1e-5)
    assert (curves[:, 0] == 1).all() and (np.diff(curves) <= 0).all()
    assert_allclose(model.predict(X), X @ model.coef_)
    assert not hasattr(model, "partial_fit") and not hasattr(at_alpha, "partial_fit")


def test_bad_requests_are_explained():
    X, y = trial()
    one_event = np.column_stack([y[:, 0], np.arange(120) == 0])
    stratified = riata.CoxNet().fit(X, y, strata=np.arange(120) % 2)
    for request, advice in [
        (lambda: riata.CoxNet().fit(X, y[:, 0]), r"columns \(time, event\)"),
        (lambda: riata.CoxNet().fit(X), r"columns \(time, event\)"),
        (lambda: riata.CoxNet().fit(X, y[1:]), "X has 120 rows"),
        (lambda: riata.CoxNet().fit(X, y, 1 - y[:, 1]), "Every row with an event has weight zero"),
        (lambda: riata.CoxNet(ties="exact").fit(X, y), "'efron' or 'breslow'"),
        (lambda: riata.CoxNet().fit(X, y, strata=[np.nan] + [1] * 119), "none missing"),
        (lambda: riata.CoxNet().fit(X, y, strata=[None] + ["a"] * 119), "none missing"),
        (lambda: riata.CoxNet().fit(da.from_array(X), y), "Give X in memory"),
        (lambda: riata.CoxNetCV().fit(X, one_event), "A training fold has no events"),
        (lambda: riata.fit_path(X, y[:, 0], ties="efron"), "gaussian family has no ties"),
        (lambda: riata.fit_path(X, y[:, 1], "binomial", strata=y[:, 1]), "binomial family has no strata"),
        (lambda: riata.Lasso(family="cox").fit(X, y), "family must be one of"),
        (lambda: stratified.predict_survival(X, 1), "Give `strata`"),
        (lambda: stratified.predict_survival(X[:1], 1, strata=[2]), "no stratum 2"),
    ]:
        with pytest.raises(InputError, match=advice):
            request()
    with pytest.raises(NotFittedError):
        riata.CoxNet().predict_survival(X, 1)
