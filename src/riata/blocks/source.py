"""A table as partitions that are read a batch at a time, and the pass over it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riata.blocks.running import Merge, Progress, Task, merge_present, run_tasks
from riata.errors import InputError

if TYPE_CHECKING:  # predicting from a linear model needs no Numba
    from riata.linear.design.moments import Moments


class Batch(NamedTuple):
    """Consecutive rows. X is an array, a sparse matrix or a frame, and the others have an entry for each row."""

    X: Any
    y: Any = None
    weights: Any = None
    offsets: Any = None
    groups: Any = None
    folds: Any = None  # fold numbers from 0, which a count of folds then uses as they are
    start: int = 0  # the first row's position in the table, which the pass fills in

    def draws(self, seed: int) -> Any:
        """64 random bits for each row, from the seed and its position alone."""
        return _random_bits(self.start, self.start + self.X.shape[0], seed)

    def dealt(self, count: int, seed: int) -> Batch:
        """With the rows dealt to `count` folds in turn. Each round starts at a fold that is drawn."""
        first, skip = divmod(self.start, count)
        draws = _random_bits(first, first + self.X.shape[0] // count + 2, seed) >> np.uint64(32)
        rounds = np.add.outer(np.arange(count), np.arange(count)) % count
        folds = rounds.take(draws.view(np.int64) * count >> 32, axis=0)
        return self._replace(folds=folds.ravel()[skip : skip + self.X.shape[0]])


def _random_bits(start: int, stop: int, seed: int) -> Any:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.arange(start, stop, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


@dataclass(frozen=True)
class Partition:
    """What one task reads. `read` must pickle, and give the same batches each time that it is called."""

    read: Callable[[], Iterable[Batch]] | None
    rows: int | None = None  # if unknown, they are counted in a pass of their own when positions matter
    given: Mapping[str, Any] = field(default_factory=dict)  # fields of a batch, for all the partition's rows


@dataclass(eq=False)
class Source:
    """A table that need not fit in memory. The paths and the estimators take it as X, with no y.

    A source remembers what it has read, so make a new one if the data change.

    Parameters
    ----------
    partitions : sequence of Partition
        In the order of their rows.
    names : list of str, optional
        Of X's columns, if the batches are not frames.
    impute : bool, default=False
        Linear fits replace NaN in X by the column's mean, which each fold learns from its training rows.
    progress : callable, optional
        Called with the partitions done and their total. Each pass starts again from 0.

    Examples
    --------
    >>> import numpy as np
    >>> import riata
    >>> from riata.blocks import Batch, Partition, Source
    >>> def read():
    ...     for first in (0, 10):
    ...         X = np.arange(first, first + 10.0)[:, None]
    ...         yield Batch(X, 3 * X[:, 0] + 1)
    >>> riata.LinearRegression().fit(Source([Partition(read)])).coef_.round(6)
    array([3.])
    """

    partitions: Sequence[Partition]
    names: list[str] | None = None
    impute: bool = False
    progress: Progress | None = None
    width: int | None = None  # X's number of columns, if it is known without reading
    known_fields: frozenset[str] = frozenset()  # likewise the fields of the batches
    steps: tuple[Callable[[Batch], Batch], ...] = ()
    moments: Moments | None = None  # of X and y, left here by a linear fit that gathered them
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)  # spares a further fit its pass

    def map(self, step: Callable[[Batch], Batch]) -> Source:
        """The same rows, with `step` applied to each batch as it is read."""
        return replace(self, steps=(*self.steps, step), moments=None, known_fields=frozenset())

    def reduce(self, function: Callable[[Batch], Any], merge: Merge) -> Any:
        """One pass: `function` of each batch that has rows, merged in the rows' order. None if there are no rows.

        It runs on the current `distributed.Client` if there is one, and otherwise on this machine's threads.
        """
        return self._run(partial(_reduce_batches, self.steps, function, merge), merge)

    @property
    def rows(self) -> int | None:
        counts = [partition.rows for partition in self.partitions]
        return None if None in counts else sum(count or 0 for count in counts)

    def first(self) -> Batch:
        """The first row, for which one batch is read."""
        for partition in self.partitions:
            if row := replace(self, partitions=[partition], progress=None)._run(partial(_first_row, self.steps), max):
                return row
        raise InputError("X has no rows.")

    def fields(self) -> set[str]:
        """The fields that the batches have."""
        if self.partitions and (self.known_fields or self.partitions[0].read is None):
            return {*self.known_fields, *self.partitions[0].given}
        return {name for name, values in self.first()._asdict().items() if values is not None}

    def counted(self) -> Source:
        """With the number of rows of every partition, and so the position of every row."""
        if self.rows is not None:
            return self
        counts = self._run(_count_rows, operator.add)
        return replace(self, partitions=[replace(p, rows=n) for p, n in zip(self.partitions, counts, strict=True)])

    def with_values(self, name: str, values: Any) -> Source:
        """With an array in memory as the field `name` of the batches. Each partition carries only its own share."""
        source, values = self.counted(), np.asarray(values)
        if values.ndim == 0 or len(values) != source.rows:
            raise InputError(f"X has {source.rows} rows but {name} has shape {values.shape}: give one for each row.")
        shares = np.split(values, source._starts()[1:])
        parts = [replace(p, given={**p.given, name: own}) for p, own in zip(source.partitions, shares, strict=True)]
        return replace(source, partitions=parts)

    def _starts(self) -> list[int]:
        return list(accumulate((partition.rows or 0 for partition in self.partitions[:-1]), initial=0))

    def _run(self, consume: Callable[[Iterator[Batch]], Any], merge: Merge) -> Any:
        if not self.partitions:
            raise InputError("The source has no partitions.")
        starts = [None] * len(self.partitions) if self.rows is None else self._starts()
        tasks = [
            Task(partial(_visit, number, start, partition.rows, partition.read), partition.given)
            for number, (partition, start) in enumerate(zip(self.partitions, starts, strict=True))
        ]
        return run_tasks(tasks, consume, merge, self.progress)


class BadRows(InputError):
    """A fault whose text counts rows from `Batch.start`, which is within the partition if the source is uncounted."""


def _visit(number: int, start: int | None, rows: int | None, read: Any, consume: Any, /, **given: Any) -> Any:
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            return consume(_batches(number, start or 0, rows, read, given))
    except BadRows as error:
        raise InputError(
            error.args[0] if start is not None or not number else f"In partition {number}: {error}"
        ) from None


def _batches(number: int, start: int, rows: int | None, read: Any, given: dict[str, Any]) -> Iterator[Batch]:
    done = 0
    for batch in read() if read else [Batch(**given)]:
        count = batch.X.shape[0]
        if read:
            batch = batch._replace(**{name: values[done : done + count] for name, values in given.items()})
        for name, values in zip(Batch._fields[1:-1], batch[1:-1], strict=True):
            if values is not None and len(values) != count:
                raise InputError(
                    f"In partition {number}, X has {count} rows but {name} has {len(values)}. Partition them alike."
                )
        if count:
            yield batch._replace(start=start + done)
        done += count
    if rows is not None and done != rows:
        raise InputError(f"Partition {number} should have {rows} rows but has {done}. Was it changed during the fit?")


def _reduce_batches(steps: Sequence[Any], function: Any, merge: Merge, batches: Iterator[Batch]) -> Any:
    total = None
    for batch in batches:
        for step in steps:
            batch = step(batch)
        total = merge_present(merge, total, function(batch))
    return total


def _first_row(steps: Sequence[Any], batches: Iterator[Batch]) -> Batch | None:
    return _reduce_batches(steps, _head, max, islice(batches, 1))


def _head(fields: Sequence[Any]) -> Batch:
    return Batch(*(values[:1] if np.ndim(values) else values for values in fields))


def _count_rows(batches: Iterator[Batch]) -> list[int]:
    return [sum(batch.X.shape[0] for batch in batches)]
