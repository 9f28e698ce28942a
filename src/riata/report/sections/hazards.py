"""The check of proportional hazards."""

from __future__ import annotations

from markupsafe import Markup

from riata.evaluation.formatting import fixed
from riata.evaluation.survival.hazards import ChiSquare
from riata.language import tr
from riata.report.names import listing, paragraph, term_name, the_model
from riata.report.page import Cell, Page
from riata.report.results import Hazards, Results
from riata.report.sections.effects import chance
from riata.report.wording.effects import LEVEL


def hazards(page: Page, results: Results) -> Markup:
    refit = results.refit
    assert refit is not None
    model, total = results.models[refit.model], len(results.data.columns)
    values = {"model": the_model(results.label(refit.model)), "count": len(refit.columns), "used": len(model.selected)}
    if len(refit.columns) == total:
        scope = tr("This is a Cox model with no penalty on all columns.")
    elif len(refit.columns) < len(model.selected):
        scope = tr(
            "This is a Cox model with no penalty on the strongest columns of {model}: {count:,} of {used:,}, as many "
            "as the events and the page allow.",
            **values,
        )
    else:
        scope = tr("This is a Cox model with no penalty on the columns of {model}.", **values)
    parts = [_tests(page, refit.fitted, tr("all rows"), "")]
    if results.design.holdout == "file":
        parts.append(_tests(page, refit.tested, tr("refitted on the test set"), "-test"))
    return page.render("study/hazards.html", results=results, introduction=scope, parts_of_section=parts)


def _tests(page: Page, found: Hazards | None, rows: str, suffix: str) -> Markup:
    if found is None:
        text = tr("Proportional hazards ({rows}): no model without a penalty exists to check them in.", rows=rows)
        return Markup('<p class="note">{}</p>').format(text)

    def row(name: str, test: ChiSquare) -> list[object]:
        return [name, Cell(test.statistic, fixed(test.statistic, 2)), test.freedom, chance(test.p_value)]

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
    names = listing(list(map(term_name, found.left_out)))
    left_out = tr("Left out, as they have no events or other terms determine them: {names}.", names=names)
    note = paragraph([reading, alone, method, left_out * bool(names)])
    return page.table(f"proportional-hazards{suffix}", header, cells, caption, note, len(cells))
