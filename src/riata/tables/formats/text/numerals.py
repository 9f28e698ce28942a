"""The columns of a text file that hold plain numbers, which Arrow converts at once. Others are read cell by cell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riata.runtime.threads import parallel_map
from riata.tables.literals.missing import USUAL_MISSING
from riata.tables.literals.numbers import choices_in

# A mark that cannot be setting off thousands.
_DECIMALS = {mark: re.compile(rf"[{mark}](?:(?!\d{{3}}\b)|(?<=\b0.)|(?<=\d{{4}}.))\d") for mark in ".,"}
_RUN_CELLS = 1 << 13
_HUNDREDS = re.compile(r"(?m)^ *-?\d{3} *$")


class Numerals(NamedTuple):
    """How a column's first rows write its numbers.

    whole: none has a fraction. mark: the decimal mark, or None if a later 1.234 may as well be a thousand and more.
    tidy: none is padded, and only empty cells are missing.
    """

    whole: bool
    mark: str | None
    tidy: bool

    def parse(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """As int64 or float64; or unchanged, if a cell is no plain number or would lose its leading zero."""
        texts = column
        if not self.tidy:
            texts = pc.ascii_trim(texts, " \t")
            texts = pc.if_else(pc.is_in(texts, pa.array(["", *USUAL_MISSING])), None, texts)
        if self.whole:
            if any(map(_has_leading_zero, texts.chunks)):
                return column
            with suppress(pa.ArrowInvalid):
                return texts.cast(pa.int64())
        if self.mark == ",":
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "_"), ",", ".")
        if self.mark:
            with suppress(pa.ArrowInvalid):
                return texts.cast(pa.float64())
        return self._replace(tidy=False).parse(column) if self.tidy else column


def parse_columns(columns: list[pa.ChunkedArray], numerals: dict[int, Numerals]) -> None:
    """Replace these columns by their numbers. Short ones that are written alike are parsed as one, to spare calls."""
    rows = len(columns[0])
    alike: dict[Numerals, list[int]] = {}
    for index, own in numerals.items():
        alike.setdefault(own, []).append(index)

    def parse(indices: list[int]) -> None:
        own = numerals[indices[0]]
        texts = pa.chunked_array([chunk for index in indices for chunk in columns[index].chunks], pa.string())
        parsed = own.parse(texts if len(indices) == 1 else pa.chunked_array([texts.combine_chunks()]))
        if len(indices) > 1 and parsed.type != (pa.int64() if own.whole else pa.float64()):
            for index in indices:  # one of them is not as its first rows were
                parse([index])
        else:
            for place, index in enumerate(indices):
                columns[index] = parsed.slice(place * rows, rows)

    size = max(1, _RUN_CELLS // max(rows, 1))
    runs = [indices[start : start + size] for indices in alike.values() for start in range(0, len(indices), size)]
    parallel_map(parse, runs, None if rows > 10_000 else 1)


def _has_leading_zero(texts: pa.StringArray) -> bool:
    """Whether a zero comes before a digit, or the x that Arrow would take for hexadecimal. A regex is far slower."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    starts, codes = bounds[:-1][np.diff(bounds) > 1], np.frombuffer(data or b"", np.uint8)
    return bool((codes[starts[codes[starts] == ord("0")] + 1] >= ord("0")).any())


def find_numerals(
    rows: Sequence[Sequence[str]], separator: str, given: str | None
) -> tuple[dict[int, Numerals], str | None]:
    """The columns of plain numbers by position, and the decimal mark if the user or these rows show it."""
    texts = ["\n".join(column) + "\n" for column in zip(*rows, strict=True)]
    # Whether "1,2" is a number or two answers is for the other columns to show.
    texts = ["-\n" if "," in text and choices_in(set(text.split())) else text for text in texts]
    marks = given or (".," if any("," in text for text in texts) else ".")
    plain = {mark: _plain(texts, mark) for mark in marks}
    proven = {mark: {index for index in plain[mark] if _DECIMALS[mark].search(texts[index])} for mark in marks}
    shown = [mark for mark in marks if proven[mark] or given]
    in_doubt = len(shown) != 1 and (separator == ";" or marks != ".")
    mark = shown[0] if len(shown) == 1 else "."
    found = {}
    for index in plain[mark]:
        text = texts[index]
        # 950 beside 1.234 needs a closer look.
        unsure = in_doubt or not (given or index in proven[mark] or not _HUNDREDS.search(text))
        if not (unsure and mark in text):
            tidy = " " not in text and not re.search(r"[NnL?#]|(?<!\d)\.", text)
            found[index] = Numerals(mark not in text, None if unsure else mark, tidy)
    return found, mark if len(shown) == 1 else None


def _plain(texts: list[str], mark: str) -> set[int]:
    number = rf" *+-?+(?:0|[1-9][0-9]{{0,14}}+)(?:[{mark}][0-9]++)?+(?:[eE][-+]?[0-9]++)?+ *+"
    column = re.compile(rf"(?:(?:{number}|{'|'.join(map(re.escape, USUAL_MISSING))}|)\n)*+")
    return {index for index, text in enumerate(texts) if column.fullmatch(text)}
