"""A count, whose linear models have a log link, and whose models never predict below zero.

With an exposure, the learners get the rate as y and the exposure among the weights, and predict the rate. Held-out
predictions are multiplied by the exposure before they are scored.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.evaluation.agreement import POISSON
from riata.evaluation.assessment import Assessment
from riata.evaluation.counts import CountMetrics, frequencies
from riata.evaluation.formatting import number, percent
from riata.evaluation.intervals import Estimate
from riata.evaluation.metrics import Predictions
from riata.evaluation.scoring import Scorer
from riata.language import Message, tr
from riata.targets.base import Baseline, Layout, Link, Marks, marks_inside
from riata.targets.number import Number

LARGEST_SCORE = 100.0
# With fewer zeros, some training fold would lack them.
FEWEST_ZEROS = 10
OVERDISPERSED = 1.5
LEAST_RATE = 0.01


@dataclass(frozen=True)
class Count(Number):
    task, family, selector_task, has_units = "count", "poisson", "count", False
    metrics = CountMetrics()  # type: ignore[assignment]
    recalibration = POISSON
    layout = Layout(
        verdict=("deviance_explained", "deviance", "mae"),
        compared=("deviance_explained", "deviance", "mae"),
        plain="deviance",
        distribution="histogram",
        overview=("mean_calibration", "rootogram"),
        details=(("predicted", "pearson_residuals"),),
        paired=("mean_calibration", "rootogram"),
    )
    papers = (
        "Kleiber C, Zeileis A (2016). Visualizing count data regressions using rootograms. "
        "The American Statistician 70, 296–303.",
    )
    loss_name = Message("Deviance")
    null_model = Message("Uses no columns: one rate for all rows.")
    separation = Message(
        "Columns with no penalty single out rows whose counts are all 0, so their coefficients would be infinite."
    )
    linear_models = Message("The linear models were Poisson regressions with the log link on standardised columns.")

    @classmethod
    def of(cls, column: Any) -> Self:
        return cls(column.name, exposure=column.exposure, inputs=column.companions)

    def facts(self) -> dict[str, Any]:
        return {"exposure": self.exposure}

    @classmethod
    def restore(cls, description: Mapping[str, Any]) -> Self:
        kinds = {column["name"]: column["kind"] for column in description["schema"]["columns"]}
        if (exposure := description["exposure"]) is not None and kinds[exposure] != "number":
            raise ValueError("The exposure is not a number.")
        return cls(str(description["target"]), exposure=exposure)

    def unpenalized(self) -> Any:
        return self._regression(0.0)

    def ridge(self) -> Any:
        return self._regression(0.01)

    def boosting(self, **parameters: Any) -> Any:
        return super().boosting(loss=self.family, **parameters)

    def for_estimator(self, y: Any, weights: np.ndarray | None) -> tuple[Any, np.ndarray | None]:
        """Boosting splits no node that expects next to no events, so tiny rates get heavier weights."""
        rate = np.average(y, weights=weights)
        return y, weights if weights is None or not 0 < rate < LEAST_RATE else weights * LEAST_RATE / rate

    def from_estimator(self, estimator: Any, X: np.ndarray) -> np.ndarray:
        return np.maximum(super().from_estimator(estimator, X), 0)

    def _regression(self, alpha: float) -> Any:
        from riata.models.linear.elastic_net import ElasticNet

        return ElasticNet(alpha, l1_ratio=0, family=self.family)

    def squared_errors(self, estimator: Any, X: Any, labelled: np.ndarray) -> np.ndarray:
        """The deviance."""
        return self.metrics.row_losses(labelled, np.maximum(estimator.predict(X), 0))

    def strata(self, y: np.ndarray) -> np.ndarray:
        return (y > 0) * int(np.count_nonzero(y == 0) >= FEWEST_ZEROS)

    def penalty_unit(self, y: Any, weights: np.ndarray | None) -> float:
        return float(self.null_prediction(y, weights))

    def from_scores(self, family: str, scores: np.ndarray, baseline: Baseline) -> np.ndarray:
        """A row far beyond the training values can make a fit run away, whose errors must still have a variance."""
        return super().from_scores(family, np.minimum(scores, LARGEST_SCORE), baseline)

    def score_of(self, prediction: Any) -> np.ndarray:
        return np.log([max(prediction, np.finfo(float).tiny)])

    def assess(self, scorer: Scorer, predictions: Predictions) -> Assessment:
        found = super().assess(scorer, predictions)
        weights = scorer.held_out.weights[found.rows]
        return replace(found, frequencies=frequencies(found.observed, found.predicted, weights))

    def skill(self, scores: Mapping[str, Estimate]) -> float:
        return scores[self.metrics.skill].estimate

    def expected(self, predicted: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        if self.exposure is None:
            return predicted
        exposures = frame[self.exposure].to_numpy()
        if not (exposures >= 0).all():
            message = Message(
                'The exposure "{name}" is missing or negative in some rows. Fill it in; 1 gives the rate.',
                name=self.exposure,
            )
            raise InputError(message)
        return np.asarray(predicted * exposures)

    @property
    def _rate(self) -> str:
        return f"{self.name} / {self.exposure}" if self.exposure else self.name

    def link(self, baseline: Baseline | None = None) -> Link:
        score, factor = f"log({self._rate})", f"{self.exposure} × " if self.exposure else ""
        return Link(
            score=score,
            formulas=(tr("Expected “{target}”", target=self.name) + f" = {factor}exp({score})",),
            note=tr("The coefficients add up to the logarithm of the expected “{target}”.", target=self._rate),
            outcomes=(tr("Expected “{target}”", target=self._rate),),
            ratio_titles=(tr("Rate ratio per unit"), tr("Rate ratio per SD")),
            ratio_note=tr("A rate ratio of 1.2 means 20% more “{target}”.", target=self._rate),
        )

    def nomogram_marks(self, low: float, high: float, baseline: Baseline) -> list[Marks]:
        least, most = np.exp(np.clip([low, high], -300, 300))
        decades = 10.0 ** np.arange(np.floor(np.log10(least)), np.log10(most) + 1)
        marks = np.outer(decades, [1] if len(decades) > 5 else [1, 2, 5]).ravel()
        marks = marks[(marks >= least) & (marks <= most)]
        marks = marks if len(marks) >= 4 else marks_inside(least, most)
        return [(marks, np.log(marks))]

    def direction(self, names: str, rising: bool) -> str:
        return Number(self._rate).direction(names, rising)

    def turn(self, name: str, peak: bool) -> str:
        return Number(self._rate).turn(name, peak)

    def tile_name(self, metric: str) -> str | None:
        return {"mae": tr("Average miss (MAE)")}.get(metric)

    def against_baseline(self, shown: Mapping[str, str], baseline: Mapping[str, str]) -> str:
        return tr(
            "On rows that it had not seen, its error (mean deviance) was {error}, against {guess} for giving every row "
            "the same rate.",
            error=shown["deviance"],
            guess=baseline["deviance"],
        )

    def strengths(self, scores: Mapping[str, Estimate], shown: Mapping[str, str], best: Assessment) -> Iterator[str]:
        if (share := self.skill(scores)) >= 0.005:
            yield tr("It accounts for {share} of the deviance.", share=percent(share, 1))
        if best.frequencies and best.frequencies.dispersion >= OVERDISPERSED:
            yield tr(
                "The counts are overdispersed: they vary around the predictions {times} times as much as Poisson "
                "counts would. The intervals allow for that.",
                times=number(best.frequencies.dispersion, 2),
            )

    def expectation(self, interval: str) -> str:
        return tr("On new rows of the same kind, expect a mean deviance of {range} (95% interval).", range=interval)

    def score_note(self) -> str:
        if not self.exposure:
            return ""
        return tr("The scores are of counts: each predicted rate times the row's “{name}”.", name=self.exposure)

    def data_methods(self, y: np.ndarray) -> Iterator[str]:
        yield tr("The outcome was a count, which was 0 in {share} of the rows.", share=percent(np.mean(y == 0), 1))
        if self.exposure:
            yield tr(
                "Its expectation was proportional to “{name}”, whose logarithm was an offset in the linear models; "
                "forests were grown on the rate, weighted by it.",
                name=self.exposure,
            )

    def scoring_methods(self) -> Iterator[str]:
        yield tr(
            "Models were compared by the mean Poisson deviance, with intervals that did not assume Poisson variance. "
            "The distribution of the counts was checked with a rootogram (Kleiber and Zeileis, 2016)."
        )
