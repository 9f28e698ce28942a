"""A test set beside the cross-validation."""

from __future__ import annotations

from dataclasses import astuple, replace

import numpy as np
from markupsafe import Markup

from riata.evaluation.assessment import Assessment
from riata.evaluation.formatting import alike, fixed, interval, p_value
from riata.evaluation.intervals import Difference
from riata.evaluation.metrics import CALIBRATION_LABELS
from riata.language import tr
from riata.plots.classification import plot_roc
from riata.plots.survival import plot_decisions
from riata.plots.text import shortened
from riata.report.names import metric_meaning, metric_name, paragraph, running, the_model, written
from riata.report.page import Cell, Page
from riata.report.results import ModelResult, Results
from riata.report.sections.comparison import score_table
from riata.report.sections.scores.cutoffs import cutoffs
from riata.report.sections.scores.performance import PANELS, Panels
from riata.report.sections.table_one import table_one


def side_by_side(page: Page, results: Results) -> Markup:
    """The best model's main scores."""
    best, kind = results.models[results.best], results.data.kind
    assert best.holdout
    keys = list(dict.fromkeys([kind.metrics.skill, kind.layout.plain, results.metric, *CALIBRATION_LABELS]))
    sets = {tr("Cross-validation"): best.validated.metrics | results.headline, tr("Test set"): best.holdout.metrics}
    rows = [
        [title, *(Cell(scores[key], *written(key, scores[key])) if key in scores else None for key in keys)]
        for title, scores in sets.items()
    ]
    caption = tr("Cross-validation beside the test set, for {model}.", model=the_model(results.label(results.best)))
    shorter = set(best.holdout.horizons) != set(best.validated.horizons)
    unlike = tr("The test rows do not reach every horizon, so the Brier scores cover different times.") * shorter
    note = paragraph(
        [tr("A perfect calibration slope is 1, and a perfect intercept 0."), kind.calibration_note(), unlike]
    )
    return page.table("validation", [tr("Scored by"), *map(metric_name, keys)], rows, caption, note)


def _calibration_note(results: Results) -> str:
    meanings = [tr("{name}: {text}", name=metric_name(key), text=metric_meaning(key)) for key in CALIBRATION_LABELS]
    return paragraph([*meanings, results.data.kind.calibration_note()])


def holdout(page: Page, results: Results) -> Markup:
    external, layout = results.external, results.data.kind.layout
    assert external is not None
    views = [Panels(page, results, results.best, *own) for own in ((False, "-validated"), (True, "-test"))]
    rest = [name for row in (layout.overview, *layout.details) for name in row if name not in layout.paired]
    cohorts = replace(external.cohorts, groups=[tr("Training rows"), tr("Test rows")])
    cut = len(cohorts.columns) < cohorts.total
    note = tr("These are the columns that the best model leans on most.") if cut else ""
    parts = [
        [score_table(page, results, holdout=True)],
        [_calibration(page, results)],
        [_differences(page, results)],
        [cutoffs(page, results, holdout=True) if results.cutoffs else Markup()],
        [_all_models(view) for view in views],
        *([PANELS[name](view) for view in views] for name in layout.paired if name != "decision"),
        [_decisions(views) if "decision" in layout.paired else Markup()],
        *([PANELS[name](views[1]) for name in row if name in rest] for row in (layout.overview, *layout.details)),
        [table_one(page, cohorts, "cohorts", tr("How the test rows differ from the training rows."), note)],
    ]
    parts = [row for row in ([part for part in row if part] for row in parts) if row]
    return page.render("study/holdout.html", results=results, parts=parts)


def _models(results: Results) -> list[ModelResult]:
    return [*results.models.values(), *results.yardsticks.values()]


def _name(results: Results, name: str) -> Cell:
    return Cell(results.label(name), results.label(name), tone="strong" if name == results.best else "")


def _both(name: str) -> list[str]:
    return [tr("{name}, cross-validation", name=name), tr("{name}, test set", name=name)]


def _calibration(page: Page, results: Results) -> Markup:
    rows = [
        [
            _name(results, model.name),
            *(own.metrics.get(key) for key in CALIBRATION_LABELS for own in (model.validated, model.holdout) if own),
        ]
        for model in _models(results)
    ]
    header = [tr("Model"), *(title for key in CALIBRATION_LABELS for title in _both(metric_name(key)))]
    return page.table("calibration-lines", header, rows, tr("Calibration of each model."), _calibration_note(results))


def _differences(page: Page, results: Results) -> Markup:
    external, keys = results.external, (results.data.kind.metrics.skill, results.metric)
    assert external is not None

    def shown(difference: Difference) -> Cell:
        tone = "strong" if difference.p_value < 0.05 else ""
        return Cell(difference, alike(difference)[0], interval(difference), tone=tone)

    def cells(name: str, key: str) -> list[Cell]:
        tested = external.tested[name][key]
        return [shown(external.validated[name][key]), shown(tested), Cell(tested.p_value, p_value(tested.p_value))]

    rows = [[results.label(name), *(cell for key in keys for cell in cells(name, key))] for name in external.tested]
    header = [tr("Model")]
    for name in map(metric_name, keys):
        header += [*_both(name), tr("p ({name}, test set)", name=running(name))]
    caption = tr("Each model minus {model}, on the same rows.", model=the_model(results.label(results.best)))
    note = tr(
        "On the test set, the intervals and p-values are from a paired bootstrap, and are not adjusted for the number "
        "of models. A difference in bold has a 95% interval that excludes zero."
    )
    return page.table("test-differences", header, rows, caption, note)


def _scored(view: Panels, model: ModelResult) -> Assessment:
    return model.holdout if view.holdout and model.holdout else model.validated


def _all_models(view: Panels) -> Markup:
    results, best = view.results, view.results.models[view.model]
    assert best.holdout
    horizon = max(set(best.validated.horizons) & set(best.holdout.horizons), default=None)
    found = {model.name: _scored(view, model).overall_roc(horizon) for model in _models(results)}
    curves = {name: curve for name, curve in found.items() if curve and np.isfinite(curve.area)}
    if not curves:
        return Markup()
    order = sorted(curves, key=lambda name: name != results.best)
    titles = shortened([results.label(name) for name in order], 1.6)
    figure = plot_roc(
        {
            f"{title} ({fixed(curves[name].area)})": astuple(curves[name])[:2]
            for title, name in zip(titles, order, strict=True)
        }
    )
    notes = [
        tr("The AUC is in brackets. The dotted line is guessing."),
        tr("Each curve is the average over the classes.") if results.data.kind.outputs > 1 else "",
        tr("The curves are for the event by time {time:.12g}.", time=horizon) if horizon else "",
    ]
    caption = tr("ROC curves of all models: {rows}.", rows=view.rows)
    return view.page.figure(f"roc-models{view.suffix}", figure, caption, paragraph(notes))


def _decisions(views: list[Panels]) -> Markup:
    curves = {view.rows: astuple(view.scored.decision) for view in views if view.scored.decision}
    view = views[-1]
    view.decision_sheet()
    caption = tr("Decision curves of {model}.", model=the_model(view.name))
    return view.page.figure("decision-test", plot_decisions(curves, view.name), caption, view.decision_note())
