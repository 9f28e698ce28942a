"""Kaplan-Meier curves with their numbers at risk, and decision curves side by side."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from riata.language import tr
from riata.plots import style
from riata.plots.text import label, labels, text_width

CURVE_HEIGHT, COUNT_ROW = 2.7, 0.19  # inches
MOST_STEPS = 600
PANELS_ACROSS = 3


class SurvivalCurve(NamedTuple):
    """`steps` has four rows: the times, the survival from each on, and its limits. `at_risk` counts rows at times."""

    steps: np.ndarray
    at_risk: Callable[[np.ndarray], np.ndarray]
    colour: str = style.BLUE
    dashes: str = "-"


@style.styled
def plot_survival(curves: Mapping[str, SurvivalCurve], xlabel: str, remark: str = "") -> Figure:
    """Named curves with their bands, over a table of the numbers at risk. The `remark` goes at the top right."""
    names = labels(curves, 1.3)
    left = max(text_width([*names, tr("Number at risk")]) + 0.4, 0.7)
    top = style.legend_height(list(curves), 5) if len(curves) > 1 else 0.15
    bottom = 0.62 + COUNT_ROW * (len(curves) + 1)
    figure, ax = style.new_axes(height=bottom + CURVE_HEIGHT + top, left=left, right=0.35, bottom=bottom, top=top)
    last = max(curve.steps[0, -1] for curve in curves.values()) or 1.0
    ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, last))
    ticks = ticks[ticks <= last]
    below, lines = ax.get_xaxis_transform(), []

    def write(x: float, row: int, text: str, colour: str, side: str = "center") -> None:
        height = -(0.62 + COUNT_ROW * row) / CURVE_HEIGHT
        ax.text(x, height, text, transform=below, ha=side, va="center", color=colour)

    edge = -(left - 0.08) / style.inches(ax)[0] * last * 1.01
    write(edge, 0, tr("Number at risk"), style.INK, "left")
    for row, (name, curve) in enumerate(zip(names, curves.values(), strict=True), 1):
        times, survival, low, high = _thinned(curve.steps)
        ax.fill_between(times, low, high, step="post", color=curve.colour, alpha=0.14, linewidth=0)
        lines += ax.step(times, survival, where="post", color=curve.colour, linestyle=curve.dashes)
        write(edge, row, name, curve.colour, "left")
        for tick, count in zip(ticks, curve.at_risk(ticks), strict=True):
            write(tick, row, f"{count:,.0f}", style.INK)
    ax.set(xlim=(0, 1.01 * last), ylim=(-0.02, 1.02), xticks=ticks, yticks=[0, 0.25, 0.5, 0.75, 1])
    ax.grid(axis="y")
    ax.text(1, 1 + 0.07 / CURVE_HEIGHT, label(remark, 4), transform=ax.transAxes, ha="right", va="bottom")
    style.titles(ax, xlabel, tr("Share free of the event"))
    ax.yaxis.set_label_coords(-0.5 / style.inches(ax)[0], 0.5)
    if len(curves) > 1:
        style.legend(ax, lines, list(curves), 5)
    return figure


def _thinned(steps: np.ndarray) -> np.ndarray:
    """The steps that a figure can show."""
    moved = np.cumsum(abs(np.diff(steps[1:], prepend=1)).max(axis=0)) // (1 / MOST_STEPS)
    return steps[:, np.r_[True, np.diff(moved)[:-1] > 0, True]]


@style.styled
def plot_decisions(panels: Mapping[str, Sequence[np.ndarray]], name: str) -> Figure:
    """For each title, the thresholds and the net benefits of acting on the model called `name` and on everyone."""
    names, across = [name, tr("Act on everyone"), tr("Act on no one")], min(len(panels), PANELS_ACROSS)
    rows, height, top = -(-len(panels) // across), 2.75, style.legend_height(names, 6)
    figure, width = style.new_figure(style.WIDE, rows * height + top), (style.WIDE - 0.4) / across
    for index, (title, (thresholds, model, everyone)) in enumerate(panels.items()):
        row, column = divmod(index, across)
        ax = style.add_axes(figure, 0.78 + column * width, (rows - 1 - row) * height + 0.52, width - 0.55, 1.95)
        peak = max(np.nanmax(model), np.nanmax(everyone), 0.01)
        lines = [
            *ax.plot(thresholds, model, color=style.BLUE, zorder=3),
            *ax.plot(thresholds, everyone, color=style.ORANGE, linestyle="--"),
            ax.axhline(0, color=style.MUTED, linestyle=":"),
        ]
        # Beyond the highest predicted risk, the model acts on no one.
        reach = min(1.0, 1.15 * thresholds[(model != 0) | (everyone > 0)].max(initial=0.1))
        ax.set(xlim=(0, reach), ylim=(-0.25 * peak, 1.08 * peak))
        ax.set_title(label(title, width - 0.55))
        ax.grid(axis="y")
        ax.locator_params(axis="y", nbins=6)
        style.fit_ticks(ax)
        style.titles(ax, tr("Threshold probability"), "" if column else tr("Net benefit"))
        ax.yaxis.set_label_coords(-0.58 / (width - 0.55), 0.5)
        if not index:
            style.legend(ax, lines, names, 6)
            ax.get_legend().set_bbox_to_anchor((0, 1.14))  # type: ignore[union-attr]
    return figure
