"""What every section of a manuscript is written from."""

from __future__ import annotations

from dataclasses import dataclass

from riata.evaluation.intervals import Estimate
from riata.report.manuscript.draft import Figure, Table
from riata.report.manuscript.wording import bracketed
from riata.report.names import the_model
from riata.report.page import Page
from riata.report.results import ModelResult, Results


@dataclass(frozen=True)
class Paper:
    """A study, and its page once that has been rendered."""

    results: Results
    page: Page

    @property
    def best(self) -> ModelResult:
        return self.results.models[self.results.best]

    @property
    def model(self) -> str:
        """The best, as a sentence names it."""
        return the_model(self.results.label(self.results.best))

    @property
    def scores(self) -> dict[str, Estimate]:
        """Its cross-validated metrics, corrected for its having been chosen."""
        return self.best.validated.metrics | self.results.headline

    @property
    def main_metrics(self) -> list[str]:
        return [self.results.data.kind.metrics.skill, self.results.metric]

    @property
    def is_external(self) -> bool:
        return self.results.design.holdout == "file"

    def figure(self, name: str, caption: str, note: str = "", supplementary: bool = False) -> Figure | None:
        """None if the page has not drawn it."""
        return Figure(caption, note, names=[name], supplementary=supplementary) if name in self.page.figures else None

    def table(self, name: str, caption: str, note: str | None = None, supplementary: bool = False) -> Table | None:
        """The page's, with its note unless there is another. None if the page has not shown it."""
        if (shown := self.page.shown.get(name)) is None:
            return None
        rows = [[bracketed(cell.text, cell.detail) for cell in row] for row in shown.rows]
        note = shown.note if note is None else note
        return Table(caption, note, header=shown.header, rows=rows, supplementary=supplementary)
