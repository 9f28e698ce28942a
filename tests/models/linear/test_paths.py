import subprocess
import sys
import threading
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from riata import InputError, cv_path, fit_path, lars_path
from riata.models.errors import SeparationError
from riata.runtime.threads import limited_threads

FAMILIES = ["gaussian", "binomial", "multinomial", "poisson"]
SHAPES = {"tall": (150, 12, 1.0), "wide": (40, 260, 1.0), "sparse": (250, 700, 0.03)}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("l1_ratio", "solver"), [(1, "auto"), (0.4, "auto"), (0, "auto"), (0.9, "cd")])
def test_paths_are_optimal(simulate, breach, family, shape, l1_ratio, solver):
    rows, columns, density = SHAPES[shape]
    X, y = simulate(rows, columns, family, density=density)
    X = sparse.csr_array(X) if density < 1 else X
    path = fit_path(X, y, family, l1_ratio, solver=solver, n_alphas=25)
    assert breach(path, X, y) < 4e-3
    assert path.certificate.max() < 5e-3
    assert l1_ratio == 0 or (not path.coefs[0].any() and path.coefs[1].any())


@given(
    seed=st.integers(0, 10_000),
    family=st.sampled_from(FAMILIES),
    shape=st.sampled_from([(60, 5), (45, 30), (30, 200)]),
    l1_ratio=st.sampled_from([1, 0.7, 0.05, 0]),
    storage=st.sampled_from([np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]),
    switches=st.tuples(*[st.booleans()] * 4),
)
def test_all_options_together_are_optimal(simulate, breach, seed, family, shape, l1_ratio, storage, switches):
    standardize, intercept, bounded, shifted = switches
    X, y = simulate(*shape, family, seed, density=0.7)
    random = np.random.default_rng(seed)
    X *= random.uniform(0.3, 3, shape[1])
    weights, factors = random.uniform(0, 2, len(y)) * (random.random(len(y)) > 0.1), random.uniform(0.3, 3, shape[1])
    factors[-1] = 0
    lower, upper = (-0.1, random.uniform(0, 0.5, shape[1])) if bounded else (-np.inf, np.inf)
    offset = shifted * random.normal(0, 0.3, (len(y), 3) if family == "multinomial" else len(y))
    options = {"standardize": standardize, "fit_intercept": intercept, "lower_bounds": lower, "upper_bounds": upper}
    path = fit_path(storage(X), y, family, l1_ratio, None, weights, factors, offset=offset, n_alphas=15, **options)
    assert breach(path, X, y, weights, factors, lower, upper, offset, intercept) < 5e-3


@given(seed=st.integers(0, 10_000), family=st.sampled_from(FAMILIES), columns=st.sampled_from([6, 200]))
def test_units_shifts_and_storage_do_not_matter(simulate, seed, family, columns):
    X, y = simulate(50, columns, family, seed)
    units = 10.0 ** np.random.default_rng(seed).integers(-8, 8, columns)
    path = fit_path(X, y, family, 0.8, n_alphas=10, alpha_min_ratio=0.02)
    for changed, scale in [(X * units, units), (X + 1e9, 1), (sparse.csr_array(X + 1e9), 1), (sparse.csc_array(X), 1)]:
        other = fit_path(changed, y, family, 0.8, n_alphas=10, alpha_min_ratio=0.02)
        np.testing.assert_allclose(other.alphas, path.alphas, rtol=1e-6)
        np.testing.assert_allclose(other.coefs * scale, path.coefs, atol=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_every_kind_of_matrix_gives_one_answer_and_is_left_alone(simulate, family):
    X, y = simulate(80, 7, family)
    X = X.astype(np.float32).astype(float)
    names = list("abcdefg")
    expected = fit_path(X, y, family).coefs
    padded = np.zeros((160, 21))
    padded[::2, ::3] = X
    kinds = [X.astype(np.float32), padded[::2, ::3], X[::-1].copy()[::-1], X.tolist(), sparse.coo_array(X)]
    for kind in [*kinds, pd.DataFrame(X, columns=names), pl.DataFrame(X, schema=names, orient="row")]:
        np.testing.assert_allclose(fit_path(kind, y, family).coefs, expected, atol=1e-9)
    frozen, compressed = X.copy(), sparse.csc_array(X)
    frozen.flags.writeable = False
    np.testing.assert_array_equal(fit_path(frozen, y, family).coefs, expected)
    fit_path(compressed, y, family)
    np.testing.assert_array_equal(compressed.toarray(), X)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_threads_change_nothing(simulate, family):
    X, y = simulate(20_000, 40, family)
    with limited_threads(1):
        expected = fit_path(X, y, family, n_alphas=10).coefs
    results = []
    callers = [threading.Thread(target=lambda: results.append(fit_path(X, y, family, n_alphas=10))) for _ in range(3)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert [np.array_equal(path.coefs, expected) for path in results] == [True] * 3


@pytest.mark.parametrize(("shape", "family"), [((30_000, 60), "gaussian"), ((30_000, 60), "binomial")])
def test_x_is_not_copied(simulate, shape, family):
    X, y = simulate(*shape, family)
    fit_path(X[:100], y[:100], family, n_alphas=5)
    tracemalloc.start()
    fit_path(X, y, family, n_alphas=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("columns", [5, 40])
def test_whole_weights_are_repeated_rows(simulate, family, columns):
    X, y = simulate(30, columns, family)
    counts = np.random.default_rng(1).integers(0, 5, 30)
    weighted = fit_path(X, y, family, 0.9, sample_weight=counts)
    repeated = fit_path(X.repeat(counts, axis=0), y.repeat(counts), family, 0.9)
    np.testing.assert_allclose(weighted.alphas, repeated.alphas, rtol=1e-9)
    np.testing.assert_allclose(weighted.coefs, repeated.coefs, atol=1e-6)


@pytest.mark.parametrize(
    ("alpha", "options", "expected"),
    [
        (1, {"penalty_factor": [1, 1, 0]}, [2, 1, 1]),
        (1, {"penalty_factor": [np.inf, 1, 1]}, [0, 1, 0]),
        (0.5, {"lower_bounds": 0, "upper_bounds": 2}, [2, 1.5, 0.5]),
        (1.5, {"adaptive": True}, [2.5, 1.25, 0]),
        (1.5, {"relax": 1}, [3, 2, 0]),
        (1.5, {"relax": 0.5}, [2.25, 1.25, 0]),
        (1, {"l1_ratio": 0.5}, np.array([2.5, 1.5, 0.5]) / 1.5),
    ],
)
@pytest.mark.parametrize("solver", ["auto", "cd"])
def test_closed_forms(cube, alpha, options, expected, solver):
    path = fit_path(cube, cube @ [3, 2, 1], alphas=[alpha], solver=solver, **options)
    np.testing.assert_allclose(path.coefs[0], expected, atol=1e-8)


def test_wdbc_matches_the_reference_lasso():
    X, benign = load_breast_cancer(return_X_y=True)
    path = fit_path(X, 1 - benign, alphas=[0.1, 0.01])
    assert list(np.flatnonzero(path.coefs[1]) + 1) == [2, 8, 10, 11, 15, 17, 21, 22, 25, 27, 28, 29]
    strong = path.standardized_coefs[0]
    np.testing.assert_allclose(strong[strong != 0], [0.01714279, 0.12960440, 0.01092863, 0.16209542], atol=1e-8)


def test_near_twins_give_the_true_selection():
    random = np.random.default_rng(0)
    spectra = random.normal(size=(60, 400)).cumsum(axis=1).cumsum(axis=1) + 1e-2 * random.normal(size=(60, 400))
    y = spectra[:, [50, 200, 390]] / spectra.std(axis=0)[[50, 200, 390]] @ [1, -2, 1] + 0.05 * random.normal(size=60)
    path, exact = fit_path(spectra, y, alpha_min_ratio=1e-3), lars_path(spectra, y)
    for alpha, coefs in list(zip(path.alphas, path.coefs, strict=True))[1::7]:
        np.testing.assert_array_equal(coefs != 0, exact.at(alpha)[0] != 0)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_copies_and_constants_get_nothing(simulate, family):
    X, y = simulate(80, 4, family)
    almost = np.where(np.arange(80) % 2, 0.1 + 0.2, 0.3)
    path = fit_path(np.column_stack([X, X, np.full(80, 0.1), almost]), y, family)
    np.testing.assert_allclose(path.coefs[:, :4] + path.coefs[:, 4:8], fit_path(X, y, family).coefs, atol=1e-4)
    assert not path.coefs[:, 8:].any()
    assert family != "gaussian" or not path.coefs[:, 4:].any()


def test_a_relaxed_logistic_fit_is_the_plain_fit_on_its_columns(simulate):
    X, y = simulate(200, 10, "binomial")
    coefs = fit_path(X, y, "binomial", alphas=[0.05], relax=1).coefs[0]
    plain = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(X[:, coefs != 0], y)
    assert 0 < np.count_nonzero(coefs) < 10
    np.testing.assert_allclose(coefs[coefs != 0], plain.coef_[0], rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_intercept_is_at_its_optimum(simulate, family):
    X, y = simulate(120, 8, family)
    target = np.eye(3)[y] if family == "multinomial" else y
    assert np.abs(fit_path(X, y, family).predict(X).mean(axis=0) - target.mean(axis=0)).max() < 2e-5 * target.std()


def test_separation_is_named():
    x = np.arange(20.0)
    frame = pd.DataFrame({"noise": np.tile([0.0, 1.0], 10), "dose": x})
    with pytest.raises(SeparationError, match="dose"):
        fit_path(frame, x >= 10, "binomial", alphas=[0])
    with pytest.raises(SeparationError, match="x0"):
        fit_path((x >= 17)[:, None], (x >= 17) | (x % 2 == 0), "binomial", alphas=[0])
    with pytest.warns(ConvergenceWarning, match="dose"):
        fit_path(frame, x >= 10, "binomial", alphas=[0.1, 0])
    overlapping = fit_path(x[:, None], (x >= 10) != np.isin(x, [9, 10]), "binomial", alphas=[0])
    assert overlapping.coefs[0, 0] == pytest.approx(1.3101, abs=1e-4)


def test_failing_to_converge_warns_once(simulate):
    X, y = simulate(100, 30, shared=10)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = fit_path(X, y, solver="cd", max_iter=2)
    assert [warning.category for warning in caught] == [ConvergenceWarning]
    assert "selected columns" in str(caught[0].message)
    assert path.certificate.max() > 0.01


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("value", "text"), [(np.nan, "NaN at row 3, column 1"), (-np.inf, "infinity at row 3")])
def test_bad_values_are_located(simulate, family, storage, value, text):
    X, y = simulate(20, 3, family)
    X[3, 1] = value
    with pytest.raises(InputError, match=text):
        fit_path(storage(X), y, family)


def test_bad_input_is_explained(cube):
    y = np.arange(8.0)
    for arguments, options, text in [
        ((cube, y[:5]), {}, "8 rows"),
        ((cube[:1], y[:1]), {}, "at least 2 rows"),
        ((cube, np.ones(8), "binomial"), {}, "one class"),
        ((cube, y % 3, "binomial"), {}, "multinomial"),
        ((cube, y - 1, "poisson"), {}, "negative"),
        ((cube, np.where(y == 2, np.nan, y)), {}, "row 2"),
        ((cube, np.array(["a", None] * 4), "binomial"), {}, "row 1"),
        ((pd.DataFrame({"town": list("abcdefgh")}), y), {}, "town"),
        ((cube, y * 1e200), {}, "too large"),
        ((pd.DataFrame(cube, columns=list("abc")), y), {"penalty_factor": pd.Series(1, list("abd"))}, "'d'"),
        ((cube, y), {"alphas": [-1]}, "alpha"),
        ((cube, y), {"l1_ratio": 2}, "l1_ratio"),
        ((cube, y), {"sample_weight": -y}, "negative"),
        ((cube, y), {"lower_bounds": 1}, "allow 0"),
        ((cube, y), {"penalty_factor": [1, 2]}, "3 columns"),
    ]:
        with pytest.raises(InputError, match=text):
            fit_path(*arguments, **options)


def test_a_constant_target_is_predicted(cube):
    path = fit_path(cube, np.full(8, 0.1))
    assert not path.coefs.any()
    np.testing.assert_allclose(path.intercepts, 0.1)


def test_default_grids_end_early_but_given_alphas_do_not(simulate):
    X, _ = simulate(50, 10)
    assert len(fit_path(X, X[:, 0]).alphas) < 100
    assert len(fit_path(X, X[:, 0], alphas=np.geomspace(1, 1e-6, 100)).alphas) == 100
    sizes = fit_path(*simulate(40, 300), max_features=5).sizes
    assert sizes[:-1].max() <= 5 < sizes[-1]


def test_a_path_is_read_by_name_alpha_or_norm(cube):
    frame = pd.DataFrame(cube, columns=list("abc"))
    path = fit_path(frame, 7 + cube @ [3, 2, 1], alphas=[3, 2, 1, 0], penalty_factor={"a": 1})
    np.testing.assert_allclose(path.at(1.5)[0], [1.5, 0.5, 0], atol=1e-12)
    np.testing.assert_allclose(path.at(norm=2)[0], [1.5, 0.5, 0], atol=1e-12)
    np.testing.assert_allclose(path.predict(frame[list("cab")], alpha=1), 7 + cube @ [2, 1, 0])
    assert {text.get_text() for text in path.plot("norm").axes[0].texts} >= set("abc")
    with pytest.raises(InputError, match="covers"):
        fit_path(frame, cube @ [3, 2, 1], alphas=[2, 1]).at(0.5)


@pytest.mark.parametrize("family", ["gaussian", "multinomial"])
def test_above_the_grid_only_forced_columns_are_left(simulate, family):
    X, y = simulate(80, 4, family)
    options = {"family": family, "penalty_factor": [1, 0, 1, 1]}
    path, far = fit_path(X, y, **options), fit_path(X, y, alphas=1e3, **options)
    for alpha in (1e3, np.inf):
        np.testing.assert_allclose(path.at(alpha)[0], far.coefs[0], atol=1e-4)
        with pytest.raises(InputError, match="covers"):
            fit_path(X, y, alphas=path.alphas[5:], **options).at(alpha)
    with pytest.raises(InputError, match="covers"):
        path.at(norm=0)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_a_path_predicts_each_kind_at_several_alphas(simulate, family):
    X, y = simulate(60, 3, family)
    path, alphas = fit_path(X, np.array(list("abc"))[y], family), [0.01, 0.05]
    offset = X if family == "multinomial" else X[:, 0]
    links, means, labels = (path.predict(X, alphas, offset=offset, kind=kind) for kind in ("link", "response", "class"))
    for place, alpha in enumerate(alphas):
        coefs, intercept = path.at(alpha)
        np.testing.assert_allclose(links[:, place], X @ coefs.T + intercept + offset)
        np.testing.assert_allclose(means[:, place], path.predict(X, alpha, offset=offset))
    codes = means.argmax(axis=2) if family == "multinomial" else means.round().astype(int)
    np.testing.assert_array_equal(labels, path.classes[codes])
    np.testing.assert_array_equal(path.plot("explained").axes[0].lines[-1].get_xdata(), path.explained)


def test_glmnets_names_get_advice(cube):
    with pytest.raises(TypeError, match=r"convert_penalty.*n_alphas.*sample_weight"):
        fit_path(cube, cube[:, 0], lambda_=1, nlambda=5, weights=None)
    with pytest.raises(InputError, match="one row for each outcome"):
        fit_path(cube, cube[:, :2] + 1, "binomial")
    for folds, message in ((5.0, "whole number"), ([1, 2, 1], "one for each row")):
        with pytest.raises(InputError, match=message):
            cv_path(cube, cube[:, 0], folds)
    with pytest.raises(InputError, match="one number or a list"):
        fit_path(cube, cube[:, 0]).at("lambda.min")


@pytest.mark.parametrize("seed", range(80))
def test_more_unpenalised_columns_than_rows_interpolate(simulate, seed):
    X, y = simulate(25, 120, seed=seed, shared=0)
    X[:, 2] = X[:, 0] + 10.0 ** -(seed % 8) * X[:, 2]
    forced = fit_path(X, y, l1_ratio=0, alphas=[1], penalty_factor=np.arange(120) >= 40)
    for path in (forced, fit_path(X, y, l1_ratio=0.1, alphas=[0.1, 0])):
        np.testing.assert_allclose(path.predict(X)[:, -1], y, atol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 0.1])
def test_a_fit_on_more_columns_than_rows_is_not_relaxed(simulate, l1_ratio):
    X, y = simulate(25, 120)
    with pytest.warns(ConvergenceWarning, match="not relaxed"):
        relaxed = fit_path(X, y, l1_ratio=l1_ratio, alphas=[0.05], relax=1)
    np.testing.assert_allclose(relaxed.coefs, fit_path(X, y, l1_ratio=l1_ratio, alphas=[0.05]).coefs, atol=1e-8)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_constant_offset_only_moves_the_intercept(simulate, family):
    X, y = simulate(200, 5, family)
    plain, shifted = (fit_path(X, y, family, alphas=[0.01], offset=np.full(200, level)) for level in (0, 30))
    np.testing.assert_allclose(
        np.append(shifted.coefs, shifted.intercepts + 30), np.append(plain.coefs, plain.intercepts)
    )


def test_large_sparse_logistic_paths_are_optimal(breach):
    random = np.random.default_rng(0)
    X = sparse.random(3000, 4000, 0.02, "csc", random_state=random)
    y = (X @ random.normal(size=4000) + random.logistic(size=3000) > 0).astype(int)
    path = fit_path(X, y, "binomial", n_alphas=30, alpha_min_ratio=0.05)
    assert breach(path, X, y) < 4e-3


def test_a_path_does_not_wait_for_scikit_learn_to_load():
    code = "import sys, numpy, riata; riata.fit_path(numpy.eye(3), [1, 2, 4]); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
