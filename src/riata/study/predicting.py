"""A saved model's predictions for a table of any size, a batch at a time."""

from __future__ import annotations

import csv
import operator
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from riata.blocks.running import Task, current_client, run_tasks
from riata.errors import InputError
from riata.language import Message, current_language, tr
from riata.report.spreadsheet import write_batches
from riata.study.explaining import main_reasons
from riata.study.progress import Progress, no_progress
from riata.study.storage.model import Model
from riata.study.storage.output import KINDS, MODEL_FILE, not_ours, writing_file
from riata.tables import ReadOptions
from riata.tables.names import some
from riata.tables.streaming.pieces import Piece
from riata.tables.streaming.stream import Reader, open_like

MOST_NOTES = 20
LONGEST_HEADER = 100_000


class Predicted(NamedTuple):
    """One batch. `gaps` counts the missing cells by column, and `blank` the rows that have no other."""

    frame: pd.DataFrame
    notes: list[Message]
    gaps: Counter[str]
    blank: int


@dataclass(frozen=True)
class _Job:
    """What every piece of a table needs."""

    model: Model
    reader: Reader
    explain: bool

    def predicted(self, piece: Piece) -> Iterator[Predicted]:
        for table in self.reader.tables(piece):
            frame, missing = self.model.tabulate(table), table.frame.isna()
            if self.explain:
                frame = frame.join(main_reasons(self.model, table.frame))
            gaps = +Counter(missing.sum().to_dict())
            yield Predicted(frame, table.notes, gaps, int(missing.all(axis=1).sum()) if gaps else 0)


def label_of(model: Model) -> str:
    """Its name in words, if it was saved with that."""
    return model.labels.get(current_language(), model.name)


def model_file(path: Path) -> tuple[Path, list[Message]]:
    """The file that `path` stands for, and a note on each model that a command set aside in a subfolder beside it."""
    path = path.expanduser()
    file = path / MODEL_FILE if path.is_dir() else path
    others = [file.parent / kind / file.name for kind in KINDS]
    return file, [Message("Another model, not used here, is in {path}.", path=str(o)) for o in others if o.is_file()]


def check_destination(out: Path, model: Path, file: Path) -> None:
    """Refuse an `out` that would cost the user a file. Only earlier predictions, or an empty file, are replaced."""
    inputs = (file, model, model / MODEL_FILE)
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(Message("--out would overwrite the input {path}. Choose another name.", path=str(out)))
    if out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".riata", ".gz", ".sav", ".dta", ".html", ".json"):
        raise InputError(Message("Predictions are written as CSV. Give --out a name that ends in .csv."))
    if file.is_dir() and out.resolve().is_relative_to(file.resolve()):
        raise InputError(Message("--out would become part of the input {path}. Choose another folder.", path=file))
    if out.exists() and not out.is_dir() and not _is_replaceable(out):
        raise not_ours(out)


def _is_replaceable(path: Path) -> bool:
    """Predictions are known by their header, so a file to which the user has added a column is not among them."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as stream:
        line = stream.readline(LONGEST_HEADER)
    names = next(csv.reader([line.removeprefix("\ufeff")]))
    fixed = [name for name in names if not name.startswith(("probability_", "survival_", "reason_"))]
    return not line or (line.startswith("\ufeff") and fixed == ["row", "prediction"])


def write_predictions(
    model: Model,
    path: str | os.PathLike[str],
    out: Path,
    options: ReadOptions,
    progress: Progress = no_progress,
    explain: bool = False,
) -> tuple[int, list[Message]]:
    """Write `Model.tabulate` of a file or a folder to `out`, all or nothing. Return the rows and the notes.

    With `explain`, each row's `main_reasons` follow its prediction.
    """
    files, reader = open_like(path, model.schema, options)
    notes, done, total = {str(note): note for note in files.head.notes}, 0, round(files.rows)
    batches = _in_order(_Job(model, reader, explain), files.pieces)
    first, gaps, blank = next(batches), Counter[str](), 0

    def columns() -> Iterator[list[np.ndarray]]:
        nonlocal done, blank
        for frame, remarks, own_gaps, own_blank in chain([first], batches):
            frame["row"] += done
            yield [column.to_numpy() for _, column in frame.items()]
            done, blank = done + len(frame), blank + own_blank
            gaps.update(own_gaps)
            if len(notes) < MOST_NOTES:
                notes.update({str(note): note for note in remarks})
            progress(tr("Predicting"), done, max(done, total))

    with writing_file(out) as stage:
        write_batches(stage, list(first.frame.columns), columns())
    return done, [*notes.values(), *_gap_notes(gaps, blank)]


def _gap_notes(gaps: Counter[str], blank: int) -> Iterator[Message]:
    """A prediction from missing cells looks like any other."""
    if gaps:
        names = some((f"{name} ({count:,})" for name, count in gaps.most_common()), 5)
        yield Message("Missing cells, treated as in training: {names}.", names=names)
    if blank:
        yield Message(
            "Rows with no value in any of the model's columns, whose prediction is a guess: {count:,}.", count=blank
        )


def _in_order(job: _Job, pieces: list[Piece]) -> Iterator[Predicted]:
    """On a cluster, only so many pieces are under way as there are threads, so that their results stay few."""
    client = current_client()
    if client is None:
        for piece in pieces:
            yield from job.predicted(piece)
        return
    wave = max(2, sum(client.nthreads().values()))
    for start in range(0, len(pieces), wave):
        tasks = [Task(partial(_all_predicted, piece), {}) for piece in pieces[start : start + wave]]
        yield from run_tasks(tasks, job, operator.add)


def _all_predicted(piece: Piece, job: _Job) -> list[Predicted]:
    return list(job.predicted(piece))
