"""Figures as SVG and PNG.

The SVG keeps text as text, so the viewer's fonts draw it: Chinese needs no font on the machine that made the figure.
"""

from __future__ import annotations

import io
import re
import threading
import warnings
from functools import lru_cache
from html import escape, unescape
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from PIL import Image

from riata.plots.text import CHINESE_FONTS, LATIN_FONTS, drawable, font_families

DPI = 300
_SHEET = 2160, 2400  # pixels, enough for most figures
# Hinting is a third of the drawing, and does not show at this resolution.
_SETTINGS: list[Any] = ["default", {"svg.fonttype": "none", "svg.hashsalt": "riata", "text.hinting": "none"}]
_DRAWING = threading.Lock()
_FONTS = ", ".join(f"'{name}'" for name in (*LATIN_FONTS, *CHINESE_FONTS[:6])) + ", sans-serif"
_TAG = re.compile(r"<[^>]+>")  # Matplotlib escapes angle brackets in text, so this never matches a user's words
_MARKERS = re.compile(r'<use [^>]*?( style="[^"]*")/>\n(?:<use [^>]*?\1/>\n)+')  # a run that can share its style


class Plot(Figure):
    """A figure that shows itself in a notebook, with or without pyplot."""

    def _repr_svg_(self) -> str:
        return to_svg(self)


def to_svg(figure: Figure) -> str:
    """The figure as an SVG document, the same on every run."""
    stream = io.StringIO()
    with matplotlib.style.context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        figure.savefig(stream, format="svg", dpi=DPI, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    svg = stream.getvalue()
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    svg = _tidied(svg)
    # The shared style moves onto the root, where it cannot leak into a page that embeds the figure.
    return svg.replace("<svg ", f'<svg font-family="{_FONTS}" stroke-linejoin="round" ', 1)


def _tidied(svg: str) -> str:
    """Without the groups that only name things, the styles that repeat, and the digits that no printer shows."""
    kept: list[bool] = []  # for each open group

    def tidy(match: re.Match[str]) -> str:
        tag = match[0]
        if re.match("<g[ >]", tag) and not tag.endswith("/>"):
            tag = re.sub(r' id="[^"]*"', "", tag)
            kept.append(tag != "<g>")
            return tag * kept[-1]
        if tag == "</g>":
            return tag * kept.pop()
        if tag.startswith("<text"):
            tag = re.sub(r"font: ([^;\"']*?)([\d.]+px) [^;\"]*", r"font-weight: \1; font-size: \2", tag)
            tag = re.sub(r'font-family: [^;"]*(; )?|font-weight: ; | transform="rotate\(-?0 [^"]*"', "", tag)
        elif tag.startswith("<path"):
            tag = re.sub(r'(?<= d=")[^"]*', lambda path: _shortened(path[0], "id=" in tag), tag)
        elif not tag.startswith("<use"):
            return re.sub(r'^<g id="[^"]*"/>', "", tag)
        return re.sub(r"(\.\d\d)\d+", r"\1", tag).replace(": ", ":").replace("; ", ";")

    svg = re.sub(r"(?<=>)\s*\n\s*(?=<)", "\n", _TAG.sub(tidy, svg))
    return _MARKERS.sub(lambda run: f"<g{run[1]}>\n{run[0].replace(run[1], '')}</g>\n", svg)


def _shortened(path: str, is_marker: bool) -> str:
    """To a tenth of a point, unless it is as small as a marker. A line follows a move or a line unasked."""
    path = " ".join(path.split())
    return path if is_marker else re.sub(r"(\.\d)\d+" + ("" if re.search("[CQ]", path) else "|L "), r"\1", path)


def inline_svg(svg: str, name: str, description: str) -> str:
    """`svg` as an element of a page, with ids that start with `name` and so clash with no other figure's."""
    svg = _TAG.sub(lambda tag: re.sub(r'( id="|url\(#|href="#)', rf"\g<1>{name}-", tag[0]), svg)
    svg = re.sub(r">\s+<(?!/text)", "><", svg)
    return svg.replace("<svg ", f'<svg role="img" aria-label="{escape(description)}" ', 1)


def has_fonts_for(svg: str) -> bool:
    """Whether this machine could draw the text of `svg` into a PNG without empty boxes."""
    return drawable(unescape("".join(re.findall(r">([^<]*)</text>", svg))))


@lru_cache(maxsize=1)
def _renderer(width: int, height: int) -> RendererAgg:
    return RendererAgg(width, height, DPI)


def to_png(figure: Figure) -> bytes:
    """Safe to call from several threads, which take turns to draw and compress side by side.

    All figures are drawn in the corner of one sheet, as each would keep the pixels of its own in memory.
    """
    with _DRAWING, matplotlib.style.context(_SETTINGS):
        font_families()  # in another process than built the figure, Matplotlib may not know them yet
        dpi, figure.dpi = figure.dpi, DPI
        width, height = (int(side) for side in np.round(figure.bbox.size, 6))
        renderer = _renderer(max(width, _SHEET[0]), max(height, _SHEET[1]))
        figure.draw(renderer)
        figure.dpi = dpi
        image = Image.fromarray(np.asarray(renderer.buffer_rgba())[-height:, :width]).convert("RGB")
    stream = io.BytesIO()
    image.save(stream, format="png", dpi=(DPI, DPI), compress_level=2)
    return stream.getvalue()
