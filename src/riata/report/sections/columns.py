"""Which columns the models used: penalty paths, selection across folds, and held-out importance."""

from __future__ import annotations

import math
from dataclasses import astuple

from markupsafe import Markup

from riata.evaluation.formatting import fixed, percent
from riata.language import tr
from riata.plots import style
from riata.plots.paths import plot_cv, plot_path
from riata.plots.rankings import plot_bars, plot_intervals
from riata.report.names import (
    listing,
    metric_name,
    paragraph,
    running,
    term_name,
    the_model,
)
from riata.report.page import Cell, Page
from riata.report.results import Importance, Ranked, Results, Trace

ROWS, LEADING = 15, 8  # the most columns in a figure, and in the one that opens the page
LINES = 50  # of a path


def paths(page: Page, results: Results) -> Markup:
    methods, figures = results.methods, []
    # One path that selects and one that does not, with the curve that tuned the first; and both of the best model.
    ordered = sorted(results.traces, key=lambda name: (not methods[name].selects, -methods[name].precedence))
    for name in ordered:
        trace = results.traces[name]
        _path_sheet(page, name, trace)
        if name in (ordered[0], results.best) or not methods[name].selects:
            figures.append(_path(page, results, name, trace))
        if name in (ordered[0], results.best):
            figures.append(_tuning(page, results, name, trace))
    return page.render("study/paths.html", figures=figures)


def _path_sheet(page: Page, name: str, trace: Trace) -> None:
    columns = (trace.alphas, trace.nonzero, trace.mean_loss, trace.se_loss, *trace.coefficients.T)
    header = ["alpha", tr("Non-zero terms"), tr("Loss"), tr("Standard error"), *map(term_name, trace.names)]
    page.tables[f"path-{name}"] = header, list(zip(*(column.tolist() for column in columns), strict=True))


def _path(page: Page, results: Results, name: str, trace: Trace) -> Markup:
    marks, method = {tr("Lowest loss"): trace.alpha_min}, results.methods[name]
    # Far past the chosen penalty, overfitted coefficients would dwarf the rest.
    near = trace.alphas >= trace.alpha_min / (5 if method.selects else 30)
    # With many classes a signed line would jump whenever another class took the lead.
    coefficients = abs(trace.coefficients) if results.data.kind.outputs > 1 else trace.coefficients
    names, xlabel = list(map(term_name, trace.names)), tr("Penalty (alpha)")
    total = max(int(trace.nonzero[near].max()), int(coefficients[near].any(axis=0).sum()))
    figure = plot_path(trace.alphas[near], coefficients[near, :LINES], names, xlabel=xlabel, marks=marks, total=total)
    notes = [
        tr("Lines that turn back or swing widely as the penalty falls are a sign of collinearity.")
        if not method.selects
        else tr("A column enters the model where its line leaves zero."),
        tr("The strongest columns are named."),
        tr("Each line is the absolute size in the term's strongest class.") if results.data.kind.outputs > 1 else "",
    ]
    return page.figure(f"path-{name}", figure, str(method.path_caption), paragraph(notes))


def _tuning(page: Page, results: Results, name: str, trace: Trace) -> Markup:
    figure = plot_cv(
        trace.alphas,
        trace.mean_loss,
        trace.se_loss,
        ylabel=str(results.data.kind.loss_name),
        alpha_min=trace.alpha_min,
        alpha_1se=trace.alpha_1se,
        counts=trace.nonzero if results.methods[name].selects else None,
    )
    note = tr("The band is one standard error (SE). This curve chose the penalty, so its lowest point is optimistic.")
    return page.figure(
        f"tuning-{name}", figure, tr("Cross-validation curve: {model}.", model=running(results.label(name))), note
    )


def selection(page: Page, results: Results) -> Markup:
    assert results.selector is not None
    model = results.models[results.selector]
    selecting = [other for other in results.models.values() if other.selects]
    names = [results.label(other.name) for other in selecting]
    used = dict.fromkeys(column for other in (model, *selecting) for column in other.frequency)
    page.sheet(
        "selection-frequency",
        [tr("Column"), *names],
        ([column, *(other.frequency.get(column, 0.0) for other in selecting)] for column in used),
    )
    return page.render(
        "study/selection.html",
        results=results,
        model=model,
        method=results.methods[model.name].selection,
        name=the_model(results.label(model.name)),
        always=[name for name, share in model.frequency.items() if share == 1],
        frequency=_frequency(page, results) if model.frequency else "",
        strengths=_strengths(page, results) if any(column.selected for column in results.ranking) else "",
        ranking=_ranking(page, results) if results.ranking else "",
        selecting=list(zip(names, selecting, strict=True)),
    )


def _frequency(page: Page, results: Results) -> Markup:
    """Of the columns that came and went. Those that every fold selected would be a block of equal bars."""
    model = results.models[str(results.selector)]
    # Among columns selected equally often, the strongest come first.
    tied = [name for name in dict.fromkeys([*model.selected, *model.frequency]) if model.frequency.get(name, 0) < 1]
    shown = sorted(tied, key=lambda name: -model.frequency.get(name, 0))[:ROWS]
    shares = {name: model.frequency.get(name, 0) for name in shown}
    if len(set(shares.values())) < 2:
        return Markup()
    figure = plot_bars(
        list(map(results.data.units.title, shares)),
        {tr("Folds in which it was selected (%)"): [100 * share for share in shares.values()]},
        colours=[style.BLUE if name in model.selected else style.FAINT for name in shares],
        texts=[percent(share) for share in shares.values()],
    )
    figure.axes[0].set_xlim(0, 100)
    notes = [tr("Blue columns are in the final fit, and grey ones are not.")]
    if len(tied) > ROWS:
        notes.append(tr("These are the first {count} of {total:,}.", count=ROWS, total=len(tied)))
    caption = tr("The columns that only some folds selected.")
    return page.figure("selection-frequency", figure, caption, paragraph(notes))


def _class_of(results: Results, column: Ranked) -> str | None:
    many = results.data.kind.outputs > 1
    return results.data.classes[column.output] if many and column.output is not None else None


def _coefficient(results: Results, column: Ranked) -> float:
    """With many classes, one that cannot name its class would say nothing."""
    return column.coefficient if results.data.kind.outputs == 1 or column.output is not None else math.nan


def _sign_note(results: Results) -> str:
    if not any(abs(_coefficient(results, column)) > 0 for column in results.ranking):
        return ""
    if results.data.kind.outputs > 1:
        return tr("Each coefficient is that of the class in which the column is strongest.")
    categorical = {column.name for column in results.data.columns if column.categorical}
    if any(column.selected and column.name in categorical for column in results.ranking):
        return tr("For a column of several levels, it is the standard deviation of their effects.")
    return ""


def _strengths(page: Page, results: Results) -> Markup:
    selected = [column for column in results.ranking if column.selected]
    shown = selected[:ROWS]
    panels = {
        tr("Standardised coefficient"): [_coefficient(results, column) for column in shown],
        tr("Forest importance"): [column.forest_importance for column in shown],
    }
    panels = {title: values for title, values in panels.items() if any(abs(value) > 0 for value in values)}
    if not panels:
        return Markup()
    notes = [tr("The two need not agree: a coefficient measures a straight-line effect, and a forest any pattern.")]
    notes = [*notes, _sign_note(results)] if len(panels) == 2 else [_sign_note(results)]
    if len(selected) > ROWS:
        notes.append(tr("These are the first {count} of {total:,}.", count=ROWS, total=len(selected)))
    names = [
        results.data.units.title(column.name) + (f" → {label}" if (label := _class_of(results, column)) else "")
        for column in shown
    ]
    figure = plot_bars(names, panels)
    return page.figure("selected-columns", figure, tr("The strength of the selected columns."), paragraph(notes))


def _ranking(page: Page, results: Results) -> Markup:
    weighed = [column for column in results.ranking if column.selected and column.forest_importance > 0]
    places = {c.name: place for place, c in enumerate(sorted(weighed, key=lambda c: -c.forest_importance), 1)}
    header = [
        tr("Column"),
        tr("In the final fit"),
        tr("Share of folds"),
        tr("Standardised coefficient"),
        tr("Forest importance"),
        tr("Forest rank"),
        tr("Near twins"),
        tr("Class of the coefficient"),
    ]
    rows = (
        [
            column.name,
            column.selected,
            Cell(column.frequency, percent(column.frequency)),
            _coefficient(results, column),
            Cell(column.forest_importance, fixed(column.forest_importance)),
            places.get(column.name),
            Cell("; ".join(column.twins), listing(column.twins, 1), tone="muted"),
            _class_of(results, column),
        ]
        for column in results.ranking
    )
    note = tr("A near twin correlates with the column beyond 0.9, so the data can hardly tell the two apart.")
    note = paragraph([_sign_note(results), note if any(column.twins for column in results.ranking) else ""])
    linear = any(abs(_coefficient(results, column)) > 0 for column in results.ranking)
    caption = tr("The columns, ranked by standardised coefficient.") if linear else tr("The columns, strongest first.")
    return page.table("ranking", header, rows, caption, note)


def _cluster_name(results: Results, cluster: Importance) -> str:
    others = len(cluster.columns) - 1
    return results.data.units.title(cluster.columns[0]) + (f" (+{others:,})" if others else "")


def _steadiest(page: Page, results: Results) -> Markup:
    selected = sorted((column for column in results.ranking if column.selected), key=lambda column: -column.frequency)
    rows = [
        [
            results.data.units.title(column.name),
            Cell(column.frequency, percent(column.frequency), bar=column.frequency),
            _coefficient(results, column),
            _class_of(results, column),
        ]
        for column in selected[:LEADING]
    ]
    header = [tr("Column"), tr("Share of folds"), tr("Standardised coefficient"), tr("Class of the coefficient")]
    caption = tr("The columns that {model} selected most often.", model=the_model(results.label(str(results.selector))))
    return page.table(None, header, rows, caption)


def importance(page: Page, results: Results) -> Markup:
    title = tr("Increase in {metric} when shuffled", metric=running(metric_name(results.metric)))
    shown = results.importance[:LEADING]
    figure = plot_intervals(
        [_cluster_name(results, cluster) for cluster in shown],
        {title: [astuple(cluster.loss) for cluster in shown]},
        reference=0,
    )
    together = tr("Columns that would cover for one another, or that cancel each other, were shuffled together.")
    joint = next((cluster for cluster in shown if len(cluster.columns) > 1), None)
    notes = [
        tr("These are the {count} that matter most.", count=LEADING) * (len(results.importance) > LEADING),
        tr("Lines are 95% intervals. Where one crosses zero, the model may do as well without that column."),
        tr("(+{count}) counts the related columns that were shuffled with it.", count=len(joint.columns) - 1)
        if joint
        else "",
    ]
    rows = [[Cell("; ".join(own.columns), listing(own.columns, 12)), own.loss] for own in results.importance]
    caption = tr("Importance on held-out rows.")
    named = {name for cluster in shown for name in cluster.columns}
    diffuse = not results.methods[results.best].selects and not named.issuperset(results.key_columns)
    clustered = any(len(cluster.columns) > 1 for cluster in results.importance)
    return page.render(
        "study/importance.html",
        results=results,
        name=the_model(results.label(results.best)),
        steadiest=_steadiest(page, results) if diffuse and results.selector else "",
        figure=page.figure("importance", figure, caption, paragraph(notes)),
        table=page.table("importance", [tr("Columns"), title], rows, caption, together * clustered),
    )
