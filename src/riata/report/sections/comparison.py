"""The validation design, and the models side by side."""

from __future__ import annotations

import math
from dataclasses import astuple
from statistics import median

from markupsafe import Markup

from riata.evaluation.formatting import alike, fixed, interval, number, p_value
from riata.evaluation.intervals import Difference, Estimate
from riata.language import tr
from riata.plots.rankings import plot_intervals
from riata.report.names import metric_meaning, metric_name, paragraph, running
from riata.report.page import Cell, Page, cell
from riata.report.results import ModelResult, Results
from riata.report.wording.methods import settings, splitting

ROOMY_METRICS = 4


def _name_cell(results: Results, model: ModelResult) -> Cell:
    name = results.label(model.name)
    tones = {results.best: "strong", results.baseline.name: "muted"}
    return Cell(name, name, tone=tones.get(model.name, ""))


def design(page: Page, results: Results) -> Markup:
    rows = [
        [
            results.label(model.name),
            str(results.methods[model.name].meaning),
            tr(
                "{names}",
                names=[text.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}") for text in settings(model)],
            ),
        ]
        for model in results.scored
    ]
    return page.render(
        "study/design.html",
        splitting=paragraph(splitting(results)),
        models=page.table(None, [tr("Model"), tr("What it is"), tr("Final settings")], rows, tr("The models.")),
        skipped=[(results.label(name), reason) for name, reason in results.skipped.items()],
    )


def comparison(page: Page, results: Results) -> Markup:
    return page.render(
        "study/comparison.html",
        figure=comparison_figure(page, results),
        scores=score_table(page, results),
        differences=_differences(page, results),
        meanings=[(metric_name(metric), metric_meaning(metric)) for metric in results.headline],
    )


def comparison_figure(page: Page, results: Results) -> Markup:
    losses = [model.validated.metrics[results.metric] for model in results.scored[:-1]]
    low, high = median(loss.low for loss in losses), median(loss.high for loss in losses)
    guess = results.baseline.validated.metrics[results.metric].estimate
    # A distant baseline would squeeze the models into a corner.
    distant = guess > max(high + 1.5 * (high - low), *(loss.high for loss in losses))
    models = results.scored[:-1] if distant else results.scored
    second = results.data.kind.metrics.skill
    titles = {
        results.metric: tr("{metric} (lower is better)", metric=metric_name(results.metric)),
        second: tr("{metric} (higher is better)", metric=metric_name(second)),
    }
    figure = plot_intervals(
        [results.label(model.name) for model in models],
        {title: [astuple(model.validated.metrics[key]) for model in models] for key, title in titles.items()},
        reference=None if distant else guess,
        highlight=list(results.models).index(results.best),
    )
    baseline = tr(
        "The baseline is off the scale, with {metric} {value}.",
        metric=running(metric_name(results.metric)),
        value=number(guess),
    )
    note = paragraph(
        [
            tr("Lines are 95% intervals, and the diamond marks the best model."),
            baseline if distant else tr("The dashed line is the baseline."),
        ]
    )
    return page.figure("comparison", figure, tr("The models on rows that they had not seen."), note)


def _score_cell(results: Results, score: Estimate) -> Cell:
    """Where the metrics are many, and so none is ever negative, their intervals are written tightly."""
    if len(results.headline) <= ROOMY_METRICS or math.isnan(score.low):
        return cell(score)
    return Cell(score, fixed(score.estimate), f"{fixed(score.low)}–{fixed(score.high)}")


def score_table(page: Page, results: Results, holdout: bool = False) -> Markup:
    """Every model's metrics from cross-validation, or on the test set."""
    metrics = list(results.headline)
    rows: list[list[object]] = [
        [_name_cell(results, model), *(_score_cell(results, assessment.metrics[metric]) for metric in metrics)]
        for model in results.scored
        if (assessment := model.holdout if holdout else model.validated)
    ]
    notes = [tr("Small figures are 95% intervals. The model in bold was chosen by cross-validation.")]
    if not holdout and len(results.models) > 1:
        rows.append([tr("Best, corrected"), *(_score_cell(results, score) for score in results.headline.values())])
        notes.append(tr("The last row corrects its scores for that choice: it is the one to quote."))
    notes.append(results.data.kind.score_note())
    name = "test-scores" if holdout else "scores"
    caption = tr("Scores on the test set.") if holdout else tr("Cross-validated scores.")
    return page.table(name, [tr("Model"), *map(metric_name, metrics)], rows, caption, paragraph(notes), len(rows))


def _difference_cells(difference: Difference | None) -> list[object]:
    if difference is None:
        return [None, None]
    tone = "strong" if difference.p_value < 0.05 else ""
    return [
        Cell(difference, alike(difference)[0], interval(difference), tone=tone),
        Cell(difference.p_value, p_value(difference.p_value)),
    ]


def _differences(page: Page, results: Results) -> Markup:
    rows = [
        [_name_cell(results, model), *_difference_cells(model.versus_baseline), *_difference_cells(model.versus_best)]
        for model in results.scored[:-1]
    ]
    header = [
        tr("Model"),
        tr("Difference from the baseline"),
        tr("p (baseline)"),
        tr("Difference from the best model"),
        tr("p (best)"),
    ]
    caption = tr("Differences in {metric} on the same folds.", metric=running(metric_name(results.metric)))
    note = tr(
        "Below zero, the model in that row does better. A difference in bold has a 95% interval that excludes zero. "
        "The p-values are of paired tests over the folds."
    )
    return page.table("differences", header, rows, caption, note, len(rows))
