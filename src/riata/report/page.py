"""A page under construction: its HTML, and the figures and tables that are saved beside it."""

from __future__ import annotations

import math
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

import riata
from riata.evaluation import formatting
from riata.evaluation.intervals import Estimate
from riata.language import Message, current_language, tr
from riata.plots.saving import has_fonts_for, inline_svg, to_png, to_svg
from riata.report.names import paragraph
from riata.report.spreadsheet import csv_bytes, write_batches, write_csv
from riata.runtime.processes import ahead
from riata.runtime.threads import parallel_map

_NO_FONT = Message(
    "Some figures are saved only as SVG, because the computer that made them has no font for some of their characters. "
    "An SVG uses the fonts of the computer that opens it, in a browser, Word or Inkscape. To get PNG files too, "
    "install a font such as Noto Sans CJK and run riata again."
)
TALL = 16  # a table of more rows scrolls, and can be searched
_NUMERAL = re.compile(r"[<>−]? ?[\d,.]+(e−?\d+)?")


@dataclass(frozen=True)
class Cell:
    """A table cell that shows `text` on the page and holds `value` in the CSV file.

    `bar` is the share of the cell to shade, and `tone` is "strong", "muted", "good" or "warning". A row whose first
    cell is empty, or starts with an em space, stays with the row above when the table is sorted or searched.
    """

    value: object
    text: str
    detail: str = ""  # a second, smaller line
    bar: float | None = None
    tone: str = ""

    @property
    def numeric(self) -> bool:
        return isinstance(self.value, int | float | np.number | Estimate)

    @property
    def order(self) -> str:
        """The number that it sorts by, as JavaScript reads one; empty if it has none."""
        value: Any = self.value.estimate if isinstance(self.value, Estimate) else self.value
        return f"{value:.7g}".replace("inf", "Infinity") if self.numeric and not math.isnan(value) else ""


@dataclass(frozen=True)
class Table:
    """As the page shows it: the first `rows` of `total`, without its empty columns."""

    header: list[str]
    rows: list[list[Cell]]
    total: int
    caption: str
    note: str


def cell(value: object) -> Cell:
    """The usual way to show a number, an estimate with its interval, a truth value or a text."""
    if isinstance(value, Cell):
        return value
    if isinstance(value, Estimate):
        return Cell(value, formatting.alike(value)[0], formatting.interval(value))
    if isinstance(value, bool | np.bool_):
        answer = tr("Yes") if value else tr("No")
        return Cell(answer, answer)
    if isinstance(value, int | np.integer):
        return Cell(value, formatting.fixed(int(value), 0))
    if value is None or isinstance(value, float | np.floating):
        return Cell(value, formatting.number(None if value is None else float(value)))
    return Cell(str(value), str(value))


def _sentence(text: str) -> str:
    stop = "。" if current_language() == "zh" else "."
    return text if text.endswith(stop) else text + stop


def _numbered(html: Markup) -> Markup:
    """With its figures and its tables counted in the order in which they stand."""
    counts = Counter[str]()

    def count(label: re.Match[str]) -> str:
        counts[label[0]] += 1
        return f"{label[0]}{counts[label[0]]} "

    return Markup(re.sub(r'<span class="counted">[^<]*', count, html))


def _sections(html: Markup) -> list[tuple[str, str, Markup]]:
    """The id of each, whether it is folded, and its title."""
    found = re.findall(r'<section id="([^"]+)"( class="folded")?>.*?<h2>(.*?)</h2>', html)
    return [(anchor, folded, Markup(title)) for anchor, folded, title in found]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("riata.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tr=tr, language=current_language, version=riata.__version__)
    environment.filters.update(
        number=formatting.number,
        fixed=formatting.fixed,
        percent=formatting.percent,
        p_value=formatting.p_value,
        interval=formatting.interval,
        paragraph=paragraph,
        sentence=_sentence,
        numbered=_numbered,
        sections=_sections,
    )
    return environment


class Page:
    """Collects figures and tables while a page is rendered in the current language.

    A `name` is the stem of a file in `figures/` or `tables/`, so it is never a user's text. Templates get the page
    as `page`. Another kind of document takes what a page has shown from `shown` and `figures`.
    """

    def __init__(self) -> None:
        self.figures: dict[str, tuple[Figure, str]] = {}
        self._pngs: dict[str, Callable[[], bytes]] = {}
        self.tables: dict[str, tuple[Sequence[object], Sequence[Sequence[object]]]] = {}
        self.long_tables: dict[str, tuple[Sequence[object], Sequence[np.ndarray]]] = {}  # by column, and never shown
        self.shown: dict[str, Table] = {}  # by name, or else by caption

    def render(self, template: str, /, **context: Any) -> Markup:
        """A whole page if `template` extends base.html, or else a part to put in one."""
        return Markup(_environment().get_template(template).render(page=self, **context))

    def figure(self, name: str, figure: Figure, caption: str, note: str = "") -> Markup:
        """The figure as inline SVG, with a numbered `caption` and a `note` on how to read it."""
        svg = to_svg(figure)
        self.figures[name] = figure, svg
        if has_fonts_for(svg):
            self._pngs[name] = ahead(to_png, figure)
        drawing = Markup(inline_svg(svg, name, caption))
        return self.render(
            "figure.html", name=name, svg=drawing, width=figure.get_figwidth(), caption=caption, note=note
        )

    def table(
        self,
        name: str | None,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        caption: str = "",
        note: str = "",
        limit: int = 100,
    ) -> Markup:
        """The first `limit` rows as HTML. All of them go to `tables/<name>.csv`, unless `name` is None."""
        rows = list(rows)
        if name:
            self.sheet(name, header, rows)
        shown = [[cell(value) for value in row] for row in rows[:limit]]
        # A column with nothing in it stays in the file, and leaves the page.
        filled = [
            i
            for i in range(len(header))
            if not shown or any(row[i].text not in ("", formatting.MISSING) for row in shown)
        ]
        table = self.shown[name or caption] = Table(
            [header[i] for i in filled], [[row[i] for i in filled] for row in shown], len(rows), caption, note
        )
        # The page carries its own copy, as it is often sent without its folder.
        columns, values = self.tables[name] if name else _flat(header, ([*map(_as_read, row)] for row in shown))
        return self.render(
            "table.html",
            name=name,
            table=table,
            tall=len(shown) > TALL,
            numeric=[any(row[index].numeric for row in shown) for index in filled],
            file=f"{name or 'table'}{f'-first-{limit}' * (len(rows) > limit)}.csv",
            csv=b64encode(csv_bytes(columns, values[:limit])).decode(),
        )

    def sheet(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """A table for `tables/<name>.csv` only."""
        self.tables[name] = _flat(header, rows)

    def save(self, folder: Path, html: str) -> None:
        """Write report.html, figures/ and tables/ into `folder`.

        Each figure is an SVG, and also a PNG unless this machine lacks a font for its text.
        """
        for part in ("figures", "tables"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")
        for name, (header, rows) in self.tables.items():
            write_csv(folder / "tables" / f"{name}.csv", header, rows)
        slow = [
            partial(write_batches, folder / "tables" / f"{name}.csv", header, [columns])
            for name, (header, columns) in self.long_tables.items()
        ]
        for name, (_, svg) in self.figures.items():
            (folder / "figures" / f"{name}.svg").write_text(svg, encoding="utf-8")
        if len(self._pngs) < len(self.figures):
            (folder / "figures" / "README.txt").write_text(f"{_NO_FONT}\n", encoding="utf-8-sig")

        def write_png(name: str) -> None:
            (folder / "figures" / f"{name}.png").write_bytes(self._pngs[name]())

        # Workers began with the first figures.
        parallel_map(lambda write: write(), [*slow, *(partial(write_png, name) for name in reversed(self._pngs))])


def _flat(header: Sequence[str], rows: Iterable[Sequence[object]]) -> tuple[Sequence[str], list[list[object]]]:
    """The cells' values. A column of estimates becomes three columns."""
    values = [[_plain(value) for value in row] for row in rows]
    wide = {index for row in values for index, value in enumerate(row) if isinstance(value, Estimate)}
    if wide:
        header = [part for index, title in enumerate(header) for part in _titles(title, index in wide)]
        values = [[part for index, value in enumerate(row) for part in _parts(value, index in wide)] for row in values]
    return header, values


def _as_read(shown: Cell) -> object:
    """For a table with no file, whose cells may say more than their values, as "12 ± 3" does."""
    if isinstance(shown.value, Estimate) or (shown.numeric and not shown.detail and _NUMERAL.fullmatch(shown.text)):
        return shown.value
    return f"{shown.text} ({shown.detail})" if shown.detail else shown.text


def _plain(value: object) -> object:
    return cell(value).value if isinstance(value, Cell | bool | np.bool_) else value


def _titles(title: str, estimate: bool) -> list[str]:
    if not estimate:
        return [title]
    return [title, tr("{name} (lower limit)", name=title), tr("{name} (upper limit)", name=title)]


def _parts(value: object, estimate: bool) -> list[object]:
    if isinstance(value, Estimate):
        return [value.estimate, value.low, value.high]
    return [value, None, None] if estimate else [value]
