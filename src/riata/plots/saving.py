"""Figures as SVG and PNG.

The SVG keeps text as text, so the viewer's fonts draw it: Chinese needs no font on the machine that made the figure.
"""

from __future__ import annotations

import io
import re
import threading
import warnings
from html import escape, unescape
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave

from riata.plots.text import CHINESE_FONTS, LATIN_FONTS, drawable

DPI = 300
_SETTINGS: list[Any] = ["default", {"svg.fonttype": "none", "svg.hashsalt": "riata"}]
_DRAWING = threading.Lock()
_FONTS = ", ".join(f"'{name}'" for name in (*LATIN_FONTS, *CHINESE_FONTS[:6])) + ", sans-serif"
_TAG = re.compile(r"<[^>]+>")  # Matplotlib escapes angle brackets in text, so this never matches a user's words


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
    svg = _TAG.sub(lambda tag: _tidy(tag[0]), svg)
    # The shared style moves onto the root, where it cannot leak into a page that embeds the figure.
    return svg.replace("<svg ", f'<svg font-family="{_FONTS}" stroke-linejoin="round" ', 1)


def _tidy(tag: str) -> str:
    if tag.startswith("<text"):
        tag = re.sub(r"font: ([^;\"']*?)([\d.]+px) [^;\"]*", r"font-weight: \1; font-size: \2", tag)
        return re.sub(r"font-family: [^;\"]*(; )?|font-weight: ; ", "", tag)
    if tag.startswith("<g id="):
        return re.sub(r' id="[^"]*"', "", tag)
    if tag.startswith(("<path", "<use")):  # a hundredth of a point is finer than any printer
        return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag.split()))
    return tag


def inline_svg(svg: str, name: str, description: str) -> str:
    """`svg` as an element of a page, with ids that start with `name` and so clash with no other figure's."""
    svg = _TAG.sub(lambda tag: re.sub(r'( id="|url\(#|href="#)', rf"\g<1>{name}-", tag[0]), svg)
    svg = re.sub(r">\s+<(?!/text)", "><", svg)
    return svg.replace("<svg ", f'<svg role="img" aria-label="{escape(description)}" ', 1)


def has_fonts_for(svg: str) -> bool:
    """Whether this machine could draw the text of `svg` into a PNG without empty boxes."""
    return drawable(unescape("".join(re.findall(r">([^<]*)</text>", svg))))


def save_png(figure: Figure, path: Path | BinaryIO) -> None:
    """Safe to call from several threads, which take turns to draw and compress side by side."""
    with _DRAWING, matplotlib.style.context(_SETTINGS):
        canvas, dpi = figure.canvas, figure.dpi
        figure.dpi = DPI
        drawn = FigureCanvasAgg(figure)
        drawn.draw()
        pixels = drawn.buffer_rgba()
        figure.set_canvas(canvas)
        figure.dpi = dpi
    imsave(path, pixels, format="png", origin="upper", dpi=DPI, pil_kwargs={"compress_level": 1})
