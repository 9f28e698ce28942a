"""What the workflow and the learners may ask of rows, wherever those are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
import pandas as pd

from riata.evaluation.scoring import Scorer
from riata.evaluation.splits import Fold, Splitter
from riata.language import Message
from riata.study.request import Request
from riata.tables import Dataset
from riata.targets import Target
from riata.terms.encoding import Encoding
from riata.terms.limits import WildCells

FOLDS, FEWEST_FOLDS = 5, 3
AMPLE, AMPLE_FOR_A_TERM = 10_000, 100  # subjects of the rarest class, or events
FEWEST_ROWS = 10
# One to test on, one to tune on and one to fit.
FEWEST_GROUPS = 3

Split = TypeVar("Split")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Structure:
    """The columns that group, order, weigh and count the rows. A `guessed` one may have been `dropped` from X."""

    group: str | None = None
    time: str | None = None
    weight: str | None = None
    frequency: str | None = None
    guessed: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan(Generic[Split]):
    """The design of the validation: every split and seed, fixed before any model is fitted.

    scheme: "nested" cross-validation; one "holdout" set, for which the final fit's settings are used again; or no
        outer split at all, where the cross-validation of the "tuning" gives the scores.
    """

    outer: list[Split]  # repeat after repeat
    final: Split  # all rows, and none to test
    repeats: int = 1
    holdout: Split | None = None
    scheme: str = "nested"
    external: Any = None  # a separate test table

    @property
    def folds(self) -> int:
        return -(-len(self.outer) // self.repeats)


class Effort(NamedTuple):
    """How much validation a command can afford. With `tuning_scores`, that of the tuning would do for a long table."""

    most_repeats: int = 5
    inner_folds: int = FOLDS
    tuning_scores: bool = False

    def folds_to_tune(self, strata: np.ndarray, subjects: int, terms: int) -> int:
        """`strata` may be a sample's. Each fold costs a fit, and ample subjects choose alike in few."""
        shares = np.bincount(strata) / len(strata)
        ample = shares[shares > 0].min() * subjects >= max(AMPLE, AMPLE_FOR_A_TERM * terms)
        return FEWEST_FOLDS if ample else self.inner_folds


class Matrix(NamedTuple):
    """Training rows as the models take them: an array and its `y`, or a source that holds both."""

    X: Any
    y: np.ndarray | None = None
    sample_weight: np.ndarray | None = None


class Pilot(NamedTuple):
    """Training rows as codes in memory, to try settings on. There are `folds` if rows are not held out one by one."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    folds: list[Fold] | None
    subjects: int

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray, splitter: Splitter, seed: int) -> Pilot:
        independent = splitter.time is None and splitter.groups.max() + 1 > 0.95 * len(y)
        folds = [] if independent else [fold for fold in splitter.folds(3, seed=seed) if len(fold[0]) > 1]
        return cls(X, y, weights, folds or None, int(splitter.groups.max()) + 1)


class Predicts(Protocol):
    def predict(self, frame: pd.DataFrame) -> np.ndarray: ...


@dataclass(eq=False)
class Training(ABC):
    """One set of training rows. A learner sees no other row."""

    target: Target
    names: np.ndarray  # of the columns
    forced: np.ndarray  # for each column, whether every model must use it
    folds: Any  # to tune on, as the `cv` of the models
    seed: int
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def once(self, key: Hashable, work: Callable[[], Value]) -> Value:
        """What several learners need, such as an encoding or the tuned lasso, is made for the first that asks."""
        if key not in self._memo:
            self._memo[key] = work()
        return self._memo[key]

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of rows, at least roughly."""

    @property
    @abstractmethod
    def study_size(self) -> int:
        """The same for the whole table, from which settings follow that are the same in all folds."""

    @property
    def varies(self) -> bool:
        """Whether there is anything to learn."""
        return True

    @abstractmethod
    def matrix(self, kind: str) -> Matrix:
        """The rows in the `Encoding` of this kind."""

    @abstractmethod
    def encoder(self, kind: str) -> Encoding:
        """That encoding. A stream's knows its means only after a fit."""

    @abstractmethod
    def outcomes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """y, the weights and the times, of all rows or of a large sample."""

    @abstractmethod
    def pilot(self, rows: int) -> Pilot:
        """At most about so many rows, drawn at random."""


class Rows(ABC, Generic[Split]):
    """A table's rows, and the ways to split them."""

    sample: Dataset  # all rows, or the first ones
    target: Target
    structure: Structure
    notes: list[Message]
    # Whether several splits can be fitted at once. A pass over a stream already uses all threads or workers.
    parallel_splits: ClassVar[bool]

    @property
    @abstractmethod
    def wild(self) -> dict[str, WildCells]:
        """By column."""

    @property
    def names(self) -> np.ndarray:
        return self.sample.X.columns.to_numpy(object)

    @property
    def forced(self) -> np.ndarray:
        return np.asarray(self.sample.X.columns.isin(self.sample.keep))

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that no model sees, each with its role or "excluded"."""
        roles = {name: str(role) for name, role in self.sample.left_out.items()}
        return roles | dict.fromkeys(self.sample.excluded, "excluded")

    @abstractmethod
    def count(self) -> int:
        """The rows that have a target."""

    @abstractmethod
    def count_values(self, names: Sequence[str]) -> dict[str, tuple[float, float]]:
        """For each of these columns of the table, its distinct values and its filled cells."""

    @abstractmethod
    def structured(self, structure: Structure) -> Self:
        """The same rows, grouped, ordered and weighted."""

    def revised(self) -> Self | None:
        """The rows to validate on once more, if a fit has shown that these were misread."""
        return None

    @abstractmethod
    def plan(self, request: Request, effort: Effort) -> Plan[Split]: ...

    @abstractmethod
    def training(self, split: Split) -> Training: ...

    @abstractmethod
    def predict(self, split: Split, fits: Mapping[str, Predicts]) -> tuple[dict[str, np.ndarray], Any]:
        """Each model's predictions for the split's test rows, and what `scorer` will need to know of those rows."""

    @abstractmethod
    def scorer(self, tested: Sequence[Any], seed: int) -> Scorer:
        """From what `predict` gave for each split."""
