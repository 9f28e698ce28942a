"""The survival estimator that ignores the columns. It is apart because it loads scikit-learn."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from riata.survival.curves import kaplan_meier
from riata.survival.outcome import as_outcome, as_times


class NullSurvival(BaseEstimator):
    """Every row has the risk 0, and the Kaplan-Meier curve."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.curve_ = kaplan_meier(as_outcome(y), None if sample_weight is None else np.asarray(sample_weight, float))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.zeros(X.shape[0])

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        return np.tile(self.curve_.at(as_times(times)), (X.shape[0], 1))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The concordance of equal risks."""
        return 0.5
