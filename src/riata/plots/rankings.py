"""Named rows with a bar or an interval each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from riata.plots import style
from riata.plots.text import text_width


@style.styled
def plot_bars(
    names: Sequence[str],
    panels: Mapping[str, ArrayLike],
    *,
    colours: Sequence[str] | None = None,
    texts: Sequence[str] = (),
) -> Figure:
    """A bar for each name, in one panel for each title of `panels`. `texts` follow the bars of the first panel."""
    figure, axes = style.row_panels(names, len(panels), right=text_width(texts) + 0.25)
    for ax, (title, lengths) in zip(axes, panels.items(), strict=True):
        values = np.nan_to_num(np.asarray(lengths, dtype=float))
        bars = [[(0, y - 0.33), (x, y - 0.33), (x, y + 0.33), (0, y + 0.33)] for y, x in enumerate(values)]
        fills = colours or [style.ORANGE if value > 0 > values.min() else style.BLUE for value in values]
        ax.add_collection(PolyCollection(bars, facecolors=fills, linewidths=0), autolim=False)
        ax.set_xlim(1.04 * values.min(initial=0), 1.04 * values.max(initial=0) if values.any() else 1)
        ax.axvline(0, color=style.MUTED, linewidth=0.7)
        style.fit_ticks(ax)
        style.titles(ax, title)
    ends = np.nan_to_num(np.asarray(next(iter(panels.values())), dtype=float))
    for row, text in enumerate(texts):
        axes[0].text(ends[row] + 0.01 * ends.max(), row, text, va="center", color=style.MUTED)
    return figure


@style.styled
def plot_intervals(
    names: Sequence[str],
    panels: Mapping[str, ArrayLike],
    *,
    reference: float | None = None,
    highlight: int | None = None,
) -> Figure:
    """A dot and its interval for each name. Each of `panels` maps a title to rows of (estimate, low, high).

    The row `highlight` gets a diamond. The first panel has a line at `reference`.
    """
    figure, axes = style.row_panels(names, len(panels))
    for ax, (title, estimates) in zip(axes, panels.items(), strict=True):
        _draw_intervals(ax, np.asarray(estimates, dtype=float), highlight)
        if reference is not None and ax is axes[0]:
            ax.axvline(reference, color=style.MUTED, linewidth=0.8, linestyle="--")
        style.fit_ticks(ax)
        style.titles(ax, title)
    return figure


def _draw_intervals(ax: Axes, estimates: np.ndarray, highlight: int | None) -> None:
    rows = np.arange(len(estimates))
    for chosen, colour, marker in ((rows != highlight, style.BLUE, "o"), (rows == highlight, style.ORANGE, "D")):
        middle, low, high = estimates[chosen].T
        gaps = np.full(len(middle), np.nan)
        ax.plot(np.column_stack([low, high, gaps]).ravel(), np.repeat(rows[chosen], 3), color=colour, linewidth=1.3)
        ax.plot(middle, rows[chosen], marker, color=colour, markersize=5)
