"""How well predicted classes and probabilities agree with what was observed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from riata.language import tr
from riata.plots import style
from riata.plots.text import SIZE, labels, text_width

Points = tuple[np.ndarray, np.ndarray]
SIDE = 2.75  # inches, of a square panel
COMPACT = 6  # the most classes in a confusion matrix that is half a page wide
WITH_INTERVALS = 3  # the most calibration curves whose intervals do not bury one another
NAMED = 60  # the most classes that a confusion matrix can name


@style.styled
def plot_confusion(counts: np.ndarray, classes: Sequence[str]) -> Figure:
    """`counts` (observed × predicted), shaded by their share of the observed class."""
    size = len(classes)
    width = style.HALF if size <= COMPACT else style.WIDE
    font = SIZE if size <= 25 else 6.0
    shown = labels(classes, width * 0.26, font) if size <= NAMED else []
    left = max(text_width(shown, font) + 0.42, 0.7)
    side = min(width - left - 0.15, max(SIDE, 0.45 * size))
    upright = text_width(shown, font) < side / size
    bottom = 0.52 if upright else text_width(shown, font) + 0.4
    spare = (width - left - side - 0.15) / 2
    figure = style.new_figure(width, side + bottom + 0.15)
    ax = style.add_axes(figure, spare + left, bottom, side, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(size + 1) - 0.5
    lines = {"edgecolors": "white", "linewidth": 1.0} if size <= 25 else {"rasterized": True}
    ax.pcolormesh(edges, edges, shares, cmap=style.SEQUENTIAL, vmin=0, vmax=1, **lines)
    ax.set(xticks=[], yticks=[], ylim=(size - 0.5, -0.5), frame_on=False)
    gap = 0.07 * size / side
    for index, name in enumerate(shown):
        ax.text(-0.5 - gap, index, name, ha="right", va="center", size=font)
        turn, across, down = (0, "center", "top") if upright else (90, "right", "center")
        ax.text(index, size - 0.5 + gap, name, ha=across, va=down, size=font, rotation=turn, rotation_mode="anchor")
    if size <= 25:
        _write_counts(ax, counts, shares, side / size)
    style.titles(ax, tr("Predicted"), tr("Observed"))
    ax.xaxis.set_label_coords(0.5, -(bottom - 0.23) / side)
    ax.yaxis.set_label_coords(-(left - 0.2) / side, 0.5)
    return figure


def _write_counts(ax: Axes, counts: np.ndarray, shares: np.ndarray, cell: float) -> None:
    roomy = cell > 0.6
    font = min(14 if roomy else SIZE, SIZE * 0.9 * cell / text_width(f"{counts.max():,.0f}"))
    for (row, column), count in np.ndenumerate(counts):
        if not count and len(counts) > COMPACT:
            continue
        ink = "white" if shares[row, column] > 0.62 else style.INK
        ax.text(column, row - roomy * 0.08 / cell, f"{count:,.0f}", ha="center", va="center", color=ink, size=font)
        if roomy:
            ax.text(column, row + 0.14 / cell, f"{shares[row, column]:.1%}", ha="center", va="center", color=ink)


def _unit_square(names: Sequence[str], xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    top = style.legend_height(names, SIDE) if names else 0.15
    figure, ax = style.new_axes(width=style.HALF, height=SIDE + 0.52 + top, left=0.7, right=0.15, top=top)
    ticks = [0, 0.25, 0.5, 0.75, 1]
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=ticks, yticks=ticks)
    ax.grid()
    style.titles(ax, xlabel, ylabel)
    return figure, ax


def _guide(ax: Axes, start: float, end: float) -> None:
    ax.plot([0, 1], [start, end], color=style.MUTED, linewidth=0.8, linestyle=":")


def _draw_curves(ax: Axes, curves: Mapping[str, Points], others: Sequence[Points]) -> None:
    ax.add_collection(LineCollection([np.column_stack(xy) for xy in others], colors=style.FAINT, linewidths=0.7))
    lines = [
        ax.plot(x, y, color=style.colour(index), linestyle=style.DASHES[index % len(style.DASHES)])[0]
        for index, (x, y) in enumerate(curves.values())
    ]
    if lines:
        style.legend(ax, lines, list(curves))


@style.styled
def plot_roc(curves: Mapping[str, Points], others: Sequence[Points] = ()) -> Figure:
    """Named curves of (false, true) positive rates. `others` are drawn in grey."""
    figure, ax = _unit_square(list(curves), tr("1 − specificity"), tr("Recall (sensitivity)"))
    _guide(ax, 0, 1)
    _draw_curves(ax, curves, others)
    return figure


@style.styled
def plot_precision_recall(
    curves: Mapping[str, Points], others: Sequence[Points] = (), chance: float | None = None
) -> Figure:
    """Named curves of (recall, precision). `chance` is the precision of guessing."""
    figure, ax = _unit_square(list(curves), tr("Recall (sensitivity)"), tr("Precision"))
    if chance is not None:
        _guide(ax, chance, chance)
    _draw_curves(ax, curves, others)
    return figure


@style.styled
def plot_calibration(bins: Mapping[str, Sequence[np.ndarray]]) -> Figure:
    """For each name, the (predicted, observed, low, high) shares in bins of predicted probability."""
    figure, ax = _unit_square(list(bins), tr("Predicted probability"), tr("Observed share"))
    _guide(ax, 0, 1)
    reach = max((np.max(part, initial=0) for parts in bins.values() for part in parts), default=1)
    if 0 < reach < 0.5:
        ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, reach))
        ends = (-0.02 * ticks[-1], 1.02 * ticks[-1])
        ax.set(xticks=ticks, yticks=ticks, xlim=ends, ylim=ends)
    lines = []
    for index, (predicted, observed, low, high) in enumerate(bins.values()):
        colour = style.colour(index)
        if len(bins) <= WITH_INTERVALS:
            ax.vlines(predicted, low, high, color=colour, linewidth=0.9, alpha=0.5)
        lines += ax.plot(predicted, observed, color=colour, marker=style.MARKERS[index % len(style.MARKERS)], lw=1)
    if lines:
        style.legend(ax, lines, list(bins))
    return figure


@style.styled
def plot_decision(thresholds: np.ndarray, model: np.ndarray, everyone: np.ndarray, name: str) -> Figure:
    """The net benefit, at each threshold, of acting on the model called `name`, on everyone, and on no one."""
    names = [name, tr("Act on everyone"), tr("Act on no one")]
    peak = max(np.nanmax(model), np.nanmax(everyone), 0.01)
    figure, ax = style.new_axes(height=3.1, left=style.left_margin(-peak / 4, peak), top=style.legend_height(names, 6))
    lines = [
        *ax.plot(thresholds, model, color=style.BLUE, zorder=3),
        *ax.plot(thresholds, everyone, color=style.ORANGE, linestyle="--"),
        ax.axhline(0, color=style.MUTED, linestyle=":"),
    ]
    ax.set(xlim=(0, 1), ylim=(-0.25 * peak, 1.08 * peak))
    ax.grid(axis="y")
    style.legend(ax, lines, names)
    style.titles(ax, tr("Threshold probability"), tr("Net benefit"))
    return figure
