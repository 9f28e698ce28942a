"""A study's report, as files and in a notebook."""

from __future__ import annotations

from pathlib import Path

from markupsafe import Markup

from riata.language import tr
from riata.report.diagnosis import diagnosis_section
from riata.report.methods import methods, references
from riata.report.page import Page
from riata.report.predictions import add_predictions
from riata.report.results import Results
from riata.report.sections import columns, comparison, data, equation, hazards, performance
from riata.report.verdict import verdict


def write_report(results: Results, folder: Path) -> None:
    """Write report.html, figures/ and tables/ into `folder`, in the current language."""
    page = Page()
    add_predictions(page, results)
    page.save(folder, study_page(page, results))


def study_page(page: Page, results: Results) -> str:
    sections = (
        ("audit", tr("Data audit"), data.audit, True),
        ("descriptives", tr("Descriptive statistics"), data.descriptives, True),
        ("collinearity", tr("Collinearity"), _collinearity, results.collinearity is not None),
        ("design", tr("Validation design"), comparison.design, True),
        ("paths", tr("Penalty paths"), columns.paths, results.traces),
        ("selection", tr("Selected columns"), columns.selection, results.selector),
        ("comparison", tr("Model comparison"), comparison.comparison, True),
        ("best", tr("The best model in detail"), performance.best_model, True),
        ("holdout", tr("The test set"), performance.holdout, results.design.holdout),
        ("fixed", tr("Fixed penalties"), performance.fixed_penalties, performance.with_fixed_penalty(results)),
        ("importance", tr("Importance"), columns.importance, results.importance),
        ("equation", tr("The model as an equation"), equation.equation, results.equation),
        ("hazards", tr("Hazard ratios and proportional hazards"), hazards.hazards, results.refit),
        ("methods", tr("Methods"), _methods, True),
    )
    parts = [(anchor, title, render(page, results)) for anchor, title, render, present in sections if present]
    return page.render("study/page.html", results=results, verdict=verdict(results), sections=parts)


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
