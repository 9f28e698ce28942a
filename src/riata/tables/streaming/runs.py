"""Cutting a stream of text into runs of whole records, in UTF-8."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from riata.tables.formats.decoding import encoding_name, find_encoding, wrong_encoding

# A quote that is still open after so many blocks was never meant to be closed, and the parser will say so.
_LONGEST_QUOTE = 4
_IN_CACHE = 1 << 19


class Utf8Blocks:
    """The blocks of a stream, recoded if need be. Unless given, `encoding` is None for as long as all is ASCII."""

    def __init__(self, stream: BinaryIO, encoding: str | None, size: int) -> None:
        self.stream, self.encoding, self.size = stream, encoding, size

    @property
    def name(self) -> str:
        return encoding_name(self.encoding or "utf-8")

    def __iter__(self) -> Iterator[bytes]:
        decoder, line = None, 0
        while block := self.stream.read(self.size):
            if self.encoding is None and (not block.isascii() or b"\0" in block[:1024]):
                self.encoding = find_encoding(block)
            if self.encoding and self.name != "UTF-8":
                if decoder is None:
                    decoder, line = codecs.getincrementaldecoder(self.encoding)(), 1 + self._lines_before(block)
                try:
                    block = decoder.decode(block).encode()
                except UnicodeError as error:
                    raise wrong_encoding(line + block.count(b"\n", 0, getattr(error, "start", 0)), self.name) from None
                line += count_lines(block)
            yield block

    def _lines_before(self, block: bytes) -> int:
        """They were ASCII. Only a stream that is recoded needs their number."""
        end = self.stream.tell()
        self.stream.seek(0)
        count = sum(count_lines(self.stream.read(self.size)) for _ in range((end - len(block)) // self.size))
        self.stream.seek(end)
        return count


def count_lines(text: bytes) -> int:
    codes = np.frombuffer(text, np.uint8)
    count = sum(np.count_nonzero(codes[at : at + _IN_CACHE] == ord("\n")) for at in range(0, len(text), _IN_CACHE))
    if b"\r" in text:
        count += np.count_nonzero((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))) + text.endswith(b"\r")
    return int(count)


def runs_of(blocks: Iterable[bytes], separator: str, skip: int) -> Iterator[tuple[bytes, bool]]:
    """The text after its first `skip` bytes in runs of about a block, and whether each is the last.

    A short last block joins the one before, so that a footer has rows above it.
    """
    held = b""
    for block in blocks:
        block, skip = block[skip:], max(0, skip - len(block))
        if 4 * len(block) > len(held) or len(block) > 1 << 16:
            end = _end_of_records(held, separator, len(held) > _LONGEST_QUOTE * max(len(block), 1 << 20))
            if end:
                yield held[:end], False
                held = held[end:]
        held += block
    if held.strip(b"\r\n"):
        yield held, True


def _end_of_records(text: bytes, separator: str, anywhere: bool) -> int:
    """Where the last whole record ends. Blank lines go with the record after them, and a CR stays with its LF."""
    limit = len(text) - 1
    while (end := _line_end(text, limit)) and not anywhere and text.find(b'"', 0, end) >= 0:
        quotes = np.frombuffer(text, np.uint8, end) == ord('"')
        if not np.count_nonzero(quotes) % 2 and not np.count_nonzero(quotes[_line_end(text, end - 2) :]) % 2:
            break
        # A quote opens only at the start of a cell; elsewhere it is a mark, as in 5'10".
        inside = rb"[^%s\r\n ]" % re.escape(separator.encode())
        closed = re.compile(rb'(?:[^"]++|(?<=%s)"|"(?:[^"]++|"")*+")*+' % inside).match(text, 0, end)
        if closed is None or closed.end() == end:
            break
        limit = closed.end()
    return end


def _line_end(text: bytes, limit: int) -> int:
    """The end of the last line that is not blank and that has a line break before `limit`; 0 if there is none."""
    end = text.rfind(b"\n", 0, max(limit, 0))
    end = max(end, text.rfind(b"\r", max(end, 0), max(limit, 0)))
    while end > 0 and text[end - 1] in b"\r\n":
        end -= 1
    return end + 1 + text.startswith(b"\r\n", end) if end > 0 else 0
