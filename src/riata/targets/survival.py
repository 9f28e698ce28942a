"""A time to an event, which may be censored. `riata.evaluation.survival.metrics` describes y and the predictions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from riata.evaluation.agreement import Agreement
from riata.evaluation.assessment import Assessment
from riata.evaluation.formatting import number, percent
from riata.evaluation.intervals import Estimate
from riata.evaluation.metrics import Predictions
from riata.evaluation.scoring import Scorer
from riata.evaluation.survival import assessment
from riata.evaluation.survival.agreement import agreement
from riata.evaluation.survival.groups import RISK_GROUPS, log_rank_scores, risk_cutoffs
from riata.evaluation.survival.metrics import RISK, SurvivalMetrics, outcome_of, scored_times, with_risk_groups
from riata.language import Message, tr
from riata.linear.families.baseline_hazard import log_baseline_hazards, survival_probabilities
from riata.survival.curves import StepFunction
from riata.targets.base import Baseline, Layout, Link, Marks, Target, marks_inside
from riata.targets.horizons import checked_horizons, default_horizons, horizon_label, horizons_to_score
from riata.targets.number import Number

# With fewer censored rows, some training fold would lack them.
FEWEST_CENSORED = 10
_ROUND_CHANCES = np.array([0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.01])
_NO_CUTOFFS = np.zeros(0)


@dataclass(frozen=True)
class Survival(Target):
    """`name` is the status, and `event` its code. `longest` is the longest follow-up that a model has seen."""

    event: str = "1"
    duration: str = "time"
    entry: str | None = None
    unit: str = ""
    longest: float = np.inf

    task, family, selector_task, forest_kind = "survival", "cox", "survival", "survival_forest"
    metrics: ClassVar[SurvivalMetrics] = SurvivalMetrics()
    giveaway, has_baseline, streams = 0.95, True, False
    boldest_calibration = None
    grades = (0.7, 0.5, 0.3)  # concordances of 0.85, 0.75 and 0.65
    layout = Layout(
        verdict=("concordance", "time_auc", "integrated_brier"),
        compared=("concordance", "integrated_brier", "time_auc"),
        plain="concordance",
        distribution="kaplan_meier",
        overview=("risk_groups",),
        details=(("by_group",), ("by_horizon",), ("horizon_roc", "horizon_calibration"), ("horizon_decisions",)),
        paired=("horizon_roc", "horizon_calibration"),
        checks_hazards=True,
    )
    papers = (
        "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34, 187–220.",
        "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and comparison of prognostic classification "
        "schemes for survival data. Statistics in Medicine 18, 2529–2545.",
        "Grambsch PM, Therneau TM (1994). Proportional hazards tests and diagnostics based on weighted residuals. "
        "Biometrika 81, 515–526.",
        "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating the yield of medical tests. "
        "JAMA 247, 2543–2546.",
        "Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ (2011). On the C-statistics for evaluating overall adequacy "
        "of risk prediction procedures with censored survival data. Statistics in Medicine 30, 1105–1117.",
        "Vickers AJ, Cronin AM, Elkin EB, Gonen M (2008). Extensions to decision curve analysis, a novel method for "
        "evaluating diagnostic tests, prediction models and molecular markers. BMC Medical Informatics and Decision "
        "Making 8, 53.",
    )
    forest_statement = Message(
        "Each was a random survival forest (Ishwaran et al., 2008), split on log-rank scores. Its leaf size and its "
        "number of columns per split were tuned to the integrated Brier score, out of bag, or on the inner folds where "
        "rows were grouped or ordered in time."
    )
    forest_papers = (
        "Ishwaran H, Kogalur UB, Blackstone EH, Lauer MS (2008). Random survival forests. "
        "Annals of Applied Statistics 2, 841–860.",
    )
    loss_name = Message("Partial likelihood deviance")
    null_model = Message("Uses no columns: one survival curve for all rows.")
    no_cutoff = Message(
        "--threshold is for two classes. A survival study has risk groups instead, which are cut inside the folds, and "
        "a decision curve at each --horizon."
    )
    separation = Message(
        "Columns with no penalty order the events perfectly in some of the rows, as a level with no event does, so "
        "their coefficients would be infinite."
    )
    linear_models = Message(
        "The linear models were proportional hazards regressions (Cox, 1972) on standardised columns, with Efron's "
        "rule for ties; their penalties were tuned to the cross-validated partial likelihood."
    )
    association_note = Message(
        "Association is the correlation with the log-rank scores, which are high for early events and low for long "
        "survival, or the correlation ratio for a categorical column. 0 means no link."
    )

    @classmethod
    def of(cls, column: Any) -> Self:
        *entry, duration = column.times
        unit = f"{duration.name} {duration.unit} {duration.duration}"
        return cls(column.name, (), column.positive, duration.name, entry[0].name if entry else None, unit)

    def for_rows(self, y: np.ndarray, horizons: Sequence[float] = ()) -> Self:
        outcome = outcome_of(y)
        times = (
            horizons_to_score(horizons, outcome, self.duration) if horizons else default_horizons(outcome, self.unit)
        )
        return replace(self, horizons=times, longest=float(y[:, -2].max()))

    def at_horizons(self, horizons: Sequence[float]) -> Self:
        return replace(self, horizons=checked_horizons(horizons, self.longest, self.duration))

    def __post_init__(self) -> None:
        object.__setattr__(self, "metrics", SurvivalMetrics(self.horizons))

    def facts(self) -> dict[str, Any]:
        return {"survival": {key: getattr(self, key) for key in ("event", "duration", "entry", "horizons", "longest")}}

    @classmethod
    def restore(cls, description: Mapping[str, Any]) -> Self:
        own, name = description["survival"], str(description["target"])
        entry = None if own["entry"] is None else str(own["entry"])
        found = cls(name, (), str(own["event"]), str(own["duration"]), entry, longest=float(own["longest"]))
        return found.at_horizons(own["horizons"])

    @property
    def positive(self) -> Any:
        return self.event

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.entry, self.duration, self.name) if name]

    def forest(self, n_estimators: int, **parameters: Any) -> Any:
        from riata.models.forest.survival import RandomSurvivalForest  # a saved model predicts without scikit-learn

        return RandomSurvivalForest(n_estimators, **parameters)

    def unpenalized(self) -> Any:
        from riata.models.linear.cox import CoxNet

        return CoxNet(alpha=0)

    def ridge(self) -> Any:
        from riata.models.linear.cox import CoxNet

        return CoxNet(l1_ratio=0)

    def boosting(self, **parameters: Any) -> Any:
        from riata.targets.boosted_cox import BoostedCox

        return BoostedCox(**parameters)

    def comparable(self, estimator: Any) -> Any:
        if not (hasattr(estimator, "predict_survival") or hasattr(estimator, "predict_survival_function")):
            raise self._unsuited(estimator)
        return estimator

    def for_estimator(self, y: Any, weights: np.ndarray | None) -> tuple[Any, np.ndarray | None]:
        """As scikit-survival has it, which knows no late entry."""
        return y if self.entry else np.rec.fromarrays(
            [y[:, 1] == 1, y[:, 0]], dtype=[("event", bool), ("time", float)]
        ), weights

    def from_estimator(self, estimator: Any, X: np.ndarray) -> np.ndarray:
        if hasattr(estimator, "predict_survival"):
            curves = estimator.predict_survival(X, self.times)
        else:
            curves = [
                StepFunction(own.x, own(own.x), 1.0).at(self.times) for own in estimator.predict_survival_function(X)
            ]
        return with_risk_groups(estimator.predict(X), _NO_CUTOFFS, np.asarray(curves))

    def null_estimator(self) -> Any:
        from riata.targets.null_survival import NullSurvival

        return NullSurvival()

    def squared_errors(self, estimator: Any, X: Any, labelled: np.ndarray) -> np.ndarray:
        """The integrated Brier score."""
        curves = estimator.predict_survival(X, self.times)
        return self.metrics.row_losses(labelled, with_risk_groups(np.zeros(len(curves)), _NO_CUTOFFS, curves))

    def strata(self, y: np.ndarray) -> np.ndarray:
        events = y[:, -1].astype(int)
        return events * (len(y) - events.sum() >= FEWEST_CENSORED)

    def responses(self, y: np.ndarray) -> np.ndarray:
        return log_rank_scores(outcome_of(y))[:, None]

    def completed(self, y: np.ndarray, seed: int | None) -> np.ndarray:
        """Each censored row draws the hazard that it would still have lived through, which is exponential."""
        remaining = np.random.default_rng(seed).exponential(size=len(y))
        return np.asarray(self.responses(y) + ((1 - y[:, -1]) * (1 - remaining))[:, None])

    def parts(self, y: np.ndarray) -> list[np.ndarray]:
        return [y[:, -1:], y[:, -2:-1]]

    def events(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(y[:, -1] == 1)

    def residuals(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The martingale residuals, from relative hazards."""
        outcome, scores = outcome_of(y), np.log(np.clip(predicted, 1e-300, 1e300))
        (baseline,) = log_baseline_hazards(outcome, np.ones(len(y)) if weights is None else weights, scores)
        return np.asarray(y[:, -1:] - np.diff(np.exp(scores[:, None] + baseline.at(outcome[:, :2]))))

    def null_prediction(self, y: np.ndarray, weights: np.ndarray | None = None) -> Any:
        """Only the risk: the curve is the baseline's."""
        return 0.0

    def score_of(self, prediction: Any) -> np.ndarray:
        return np.array([prediction])

    def baseline(self, y: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> Baseline:
        (hazard,) = log_baseline_hazards(outcome_of(y), weights, scores)
        return {"baseline_times": hazard.times, "baseline_log_hazards": hazard.values, "cutoffs": risk_cutoffs(scores)}

    def read_baseline(self, arrays: Baseline) -> Baseline:
        names = ("baseline_times", "baseline_log_hazards", "cutoffs")
        times, hazards, cutoffs = parts = [arrays[name].astype(np.float64) for name in names]
        ascending = all(part.ndim == 1 and np.isfinite(part).all() and (part[1:] >= part[:-1]).all() for part in parts)
        if not (ascending and len(times) == len(hazards) and len(cutoffs) == RISK_GROUPS - 1):
            raise ValueError("The baseline hazard is not a rising curve.")
        return dict(zip(names, parts, strict=True))

    def from_scores(self, family: str, scores: np.ndarray, baseline: Baseline) -> np.ndarray:
        curves = survival_probabilities(_log_hazard(baseline), scores[:, 0], self.times)
        return with_risk_groups(scores[:, 0], baseline["cutoffs"], curves)

    @property
    def times(self) -> np.ndarray:
        """At which a prediction holds the curve."""
        return scored_times(self.horizons)

    def columns_per_split(self, columns: int) -> int:
        return int(np.ceil(columns**0.5))

    def out_of_bag(self, forest: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        risks = super().out_of_bag(forest, X, outcome_of(y), weights)[:, 0]
        return with_risk_groups(risks, _NO_CUTOFFS, forest.oob_survival(X, y, self.times, weights))

    def forest_error(self, y: np.ndarray, means: np.ndarray, weights: np.ndarray) -> float:
        return self.metrics.mean_loss(y, means, weights)

    def outcome_groups(self, y: np.ndarray) -> tuple[np.ndarray, list[str]]:
        return y[:, -1], [] if y[:, -1].all() else [tr("Censored"), tr("Event")]

    def association(self, numbers: np.ndarray, y: np.ndarray) -> np.ndarray:
        return Number().association(numbers, self.responses(y)[:, 0])

    def explained_by_levels(self, levels: np.ndarray, y: np.ndarray) -> float:
        return Number().explained_by_levels(levels, self.responses(y)[:, 0])

    def explained_by_order(self, numbers: np.ndarray, ranks: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Either the time or the status."""
        by_time = Number().explained_by_order(numbers, ranks, y[:, -2])
        share = y[:, -1].mean()
        by_status = (ranks.T @ y[:, -1] / (len(y) ** 2 * share * (1 - share) / 2 or np.inf)) ** 2
        return np.asarray(np.maximum(by_time, by_status))

    def assess(self, scorer: Scorer, predictions: Predictions) -> Assessment:
        found = Assessment.of(scorer, predictions)
        horizons = assessment.horizons(scorer, predictions, found.predicted)
        found = replace(found, horizons=horizons, risk_groups=assessment.risk_groups(scorer, predictions))
        if not horizons:
            return found
        last = max(horizons)
        line = agreement(self.metrics.survival_at(found.predicted, last), horizons[last].observed, scorer.held_out)
        return found.with_agreement(replace(line, about=horizon_label(last)), predictions)

    def skill(self, scores: Mapping[str, Estimate]) -> float:
        return 2 * scores["concordance"].estimate - 1

    def observed(self, y: np.ndarray) -> dict[str, np.ndarray]:
        titles = [tr("Entry"), tr("Follow-up time"), tr("Event")][-y.shape[1] :]
        return dict(zip(titles, [*y.T[:-1], y[:, -1].astype(int)], strict=True))

    def described(self, y: np.ndarray) -> dict[str, Any]:
        events = pd.Categorical.from_codes(y[:, -1].astype(int), pd.Index(["", self.event]))
        return dict(zip(self.columns, [*y.T[:-1], events], strict=True))

    def as_given(self, y: np.ndarray) -> Any:
        return pd.DataFrame(y, columns=self.columns)

    def decided(self, predicted: np.ndarray) -> np.ndarray:
        return predicted[:, RISK]

    def curves(self, predicted: np.ndarray) -> dict[str, np.ndarray]:
        return {horizon_label(time): self.metrics.survival_at(predicted, time) for time in self.horizons}

    def baseline_survival(self, baseline: Baseline) -> dict[str, float]:
        curves = self.curves(self.from_scores(self.family, np.zeros((1, 1)), baseline)) if baseline else {}
        return {time: float(chances[0]) for time, chances in curves.items()}

    def link(self, baseline: Baseline | None = None) -> Link:
        score, chances = tr("risk score"), self.baseline_survival(baseline or {})
        formulas = [
            tr("P(no event by {time})", time=time) + f" = {number(chance, 6)} ^ exp({score})"
            for time, chance in chances.items()
        ]
        return Link(
            score=score,
            formulas=tuple(formulas),
            note=tr("The coefficients add up to the log hazard ratio against a row of average risk score."),
            outcomes=tuple(tr("P(no event by {time})", time=horizon_label(time)) for time in self.horizons),
            ratio_titles=(tr("Hazard ratio per unit"), tr("Hazard ratio per SD")),
            ratio_note=tr("A hazard ratio above 1 goes with earlier events. The intercept makes the average score 0."),
        )

    def nomogram_marks(self, low: float, high: float, baseline: Baseline) -> list[Marks]:
        found = []
        for shift in _log_hazard(baseline).at(self.horizons):
            with np.errstate(over="ignore"):
                least, most = np.exp(-np.exp(np.array([high, low]) + shift))
            marks = _ROUND_CHANCES[(least <= _ROUND_CHANCES) & (most >= _ROUND_CHANCES)]
            marks = marks if len(marks) >= 3 else marks_inside(least, most)[::-1]
            marks = marks[(marks > 0) & (marks < 1)]
            found.append((marks, np.log(-np.log(marks)) - shift))
        return found

    def direction(self, names: str, rising: bool) -> str:
        if rising:
            return tr("Other things equal, higher values of {names} go with a higher risk of the event.", names=names)
        return tr("Other things equal, higher values of {names} go with a lower risk of the event.", names=names)

    def turn(self, name: str, peak: bool) -> str:
        if peak:
            return tr(
                "Other things equal, the risk of the event rises with {name} at first, and then falls.", name=name
            )
        return tr("Other things equal, the risk of the event falls with {name} at first, and then rises.", name=name)

    def positive_note(self) -> str:
        return tr(
            "Event: {name} = {event} · Time: {duration}", name=self.name, event=self.event, duration=self.duration
        )

    def tile_name(self, metric: str) -> str | None:
        return {"concordance": tr("Concordance (guessing gets 0.5)")}.get(metric)

    def against_baseline(self, shown: Mapping[str, str], baseline: Mapping[str, str]) -> str:
        return tr(
            "On rows that it had not seen, its survival curves had an error (integrated Brier score) of {error}, "
            "against {guess} for giving every row the same curve.",
            error=shown["integrated_brier"],
            guess=baseline["integrated_brier"],
        )

    def strengths(self, scores: Mapping[str, Estimate], shown: Mapping[str, str], best: Assessment) -> Iterator[str]:
        yield tr(
            "Of two rows, it gave the higher risk to the one with the earlier event {share} of the time.",
            share=percent(scores["concordance"].estimate, 1),
        )
        groups = list(best.risk_groups.groups.values()) if best.risk_groups else []
        for time in self.horizons[::-1] if len(groups) > 1 else ():
            low, high = (group.survival_at(time).estimate for group in (groups[0], groups[-1]))
            if not np.isnan(low + high):
                yield tr(
                    "At time {time}, {low} of its lowest risk group were free of the event, against {high} of its "
                    "highest.",
                    time=horizon_label(time),
                    low=percent(low),
                    high=percent(high),
                )
                return

    def expectation(self, interval: str) -> str:
        return tr("On new rows of the same kind, expect a concordance of {range} (95% interval).", range=interval)

    def on_average(self, agreement: Agreement) -> str:
        return tr(
            "it predicts a mean risk of {predicted} by time {time}, where {observed} was observed",
            predicted=percent(agreement.predicted, 1),
            observed=percent(agreement.observed, 1),
            time=agreement.about,
        )

    def calibration_note(self) -> str:
        return tr(
            "The slope is a Cox model's. The intercept is the logarithm of the factor on all hazards that would make "
            "the mean risk right at the last horizon that the rows reach."
        )

    def score_note(self) -> str:
        if len(self.horizons) == 1:
            return tr("The horizon, in the units of “{name}”, is {times}.", name=self.duration, times=self._labels)
        return tr("The horizons, in the units of “{name}”, are {times}.", name=self.duration, times=self._labels)

    def data_methods(self, y: np.ndarray) -> Iterator[str]:
        yield tr(
            "The outcome was the time (“{duration}”) to the event “{name}” = {event}, which {count:,} rows had; any "
            "other row was censored, and censoring was assumed to be independent of the outcome and the columns.",
            duration=self.duration,
            name=self.name,
            event=self.event,
            count=int(y[:, -1].sum()),
        )
        if self.entry:
            yield tr(
                "Each row was at risk only after its “{entry}”, and its predicted curve held its columns fixed from "
                "time 0.",
                entry=self.entry,
            )

    def scoring_methods(self) -> Iterator[str]:
        yield tr(
            "Discrimination was measured by the concordances of Harrell et al. (1982) and Uno et al. (2011), and by "
            "the cumulative/dynamic AUC at the horizons {times}. The Brier score (Graf et al., 1999) was integrated up "
            "to the last horizon. All but Harrell's were weighted by the inverse Kaplan-Meier probability of being "
            "under observation.",
            times=self._labels,
        )
        yield tr(
            "Held-out rows were put in risk groups at the tertiles of the training rows' risks (out of bag, for a "
            "forest), and the groups were compared by the log-rank test. Net benefit was assessed by decision curve "
            "analysis (Vickers et al., 2008)."
        )

    @property
    def _labels(self) -> list[str]:
        return list(map(horizon_label, self.horizons))


def _log_hazard(baseline: Baseline) -> StepFunction:
    return StepFunction(baseline["baseline_times"], baseline["baseline_log_hazards"], -np.inf)
