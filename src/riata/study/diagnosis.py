"""From a table to its diagnosis, and the folder that holds it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riata.diagnostics import diagnose
from riata.language import Message
from riata.report.diagnosis import TableDiagnosis, diagnosis_page
from riata.report.page import Page
from riata.study.storage.output import check_folder, to_json, writing_folder
from riata.tables import Table, left_out_notes, prepare
from riata.tables.table import Wanted

CLASSIC_WEIGHTS = {"x1": 2.0, "x2": -1.0, "x3": 0.5, "x4": 1.5, "x5": -2.0}


def diagnose_table(
    table: Table,
    target: str | None = None,
    *,
    task: str | None = None,
    positive: str | None = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    group: str | None = None,
    seed: int = 0,
) -> TableDiagnosis:
    """Diagnose the columns that a study would use: ids, free text and the like are left out, and listed."""
    if target is None:
        names, excluded = table.predictors(exclude, keep), table.find_all(exclude)
        aside = {*names, *excluded}
        notes = table.notes + left_out_notes({name: role for name, role in table.roles.items() if name not in aside})
        return TableDiagnosis(diagnose(table.frame[names]), table.source or "", None, notes)

    data = prepare(table, target, task=task, positive=positive, exclude=exclude, keep=keep, reserve=group)
    classes = data.target.classes
    diagnosis = diagnose(
        data.X,
        pd.Series(pd.Categorical.from_codes(data.y, classes) if classes else data.y, name=data.target.name),
        groups=None if group is None else data.column(group),
        positive=data.target.positive,
        random_state=seed,
    )
    return TableDiagnosis(diagnosis, table.source or "", data.target.name, data.notes)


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


def folder_for(out: Path) -> Path:
    """Where a diagnosis goes: never in place of a study's report. Raises InputError if it cannot be written."""
    folder = out / "diagnosis" if (out / "model.riata").exists() else out
    check_folder(folder)
    return folder


def save(found: TableDiagnosis, folder: Path) -> None:
    page = Page()
    html = diagnosis_page(page, found)
    with writing_folder(folder, kind="diagnosis") as stage:
        page.save(stage, html)
        (stage / "results.json").write_text(to_json(as_dict(found)), encoding="utf-8")
