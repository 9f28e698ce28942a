"""From a stream of converted rows to the encoded batches that the models take."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riata.blocks import Batch, Source
from riata.blocks.columns import rows_of, side_by_side
from riata.language import Message
from riata.linear.design.column_views import ColumnViews
from riata.study.rows.columns import Observed
from riata.tables import TargetColumn
from riata.tables.streaming.pieces import BATCH_CELLS, Piece
from riata.tables.streaming.stream import Reader, Stream
from riata.terms.encoding import Encoding

# So few cells are read once and held.
SMALL_CELLS = 10_000_000


class Beside(NamedTuple):
    """What rows have beside their predictors. Rows that belong together have the same `keys`, 64 random bits."""

    y: np.ndarray
    weights: np.ndarray | None
    keys: np.ndarray
    times: np.ndarray | None
    positions: np.ndarray  # in the table, counting the rows that have no target
    exposures: np.ndarray | None = None  # y has been divided by them, and the weights multiplied

    def take(self, rows: np.ndarray) -> Beside:
        return Beside(*(None if values is None else values[rows] for values in self))  # type: ignore[arg-type]

    @property
    def observed(self) -> Observed:
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        if self.exposures is None:
            return Observed(self.y, weights, None)
        return Observed(self.y * self.exposures, weights / self.exposures, self.exposures)

    @staticmethod
    def joined(parts: list[Beside]) -> Beside:
        return Beside(*(None if own[0] is None else np.concatenate(own) for own in zip(*parts, strict=True)))  # type: ignore[arg-type]


# Which of some rows to use.
Choice = Callable[[Beside], np.ndarray]


@dataclass(frozen=True)
class BatchReader:
    """Reads the `width` predictors, then the target, then any other columns. The numbers are places among those.

    Rows with the same values in the `key` columns belong together. With no such columns, each row stands alone.
    """

    reader: Reader
    width: int
    seed: int
    key: tuple[int, ...] = ()
    time: int | None = None
    weight: int | None = None
    exposure: int | None = None
    target: TargetColumn | None = None

    def without_predictors(self) -> BatchReader:
        """A reader of `beside` alone, which converts far fewer cells."""
        jobs = (self.time, self.weight, self.exposure)
        kept = list(dict.fromkeys(place for place in (self.width, *self.key, *jobs) if place is not None))
        time, weight, exposure = (None if place is None else kept.index(place) for place in jobs)
        reader = replace(self.reader, columns=[self.reader.columns[place] for place in kept])
        return BatchReader(reader, 0, self.seed, tuple(map(kept.index, self.key)), time, weight, exposure, self.target)

    def frames(
        self, piece: Piece, start: int, choice: Choice | None = None, notes: list[Message] | None = None
    ) -> Iterator[tuple[pd.DataFrame, Beside]]:
        """The chosen rows that have a target. `start` is the position of the piece's first row."""
        for table in self.reader.tables(piece):
            frame = table.frame
            if notes is not None:
                notes += table.notes
            beside, kept = self._beside(partial(_values, frame), len(frame), start, choice)
            start += len(frame)
            yield frame.iloc[:, : self.width] if kept is None else frame.iloc[kept, : self.width], beside

    def batches(
        self, encoder: Encoding, piece: Piece, start: int, choice: Choice | None = None
    ) -> Iterator[tuple[Any, Beside]]:
        """The same rows, encoded. Plain numbers stay in Arrow's own columns."""
        if encoder.limits_ or not self._has_plain_numbers:
            for frame, beside in self.frames(piece, start, choice):
                for rows in slices(len(frame), len(encoder.sources_)):
                    yield encoded(frame.iloc[rows], encoder), beside.take(rows)  # type: ignore[arg-type]
        else:
            yield from self._numbers(piece, start, choice)

    def few_frames(self, piece: Piece, start: int, choice: Choice) -> Iterator[tuple[pd.DataFrame, Beside]]:
        """As `frames`, for a choice of few rows. Of plain numbers, only those rows are copied."""
        if not self._has_plain_numbers:
            return self.frames(piece, start, choice)
        names = [column.name for column in self.reader.columns[: self.width]]
        batches = self._numbers(piece.finer(), start, choice)
        return ((pd.DataFrame(np.array(X.vectors).T, columns=names), beside) for X, beside in batches)

    @property
    def _has_plain_numbers(self) -> bool:
        kinds = [column.kind for column in self.reader.columns]
        return "category" not in kinds[: self.width] and "text" not in kinds

    def _numbers(self, piece: Piece, start: int, choice: Choice | None) -> Iterator[tuple[ColumnViews, Beside]]:
        for matrix in self.reader.matrices(piece):
            beside, kept = self._beside(matrix.vectors.__getitem__, len(matrix.vectors[0]), start, choice)
            start += len(matrix.vectors[0])
            if np.isinf(beside.y).any():
                np.asarray(matrix)  # stacking names the cell
            X = ColumnViews(matrix.vectors[: self.width], partial(matrix.__getitem__, np.s_[:, : self.width]))
            yield X if kept is None else rows_of(X, kept), beside

    def _beside(
        self, column: Callable[[int], np.ndarray], count: int, start: int, choice: Choice | None
    ) -> tuple[Beside, np.ndarray | None]:
        """Of the rows to keep, and which those are unless they are all."""
        positions, keys = np.arange(start, start + count, dtype=np.uint64), np.full(count, self.seed, np.uint64)
        for place in self.key:
            keys = mixed(keys ^ _bits(column(place), positions))
        times, weights, exposures = (
            None if place is None else column(place) for place in (self.time, self.weight, self.exposure)
        )
        y = self.target.rates(column(self.width), exposures) if self.target else column(self.width)
        if exposures is not None:
            weights = exposures if weights is None else weights * exposures
        beside = Beside(y, weights, keys if self.key else mixed(keys ^ mixed(positions)), times, positions, exposures)
        kept = ~np.isnan(beside.y)
        if weights is not None:
            kept &= weights != 0
        if choice is not None:
            kept &= choice(beside)
        beside = beside if (everything := kept.all()) else beside.take(kept)
        if self.reader.columns[self.width].levels:
            beside = beside._replace(y=beside.y.astype(np.intp))
        return beside, None if everything else kept


def mixed(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's scrambling (Steele, Lea and Flood, 2014)."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def share_of(bits: np.ndarray) -> np.ndarray:
    """Random bits as numbers from 0 up to 1."""
    return (bits >> np.uint64(11)) * 2.0**-53


def _values(frame: pd.DataFrame, place: int) -> np.ndarray:
    """As `Reader.matrices` has them: a category's codes are numbers too. Text stays text."""
    values = frame.iloc[:, place].array
    if isinstance(values, pd.Categorical):
        return np.where(values.codes < 0, np.nan, values.codes)
    return (
        np.asarray(values)
        if values.dtype == np.float64 or values.dtype.kind == "f"
        else labels_of(frame.iloc[:, place])
    )


def labels_of(column: pd.Series) -> np.ndarray:
    return column.str.strip().fillna("").to_numpy(object)


def _bits(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Equal values give equal bits. A row with no label belongs with no other."""
    if values.dtype == object:
        return np.where(values == "", positions, pd.util.hash_array(values))
    return np.fmin(values + 0.0, np.inf).view(np.uint64)  # one zero, and one NaN


def encoder_of(stream: Stream, kind: str) -> Encoding:
    """With the levels of all rows, and their shares. A number's mean is NaN: each fold fills its own gaps."""
    categories = {
        index: Encoding(kind).fit(stream.survey.values(column.name).to_frame())
        for index, column in enumerate(stream.reader.schema.columns)
        if column.kind == "category"
    }
    encoder = Encoding.of_levels(kind, stream.features, {index: own.levels_[0] for index, own in categories.items()})
    encoder.means_[encoder.categorical_] = np.concatenate([[], *(own.means_ for own in categories.values())])
    return encoder


def slices(rows: int, terms: int) -> Iterator[slice]:
    """So few rows at a time that a category of many levels does not make a batch large."""
    size = max(64, BATCH_CELLS // 2 // max(terms, 1))
    return (slice(start, start + size) for start in range(0, rows, size))


def encoded(frame: pd.DataFrame, encoder: Encoding) -> ColumnViews:
    """The frame's leading columns, with missing numbers as NaN."""
    return side_by_side(encoder.vectors(frame.iloc[:, : encoder.n_features_in_]))


def gathered(source: Source) -> Batch:
    """All rows, in memory."""
    parts = source.reduce(_copy, operator.add)
    fields: list[Any] = [None if own[0] is None else np.concatenate(own) for own in zip(*parts, strict=True)]
    return Batch(*fields)


def _copy(batch: Batch) -> list[list[Any]]:
    return [[None if values is None else np.array(values) for values in batch[:-1]]]
