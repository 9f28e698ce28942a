"""The look that all figures share.

Margins are worked out from the labels and given in inches. A layout engine would draw every figure twice more.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from riata.plots.saving import Plot
from riata.plots.text import HINTING, SIZE, font_families, label, labels, text_width

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Okabe and Ito's colours, which stay distinct under colour blindness, then two of Tol's in place of their yellow.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")
BLUE, ORANGE = PALETTE[:2]
INK, MUTED, FAINT, GRID = "#1c2733", "#5b6773", "#b9c1c9", "#e9edf0"
DASHES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DIVERGING = LinearSegmentedColormap.from_list("diverging", ["#08457e", "#6fb0d8", "#ffffff", "#f0a26b", "#a33b00"])
SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", ["#f7fafc", "#6fb0d8", "#08457e"])
WIDE, HALF = 7.2, 3.6  # inches: a journal's page and its column
LEGEND = 2.4  # inches for the longest name in a legend
ROW = 0.22  # inches for one named row
TITLE_SIZE = SIZE + 0.5

_STYLE: dict[Any, Any] = {
    "font.size": SIZE,
    "text.color": INK,
    "axes.facecolor": "none",
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.labelcolor": INK,
    "axes.labelsize": TITLE_SIZE,
    "axes.titlesize": TITLE_SIZE,
    "axes.titley": 1.0,  # a fixed place spares a measuring pass
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "grid.color": GRID,
    "grid.linewidth": 0.7,
    "image.interpolation_stage": "rgba",  # a heat map is coloured by cell, not by pixel
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": SIZE,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": SIZE for axis in "xy"},
    **{f"{axis}tick.major.size": 3 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.7 for axis in "xy"},
}


def styled(draw: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Run a function that builds a figure in riata's style, leaving the user's own settings as they were."""

    @wraps(draw)
    def in_style(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with matplotlib.style.context(["default", _STYLE | {"font.family": font_families()}]):
            return draw(*args, **kwargs)

    return in_style


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def tick_text(value: float, _position: int | None = None) -> str:
    """A number on an axis, in full: no offset or multiplier hides in the corner."""
    text = f"{value:,.10g}" if 1e-4 <= abs(value) < 1e7 else f"{value + 0.0:.4g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")


def new_figure(width: float = WIDE, height: float = 3.6) -> Plot:
    """An empty figure that pyplot does not know of, so that it needs no screen and no closing."""
    return Plot(figsize=(width, height))


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a place given in inches, with few ticks: they are most of the cost of a figure."""
    across, down = figure.get_size_inches()
    ax = figure.add_axes((left / across, bottom / down, width / across, height / down))
    for axis, length in ((ax.xaxis, width / 0.75), (ax.yaxis, height / 0.45)):
        axis.set_major_locator(MaxNLocator(int(np.clip(length, 4, 7)), steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(tick_text))
    ax.xaxis.set_label_coords(0.5, -0.29 / height)
    ax.yaxis.set_label_coords(-(left - 0.2) / width, 0.5)
    return ax


def new_axes(
    ax: Axes | None = None,
    *,
    width: float = WIDE,
    height: float = 3.6,
    left: float = 0.7,
    right: float = 0.2,
    bottom: float = 0.52,
    top: float = 0.15,
) -> tuple[Figure, Axes]:
    """A figure with one pair of axes and these margins in inches, or the caller's own `ax` with its figure."""
    if ax is not None:
        return cast(Figure, ax.figure), ax
    figure = new_figure(width, height)
    return figure, add_axes(figure, left, bottom, width - left - right, height - bottom - top)


def row_panels(
    names: Sequence[str], count: int, *, width: float = WIDE, right: float = 0.3, top: float = 0.1
) -> tuple[Figure, list[Axes]]:
    """`count` panels side by side, with a row for each name from the top down: row `i` is at `y = i`."""
    shown = labels(names, width * (0.38 if count == 1 else 0.3))
    left, gap, height = text_width(shown) + 0.2, 0.4, max(len(shown), 2) * ROW + 0.1
    figure = new_figure(width, 0.52 + height + top)
    each = (width - left - right - gap * (count - 1)) / count
    axes = [add_axes(figure, left + index * (each + gap), 0.52, each, height) for index in range(count)]
    for ax in axes:
        name_rows(ax, shown if ax is axes[0] else [])
        ax.set_ylim(len(shown) - 0.4, -0.6)
    return figure, axes


def row_axes(
    names: Sequence[str], ax: Axes | None = None, *, width: float = WIDE, right: float = 0.3, top: float = 0.1
) -> tuple[Figure, Axes]:
    """One of `row_panels`, or the same rows on the caller's own `ax`."""
    if ax is None:
        figure, (ax,) = row_panels(names, 1, width=width, right=right, top=top)
        return figure, ax
    ax.set_yticks(range(len(names)), labels(names))  # the caller's layout engine makes room for ticks
    ax.set_ylim(len(names) - 0.4, -0.6)
    return new_axes(ax)


def name_rows(ax: Axes, texts: Sequence[str]) -> None:
    """Write `texts`, which are labels already, to the left of the rows. A text costs far less than a tick."""
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x")
    for row, text in enumerate(texts):
        ax.text(-0.07 / inches(ax)[0], row, text, transform=ax.get_yaxis_transform(), ha="right", va="center")


def fit_ticks(ax: Axes) -> None:
    """Thin the ticks of a linear x axis until their labels have room. Call it once the data are drawn."""
    low, high = sorted(ax.get_xlim())
    for count in range(7, 0, -1):
        locator = MaxNLocator(count, steps=[1, 2, 5, 10])
        ticks = locator.tick_values(low, high)
        if inches(ax)[0] * (ticks[1] - ticks[0]) / (high - low) > max(text_width(map(tick_text, ticks)) + 0.1, 0.42):
            break
    ax.xaxis.set_major_locator(locator)


def inches(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def left_margin(*values: Any) -> float:
    """Inches for the title and tick labels of a vertical axis that spans `values`."""
    finite = np.concatenate([np.ravel(part) for part in values]).astype(float)
    finite = finite[np.isfinite(finite)]
    ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(finite.min(), finite.max()) if finite.size else [0.0]
    return max(text_width([tick_text(tick) for tick in ticks]), 0.25) + 0.38


def log_scale(ax: Axes, low: float, high: float) -> None:
    """Make the x axis logarithmic, with plain numbers: typesetting powers of ten is slow."""
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1.0,) if high > 1000 * low else (1.0, 2.0, 5.0), numticks=9))
    ax.xaxis.set_major_formatter(FuncFormatter(tick_text))
    ax.xaxis.set_minor_locator(NullLocator())


def _legend_columns(names: Sequence[str], width: float) -> int:
    entry = text_width(labels(names, LEGEND)) + 0.5
    return int(np.clip(width // entry, 1, max(len(names), 1)))


def legend_height(names: Sequence[str], width: float) -> float:
    """The top margin, in inches, that `legend` needs over axes of this width."""
    return 0.14 + 0.19 * -(-len(names) // _legend_columns(names, width))


def legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str], width: float | None = None) -> None:
    """A legend above the axes, where it hides no data. It is at most `width` inches wide, or as wide as they are."""
    key = ax.legend(
        handles,
        [" "] * len(names),  # Matplotlib drops an entry whose name starts with an underscore
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=_legend_columns(names, width or inches(ax)[0]),
        borderaxespad=0.2,
        borderpad=0.2,
        handlelength=1.8,
        handletextpad=0.5,
        columnspacing=1.2,
        labelspacing=0.35,
    )
    for text, name in zip(key.get_texts(), labels(names, LEGEND), strict=True):
        text.set_text(name)


def titles(ax: Axes, x: str = "", y: str = "") -> None:
    """Name the axes, with text that may hold a user's words."""
    centre, page = ax.bbox.get_points().mean(axis=0), ax.figure.bbox.get_points()
    on_page = 2 * np.abs(page - centre).min(axis=0) / ax.figure.dpi / HINTING
    width, height = np.minimum(np.add(inches(ax), 0.6), on_page)  # a title may overhang its axes, but not the page
    ax.set_xlabel(label(x, width, TITLE_SIZE))
    ax.set_ylabel(label(y, height, TITLE_SIZE))
