"""Which rows belong together, and which come first, where the user has not said.

Splitting a subject's rows, or training on the future, flatters every score. A name settles it for an id. For an unnamed
cluster or a date, one quick model is validated both ways.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from riata.evaluation.formatting import fixed
from riata.language import Message
from riata.report.results import Finding
from riata.study.audit.clusters import FEWEST_SUBJECTS, find_cluster
from riata.study.audit.drift import find_drifting_date
from riata.study.audit.trials import Trial, by_cluster, forward
from riata.study.request import Request
from riata.study.rows.base import Rows, Structure
from riata.study.rows.columns import counts_cases
from riata.study.rows.table import TableRows
from riata.tables import Role


def find_structure(rows: Rows, request: Request) -> tuple[Structure, list[Finding]]:
    data, findings = rows.sample, list[Finding]()
    jobs: dict[str, Any] = {job: data.table.find(column) for job, column in request.jobs.items()}
    structure = Structure(**jobs)
    if structure.weight and not structure.frequency and counts_cases(data, structure.weight):
        structure = replace(structure, weight=None, frequency=structure.weight)
        message = Message(
            '"{name}" counts the cases in each row, so it was taken as --frequency.', name=structure.frequency
        )
        findings.append(Finding("frequency", message, columns=(str(structure.frequency),)))
    if request.group is None and (subject := _named_subject(rows)):
        structure = replace(structure, group=subject, guessed=(subject,))
        message = Message(
            '"{name}" looks like a subject id with repeats, so rows that share it were kept in one fold, as with '
            "--group. If they are unrelated, give --group none.",
            name=subject,
        )
        findings.append(Finding("subject_id", message, columns=(subject,)))
    if structure.frequency:
        return structure, findings
    options = request.options
    declared = set(data.table.find_all([*options.categorical, *options.numeric])) | set(
        data.table.find_all(request.keep)
    )
    if request.group is None and not structure.group:
        structure = _with_cluster(TableRows(data, rows.target).structured(structure), declared, findings)
    if request.time is None:
        structure = _with_date(TableRows(data, rows.target).structured(structure), declared, findings)
    return structure, findings


def _named_subject(rows: Rows) -> str | None:
    """Of the ids that repeat, the finest. One that has only a few ties gives way to one that repeats throughout."""
    ids = [
        name
        for name, role in rows.sample.left_out.items()
        if role in (Role.ID, Role.ROW_NUMBER) and rows.sample.table.is_named_id(name)
    ]
    counts = rows.count_values(ids).items()
    ranks = {
        name: (values < 0.9 * cells, values)
        for name, (values, cells) in counts
        if FEWEST_SUBJECTS <= values < cells - 1.5
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def _with_cluster(rows: TableRows, declared: set[str], findings: list[Finding]) -> Structure:
    structure, cluster = rows.structure, find_cluster(rows)
    if cluster is None:
        return structure
    name, trial = cluster.name, by_cluster(rows, cluster.name, cluster.labels)
    if not cluster.fixes_target and not (trial and trial.differs):
        return structure
    if trial and trial.differs and (cluster.is_measurement or name in declared):
        message = Message(
            'Rows that share a value of "{name}" are much alike. The scores are for new rows, on which a quick '
            'forest has {metric} {usual}; for new values of "{name}" it has {cautious}. To validate that way, give '
            '--group "{name}".',
            **_figures(trial),
        )
        findings.append(Finding("other_design", message, warning=not cluster.is_measurement, columns=(name,)))
    if cluster.is_measurement or name in declared:
        return structure
    message = Message(
        'Rows that share a value of "{name}" are as alike as one subject\'s, so they were kept in one fold, as with '
        "--group.",
        name=name,
    )
    findings.append(Finding("subject_id", message, columns=(name,)))
    if trial and trial.differs:
        message = Message(
            'The scores are for new values of "{name}", on which a quick forest has {metric} {cautious}; for new '
            "rows of values already seen it has {usual}. To validate that way, give --group none.",
            **_figures(trial),
        )
        findings.append(Finding("other_design", message, columns=(name,)))
    # Numbers in no order may still be a fact about each subject, such as an age.
    is_fact = name in rows.names and rows.X[name].dtype == np.float64 and not rows.X[name].is_monotonic_increasing
    return _guessed(rows, replace(structure, group=name), name, stays=is_fact)


def _with_date(rows: TableRows, declared: set[str], findings: list[Finding]) -> Structure:
    structure, date = rows.structure, find_drifting_date(rows)
    trial = date and forward(rows, date.name)
    if not (date and trial and trial.differs):
        return structure
    if date.is_measurement or date.name in declared:
        message = Message(
            'The target drifts along "{name}". The scores are for new rows of the same period, on which a quick '
            "forest has {metric} {usual}; for later periods it has {cautious}. To validate that way, give --time "
            '"{name}".',
            **_figures(trial),
        )
        findings.append(Finding("other_design", message, columns=(date.name,)))
        return structure
    message = Message(
        'The target drifts along "{name}", so each period was predicted from earlier ones, as with --time. That way a '
        "quick forest has {metric} {cautious}; for new rows of the same period it has {usual}. To validate that way, "
        "give --time none.",
        **_figures(trial),
    )
    findings.append(Finding("other_design", message, columns=(date.name,)))
    return _guessed(rows, replace(structure, time=date.name), date.name)


def _guessed(rows: TableRows, structure: Structure, name: str, stays: bool = False) -> Structure:
    """The column is then no predictor, as if the user had named it, unless it `stays` or is the only one."""
    dropped = (name,) if name in rows.names and len(rows.names) > 1 and not stays else ()
    return replace(structure, guessed=(*structure.guessed, name), dropped=structure.dropped + dropped)


def _figures(trial: Trial) -> dict[str, object]:
    return {
        "name": trial.column,
        "metric": trial.metric,
        "usual": fixed(trial.usual, 2),
        "cautious": fixed(trial.cautious, 2),
    }
