import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import logit, softmax
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import riata
from riata.tables import Encoder

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 4)) + np.arange(4)
Y = X[:, 0] - X[:, 2] + RANDOM.normal(size=90)
LABELS = np.array(["a", "b", "c"])[np.digitize(Y, [-3, -1])]
OUTCOME = np.column_stack([np.exp(-Y), RANDOM.random(90) < 0.8])
TABLE = pd.DataFrame({"x": np.where(X[:, 1] > 2, np.nan, X[:, 0]), "site": LABELS, "noise": X[:, 3]}, np.arange(90) + 7)


def totals(explanation):
    return explanation.values.sum(axis=1) + explanation.base_values


@pytest.mark.parametrize(
    ("forest", "y", "method", "scale"),
    [
        (riata.RandomForestRegressor(9), Y, "predict", "prediction"),
        (riata.RandomForestClassifier(9, max_depth=3, voting="hard"), Y > -2, "predict_proba", "probability"),
        (riata.RandomSurvivalForest(9), OUTCOME, "predict", "risk score"),
    ],
)
def test_a_forests_values_add_up_with_text_and_gaps_and_after_saving(forest, y, method, scale):
    forest.set_params(random_state=0).fit(TABLE, y)
    new = TABLE.assign(site=["unseen", None, "a"] * 30)
    explanation = riata.explain(forest, new)
    assert np.allclose(totals(explanation), getattr(forest, method)(new), rtol=0, atol=1e-12)
    assert (explanation.scale, explanation.feature_names) == (scale, ["x", "site", "noise"])
    assert explanation.to_frame().index.equals(TABLE.index)
    assert np.array_equal(riata.explain(type(forest).from_arrays(forest.to_arrays()), new).values, explanation.values)


def test_a_forest_of_the_first_format_predicts_and_says_how_to_explain_it():
    forest = riata.RandomForestRegressor(3).fit(X, Y)
    arrays = forest.to_arrays() | {"format": np.array(1)}
    del arrays["node_weights"]
    old = riata.RandomForestRegressor.from_arrays(riata.RandomForestRegressor.from_arrays(arrays).to_arrays())
    assert np.array_equal(old.predict(X), forest.predict(X))
    with pytest.raises(riata.InputError, match="fit it again"):
        riata.explain(old, X)


@pytest.mark.parametrize(
    "model", [riata.Lasso(0.1), riata.LassoCV(), riata.LassoLars(0.1), riata.RidgeCV(), riata.LinearRegression()]
)
def test_a_linear_value_is_the_coefficient_times_the_distance_from_the_training_mean(model):
    explanation = riata.explain(model.fit(X, Y), sparse.csr_array(X[:1]))
    assert np.allclose(explanation.values, model.coef_ * (X[:1] - X.mean(axis=0)))
    assert np.allclose(explanation.base_values, Y.mean())


def test_each_family_adds_up_on_the_scale_that_it_names():
    two, three = (riata.LogisticNet(0.01).fit(X, y) for y in (Y > -2, LABELS))
    counts, cox = riata.ElasticNet(0.01, family="poisson").fit(X, np.exp(Y)), riata.CoxNet().fit(X, OUTCOME)
    several = riata.Ridge().fit(X, np.column_stack([Y, -Y]))
    found = [riata.explain(model, X) for model in (two, three, counts, cox, several)]
    assert [own.scale for own in found] == ["log odds", "class score", "log mean", "risk score", "prediction"]
    assert np.allclose(totals(found[0]), logit(two.predict_proba(X)))
    assert np.allclose(softmax(totals(found[1]), axis=1), three.predict_proba(X))
    assert np.allclose(np.exp(totals(found[2])), counts.predict(X))
    assert np.allclose(totals(found[3]), cox.predict(X))
    assert np.allclose(totals(found[4]), several.predict(X))


def test_a_pipeline_gives_a_category_the_sum_of_its_dummies():
    model = make_pipeline(Encoder(), StandardScaler(), riata.Ridge()).fit(TABLE, Y)
    terms = riata.explain(model[-1], model[:-1].transform(TABLE)).values
    found = riata.explain(model, TABLE[["noise", "x", "site"]]).to_frame()
    assert np.allclose(found["site"], terms[:, 1:3].sum(axis=1))
    assert np.allclose(found[["x", "noise"]], terms[:, [0, 3]])


@pytest.mark.filterwarnings("ignore:Nothing was selected")
@pytest.mark.parametrize(("alpha", "used"), [(0.3, [False, True, False]), (100, [False] * 3)])
def test_columns_that_were_not_selected_get_nothing(alpha, used):
    model = riata.SelectThenFit(riata.LassoSelector(alpha=alpha), riata.Ridge()).fit(TABLE.assign(x=X[:, 1]), Y)
    explanation = riata.explain(model, TABLE)
    assert explanation.values.any(axis=0).tolist() == used
    assert np.allclose(totals(explanation), model.predict(TABLE))


def test_what_cannot_be_explained_is_refused_with_the_reason():
    with pytest.raises(riata.InputError, match=r"not a sklearn\.Lasso"):
        riata.explain(Lasso().fit(X, Y), X)
    with pytest.raises(riata.InputError, match="outputs of PCA"):
        riata.explain(make_pipeline(PCA(2), riata.Ridge()).fit(X, Y), X)
    for model in (riata.Lasso(), riata.RandomForestRegressor()):
        with pytest.raises(NotFittedError):
            riata.explain(model, X)
        with pytest.raises(ValueError, match="features"):
            riata.explain(model.fit(X, Y), X[:, :2])
