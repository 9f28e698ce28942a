"""The metrics of predicted numbers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from riata.evaluation.intervals import Estimate, Spread
from riata.evaluation.metrics import CALIBRATION_LABELS, HeldOut, Label, Metrics, Predictions, Tally, ratio
from riata.language import Message


class RegressionMetrics(Metrics):
    labels: ClassVar[Mapping[str, Label]] = {
        "rmse": Label(
            Message("RMSE"),
            Message("The root mean squared error, in the target's units. Large errors count most. Lower is better."),
        ),
        "mae": Label(Message("MAE"), Message("The average size of an error, in the target's units. Lower is better.")),
        "r2": Label(
            Message("R²"),
            Message("The share of the target's variation that is predicted. Its mean gets 0, and 1 is perfect."),
        ),
        **CALIBRATION_LABELS,
    }
    loss, skill, clear_skill = "rmse", "r2", 0.01

    def row_losses(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return (y - predicted) ** 2

    def of_mean_loss(self, mean: Any) -> Any:
        return np.sqrt(mean)

    def tally(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, center: float) -> Tally:
        return {
            "weight": weights.sum(axis=-1),
            "loss": weights @ self.row_losses(y, predicted),
            "absolute": weights @ abs(y - predicted),
            "y": weights @ (y - center),
            "y²": weights @ (y - center) ** 2,
        }

    def of(self, sums: Tally) -> Tally:
        loss, absolute, mean, square = (ratio(sums[name], sums["weight"]) for name in ("loss", "absolute", "y", "y²"))
        return {"rmse": np.sqrt(loss), "mae": absolute, "r2": 1 - ratio(loss, square - mean**2)}

    def intervals(
        self, values: Mapping[str, float], spreads: Mapping[str, Spread], held_out: HeldOut, predictions: Predictions
    ) -> dict[str, Estimate]:
        losses = {name: spreads[name].positive(max(values[name], 0.0)) for name in ("rmse", "mae")}
        relative = 4 * spreads["rmse"].variance / (values["rmse"] ** 2 or 1)
        return losses | {"r2": explained(values["r2"], spreads["r2"], relative, held_out)}

    def consistent(self, shifts: dict[str, float], values: Tally) -> dict[str, float]:
        """R² is unstable on the few rows that a resample leaves out, so it follows the RMSE."""
        growth = (1 + shifts["rmse"] / (values["rmse"] or 1)) ** 2
        return shifts | {"r2": float((1 - values["r2"]) * (1 - growth))}


def explained(
    r2: float, spread: Spread, relative: float, held_out: HeldOut, worth: float = 1.0, chance: float = 1.0
) -> Estimate:
    """Folds understate the variance of R² for a model that shrinks, so Olkin and Finn's (1995) is a floor.

    Near 0 theirs vanishes, and the error of the folds' means, about 2 / n, takes over. Where a few folds hold most of
    the target's variation the jackknife runs wild, so twice the error that follows from the loss's is a ceiling.
    `relative` is the variance of the mean loss, over its square. Each row is `worth` so many with normal errors.
    A share of `chance` / n could go unseen.
    """
    rows = worth * len(held_out.rows)
    floor = (1 + held_out.test_to_train) * 4 * (1 - r2) ** 2 * (max(r2, 0) + chance / rows) / rows
    ceiling = 4 * (1 - r2) ** 2 * relative
    variance = max(min(spread.variance, ceiling), floor)
    unexplained = Spread(variance, spread.freedom).positive(max(1 - r2, 0.0))
    return Estimate(r2, 1 - unexplained.high, 1 - unexplained.low)
