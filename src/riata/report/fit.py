"""The short report on one model."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from riata.evaluation import formatting
from riata.language import Message, tr
from riata.plots.paths import plot_cv
from riata.plots.rankings import plot_bars
from riata.report.names import metric_meaning, metric_name, paragraph, term_name, the_model
from riata.report.page import Cell, Page
from riata.report.plain_model import PlainModel
from riata.report.results import Choice, Finding, Method
from riata.report.sections.calculator import calculator
from riata.report.sections.equation import exact, fill_cell, imputations, scales
from riata.report.units import Units
from riata.report.wording.verdict import cancel_out, no_lead, other_designs
from riata.targets import Target
from riata.targets.base import Baseline

if TYPE_CHECKING:
    from riata.models.linear.results import CVPath

MOST_BARS = 15


@dataclass(frozen=True)
class FitReport:
    """`strength` is each term's largest standardised coefficient, or its importance.

    scheme: "nested" cross-validation, one "holdout" set, or the cross-validation of the "tuning".
    """

    source: str
    target: Target
    model: str
    method: Method
    rows: int
    features: list[str]
    selected: list[str]  # the columns in use, strongest first
    cancelling: list[tuple[str, str]]  # pairs that pull opposite ways, and are ranked by what they do together
    terms: list[str]
    strength: np.ndarray
    coefficients: np.ndarray | None  # outputs × terms; None for a forest
    intercepts: np.ndarray | None
    baseline: Baseline
    settings: dict[str, float]
    tuned: CVPath | None  # for the target divided by `scale`
    scale: float
    choice: Choice
    scheme: str
    folds: int
    scored_rows: int
    group: str | None
    time: str | None
    weight: str | None
    frequency: str | None
    seed: int
    notes: list[Message]
    findings: list[Finding]
    plain: PlainModel | None = None
    units: Units = field(default_factory=Units)

    @property
    def ranked(self) -> np.ndarray:
        """The terms in use, strongest first."""
        if self.coefficients is None:
            return np.argsort(-self.strength, kind="stable")
        return np.argsort(-np.abs(self.strength), kind="stable")[: np.count_nonzero(self.strength)]


def headline(report: FitReport) -> str:
    values = {"model": str(report.method.label), "target": report.target.name}
    if not report.choice.beats_baseline:
        return no_lead(report.choice.evidence, report.target.name)
    metric = report.target.metrics.skill
    value = formatting.alike(report.choice.metrics[metric])[0]
    return tr(
        "{model}: {metric} {value} for {target} on held-out rows", metric=metric_name(metric), value=value, **values
    )


def scoring(report: FitReport) -> list[str]:
    """How the scores were found."""
    if report.scheme == "nested":
        how = tr(
            "The scores are from {folds}-fold cross-validation, with all fitting and tuning repeated in each fold.",
            folds=report.folds,
        )
    elif report.scheme == "holdout":
        how = tr(
            "The scores are from {rows:,} rows drawn at random, predicted by a second fit to the others.",
            rows=report.scored_rows,
        )
    else:
        how = tr("The scores are from the {folds}-fold cross-validation that chose the penalty.", folds=report.folds)
    together = tr('Rows with the same "{name}" were held out together.', name=report.group) if report.group else ""
    forward = (
        tr("Each fold was predicted only from rows with an earlier {column}.", column=report.time)
        if report.time
        else ""
    )
    weighed = (
        tr("Rows were weighted by {column} in fitting and in scoring.", column=report.weight) if report.weight else ""
    )
    lines = (
        how,
        together,
        forward,
        weighed,
        *other_designs(report.findings),
        tr("The saved model was fitted to all rows."),
    )
    return [line for line in lines if line]


def cancelling(report: FitReport) -> list[str]:
    return [cancel_out(*pair) for pair in report.cancelling[:3]]


def tiles(report: FitReport) -> list[tuple[str, str, str]]:
    return [
        (metric_name(name), formatting.alike(estimate)[0], formatting.interval(estimate))
        for name, estimate in report.choice.metrics.items()
        if name in report.target.layout.compared
    ]


def fit_page(page: Page, report: FitReport) -> Markup:
    metrics = [(metric_name(name), value, metric_meaning(name)) for name, value in report.choice.metrics.items()]
    return page.render(
        "fit.html",
        report=report,
        headline=headline(report),
        tiles=tiles(report),
        scoring=scoring(report),
        model=str(report.method.label),
        meaning=report.method.meaning,
        scores=page.table(
            "scores",
            [tr("Measure"), tr("Score (95% interval)"), tr("What it tells")],
            metrics,
            tr("Scores on held-out rows"),
        ),
        bars=_bars(page, report),
        terms=_terms(page, report),
        best=the_model(report.method.label),
        form=calculator(page, report.plain, report.units) if report.plain else "",
        imputations=imputations(report.plain) if report.plain else [],
        tuning=_tuning(page, report),
    )


def _strength_title(report: FitReport) -> str:
    return tr("Importance in the forest") if report.coefficients is None else tr("Coefficient per standard deviation")


def _bars(page: Page, report: FitReport) -> Markup:
    shown = report.ranked[:MOST_BARS]
    if not len(shown):
        return Markup()
    names = [f"{_title(report, term)} {_strongest_class(report, term)}".rstrip() for term in shown]
    figure = plot_bars(names, {_strength_title(report): report.strength[shown]})
    total = len(report.ranked)
    notes = [
        tr("These are the first {count} of {total:,}.", count=len(shown), total=total) * (len(shown) < total),
        *cancelling(report),
        tr("Correlated columns can stand in for each other, and none of this shows a cause."),
    ]
    return page.figure("columns", figure, tr("What the model leans on most"), paragraph(notes))


def _title(report: FitReport, term: int) -> str:
    return report.units.title(term_name(report.terms[term]))


def _strongest_class(report: FitReport, term: int) -> str:
    if report.coefficients is None or len(report.coefficients) == 1:
        return ""
    return f"→ {report.target.classes[abs(report.coefficients[:, term]).argmax()]}"


def _terms(page: Page, report: FitReport) -> Markup:
    header = [tr("Column"), _strength_title(report)]
    rows: list[list[object]] = [
        [_title(report, term), Cell(size, formatting.number(size), _strongest_class(report, term))]
        for term, size in zip(report.ranked, report.strength[report.ranked], strict=True)
    ]
    if report.coefficients is None or report.intercepts is None:
        return page.table("importance", header, rows, tr("Importance in the forest"))
    per_unit, names = tr("Coefficient per unit"), [report.terms[term] for term in report.ranked]
    header += [f"{per_unit}: {label}" for label in report.target.classes] if len(report.intercepts) > 1 else [per_unit]
    rows = [
        [*row, *map(exact, report.coefficients[:, term]), fill_cell(report.plain, report.terms[term])]
        for row, term in zip(rows, report.ranked, strict=True)
    ]
    rows.insert(0, [tr("Intercept"), None, *map(exact, report.intercepts), None])
    note = paragraph([report.target.link().note, *scales(report.units, names)])
    return page.table("coefficients", [*header, tr("If missing")], rows, tr("The coefficients"), note)


def _tuning(page: Page, report: FitReport) -> Markup:
    tuned = report.tuned
    if tuned is None or not tuned.alphas.all():
        return Markup()
    stretch = report.settings["alpha"] / tuned.alpha_min
    figure = plot_cv(
        tuned.alphas * stretch,
        tuned.mean_loss * report.scale**2,
        tuned.se_loss * report.scale**2,
        ylabel=str(report.target.loss_name),
        alpha_min=tuned.alpha_min * stretch,
        alpha_1se=tuned.alpha_1se * stretch,
        counts=tuned.path.sizes if tuned.l1_ratio else None,
    )
    return page.figure("penalty", figure, tr("The penalty with the least cross-validated loss was chosen"))
