"""Two or more classes. y holds their indices, and predictions are rows × classes probabilities."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from riata.evaluation import curves
from riata.evaluation.agreement import LOGISTIC, Agreement, agreement, worst_of
from riata.evaluation.assessment import Assessment
from riata.evaluation.classification import SMALLEST_PROBABILITY, ClassificationMetrics, class_metrics
from riata.evaluation.formatting import percent
from riata.evaluation.intervals import Estimate
from riata.evaluation.metrics import Predictions, add
from riata.evaluation.scoring import Scorer
from riata.language import Message, tr
from riata.targets.base import Baseline, Layout, Link, Target, centered

LAYOUT = Layout(
    verdict=("accuracy", "balanced_accuracy", "auc"),
    compared=("auc", "log_loss", "accuracy"),
    plain="accuracy",
    distribution="class_counts",
    overview=("confusion", "roc"),
    details=(("by_class",), ("precision_recall", "calibration")),
    paired=("calibration", "precision_recall"),
)


class Classes(Target):
    selector_task, is_discrete = "classification", True
    metrics: ClassVar[ClassificationMetrics] = ClassificationMetrics()
    boldest_calibration = 2.5
    giveaway = 0.98  # an AUC of 0.995
    papers: ClassVar[tuple[str, ...]] = (
        "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. "
        "Journal of the American Statistical Association 22, 209–212.",
    )
    loss_name = Message("Deviance")
    association_note = Message(
        "Association is the correlation ratio, or Cramér's V for a categorical column: 0 means no link with the "
        "target, and 1 a perfect link."
    )

    def forest(self, n_estimators: int, **parameters: Any) -> Any:
        from riata.models.forest.estimators import RandomForestClassifier  # a saved model predicts without scikit-learn

        return RandomForestClassifier(n_estimators, **parameters)

    def unpenalized(self) -> Any:
        from riata.models.linear.elastic_net import LogisticNet

        return LogisticNet(alpha=0)

    def ridge(self) -> Any:
        from riata.models.linear.elastic_net import LogisticNet

        return LogisticNet(l1_ratio=0)

    def boosting(self, **parameters: Any) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(**parameters)

    def comparable(self, estimator: Any) -> Any:
        from sklearn.calibration import CalibratedClassifierCV

        has_probabilities = hasattr(super().comparable(estimator), "predict_proba")
        return estimator if has_probabilities else CalibratedClassifierCV(estimator, cv=3)

    def from_estimator(self, estimator: Any, X: np.ndarray) -> np.ndarray:
        return self.for_all_classes(estimator.predict_proba(X).astype(np.float64), estimator.classes_)

    def null_estimator(self) -> Any:
        from sklearn.dummy import DummyClassifier

        return DummyClassifier()

    def squared_errors(self, estimator: Any, X: Any, labelled: np.ndarray) -> np.ndarray:
        """Brier's score, or whether the label is wrong if the estimator gives no probabilities."""
        if not hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict(X) != labelled)
        classes = np.array(self.classes)
        predicted = estimator.predict_proba(X) @ (estimator.classes_[:, None] == classes)
        return np.asarray(((predicted - (labelled[:, None] == classes)) ** 2).sum(axis=1))

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def null_prediction(self, y: np.ndarray, weights: np.ndarray | None = None) -> Any:
        totals = np.bincount(y, weights, len(self.classes))
        return totals / totals.sum()

    def columns_per_split(self, columns: int) -> int:
        return max(1, int(columns**0.5))

    def calibrated(self, predicted: np.ndarray, center: Any, slope: float) -> np.ndarray:
        """On the scale of the log odds."""
        odds = np.maximum(center, SMALLEST_PROBABILITY) ** (1 - slope) * predicted**slope
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def association(self, numbers: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The correlation ratio."""
        (columns, present), members = centered(numbers), np.eye(len(self.classes))[y].T
        between = ((members @ columns) ** 2 / np.maximum(members @ present, 1)).sum(axis=0)
        total = (columns**2).sum(axis=0)
        return np.sqrt(between / np.where(total > 0, total, np.inf))

    def explained_by_levels(self, levels: np.ndarray, y: np.ndarray) -> float:
        """The square of Cramér's V."""
        sizes, count = np.bincount(levels), len(self.classes)
        table = np.bincount(levels * count + y, minlength=len(sizes) * count).reshape(-1, count)
        squares = (table**2 / np.outer(sizes, np.maximum(table.sum(axis=0), 1))).sum() - 1
        return float(max(0, squares) / max(min(table.shape) - 1, 1))

    def explained_by_order(self, numbers: np.ndarray, ranks: np.ndarray, y: np.ndarray) -> np.ndarray:
        sizes = np.bincount(y, minlength=len(self.classes)).astype(float)
        between = ((np.eye(len(sizes))[y].T @ ranks) ** 2).T @ (1 / np.maximum(sizes, 1))
        return between / ((sizes.sum() ** 3 - (sizes**3).sum()) / 12 or 1)

    def assess(self, scorer: Scorer, predictions: Predictions) -> Assessment:
        found, held_out, count = Assessment.of(scorer, predictions), scorer.held_out, len(self.classes)
        y, weights = held_out.y, held_out.weights
        tested, pooled = np.concatenate(held_out.tests), np.concatenate(predictions)
        scores, lines = class_metrics(add(scorer.tallies(predictions))), []
        for index, label in enumerate(self.classes):
            found.by_class[label] = {name: float(values[index]) for name, values in scores.items()}
            observed = found.observed == index
            if index < count - self.outputs or observed.all() or not observed.any():
                continue
            folds = zip(held_out.tests, predictions, strict=True)
            found.roc[label] = curves.roc([(y[test] == index, fold[:, index], weights[test]) for test, fold in folds])
            found.precision_recall[label] = curves.precision_recall(
                y[tested] == index, pooled[:, index], weights[tested]
            )
            found.calibration[label] = curves.calibration(observed, found.predicted[:, index], weights[found.rows])
            line = agreement(LOGISTIC, observed, found.predicted[:, index], held_out)
            lines.append(replace(line, about=str(label)))
        assert isinstance(scorer.metrics, ClassificationMetrics)
        counts, called = np.zeros((count, count)), scorer.metrics.for_pooled(held_out, predictions).called(pooled)
        if lines:
            found = found.with_agreement(worst_of(lines), predictions)
        if self.rule:
            found = replace(found, called=called[np.unique(tested, return_index=True)[1]])
        np.add.at(counts, (y[tested], called), 1 / np.bincount(tested)[tested])
        # Rounding the running totals keeps each class's count.
        return replace(found, confusion=np.diff(np.round(counts.cumsum(axis=1)), prepend=0).astype(int))

    def labelled(self, y: np.ndarray) -> np.ndarray:
        return np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)[y]

    def described(self, y: np.ndarray) -> dict[str, Any]:
        return {self.name: pd.Categorical.from_codes(y, pd.Index(self.classes))}

    def decided(self, predicted: np.ndarray) -> np.ndarray:
        return predicted.argmax(axis=1)

    def probabilities(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.classes, predicted.T, strict=True))

    def from_forest(self, means: np.ndarray, trees: int, even_votes: float) -> np.ndarray:
        """`even_votes` more trees vote for all classes alike, so that none is called impossible."""
        return np.asarray((means * trees + even_votes / means.shape[1]) / (trees + even_votes))

    def for_all_classes(self, predicted: np.ndarray, present: np.ndarray | None) -> np.ndarray:
        if present is None or len(present) == len(self.classes):
            return predicted
        return predicted @ np.eye(len(self.classes))[present]

    def tile_name(self, metric: str) -> str | None:
        return {"auc": tr("AUC (guessing gets 0.5)")}.get(metric)

    def against_baseline(self, shown: Mapping[str, str], baseline: Mapping[str, str]) -> str:
        return tr(
            "On rows that it had not seen, it chose the right class {share} of the time, against {guess} for always "
            "guessing the commonest.",
            share=shown["accuracy"],
            guess=baseline["accuracy"],
        )

    def expectation(self, interval: str) -> str:
        return tr("On new rows of the same kind, expect an accuracy of {range} (95% interval).", range=interval)

    def on_average(self, agreement: Agreement) -> str:
        return tr(
            "it gives “{label}” a mean probability of {predicted}, where {observed} was observed",
            label=agreement.about,
            predicted=percent(agreement.predicted, 1),
            observed=percent(agreement.observed, 1),
        )

    def calling_methods(self) -> Iterator[str]:
        yield tr("Each row was assigned to its most probable class.")

    def scoring_methods(self) -> Iterator[str]:
        yield from self.calling_methods()
        yield tr("Proportions and the AUC were given Wilson (1927) intervals at the effective sample size.")
        yield tr("The intervals also included the variance due to sampling the class proportions.")


class Multiclass(Classes):
    task, family, layout = "multiclass", "multinomial", LAYOUT
    linear_models = Message("The linear models were multinomial logistic regressions on standardised columns.")

    @property
    def outputs(self) -> int:
        return len(self.classes)

    @property
    def suits_classes(self) -> bool:
        return len(self.classes) > 2

    def responses(self, y: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes))[y]

    def score_of(self, prediction: Any) -> np.ndarray:
        return np.log(prediction)

    def skill(self, scores: Mapping[str, Estimate]) -> float:
        """With many classes, a high AUC can go with mostly wrong answers."""
        chance = 1 / len(self.classes)
        return (scores["balanced_accuracy"].estimate - chance) / (1 - chance)

    def link(self, baseline: Baseline | None = None) -> Link:
        return Link(
            score=tr("score of a class = its intercept + Σ coefficient × term"),
            formulas=(tr("P(class) = exp(its score) / Σ exp(score of each class)"),),
            note=tr("The coefficients add up to a score for each class. Per standard deviation, the largest is shown."),
        )

    def strengths(self, scores: Mapping[str, Estimate], shown: Mapping[str, str], best: Assessment) -> Iterator[str]:
        if missed := [(row["recall"], name) for name, row in best.by_class.items() if row["recall"] < 1]:
            recall, name = min(missed)
            yield tr(
                "The hardest class was “{label}”, of which it found {share}.", label=name, share=percent(recall, 1)
            )

    def calibration_note(self) -> str:
        return tr(
            "Both are of the class that is worst calibrated against the rest, with intervals widened for that choice."
        )

    def score_note(self) -> str:
        return tr("AUC, recall, specificity, precision and F1 are averages over the classes.")

    def data_methods(self, y: np.ndarray) -> Iterator[str]:
        yield tr("There were {count:,} classes.", count=len(self.classes))
