"""The diagnosis of a table too large to hold: collinearity from the moments of all rows, and fits on a sample."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from riata.blocks import Batch, Partition, Source
from riata.blocks.columns import columns_of, with_gaps
from riata.blocks.running import Progress
from riata.diagnostics import Diagnosis, diagnose_moments
from riata.diagnostics.inputs import too_small
from riata.diagnostics.missing import missing_note
from riata.language import Message
from riata.study.rows.batches import SMALL_CELLS, encoded, encoder_of, slices
from riata.tables import Column
from riata.tables.streaming.pieces import Piece
from riata.tables.streaming.stream import Reader, Stream
from riata.terms.encoding import Encoding

if TYPE_CHECKING:  # it brings Numba, which a table that is read whole does not need
    from riata.blocks.gaps import IncompleteMoments

SAMPLE_CELLS = 2_000_000
# With more terms their moments are as large as any table that could be held, so the rows are held instead.
MOST_TERMS = 3_000


class Gathered(NamedTuple):
    """The moments of the complete rows and of the others, and the sampled rows. The moments end with a dummy target."""

    complete: IncompleteMoments
    gapped: IncompleteMoments
    gaps: int
    sample: list[pd.DataFrame]

    def merge(self, other: Gathered) -> Gathered:
        complete, gapped = (mine.pooled([mine, theirs]) for mine, theirs in zip(self[:2], other[:2], strict=True))
        return Gathered(complete, gapped, self.gaps + other.gaps, self.sample + other.sample)


class Sample(NamedTuple):
    """Rows in memory. y is coded as in a `Dataset`."""

    X: pd.DataFrame
    y: np.ndarray | None = None
    groups: pd.Series | None = None


class Summary(NamedTuple):
    """What one pass keeps of a stream. With no target, the sample is empty."""

    gathered: Gathered
    encoder: Encoding
    sample: Sample

    def diagnosis(self, sampled: Diagnosis | None) -> Diagnosis:
        """Of all rows. What needs a target is taken from the diagnosis of the sample."""
        if sampled is None:
            return _of_all_rows(self.gathered, self.encoder, None)
        found, rows = _of_all_rows(self.gathered, self.encoder, sampled.relevance), len(self.sample.X)
        note = Message("Least squares and ridge are compared on {count:,} rows drawn at random.", count=rows)
        return replace(found, comparison=sampled.comparison, notes=[*found.notes, note])


def can_hold(stream: Stream) -> bool:
    if stream.files.complete:
        return True
    terms = len(encoder_of(stream, "dummies").sources_)
    return stream.files.rows * terms <= SMALL_CELLS or terms > MOST_TERMS


def summarize(stream: Stream, group: str | None, seed: int, progress: Progress) -> Summary:
    encoder, reader, target = encoder_of(stream, "dummies"), stream.reader, stream.target
    terms = len(encoder.sources_)
    if group is not None:
        reader = replace(reader, columns=[*reader.columns, Column(stream.survey.table.find(group), "text")])
    share = SAMPLE_CELLS / (stream.files.rows * terms) if target else 0.0
    parts = [
        Partition(partial(_frames, reader, terms, target.names if target else [], piece))
        for piece in stream.files.pieces
    ]
    gathered = Source(parts, progress=progress).reduce(partial(_gather, encoder, share, seed), Gathered.merge)
    if gathered is None:
        raise too_small()
    frame = pd.concat(gathered.sample, ignore_index=True)
    y = target.values(frame.iloc[:, len(stream.features) :].iloc[:, : len(target.names)]) if target else None
    groups = None if group is None else frame.iloc[:, -1].fillna("")
    return Summary(gathered, encoder, Sample(frame.iloc[:, : len(stream.features)], y, groups))


def _frames(reader: Reader, terms: int, outcome: list[str], piece: Piece) -> Iterator[Batch]:
    for table in reader.tables(piece):
        frame = table.frame
        if (unknown := frame.iloc[:, len(reader.schema.columns) :].iloc[:, : len(outcome)].isna().any(axis=1)).any():
            frame = frame[~unknown]
        yield from (Batch(frame.iloc[rows]) for rows in slices(len(frame), terms))


def _gather(encoder: Encoding, share: float, seed: int, batch: Batch) -> Gathered:
    from riata.blocks.gaps import IncompleteMoments

    sample = batch.X[batch.draws(seed) <= share * 2.0**64]
    X = encoded(batch.X, encoder)
    columns, gaps = columns_of(X), np.zeros(len(X), np.int64)
    for index in with_gaps(columns):
        gaps += np.isnan(columns[index])
    complete, gapped = IncompleteMoments.in_cells(X, np.zeros((1, len(X))), np.ones(len(X)), np.minimum(gaps, 1), 2)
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
