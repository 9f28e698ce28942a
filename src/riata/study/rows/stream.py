"""Rows that are read a batch at a time."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from riata.blocks import Batch, Partition, Source
from riata.blocks.columns import filled
from riata.blocks.running import Task, current_client, run_tasks
from riata.errors import InputError
from riata.evaluation.scoring import Scorer
from riata.evaluation.splits import Splitter
from riata.language import Message, tr
from riata.linear.design.moments import Moments
from riata.linear.families.registry import family_named
from riata.runtime.threads import lazy
from riata.study.progress import Progress
from riata.study.request import Request
from riata.study.rows import batches
from riata.study.rows.base import FEWEST_GROUPS, FOLDS, Effort, Matrix, Pilot, Plan, Predicts, Rows, Structure, Training
from riata.study.rows.batches import BatchReader, Beside, Choice, encoder_of, gathered, mixed, share_of
from riata.study.rows.columns import read_times, read_weights
from riata.study.rows.cuts import Cut, plan_cuts
from riata.study.rows.splits import too_rare
from riata.study.rows.surveys import Outcomes, survey_outcomes, survey_tails, survey_values
from riata.study.rows.table import without_columns
from riata.tables import Column, Dataset
from riata.tables.dataset import no_target_note
from riata.tables.predictors import no_predictors
from riata.tables.streaming.pieces import Piece
from riata.tables.streaming.size import MOST_HELD_CELLS, WIDE_TERMS
from riata.tables.streaming.stream import Stream
from riata.targets import Target
from riata.terms.encoding import Encoding
from riata.terms.limits import WildCells

# Up to here, tuning and fitting are repeated in each of five folds.
NESTED_ROWS = 100_000
TEST_ROWS = 20_000
GLANCE_ROWS = 2_000
MOST_KEPT_CELLS = 50_000_000


def is_small(stream: Stream) -> bool:
    """Whether the rows are few enough to hold, and to validate by nested cross-validation."""
    rows = stream.files.rows
    return rows <= NESTED_ROWS and _can_hold(rows, len(encoder_of(stream, "dummies").sources_))


def first_rows(data: Dataset) -> Dataset:
    """Enough of a stream's head to judge a column by."""
    return replace(data, X=data.X[:GLANCE_ROWS], y=data.y[:GLANCE_ROWS], rows=data.rows[:GLANCE_ROWS])


def _can_hold(rows: float, terms: int) -> bool:
    return rows * terms <= (MOST_HELD_CELLS if terms > WIDE_TERMS else batches.SMALL_CELLS)


class StreamRows(Rows[Cut]):
    parallel_splits = False

    def __init__(
        self, stream: Stream, target: Target, seed: int, progress: Progress, structure: Structure | None = None
    ) -> None:
        self.stream, self.target, self.seed, self.progress = stream, target, seed, progress
        self.structure = structure or Structure()
        self.sample = without_columns(stream.head(), self.structure)
        self.inner_folds, self._wild = FOLDS, dict[str, WildCells]()
        self.moments: Moments | None = None  # of all rows, once a linear fit has gathered them
        if not len(self.encoders["indicators"].sources_):
            raise no_predictors()

    @property
    def notes(self) -> list[Message]:  # type: ignore[override]
        count = self.count()
        if "outcomes" not in vars(self):
            return self.stream.notes
        total, notes = self.outcomes.total, self.stream.notes + self.outcomes.notes
        notes += [no_target_note(self.target.name, count, total)] * (count < total)
        return list({str(note): note for note in notes}.values())

    @property
    def wild(self) -> dict[str, WildCells]:
        return self._wild

    def count(self) -> int:
        """A fit from moments has counted the rows. Unless some were left out, that spares a pass."""
        listed = [piece.rows for piece in self.stream.files.pieces]
        counted = round(self.moments.weight) if self.moments and not self.is_weighted else 0
        as_listed = counted == sum(filter(None, listed)) or (None in listed and self._head_has_every_target)
        return counted if counted and as_listed else sum(self.outcomes.counts)

    @property
    def is_weighted(self) -> bool:
        return bool(self.structure.weight or self.target.exposure)

    @property
    def _head_has_every_target(self) -> bool:
        return len(self.sample.y) == len(self.sample.table.frame)

    def count_values(self, names: Sequence[str]) -> dict[str, tuple[float, float]]:
        if not names:
            return {}
        return survey_values(self.stream.reader, list(names), self.stream.files.pieces, self._reading)

    @property
    def _reading(self) -> Any:
        return partial(self.progress, tr("Reading the table"))

    def structured(self, structure: Structure) -> Self:
        if structure.frequency:
            raise InputError(Message("This table is too long for --frequency. Add up the counts of equal rows first."))
        read_times(self.sample, structure.time), read_weights(self.sample, structure.weight)  # refuses bad columns
        return type(self)(self.stream, self.target, self.seed, self.progress, structure)

    def revised(self) -> Self | None:
        """A cell that can wreck a fit swells its column's variance, so only such columns are searched."""
        if self.moments is None:
            return None
        encoder, head = self.encoders["indicators"], first_rows(self.sample).X
        numeric = np.flatnonzero(~encoder.categorical_)
        variances = pd.Series(
            self.moments.cross.diagonal()[numeric] / self.moments.weight, self.names[encoder.sources_[numeric]]
        )
        values = head[variances.index]
        usual = pd.DataFrame(np.clip(values.to_numpy(), *values.quantile([0.005, 0.995]).to_numpy())).var()
        swollen = [self.sample.table.columns[name] for name in variances.index[variances.to_numpy() > 2 * usual]]
        if not swollen:
            return None
        tails = survey_tails(self.stream.reader, swollen, self.stream.files.pieces, self._reading)
        revised = type(self)(self.stream, self.target, self.seed, self.progress, self.structure)
        revised.inner_folds = self.inner_folds
        for place, limit in tails.wild().items():
            name, ends = swollen[place].name, tails.ends[:, place]
            revised._wild[name] = WildCells(np.arange(0), ends[limit.exceeded(ends)], limit)
            revised.encoders["indicators"].limits_[self.names.tolist().index(name)] = limit
        return revised if revised._wild else None

    @lazy
    def encoders(self) -> dict[str, Encoding]:
        kept = np.flatnonzero(np.isin(self.stream.features, self.sample.features))
        return {kind: encoder_of(self.stream, kind).take(kept) for kind in ("indicators", "codes")}

    @lazy
    def reader(self) -> BatchReader:
        structure, table = self.structure, self.sample.table
        columns = [*self.sample.schema.columns, self.stream.reader.columns[len(self.stream.features)]]

        def place(column: Column) -> int:
            names = [known.name for known in columns]
            columns.extend([column] * (column.name not in names))
            return [*names, column.name].index(column.name)

        key = (place(Column(structure.group, "text")),) if structure.group else self._telling_columns()
        jobs = (structure.time, structure.weight, self.target.exposure)
        time, weight, exposure = (None if name is None else place(table.columns[name]) for name in jobs)
        reader = replace(self.stream.reader, columns=columns)
        salt = int(np.random.SeedSequence(self.seed).generate_state(1, np.uint64)[0])
        return BatchReader(reader, len(self.names), salt, key, time, weight, exposure, self.sample.target)

    def _telling_columns(self) -> tuple[int, ...]:
        """A few columns in which only copies of a row agree. There are none if chance makes equal rows."""
        head, chosen, expected = first_rows(self.sample).X.iloc[:, :50], [], float(self.stream.files.rows)
        ties = [(column.value_counts(normalize=True, dropna=False) ** 2).sum() for _, column in head.items()]
        for place in np.argsort(ties, kind="stable").tolist():
            chosen.append(place)
            expected *= ties[place]
            # Columns that repeat each other are less telling together than their product says.
            if expected < 1 and head.iloc[:, chosen].duplicated().mean() < 0.9:
                return tuple(chosen)
        return ()

    @lazy
    def pieces(self) -> list[tuple[Piece, int]]:
        """With the position of each one's first row. A piece of unknown length is given room to spare."""
        pieces = self.stream.files.pieces
        sizes = (2**40 if piece.rows is None else piece.rows for piece in pieces[:-1])
        return list(zip(pieces, accumulate(sizes, initial=0), strict=True))

    @lazy
    def outcomes(self) -> Outcomes:
        return survey_outcomes(self.reader, self.pieces, self._reading)

    @lazy
    def kept(self) -> list[tuple[Any, Beside]] | None:
        """Each batch of indicators, if they are few enough to read once for a fit of many passes."""
        encoder = self.encoders["indicators"]
        if current_client() or self.stream.files.rows * len(encoder.sources_) > MOST_KEPT_CELLS:
            return None
        tasks = [Task(partial(_every_batch, piece, start), {}) for piece, start in self.pieces]
        return run_tasks(tasks, (self.reader, encoder), operator.add, self._reading)

    def plan(self, request: Request, effort: Effort) -> Plan[Cut]:
        self.inner_folds, is_long = effort.inner_folds, self.stream.files.rows > NESTED_ROWS
        if is_long and effort.tuning_scores and not self.structure.time:
            return Plan([], Cut(), scheme="tuning")
        sample, rows = self.outcomes.sample, self.count()
        subjects = len(np.unique(sample.keys)) if self.structure.group else rows
        terms = len(self.encoders["indicators"].sources_)
        self.inner_folds = effort.folds_to_tune(self.target.strata(sample.y), subjects, terms)
        for label, count in zip(self.target.classes, np.bincount(self.target.strata(sample.y)), strict=False):
            if count < FEWEST_GROUPS and len(sample.y) == rows:
                raise too_rare(label, count)
        time = self.structure.time
        if sample.times is not None and time not in self.structure.guessed and np.isnan(sample.times).any():
            raise InputError(Message('Some rows have no "{name}". Fill it in, or remove them.', name=time))
        return plan_cuts(sample, TEST_ROWS / rows if is_long else 1.0)

    def training(self, split: Cut) -> StreamTraining:
        return StreamTraining(self.target, self.names, self.forced, self.inner_folds, self.seed, self, split)

    def predict(self, split: Cut, fits: Mapping[str, Predicts]) -> tuple[dict[str, np.ndarray], tuple[int, Beside]]:
        tasks = [Task(partial(_predict, piece, start, split.test), {}) for piece, start in self.pieces]
        progress = partial(self.progress, tr("Scoring on held-out rows"))
        parts = run_tasks(tasks, (self.reader, dict(fits)), operator.add, progress)
        predictions = {name: np.concatenate([own[name] for _, own in parts]) for name in fits}
        return predictions, (self.training(split).size, Beside.joined([rows for rows, _ in parts]))

    def scorer(self, tested: Sequence[tuple[int, Beside]], seed: int) -> Scorer:
        rows, ends = Beside.joined([own for _, own in tested]), accumulate((len(own.y) for _, own in tested), initial=0)
        folds = [(range(size), np.arange(*span)) for (size, _), span in zip(tested, pairwise(ends), strict=True)]
        return rows.observed.scorer(folds, self.target, rows.keys, seed)


@dataclass(eq=False)
class StreamTraining(Training):
    rows: StreamRows
    cut: Cut
    _means: Callable[[], np.ndarray] | None = field(default=None, init=False)

    @property
    def _is_whole(self) -> bool:
        return self.cut == Cut()

    @property
    def size(self) -> int:
        if self._is_whole:
            return self.study_size
        return round(self.rows.count() * self.cut.train(self.rows.outcomes.sample).mean())

    @property
    def study_size(self) -> int:
        return round(self.rows.stream.files.rows)

    def outcomes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        sample = self.rows.outcomes.sample
        sample = sample.take(self.cut.train(sample))
        return sample.y, np.ones(len(sample.y)) if sample.weights is None else sample.weights, sample.times

    def pilot(self, rows: int) -> Pilot:
        choice, source = partial(_sampled, self.cut, rows / self.size), self.rows
        tasks = [Task(partial(_codes, piece, start, choice), {}) for piece, start in source.pieces]
        codes, parts = zip(*run_tasks(tasks, (source.reader, source.encoders["codes"]), operator.add), strict=True)
        y, weights, keys, times, *_ = Beside.joined(list(parts))
        splitter = Splitter.stratified(self.target.strata(y), keys, times)
        return Pilot.of(np.vstack(codes), y, np.ones(len(y)) if weights is None else weights, splitter, self.seed)

    def encoder(self, kind: str) -> Encoding:
        encoder = self.rows.encoders[kind].take(np.arange(len(self.names)))
        if kind == "indicators" and self._means:
            encoder.means_ = self._means()
        return encoder

    def matrix(self, kind: str) -> Matrix:
        return self.once(("matrix", kind), partial(self._matrix, kind))

    def _matrix(self, kind: str) -> Matrix:
        """Rows are held if they are few, unless one pass for their moments is all that a fit needs."""
        terms, linear = len(self.rows.encoders[kind].sources_), kind == "indicators"
        one_pass = linear and terms <= WIDE_TERMS and family_named(self.target.family).quadratic
        held = not one_pass and _can_hold(self.size, terms)
        kept = self.rows.kept if linear and not (one_pass or held) else None
        source = self._source(kind, not (one_pass and self._is_whole), kept)
        if held:
            batch = gathered(source)
            source = Source([Partition(partial(list, [batch]), len(batch.y))], source.names, width=terms)
        if not linear:
            return Matrix(batch.X, batch.y, batch.weights) if held else Matrix(replace(source, names=None))
        if terms > WIDE_TERMS:
            sums, counts = source.reduce(_sums, operator.add)
            self._means = (sums / np.maximum(counts, 1)).copy
            return Matrix(source.map(partial(_filled, self._means())))
        source.impute, self._means = True, partial(_means, self.rows, source, terms, self._is_whole)
        return Matrix(source)

    def _source(self, kind: str, copied: bool, kept: list[tuple[Any, Beside]] | None) -> Source:
        """Batches that are to be `copied` are smaller."""
        rows, encoder = self.rows, self.rows.encoders[kind]
        grouped, choice = bool(rows.structure.group), None if self._is_whole else self.cut.train
        counts: Sequence[int | None] = [None] * len(rows.pieces)
        if self._is_whole and (copied or grouped):
            counts = rows.outcomes.counts
        read = partial(rows.reader.batches, encoder, choice=choice)
        readers = [partial(read, piece.finer() if copied else piece, start) for piece, start in rows.pieces]
        if kept:
            readers = [partial(_chosen, choice, *batch) for batch in kept]
            counts = [len(beside.y) for _, beside in kept]
        partitions = [
            Partition(partial(_batches, reader, 0 if grouped else self.folds), count)
            for reader, count in zip(readers, counts, strict=True)
        ]
        weighted = rows.is_weighted or bool(kept and choice)
        fields = {"X", "y", "groups" if grouped else "folds", *["weights"] * weighted}
        names, progress = encoder.get_feature_names_out().tolist(), partial(rows.progress, tr("Fitting the model"))
        return Source(partitions, names, progress=progress, width=len(names), known_fields=frozenset(fields))


def _means(rows: StreamRows, source: Source, terms: int, is_whole: bool) -> np.ndarray:
    if source.moments is None:  # not fitted yet
        return rows.encoders["indicators"].means_
    if is_whole:
        rows.moments = source.moments
    return source.moments.mean[:terms]


def _every_batch(piece: Piece, start: int, shared: tuple[BatchReader, Encoding]) -> list[tuple[Any, Beside]]:
    reader, encoder = shared
    return list(reader.batches(encoder, piece, start))


def _chosen(choice: Choice | None, X: Any, rows: Beside) -> Iterator[tuple[Any, Beside]]:
    """The other rows stay with no weight, which spares a copy at each pass."""
    if choice:
        rows = rows._replace(weights=choice(rows) * (1.0 if rows.weights is None else rows.weights))
    yield X, rows


def _batches(read: Callable[[], Iterator[tuple[Any, Beside]]], folds: int) -> Iterator[Batch]:
    """With each row's fold to tune on, or with no `folds` its group, which the fit then deals out."""
    for X, rows in read():
        batch = Batch(X, rows.y, rows.weights)
        # The keys' high bits cut the outer splits, so the low ones are left for the folds.
        low = rows.keys.view(np.int64) & 0xFFFF
        yield batch._replace(folds=low * folds >> 16) if folds else batch._replace(groups=rows.keys)


def _predict(
    piece: Piece, start: int, choice: Choice, shared: tuple[BatchReader, Mapping[str, Predicts]]
) -> list[tuple[Beside, dict[str, np.ndarray]]]:
    reader, fits = shared
    chosen = ((frame, rows) for frame, rows in reader.few_frames(piece, start, choice) if len(frame))
    return [
        (rows, {name: rows.observed.expected(fit.predict(frame)) for name, fit in fits.items()})
        for frame, rows in chosen
    ]


def _sampled(cut: Cut, share: float, rows: Beside) -> np.ndarray:
    return cut.train(rows) & (share_of(mixed(rows.positions)) < share)


def _codes(piece: Piece, start: int, choice: Choice, shared: tuple[BatchReader, Encoding]) -> list[tuple[Any, Beside]]:
    reader, encoder = shared
    return [(np.array(X), rows) for X, rows in reader.batches(encoder, piece, start, choice) if len(rows.y)]


def _sums(batch: Batch) -> np.ndarray:
    """Rows of no weight may be held out."""
    X = batch.X if batch.weights is None else batch.X[batch.weights > 0]
    return np.array([np.nansum(X, axis=0), (~np.isnan(X)).sum(axis=0)])


def _filled(means: np.ndarray, batch: Batch) -> Batch:
    return batch._replace(X=filled(np.asarray(batch.X), means))
