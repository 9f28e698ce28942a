"""The best model at each cut-off."""

from __future__ import annotations

from markupsafe import Markup

from riata.evaluation.cutoffs import FIXED
from riata.evaluation.formatting import number
from riata.language import tr
from riata.report.names import metric_name, paragraph, the_model, written
from riata.report.page import Cell, Page
from riata.report.results import Results
from riata.report.wording.cutoffs import SHARES


def cutoffs(page: Page, results: Results, holdout: bool = False) -> Markup:
    rows = [
        [
            Cell(point.cutoff, f"{point.cutoff:.12g}" if point.rule.kind == FIXED else number(point.cutoff)),
            point.rule.name,
            *(Cell(scores[key], *written(key, scores[key])) for key in SHARES),
        ]
        for point in results.cutoffs
        if (scores := point.holdout if holdout else point.validated)
    ]
    titles = {"recall": tr("Sensitivity"), "precision": tr("PPV")}
    header = [tr("Cut-off"), tr("How it was chosen"), *(titles.get(key) or metric_name(key) for key in SHARES)]
    notes = [
        tr(
            "A row is called “{label}” if its probability is at least the cut-off. PPV and NPV, the predictive values, "
            "are the shares of positive and of negative calls that are right; they depend on how common “{label}” is.",
            label=results.data.positive_class,
        ),
        tr("Youden's point has the highest sum of sensitivity and specificity."),
        tr("No cut-off was chosen on the rows that score it."),
        tr("The split's own model has cut-offs of its own, near these.")
        if holdout and results.design.holdout == "split"
        else "",
    ]
    values = {"model": the_model(results.label(results.best))}
    caption = tr("Cut-offs of {model}, on the test set.", **values) if holdout else tr("Cut-offs of {model}.", **values)
    return page.table("cutoffs-test" if holdout else "cutoffs", header, rows, caption, paragraph(notes))
