"""A saved model's predictions for a table of any size, a batch at a time."""

from __future__ import annotations

import csv
import operator
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riata.blocks.running import Task, current_client, run_tasks
from riata.errors import InputError
from riata.language import Message, tr
from riata.report.spreadsheet import safe_text, write_csv
from riata.study.progress import Progress, no_progress
from riata.study.storage.model import Model
from riata.study.storage.output import not_ours, writing_file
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


def check_destination(out: Path, model: Path, file: Path) -> None:
    """Refuse an `out` that would cost the user a file. Only earlier predictions, or an empty file, are replaced."""
    inputs = (file, model, model / "model.riata")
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
    names = next(csv.reader([line]))
    return not line or [name for name in names if not name.startswith("probability_")] == ["\ufeffrow", "prediction"]


def write_predictions(
    model: Model, path: str | os.PathLike[str], out: Path, options: ReadOptions, progress: Progress = no_progress
) -> tuple[int, list[Message]]:
    """Write `Model.tabulate` of a file or a folder to `out`, all or nothing. Return the rows and the notes."""
    files, reader = open_like(path, model.schema, options)
    notes, done, total = {str(note): note for note in files.head.notes}, 0, round(files.rows)
    batches = _in_order(model, reader, files.pieces)
    first, gaps, blank = next(batches), Counter[str](), 0

    with writing_file(out) as stage:
        write_csv(stage, list(first.frame.columns), [])
        for frame, remarks, own_gaps, own_blank in chain([first], batches):
            frame["row"] += done
            with stage.open("ab") as stream:
                stream.write(_csv_lines(frame))
            done, blank = done + len(frame), blank + own_blank
            gaps.update(own_gaps)
            if len(notes) < MOST_NOTES:
                notes.update({str(note): note for note in remarks})
            progress(tr("Predicting"), done, max(done, total))
    return done, [*notes.values(), *_gap_notes(gaps, blank)]


def _csv_lines(frame: pd.DataFrame) -> pa.Buffer:
    """The rows as `write_csv` has them, but a column at a time. Arrow's own writer would quote every label."""
    cells = pc.binary_join_element_wise(*(_csv_cells(column) for _, column in frame.items()), ",")
    lines = pc.binary_join_element_wise(cells, "\r\n", "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _csv_cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "if":
        return pa.array(column).cast(pa.string()).fill_null("")
    codes, labels = column.factorize()
    texts = [safe_text(label) for label in labels]
    quoted = ['"' + text.replace('"', '""') + '"' if re.search(r'[,"\r\n]', text) else text for text in texts]
    return pa.array([text.encode(errors="replace") for text in quoted], pa.string()).take(codes)


def _gap_notes(gaps: Counter[str], blank: int) -> Iterator[Message]:
    """A prediction from missing cells looks like any other."""
    if gaps:
        names = some((f"{name} ({count:,})" for name, count in gaps.most_common()), 5)
        yield Message("Missing cells, treated as in training: {names}.", names=names)
    if blank:
        yield Message(
            "Rows with no value in any of the model's columns, whose prediction is a guess: {count:,}.", count=blank
        )


def _in_order(model: Model, reader: Reader, pieces: list[Piece]) -> Iterator[Predicted]:
    """On a cluster, only so many pieces are under way as there are threads, so that their results stay few."""
    client = current_client()
    if client is None:
        for piece in pieces:
            yield from _predicted(model, reader, piece)
        return
    wave = max(2, sum(client.nthreads().values()))
    for start in range(0, len(pieces), wave):
        tasks = [Task(partial(_all_predicted, piece), {}) for piece in pieces[start : start + wave]]
        yield from run_tasks(tasks, (model, reader), operator.add)


def _predicted(model: Model, reader: Reader, piece: Piece) -> Iterator[Predicted]:
    for table in reader.tables(piece):
        missing = table.frame.isna()
        gaps = +Counter(missing.sum().to_dict())
        yield Predicted(model.tabulate(table), table.notes, gaps, int(missing.all(axis=1).sum()) if gaps else 0)


def _all_predicted(piece: Piece, shared: tuple[Model, Reader]) -> list[Predicted]:
    return list(_predicted(*shared, piece))
