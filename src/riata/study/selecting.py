"""`riata select`: ways of choosing columns, each scored by one model on the columns that it keeps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from riata import __version__
from riata.report.names import REDUCED_FILE
from riata.report.results import Finding
from riata.report.selection import ALL, MAJORITY, SelectionReport, save_selection_page
from riata.report.spreadsheet import write_csv
from riata.selection.methods import DEFAULT_METHODS, METHODS, method_name
from riata.study.conclusions.selections import compare_selections
from riata.study.learners.base import Learner
from riata.study.learners.forest import RandomForest
from riata.study.learners.linear import RIDGE
from riata.study.learners.selected import BySelector, Everything, Majority, Selection, SelectThenLearn
from riata.study.progress import Progress
from riata.study.request import Request
from riata.study.rows.table import TableRows
from riata.study.validation import Validation
from riata.study.workflow import Concluded, Workflow
from riata.tables import Dataset, Role
from riata.tables.source_row import SOURCE_ROW
from riata.targets import Target

MODELS: dict[str, Learner] = {"ridge": replace(RIDGE, floored=True), "forest": RandomForest()}
DESIGN = ("model", "folds", "repeats", "seed", "group", "time", "weight", "frequency", "keep")


@dataclass(frozen=True)
class Selections(Concluded):
    kind = "selection"

    data: Dataset
    report: SelectionReport

    def reduced(self) -> pd.DataFrame:
        """Every row of the table, with its ids and number, the recommended columns and the target, in its order."""
        table = self.data.table
        ids = [name for name, role in self.data.left_out.items() if role in (Role.ID, Role.ROW_NUMBER)]
        report = self.report
        jobs = (report.group, report.time, report.weight, report.frequency)
        wanted = {*ids, *report.comparison.selected, *self.data.target.names, *jobs}
        frame = table.frame[[name for name in table.frame.columns if name in wanted]]
        dates = [name for name in frame.columns if table.columns[name].kind == "date"]
        frame = frame.assign(**{name: _dates(frame[name]) for name in dates})
        if SOURCE_ROW not in frame:  # an id may be known only by its being first, and the target by its being last
            frame.insert(int(frame.columns[0] in ids), SOURCE_ROW, range(1, len(frame) + 1))
        return frame

    def to_dict(self) -> dict[str, Any]:
        report, comparison, target = self.report, self.report.comparison, self.data.target
        methods = {
            name: {
                "selected": outcome.selected,
                "metrics": {metric: asdict(estimate) for metric, estimate in outcome.metrics.items()},
                "frequency": {
                    comparison.columns[column]: outcome.frequency[column]
                    for column in comparison.order[outcome.frequency[comparison.order] > 0]
                },
            }
            for name, outcome in comparison.outcomes.items()
        }
        references = {name: {"metrics": methods.pop(name)["metrics"]} for name in ("all", "baseline")}
        return {
            "format": 1,
            "command": "select",
            "version": __version__,
            "task": target.task,
            "target": target.name,
            "positive_class": target.positive,
            **comparison.target.facts(),
            "rows": report.rows,
            "features": comparison.columns,
            "recommended": comparison.choice.name,
            "selected": comparison.selected,
            "metrics": {metric: asdict(estimate) for metric, estimate in comparison.choice.metrics.items()},
            "beats_baseline": comparison.choice.beats_baseline,
            "evidence": comparison.choice.evidence,
            "methods": methods,
            "references": references,
            "twins": {name: dict(twins) for name, twins in comparison.twins.items()},
            "design": {key: getattr(report, key) for key in DESIGN},
            "notes": report.notes,
            "warnings": report.warnings,
        }

    def write(self, folder: Path) -> None:
        save_selection_page(self.report, folder)
        reduced = self.reduced()
        rows = (map(_cell, row) for row in reduced.itertuples(index=False, name=None))
        write_csv(folder / REDUCED_FILE, list(reduced.columns), map(list, rows))


def read_methods(given: Sequence[str] | None) -> list[str]:
    """The methods that `--method` names: singly, in lists such as `a,b`, or as `all`."""
    names = [name.strip() for entry in given or DEFAULT_METHODS for name in entry.split(",")]
    return list(METHODS) if "all" in names else list(dict.fromkeys(map(method_name, names)))


@dataclass(frozen=True)
class Selecting(Workflow[TableRows, Selections]):
    """Compares `methods` by the held-out score of one of `MODELS`. Those that can keep `count` columns."""

    methods: Sequence[str] = DEFAULT_METHODS
    count: int | None = None
    model: str = "ridge"

    def read(self, request: Request, progress: Progress) -> TableRows:
        return TableRows.read(request)

    def learners(self, target: Target) -> Sequence[Learner]:
        selections: dict[str, Selection] = {name: BySelector(name, self.count, own_folds=True) for name in self.methods}
        if len(selections) > 2:
            selections[MAJORITY] = Majority(tuple(selections.values()))
        selections[ALL] = Everything()
        return [SelectThenLearn(name, selection, MODELS[self.model]) for name, selection in selections.items()]

    def conclude(self, validation: Validation[TableRows], findings: list[Finding]) -> Selections:
        rows, plan = validation.rows, validation.plan
        report = SelectionReport(
            comparison=compare_selections(validation, [name for name in self.methods if name in validation.names]),
            source=rows.sample.table.source or "",
            rows=rows.count(),
            model=self.model,
            model_label=MODELS[self.model].describe(rows.target, rows.count()).label,
            folds=plan.folds,
            repeats=plan.repeats,
            seed=validation.seed,
            group=rows.structure.group,
            time=rows.structure.time,
            weight=rows.structure.weight,
            frequency=rows.structure.frequency,
            keep=rows.sample.keep,
            notes=[*rows.notes, *(found.message for found in findings if not found.warning)],
            warnings=[found.message for found in findings if found.warning],
        )
        return Selections(rows.sample, report)


def _dates(days: pd.Series) -> pd.Series:
    moments = pd.to_datetime((days * 86400).round(), unit="s")
    return moments.dt.strftime("%Y-%m-%d %H:%M:%S" if (days.dropna() % 1).any() else "%Y-%m-%d")


def _cell(value: object) -> object:
    """Whole numbers as they were typed, without a decimal point."""
    if pd.isna(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value
