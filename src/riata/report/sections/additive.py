"""The additive model: each kept column's curve, and a nomogram with curved scales."""

from __future__ import annotations

from functools import partial

from markupsafe import Markup

from riata.language import tr
from riata.plots.curves import Panel, plot_curves
from riata.report.names import listing, paragraph, term_name
from riata.report.page import Page
from riata.report.results import Curve, Data, Results
from riata.report.sections.equation import calculated, nomogram_figure, other_model

PANELS, CLASSES = 12, 8  # the most in a figure
FIGURES = 3


def curves(page: Page, results: Results) -> Markup:
    fit = results.additive
    assert fit is not None
    if fit.is_lasso:
        sentence = tr("No column clearly acted along a curve, so on all rows the additive model is the lasso.")
        return page.render("study/additive.html", results=results, introduction=sentence, figures=[], nomogram="")
    data, calculator = results.data, calculated(results)
    in_use = fit.model in (results.best, calculator and calculator.name)
    kinds = {
        tr("curves"): [curve.column for curve in fit.curves if curve.bends],
        tr("straight lines"): [curve.column for curve in fit.curves if not curve.bends and not curve.levels],
        tr("categories"): [curve.column for curve in fit.curves if curve.levels],
    }
    introduction = [
        tr(
            "The additive model adds up one effect for each column that it keeps, {kept:,} of {count:,}.",
            kept=len(fit.curves),
            count=len(data.columns),
        ),
        *(tr("As {kind}: {names}.", kind=kind, names=listing(names)) for kind, names in kinds.items() if names),
        other_model(results, fit.model),
    ]
    page.sheet(
        "curves",
        [tr("Column"), tr("Value"), *(data.classes if data.kind.outputs > 1 else [tr("Effect")])],
        (
            [curve.column, value, *effects]
            for curve in fit.curves
            for value, effects in zip(
                map(term_name, curve.levels) if curve.levels else curve.values, curve.effects, strict=True
            )
        ),
    )
    # Of a model that is not put to use, only the curves say anything that the others' coefficients do not.
    drawn = [curve for curve in fit.curves if curve.bends or in_use][: PANELS * FIGURES]
    figures = [
        _figure(page, data, drawn[start : start + PANELS], start, len(fit.curves) - len(drawn))
        for start in range(0, len(drawn), PANELS)
    ]
    shown = fit.nomogram if in_use else None
    return page.render(
        "study/additive.html",
        results=results,
        introduction=paragraph(introduction),
        figures=figures,
        nomogram=nomogram_figure(page, results, shown, "additive-nomogram") if shown else "",
        turns=shown and len({axis.name for axis in shown.axes}) < len(shown.axes),
    )


def _figure(page: Page, data: Data, curves: list[Curve], start: int, undrawn: int) -> Markup:
    units, many = data.units, data.kind.outputs > 1
    panels = [
        Panel(
            units.title(curve.column),
            curve.values,
            [term_name(level) for level in curve.levels],
            curve.effects[:, :CLASSES],
            curve.rug,
            partial(units.text, curve.column, digits=6),
        )
        for curve in curves
    ]
    figure = plot_curves(panels, tr("Effect"), data.classes[:CLASSES] if many else ())
    if start:
        return page.figure(f"curves-{start // PANELS + 1}", figure, tr("The additive model's weaker columns."))
    note = [
        tr("Each panel shows what a column adds to each class's score, other columns equal.")
        if many
        else tr("Each panel shows what a column adds to {score}, other columns equal.", score=data.kind.link().score),
        tr("Zero is its average, and the panels share one scale. The ticks along the bottom show where the rows lie."),
        tr("A curve is uncertain where they are sparse, and goes on straight beyond them."),
        tr("Columns not drawn: {count:,}. All are in tables/curves.csv.", count=undrawn) if undrawn else "",
    ]
    return page.figure("curves", figure, tr("The additive model, column by column."), paragraph(note))
