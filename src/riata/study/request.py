"""What the user asks of any command that validates models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from riata.errors import InputError
from riata.evaluation.cutoffs import Rule
from riata.language import Message
from riata.tables import ReadOptions
from riata.tables.table import Wanted
from riata.targets import Target

# As the group or the time: there is none, and none is to be guessed.
NONE = "none"


@dataclass(frozen=True)
class Request:
    """The fields are the arguments of `analyze`, which describes them."""

    table: Any
    target: str | int
    options: ReadOptions = field(default_factory=ReadOptions)
    task: str | None = None
    positive: object = None
    exclude: Wanted = None
    keep: Wanted = None
    group: str | int | None = None
    time: str | int | None = None
    weight: str | int | None = None
    frequency: str | int | None = None
    test_size: float | None = None
    test: Any = None
    repeats: int | None = None
    seed: int = 0
    duration: str | int | None = None
    entry: str | int | None = None
    horizons: Sequence[float] = ()
    exposure: str | int | None = None
    threshold: float | str | None = None

    def __post_init__(self) -> None:
        if self.test_size is not None and not 0 < self.test_size < 1:
            raise InputError(Message("--test-size must be a share between 0 and 1, such as 0.3."))
        if self.test_size is not None and self.test is not None:
            raise InputError(Message("Give --test or --test-size, not both."))
        if self.repeats is not None and not (isinstance(self.repeats, Integral) and 1 <= self.repeats <= 100):
            raise InputError(Message("--repeats must be a whole number from 1 to 100."))
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(Message("--seed must be a whole number, 0 or more."))

    def ruled(self, target: Target) -> Target:
        """With the cut-off that is asked for, if any."""
        return target if self.threshold is None else target.with_rule(Rule.read(self.threshold))

    @property
    def jobs(self) -> dict[str, str | int]:
        """The columns named to group, order, weigh and count the rows."""
        given = {"group": self.group, "time": self.time, "weight": self.weight, "frequency": self.frequency}
        return {job: column for job, column in given.items() if column is not None and str(column).lower() != NONE}

    @property
    def columns(self) -> dict[str, Any]:
        """The arguments of `prepare` that say which columns predict what."""
        given = {"task": self.task, "positive": self.positive, "exclude": self.exclude, "keep": self.keep}
        outcome = {"duration": self.duration, "entry": self.entry, "exposure": self.exposure}
        return {**given, **outcome, "reserve": list(self.jobs.values())}
