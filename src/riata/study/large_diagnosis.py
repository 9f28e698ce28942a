"""The diagnosis of a table of any size: its collinearity from the moments of all rows, and its fits on a sample."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from riata.blocks import Batch, Partition, Source
from riata.blocks.columns import columns_of, with_gaps
from riata.diagnostics import Diagnosis, diagnose, diagnose_moments
from riata.diagnostics.terms import missing_note, too_small
from riata.errors import InputError
from riata.language import Message, tr
from riata.report.diagnosis import TableDiagnosis
from riata.study.diagnosis import diagnose_table
from riata.study.progress import Progress
from riata.study.rows.batches import SMALL_CELLS, encoded, encoder_of, slices
from riata.tables import Column, ReadOptions, read_table
from riata.tables.streaming.pieces import Piece
from riata.tables.streaming.size import cells_in
from riata.tables.streaming.stream import Reader, prepare_stream
from riata.terms.encoding import Encoding

if TYPE_CHECKING:  # it brings Numba, which a table that is read whole does not need
    from riata.blocks.gaps import Gapped

SAMPLE_CELLS = 2_000_000
# With more terms their moments are as large as any table that could be held, so the rows are held instead.
MOST_TERMS = 3_000


class Gathered(NamedTuple):
    """The moments of the complete rows and of the others, and the sampled rows. The moments end with a dummy target."""

    complete: Gapped
    gapped: Gapped
    gaps: int
    sample: list[pd.DataFrame]

    def merge(self, other: Gathered) -> Gathered:
        complete, gapped = (mine.pooled([mine, theirs]) for mine, theirs in zip(self[:2], other[:2], strict=True))
        return Gathered(complete, gapped, self.gaps + other.gaps, self.sample + other.sample)


def diagnose_files(
    path: Path,
    target: str | None,
    options: ReadOptions,
    choices: dict[str, Any],
    group: str | None,
    seed: int,
    progress: Progress,
) -> TableDiagnosis:
    """As `diagnose_table`, whose task, positive, exclude and keep are the `choices`. It takes one pass over numbers."""
    if target is None and (choices["task"] or choices["positive"] or group):
        raise InputError(Message("--task, --positive and --group need a --target."))
    reading, stage, path = partial(progress, tr("Reading the table")), tr("Diagnosing collinearity"), path.expanduser()
    if not path.is_dir() and not (path.is_file() and cells_in(path) > SMALL_CELLS):
        table = read_table(path, options)
        progress(stage, 1, 2)
        return diagnose_table(table, target, **choices, group=group, seed=seed)

    stream = prepare_stream(path, target, options, **choices, reserve=group, progress=reading)
    encoder, reader, goal = encoder_of(stream, "dummies"), stream.reader, stream.target
    terms, rows = len(encoder.sources_), stream.files.rows
    if group is not None:
        reader = replace(reader, columns=[*reader.columns, Column(stream.survey.table.find(group), "text")])
    held = rows * terms <= SMALL_CELLS or terms > MOST_TERMS
    share = 1.0 if held else SAMPLE_CELLS / (rows * terms) if goal else 0.0
    parts = [Partition(partial(_frames, reader, terms, bool(goal), piece)) for piece in stream.files.pieces]
    gather = partial(_gather, None if held else encoder, share, seed)
    found = Source(parts, progress=reading).reduce(gather, Gathered.merge)
    if found is None:
        raise too_small()

    progress(stage, 1, 2)
    sample, name = pd.concat(found.sample, ignore_index=True), goal and goal.name
    of_sample = partial(
        diagnose,
        sample[stream.features],
        sample[name] if goal else None,
        groups=None if group is None else sample.iloc[:, -1].fillna(""),
        positive=goal and goal.positive,
        random_state=seed,
    )
    if held:
        diagnosis = of_sample()
    elif goal:
        diagnosis = _of_all_rows(found, encoder, (sampled := of_sample()).relevance)
        note = Message("Least squares and ridge are compared on {count:,} rows drawn at random.", count=len(sample))
        diagnosis = replace(diagnosis, comparison=sampled.comparison, notes=[*diagnosis.notes, note])
    else:
        diagnosis = _of_all_rows(found, encoder, None)
    return TableDiagnosis(diagnosis, stream.files.name, goal.name if goal else None, stream.notes)


def _frames(reader: Reader, terms: int, has_target: bool, piece: Piece) -> Iterator[Batch]:
    for table in reader.tables(piece):
        frame = table.frame
        if has_target and (target := frame.iloc[:, len(reader.schema.columns)]).hasnans:
            frame = frame[target.notna()]
        yield from (Batch(frame.iloc[rows]) for rows in slices(len(frame), terms))


def _gather(encoder: Encoding | None, share: float, seed: int, batch: Batch) -> Gathered:
    from riata.blocks.gaps import Gapped

    sample = batch.X[batch.draws(seed) <= share * 2.0**64]
    X = np.zeros((len(sample), 1)) if encoder is None else encoded(batch.X, encoder)
    columns, gaps = columns_of(X), np.zeros(len(X), np.int64)
    for index in with_gaps(columns):
        gaps += np.isnan(columns[index])
    complete, gapped = Gapped.in_cells(X, np.zeros((1, len(X))), np.ones(len(X)), np.minimum(gaps, 1), 2)
    return Gathered(complete, gapped, int(gaps.sum()), [sample])


def _of_all_rows(found: Gathered, encoder: Encoding, relevance: Any) -> Diagnosis:
    """As in memory, the complete rows alone are used if they are at least half and every column varies in them."""
    complete, whole = found.complete.filled(), found.complete.pooled(found[:2]).filled()
    terms = len(encoder.sources_)
    varies = (complete.cross.diagonal() > 0) | (whole.cross.diagonal() == 0)
    filled = complete.weight < max(whole.weight / 2, terms + 2) or not varies[:terms][~encoder.categorical_].all()
    moments = whole if filled else complete
    names, columns = encoder.get_feature_names_out().tolist(), encoder.feature_names_in_[encoder.sources_].tolist()
    diagnosis = diagnose_moments(
        round(moments.weight), moments.mean[:terms], moments.cross[:terms, :terms], names, columns, relevance=relevance
    )
    if not found.gaps:
        return diagnosis
    note = missing_note(round(complete.weight), round(whole.weight), filled)
    return replace(diagnosis, notes=[note, *diagnosis.notes], filled=filled * found.gaps / (whole.weight * terms))
