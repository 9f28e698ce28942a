"""Columns' names with their units, and their values as the table wrote them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from riata.evaluation.formatting import number
from riata.language import tr
from riata.tables.values.columns import Column


@dataclass(frozen=True)
class Units:
    """Models take a date as days since 1970, and 12% as 0.12. Readers do not. Any other name is a plain number."""

    columns: Mapping[str, Column] = field(default_factory=dict)
    pairs: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of the numbers that have just two values

    @classmethod
    def of(cls, columns: Iterable[Column]) -> Units:
        return cls(
            {own.name: own for own in columns if own.kind == "date" or own.unit or own.duration or own.header_unit}
        )

    def is_date(self, name: str) -> bool:
        return name in self.columns and self.columns[name].kind == "date"

    def is_percent(self, name: str) -> bool:
        return name in self.columns and self.columns[name].unit == "%"

    def title(self, name: str) -> str:
        """Such as "weight (kg)", for a column whose cells were "70 kg". Percentages carry their own sign."""
        if name not in self.columns or self.is_percent(name):
            return name
        durations = {"days": tr("days"), "hours": tr("hours"), "minutes": tr("minutes")}
        unit = durations.get(self.columns[name].duration) or self.columns[name].unit or self.columns[name].header_unit
        return f"{name} ({unit})" if unit and f"({unit})" not in name else name

    def text(self, name: str, value: float, digits: int = 4) -> str:
        """A value of the column: a date, a percentage, or a number with no idle zeros."""
        if self.is_date(name) and math.isfinite(value):
            return str(np.datetime64(math.floor(value), "D"))
        return trimmed(100 * value, digits) + "%" if self.is_percent(name) else trimmed(value, digits)


def trimmed(value: float, digits: int = 4) -> str:
    """With no zeros after the last digit, and no comma in what may be a year."""
    text = number(value, digits)
    text = text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text
    return text.replace(",", "") if abs(value) < 10_000 else text
