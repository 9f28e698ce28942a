"""One model on one set of rows, as the panels of a report draw it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from riata.evaluation.assessment import Assessment
from riata.evaluation.formatting import alike, interval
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

    @property
    def rows(self) -> str:
        return tr("test set") if self.holdout else tr("cross-validation")

    def calibration_line(self) -> str:
        """The slope and the intercept, where both exist."""
        line = self.scored.agreement
        if line is None or math.isnan(line.slope.estimate + line.intercept.estimate):
            return ""
        slope, intercept = (
            tr("{value} ({detail})", value=alike(own)[0], detail=interval(own)) for own in (line.slope, line.intercept)
        )
        return tr("The slope is {slope}, and the intercept {intercept}.", slope=slope, intercept=intercept)

    def caption(self, title: str) -> str:
        return tr("{title}: {model}, {rows}.", title=title, model=running(self.name), rows=self.rows)
