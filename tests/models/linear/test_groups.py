"""The group lasso, the multi-task lasso and the grouped multinomial penalty."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax
from sklearn import linear_model
from sklearn.model_selection import KFold

import riata
from riata.errors import InputError


def residuals(path, predictor, y, weights):
    """The loss's derivative by the predictor, rows × outputs."""
    if path.family == "cox":
        at_risk = (y[:, 0] >= y[:, :1]) * weights * np.exp(predictor[:, 0])
        events = weights * y[:, 1]
        return (events @ (at_risk / at_risk.sum(axis=1, keepdims=True)) - events)[:, None]
    mean = {"binomial": expit, "poisson": np.exp, "multinomial": lambda scores: softmax(scores, axis=1)}
    target = np.eye(predictor.shape[1])[y] if path.family == "multinomial" else y.reshape(len(y), -1)
    return weights[:, None] * (mean.get(path.family, np.asarray)(predictor) - target)


def violation(path, X, y, labels, weights=None, factors=1.0, offset=0.0, grouped=True):
    """The worst violation of the optimality conditions as a share of alpha, worked out from the definitions."""
    weights = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    centered, factors, worst = X - weights @ X, factors * np.ones(X.shape[1]), 0.0
    scale = np.sqrt(weights @ centered**2) if path.standardize else np.ones(X.shape[1])
    for alpha, coefs, level in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        coefs = np.atleast_2d(coefs)
        errors = residuals(path, X @ coefs.T + level + np.reshape(offset, (-1, 1)), y, weights)
        slopes = errors.T @ centered / scale / alpha + (1 - path.l1_ratio) * factors * coefs * scale
        worst = max(worst, np.abs(errors.sum(axis=0)).max() / alpha, np.abs(slopes[:, factors == 0]).max(initial=0))
        for outputs in [slice(None)] if grouped else range(len(coefs)):
            for label in np.unique(labels[factors > 0]):
                own = (labels == label) & (factors > 0)
                kinks = path.l1_ratio * np.sqrt(own.sum()) * factors[own]
                slope, scaled = slopes[outputs, own] / kinks, (coefs * scale)[outputs, own] * kinks
                norm = np.linalg.norm(scaled)
                worst = max(worst, np.linalg.norm(slope + scaled / norm) if norm else np.linalg.norm(slope) - 1)
    return worst


@pytest.fixture
def table(simulate):
    def make(rows, columns, family, **options):
        X, y = simulate(rows, columns, "gaussian" if family in ("cox", "tasks") else family, **options)
        random = np.random.default_rng(1)
        if family == "cox":
            y = np.column_stack([random.exponential(np.exp(-y / 2)), random.random(rows) < 0.8])
        elif family == "tasks":
            y = np.column_stack([y, 5 + X[:, 1] + random.normal(size=rows), random.normal(size=rows)])
        return X, y, "gaussian" if family == "tasks" else family

    return make


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_orthogonal_groups_are_shrunk_toward_zero(cube, l1_ratio):
    y, alphas = 7 + cube @ [3, 1, -4], np.array([8, 3, 1.5, 0.5, 0])
    path = riata.fit_path(cube, y, l1_ratio=l1_ratio, alphas=alphas, column_groups=["a", "b", "a"])
    kept = np.maximum(1 - l1_ratio * alphas[:, None] * [2**0.5 / 5, 1, 2**0.5 / 5], 0)
    assert_allclose(path.coefs, kept * [3, 1, -4] / (1 + (1 - l1_ratio) * alphas[:, None]), atol=1e-8)
    top = riata.fit_path(cube, y, l1_ratio=l1_ratio, column_groups=[5, 1, 5])
    assert top.alphas[0] == pytest.approx(5 / 2**0.5 / l1_ratio) and top.sizes[:2].tolist() == [0, 2]


@pytest.mark.parametrize("family", ["gaussian", "tasks", "binomial", "multinomial", "poisson", "cox"])
@pytest.mark.parametrize(("rows", "columns", "storage"), [(120, 14, np.asarray), (40, 260, sparse.csc_array)])
def test_scattered_groups_with_copies_meet_the_optimality_conditions(table, family, rows, columns, storage, request):
    if family != "binomial":
        request.getfixturevalue("interpreted_loop")
    X, y, family = table(rows, columns, family, density=0.5)
    random = np.random.default_rng(2)
    labels, factors = random.integers(columns // 3, size=columns), random.uniform(0.5, 2, columns)
    X[:, 5], labels[5], factors[7] = X[:, 0], labels[0], 0
    weights, offset = random.uniform(0.5, 2, rows), 0.0 if family == "multinomial" else random.normal(size=rows) / 5
    grouped = family == "multinomial" or y.shape[1:] == (3,)
    options = {"column_groups": labels, "grouped": grouped, "n_alphas": 20, "alpha_min_ratio": 0.03}
    path = riata.fit_path(
        storage(X), y, family, 0.9, None, weights, factors, offset=offset if np.ndim(offset) else None, **options
    )
    assert violation(path, X, y, labels, weights, factors, offset) < 5e-3
    assert path.sizes[0] == 1 < path.sizes[1] and path.certificate.max() < 5e-3


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("standardize", [True, False])
def test_groups_wider_than_the_table_is_long(simulate, family, standardize):
    X, y = simulate(20, 150, family)
    X, labels = X * np.geomspace(0.1, 10, 150), np.arange(150) % 3
    path = riata.fit_path(X, y, family, column_groups=labels, n_alphas=20, standardize=standardize)
    assert violation(path, X, y, labels) < 5e-3


def test_all_the_levels_of_a_category_enter_together():
    random = np.random.default_rng(0)
    levels, noise = np.arange(600) % 60, random.normal(size=(600, 3))
    X, labels = np.column_stack([np.eye(60)[levels], noise]), np.maximum(np.arange(63), 59)
    y = random.normal(size=60)[levels] + noise[:, 0] / 2 + random.normal(size=600)
    tuned = riata.cv_path(X, y, column_groups=labels, n_alphas=30)
    assert violation(tuned.path, X, y, labels) < 1e-5
    assert set(np.count_nonzero(tuned.path.coefs[:, :60], axis=1)) == {0, 60}


def test_each_class_has_its_own_groups_unless_grouped(simulate):
    X, y = simulate(150, 8, "multinomial")
    labels = np.arange(8) // 2
    path = riata.fit_path(X, y, "multinomial", column_groups=labels, n_alphas=15, alpha_min_ratio=0.02)
    assert violation(path, X, y, labels, grouped=False) < 5e-3
    model = riata.LogisticNet(0.05, grouped=True).fit(X, y)
    assert set(np.count_nonzero(model.coef_, axis=0)) == {0, 3}
    assert_allclose(model.coef_.sum(axis=0), 0, atol=1e-6)


def test_groups_of_one_column_are_the_lasso(simulate):
    X, y = simulate(50, 6)
    assert_array_equal(riata.fit_path(X, y, column_groups=list("fedcba")).coefs, riata.fit_path(X, y).coefs)


def test_a_dict_names_some_columns_and_the_rest_may_have_bounds(simulate):
    X, y = simulate(50, 4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = riata.Lasso(0.01, column_groups={"c": 0, "a": 0}, lower_bounds={"b": -0.1}).fit(frame, y)
    rest = riata.Lasso(0.01, column_groups=[0, 0, 1]).fit(X[:, [0, 2, 3]], y + 0.1 * X[:, 1])
    assert_allclose(model.coef_, np.insert(rest.coef_, 1, -0.1), atol=1e-7)


def test_relaxed_and_adaptive_groups(cube):
    y, options = cube @ [3, 1, -4], {"column_groups": [0, 1, 0]}
    assert_allclose(riata.Lasso(2, relax=1, **options).fit(cube, y).coef_, [3, 0, -4], atol=1e-8)
    # The group's factor is 1 over its root mean square, 5 / √2.
    assert_allclose(riata.Lasso(2.5, adaptive=True, **options).fit(cube, y).coef_, [2.4, 0, -3.2], atol=1e-7)


@pytest.mark.parametrize(("rows", "columns"), [(60, 8), (20, 200)])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
def test_several_targets_match_scikit_learn(table, rows, columns, l1_ratio):
    X, y, _ = table(rows, columns, "tasks")
    theirs = linear_model.MultiTaskElasticNet(0.2, l1_ratio=l1_ratio, tol=1e-13, max_iter=10**5).fit(X, y)
    ours = riata.MultiTaskLasso(0.2, l1_ratio, standardize=False).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


@pytest.mark.parametrize(("rows", "columns"), [(60, 8), (20, 100)])
def test_several_targets_are_cross_validated_on_their_mean_error(table, rows, columns):
    X, y, _ = table(rows, columns, "tasks")
    options = {"alphas": [1, 0.5, 0.2], "cv": KFold(3)}
    theirs = linear_model.MultiTaskLassoCV(tol=1e-12, max_iter=10**5, **options).fit(X, y)
    ours = riata.MultiTaskLassoCV(standardize=False, **options).fit(X, y)
    assert_allclose(ours.mse_path_, theirs.mse_path_, rtol=1e-4)
    assert ours.cv_path_.path.predict(X).shape == (rows, 3, 3)


@pytest.mark.parametrize(("rows", "columns"), [(60, 8), (20, 100)])
@pytest.mark.parametrize("options", [{"l1_ratio": 0, "alphas": np.geomspace(9, 0.1, 10)}, {"alphas": 0}])
def test_without_a_kink_the_targets_are_fitted_apart(table, rows, columns, options):
    X, y, _ = table(rows, columns, "tasks")
    apart = [riata.fit_path(X, target, **options).predict(X) for target in y.T]
    assert_allclose(riata.fit_path(X, y, **options).predict(X), np.stack(apart, axis=2), atol=1e-6)


@pytest.mark.parametrize("family", ["tasks", "binomial"])
def test_a_stream_gives_the_fit_in_memory(table, family):
    dask_array = pytest.importorskip("dask.array")
    X, y, family = table(90, 6, family)
    options = {"family": family, "column_groups": [0, 1, 0, 2, 2, 2], "alphas": [0.1, 0.03], "cv": 3}
    streamed = riata.cv_path(dask_array.from_array(X, (40, 6)), dask_array.from_array(y, 40), **options)
    assert_allclose(streamed.mean_loss, riata.cv_path(X, y, **options).mean_loss, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column_groups": [0, 0]}, "a label for each of the 3 columns"),
        ({"column_groups": [0, 0, np.nan]}, "none may be missing"),
        ({"column_groups": [[0, 1], [2]]}, "a label for each"),
        ({"column_groups": {"dose": 1}}, "does not have"),
        ({"column_groups": [0, 1, 1], "lower_bounds": 0}, "cannot have bounds, and x1 has"),
        ({"column_groups": [0, 1, 1], "penalty": "mcp"}, "cannot be combined"),
        ({"grouped": True, "family": "poisson"}, "needs the multinomial family"),
    ],
)
def test_what_cannot_be_done_is_refused(cube, options, message):
    with pytest.raises(InputError, match=message):
        riata.fit_path(cube, np.arange(8), **options)
