"""One model on one set of rows, as the panels of a report draw it."""

from __future__ import annotations

from dataclasses import dataclass

from riata.evaluation.assessment import Assessment
from riata.language import tr
from riata.report.names import running
from riata.report.page import Page
from riata.report.results import Results


@dataclass(frozen=True)
class View:
    """Its files' names end in `suffix`."""

    page: Page
    results: Results
    model: str
    holdout: bool
    suffix: str

    @property
    def scored(self) -> Assessment:
        model = self.results.models[self.model]
        return model.holdout if self.holdout and model.holdout else model.validated

    @property
    def name(self) -> str:
        return self.results.label(self.model)

    def caption(self, title: str) -> str:
        rows = tr("test set") if self.holdout else tr("cross-validation")
        return tr("{title}: {model}, {rows}.", title=title, model=running(self.name), rows=rows)
