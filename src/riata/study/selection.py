"""From a table to a comparison of selection methods, and the files that `riata select` writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import riata
from riata.language import tr
from riata.models.forest.estimators import RandomForestClassifier, RandomForestRegressor
from riata.models.linear.elastic_net import LogisticNetCV
from riata.models.linear.ridge import RidgeCV
from riata.report.selection import REDUCED_FILE, SelectionReport, save_selection_page
from riata.report.spreadsheet import write_csv
from riata.selection import METHODS, make_selector, method_name
from riata.selection.comparison import Split, compare_selectors
from riata.selection.problem import Problem
from riata.study.audit import audit
from riata.study.output import to_json, writing_folder
from riata.study.plan import default_repeats, make_plan
from riata.study.problem import Jobs, without_weightless
from riata.study.problem import Problem as StudyProblem
from riata.study.progress import Progress, no_progress
from riata.study.subjects import with_subjects
from riata.tables import Dataset, Role
from riata.terms.encoder import Encoder

DEFAULT_METHODS = ("lasso", "elastic_net", "stability", "forest", "forward", "filter", "mrmr")
DESIGN = ("model", "folds", "repeats", "seed", "group", "time", "weight", "keep")
FINDINGS = ("gives_target_away", "subject_id", "duplicates", "rare_class")


@dataclass(frozen=True)
class Selection:
    data: Dataset
    report: SelectionReport

    def reduced(self) -> pd.DataFrame:
        """Every row of the table, with its ids, the recommended columns and the target, in the table's order."""
        table = self.data.table
        ids = [name for name, role in self.data.left_out.items() if role in (Role.ID, Role.ROW_NUMBER)]
        report = self.report
        wanted = {*ids, *report.comparison.selected, self.data.target.name, report.group, report.time, report.weight}
        frame = table.frame[[name for name in table.frame.columns if name in wanted]]
        dates = [name for name in frame.columns if table.columns[name].kind == "date"]
        return frame.assign(**{name: _dates(frame[name]) for name in dates})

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
            "version": riata.__version__,
            "task": target.task,
            "target": target.name,
            "positive_class": target.positive,
            "rows": report.rows,
            "features": comparison.columns,
            "recommended": comparison.recommended,
            "selected": comparison.selected,
            "metrics": {metric: asdict(estimate) for metric, estimate in comparison.headline.items()},
            "beats_baseline": comparison.beats_baseline,
            "methods": methods,
            "references": references,
            "twins": {name: dict(twins) for name, twins in comparison.twins.items()},
            "design": {key: getattr(report, key) for key in DESIGN},
            "notes": report.notes,
            "warnings": report.warnings,
        }

    def save(self, folder: Path) -> None:
        with writing_folder(folder, kind="selection") as stage:
            save_selection_page(self.report, stage)
            (stage / "results.json").write_text(to_json(self.to_dict()), encoding="utf-8")
            reduced = self.reduced()
            rows = (map(_cell, row) for row in reduced.itertuples(index=False, name=None))
            write_csv(stage / REDUCED_FILE, list(reduced.columns), map(list, rows))


def read_methods(given: Sequence[str] | None) -> list[str]:
    """The methods that `--method` names: singly, in lists such as `a,b`, or as `all`."""
    names = [name.strip() for entry in given or DEFAULT_METHODS for name in entry.split(",")]
    return list(METHODS) if "all" in names else list(dict.fromkeys(map(method_name, names)))


def select_columns(
    data: Dataset,
    methods: Sequence[str] = DEFAULT_METHODS,
    *,
    n_features: int | None = None,
    model: str = "ridge",
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    declared: Sequence[str | int] = (),
    repeats: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Selection:
    """Compare `methods` by the held-out score of `model`, "ridge" or "forest", on the columns that each keeps.

    `group`, `time` and `weight` are as in `analyze`. Columns whose kind the user has `declared` are never taken
    for subject ids.
    """
    task = "classification" if data.target.classes else "regression"
    settings = {"task": task, "keep": data.keep, "random_state": seed, "n_features": n_features}
    selectors = {name: make_selector(name, **settings) for name in methods}
    group, time, weight = (None if column is None else data.table.find(column) for column in (group, time, weight))
    data = without_weightless(data, weight)
    data, jobs = with_subjects(data, Jobs(group, time, weight), data.table.find_all(declared))
    rows = StudyProblem.of(data, jobs)
    plan = make_plan(rows, repeats or min(2, default_repeats(*data.X.shape)), None, seed)
    findings = audit(rows, jobs, Encoder("codes").fit_transform(data.X))
    findings = [found for found in findings if found.kind in FINDINGS]
    weights = rows.weights if np.ptp(rows.weights) else None
    problem, splits = Problem.of(data.X, data.y, task, rows.forced, weights, rows.splitter.groups), plan.outer

    steps, total = count(1), (len(splits) + 1) * len(selectors) + len(splits)
    comparison = compare_selectors(
        selectors,
        problem,
        splits,
        plan.final,
        partial(_predict, problem, model, seed, bool(time)),
        lambda: progress(tr("Selecting columns in each fold"), next(steps), total),
        forward=bool(time),
    )
    report = SelectionReport(
        comparison=comparison,
        source=data.table.source or "",
        target=data.target.name,
        positive=data.target.positive,
        rows=problem.n_rows,
        model=model,
        folds=len(splits) // plan.repeats,
        repeats=plan.repeats,
        seed=seed,
        group=jobs.group,
        time=time,
        weight=weight,
        keep=data.keep,
        notes=[*data.notes, *(found.message for found in findings if not found.warning)],
        warnings=[found.message for found in findings if found.warning],
    )
    return Selection(data, report)


def _predict(problem: Problem, model: str, seed: int, forward: bool, support: np.ndarray, split: Split) -> np.ndarray:
    """Train on the kept columns of the split's training rows, and predict its test rows."""
    train, test, classes = split.train, split.test, problem.n_classes
    y, weights = problem.y[train], None if problem.weights is None else problem.weights[train]
    frame, encoder = problem.table.iloc[:, support], Encoder("codes" if model == "forest" else "dummies")
    X = encoder.fit_transform(frame.iloc[train]) if support.any() else np.empty((len(train), 0))
    if not X.shape[1]:
        base_rate = np.average(np.eye(classes)[y] if classes else y, axis=0, weights=weights)
        return np.repeat([base_rate], len(test), axis=0)
    estimator: Any
    if model == "forest":
        forest = RandomForestClassifier if classes else RandomForestRegressor
        estimator = forest(n_estimators=200, categorical_features=encoder.categorical_, random_state=seed)
    elif classes:
        # Columns chosen on these rows often separate them, and tuning would then drop the penalty altogether.
        estimator = LogisticNetCV(l1_ratio=0, alphas=np.geomspace(100, 1 / len(y), 25), cv=split.inner)
    else:
        # Leaving one row out would leave its subject, or its future, in.
        estimator = RidgeCV(cv=split.inner if forward or problem.groups is not None else None)
    fitted, new = estimator.fit(X, y, sample_weight=weights), encoder.transform(frame.iloc[test])
    return fitted.predict_proba(new) @ np.eye(classes)[fitted.classes_] if classes else fitted.predict(new)


def _dates(days: pd.Series) -> pd.Series:
    moments = pd.to_datetime((days * 86400).round(), unit="s")
    return moments.dt.strftime("%Y-%m-%d %H:%M:%S" if (days.dropna() % 1).any() else "%Y-%m-%d")


def _cell(value: object) -> object:
    """Whole numbers as they were typed, without a decimal point."""
    if pd.isna(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value
