"""Figures of a random forest: its error as it grows, its importances, and what one column does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from riata.language import tr
from riata.plots import style
from riata.plots.rankings import plot_intervals


@style.styled
def plot_oob_error(errors: np.ndarray, title: str, ax: Axes | None = None) -> Figure:
    figure, ax = style.new_axes(ax, left=style.left_margin(errors))
    ax.plot(np.arange(1, len(errors) + 1), errors, color=style.BLUE)
    ax.grid(axis="y")
    style.titles(ax, tr("Trees"), title)
    return figure


def plot_permutation(names: Sequence[str], means: np.ndarray, errors: np.ndarray, top: int) -> Figure:
    shown = np.argsort(-means, kind="stable")[:top]
    intervals = means[shown, None] + errors[shown, None] * [0, -1.96, 1.96]
    return plot_intervals(
        [names[i] for i in shown], {tr("Rise in squared error when shuffled"): intervals}, reference=0
    )


@style.styled
def plot_dependence(
    feature: str,
    grid: np.ndarray,
    average: np.ndarray,
    classes: np.ndarray | None,
    categorical: bool,
    ax: Axes | None = None,
) -> Figure:
    """A line along a numeric column, or a dot for each level. Of two classes only the second is drawn."""
    names = [] if classes is None else [str(label) for label in classes]
    curves = average.reshape(len(grid), -1).T
    if len(names) == 2:
        names, curves = names[1:], curves[1:]
    top = style.legend_height(names, style.WIDE / 2) if names else 0.15
    title = tr("Mean predicted probability") if names else tr("Mean prediction")
    if categorical:
        figure, ax = style.row_axes([str(level) for level in grid], ax, top=top)
        marks = [style.MARKERS[i % len(style.MARKERS)] for i in range(len(curves))]
        lines = [ax.plot(curve, range(len(grid)), marks[i], color=style.colour(i))[0] for i, curve in enumerate(curves)]
        style.titles(ax, f"{title} ({feature})")
    else:
        figure, ax = style.new_axes(ax, left=style.left_margin(curves), top=top)
        lines = [ax.plot(grid, curve, color=style.colour(i))[0] for i, curve in enumerate(curves)]
        ax.grid(axis="y")
        style.titles(ax, feature, title)
    style.fit_ticks(ax)
    if names:
        style.legend(ax, lines, names)
    return figure
