"""How wide a table's columns are, so that it fits the page and no number is broken."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riata.plots.text import text_width
from riata.report.manuscript.draft import Table
from riata.report.manuscript.word.styles import CELL_PADDING, TABLE_POINTS, TEXT_WIDTH

WIDEST_WORD = 1.4  # inches; a longer one is broken
_IDEOGRAPHS = "\u2e80-\u9fff"
_CHINESE = _IDEOGRAPHS + "\uff00-\uffef"  # with the punctuation, which stays with its word
_WORD = re.compile(f"[{_IDEOGRAPHS}]{{1,2}}|[^ ～{_IDEOGRAPHS}]+～?")
_BEFORE_INTERVAL = re.compile(r"(?<=[\d%]) (?=[(\[][^()\[\]]*[)\]]$)")
# Widths beside that of the font that `text_width` measures: Times New Roman's, and a wide stand-in's in bold.
_TIMES, _STAND_IN = 0.84, 1.22


class Column(NamedTuple):
    place: int  # in the table
    inches: float
    stacked: bool  # whether each interval stands under its estimate

    def lines(self, text: str) -> list[str]:
        return _BEFORE_INTERVAL.split(text) if self.stacked else [text]


def fitted_columns(table: Table) -> list[list[Column]]:
    """A table that is too wide comes in several parts, each with the first column."""
    wants = np.array([_wants(title, set(cells)) for title, *cells in zip(table.header, *table.rows, strict=True)])
    parts = [[0]]
    for place in range(1, len(wants)):
        if wants[0, 1] + wants[[*parts[-1][1:], place], 0].sum() > TEXT_WIDTH.inches:
            parts.append([0])
        parts[-1].append(place)
    return [
        [
            Column(place, inches, bool(place and inches < 0.999 * wants[place, 2]))
            for place, inches in zip(part, _shared(wants[part]), strict=True)
        ]
        for part in parts
    ]


def _wants(title: str, cells: set[str]) -> np.ndarray:
    """The inches that keep whole its words, its intervals, and its cells. A heading may wrap before a cell does."""
    words = _widest(_WORD.findall(" ".join([title, *cells])), _STAND_IN)
    lines = _widest((line for cell in cells for line in _BEFORE_INTERVAL.split(cell)), _TIMES)
    whole = max(_widest([title], _TIMES) / 2, _widest(cells, _TIMES))
    return np.maximum.accumulate(np.minimum([words, lines, whole], [WIDEST_WORD, WIDEST_WORD, TEXT_WIDTH.inches]))


def _widest(texts: Iterable[str], font: float) -> float:
    def inches(text: str) -> float:
        chinese = len(re.findall(f"[{_CHINESE}]", text)) * TABLE_POINTS / 72
        return font * (text_width(text, TABLE_POINTS) - chinese) + chinese

    return max(map(inches, set(texts)), default=0.0) + 2 * CELL_PADDING.inches


def _shared(wants: np.ndarray) -> list[float]:
    """Every column gets one want before any gets the next, the first column last. The rest is shared in proportion."""
    words, lines, whole = wants.T
    steps = np.column_stack([words, lines, [lines[0], *whole[1:]], whole, 100 * whole])
    return [float(np.interp(TEXT_WIDTH.inches, steps.sum(axis=0), own)) for own in steps]
