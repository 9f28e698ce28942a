"""A page under construction: its HTML, and the figures and tables that are saved beside it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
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
from riata.plots.saving import has_fonts_for, inline_svg, save_png, to_svg
from riata.report.names import paragraph
from riata.report.spreadsheet import write_csv
from riata.runtime.threads import parallel_map

_NO_FONT = Message(
    "Some figures are saved only as SVG, because the computer that made them has no font for some of their characters. "
    "An SVG uses the fonts of the computer that opens it, in a browser, Word or Inkscape. To get PNG files too, "
    "install a font such as Noto Sans CJK and run riata again."
)


@dataclass(frozen=True)
class Cell:
    """A table cell that shows `text` on the page and holds `value` in the CSV file.

    `bar` is the share of the cell to shade, and `tone` is "strong", "muted", "good" or "warning".
    """

    value: object
    text: str
    detail: str = ""  # a second, smaller line
    bar: float | None = None
    tone: str = ""

    @property
    def numeric(self) -> bool:
        return isinstance(self.value, int | float | np.number | Estimate)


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
    )
    return environment


class Page:
    """Collects figures and tables while a page is rendered in the current language.

    A `name` is the stem of a file in `figures/` or `tables/`, so it is never a user's text. Templates get the page
    as `page`.
    """

    def __init__(self) -> None:
        self.figures: dict[str, tuple[Figure, str]] = {}
        self.tables: dict[str, tuple[Sequence[object], Sequence[Sequence[object]]]] = {}

    def render(self, template: str, /, **context: Any) -> Markup:
        """A whole page if `template` extends base.html, or else a part to put in one."""
        return Markup(_environment().get_template(template).render(page=self, **context))

    def figure(self, name: str, figure: Figure, caption: str, note: str = "") -> Markup:
        """The figure as inline SVG, with a numbered `caption` and a `note` on how to read it."""
        svg = to_svg(figure)
        self.figures[name] = figure, svg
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
        limit: int = 30,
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
        header, shown = [header[i] for i in filled], [[row[i] for i in filled] for row in shown]
        numeric = [any(row[index].numeric for row in shown) for index in range(len(header))]
        return self.render(
            "table.html",
            name=name,
            header=header,
            rows=shown,
            total=len(rows),
            numeric=numeric,
            caption=caption,
            note=note,
        )

    def sheet(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """A table for `tables/<name>.csv` only. A column of estimates becomes three columns."""
        values = [[_plain(value) for value in row] for row in rows]
        wide = {index for row in values for index, value in enumerate(row) if isinstance(value, Estimate)}
        if wide:
            header = [part for index, title in enumerate(header) for part in _titles(title, index in wide)]
            values = [
                [part for index, value in enumerate(row) for part in _parts(value, index in wide)] for row in values
            ]
        self.tables[name] = header, values

    def save(self, folder: Path, html: str) -> None:
        """Write report.html, figures/ and tables/ into `folder`.

        Each figure is an SVG, and also a PNG unless this machine lacks a font for its text.
        """
        for part in ("figures", "tables"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")
        for name, (header, rows) in self.tables.items():
            write_csv(folder / "tables" / f"{name}.csv", header, rows)
        pictures = []
        for name, (figure, svg) in self.figures.items():
            (folder / "figures" / f"{name}.svg").write_text(svg, encoding="utf-8")
            if has_fonts_for(svg):
                pictures.append((figure, folder / "figures" / f"{name}.png"))
            else:
                (folder / "figures" / "README.txt").write_text(f"{_NO_FONT}\n", encoding="utf-8-sig")
        parallel_map(lambda picture: save_png(*picture), pictures)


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
