"""A number, predicted with squared error."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riata.evaluation.agreement import LINEAR, agreement
from riata.evaluation.assessment import Assessment
from riata.evaluation.curves import mean_calibration
from riata.evaluation.formatting import percent
from riata.evaluation.intervals import Estimate
from riata.evaluation.metrics import Predictions
from riata.evaluation.regression import RegressionMetrics
from riata.evaluation.scoring import Scorer
from riata.language import Message, tr
from riata.targets.base import Baseline, Layout, Link, Marks, Target, centered, marks_inside


class Number(Target):
    task, family, metrics, has_units, giveaway = "regression", "gaussian", RegressionMetrics(), True, 0.95
    selector_task, recalibration = "regression", LINEAR
    layout = Layout(
        verdict=("r2", "mae", "rmse"),
        compared=("r2", "rmse", "mae"),
        plain="mae",
        distribution="histogram",
        overview=("predicted", "residuals"),
        details=(("residual_histogram", "residual_quantiles"), ("mean_calibration",)),
        paired=("predicted", "mean_calibration"),
    )
    loss_name = Message("Mean squared error")
    linear_models = Message("The linear models minimised squared error on standardised columns.")
    association_note = Message(
        "Association is the correlation with the target, or the correlation ratio for a categorical column: 0 means "
        "no link, and ±1 a perfect link."
    )

    def forest(self, n_estimators: int, **parameters: Any) -> Any:
        from riata.models.forest.estimators import RandomForestRegressor  # a saved model predicts without scikit-learn

        return RandomForestRegressor(n_estimators, **parameters)

    def unpenalized(self) -> Any:
        from riata.models.linear.ridge import LinearRegression

        return LinearRegression()

    def ridge(self) -> Any:
        from riata.models.linear.ridge import Ridge

        return Ridge()

    def boosting(self, **parameters: Any) -> Any:
        from sklearn.ensemble import HistGradientBoostingRegressor

        return HistGradientBoostingRegressor(**parameters)

    def null_estimator(self) -> Any:
        from sklearn.dummy import DummyRegressor

        return DummyRegressor()

    def strata(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), int)

    def null_prediction(self, y: np.ndarray, weights: np.ndarray | None = None) -> Any:
        return np.average(y, weights=weights)

    def score_of(self, prediction: Any) -> np.ndarray:
        return np.array([prediction])

    def columns_per_split(self, columns: int) -> int:
        return max(1, columns // 3)

    def association(self, numbers: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The correlation."""
        (columns, present), y = centered(numbers), y - y.mean()
        spread = (columns**2).sum(axis=0) * (y**2 @ present - (y @ present) ** 2 / np.maximum(present.sum(axis=0), 1))
        return np.clip(y @ columns / np.sqrt(np.where(spread > 0, spread, np.inf)), -1, 1)

    def explained_by_levels(self, levels: np.ndarray, y: np.ndarray) -> float:
        """The squared correlation ratio."""
        y = y - y.mean()
        return float((np.bincount(levels, y) ** 2 / np.bincount(levels)).sum() / (y @ y or 1))

    def explained_by_order(self, numbers: np.ndarray, ranks: np.ndarray, y: np.ndarray) -> np.ndarray:
        linear = self.association(numbers, y) ** 2 * np.mean(~np.isnan(numbers), axis=0)
        return np.maximum(self.association(ranks, pd.Series(y).rank().to_numpy()) ** 2, linear)

    def assess(self, scorer: Scorer, predictions: Predictions) -> Assessment:
        found, held_out = Assessment.of(scorer, predictions), scorer.held_out
        y, predicted, rows = found.observed, found.predicted, found.rows
        bins = mean_calibration(y, predicted, held_out.weights[rows], held_out.groups[rows])
        found = replace(found, residuals=y - predicted, calibration={self.name: bins})
        line = agreement(self.recalibration, y, predicted, held_out)
        if held_out.exposures is not None:
            exposures = held_out.exposures
            predictions = [fold / exposures[test] for fold, test in zip(predictions, held_out.tests, strict=True)]
        return found.with_agreement(replace(line, unit=float(y.std()) if self.has_units else 1.0), predictions)

    def skill(self, scores: Mapping[str, Estimate]) -> float:
        return scores["r2"].estimate

    def link(self, baseline: Baseline | None = None) -> Link:
        return Link(self.name, outcomes=(tr("Predicted “{target}”", target=self.name),))

    def nomogram_marks(self, low: float, high: float, baseline: Baseline) -> list[Marks]:
        marks = marks_inside(low, high)
        return [(marks, marks)]

    def direction(self, names: str, rising: bool) -> str:
        values = {"names": names, "target": self.name}
        if rising:
            return tr("Other things equal, higher values of {names} go with higher “{target}”.", **values)
        return tr("Other things equal, higher values of {names} go with lower “{target}”.", **values)

    def turn(self, name: str, peak: bool) -> str:
        values = {"name": name, "target": self.name}
        if peak:
            return tr("Other things equal, “{target}” rises with {name} at first, and then falls.", **values)
        return tr("Other things equal, “{target}” falls with {name} at first, and then rises.", **values)

    def tile_name(self, metric: str) -> str | None:
        return {"r2": tr("Variation explained (R²)"), "mae": tr("Average miss (MAE)")}.get(metric)

    def against_baseline(self, shown: Mapping[str, str], baseline: Mapping[str, str]) -> str:
        return tr(
            "On rows that it had not seen, it missed “{target}” by {error} on average, against {guess} for always "
            "guessing the mean.",
            target=self.name,
            error=shown["mae"],
            guess=baseline["mae"],
        )

    def strengths(self, scores: Mapping[str, Estimate], shown: Mapping[str, str], best: Assessment) -> Iterator[str]:
        if (r2 := scores["r2"].estimate) >= 0.005:
            yield tr("It accounts for {share} of the variation between rows.", share=percent(r2, 1))

    def expectation(self, interval: str) -> str:
        return tr("On new rows of the same kind, expect an average miss of {range} (95% interval).", range=interval)
