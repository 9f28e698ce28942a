import numpy as np
import pytest
from sklearn import metrics as peer

from riata.evaluation import curves
from riata.evaluation.classification import ClassificationMetrics
from riata.evaluation.regression import RegressionMetrics


def sample(classes):
    """Probabilities with ties, and weights."""
    random = np.random.default_rng(classes)
    y = random.integers(0, classes, 200)
    votes = random.integers(1, 5, (200, classes)) + 2 * np.eye(classes)[y]
    return y, votes / votes.sum(axis=1, keepdims=True), random.uniform(0.5, 2, 200)


@pytest.mark.parametrize("classes", [2, 4])
def test_class_metrics_match_scikit_learn(classes):
    y, p, weights = sample(classes)
    called, weighted = p.argmax(axis=1), {"sample_weight": weights}
    averaged = {"average": "binary" if classes == 2 else "macro", **weighted}
    expected = {
        "auc": peer.roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr", **weighted),
        "accuracy": peer.accuracy_score(y, called, **weighted),
        "balanced_accuracy": peer.balanced_accuracy_score(y, called, **weighted),
        "recall": peer.recall_score(y, called, **averaged),
        "precision": peer.precision_score(y, called, **averaged),
        "f1": peer.f1_score(y, called, **averaged),
        "log_loss": peer.log_loss(y, p, **weighted),
    }
    if classes == 2:
        expected["specificity"] = peer.recall_score(y, called, pos_label=0, **weighted)
        expected["brier"] = peer.brier_score_loss(y, p[:, 1], **weighted)
    found = ClassificationMetrics().score(y, p, weights)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_regression_metrics_match_scikit_learn_far_from_zero():
    y, noise = np.random.default_rng(0).normal(size=(2, 50))
    peers = {"rmse": peer.root_mean_squared_error, "mae": peer.mean_absolute_error, "r2": peer.r2_score}
    expected = {name: metric(y, y + noise) for name, metric in peers.items()}
    assert RegressionMetrics().score(y + 1e9, y + noise + 1e9) == pytest.approx(expected, abs=1e-5)


def test_the_areas_of_the_curves_are_the_auc_and_the_average_precision():
    y, p, weights = sample(2)
    rows = (y == 1, p[:, 1], weights)
    roc = curves.roc([rows])
    assert roc.area == pytest.approx(peer.roc_auc_score(y, p[:, 1], sample_weight=weights))
    assert (roc.x[0], roc.y[0], roc.x[-1], roc.y[-1]) == pytest.approx((0, 0, 1, 1))
    expected = peer.average_precision_score(y, p[:, 1], sample_weight=weights)
    assert curves.precision_recall(*rows).area == pytest.approx(expected)


def test_net_benefit_and_calibration_by_hand():
    rows = (np.array([True, True, False, False]), np.array([0.9, 0.1, 0.25, 0.1]), np.ones(4))
    decision = curves.decision_curve(*rows)
    assert (decision.thresholds[19], decision.model[19], decision.everyone[19]) == pytest.approx((0.2, 3 / 16, 3 / 8))
    bins = curves.calibration(*rows)
    assert [*bins.predicted, *bins.observed] == pytest.approx([0.15, 0.9, 1 / 3, 1])
