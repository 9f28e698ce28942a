"""Boosting for a time to an event. It is apart because it loads scikit-learn."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from riata.linear.families.baseline_hazard import log_baseline_hazards, survival_probabilities
from riata.survival.curves import StepFunction, nelson_aalen
from riata.survival.outcome import EVENT, STOP, as_outcome


class BoostedCox:
    """Proportional hazards are Poisson's model for the events, with the cumulative hazard as the exposure (LeBlanc
    and Crowley, 1992). The trees are grown on that of all rows, and the baseline is then estimated for their risks."""

    def __init__(self, **parameters: Any) -> None:
        self.trees = HistGradientBoostingRegressor(loss="poisson", **parameters)

    def fit(self, X: np.ndarray, y: Any, sample_weight: np.ndarray, **held_out: Any) -> Self:
        outcome = as_outcome(y)
        hazard = nelson_aalen(outcome, sample_weight)
        if held_out:
            tested = as_outcome(held_out["y_val"], needs_event=False)
            held_out["y_val"], held_out["sample_weight_val"] = _rates(hazard, tested, held_out["sample_weight_val"])
        self.validation_score_ = self.trees.fit(
            X, *_rates(hazard, outcome, sample_weight), **held_out
        ).validation_score_
        (self.baseline_,) = log_baseline_hazards(outcome, sample_weight, self.predict(X))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(self.trees.predict(X)))

    def predict_survival(self, X: np.ndarray, times: np.ndarray) -> np.ndarray:
        return survival_probabilities(self.baseline_, self.predict(X), times)


def _rates(hazard: StepFunction, outcome: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    exposures = np.diff(hazard.at(outcome[:, : STOP + 1]))[:, 0]
    rates = np.divide(outcome[:, EVENT], exposures, out=np.zeros(len(outcome)), where=exposures > 0)
    return rates, weights * exposures
