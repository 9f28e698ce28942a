"""Figures of collinearity."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from riata.language import tr
from riata.plots import style
from riata.plots.text import SIZE, labels, text_width

MOST_NUMBERED = 14  # columns whose heatmap has room for the numbers


@style.styled
def plot_correlation(correlation: ArrayLike, names: Sequence[str]) -> Figure:
    """A heatmap of up to about 40 columns."""
    values, count = np.asarray(correlation, dtype=float), len(names)
    size = SIZE if count <= 30 else SIZE - 1.5
    shown = labels(names, 1.6, size)
    margin = text_width(shown, size) + 0.15
    side = min(style.WIDE - margin - 0.85, 0.55 * count)
    cell = side / count
    upright = margin - 0.1 < cell
    bottom = 0.35 if upright else margin
    figure = style.new_figure(margin + side + 0.85, bottom + side + 0.1)
    ax = style.add_axes(figure, margin, bottom, side, side)
    edges = np.arange(count + 1) - 0.5
    ax.imshow(style.DIVERGING((values + 1) / 2, bytes=True), interpolation="none", aspect="auto")
    ax.hlines(edges, edges[0], edges[-1], color="white", linewidth=0.6)
    ax.vlines(edges, edges[0], edges[-1], color="white", linewidth=0.6)
    ax.set(xlim=(edges[0], edges[-1]), ylim=(edges[-1], edges[0]))
    ax.set_axis_off()
    gap = 0.06 / cell
    for index, name in enumerate(shown):
        ax.text(edges[0] - gap, index, name, ha="right", va="center", size=size)
        place = {"ha": "center", "va": "top"} if upright else {"ha": "right", "va": "center", "rotation": 90}
        ax.text(index, edges[-1] + gap, name, place, size=size, rotation_mode="anchor")
    if count <= MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(values):
            text = f"{round(value, 2) + 0.0:.2f}".replace("-", "−")
            colour = "white" if abs(value) > 0.72 else style.INK
            ax.text(column, row, text, ha="center", va="center", color=colour, size=min(SIZE, 21 * cell))
    height = min(side, 2.2)
    _key(style.add_axes(figure, margin + side + 0.15, bottom + side - height, 0.13, height))
    return figure


def _key(ax: Axes) -> None:
    ax.imshow(
        np.linspace(1, -1, 65)[:, None], cmap=style.DIVERGING, extent=(0, 1, -1, 1), aspect="auto", interpolation="none"
    )
    ax.set_xticks([])
    ax.set_yticks([-1, -0.5, 0, 0.5, 1] if style.inches(ax)[1] > 1 else [-1, 0, 1])
    ax.yaxis.tick_right()
    ax.spines[:].set_visible(False)


@style.styled
def plot_strongest(correlations: ArrayLike, threshold: float) -> Figure:
    """How strongly each of many columns correlates with its closest partner."""
    counts, edges = np.histogram(np.abs(correlations), np.linspace(0, 1, 51))
    figure, ax = style.new_axes(width=style.HALF, height=2.6, left=style.left_margin(counts, 0))
    colours = np.where(edges[:-1] >= threshold - 1e-9, style.ORANGE, style.BLUE)
    ax.bar(edges[:-1], counts, 0.018, align="edge", color=colours)
    ax.set_xlim(0, 1)
    ax.grid(axis="y")
    style.titles(ax, tr("Strongest correlation, sign aside"), tr("Columns"))
    return figure


@style.styled
def plot_eigenvalues(eigenvalues: ArrayLike) -> Figure:
    """The share of the variance that the leading directions hold, beside that for uncorrelated columns."""
    values = np.asarray(eigenvalues, dtype=float)
    names = [tr("This table"), tr("All directions equal")]
    figure, ax = style.new_axes(width=style.HALF, height=2.6, top=style.legend_height(names, 2.7))
    shares = 100 * np.append(0, np.cumsum(values)) / values.sum()
    lines = ax.plot(shares, color=style.BLUE, clip_on=False)
    lines += ax.plot([0, len(values)], [0, 100], color=style.FAINT, linestyle="--", linewidth=1)
    ax.set(xlim=(0, len(values)), ylim=(0, 100))
    ax.grid(axis="y")
    style.legend(ax, lines, names)
    style.titles(ax, tr("Number of directions"), tr("Variance held (%)"))
    return figure


@style.styled
def plot_vif(vif: ArrayLike, names: Sequence[str], threshold: float) -> Figure:
    """Bars on a logarithmic scale. An infinite one runs off the axis."""
    values = np.asarray(vif, dtype=float)
    top = max(values[np.isfinite(values)].max(initial=1), threshold) * 2
    figure, ax = style.row_axes(names, right=0.8)
    style.log_scale(ax, 1, top)
    ends, rows = np.minimum(values, top), np.arange(len(values))
    ax.barh(rows, ends - 1, 0.66, left=1, color=np.where(values > threshold, style.ORANGE, style.BLUE))
    ax.axvline(threshold, color=style.MUTED, linewidth=0.8, linestyle="--")
    ax.set_xlim(1, top)
    for row, value, end in zip(rows, values, ends, strict=True):
        text = (
            tr("infinite")
            if np.isinf(value)
            else style.tick_text(float(f"{value:.3g}") if value < 100 else round(value))
        )
        ax.annotate(text, (end, row), (4, 0), textcoords="offset points", va="center", color=style.MUTED)
    style.titles(ax, tr("Variance inflation factor (VIF)"))
    return figure


@style.styled
def plot_stability(
    coefficients: ArrayLike,
    errors: ArrayLike,
    flips: ArrayLike,
    names: Sequence[str],
    models: Sequence[str],
) -> Figure:
    """Standardised coefficients with two standard errors each way, and how often their signs flip.

    Each array is models × names. The last model is drawn in blue.
    """
    centres, spreads, shares = (np.asarray(values, dtype=float) for values in (coefficients, errors, flips))
    figure, (left, right) = style.row_panels(names, 2, top=style.legend_height(models, style.HALF))
    handles = []
    for index, colour in enumerate([style.ORANGE, style.BLUE][-len(models) :]):
        rows = np.arange(len(names)) + 0.36 * (index - (len(models) - 1) / 2)
        left.hlines(
            rows, centres[index] - 2 * spreads[index], centres[index] + 2 * spreads[index], color=colour, linewidth=1.2
        )
        left.plot(centres[index], rows, style.MARKERS[len(models) - 1 - index], color=colour, markersize=3.5)
        right.barh(rows, 100 * np.nan_to_num(shares[index]), 0.34, color=colour)
        handles.append(Patch(color=colour))
    left.axvline(0, color=style.MUTED, linewidth=0.7)
    right.set_xlim(0, max(50, 105 * np.nanmax(shares)))
    style.fit_ticks(left)
    style.legend(left, handles, models, style.HALF)
    style.titles(left, tr("Standardised coefficient"))
    style.titles(right, tr("Resamples with the opposite sign (%)"))
    return figure
