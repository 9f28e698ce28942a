"""Light passes over a few columns of a stream, which keep a bounded sample."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from riata.blocks.running import Progress, Task, run_tasks
from riata.language import Message
from riata.study.rows.batches import BatchReader, Beside, labels_of, mixed, share_of
from riata.tables import Column
from riata.tables.streaming.pieces import Piece
from riata.tables.streaming.stream import Reader
from riata.terms.limits import Tails

SAMPLE_ROWS = 200_000
MOST_NOTES = 20


class Outcomes(NamedTuple):
    """The rows that have a target, counted in each piece; all rows; and a random sample of the former."""

    counts: list[int]
    total: int
    sample: Beside
    notes: list[Message]  # on rows that were skipped, such as a footer

    def merge(self, other: Outcomes) -> Outcomes:
        sample, notes = _sampled([self.sample, other.sample]), (self.notes + other.notes)[:MOST_NOTES]
        return Outcomes(self.counts + other.counts, self.total + other.total, sample, notes)


def survey_outcomes(reader: BatchReader, pieces: list[tuple[Piece, int]], progress: Progress | None) -> Outcomes:
    tasks = [Task(partial(_outcomes, piece, start), {}) for piece, start in pieces]
    return run_tasks(tasks, reader.without_predictors(), Outcomes.merge, progress)


def _outcomes(piece: Piece, start: int, reader: BatchReader) -> Outcomes:
    total = count = 0
    sample, notes = list[Beside](), list[Message]()

    def counting(beside: Beside) -> np.ndarray:
        nonlocal total
        total += len(beside.y)
        return np.ones(len(beside.y), bool)

    for _, beside in reader.frames(piece, start, counting, notes):
        count, sample = count + len(beside.y), [_sampled([*sample, beside])]
    return Outcomes([count], total, _sampled(sample), notes[:MOST_NOTES])


def _sampled(parts: list[Beside]) -> Beside:
    """The rows whose positions scramble to the least, so that the order of merging does not matter."""
    parts = [part for part in parts if len(part.y)]
    if not parts:
        return Beside(np.empty(0), None, np.empty(0, np.uint64), None, np.empty(0, np.uint64))
    rows = Beside.joined(parts)
    if len(rows.y) <= SAMPLE_ROWS:
        return rows
    return rows.take(np.sort(np.argpartition(mixed(rows.positions), SAMPLE_ROWS)[:SAMPLE_ROWS]))


class Values(NamedTuple):
    """A sample of a column's distinct values, those with the least hashes, and how often each occurs."""

    hashes: np.ndarray
    counts: np.ndarray

    def merge(self, other: Values) -> Values:
        hashes, places = np.unique(np.r_[self.hashes, other.hashes], return_inverse=True)
        return Values(hashes[:SAMPLE_ROWS], np.bincount(places, np.r_[self.counts, other.counts])[:SAMPLE_ROWS])

    def totals(self) -> tuple[float, float]:
        """The distinct values and the filled cells: exact for a small column, and else in their true ratio."""
        share = float(share_of(self.hashes[-1])) if len(self.hashes) == SAMPLE_ROWS else 1.0
        return len(self.hashes) / share, float(self.counts.sum()) / share


def survey_values(
    reader: Reader, names: list[str], pieces: list[Piece], progress: Progress | None
) -> dict[str, tuple[float, float]]:
    reader = replace(reader, columns=[Column(name, "text") for name in names])
    found = run_tasks([Task(partial(_values, piece), {}) for piece in pieces], reader, _merge_values, progress)
    return {name: values.totals() for name, values in zip(names, found, strict=True)}


def _values(piece: Piece, reader: Reader) -> list[Values]:
    found = [Values(np.empty(0, np.uint64), np.empty(0))] * len(reader.columns)
    for table in reader.tables(piece):
        labels = (labels_of(column) for _, column in table.frame.items())
        hashes = (pd.util.hash_array(own[own != ""]) for own in labels)
        found = _merge_values(found, [Values(own, np.ones(len(own))) for own in hashes])
    return found


def _merge_values(left: list[Values], right: list[Values]) -> list[Values]:
    return [one.merge(other) for one, other in zip(left, right, strict=True)]


def survey_tails(reader: Reader, columns: list[Column], pieces: list[Piece], progress: Progress | None) -> Tails:
    tasks = [Task(partial(_tails, piece), {}) for piece in pieces]
    return run_tasks(tasks, replace(reader, columns=columns), Tails.merge, progress)


def _tails(piece: Piece, reader: Reader) -> Tails:
    batches = (Tails.of(table.frame.to_numpy(np.float64)) for table in reader.tables(piece))
    return reduce(Tails.merge, batches, Tails.of(np.empty((0, len(reader.columns)))))
