"""A file's bytes, unpacked if it is gzipped, and the errors that name a file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

import pyarrow as pa

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits

BLOCK = 1 << 20
_GZIP = b"\x1f\x8b"
# The first bytes decide, as exports often carry the wrong extension.
_SIGNATURES = {
    b"PK\x03\x04": "Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"PAR1\x15": "Parquet",
    b"$FL2": "SPSS",
    b"$FL3": "SPSS",
    b"<stata_dta>": "Stata",
    bytes(12) + b"\xc2\xea\x81\x60": "SAS",
    b"HEADER RECORD*******LIB": "SAS transport",
}
_SUFFIXES = {".dta": "Stata"}  # before Stata 13 there was no signature
_NUMBER = rb"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_TEXT_FORMATS = {
    "ARFF": re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%.*+)*+@relation\s", re.IGNORECASE),
    "libsvm": re.compile(
        rb"(?:\s|#.*+|%b ?\r?\n)*+%b(?: qid:\d+)?(?:[ \t]+\d+:%b){1,3}\s" % (_NUMBER, _NUMBER, _NUMBER)
    ),
}
# Such a folder keeps the files of rows that were deleted or overwritten. Only its log tells which are current.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


@dataclass(frozen=True)
class File:
    """`content` holds what came through a pipe, which can be read only once.

    Arrow owns every buffer and stream here. If one of its threads let go of a Python object while the interpreter
    shut down, the process would abort.
    """

    path: Path
    packed: bool = False
    content: pa.Buffer | None = None

    @classmethod
    def at(cls, path: Path) -> File:
        if path.is_dir():
            refuse_versioned(path)
        try:
            with path.open("rb") as stream:
                packed = stream.peek(2)[:2] == _GZIP
                if path.is_file():
                    return cls(path, packed)
                content = pa.BufferOutputStream()
                while block := stream.read(BLOCK):
                    content.write(block)
                    limits.check_bytes(content.tell())
                return cls(path, packed, content.getvalue())
        except FileNotFoundError:
            raise _not_found(path) from None
        except OSError as error:
            raise _cannot_open(path, error) from None

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        try:
            yield pa.input_stream(self.content or self.path, compression="gzip" if self.packed else None)
        except FileNotFoundError:
            raise _not_found(self.path) from None
        except OSError as error:
            raise damaged(self.path, "gzip") if self.packed else _cannot_open(self.path, error) from None

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while block := stream.read(BLOCK):
                yield block

    def format(self) -> str | None:
        """None is text."""
        head = self.head(1 << 16)
        if not head:
            raise InputError(Message("The file is empty."))
        signed = (name for mark, name in _SIGNATURES.items() if head.startswith(mark))
        worded = (name for name, start in _TEXT_FORMATS.items() if start.match(head))
        return next(chain(signed, worded), _SUFFIXES.get(self.path.suffix.lower()))

    def loaded(self) -> File:
        """The same, unpacked in memory. A gzipped file is measured first, so that a refusal costs no memory."""
        size = 0 if self.packed else len(self.content) if self.content else self.path.stat().st_size
        for block in self.blocks() if self.packed else ():
            size += len(block)
            limits.check_bytes(size)
        limits.check_bytes(size)
        if size > 16 * BLOCK and not (self.packed or self.content):
            return File(self.path, content=pa.memory_map(str(self.path)).read_buffer())
        with self.open() as stream:
            return File(self.path, content=stream.read_buffer(size))


def refuse_versioned(folder: Path) -> None:
    for log, format in _LOGS.items():
        if any(folder.glob(log)):
            raise InputError(
                Message(
                    '"{path}" is a {format} table, whose files also hold deleted and overwritten rows. '
                    "Export its current rows as Parquet or CSV.",
                    path=folder,
                    format=format,
                )
            )


def _not_found(path: Path) -> InputError:
    beside = [entry.name for entry in path.parent.glob("*")]
    if nearest := get_close_matches(path.name, beside, n=3, cutoff=0.7):
        return InputError(Message('There is no file "{path}". Nearest names: {names}.', path=path, names=nearest))
    return InputError(Message('There is no file "{path}".', path=path))


def _cannot_open(path: Path, error: OSError) -> InputError:
    return InputError(Message('"{path}" cannot be opened: {reason}.', path=path, reason=error.strerror or error))


def damaged(path: Path, format: str) -> InputError:
    return InputError(
        Message(
            '"{path}" cannot be read as {format}: it is cut short, damaged, locked with a password or of another '
            "kind. Save it again, for example as CSV.",
            path=path,
            format=format,
        )
    )


@contextmanager
def reading_as(path: Path, format: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file, and lets others through
        if "checksum" in str(error):
            raise InputError(
                Message('"{path}" is damaged: its data fail their checksum. Copy it again.', path=path)
            ) from error
        raise damaged(path, format) from error


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say in which file a fault lies."""
    try:
        yield
    except InputError as error:
        if "path" in getattr(error.args[0], "values", ()):
            raise
        raise InputError(Message('In "{path}": {fault}', path=path, fault=error.args[0])) from None
