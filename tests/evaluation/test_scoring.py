import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from riata.evaluation.classification import ClassificationMetrics
from riata.evaluation.intervals import wilson
from riata.evaluation.regression import RegressionMetrics
from riata.evaluation.scoring import Scorer
from riata.evaluation.splits import Splitter

CLASSES, NUMBERS = ClassificationMetrics(), RegressionMetrics()


def by_fold(folds, scores):
    return [expit(np.outer(scores[test], [-1, 1])) for _, test in folds]


def test_wilson_matches_scipy():
    for hits in (0, 7, 20):
        assert wilson(hits / 20, 20) == pytest.approx(stats.binomtest(hits, 20).proportion_ci(method="wilson"))


def test_a_comparison_is_the_corrected_resampled_t_test():
    y, scores = np.arange(100) % 2, np.random.default_rng(0).normal(size=(2, 100))
    folds = Splitter.stratified(y).folds(5, 2)
    first, second = by_fold(folds, scores[0]), by_fold(folds, scores[1])
    gaps = [
        np.mean(CLASSES.row_losses(y[test], a) - CLASSES.row_losses(y[test], b))
        for (_, test), a, b in zip(folds, first, second, strict=True)
    ]
    t = stats.t(9, np.mean(gaps), np.sqrt((1 / 10 + 1 / 4) * np.var(gaps, ddof=1)))
    found = Scorer(y, folds, CLASSES).compare(first, second)
    assert (found.low, found.high, found.p_value) == pytest.approx((*t.interval(0.95), 2 * min(t.cdf(0), t.sf(0))))


@pytest.mark.parametrize("held_out", [False, True])
def test_a_perfect_score_on_few_rows_or_subjects_is_not_certain(held_out):
    for size in (1, 20):
        groups = np.arange(30 * size) // size
        y = groups % 2
        folds = [(groups[:0], np.arange(len(y)))] if held_out else Splitter.stratified(y, groups).folds(5, 5)
        found = Scorer(y, folds, CLASSES, groups=groups).estimates(by_fold(folds, 10.0 * y - 5))
        for name in ("auc", "accuracy", "recall", "precision", "f1"):
            assert found[name].estimate == found[name].high == pytest.approx(1)
            assert 0.7 < found[name].low < 0.9


def test_choosing_among_lucky_guesses_is_corrected_to_chance():
    y, raw, corrected = np.arange(60) % 2, [], []
    folds = Splitter.stratified(y).folds(5)
    scorer = Scorer(y, folds, CLASSES)
    for seed in range(10):
        guesses = np.random.default_rng(seed).normal(size=(30, 60)) / 5
        models = {str(index): by_fold(folds, scores) for index, scores in enumerate(guesses)}
        best, shifts = scorer.choose(models)
        found = scorer.estimates(models[best], shifts)
        raw.append(scorer.estimates(models[best])["auc"].estimate)
        corrected.append(found["auc"].estimate)
        accuracy, recall, specificity = (found[name].estimate for name in ("accuracy", "recall", "specificity"))
        assert accuracy == pytest.approx((recall + specificity) / 2, abs=0.01)
    assert np.mean(raw) > 0.62 and np.mean(corrected) == pytest.approx(0.5, abs=0.05)


def test_intervals_cover_the_known_error_of_least_squares():
    rows, columns, covered = 60, 5, []
    truth = np.sqrt(1 + columns / (rows - columns - 1))
    for seed in range(200):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows, columns))
        y = X.sum(axis=1) + random.normal(size=rows)
        folds = Splitter.stratified(0 * y).folds(5, 3, seed)
        predictions = [X[test] @ np.linalg.lstsq(X[train], y[train])[0] for train, test in folds]
        rmse = Scorer(y, folds, NUMBERS).estimates(predictions)["rmse"]
        covered.append(rmse.low <= truth <= rmse.high)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_the_corrected_r2_follows_the_corrected_rmse():
    y, random = np.r_[np.zeros(58), 1.5, 3], np.random.default_rng(0)
    folds = Splitter.stratified(0 * y).folds(5)
    models = {name: [random.normal(size=len(test)) / 5 for _, test in folds] for name in "abcd"}
    best, shifts = (scorer := Scorer(y, folds, NUMBERS)).choose(models)
    found = scorer.estimates(models[best], shifts)
    assert found["r2"].estimate == pytest.approx(1 - found["rmse"].estimate ** 2 / y.var())


def test_one_confident_miss_does_not_hide_a_good_model():
    y = np.arange(60) % 2
    folds, scores = Splitter.stratified(y).folds(5), np.r_[25, 10.0 * y[1:] - 5]
    scorer, own = Scorer(y, folds, CLASSES), by_fold(folds, scores)
    gain = scorer.compare(own, by_fold(folds, np.zeros(60)))
    assert gain.high > 0 and CLASSES.is_lead(gain, scorer.estimates(own))


def test_copies_of_a_subject_do_not_narrow_the_interval_of_the_auc():
    def width(visits):
        who = np.arange(60 * visits) // visits
        # Every fold holds the same scores, so that the count of subjects alone sets the width.
        y, risk = who % 2, 0.2 + 0.2 * (who % 2) + 0.1 * (who % 12 // 2)
        folds = [(np.flatnonzero(who // 12 != fold), np.flatnonzero(who // 12 == fold)) for fold in range(5)]
        predictions = [np.column_stack([1 - risk, risk])[test] for _, test in folds]
        auc = Scorer(y, folds, CLASSES, groups=who).estimates(predictions)["auc"]
        return auc.high - auc.low

    assert width(3) == pytest.approx(width(1))


def test_of_models_that_predict_alike_the_first_is_chosen():
    y = np.arange(58) % 2
    folds = Splitter.stratified(y).folds(5)
    for seed in range(8):
        same = by_fold(folds, y + np.random.default_rng(seed).normal(size=58))
        assert Scorer(y, folds, CLASSES).choose(dict.fromkeys("abcde", same))[0] == "a"
