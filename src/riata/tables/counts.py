"""Recognising a count, and turning it into a rate by its exposure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables.target import TargetColumn
from riata.tables.values.columns import Column

FEWEST_NONZERO = 5


@dataclass(frozen=True)
class CountColumn(TargetColumn):
    """With an exposure, y is the rate. A Poisson fit of it, weighted by the exposure, equals the fit with an offset."""

    exposure_column: Column | None = None

    @property
    def exposure(self) -> str | None:
        return self.exposure_column.name if self.exposure_column else None

    @property
    def companions(self) -> tuple[Column, ...]:
        return (self.exposure_column,) if self.exposure_column else ()

    def values(self, frame: pd.DataFrame, lines: np.ndarray | None = None) -> np.ndarray:
        exposures = frame[self.exposure].to_numpy() if self.exposure else None
        return self.rates(frame[self.name].to_numpy(), exposures, lines)

    def rates(self, y: np.ndarray, exposures: np.ndarray | None, lines: np.ndarray | None = None) -> np.ndarray:
        def refuse(rows: np.ndarray, message: Message) -> None:
            if rows.any() and lines is not None:
                message = Message("Line {line}: {fault}", line=lines[rows.argmax()], fault=message)
            if rows.any():
                raise InputError(message)

        names = {"name": self.name, "exposure": self.exposure}
        refuse(y < 0, Message('"{name}" is negative, as no count is. Correct it, or give --task regression.', **names))
        if exposures is None:
            return y
        refuse(
            (exposures < 0) | ((exposures == 0) & (y > 0)) | np.isinf(exposures),
            Message('The exposure "{exposure}" must be above 0. Give it as it is, not as a logarithm.', **names),
        )
        with np.errstate(invalid="ignore"):
            return np.asarray(y / exposures)

    def check(self, y: np.ndarray) -> None:
        if (count := np.count_nonzero(y)) < FEWEST_NONZERO:
            message = Message(
                'A study of counts needs at least {least} rows above 0, and "{name}" has {count}.',
                least=FEWEST_NONZERO,
                name=self.name,
                count=count,
            )
            raise InputError(message)


def count_column(found: TargetColumn, exposure: Column | None, guessed: bool, notes: list[Message]) -> CountColumn:
    """With a note on how it was read."""
    if exposure and exposure.kind != "number":
        raise InputError(Message('The exposure "{name}" must hold numbers, such as years at risk.', name=exposure.name))
    if exposure:
        message = Message(
            '"{name}" is a count, in proportion to the exposure "{exposure}". The models predict its rate.',
            name=found.name,
            exposure=exposure.name,
        )
        notes.append(message)
    elif guessed:
        message = Message(
            'The target "{name}" was taken as a count. If it is a plain number, give --task regression. If rows differ '
            "in their time or population at risk, name that column with --exposure.",
            name=found.name,
        )
        notes.append(message)
    return CountColumn(found.name, "count", (), exposure)


def task_with_exposure(task: str | None, has_follow_up: bool) -> str:
    if task not in (None, "count") or has_follow_up:
        raise InputError(Message("--exposure is for a count. Leave out --task, --duration and --entry."))
    return "count"
