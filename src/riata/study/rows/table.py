"""Rows in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.evaluation.scoring import Scorer
from riata.evaluation.splits import Fold, Splitter
from riata.language import Message
from riata.runtime.threads import lazy
from riata.study.request import Request
from riata.study.rows.base import FEWEST_ROWS, Effort, Matrix, Pilot, Plan, Predicts, Rows, Structure, Training
from riata.study.rows.columns import (
    Observed,
    as_cases,
    case_weights,
    find_copies,
    join_copies,
    read_times,
    without_weightless,
)
from riata.study.rows.external import read_external
from riata.study.rows.splits import Split, make_plan
from riata.tables import Dataset, Role, prepare, read_table
from riata.tables.streaming.size import check_fits_in_memory
from riata.targets import Target, target_of
from riata.terms.encoding import Encoding
from riata.terms.limits import WildCells, find_wild_cells, within_limits


class TableRows(Rows[Split]):
    parallel_splits = True

    def __init__(self, data: Dataset, target: Target | None = None, structure: Structure | None = None) -> None:
        self.sample, self.X, self.y, self.notes = data, data.X, data.y, data.notes
        self.target, self.structure = target or target_of(data.target).for_rows(data.y), structure or Structure()
        self.watched: list[str] = []

    @classmethod
    def read(cls, request: Request) -> Self:
        check_fits_in_memory(request.table)
        data = prepare(read_table(request.table, request.options), request.target, **request.columns)
        return cls(data, request.ruled(target_of(data.target)).for_rows(data.y, request.horizons))

    def count(self) -> int:
        return len(self.y)

    def count_values(self, names: Sequence[str]) -> dict[str, tuple[float, float]]:
        columns = {name: self.sample.column(name) for name in names}
        return {name: (column.nunique(), column.count()) for name, column in columns.items()}

    def structured(self, structure: Structure) -> Self:
        data = as_cases(without_weightless(self.sample, structure.weight), structure.frequency)
        if len(data.y) < FEWEST_ROWS:
            raise InputError(
                Message(
                    "A study needs at least {least} rows with a target, and this table has {count}.",
                    least=FEWEST_ROWS,
                    count=len(data.y),
                )
            )
        target = self.target.for_cases(data.y, case_weights(data, structure.weight, structure.frequency))
        return type(self)(without_columns(data, structure), target, structure)

    @lazy
    def observed(self) -> Observed:
        """As it is scored and described. `y` and `weights` are as it is fitted, which exposures change."""
        return Observed.of(self.sample, self.structure.weight, self.structure.frequency)

    @lazy
    def weights(self) -> np.ndarray:
        return self.observed.fitting_weights

    @lazy
    def wild(self) -> dict[str, WildCells]:
        return find_wild_cells(self.X, self.target.responses(self.y))

    @lazy
    def limited(self) -> pd.DataFrame:
        """X with each wild cell at the nearest ordinary value."""
        return within_limits(self.X, {name: cells.limit for name, cells in self.wild.items()})

    @lazy
    def codes(self) -> np.ndarray:
        """The columns as numbers, with NaN for missing."""
        return Encoding("codes", sort=False).fit_transform(self.limited)

    @lazy
    def categorical(self) -> np.ndarray:
        return self.X.dtypes.to_numpy() != np.dtype(np.float64)

    @lazy
    def _copy_groups(self) -> np.ndarray:
        """Counted cases are equal, but no copies."""
        return np.arange(len(self.y)) if self.structure.frequency else find_copies(self.codes, self.y, self.target)

    @property
    def copies(self) -> int:
        """The rows that repeat an earlier one of their subject, or of the table if it has no subjects."""
        within = self.splitter.groups * len(self.y) + self._copy_groups
        return len(self.y) - len(np.unique(within))

    @lazy
    def splitter(self) -> Splitter:
        groups, structure = self._copy_groups, self.structure
        if structure.group:
            groups = join_copies(groups, self.sample.column(structure.group))
        return Splitter.stratified(self.target.strata(self.y), groups, read_times(self.sample, structure.time))

    def plan(self, request: Request, effort: Effort) -> Plan[Split]:
        repeats = request.repeats or min(effort.most_repeats, default_repeats(*self.X.shape))
        terms = sum(len(column.levels) or 1 for column in self.sample.schema.columns)
        inner = effort.folds_to_tune(self.splitter.strata, self.splitter.groups.max() + 1, terms)
        plan = make_plan(self.splitter, self.target.classes, repeats, inner, request.test_size, request.seed)
        if request.test is None:
            return plan
        external = read_external(request.test, self.sample, self.target, self.structure, request.options)
        # Columns are watched for the test table's wild cells too. Their limits are still learned in training.
        both = pd.concat([self.X, external.data.X], ignore_index=True)
        self.watched = list(find_wild_cells(both, self.target.responses(np.concatenate([self.y, external.data.y]))))
        return replace(plan, external=external)

    def training(self, split: Split) -> TableTraining:
        rows = split.train
        return TableTraining(
            target=self.target,
            names=self.names,
            forced=self.forced,
            folds=split.inner,
            seed=split.seed,
            X=self.X.iloc[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            splitter=self.splitter.take(rows),
            table_rows=len(self.y),
            watched=[*self.wild, *self.watched],
        )

    def predict(self, split: Split, fits: Mapping[str, Predicts]) -> tuple[dict[str, np.ndarray], Fold]:
        test = self.X.iloc[split.test]
        return {name: self.observed.expected(fit.predict(test), split.test) for name, fit in fits.items()}, (
            split.train,
            split.test,
        )

    def scorer(self, tested: Sequence[Fold], seed: int) -> Scorer:
        return self.observed.scorer(tested, self.target, self.splitter.groups, seed)


@dataclass(eq=False)
class TableTraining(Training):
    X: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray
    splitter: Splitter
    table_rows: int
    watched: list[str]  # the columns that have wild cells somewhere

    @property
    def size(self) -> int:
        return len(self.y)

    @property
    def study_size(self) -> int:
        return self.table_rows

    @property
    def sample_weight(self) -> np.ndarray | None:
        return self.weights if np.ptp(self.weights) else None

    @lazy
    def varies(self) -> bool:
        return bool(np.ptp(self.y, axis=0).any() and np.ptp(self.matrix("indicators").X, axis=0).any())

    def _encoded(self, kind: str) -> tuple[Encoding, np.ndarray]:
        def encode() -> Any:
            encoder = Encoding(kind, sort=False, limit=self.watched if kind != "codes" else ())
            return encoder, encoder.fit_transform(self.X)

        return self.once(("encoding", kind), encode)

    def matrix(self, kind: str) -> Matrix:
        return Matrix(self._encoded(kind)[1], self.y, self.sample_weight)

    def encoder(self, kind: str) -> Encoding:
        return self._encoded(kind)[0]

    def outcomes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        return self.y, self.weights, self.splitter.time

    def pilot(self, rows: int) -> Pilot:
        some = np.sort(np.random.default_rng(self.seed).permutation(len(self.y))[:rows])
        return Pilot.of(
            self.matrix("codes").X[some], self.y[some], self.weights[some], self.splitter.take(some), self.seed
        )

    def with_y(self, y: np.ndarray) -> TableTraining:
        """The same rows with another outcome. They share their codes."""
        other = replace(self, y=y)
        other.once(("encoding", "codes"), lambda: self._encoded("codes"))
        return other

    def on_columns(self, used: np.ndarray) -> TableTraining:
        if used.all():
            return self
        some = {"names": self.names[used], "forced": self.forced[used], "X": self.X.loc[:, used]}
        return self.once(("columns", used.tobytes()), lambda: replace(self, **some))


def default_repeats(rows: int, columns: int) -> int:
    """Repeats average out the luck of one split, which matters less, and costs more, as tables grow."""
    cells = rows * columns
    if rows <= 1000 and cells <= 1_000_000:
        return 5
    return 2 if rows <= 5000 and cells <= 3_000_000 else 1


def without_columns(data: Dataset, structure: Structure) -> Dataset:
    """Without the predictors that were taken for its group or its time."""
    if not (names := structure.dropped):
        return data
    schema = replace(data.schema, columns=tuple(column for column in data.schema.columns if column.name not in names))
    left_out = data.left_out | {name: Role.DATE if name == structure.time else Role.ID for name in names}
    return replace(data, X=data.X.drop(columns=list(names)), schema=schema, left_out=left_out)
