"""A table in pieces that can be read apart, by any thread or worker, a batch of rows at a time."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from riata.tables.formats.cells import Cells, TableFile

BATCH_CELLS = 4 << 20


@dataclass(frozen=True)
class Piece:
    """Some consecutive rows of the file at `path`.

    rows: how many it seems to have, if that shows without parsing. Blank lines or a footer make them fewer.
    constants: further columns, from the names of folders such as `year=2024`.
    share: the size of its batches, as a share of the usual one.
    """

    path: Path
    file: TableFile
    rows: int | None
    constants: dict[str, str] = field(default_factory=dict)
    share: float = 1.0

    @property
    def names(self) -> list[str]:
        return self.file.names

    def finer(self) -> Piece:
        """The same, for a reader that will make several copies of each batch."""
        return replace(self, share=0.125)

    def start(self, rows: int) -> Piece:
        """The same, for a reader that will stop after about so many rows."""
        return replace(self, share=min(1, rows * max(len(self.names), 8) / BATCH_CELLS))

    def batches(self, wanted: Collection[str] | None = None, labels: Collection[str] = ()) -> Iterator[Cells]:
        """Cells with at least the `wanted` columns. Text is not parsed as numbers in the columns of `labels`."""
        for cells in self.file.batches(round(self.share * BATCH_CELLS), wanted, labels):
            for name, value in self.constants.items():
                cells.add_column(name, pa.chunked_array([pa.repeat(value, len(cells.lines))]))
            if len(cells.lines):
                yield cells


def pieces_of(path: Path, file: TableFile, constants: dict[str, str]) -> list[Piece]:
    return [Piece(path, part, part.count_rows(), constants) for part in file.parts(2 * BATCH_CELLS)]
