"""The columns of an additive model, each in a small panel on a shared scale."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from riata.plots import style
from riata.plots.text import label, labels, text_width

ACROSS = 4
PANEL, ABOVE, BELOW, GAP, LONGEST_LEVEL = 1.0, 0.2, 0.3, 0.25, 0.8  # inches
MOST_LEVELS = 8
FONT = 7


class Panel(NamedTuple):
    """A number has `values` and a `rug`, and a category has `levels`. `effects` is either × outputs."""

    title: str
    values: np.ndarray
    levels: Sequence[str]
    effects: np.ndarray
    rug: np.ndarray
    tick_text: Callable[[float], str]


@style.styled
def plot_curves(panels: Sequence[Panel], ylabel: str, outputs: Sequence[str] = ()) -> Figure:
    """`outputs` names the lines of a panel, if it has several."""
    across = min(ACROSS, max(len(panels), 2))
    down, effects = -(-len(panels) // across), np.concatenate([panel.effects.ravel() for panel in panels])
    left, height = style.left_margin(effects), PANEL * (1.5 if down == 1 else 1)
    top = style.legend_height(outputs, style.WIDE - left) if outputs else 0.1
    below = BELOW + 0.35 * LONGEST_LEVEL * any(len(panel.levels) for panel in panels)
    figure, width = style.new_figure(height=top + down * (ABOVE + height + below)), (style.WIDE - left) / across - GAP
    margin = 0.12 * (np.ptp(effects) or 1)
    for place, panel in enumerate(panels):
        row, column = divmod(place, across)
        bottom = (down - 1 - row) * (ABOVE + height + below) + below
        ax = style.add_axes(figure, left + column * (width + GAP), bottom, width, height)
        ax.set_ylim(effects.min() - margin, effects.max() + margin / 2)
        ax.axhline(0, color=style.FAINT, linewidth=0.7)
        (_draw_levels if len(panel.levels) else _draw_curve)(ax, panel)
        style.titles(ax, "", "" if column else ylabel)
        ax.set_title(label(panel.title, width, style.TITLE_SIZE), pad=3)
        ax.yaxis.set_label_coords(-(left - 0.2) / width, 0.5)
        if column:
            ax.set_yticks([])
    if outputs:
        handles = [Line2D([], [], color=style.colour(index)) for index in range(len(outputs))]
        style.legend(figure.axes[0], handles, outputs, style.WIDE - left)
        cast(Legend, figure.axes[0].get_legend()).set_bbox_to_anchor((0, 1 + ABOVE / height))
    return figure


def _draw_curve(ax: Axes, panel: Panel) -> None:
    ax.plot(panel.values, panel.effects)
    bottom = np.full(len(panel.rug), ax.get_ylim()[0])
    ax.plot(panel.rug, bottom, linestyle="", marker=2, markersize=5, markeredgewidth=0.4, color=style.INK)
    style.fit_ticks(ax)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: panel.tick_text(value)))
    if text_width(texts := list(map(panel.tick_text, ax.get_xticks()))) * (len(texts) - 2) > style.inches(ax)[0]:
        ax.set_xticks(np.interp([0.2, 0.8], [0, 1], panel.values[[0, -1]]))  # dates are wider than their numbers


def _draw_levels(ax: Axes, panel: Panel) -> None:
    """In the order of their effects. Of very many, only the lowest and the highest are named."""
    order = np.argsort(panel.effects[:, -1], kind="stable")
    count, (width, height) = len(order), style.inches(ax)
    ax.plot(panel.effects[order], "o", markersize=4 if count <= MOST_LEVELS else 2, markeredgewidth=0)
    ax.set(xticks=[], xlim=(-0.5 - count / 30, count - 0.5 + count / 30))
    named = range(count) if count <= MOST_LEVELS else (0, count - 1)
    names = [panel.levels[order[place]] for place in named]
    slanted = text_width(names, FONT) > 0.85 * width / len(names)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {"ha": "center"}
    for place, text in zip(named, labels(names, LONGEST_LEVEL, FONT), strict=True):
        ax.text(place, -0.05 / height, text, transform=ax.get_xaxis_transform(), va="top", size=FONT, **slant)
