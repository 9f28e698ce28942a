"""How large a table is, judged without reading it."""

from __future__ import annotations

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.files import File, refuse_versioned
from riata.tables.formats.parquet import RowGroups

_SAMPLE = 1 << 18
# A study holds the table, its training folds and their encodings: about a dozen copies.
BYTES_A_CELL = 12 * 8
# With more terms, the products of all pairs would take more memory than the rows.
WIDE_TERMS, MOST_HELD_CELLS = 1_000, 50_000_000


class Size(NamedTuple):
    cells: float
    columns: float  # at least

    @property
    def is_worth_holding(self) -> bool:
        """A wide table would take many passes, and each batch of its rows costs something for every column."""
        return self.columns > WIDE_TERMS and self.cells <= MOST_HELD_CELLS


def size_of(path: Path) -> Size:
    """Exact for Parquet, and estimated from its first lines for text. Other formats have limits of their own: 0."""
    file = File.at(path)
    format = file.format()
    if format == "Parquet" and not file.packed:
        parquet = RowGroups.of(file)
        return Size(parquet.count_rows() * len(parquet.names), len(parquet.names))
    if format is not None:
        return Size(0, 0)
    head = file.head(_SAMPLE)
    stored = len(zlib.compress(head)) if file.packed else len(head)
    share = stored / path.stat().st_size if len(head) == _SAMPLE else 1
    marks = max(head.count(mark) for mark in (b",", b";", b"\t", b"|")) or len(re.findall(rb" +", head))
    lines = head.count(b"\n")
    return Size((marks + lines) / share, marks / (lines + 1))


def memory_size() -> int:
    """The machine's, or the container's if that is less."""
    sizes = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(sizes)


def check_fits_in_memory(source: object) -> None:
    """Refuse, before reading it, a file that a study could not hold."""
    if not isinstance(source, str | os.PathLike):
        return
    path = Path(source).expanduser()
    if path.is_dir():
        refuse_versioned(path)
        raise InputError(Message('"{path}" is a folder. To fit a model to all its files, use "riata fit".', path=path))
    if not path.is_file():
        return
    cells = size_of(path).cells
    if cells * BYTES_A_CELL > memory_size() or cells > limits.CELLS or path.stat().st_size > limits.BYTES:
        raise InputError(
            Message(
                '"{path}" is too large to study in memory: it has about {count:,.0f} million cells. Use "riata fit", '
                "which reads a batch of rows at a time, or keep fewer rows or columns.",
                path=path,
                count=max(1, cells / 1e6),
            )
        )
