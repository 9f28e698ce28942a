"""From bytes to UTF-8 text. chardet names the encoding."""

from __future__ import annotations

import codecs
import mmap
import re

import chardet
import numpy as np

from riata.errors import InputError
from riata.language import Message

Bytes = bytes | mmap.mmap
# Offered every encoding it knows, chardet takes a lone ° or € in a table of numbers for Urdu or Hebrew.
# Even Big5, Shift JIS or Windows-1251 alone makes it misread names such as "°F" and "µg" in Windows-1252.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp1252")
_NAMES = {"gb18030": "GBK (GB18030)", "cp1252": "Windows-1252", "utf-8-sig": "UTF-8", "ascii": "UTF-8"}
_WINDOW = 1 << 16


def to_utf8(data: Bytes, encoding: str | None) -> tuple[Bytes, str]:
    """The text in UTF-8 without a byte order mark, and the name of the encoding that it had."""
    encoding = encoding or find_encoding(data)
    if encoding_name(encoding) != "UTF-8":
        data = decoded(data[:], encoding).encode()
    return data[3:] if data[:3] == codecs.BOM_UTF8 else data, encoding_name(encoding)


def find_encoding(data: Bytes) -> str:
    encoding = chardet.detect(_sample(data), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(Message("The file is not a table that riata reads: text, Excel, Parquet, SPSS or Stata."))
    return encoding


def _sample(data: Bytes) -> bytes:
    """The first words beyond ASCII. Only they tell encodings apart, and among many numbers chardet overlooks them."""
    codes = np.frombuffer(data, np.uint8)
    start = next((at for at in range(0, len(data), _WINDOW) if codes[at : at + _WINDOW].max() > 127), 0)
    window = data[start : start + 2 * _WINDOW]
    if window.isascii() or b"\0" in window:  # UTF-16 and binary files have no words to cut out
        return window
    return b" ".join(word for word in re.split(rb"[\s,;]+", window) if not word.isascii())


def encoding_name(encoding: str) -> str:
    codec = codecs.lookup(encoding).name
    return _NAMES.get(codec, codec.upper())


def decoded(data: bytes, encoding: str = "utf-8", first_line: int = 1) -> str:
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
        raise wrong_encoding(first_line + len(re.findall(r"\r\n?|\n", before)), encoding) from None


def wrong_encoding(line: int, encoding: str) -> InputError:
    return InputError(
        Message(
            "Line {line} is not {encoding} text. Name the encoding with --encoding, or save the file as UTF-8.",
            line=line,
            encoding=encoding_name(encoding),
        )
    )
