"""`riata fit`: one model of a table of any size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from riata import __version__
from riata.errors import InputError
from riata.language import Message, tr
from riata.report.fit import FitReport, fit_page
from riata.report.page import Page
from riata.report.results import Finding
from riata.study.conclusions.single import report_fit
from riata.study.learners.base import Learner
from riata.study.learners.forest import RandomForest
from riata.study.learners.linear import ELASTIC_NET, LASSO, RIDGE
from riata.study.progress import Progress
from riata.study.request import Request
from riata.study.rows import stream
from riata.study.rows.base import Effort, Rows
from riata.study.rows.table import TableRows
from riata.study.storage.model import Model
from riata.study.storage.summary import audit_entries, baseline_entry
from riata.study.validation import Validation
from riata.study.workflow import Concluded, Workflow
from riata.tables.streaming.stream import prepare_stream
from riata.targets import Count, Target, target_of

MODELS: dict[str, Learner] = {
    **{learner.name: replace(learner, n_alphas=100) for learner in (RIDGE, LASSO, ELASTIC_NET)},
    "forest": RandomForest(),
}


@dataclass(frozen=True)
class SingleFit(Concluded):
    kind = "fit"

    model: Model
    report: FitReport
    left_out: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds: those keys of a study's that apply."""
        report, target, scores = self.report, self.model.target, self.report.choice
        equation = report.coefficients is not None and {
            "model": report.model,
            "intercepts": report.intercepts,
            **baseline_entry(target, report.baseline),
            "coefficients": dict(zip(report.terms, report.coefficients.T, strict=True)),
        }
        model = {
            "selected": report.selected,
            "metrics": {name: asdict(estimate) for name, estimate in scores.metrics.items()},
            "settings": report.settings,
            "versus_baseline": asdict(scores.gain),
        }
        return {
            "format": 1,
            "task": target.task,
            "family": target.family,
            "target": target.name,
            "positive_class": target.positive,
            "classes": target.classes,
            **target.facts(),
            "rows": report.rows,
            "best": report.model,
            "metric": target.metrics.loss,
            "beats_baseline": scores.beats_baseline,
            "evidence": scores.evidence,
            "features": report.features,
            "left_out": self.left_out,
            "notes": report.notes,
            "audit": audit_entries(report.findings),
            "design": {
                "scheme": report.scheme,
                "folds": report.folds,
                "scored_rows": report.scored_rows,
                "group": report.group,
                "time": report.time,
                "weight": report.weight,
                "frequency": report.frequency,
                "seed": report.seed,
            },
            "models": {report.model: model},
            "skipped": {},
            "equation": equation or None,
            "versions": {"riata": __version__},
        }

    def write(self, folder: Path) -> None:
        page = Page()
        page.save(folder, fit_page(page, self.report))
        self.model.save(folder / "model.riata")


@dataclass(frozen=True)
class Fitting(Workflow[Rows, SingleFit]):
    """One of `MODELS`, on the current `distributed.Client` if there is one. With `counts`, as --task count."""

    effort = Effort(most_repeats=1, inner_folds=10)

    model: str = "lasso"
    counts: bool = False

    def read(self, request: Request, progress: Progress) -> Rows:
        """A small table is held, and then treated as `analyze` treats it. Kept columns are not forced."""
        if self.counts and (request.task not in (None, "regression", Count.task) or request.duration):
            raise InputError(Message("--family poisson is for a target of counts."))
        columns: dict[str, Any] = request.columns | ({"task": Count.task} if self.counts else {})
        reading = partial(progress, tr("Reading the table"))
        opened = prepare_stream(request.table, request.target, request.options, **columns, progress=reading)
        assert opened.target
        target = request.ruled(target_of(opened.target))
        if stream.is_small(opened):
            data = replace(opened.held(), keep=[])
            return TableRows(data, target.for_rows(data.y, request.horizons))
        if not target.streams:
            message = Message(
                "This table is too large for riata fit to hold, and a survival model cannot be fitted a batch at a "
                "time. If it fits in memory, use riata analyze --models {model} --repeats 1.",
                model=self.model,
            )
            raise InputError(message)
        target = target.at_horizons(request.horizons) if request.horizons else target
        return stream.StreamRows(replace(opened, keep=[]), target, request.seed, progress)

    def learners(self, target: Target) -> Sequence[Learner]:
        return [MODELS[self.model]]

    def conclude(self, validation: Validation[Rows], findings: list[Finding]) -> SingleFit:
        return SingleFit(
            validation.model(self.model), report_fit(validation, self.model, findings), validation.rows.left_out
        )
