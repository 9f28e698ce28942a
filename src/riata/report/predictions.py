"""Each row's held-out predictions, as tables to join back onto the input."""

from __future__ import annotations

from collections.abc import Mapping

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
        columns = [(place, (rows + 1 if external else data.lines[rows]).tolist()), *_columns(data, assessments)]
        titles, values = zip(*columns, strict=True)
        page.tables[name] = titles, sorted(zip(*values, strict=True))


def _columns(data: Data, assessments: Mapping[str, Assessment]) -> list[tuple[str, list[object]]]:
    kind = data.kind
    observed = kind.observed(next(iter(assessments.values())).observed)
    columns = [(title, values.tolist()) for title, values in observed.items()]
    for name, assessment in assessments.items():
        called = kind.decided(assessment.predicted) if assessment.called is None else assessment.called
        columns.append((name, kind.labelled(called).tolist()))
        chances = list(kind.probabilities(assessment.predicted).items())[-kind.outputs :]
        columns += [(f"{name}: P({label})", values.tolist()) for label, values in chances]
        columns += [(f"{name}: S({time})", own.tolist()) for time, own in kind.curves(assessment.predicted).items()]
    return columns
