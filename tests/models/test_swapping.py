"""Calls that were written for scikit-learn's classes of the same name."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context, linear_model
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline

import riata

NAMES = ["LinearRegression", "Ridge", "RidgeCV", "Lasso", "ElasticNet", "LassoCV", "ElasticNetCV", "LassoLars"]


def both(name, X, y, weights=None, **options):
    fitting = {} if weights is None else {"sample_weight": weights}
    ours = getattr(riata, name)(standardize=False, **options).fit(X, y, **fitting)
    return ours, getattr(linear_model, name)(**options).fit(X, y, **fitting)


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_is_accepted(simulate, name):
    X, y = simulate(60, 4)
    options = getattr(linear_model, name)().get_params()
    options = {key: value for key, value in options.items() if not (isinstance(value, str) and value != "auto")}
    options |= {"cv": KFold(3)} if "cv" in options and name != "RidgeCV" else {}
    assert getattr(linear_model, name)().get_params().keys() <= getattr(riata, name)().get_params().keys()
    ours, theirs = both(name, X, 5 * y, **options)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=0.02)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Lasso", {"precompute": True, "selection": "random", "warm_start": True, "copy_X": False, "max_iter": 1e5}),
        ("LassoCV", {"precompute": False, "verbose": 2}),
        ("Ridge", {"solver": "sag", "tol": 0.1, "max_iter": 1}),
        ("RidgeCV", {"gcv_mode": "svd", "store_cv_results": True, "alpha_per_target": True}),
        ("LinearRegression", {"n_jobs": -1, "copy_X": False}),
    ],
)
def test_ways_to_the_optimum_have_no_effect(simulate, name, options):
    X, y = simulate(60, 4)
    model = getattr(riata, name)
    np.testing.assert_array_equal(model(**options).fit(X, 5 * y).coef_, model().fit(X, 5 * y).coef_)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("name", "options"), [("LinearRegression", {}), ("Ridge", {"alpha": 20, "tol": 1e-12})])
def test_positive(simulate, name, options, intercept):
    X, y = simulate(60, 6)
    for targets in (y, np.column_stack([y, -y])):
        ours, theirs = both(name, X, targets, np.linspace(1, 3, 60), positive=True, fit_intercept=intercept, **options)
        assert ours.coef_.min() == 0
        np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)
    assert not hasattr(ours, "partial_fit")
    with pytest.raises(riata.InputError, match="positive=True"):
        ours.summary()


@pytest.mark.parametrize(
    ("scoring", "cv"),
    [(name, None) for name in ("r2", "neg_mean_squared_error", "neg_root_mean_squared_error")]
    + [(name, KFold(3)) for name in ("r2", "neg_mean_squared_error", "neg_mean_absolute_error")],
)
def test_ridge_tunes_on_a_scorer(simulate, scoring, cv):
    X, y = simulate(30, 12)
    for targets in (y, np.column_stack([y, 9 * X[:, 5] + y[::-1]])):
        ours, theirs = both("RidgeCV", X, targets, alphas=np.logspace(-2, 2, 5), scoring=scoring, cv=cv)
        assert (ours.alpha_, ours.best_score_) == pytest.approx((theirs.alpha_, theirs.best_score_))


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (riata.RidgeCV(scoring="neg_mean_absolute_error"), "cv=10"),
        (riata.RidgeCV(alpha_per_target=True), "MultiOutputRegressor"),
        (riata.Ridge([1, 2]), "fit each apart"),
        (riata.LassoLars(positive=True), r"Lasso\(alpha, positive"),
        (riata.LassoLars(jitter=0.1), "jitter"),
    ],
)
def test_what_would_change_the_answer_is_not_ignored(cube, model, advice):
    with pytest.raises(riata.InputError, match=advice):
        model.fit(cube, cube[:, :2])


def test_lars_stops_after_max_iter(simulate):
    ours, theirs = both("LassoLars", *simulate(60, 6), alpha=0.001, max_iter=2)
    for name in ("coef_", "coef_path_", "alphas_", "active_", "n_iter_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12)


@pytest.mark.parametrize("alphas", [7, [0.01, 0.1, 1]])
@pytest.mark.parametrize("l1_ratio", [0.5, [0.5], [0.2, 0.9]])
def test_the_curves_have_scikit_learns_shapes(simulate, alphas, l1_ratio):
    ours, theirs = both(
        "ElasticNetCV", *simulate(60, 4), alphas=alphas, l1_ratio=l1_ratio, eps=0.01, cv=KFold(3), tol=1e-10
    )
    np.testing.assert_allclose(ours.alphas_, theirs.alphas_, strict=True)
    np.testing.assert_allclose(ours.mse_path_, theirs.mse_path_, rtol=1e-6, strict=True)


def test_grids_that_grew_apart_still_show_the_best_fit(simulate):
    X, noise = simulate(60, 4)
    model = riata.ElasticNetCV(l1_ratio=[0.01, 1], alphas=10, cv=3).fit(X, X[:, 3] + 1e-4 * noise[::-1])
    assert len({len(alphas) for alphas, _ in model.cv_path_.curves}) == 2
    assert model.alphas_.flat[model.mse_path_.mean(axis=2).argmin()] == model.alpha_


@pytest.mark.parametrize("options", [{}, {"standardize": False}, {"fit_intercept": False}])
@pytest.mark.parametrize(("rows", "columns", "copied"), [(40, 5, False), (40, 5, True), (10, 100, False)])
def test_singular_values(simulate, options, rows, columns, copied):
    X, y = simulate(rows, columns)
    X = (X + 2) * np.geomspace(0.1, 100, columns)
    X = np.column_stack([X, 3 * X[:, 0], np.ones(rows)]) if copied else X
    expected = np.linalg.svd(X - X.mean(axis=0) * options.get("fit_intercept", True), compute_uv=False)
    np.testing.assert_allclose(riata.LinearRegression(**options).fit(X, y).singular_, expected, atol=1e-8)


def test_attributes_are_there_or_name_their_stand_in(cube):
    lasso = riata.Lasso().fit(cube, cube @ [3, 2, 0])
    assert sparse.issparse(lasso.sparse_coef_)
    np.testing.assert_allclose(lasso.sparse_coef_.toarray(), [[2, 1, 0]])
    for model, name, advice in ((lasso, "dual_gap_", "certificate_"), (riata.RidgeCV(), "cv_results_", "cv_loss_")):
        with pytest.raises(AttributeError, match=advice):
            getattr(model, name)


def test_an_offset_is_routed_to_fit_and_score(simulate):
    X, y = simulate(60, 4, "poisson")
    offset, folds, expected = np.linspace(-1, 1, 60), KFold(2), []
    model = riata.Lasso(0.01, family="poisson")
    for train, test in folds.split(X):
        model.fit(X[train], y[train], offset=offset[train])
        expected.append(r2_score(y[test], model.predict(X[test], offset[test])))
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(offset=True).set_score_request(offset=True).set_predict_request(offset=True)
        for whole in (model, make_pipeline(model)):
            scores = cross_validate(whole, X, y, cv=folds, params={"offset": offset}, error_score="raise")["test_score"]
            np.testing.assert_allclose(scores, expected)
        search = GridSearchCV(model, {"alpha": [0.01]}, cv=folds).fit(X, y, offset=offset)
        assert search.best_score_ == pytest.approx(np.mean(expected))
