"""The forest plot."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from riata.plots import style
from riata.plots.text import text_width

FARTHEST_RATIO = 100


@style.styled
def plot_effects(
    names: Sequence[str], effects: ArrayLike, filled: ArrayLike, texts: Sequence[str], title: str, ratios: bool
) -> Figure:
    """Rows of (estimate, low, high), each with its text on the right. An arrow marks an interval that goes on."""
    values, null = np.asarray(effects, dtype=float), float(ratios)
    figure, ax = style.row_axes(names, right=text_width(texts) + 0.3)
    shown = np.clip(values, 1 / FARTHEST_RATIO, FARTHEST_RATIO) if ratios else values
    if ratios:
        low, high = min(shown.min(), 0.8) / 1.1, max(shown.max(), 1.25) * 1.1
        style.log_scale(ax, low, high)
        if high < 10 * low:
            ax.set_xticks([tick for tick in (0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5) if low <= tick <= high])
        elif high > 100 * low:
            ax.set_xticks([tick for tick in (0.01, 0.1, 1, 10, 100) if low <= tick <= high])
        ax.set_xlim(low, high)
    ax.axvline(null, color=style.MUTED, linewidth=0.8, linestyle="--")
    rows, clear = np.arange(len(values)), np.asarray(filled, dtype=bool)
    for chosen, colour, fill in ((clear, style.BLUE, style.BLUE), (~clear, style.MUTED, "white")):
        ax.hlines(rows[chosen], shown[chosen, 1], shown[chosen, 2], color=colour, linewidth=1.3)
        inside = chosen & (shown[:, 0] == values[:, 0])
        ax.plot(shown[inside, 0], rows[inside], "s", color=colour, markerfacecolor=fill, markersize=5)
        for end, marker, beyond in ((1, "<", values[:, 1] < shown[:, 1]), (2, ">", values[:, 2] > shown[:, 2])):
            ax.plot(shown[chosen & beyond, end], rows[chosen & beyond], marker, color=colour, markersize=4)
    if not ratios:
        style.fit_ticks(ax)
    for row, text in enumerate(texts):
        ax.text(1 + 0.12 / style.inches(ax)[0], row, text, transform=ax.get_yaxis_transform(), va="center")
    style.titles(ax, title)
    return figure
