"""A text file as lines and as records, one at a time. chardet names the encoding."""

from __future__ import annotations

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from functools import partial

import chardet

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.formats.files import File

# Offered every encoding it knows, chardet takes a lone ° or € in a table of numbers for Urdu or Hebrew. Offered
# Windows-1252, it prefers that for Chinese names above English labels. So that is for text which fits none of these.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030")
_NAMES = {"gb18030": "GBK (GB18030)", "cp1252": "Windows-1252", "utf-8-sig": "UTF-8", "ascii": "UTF-8"}
# chardet looks no further for GBK. Shown more, it would leave later Chinese to Windows-1252, where now it is refused.
_EVIDENCE = 1 << 18
_LONGEST_LINE = 50 * limits.COLUMNS


def find_encoding(file: File) -> str:
    found = chardet.detect(
        file.head(_EVIDENCE + 4), max_bytes=_EVIDENCE, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    if found["encoding"] is None and found["confidence"]:  # sure that it is no text
        raise InputError(Message("The file is not a table that riata reads: text, Excel, Parquet, SPSS, Stata or SAS."))
    return found["encoding"] or "cp1252"


def encoding_name(encoding: str) -> str:
    codec = codecs.lookup(encoding).name
    return _NAMES.get(codec, codec.upper())


def lines_of(file: File, encoding: str, errors: str = "strict") -> Iterator[str]:
    """The lines with their line ends."""
    codec = "utf-8-sig" if encoding_name(encoding) == "UTF-8" else encoding
    with file.open() as stream:
        text = io.TextIOWrapper(stream, codec, errors, newline="")
        try:
            for line in iter(partial(text.readline, _LONGEST_LINE), ""):
                if len(line) == _LONGEST_LINE:
                    limits.check_columns(limits.COLUMNS + 1)
                yield line
        except UnicodeError:
            again = lines_of(file, encoding, "replace") if errors == "strict" else iter(())
            raise InputError(
                Message(
                    "Line {line} is not {encoding} text. Name the encoding with --encoding, or save the file as UTF-8.",
                    line=next((number for number, line in enumerate(again, 1) if "\ufffd" in line), 1),
                    encoding=encoding_name(encoding),
                )
            ) from None


def records(
    lines: Iterable[str], separator: str, first_line: int = 1, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells. If `strict`, the quotes around line breaks must be sound."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
    own: list[str] = []

    def remembered() -> Iterator[str]:
        for text in lines:
            own.append(text.replace("\t", " ").strip() + "\n" if separator == " " else text)
            yield own[-1]

    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in parse(remembered()):
            if strict and (len(own) > 1 or own[0].count('"') % 2):
                list(parse(own, strict=True))
            yield line, cells
            line += len(own)
            own.clear()
    except csv.Error:
        raise InputError(
            Message("Line {line} opens a quote that is not closed. The file may be cut short or damaged.", line=line)
        ) from None
