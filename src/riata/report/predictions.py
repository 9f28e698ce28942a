"""Each row's held-out predictions, as tables to join back onto the input."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from riata.language import tr
from riata.report.page import Page
from riata.report.results import Assessment, Data, Results


def add_predictions(page: Page, results: Results) -> None:
    """`predictions` is from cross-validation, and `test-predictions` from the test set. The best model comes first."""
    data = results.data
    models = [results.models[name] for name in dict.fromkeys([results.best, *results.models])]
    sheets = {
        "predictions": {model.name: model.validated for model in models},
        "test-predictions": {model.name: model.holdout for model in models if model.holdout},
    }
    for name, assessments in sheets.items():
        if not assessments:
            continue
        rows = assessments[results.best].rows
        external = name != "predictions" and results.design.holdout == "file"
        place = tr("Line") if data.source and not external else tr("Row")
        places = rows + 1 if external else data.lines[rows]
        titles, values = zip((place, places), *_columns(data, assessments), strict=True)
        order = np.argsort(places, kind="stable")
        page.long_tables[name] = titles, [column[order] for column in values]


def _columns(data: Data, assessments: Mapping[str, Assessment]) -> list[tuple[str, np.ndarray]]:
    kind = data.kind
    observed = kind.observed(next(iter(assessments.values())).observed)
    columns = list(observed.items())
    for name, assessment in assessments.items():
        called = kind.decided(assessment.predicted) if assessment.called is None else assessment.called
        columns.append((name, kind.labelled(called)))
        chances = list(kind.probabilities(assessment.predicted).items())[-kind.outputs :]
        columns += [(f"{name}: P({label})", values) for label, values in chances]
        columns += [(f"{name}: S({time})", own) for time, own in kind.curves(assessment.predicted).items()]
    return columns
