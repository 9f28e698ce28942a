"""A paper under construction, in no file format.

Text holds no markup, so a user's words cannot pass for any. Tables and figures are numbered and placed as they are
first cited, and the checklist is filled from what the paragraphs say they cover.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from riata.language import tr

_GAP = re.compile(r"(?<=^[<>]) (?=\d)")  # as in "< 0.001"


@dataclass(eq=False)
class Exhibit:
    caption: str
    note: str = ""
    supplementary: bool = field(default=False, kw_only=True)
    number: int = field(default=0, kw_only=True)  # 0 until it is cited

    @property
    def word(self) -> str:
        raise NotImplementedError

    @property
    def prefix(self) -> str:
        """What stands before its number."""
        return f"{self.word}\N{NO-BREAK SPACE}{'S' * self.supplementary}"


@dataclass(eq=False, kw_only=True)
class Figure(Exhibit):
    names: list[str]  # of the files in figures/ that stand side by side

    @property
    def word(self) -> str:
        return tr("Figure")


@dataclass(eq=False, kw_only=True)
class Table(Exhibit):
    """A first cell that starts with an em space is indented."""

    header: list[str]
    rows: list[list[str]]
    bold: int | None = None  # a row
    prose: bool = False  # whether its cells are sentences

    def __post_init__(self) -> None:
        self.rows = [[row[0], *(_GAP.sub("\N{NO-BREAK SPACE}", cell) for cell in row[1:])] for row in self.rows]

    @property
    def word(self) -> str:
        return tr("Table")


@dataclass(frozen=True)
class Prompt:
    """What only the author can supply, with its item of the checklist if it has one."""

    text: str
    item: str = ""


@dataclass(frozen=True)
class Cited:
    sentence: str
    exhibits: tuple[Exhibit, ...]


@dataclass(frozen=True)
class Lead:
    """The bold words that open a paragraph."""

    text: str


Part = str | Prompt | Cited | Lead


@dataclass(frozen=True)
class Paragraph:
    parts: list[Part]
    style: str
    new_page: bool = False


def cite(sentence: str, *exhibits: Exhibit | None) -> Part:
    """The sentence, with those of the exhibits that exist named at its end."""
    present = tuple(filter(None, exhibits))
    return Cited(sentence, present) if present else sentence


class Draft:
    """`reword` is applied to all but the prompts."""

    def __init__(self, reword: Callable[[str], str] = str) -> None:
        self.blocks: list[Paragraph | Exhibit] = []
        self.supplement: list[Exhibit] = []
        self.places: defaultdict[str, dict[str, None]] = defaultdict(dict)  # the headings over each item
        self.prompts: defaultdict[str, list[str]] = defaultdict(list)  # by item
        self._reword, self._counts, self._heading = reword, Counter[str](), tr("Title")

    def heading(self, text: str, level: int = 2, new_page: bool = False) -> None:
        self._heading = text
        self.blocks.append(Paragraph([text], f"Heading {level}", new_page))

    def write(self, *parts: Part | Iterable[Part], covers: str = "", style: str = "Body Text") -> None:
        """A paragraph, unless it is empty. `covers` lists the items of the checklist that its sentences answer."""
        flat = [self._worded(one) for part in parts for one in ([part] if isinstance(part, Part) else part) if one]
        if not flat:
            return
        self.blocks.append(Paragraph(flat, style))
        for item in covers.split():
            self.places[item][self._heading] = None
        for part in flat:
            if isinstance(part, Prompt) and part.item:
                self.places[part.item][self._heading] = None
                self.prompts[part.item].append(part.text)
            for exhibit in part.exhibits if isinstance(part, Cited) else ():
                self._place(exhibit)

    def quote(self, text: str, style: str) -> None:
        """A paragraph that is not reworded."""
        self.blocks.append(Paragraph([text], style))

    def text(self) -> Iterator[str]:
        """All that could cite a paper."""
        for block in [*self.blocks, *self.supplement]:
            if isinstance(block, Exhibit):
                yield block.note
            else:
                yield from (part.sentence for part in block.parts if isinstance(part, Cited))
                yield from (part for part in block.parts if isinstance(part, str))

    def _worded(self, part: Part) -> Part:
        if isinstance(part, Cited):
            return replace(part, sentence=self._reword(part.sentence))
        return self._reword(part) if isinstance(part, str) else part

    def _place(self, exhibit: Exhibit) -> None:
        if exhibit.number:
            return
        self._counts[exhibit.prefix] += 1
        exhibit.number = self._counts[exhibit.prefix]
        exhibit.caption, exhibit.note = self._reword(exhibit.caption), self._reword(exhibit.note)
        if isinstance(exhibit, Table):
            exhibit.header = list(map(self._reword, exhibit.header))
        (self.supplement if exhibit.supplementary else self.blocks).append(exhibit)
