"""Hazard ratios with their intervals, and the check of proportional hazards."""

from __future__ import annotations

from dataclasses import astuple

import numpy as np
from markupsafe import Markup

from riata.evaluation.formatting import fixed, number, p_value
from riata.evaluation.intervals import Estimate
from riata.evaluation.survival.hazards import ChiSquare
from riata.language import tr
from riata.plots.survival import plot_ratios
from riata.report.names import listing, paragraph, term_name, term_title, the_model
from riata.report.page import Cell, Page
from riata.report.results import Hazards, Results

LEVEL = 0.05


def hazards(page: Page, results: Results) -> Markup:
    refit = results.refit
    assert refit is not None
    model, total = results.models[refit.model], len(results.data.columns)
    values = {"model": the_model(results.label(refit.model)), "count": len(refit.columns), "used": len(model.selected)}
    if len(refit.columns) < len(model.selected):
        scope = tr(
            "This is a Cox model with no penalty on the strongest columns of {model}: {count:,} of {used:,}, as many "
            "as the events and the page allow.",
            **values,
        )
    elif len(refit.columns) < total:
        scope = tr("This is a Cox model with no penalty on the columns of {model}.", **values)
    else:
        scope = tr("This is a Cox model with no penalty on all columns.")
    chosen = tr(
        "The columns were chosen on these same rows, so the ratios tend to be too strong, and their intervals and "
        "p-values too confident."
    )
    parts = _parts(page, refit.fitted, tr("all rows"), "")
    if results.design.holdout == "file":
        parts += _parts(page, refit.tested, tr("refitted on the test set"), "-test")
    introduction = paragraph([scope, chosen if len(refit.columns) < total else ""])
    return page.render("study/hazards.html", results=results, introduction=introduction, parts_of_section=parts)


def _parts(page: Page, found: Hazards | None, rows: str, suffix: str) -> list[Markup]:
    if found is None:
        text = tr("Hazard ratios ({rows}): none can be estimated without a penalty.", rows=rows)
        return [Markup('<p class="note">{}</p>').format(text)]
    titles = [term_title(*term) for term in zip(found.columns, found.levels, strict=True)]
    figure = plot_ratios(titles, [astuple(ratio) for ratio in found.check.per_deviation])
    note = tr("Lines are 95% intervals. A column with more than two values is drawn per standard deviation.")
    drawn = page.figure(f"hazard-ratios{suffix}", figure, tr("Hazard ratios ({rows}).", rows=rows), note)
    return [drawn, _ratios(page, found, titles, rows, suffix), _tests(page, found, rows, suffix)]


def _ratio(ratio: Estimate) -> Cell:
    """All three to the digits that the interval's width needs."""
    width = ratio.high - ratio.low
    decimals = int(np.clip(1 - np.floor(np.log10(width)), 2, 10)) if 0 < width < np.inf else 2
    plain = ratio.low > 0.01 and ratio.high < 1000
    estimate, low, high = (fixed(value, decimals) if plain else number(value, largest=1e5) for value in astuple(ratio))
    return Cell(ratio, estimate, tr("{low} to {high}", low=low, high=high))


def _chance(value: float) -> Cell:
    return Cell(value, p_value(value), tone="strong" if value < LEVEL else "")


def _ratios(page: Page, found: Hazards, titles: list[str], rows: str, suffix: str) -> Markup:
    check = found.check
    cells = zip(titles, map(_ratio, check.ratios), map(_chance, check.p_values.tolist()), strict=True)
    notes = [
        tr("Each is adjusted for the other terms, with Wald's 95% interval. Events: {count:,}.", count=found.events),
        tr("The intervals are robust, to allow for the weights or for a subject's several events.") * check.robust,
        tr("A level is compared with those that have no term.") * any(found.levels),
    ]
    if found.left_out:
        names = listing(list(map(term_name, found.left_out)))
        notes.append(tr("Left out, as they have no events or other terms determine them: {names}.", names=names))
    header, caption = [tr("Term"), tr("Hazard ratio per unit"), "p"], tr("Hazard ratios ({rows}).", rows=rows)
    return page.table(f"hazard-ratios{suffix}", header, cells, caption, paragraph(notes), len(titles))


def _tests(page: Page, found: Hazards, rows: str, suffix: str) -> Markup:
    def row(name: str, test: ChiSquare) -> list[object]:
        return [name, Cell(test.statistic, fixed(test.statistic, 2)), test.freedom, _chance(test.p_value)]

    tests, overall = found.tests, found.check.overall
    cells = [*(row(*test) for test in tests.items()), row(tr("All together"), overall)]
    changing = [name for name, test in tests.items() if test.p_value < LEVEL]
    if overall.p_value < LEVEL:
        reading = tr(
            "The test rejects proportional hazards: a ratio that changes over time is only an average. A forest does "
            "not make that assumption."
        )
    else:
        reading = tr("Taken together, the columns show no clear departure from proportional hazards.")
    alone = tr("Tested one by one, these depart at the 5% level: {names}.", names=listing(changing)) if changing else ""
    method = tr("These are score tests of the Schoenfeld residuals against Kaplan-Meier time.")
    header = [tr("Column"), "χ²", tr("Degrees of freedom"), "p"]
    caption = tr("The check of proportional hazards ({rows}).", rows=rows)
    note = paragraph([reading, alone, method])
    return page.table(f"proportional-hazards{suffix}", header, cells, caption, note, len(cells))
