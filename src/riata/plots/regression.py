"""How well predicted numbers agree with what was observed."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from riata.language import tr
from riata.plots import style
from riata.plots.descriptives import plot_histogram

HEIGHT = 3.4  # inches


def _scatter(x: np.ndarray, y: np.ndarray, xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure, ax = style.new_axes(width=style.HALF, height=HEIGHT, left=style.left_margin(y), right=0.25)
    size, alpha = (4, 0.6) if len(x) < 300 else (3, 0.45) if len(x) < 3000 else (1.5, 0.3)
    # Many dots become one embedded image, so that the file stays small.
    ax.plot(x, y, "o", color=style.BLUE, markersize=size, alpha=alpha, markeredgewidth=0, rasterized=len(x) > 1500)
    ax.grid()
    style.titles(ax, xlabel, ylabel)
    style.fit_ticks(ax)
    return figure, ax


def _guide(ax: Axes, height: float, slope: float, through: float = 0.0) -> None:
    ax.axline((through, height), slope=slope, color=style.INK, linewidth=0.8, linestyle="--")


@style.styled
def plot_predicted(observed: np.ndarray, predicted: np.ndarray) -> Figure:
    """Predicted against observed values, on equal scales."""
    figure, ax = _scatter(observed, predicted, tr("Observed"), tr("Predicted"))
    _diagonal(ax)
    return figure


def _diagonal(ax: Axes) -> None:
    ends = (*ax.get_xlim(), *ax.get_ylim())
    ax.set(xlim=(min(ends), max(ends)), ylim=(min(ends), max(ends)))
    _guide(ax, min(ends), 1, min(ends))
    style.fit_ticks(ax)


@style.styled
def plot_means(predicted: np.ndarray, observed: np.ndarray, low: np.ndarray, high: np.ndarray) -> Figure:
    """The mean observed in bins of the prediction, with its interval, on equal scales."""
    figure, ax = _scatter(predicted, observed, tr("Mean predicted"), tr("Mean observed"))
    ax.lines[0].set(alpha=1, markersize=5)
    ax.vlines(predicted, low, high, color=style.BLUE, linewidth=0.9, alpha=0.5)
    _diagonal(ax)
    return figure


@style.styled
def plot_rootogram(starts: np.ndarray, observed: np.ndarray, expected: Mapping[str, np.ndarray], name: str) -> Figure:
    """The rows with each count as bars, and those `expected` under named distributions as lines."""
    names, peak = [tr("Observed"), *expected], max(map(np.max, (observed, *expected.values())))
    margins = {"left": style.left_margin(0, peak), "top": style.legend_height(names, 2.7)}
    figure, ax = style.new_axes(None, width=style.HALF, height=HEIGHT, **margins)
    handles: list[Artist] = [ax.bar(starts, np.sqrt(observed), 0.85 * starts[1], color=style.FAINT)[0]]
    for index, rows in enumerate(expected.values()):
        look = {"color": style.colour(index), "marker": style.MARKERS[index], "linestyle": style.DASHES[index]}
        handles += ax.plot(starts, np.sqrt(rows), markersize=3, linewidth=1, **look)  # type: ignore[arg-type]
    ticks = np.unique([float(f"{round(rows):.1g}") for rows in peak * np.linspace(0, 0.95, 6) ** 2])
    ax.set_yticks(np.sqrt(ticks), map(style.tick_text, ticks))
    ax.locator_params(axis="x", integer=True)
    ax.grid(axis="y")
    style.legend(ax, handles, names)
    style.titles(ax, name, tr("Rows"))
    return figure


@style.styled
def plot_residuals(predicted: np.ndarray, residuals: np.ndarray, name: str = "") -> Figure:
    figure, ax = _scatter(predicted, residuals, tr("Predicted"), name or tr("Observed − predicted"))
    _guide(ax, 0, 0, predicted.mean())
    return figure


def plot_residual_histogram(residuals: np.ndarray) -> Figure:
    return plot_histogram(residuals, tr("Observed − predicted"), width=style.HALF, height=HEIGHT)


@style.styled
def plot_quantiles(residuals: np.ndarray) -> Figure:
    """Sorted residuals against the quantiles of a normal distribution, with the line through their quartiles."""
    expected = ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
    figure, ax = _scatter(expected, np.sort(residuals), tr("Normal quantile"), tr("Observed − predicted"))
    lower, upper = np.quantile(residuals, [0.25, 0.75])
    _guide(ax, (lower + upper) / 2, (upper - lower) / (2 * ndtri(0.75)))
    return figure
