"""The manuscript's sections in order."""

from __future__ import annotations

import re
from pathlib import Path

from riata.language import tr
from riata.report.manuscript import checklist, discussion, effects, opening, performance, predictors
from riata.report.manuscript.draft import Draft
from riata.report.manuscript.paper import Paper
from riata.report.manuscript.wording import journal_terms
from riata.report.page import Page
from riata.report.results import Results
from riata.report.wording.methods import references

FILE = "manuscript.docx"


def write_manuscript(page: Page, results: Results, folder: Path) -> None:
    """In the current language, into the folder in which the study's `page` has been saved."""
    from riata.report.manuscript.word.document import save_docx

    paper = Paper(results, page)
    save_docx(compose(paper), opening.title(paper), folder / "figures", folder / FILE)


def compose(paper: Paper) -> Draft:
    draft = Draft(journal_terms(paper.results))
    opening.write_title(draft, paper)
    opening.write_abstract(draft, paper)
    opening.write_introduction(draft, paper)
    opening.write_methods(draft, paper)
    draft.heading(tr("Results"), 1)
    performance.write_population(draft, paper)
    performance.write_performance(draft, paper)
    predictors.write_predictors(draft, paper)
    effects.write_effects(draft, paper)
    predictors.write_final_model(draft, paper)
    discussion.write_discussion(draft, paper)
    discussion.write_declarations(draft)
    _write_references(draft, paper.results)
    if draft.supplement:
        draft.heading(tr("Supplementary material"), 1, new_page=True)
        draft.blocks += draft.supplement
    draft.heading(tr("TRIPOD+AI checklist"), 1, new_page=True)
    draft.blocks.append(checklist.checklist(draft))
    return draft


def _write_references(draft: Draft, results: Results) -> None:
    """Those whose first author and year the text names."""
    text = " ".join(draft.text())
    draft.heading(tr("References"), 1)
    for paper in sorted({*references(results), checklist.PAPER}):
        author, year = paper.split()[0], re.findall(r"\((\d{4})\)", paper)[0]
        if re.search(rf"{re.escape(author)}.{{0,40}}{year}", text):
            draft.quote(paper, "Bibliography")
