"""From a table to its diagnosis, and the folder that holds it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riata.diagnostics import Diagnosis, diagnose
from riata.errors import InputError
from riata.language import Message, tr
from riata.report.diagnosis import TableDiagnosis, diagnosis_page
from riata.report.page import Page
from riata.study.large_diagnosis import Sample, can_hold, summarize
from riata.study.progress import Progress, no_progress
from riata.study.storage.output import save_results, to_json
from riata.tables import ReadOptions
from riata.tables.names import some
from riata.tables.streaming.stream import Stream, prepare_stream
from riata.tables.table import Wanted
from riata.tables.target import TargetColumn
from riata.targets import target_of
from riata.terms.limits import find_wild_cells, within_limits

KIND = "diagnosis"
CLASSIC_WEIGHTS = {"x1": 2.0, "x2": -1.0, "x3": 0.5, "x4": 1.5, "x5": -2.0}


def diagnose_files(
    path: Path,
    target: str | None = None,
    options: ReadOptions | None = None,
    *,
    task: str | None = None,
    positive: str | None = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    group: str | None = None,
    duration: str | None = None,
    entry: str | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> TableDiagnosis:
    """Diagnose the columns that a study would use: ids, free text and the like are left out, and listed."""
    if target is None and (task or positive or group):
        raise InputError(Message("--task, --positive and --group need a --target."))
    if target is None and (duration or entry):
        raise InputError(Message("--duration and --entry need a --target, which names the event."))
    reading, diagnosing = partial(progress, tr("Reading the table")), partial(progress, tr("Diagnosing collinearity"))
    stream = prepare_stream(
        path,
        target,
        options,
        task=task,
        positive=positive,
        exclude=exclude,
        keep=keep,
        reserve=group,
        duration=duration,
        entry=entry,
        guess_counts=False,
        progress=reading,
    )
    if can_hold(stream):
        rows, notes = _all_rows(stream, group)
        diagnosing(1, 2)
        diagnosis, remarks = _diagnose(rows, stream.target, seed)
    else:
        summary, notes = summarize(stream, group, seed, reading), stream.notes
        diagnosing(1, 2)
        sampled, remarks = _diagnose(summary.sample, stream.target, seed) if stream.target else (None, [])
        diagnosis = summary.diagnosis(sampled)
    return TableDiagnosis(diagnosis, stream.files.name, stream.target.name if stream.target else None, notes + remarks)


def _all_rows(stream: Stream, group: str | None) -> tuple[Sample, list[Message]]:
    if stream.target:
        data = stream.held()
        return Sample(data.X, data.y, None if group is None else data.column(group)), data.notes
    if stream.files.complete:
        return Sample(stream.survey.table.frame[stream.features]), stream.notes
    frames = [table.frame for piece in stream.files.pieces for table in stream.reader.tables(piece)]
    return Sample(pd.concat(frames, ignore_index=True)), stream.notes


def _diagnose(rows: Sample, column: TargetColumn | None, seed: int) -> tuple[Diagnosis, list[Message]]:
    """Wild cells would decide the fits. They stay for the collinearity, as limiting them breaks exact dependencies."""
    if column is None or rows.y is None:
        return diagnose(rows.X), []
    target = target_of(column)
    positive = target.positive if target.classes else None
    of = partial(diagnose, y=target.as_given(rows.y), groups=rows.groups, positive=positive, random_state=seed)
    wild = find_wild_cells(rows.X, target.responses(rows.y))
    if not wild:
        return of(rows.X), []
    limited = of(within_limits(rows.X, {name: cells.limit for name, cells in wild.items()}))
    note = Message(
        "Cells far beyond the rest of their column: {names}. Least squares and ridge read each as the column's nearest "
        "ordinary value; the correlations and VIFs take it as it is. Check whether they are slips.",
        names=some((f"{name} ({cells.values[0]:.6g})" for name, cells in wild.items()), 5),
    )
    return replace(of(rows.X, compare=False), comparison=limited.comparison), [note]


def classic_case(seed: int = 0) -> TableDiagnosis:
    """200 simulated rows in which the second column is nearly the first: fit on 70%, and score on the rest."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(200, 5)), columns=list(CLASSIC_WEIGHTS))
    X["x2"] = X["x1"] + 0.01 * X["x2"]
    y = X @ pd.Series(CLASSIC_WEIGHTS) + random.normal(size=200)
    about = Message(
        "The 200 rows are simulated: y = 2·x1 − x2 + 0.5·x3 + 1.5·x4 − 2·x5 + noise of standard deviation 1, and x2 is "
        "x1 plus noise of 0.01. The coefficients are from all rows; the held-out error is from a 70/30 split."
    )
    lesson = Message(
        "The data fix the sum of the weights of x1 and x2, which is 1, but hardly their difference. Least squares "
        "guesses at it; ridge pulls it towards zero. Neither can be trusted to find 2 and −1."
    )
    diagnosis = diagnose(X, y, cv=[(np.arange(140), np.arange(140, 200))], random_state=seed)
    return TableDiagnosis(diagnosis, "", "y", [about, lesson], CLASSIC_WEIGHTS)


def as_dict(found: TableDiagnosis) -> dict[str, Any]:
    """What results.json holds."""
    findings = found.diagnosis.to_dict()
    return {
        "format": 1,
        "source": found.source,
        "target": found.target,
        "features": found.diagnosis.columns,
        **findings,
        "notes": found.notes + findings["notes"],
        **({"true_weights": found.truth} if found.truth else {}),
    }


def save(found: TableDiagnosis, out: Path) -> Path:
    """Write all files or none. Return their folder."""

    def write(folder: Path) -> None:
        page = Page()
        page.save(folder, diagnosis_page(page, found))
        (folder / "results.json").write_bytes(to_json(as_dict(found)).encode())

    return save_results(out, KIND, write)
