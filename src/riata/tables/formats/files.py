"""From a path or a frame to cells: unpack the file and hand it to the reader of its format."""

from __future__ import annotations

import gzip
import mmap
import os
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.cells import Cells
from riata.tables.formats.decoding import Bytes
from riata.tables.formats.text import read_text
from riata.tables.formats.typed import read_frame, read_labelled, read_parquet
from riata.tables.formats.workbook import read_workbook
from riata.tables.options import ReadOptions

# The first bytes decide, as exports often carry the wrong extension.
_SIGNATURES = {
    b"PK\x03\x04": "Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"PAR1\x15": "Parquet",
    b"$FL2": "SPSS",
    b"$FL3": "SPSS",
    b"<stata_dta>": "Stata",
}
_BLOCK = 1 << 20


def read_cells(source: Any, options: ReadOptions, expected: Collection[str] = (), every_row: bool = False) -> Cells:
    """The cells of a file or a frame. `expected` names help to find the header; `every_row` keeps empty rows."""
    if isinstance(source, str | os.PathLike):
        cells = _read_file(Path(source).expanduser(), options, expected, every_row)
    else:
        cells = read_frame(source)
    if not len(cells.lines):
        raise InputError(Message("The table has no rows."))
    return cells


def _read_file(path: Path, options: ReadOptions, expected: Collection[str], every_row: bool) -> Cells:
    data = _contents(path)
    format = format_of(path, data)
    if options.sheet is not None and format != "Excel":
        raise InputError(Message('"{path}" is not a workbook, so --sheet does not apply.', path=path))
    if format is None:
        return read_text(data, options, expected, every_row)
    try:
        if format == "Excel":
            return read_workbook(data[:], options, expected, every_row)
        return read_parquet(data) if format == "Parquet" else read_labelled(data[:], format, options.encoding)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file, and lets others through
        raise damaged(path, format) from error


def format_of(path: Path, head: Bytes) -> str | None:
    """None is text."""
    format = next((name for mark, name in _SIGNATURES.items() if head[: len(mark)] == mark), None)
    return format or ("Stata" if path.suffix.lower() == ".dta" else None)  # before Stata 13 there was no signature


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file as a stream of bytes, unpacked if it is gzipped."""
    try:
        with path.open("rb") as stream:
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
    except FileNotFoundError:
        raise _not_found(path) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise damaged(path, "gzip") from None
    except OSError as error:
        raise InputError(Message('"{path}" cannot be opened: {reason}.', path=path, reason=error.strerror)) from None


def _contents(path: Path) -> Bytes:
    with opened(path) as stream:
        if not isinstance(stream, gzip.GzipFile) and (size := path.stat().st_size):
            limits.check_bytes(size)
            data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) if size > 16 * _BLOCK else stream.read()
        else:
            data = _unpacked(stream)
    if not data:
        raise InputError(Message("The file is empty."))
    return data


def _unpacked(stream: Any) -> bytes:
    """All of a stream of unknown length. A long one is measured first, so that a refusal costs no memory."""
    blocks, size = [], 0
    while block := stream.read(_BLOCK):
        size += len(block)
        limits.check_bytes(size)
        if size <= 128 * _BLOCK or not isinstance(stream, gzip.GzipFile):
            blocks.append(block)
    if size == sum(map(len, blocks)):
        return b"".join(blocks)
    stream.seek(0)
    return stream.read(size)


def _not_found(path: Path) -> InputError:
    beside = [entry.name for entry in path.parent.glob("*")]
    if nearest := get_close_matches(path.name, beside, n=3, cutoff=0.7):
        return InputError(Message('There is no file "{path}". Nearest names: {names}.', path=path, names=nearest))
    return InputError(Message('There is no file "{path}".', path=path))


def damaged(path: Path, format: str) -> InputError:
    return InputError(
        Message(
            '"{path}" cannot be read as {format}: it is cut short, damaged, locked with a password or of another '
            "kind. Save it again, for example as CSV.",
            path=path,
            format=format,
        )
    )
