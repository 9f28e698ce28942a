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
from riata.tables.formats.typed import simplified
from riata.tables.names import unique_names


@dataclass(frozen=True)
class RowGroups(TableFile):
    """Consecutive row groups. `sizes` gives the rows of each, by its number."""

    file: File
    stored: list[str]
    sizes: dict[int, int]
    first_row: int = 1

    @classmethod
    def of(cls, file: File) -> RowGroups:
        file, notes = file.loaded() if file.packed else file, [Message("Read as a {format} file.", format="Parquet")]
        with _opened(file) as parquet:
            stored = parquet.schema_arrow.names
            sizes = {group: parquet.metadata.row_group(group).num_rows for group in range(parquet.num_row_groups)}
        limits.check_columns(len(stored))
        return cls(unique_names(stored, notes), notes, file, stored, sizes)

    def count_rows(self) -> int:
        return sum(self.sizes.values())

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
        stored, names, chosen = self.stored, self.names, None
        if wanted is not None and len(set(stored)) == len(stored):
            kept = [index for index, name in enumerate(names) if name in wanted] or [0]
            stored, names = [stored[index] for index in kept], [names[index] for index in kept]
            chosen = None if names == self.names else stored
        with _opened(self.file) as parquet:
            if size is None:
                limits.check_shape(self.count_rows(), len(names))
                batches = [parquet.read_row_groups(self.sizes, chosen)]
            else:  # each of Arrow's threads would keep memory of its own
                batches = parquet.iter_batches(max(64, size // max(len(names), 8)), self.sizes, chosen, False)
            row = self.first_row
            for batch in batches:
                columns = list(map(simplified, batch.columns))
                yield Cells(stored, columns, np.arange(row, row + len(batch)), has_lines=False, names=names)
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
