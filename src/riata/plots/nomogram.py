"""A linear model as rulers that can be read with a pencil."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from riata.language import tr
from riata.plots import style
from riata.plots.text import HINTING, labels, text_width

Ruler = tuple[str, Sequence[str], np.ndarray]  # its name, and the labels to write at these points
FONT = 7.5
ROW, MARK = 0.35, 0.85  # inches: a ruler's height, and its longest label


@style.styled
def plot_nomogram(rulers: Sequence[Ruler], total: float, *outcomes: Ruler) -> Figure:
    """Each of `rulers` earns 0 to 100 points. `outcomes` are marked on the scale of their sum, from 0 to `total`."""
    tens = np.arange(0, 101, 10)
    # With strong columns the outcome changes over a small part of the possible totals, so only that part is drawn.
    marked = np.concatenate([points for _, _, points in outcomes]).astype(float)
    first, last = (marked.min(), marked.max()) if len(marked) > 1 else (0, total)
    sums = np.asarray(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(max(first - 1, 0), min(last + 1, total)))
    stretch = 100 / np.ptp(sums)
    rows: list[Ruler] = [
        (tr("Points"), [str(tick) for tick in tens], tens),
        *rulers,
        (tr("Total points"), [f"{tick:g}" for tick in sums], (sums - sums[0]) * stretch),
        *((name, texts, (np.asarray(points) - sums[0]) * stretch) for name, texts, points in outcomes),
    ]
    names = labels([name for name, _, _ in rows], 2.0)
    left = 0.08 + HINTING * (text_width(names) + MARK / 2)  # the first label is centred on the ruler's end
    figure, ax = style.new_axes(height=ROW * len(rows) + 0.1, left=left, right=0.45, bottom=0.05, top=0.05)
    ax.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
    ax.set_axis_off()
    ax.vlines(tens, 0, len(rulers) + 0.3, color=style.GRID, linewidth=0.7, zorder=0)
    scale = style.inches(ax)[0] / 100
    for row, (name, (_, texts, points)) in enumerate(zip(names, rows, strict=True)):
        colour = style.BLUE if 0 < row <= len(rulers) else style.ORANGE if row > len(rulers) + 1 else style.INK
        ax.text((0.06 - left) / scale, row, name, va="center")
        _draw_ruler(ax, row, labels(texts, MARK, FONT), np.asarray(points, dtype=float), colour, scale)
    return figure


def _draw_ruler(ax: Axes, row: int, texts: list[str], points: np.ndarray, colour: str, scale: float) -> None:
    """Labels go above the line, or else below. The ends come first, and what fits nowhere is left out."""
    if not len(points):
        return
    order = np.argsort(points, kind="stable")
    steps = np.diff(points)
    if len(points) > 4 and steps[0] and np.allclose(steps, steps[0]):  # an even scale is read between its labels
        stride = int(np.ceil((text_width(texts, FONT) + 0.04) / scale / abs(steps[0])))
        order = np.r_[order[:-stride:stride] if stride < len(order) else order[:1], order[-1]]
    strokes: list[list[tuple[float, float]]] = [[(points.min(), row), (points.max(), row)]]
    taken: dict[int, list[tuple[float, float]]] = {-1: [], 1: []}
    for index in dict.fromkeys([order[0], order[-1], *order]):
        point, half = points[index], (text_width(texts[index], FONT) / 2 + 0.02) / scale
        for side, spans in taken.items():
            if all(abs(point - other) >= half + reach for other, reach in spans):
                spans.append((point, half))
                strokes.append([(point, row), (point, row + side * 0.09)])
                ax.text(point, row + side * 0.26, texts[index], ha="center", va="center", size=FONT)
                break
    lines = LineCollection(strokes, colors=colour, linewidths=1, capstyle="projecting", clip_on=False)
    ax.add_collection(lines, autolim=False)
