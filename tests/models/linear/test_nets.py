import multiprocessing

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.datasets import load_diabetes, load_wine
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import riata

NAMES = ["LinearRegression", "Ridge", "RidgeCV", "Lasso", "ElasticNet", "LassoLars", "LogisticNet", "MultiTaskLasso"]
TUNED = [
    getattr(riata, name)(alphas=10, cv=3) for name in ("LassoCV", "ElasticNetCV", "LogisticNetCV", "MultiTaskLassoCV")
]


@pytest.mark.filterwarnings("ignore:The number of rows of class")
@parametrize_with_checks([getattr(riata, name)() for name in NAMES] + TUNED)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet"])
@pytest.mark.parametrize("options", [{}, {"positive": True}, {"fit_intercept": False}])
def test_unstandardised_regressors_match_scikit_learn(name, options):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X = np.column_stack([X - X.mean(axis=0) / 2, np.ones(len(y))])
    theirs = getattr(linear_model, name)(0.5, tol=1e-14, max_iter=10**6, **options).fit(X, y)
    ours = getattr(riata, name)(0.5, standardize=False, **options).fit(X, y)
    np.testing.assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_logistic_ridge_matches_scikit_learn(classes, class_weight):
    X, y = load_wine(return_X_y=True)
    labels = np.array(["a", "b", "c"])[y % classes]
    theirs = linear_model.LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-12, class_weight=class_weight)
    ours = riata.LogisticNet(**riata.convert_penalty("sklearn_logistic", 0.1, y), class_weight=class_weight)
    np.testing.assert_allclose(ours.fit(X, labels).predict_proba(X), theirs.fit(X, labels).predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)


def test_poisson_rates_match_scikit_learn(simulate):
    X, counts = simulate(100, 4, "poisson")
    exposure = np.linspace(1, 3, 100)
    theirs = linear_model.PoissonRegressor(alpha=0.1 / exposure.mean(), solver="newton-cholesky", tol=1e-12)
    theirs.fit(X, counts / exposure, exposure)
    ours = riata.ElasticNet(0.1, 0, family="poisson", standardize=False).fit(X, counts, offset=np.log(exposure))
    np.testing.assert_allclose(ours.predict(X, offset=np.log(exposure)), theirs.predict(X) * exposure, rtol=1e-7)
    assert ours.score(X, counts, offset=np.log(exposure)) == pytest.approx(
        r2_score(counts, theirs.predict(X) * exposure)
    )


def test_frames_keep_their_names(simulate):
    X, y = simulate(40, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = riata.Lasso(10, penalty_factor={"c": 0}).fit(frame, y)
    assert list(model.feature_names_in_[model.coef_ != 0]) == ["c"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])


def test_in_a_pipeline_and_a_search(simulate):
    X, y = simulate(60, 5)
    search = GridSearchCV(make_pipeline(StandardScaler(), riata.Lasso()), {"lasso__alpha": [100, 0.01]}).fit(X, y)
    np.testing.assert_allclose(search.predict(X), riata.Lasso(0.01).fit(X, y).predict(X))


def tuned_alpha(X, y):
    return riata.LassoCV().fit(X, y).alpha_


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fit_works_after_a_fork(simulate):
    X, y = simulate(3000, 80)
    expected, context = tuned_alpha(X, y), multiprocessing.get_context("fork")
    answer = context.Value("d")
    child = context.Process(target=lambda: setattr(answer, "value", tuned_alpha(X, y)), daemon=True)
    child.start()
    child.join(60)
    assert answer.value == expected
