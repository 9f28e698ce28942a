"""Figures of the data themselves."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.ndimage import gaussian_filter1d

from riata.language import tr
from riata.plots import style
from riata.plots.text import labels, text_width

REACH = 4.0  # standard deviations either side of the mean that violins show


def _draw_histogram(ax: Axes, values: np.ndarray) -> None:
    whole = np.ptp(values) <= 40 and np.array_equal(values, np.round(values))
    bins = np.arange(values.min() - 0.5, values.max() + 1) if whole else int(np.clip(len(values) ** 0.5, 8, 40))
    counts, edges = np.histogram(values, bins)
    boxes = [[(a, 0), (a, n), (b, n), (b, 0)] for a, b, n in zip(edges, edges[1:], counts, strict=False) if n]
    ax.add_collection(PolyCollection(boxes, facecolors=style.BLUE, edgecolors="white", linewidths=0.5))
    ax.autoscale_view()
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="y", integer=True)
    ax.grid(axis="y")
    style.fit_ticks(ax)


@style.styled
def plot_histogram(values: np.ndarray, xlabel: str, *, width: float = style.WIDE, height: float = 2.4) -> Figure:
    """How `values` are distributed. Whole numbers in a short range get a bar each."""
    figure, ax = style.new_axes(width=width, height=height, left=style.left_margin(0, len(values) / 2), right=0.3)
    _draw_histogram(ax, values)
    style.titles(ax, xlabel, tr("Rows"))
    return figure


@style.styled
def plot_violins(values: np.ndarray, names: Sequence[str], groups: np.ndarray, classes: Sequence[str]) -> Figure:
    """A violin for each column of standardised `values` (rows × names, NaN where missing) in each class.

    `groups` holds each row's index into `classes`; other rows are left out. Two classes share one split violin.
    With no classes, each column has one violin.
    """
    count = max(len(classes), 1)
    panels = np.array_split(np.arange(len(names)), 2 if len(names) > 6 else 1)
    shown = labels(names, 1.6 if len(panels) == 2 else 2.6)
    row = violin_row(count)
    top = style.legend_height(classes, 4.5) if classes else 0.1
    height = 0.52 + row * len(panels[0]) + top
    figure = style.new_figure(style.WIDE, height)
    margins = [text_width(shown[column] for column in columns) + 0.2 for columns in panels]
    width = (style.WIDE - sum(margins)) / len(panels) - 0.1
    for index, columns in enumerate(panels):
        ax = style.add_axes(
            figure, sum(margins[: index + 1]) + index * (width + 0.1), 0.52, width, row * len(panels[0])
        )
        style.name_rows(ax, [shown[column] for column in columns])
        ax.set(xlim=(-REACH, REACH), ylim=(len(panels[0]) - 0.5, -0.5), xticks=[-4, -2, 0, 2, 4])
        if count > 2:
            ax.hlines(np.arange(1, len(columns)) - 0.5, -REACH, REACH, color=style.FAINT, linewidth=0.6)
        for group in range(count):
            _draw_class(ax, values[groups == group][:, columns] if classes else values[:, columns], group, count)
        style.titles(ax, tr("Standardised value"))
    if classes:
        handles = [Patch(color=style.colour(group), alpha=0.8, linewidth=0) for group in range(count)]
        style.legend(figure.axes[0], handles, classes, 4.5)
    return figure


def violin_row(classes: int) -> float:
    """The inches that one column takes."""
    return 0.36 if classes <= 2 else 0.14 + 0.13 * classes


def _draw_class(ax: Axes, values: np.ndarray, group: int, count: int) -> None:
    if count == 2:
        centre, up, down = 0.0, 0.46 * (group == 0), 0.46 * (group == 1)
    else:
        centre, up, down = 0.8 * ((group + 0.5) / count - 0.5), 0.38 / count, 0.38 / count
    shapes, medians = [], []
    for row, column in enumerate(values.T):
        present = column[np.isfinite(column)]
        if not present.size:
            continue
        x, density = _density(present)
        middle, median = row + centre, np.median(present)
        shapes.append(np.column_stack([np.r_[x, x[::-1]], middle + np.r_[-up * density, down * density[::-1]]]))
        reach = max(np.interp(median, x, density), 0.5)
        medians.append([(median, middle - up * reach), (median, middle + down * reach)])
    ax.add_collection(PolyCollection(shapes, color=style.colour(group), alpha=0.8, linewidths=0.3), autolim=False)
    ax.add_collection(LineCollection(medians, colors=style.INK, linewidths=0.9), autolim=False)


def _density(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A kernel density with peak 1 over the range of `values`. Binning first makes it cheap for any number of rows."""
    values = np.clip(values, -REACH, REACH)
    low, high = values.min() - 0.08, values.max() + 0.08
    counts, edges = np.histogram(values, 36, (low, high))
    bandwidth = max(0.9 * values.std() * len(values) ** -0.2, 0.04)  # Silverman's rule
    density = gaussian_filter1d(counts.astype(float), bandwidth / (edges[1] - edges[0]), mode="constant")
    return (edges[1:] + edges[:-1]) / 2, density / density.max()
