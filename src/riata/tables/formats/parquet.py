"""The cells of a Parquet file, whole or a batch at a time."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.parquet

from riata.language import Message
from riata.tables import limits
from riata.tables.formats.cells import Cells, TableFile
from riata.tables.formats.files import File, reading_as
from riata.tables.formats.typed import simplified, stored_columns
from riata.tables.names import unique_names


@dataclass(frozen=True)
class RowGroups(TableFile):
    """Consecutive row groups. `sizes` gives the rows of each, by its number."""

    file: File
    stored: list[str]
    index: list[str]
    sizes: dict[int, int]
    first_row: int = 1

    @classmethod
    def of(cls, file: File, with_unnamed_index: bool = False) -> RowGroups:
        file, notes = file.loaded() if file.packed else file, [Message("Read as a {format} file.", format="Parquet")]
        with _opened(file) as parquet:
            stored, index = stored_columns(parquet.schema_arrow, with_unnamed_index)
            sizes = {group: parquet.metadata.row_group(group).num_rows for group in range(parquet.num_row_groups)}
        limits.check_columns(len(stored))
        names = unique_names(stored, notes)
        return cls(names, notes, file, stored, names[len(names) - len(index) :], sizes)

    def count_rows(self) -> int:
        return sum(self.sizes.values())

    def extremes(self) -> dict[str, list[float]] | None:
        found: dict[str, list[float]] = {}
        names = dict(zip(self.stored, self.names, strict=True))
        with _opened(self.file) as parquet:
            for group in map(parquet.metadata.row_group, self.sizes):
                for chunk in map(group.column, range(group.num_columns)):
                    statistics = chunk.statistics
                    if chunk.path_in_schema not in names or (statistics and not statistics.num_values):
                        continue
                    if statistics is None or not statistics.has_min_max:
                        return None
                    if str(statistics.logical_type).startswith(("None", "Int", "Decimal")) and not isinstance(
                        statistics.min, bytes
                    ):
                        found.setdefault(names[chunk.path_in_schema], []).extend(
                            map(float, (statistics.min, statistics.max))
                        )
        return found

    def parts(self, size: int) -> Iterator[TableFile]:
        sizes, first_row, rows = {}, self.first_row, 0
        for group, count in self.sizes.items():
            sizes[group], rows = count, rows + count
            if rows * len(self.names) >= size:
                yield replace(self, sizes=sizes, first_row=first_row)
                sizes, first_row, rows = {}, first_row + rows, 0
        if rows:
            yield replace(self, sizes=sizes, first_row=first_row)

    def batches(
        self, size: int | None, wanted: Collection[str] | None = None, labels: Collection[str] = ()
    ) -> Iterator[Cells]:
        stored, names = self.stored, self.names
        if wanted is not None and len(set(stored)) == len(stored):
            kept = [index for index, name in enumerate(names) if name in wanted] or [0]
            stored, names = [stored[index] for index in kept], [names[index] for index in kept]
        with _opened(self.file) as parquet:
            chosen = None if stored == parquet.schema_arrow.names else stored
            if size is None:
                limits.check_shape(self.count_rows(), len(names))
                batches = [parquet.read_row_groups(self.sizes, chosen)]
            else:  # each of Arrow's threads would keep memory of its own
                batches = parquet.iter_batches(max(64, size // max(len(names), 8)), self.sizes, chosen, False)
            row, index = self.first_row, [name for name in self.index if name in names]
            for batch in batches:
                columns = list(map(simplified, batch.columns))
                yield Cells(
                    stored, columns, np.arange(row, row + len(batch)), has_lines=False, index=index, names=names
                )
                row += len(batch)


@contextmanager
def _opened(file: File) -> Iterator[pyarrow.parquet.ParquetFile]:
    with file.open() as stream, reading_as(file.path, "Parquet"):
        yield pyarrow.parquet.ParquetFile(
            stream,
            buffer_size=1 << 16,  # without it a row group is held whole, however large
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # nanoseconds end in 2262
        )
