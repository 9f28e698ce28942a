"""A study's report, as files and in a notebook."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from riata.language import tr
from riata.report.diagnosis import diagnosis_section
from riata.report.manuscript.writing import write_manuscript
from riata.report.page import Page
from riata.report.predictions import add_predictions
from riata.report.results import Results
from riata.report.sections import (
    additive,
    calculator,
    columns,
    comparison,
    data,
    effects,
    equation,
    explanations,
    hazards,
)
from riata.report.sections.scores import cutoffs, external, performance
from riata.report.wording.methods import methods, references
from riata.report.wording.verdict import verdict

# Its anchor, its heading if it has one, what renders it, and whether this study has it.
Section = tuple[str, str, Callable[[Page, Results], Markup], object]


def write_report(results: Results, folder: Path) -> None:
    """Write report.html, manuscript.docx, figures/ and tables/ into `folder`, in the current language."""
    page = Page()
    add_predictions(page, results)
    page.save(folder, study_page(page, results))
    write_manuscript(page, results, folder)


def study_page(page: Page, results: Results) -> str:
    """The verdict, three answers that fit in six screens with it, and then the evidence, folded."""
    which: list[Section] = [
        ("importance", "", columns.importance, results.importance),
        ("shapes", "", explanations.shapes, results.explained and results.beats_baseline),
        ("effects", "", effects.effects, results.effects),
    ]
    how_well: list[Section] = [
        ("comparison", "", comparison.comparison, True),
        ("overview", "", performance.overview, True),
        ("cutoffs", "", cutoffs.cutoffs, results.cutoffs),
        ("external", "", external.side_by_side, results.external),
    ]
    to_use: list[Section] = [
        ("recommendation", "", calculator.model_to_use, True),
        ("equation", "", equation.equation, results.equation),
    ]
    further: list[Section] = [
        ("best", tr("The best model in detail"), performance.best_model, True),
        ("holdout", tr("The test set"), external.holdout, results.external),
        ("fixed", tr("Fixed penalties"), performance.fixed_penalties, performance.with_fixed_penalty(results)),
        ("hazards", tr("Proportional hazards"), hazards.hazards, results.refit),
        ("shapley", tr("Shapley values"), explanations.shapley_values, results.explained),
        ("curves", tr("The additive model's curves"), additive.curves, results.additive),
        ("selection", tr("Selected columns"), columns.selection, results.selector),
        ("descriptives", tr("Descriptive statistics"), data.descriptives, True),
        ("audit", tr("Data audit"), data.audit, True),
        ("collinearity", tr("Collinearity"), _collinearity, results.collinearity is not None),
        ("paths", tr("Penalty paths"), columns.paths, results.traces),
        ("design", tr("Validation design"), comparison.design, True),
        ("methods", tr("Methods"), _methods, True),
    ]

    def rendered(sections: list[Section]) -> list[tuple[str, str, Markup]]:
        parts = ((anchor, title, render(page, results)) for anchor, title, render, present in sections if present)
        return [part for part in parts if part[2].strip()]

    answers = [
        ("columns", tr("Which columns matter, and how"), rendered(which)),
        ("performance", tr("How well the models predict"), rendered(how_well)),
        ("model", tr("The model to use"), rendered(to_use)),
    ]
    return page.render(
        "study/page.html", results=results, verdict=verdict(results), answers=answers, further=rendered(further)
    )


def notebook_view(results: Results) -> str:
    """The verdict and the model comparison, as HTML whose styles leave the rest of a notebook alone."""
    page = Page()
    figure, scores = comparison.comparison_figure(page, results), comparison.score_table(page, results)
    return str(
        page.render("study/notebook.html", results=results, verdict=verdict(results), figure=figure, scores=scores)
    )


def _collinearity(page: Page, results: Results) -> Markup:
    assert results.collinearity is not None
    return diagnosis_section(page, results.collinearity)


def _methods(page: Page, results: Results) -> Markup:
    return page.render("study/methods.html", methods=methods(results), references=references(results))
