"""The metrics of predicted counts, and how the counts scatter around them. `predicted` holds expected counts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import betainc, betaln, pdtr, xlogy

from riata.evaluation.intervals import NORMAL_QUANTILE, Estimate, Spread
from riata.evaluation.metrics import HeldOut, Label, Metrics, Predictions, Tally, between_strata, ratio
from riata.evaluation.regression import RegressionMetrics, explained
from riata.language import Message

# A forest can predict 0 where there is a count, whose deviance would be infinite.
SMALLEST_SHARE = 1e-6
MOST_BARS = 25
MOST_ROWS = 10_000
_SHAPES = np.geomspace(0.02, 1000, 40)  # of the negative binomial; the last is as good as Poisson's
_ERRORS = RegressionMetrics()


class CountMetrics(Metrics):
    labels: ClassVar[Mapping[str, Label]] = {
        "deviance": Label(
            Message("Deviance"),
            Message("The mean Poisson deviance: an error that forgives more where counts are high. Lower is better."),
        ),
        "deviance_explained": Label(
            Message("Deviance explained"),
            Message(
                "The share of the deviance that the columns remove. One rate for all rows gets 0, and 1 is perfect."
            ),
        ),
        **RegressionMetrics.labels,
    }
    loss, skill, clear_skill = "deviance", "deviance_explained", 0.01

    def row_losses(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        floored = np.where(y > 0, np.maximum(predicted, SMALLEST_SHARE * y), 1.0)
        return np.maximum(2 * (xlogy(y, y / floored) - y + predicted), 0)

    def tally(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, center: float) -> Tally:
        return self._tally(y, predicted, weights, center, np.ones(len(y)))

    def tally_of(self, held_out: HeldOut, fold: int, predictions: Predictions, weights: np.ndarray) -> Tally:
        test = held_out.tests[fold]
        exposures = np.ones(len(test)) if held_out.exposures is None else held_out.exposures[test]
        return self._tally(held_out.y[test], predictions[fold], weights[..., test], held_out.center, exposures)

    def _tally(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, center: float, exposures: np.ndarray
    ) -> Tally:
        return _ERRORS.tally(y, predicted, weights, center) | {
            "deviance": weights @ self.row_losses(y, predicted),
            "count": weights @ y,
            "exposure": weights @ exposures,
            "saturated": weights @ xlogy(y, y / exposures),
        }

    def of(self, sums: Tally) -> Tally:
        null = 2 * (sums["saturated"] - xlogy(sums["count"], ratio(sums["count"], sums["exposure"])))
        return {
            "deviance": ratio(sums["deviance"], sums["weight"]),
            "deviance_explained": 1 - ratio(sums["deviance"], null),
            **_ERRORS.of(sums),
        }

    def intervals(
        self, values: Mapping[str, float], spreads: Mapping[str, Spread], held_out: HeldOut, predictions: Predictions
    ) -> dict[str, Estimate]:
        y, pooled = held_out.y[np.concatenate(held_out.tests)], np.concatenate(predictions)
        # A sample with higher counts also has higher predictions, which add to the miss at each low count.
        misses = abs(y - pooled) + y * np.mean(pooled * np.sign(pooled - y)) / (y.mean() or 1)
        losses = {"deviance": self.row_losses(y, pooled), "mae": misses, "rmse": (y - pooled) ** 2}
        hidden = {name: between_strata(own, y > 0, held_out) for name, own in losses.items()}
        hidden["rmse"] /= 4 * values["rmse"] ** 2 or 1
        spreads = {name: spread.plus(hidden.get(name, 0.0)) for name, spread in spreads.items()}
        relative = spreads["deviance"].variance / (values["deviance"] ** 2 or 1)
        # Rare or overdispersed counts tell less than as many normal errors, by the deviance over the dispersion.
        worth = min(1.0, values["deviance"] * pooled.sum() / (losses["rmse"].sum() or 1)) or 1.0
        return _ERRORS.intervals(values, spreads, held_out, predictions) | {
            "deviance": spreads["deviance"].positive(max(values["deviance"], 0.0)),
            self.skill: explained(
                values[self.skill], spreads[self.skill], relative, held_out, worth, NORMAL_QUANTILE**2
            ),
        }

    def consistent(self, shifts: dict[str, float], values: Tally) -> dict[str, float]:
        lost = shifts["deviance"] / (values["deviance"] or 1) * (1 - values[self.skill])
        return _ERRORS.consistent(shifts, values) | {self.skill: -float(lost)}


@dataclass(frozen=True)
class Frequencies:
    """The rows with each count, from each of `starts` up to the next, as observed and as two distributions expect.

    `dispersion` is the squared error over what a Poisson distribution would have.
    """

    starts: np.ndarray
    observed: np.ndarray
    poisson: np.ndarray
    negative_binomial: np.ndarray
    dispersion: float


def frequencies(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Frequencies:
    """For a rootogram (Kleiber and Zeileis, 2016). The negative binomial has these means, and the best shape."""
    weights, top = weights / weights.mean(), max(np.quantile(y, 0.99), min(y.max(), 8), 1)
    starts = np.arange(0, top + 1, np.ceil(top / MOST_BARS))
    observed = np.bincount(np.searchsorted(starts, np.round(y), "right") - 1, weights, len(starts))
    dispersion = float(weights @ (y - predicted) ** 2 / (weights @ predicted or np.inf))
    some = slice(None, None, -(-len(y) // MOST_ROWS))
    y, shares = y[some], weights[some] / weights[some].sum()
    means = np.maximum(predicted[some], SMALLEST_SHARE * (y.mean() or 1))

    def likelihood(shape: float) -> float:
        terms = xlogy(y, means / (shape + means)) - shape * np.log1p(means / shape)
        return float(shares @ (terms - betaln(shape, y + 1) - np.log(shape + y)))

    shape, last = max(_SHAPES, key=likelihood), starts[1:, None] - 1
    poisson, spread = (
        np.diff(below @ shares, prepend=0, append=1) * observed.sum()
        for below in (pdtr(last, means), betainc(shape, last + 1, shape / (shape + means)))
    )
    return Frequencies(starts, observed, poisson.clip(0), spread.clip(0), dispersion)
