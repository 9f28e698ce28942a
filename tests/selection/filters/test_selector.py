import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectFdr, f_classif, f_regression, mutual_info_classif, mutual_info_regression
from sklearn.metrics import roc_auc_score
from statsmodels.stats.outliers_influence import variance_inflation_factor

from riata import FilterSelector


def test_scores_match_their_definitions():
    X, y = load_breast_cancer(return_X_y=True)
    assert FilterSelector().fit(X, y).get_support().tolist() == SelectFdr().fit(X, y).get_support().tolist()
    assert FilterSelector("correlation").fit(X, y).scores_ == pytest.approx(np.abs(np.corrcoef(X.T, y)[-1, :-1]))
    by_rank = FilterSelector("auc").fit(X, y)
    assert by_rank.scores_ == pytest.approx([0.5 + abs(roc_auc_score(y, column) - 0.5) for column in X.T])
    assert by_rank.p_values_ == pytest.approx(stats.mannwhitneyu(X[y == 0], X[y == 1], use_continuity=False).pvalue)


def test_a_category_is_tested_with_all_its_degrees_of_freedom():
    random = np.random.default_rng(0)
    level, y = random.choice(list("abcd"), 80), random.normal(size=80)
    expected = stats.f_oneway(*(y[level == name] for name in "abcd")).pvalue
    assert FilterSelector().fit(pd.DataFrame({"level": level}), y).p_values_ == pytest.approx([expected])


def test_a_perfect_column_comes_first():
    X = np.random.default_rng(0).normal(size=(30, 40))
    assert [FilterSelector().fit(X, 3 * X[:, j]).selected_[0] for j in range(40)] == [f"x{j}" for j in range(40)]


def test_only_mutual_information_sees_a_bowl():
    random = np.random.default_rng(0)
    X = np.column_stack([np.linspace(-1, 1, 300), random.normal(size=(300, 3))])
    y = X[:, 0] ** 2 + random.normal(size=300) / 10
    assert FilterSelector("mutual_info").fit(X, y).selected_ == ["x0"]
    assert FilterSelector().fit(X, y).selected_ == []


def test_mrmr_passes_over_near_copies():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 300))
    X = np.column_stack([a[:, None] + random.normal(size=(300, 4)) / 20, b, random.normal(size=300)])
    y = a + b / 2 + random.normal(size=300) / 2
    assert not FilterSelector(n_features=2).fit(X, y).get_support()[4]
    for count in (2, None):
        support = FilterSelector("mrmr", n_features=count).fit(X, y).get_support()
        assert (support[:4].sum(), support[4], support[5]) == (1, True, False)


def test_vif_pruning_ends_below_the_limit_and_spares_forced_columns():
    X, y = load_breast_cancer(return_X_y=True)
    fitted = FilterSelector("vif", max_vif=5, keep=[0]).fit(X, y)
    design = np.column_stack([fitted.transform(X), np.ones(len(X))])
    vifs = [variance_inflation_factor(design, column) for column in range(design.shape[1] - 1)]
    assert fitted.scores_[fitted.get_support()] == pytest.approx(vifs)
    assert fitted.get_support()[0]
    assert max(vifs[1:]) <= 5


def test_it_screens_wide_sparse_columns():
    random = np.random.default_rng(0)
    X = sparse.random_array((2000, 30_000), density=0.005, format="csc", random_state=random)
    y = X[:, :5].sum(axis=1) + random.normal(size=2000) / 100
    fitted = FilterSelector(n_features=100).fit(X, y)
    assert fitted.get_support()[:5].all()
    assert sparse.issparse(fitted.transform(X))


def test_vif_pruning_needs_no_target():
    X = np.random.default_rng(0).normal(size=(50, 3))
    assert FilterSelector("vif").fit(np.column_stack([X, X[:, 0] + X[:, 1]])).selected_ == ["x0", "x1", "x2"]


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_rounding_in_a_constant_column_is_no_evidence(storage):
    X = storage(np.tile(np.linspace(0.1, 1e6, 50), (33, 1)))
    assert FilterSelector().fit(X, np.arange(33) % 2).scores_.tolist() == [0] * 50


@pytest.mark.parametrize("storage", [np.array, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_f_matches_scikit_learn_however_x_is_stored(storage, classes):
    random = np.random.default_rng(0)
    X = random.poisson(0.7, size=(90, 7)).astype(float)
    y = X[:, 0] + random.normal(size=90)
    y = pd.qcut(y, classes, labels=False) if classes else y
    statistic, p_values = (f_classif if classes else f_regression)(X, y)
    fitted = FilterSelector().fit(storage(X + 1e6 * (np.arange(7) == 3)), y)
    assert fitted.scores_ == pytest.approx(statistic)
    assert fitted.p_values_ == pytest.approx(p_values)
    assert fitted.get_support().tolist() == (fitted.q_values_ <= 0.05).tolist()


def test_mutual_information_matches_scikit_learn():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(200, 3)), random.integers(3, size=200)])
    y = X[:, 0] ** 2 + X[:, 1] + X[:, 3] + random.normal(size=200)
    for target, peer in ((y, mutual_info_regression), (np.digitize(y, [1, 3]), mutual_info_classif)):
        expected = peer(X, target, discrete_features=[3], random_state=0)
        assert FilterSelector("mutual_info").fit(X, target).scores_ == pytest.approx(expected, abs=1e-9)


def test_counts_too_large_to_repeat_still_count():
    level, outcome = np.array(list("aabb")), np.array([0, 1, 0, 1])
    counts = np.array([10_010_000, 9_990_000, 9_990_000, 10_010_000])
    fitted = FilterSelector().fit(pd.DataFrame({"level": level, "number": level == "a"}), outcome, counts)
    assert fitted.scores_ == pytest.approx([40, 40], rel=1e-4)


def test_values_too_large_to_square_are_refused():
    with pytest.raises(ValueError, match="too large"):
        FilterSelector().fit(np.arange(20.0).reshape(10, 2) * 1e160, np.arange(10.0))
