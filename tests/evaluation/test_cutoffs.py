import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from riata.errors import InputError
from riata.evaluation.cutoffs import CutoffMetrics, Rule
from riata.evaluation.scoring import Scorer
from riata.evaluation.splits import Splitter


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([0.5, 0.8, 0.95]))
def test_each_rule_finds_its_point_of_the_roc_curve(seed, share):
    random = np.random.default_rng(seed)
    y, weights = np.arange(40) % 2, random.exponential(size=40)
    risks = np.round(0.1 + 0.2 * y + 0.6 * random.random(40), 1)
    alarms, found, _ = roc_curve(y, risks, sample_weight=weights, drop_intermediate=False)

    def point(rule):
        called = risks >= Rule.read(rule).cutoff(risks, y, weights)
        return [np.average(called[y == own], weights=weights[y == own]) for own in (0, 1)]

    assert np.diff(point("youden")) == pytest.approx(max(found - alarms))
    assert point(f"sensitivity={share}") == pytest.approx([own[found >= share][0] for own in (alarms, found)])
    assert point(f"specificity={share}") == pytest.approx([own[1 - alarms >= share][-1] for own in (alarms, found)])


@pytest.mark.parametrize("given", [0, 1, 20, "best", "sensitivity", "sensitivity=90", "youden=0.5", "ppv=0.9", "nan"])
def test_a_bad_rule_is_refused(given):
    with pytest.raises(InputError, match="--threshold takes"):
        Rule.read(given)


def test_rules_are_read_in_any_spelling():
    assert [str(Rule.read(own)) for own in (0.2, "Youden", "recall = 90%")] == ["0.2", "youden", "sensitivity=0.9"]


@pytest.mark.parametrize("design", ["shuffled", "forward", "stream", "alone"])
def test_no_row_has_a_say_in_its_own_cutoff(design):
    random = np.random.default_rng(0)
    y, risks = random.integers(2, size=60), random.random(60)
    folds = Splitter.stratified(y, time=np.arange(60.0) if design == "forward" else None).folds(5, 2)
    folds = {"stream": [(range(48), test) for _, test in folds[:5]], "alone": [((), np.arange(60))]}.get(design, folds)
    predictions = [np.column_stack([1 - risks[test], risks[test]]) for _, test in folds]
    tested = np.concatenate([test for _, test in folds])

    def cutoffs(y):
        metrics = CutoffMetrics(Rule("youden"))
        return metrics.for_pooled(Scorer(y, folds, metrics).held_out, predictions).cutoff

    changes = np.array([cutoffs(y ^ (np.arange(60) == row)) != cutoffs(y) for row in range(60)])
    assert changes.any() and not changes[tested, np.arange(len(tested))].any()
