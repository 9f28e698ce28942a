"""The short report on one model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from riata.evaluation.intervals import Difference, Estimate
from riata.language import Message, tr
from riata.plots.paths import plot_cv
from riata.plots.rankings import plot_bars
from riata.report import numbers
from riata.report.names import metric_meaning, metric_name, model_meaning, model_name, term_name
from riata.report.page import Page
from riata.tables import TargetColumn

if TYPE_CHECKING:
    from riata.models.linear.results import CVPath

MOST_BARS = 20


@dataclass(frozen=True)
class Scores:
    """Of `rows` held-out rows. `gain` is the model's RMSE or log loss minus that of a model with no columns.

    scheme: "nested" cross-validation, one "holdout" set, or the cross-validation of the "tuning".
    """

    scheme: str
    folds: int
    rows: int
    metrics: dict[str, Estimate]
    gain: Difference

    @property
    def beats_baseline(self) -> bool:
        return bool(self.gain.high < 0)


@dataclass(frozen=True)
class FitReport:
    """By term: `sources` is its column; `strength` its largest standardised coefficient, or its importance."""

    source: str
    target: TargetColumn
    family: str
    model: str
    rows: int
    features: list[str]
    terms: list[str]
    sources: np.ndarray
    strength: np.ndarray
    coefficients: np.ndarray | None  # outputs × terms; None for a forest
    intercepts: np.ndarray | None
    settings: dict[str, float]
    tuned: CVPath | None  # for the target divided by `scale`
    scale: float
    scores: Scores
    group: str | None
    seed: int
    notes: list[Message]

    @property
    def ranked(self) -> np.ndarray:
        """The terms in use, strongest first."""
        if self.coefficients is None:
            return np.argsort(-self.strength, kind="stable")
        return np.argsort(-np.abs(self.strength), kind="stable")[: np.count_nonzero(self.strength)]

    @property
    def selected(self) -> list[str]:
        return list(dict.fromkeys(self.features[column] for column in self.sources[self.ranked]))


def headline(report: FitReport) -> str:
    values = {"model": model_name(report.model), "target": report.target.name}
    if not report.scores.beats_baseline:
        return tr("{model}: no clear sign that these columns predict {target}", **values)
    metric = "auc" if report.target.classes else "r2"
    value = numbers.alike(report.scores.metrics[metric])[0]
    return tr(
        "{model}: {metric} {value} for {target} on held-out rows", metric=metric_name(metric), value=value, **values
    )


def scoring(report: FitReport) -> list[str]:
    """How the scores were found."""
    scores = report.scores
    if scores.scheme == "nested":
        how = tr(
            "The scores are from {folds}-fold cross-validation, with all fitting and tuning repeated in each fold.",
            folds=scores.folds,
        )
    elif scores.scheme == "holdout":
        how = tr(
            "The scores are from {rows:,} rows drawn at random, predicted by a second fit to the others.",
            rows=scores.rows,
        )
    else:
        how = tr("The scores are from the {folds}-fold cross-validation that chose the penalty.", folds=scores.folds)
    together = tr('Rows with the same "{name}" were held out together.', name=report.group) if report.group else ""
    return [line for line in (how, together, tr("The saved model was fitted to all rows.")) if line]


def tiles(report: FitReport) -> list[tuple[str, str, str]]:
    return [
        (metric_name(name), numbers.alike(estimate)[0], numbers.interval(estimate))
        for name, estimate in report.scores.metrics.items()
        if name in ("auc", "accuracy", "log_loss", "rmse", "mae", "r2")
    ]


def fit_page(page: Page, report: FitReport) -> Markup:
    metrics = [(metric_name(name), value, metric_meaning(name)) for name, value in report.scores.metrics.items()]
    return page.render(
        "fit.html",
        report=report,
        headline=headline(report),
        tiles=tiles(report),
        scoring=scoring(report),
        model=model_name(report.model),
        meaning=model_meaning(report.model),
        scores=page.table("scores", [tr("Measure"), tr("Score (95% interval)"), tr("What it tells")], metrics),
        bars=_bars(page, report),
        terms=_terms(page, report),
        tuning=_tuning(page, report),
    )


def _strength_title(report: FitReport) -> str:
    return tr("Importance in the forest") if report.coefficients is None else tr("Coefficient per standard deviation")


def _bars(page: Page, report: FitReport) -> Markup:
    shown = report.ranked[:MOST_BARS]
    if not len(shown):
        return Markup()
    names = [term_name(report.terms[term]) for term in shown]
    figure = plot_bars(names, {_strength_title(report): report.strength[shown]})
    note = tr("Correlated columns can stand in for each other, and none of this shows a cause.")
    return page.figure("columns", figure, tr("What the model leans on most"), note)


def _terms(page: Page, report: FitReport) -> Markup:
    header = [tr("Column"), _strength_title(report)]
    rows: list[list[object]] = [[term_name(report.terms[term]), report.strength[term]] for term in report.ranked]
    if report.coefficients is None or report.intercepts is None:
        return page.table("importance", header, rows)
    per_unit = tr("Coefficient per unit")
    header += [f"{per_unit}: {label}" for label in report.target.classes] if len(report.intercepts) > 1 else [per_unit]
    rows = [[*row, *report.coefficients[:, term]] for row, term in zip(rows, report.ranked, strict=True)]
    notes = {
        "binomial": tr("The coefficients add up to the log odds of the positive class."),
        "multinomial": tr(
            "The coefficients add up to a score for each class. Per standard deviation, the largest is shown."
        ),
        "poisson": tr("The coefficients add up to the logarithm of the expected count."),
    }
    rows.insert(0, [tr("Intercept"), None, *report.intercepts])
    return page.table("coefficients", header, rows, note=notes.get(report.family, ""))


def _tuning(page: Page, report: FitReport) -> Markup:
    tuned = report.tuned
    if tuned is None or not tuned.alphas.all():
        return Markup()
    stretch = report.settings["alpha"] / tuned.alpha_min
    figure = plot_cv(
        tuned.alphas * stretch,
        tuned.mean_loss * report.scale**2,
        tuned.se_loss * report.scale**2,
        ylabel=tr("Mean squared error") if report.family == "gaussian" else tr("Mean deviance"),
        alpha_min=tuned.alpha_min * stretch,
        alpha_1se=tuned.alpha_1se * stretch,
        counts=tuned.path.sizes if tuned.l1_ratio else None,
    )
    return page.figure("penalty", figure, tr("The penalty with the least cross-validated loss was chosen"))
