"""A file of any size, or a folder of files with the same columns, as one table in pieces."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from riata.errors import InputError
from riata.language import Message
from riata.runtime.threads import parallel_map
from riata.tables.formats.cells import Cells, LoadedFile, stacked
from riata.tables.formats.files import File, naming, refuse_versioned
from riata.tables.formats.layout import NoRows
from riata.tables.formats.opening import open_table, read_cells
from riata.tables.literals.labels import natural_order
from riata.tables.names import some
from riata.tables.options import ReadOptions
from riata.tables.streaming.pieces import BATCH_CELLS, Piece, pieces_of
from riata.tables.streaming.size import size_of

# A file with fewer cells is read whole, and once.
SMALL_CELLS = 2_000_000
HEAD_ROWS = 20_000
_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".part", ".gz", ".parquet", ".parq", ".pq"),
    *(".xlsx", ".xls", ".sav", ".dta", ".sas7bdat", ".xpt", ".arff"),
)


@dataclass(frozen=True)
class Files:
    """`head` holds the first rows, from which kinds and roles are judged. It is `complete` if those are all."""

    name: str
    pieces: list[Piece]
    head: Cells
    complete: bool

    @property
    def rows(self) -> float:
        """Roughly."""
        return sum(piece.rows or size_of(piece.path).cells / len(piece.names) for piece in self.pieces)


def open_files(
    path: str | os.PathLike[str], options: ReadOptions, expected: Collection[str] = (), every_row: bool = False
) -> Files:
    """Check that all files can be opened and have the same columns. `expected` and `every_row` are as in read_cells."""
    path = Path(path).expanduser()
    if options.transpose and path.is_dir():
        raise InputError(Message("--transpose takes one file, not a folder."))
    if not path.is_dir() and (options.transpose or is_small(path)):
        head = read_cells(path, options, expected, every_row)
        return Files(path.name, pieces_of(path, LoadedFile.of(replace(head)), {}), head, complete=True)
    files, passed = tables_in(path) if path.is_dir() else ([path], [])
    pieces = _pieces(path, files, options, expected, every_row)
    head = _head(pieces)
    head.notes[:0] = pieces[0].file.notes
    if path.is_dir():
        head.notes.insert(0, Message("Files read as one table: {count:,}.", count=len(files)))
    if passed:
        head.notes.append(Message("Not read, as their names are not those of tables: {names}.", names=some(passed)))
    return Files(path.absolute().name, pieces, head, complete=False)


def _pieces(
    path: Path, files: list[Path], options: ReadOptions, expected: Collection[str], every_row: bool
) -> list[Piece]:
    """The first file that has rows tells the others which columns to expect."""

    def cut(names: Collection[str], file: Path) -> list[Piece]:
        with naming(file):
            try:
                table = open_table(File.at(file.absolute()), options, names, every_row)
            except NoRows:
                return []
            return pieces_of(file.absolute(), table, _partition(file.relative_to(path).parent, table.names))

    def cut_alike(file: Path) -> list[Piece]:
        parts = cut(first[0].names, file)
        if parts:
            _check_columns(parts[0], first[0])
        return parts

    waiting = iter(files)
    first: list[Piece] = next(filter(None, (cut(expected, file) for file in waiting)), [])
    return [*first, *chain.from_iterable(parallel_map(cut_alike, waiting))]


def is_small(path: Path) -> bool:
    """A pipe, which can be read only once, counts as small."""
    return not path.is_file() or (size := size_of(path)).cells < SMALL_CELLS or size.is_worth_holding


def tables_in(folder: Path) -> tuple[list[Path], list[str]]:
    """The tables at any depth in the order of their names, and the other files. Hidden ones and reports are skipped."""
    found = []
    # The folder may be a partition of a versioned table, or Iceberg's `data`.
    inner = folder.resolve()
    while "=" in inner.name or inner.name == "data":
        refuse_versioned(inner := inner.parent)
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        refuse_versioned(Path(parent))
        folders[:] = [
            name for name in folders if name[0] not in "._" and not Path(parent, name, "report.html").exists()
        ]
        found += [Path(parent, name) for name in names if name[0] not in "._" and not name.startswith("~$")]
    found.sort(key=lambda file: (natural_order(str(file.relative_to(folder))), file))
    is_table = {file: file.suffix.lower() in _SUFFIXES and file.stem.lower() != "readme" for file in found}
    if not any(is_table.values()):
        raise InputError(Message('The folder "{path}" holds no CSV or Parquet file.', path=folder))
    return [file for file in found if is_table[file]], [file.name for file in found if not is_table[file]]


def _raise(error: OSError) -> None:
    raise error


def _partition(folder: Path, names: list[str]) -> dict[str, str]:
    """The columns that Spark, Dask and Arrow take out of partitioned files, and write as folders named `name=value`."""
    keys = [unquote(part.partition("=")[0]) for part in folder.parts if "=" in part]
    if not keys:
        return {}
    import pyarrow.dataset as ds  # slow to import

    partitioning = ds.HivePartitioning(pa.schema((key, pa.string()) for key in keys if key not in names))
    values = ds.get_partition_keys(partitioning.parse(f"{folder.as_posix()}/"))
    return {key: values.get(key) or "" for key in partitioning.schema.names}


def _check_columns(piece: Piece, first: Piece) -> None:
    own, others = [*piece.names, *piece.constants], [*first.names, *first.constants]
    if different := set(own) ^ set(others):
        raise InputError(
            Message(
                '"{path}" has other columns than "{first}". Only one of them has: {names}. '
                "Move it out of the folder, or give all files the same columns.",
                path=piece.path,
                first=first.path.name,
                names=some(name for name in own + others if name in different),
            )
        )


def _head(pieces: list[Piece]) -> Cells:
    batches: list[Cells] = []
    rows = 0
    for piece in pieces:
        with naming(piece.path):
            for cells in piece.start(HEAD_ROWS).batches():
                batches.append(cells)
                rows += len(cells.lines)
                if rows >= HEAD_ROWS or rows * len(cells.names) >= BATCH_CELLS:
                    return stacked(batches)
    if not batches:
        raise InputError(Message("The table has no rows."))
    return stacked(batches)
