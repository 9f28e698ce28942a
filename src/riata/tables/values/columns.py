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
    title: the description that an SPSS, Stata or SAS file gives.
    codes: pairs of a code and its label, where such a file has them.
    duration: "days", "hours" or "minutes", if the numbers are lengths of time. In minutes, 43:40 has seconds.
    first_year: the first of the hundred years in which years of two digits lie, if there were any.
    missing: the numbers that stand for a missing value.
    header_unit: the unit that a row under the names gave. It is only shown.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    unit: str = ""
    convention: str | None = None
    title: str = ""
    codes: tuple[tuple[str, str], ...] = ()
    duration: str = ""
    first_year: int = 0
    missing: tuple[float, ...] = ()
    header_unit: str = ""

    def as_classes(self, classes: tuple[str, ...]) -> Column:
        """As a target whose values are these classes."""
        return Column(self.name, "category", classes, codes=self.codes, missing=self.missing)
