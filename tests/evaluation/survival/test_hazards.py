"""The reference values are those of R's survival package: coxph, cox.zph, survdiff and residuals."""

import numpy as np
import pytest

from riata.evaluation.survival.efron import EfronSteps
from riata.evaluation.survival.groups import log_rank, log_rank_scores, risk_cutoffs
from riata.evaluation.survival.hazards import check_hazards
from riata.survival.outcome import as_outcome

SOURCES = np.array([0, 1, 2, 2])


def statistics(check):
    return [test.statistic for test in (*check.tests, check.overall)]


def covariance(sets, X):
    return np.linalg.inv(sets.information(X, sets.means(X), np.ones(len(sets.places))))


def test_errors_and_tests_equal_cox_zph(cohort):
    slopes = np.array([0.66350617370, -0.32364574987, 0.33951066884, -0.05706253497])
    check = check_hazards(cohort.X, as_outcome(cohort.y), slopes, SOURCES, np.ones(300))
    assert statistics(check) == pytest.approx([0.2135182831, 0.8005908493, 9.5462034486, 10.2239946790], rel=1e-7)
    assert [test.freedom for test in check.tests] == [1, 1, 2]

    errors = covariance(EfronSteps(as_outcome(cohort.y), np.ones(300), cohort.X @ slopes), cohort.X).diagonal() ** 0.5
    assert errors == pytest.approx([0.07885596424, 0.06945032779, 0.15943590072, 0.17439116848], rel=1e-7)


def test_so_they_do_with_late_entry_and_weights_and_so_does_the_sandwich_over_subjects(cohort):
    slopes = np.array([0.61946294989, -0.28468063161, 0.32428134276, -0.07885431742])
    outcome = np.column_stack([cohort.start, cohort.y])
    check = check_hazards(cohort.X, outcome, slopes, SOURCES, cohort.weights)
    assert statistics(check) == pytest.approx([0.8452214088, 3.9807052795, 11.3635431314, 14.6882195185], rel=1e-7)

    sets = EfronSteps(outcome, cohort.weights, cohort.X @ slopes)
    by_subject = sets.score_residuals(cohort.X).reshape(150, 2, 4).sum(axis=1) @ covariance(sets, cohort.X)
    errors = np.linalg.norm(by_subject, axis=0)
    assert errors == pytest.approx([0.08256912681, 0.07605091207, 0.16896219555, 0.18642473545], rel=1e-7)


def test_the_log_rank_test_and_scores(cohort):
    test = log_rank(as_outcome(cohort.y), cohort.X[:, 2:] @ [1, 2], np.ones(300))
    assert (test.statistic, test.freedom) == (pytest.approx(3.290345357), 2)
    assert log_rank(as_outcome(cohort.y), np.zeros(300), np.ones(300)) is None
    scores = log_rank_scores(np.column_stack([cohort.start, cohort.y]))
    assert scores[:4] == pytest.approx([0.4986391721, -0.3393958268, 0.7789473684, 0.6083165915])


def test_cutoffs_fall_between_distinct_risks():
    assert risk_cutoffs(np.arange(9.0)).tolist() == [2.5, 5.5]
    assert risk_cutoffs(np.repeat([0.0, 1.0], [1, 9])).tolist() == [0.5, 0.5]
    assert np.searchsorted(risk_cutoffs(np.ones(5)), [0.0, 2.0]).tolist() == [1, 1]
