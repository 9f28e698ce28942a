"""What a column holds: all that is needed to convert its cells, in this file or another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Kind = Literal["number", "date", "category", "text"]


@dataclass(frozen=True)
class Column:
    """What a column holds. Dates become days since 1970. Text is what has too many values to be sorted into levels.

    unit: what is written beside each number, such as "%" or "kg".
    convention: the decimal mark of numbers or the order of dates ("dmy", "mdy"), where they were text.
    title: the description that an SPSS or Stata file gives.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    unit: str = ""
    convention: str | None = None
    title: str = ""

    def as_classes(self, classes: tuple[str, ...]) -> Column:
        """As a target whose values are these classes."""
        return Column(self.name, "category", classes)
