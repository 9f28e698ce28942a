"""Where the table lies among the first rows of a text file or a sheet: title, header, units, data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from riata.errors import InputError
from riata.language import Message
from riata.tables.formats.header import (
    COMMENT_MARKS,
    HEADER_ROWS,
    REMARK,
    Body,
    Row,
    is_dashes,
    is_word,
    repeats_under_groups,
    spans,
)
from riata.tables.literals.missing import is_blank
from riata.tables.names import name_key
from riata.tables.options import ReadOptions

HEAD_ROWS = 200


class NoRows(InputError):
    """A file has only names. In a folder, that is no fault."""


@dataclass
class Layout:
    """`names` are as written, or None without a header. `headings` are the first cells of the header's rows."""

    names: list[str] | None
    first_line: int
    notes: list[Message] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)  # by name, from a row under the names


def find_layout(head: Sequence[Row], options: ReadOptions, expected: Collection[str] = ()) -> Layout:
    """`expected` are names that the table should have."""
    header = options.header
    rows = [row for row in head if row.filled]
    if not rows:
        raise InputError(Message("The file is empty."))
    # Of a preamble of comments, only the last can be the header.
    comments = next((i for i, row in enumerate(rows) if not row.cells[0].startswith(COMMENT_MARKS)), 0)
    skipped = 0 if header else max(0, comments - 1)
    rows = rows[skipped:]
    body = Body([row for row in rows if row.line >= (header or 0)] or rows)
    if header:
        start = next((index for index, row in enumerate(rows) if row.line == header), None)
        if start is None:
            raise InputError(Message("--header names line {line}, which is empty or past the end.", line=header))
        named = True
    elif options.transpose:  # its first row is a variable like any other
        start, named = next((index for index, row in enumerate(rows) if 2 * row.filled > body.filled), 0), True
    elif header is None and (start := _row_with(expected, rows)) is not None:
        named = True
    else:
        start = next((index for index, row in enumerate(rows) if not body.is_title(row)), 0)
        if header is None:
            start = body.best_header(start)
        named = header is None and body.is_header(start)
        if header is None and start and not named and _is_short_header(rows[start - 1], rows[start]):
            start, named = start - 1, True

    notes = []
    if start or skipped:
        notes.append(Message("The table starts at line {line}; what is above it was skipped.", line=rows[start].line))
    if not named:
        notes.append(Message("The table has no header, so its columns are named by position (see --header)."))
        return Layout(None, rows[start].line, notes)

    names, end = list(rows[start].cells), start + 1
    # NumPy writes its header as a comment, `# a,b`, whereas `# visits` among names with spaces is a name.
    if names[0] == "#" and len(names) > body.width:
        del names[0]
    elif not any(" " in name for name in (names[0][2:], *names[1:])):
        names[0] = names[0].removeprefix("# ")
    if not options.transpose:
        while end < min(len(rows) - 1, start + HEADER_ROWS) and body.continues_header(names, rows[end]):
            names = _joined(names, rows[end])
            notes.append(Message("Line {line} was read as part of the header, such as units.", line=rows[end].line))
            end += 1
            if is_dashes(rows[end - 1]):
                break
        for above, row in reversed(list(pairwise(rows[max(0, start - 3) : start + 1]))):
            if row.line > above.line + 1:
                break
            names = _qualified(names, above)
    units = {
        name: unit.strip("()[]（）") if unit[0] in "([（" else unit
        for row in filter(body.is_units, rows[start + 1 : end])
        for name, unit in zip(names, row.cells, strict=False)
        if unit.strip("-") and not name.endswith(f" {unit}")
    }
    below = [row for row in head if row.line > rows[end - 1].line]
    if not any(row.cells for row in below):
        raise NoRows(Message("The table has a header but no rows."))
    return Layout(names, below[0].line, notes, [row.cells[0] for row in rows[:end]], units)


def is_content(text: str) -> bool:
    """Whether a line counts towards the head of a file, as blank lines and comments do not."""
    return bool(text.strip()) and not text.startswith(COMMENT_MARKS)


def _is_short_header(row: Row, below: Row) -> bool:
    """Several words right above the data are names, however few, and no title."""
    words = all(map(is_word, filter(None, row.cells))) and not REMARK.match(row.cells[0])
    return words and row.filled > 1 and below.line == row.line + 1


def _row_with(expected: Collection[str], rows: Sequence[Row]) -> int | None:
    if not expected:
        return None
    keys = set(map(name_key, expected))
    return next((i for i, row in enumerate(rows[:30]) if keys <= set(map(name_key, row.cells))), None)


def _is_name(cell: str) -> bool:
    """Under a question, "Unknown" is the name of an answer."""
    return is_word(cell) or (len(cell) > 3 and is_blank(cell) and cell[0].isalpha())


def _joined(upper: list[str], lower: Row) -> list[str]:
    """A name that spans several columns is shared out among the names below it. Units are dropped."""
    width = max(len(upper), lower.extent)
    names, numbered = [*upper, *[""] * width][:width], repeats_under_groups(upper, lower)
    if all(upper[1:]) and 2 * len(set(lower.cells)) <= lower.filled:
        return names  # a row of classes, in a table on its side
    for group, columns in spans(upper, width):
        below = {index: own for index in columns if _is_name(own := lower.cell(index)) or (numbered and own)}
        is_shared = len(set(below.values())) > 1
        for index, own in below.items():
            if own != group and (is_shared or not names[index]):
                names[index] = f"{group} {own}".strip()
    return names


def _qualified(names: list[str], above: Row) -> list[str]:
    """Repeated names get those of the groups above them, if that tells them apart."""
    counts = Counter(names)
    groups = [group for group, columns in spans(above.cells, len(names)) for _ in columns]
    qualified = [
        f"{group} {name}".strip() if name and counts[name] > 1 else name or above.cell(index)
        for index, (group, name) in enumerate(zip(groups, names, strict=True))
    ]
    tells_apart = len({new for new, old in zip(qualified, names, strict=True) if old}) > len(set(names) - {""})
    fills_gaps = "" in names and above.filled > 1 and len(above.cells) == len(names)
    return qualified if tells_apart or (fills_gaps and len(set(qualified)) == len(names)) else names
