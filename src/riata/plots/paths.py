"""Coefficient paths and cross-validation curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import scipy
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from riata.language import tr
from riata.plots import style
from riata.plots.text import labels, text_width

LABELLED = 10
DRAWN = 200  # more grey lines than this add ink and nothing else


@style.styled
def plot_path(
    x: ArrayLike,
    coefs: ArrayLike,
    names: Sequence[str],
    *,
    xlabel: str,
    log_x: bool = True,
    marks: Mapping[str, float] | None = None,
    total: int = 0,
    ax: Axes | None = None,
) -> Figure:
    """Standardised `coefs` (k × p) against `x` (k), which runs from left to right in the order given.

    `marks` maps a label to a place on the x axis. The columns that lead at the first mark, or else over the whole
    path, are coloured and named at the right. If not all are drawn, or they are of a larger `total`, it says so.
    """
    x, coefs = np.asarray(x, dtype=float), np.asarray(coefs, dtype=float)
    log_x = log_x and bool((x > 0).all())
    ranked = _leading(x, coefs, marks)
    order, total = ranked[:DRAWN], max(total, len(ranked))
    named = order[:LABELLED]
    shown = labels([names[column] for column in named], 1.9)
    left, right = style.left_margin(coefs[:, order], 0), text_width(shown) + 0.35
    low, high = x.min(), x.max()
    marks = {name: place for name, place in (marks or {}).items() if low <= place <= high}
    top = style.legend_height(list(marks), style.WIDE - left - right)
    figure, axes = style.new_axes(ax, left=left, right=right, top=top)
    if ax is not None:
        _make_room(ax, text_width(shown) + 0.1)
    _x_axis(axes, x, log_x)
    axes.axhline(0, color=style.MUTED, linewidth=0.7)
    others = [np.column_stack([x, coefs[:, column]]) for column in order[LABELLED:]]
    axes.add_collection(LineCollection(others, colors=style.FAINT, linewidths=0.7))
    for rank, column in enumerate(named):
        dashes = style.DASHES[rank // len(style.PALETTE)]
        axes.plot(x, coefs[:, column], color=style.colour(rank), linestyle=dashes, marker="o" if len(x) == 1 else "")
    axes.autoscale_view()
    _name_line_ends(axes, coefs[-1, named], shown)
    _mark(axes, marks)
    if len(order) < total:
        xlabel += " · " + tr("the {count} strongest of {total:,} lines", count=len(order), total=total)
    style.titles(axes, xlabel, tr("Standardised coefficient"))
    return figure


@style.styled
def plot_cv(
    alphas: ArrayLike,
    mean_loss: ArrayLike,
    se_loss: ArrayLike,
    *,
    ylabel: str,
    alpha_min: float,
    alpha_1se: float,
    counts: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The cross-validated loss, with a band of one standard error. `counts` are the non-zero terms at each alpha."""
    alphas, loss, error = (np.asarray(values, dtype=float) for values in (alphas, mean_loss, se_loss))
    figure, axes = style.new_axes(
        ax, height=3.2, left=style.left_margin(loss - error, loss + error), right=0.3, top=0.33
    )
    _x_axis(axes, alphas, bool((alphas > 0).all()))
    axes.fill_between(alphas, loss - error, loss + error, color=style.BLUE, alpha=0.16, linewidth=0)
    axes.plot(alphas, loss, color=style.BLUE)
    chosen = [int(np.abs(alphas - alpha).argmin()) for alpha in (alpha_min, alpha_1se)]
    axes.plot(alphas[chosen], loss[chosen], "o", color=style.ORANGE, clip_on=False)
    texts = [tr("Lowest loss"), tr("Within 1 SE")]
    if counts is not None:
        texts = [
            tr("{mark} (non-zero: {count:,})", mark=text, count=int(np.asarray(counts)[index]))
            for text, index in zip(texts, chosen, strict=True)
        ]
    _mark(axes, dict(zip(texts, (alpha_min, alpha_1se), strict=True)))
    axes.grid(axis="y")
    style.titles(axes, tr("Penalty (alpha)"), ylabel)
    return figure


def _leading(x: np.ndarray, coefs: np.ndarray, marks: Mapping[str, float] | None) -> np.ndarray:
    """The columns that are ever non-zero, strongest first."""
    sizes = np.abs(coefs)
    # Each point of the path has one vote, so the large coefficients at its overfitted end do not decide alone.
    overall = (sizes / np.maximum(sizes.sum(axis=1, keepdims=True), np.finfo(float).tiny)).sum(axis=0)
    at_mark = sizes[np.abs(x - next(iter(marks.values()))).argmin()] if marks else overall
    return np.lexsort((-overall, -at_mark))[: np.count_nonzero(overall)]


def _make_room(ax: Axes, inches: float) -> None:
    """Narrow the caller's axes for the names, leaving them to the caller's layout engine if there is one."""
    left, bottom, width, height = ax.get_position().bounds
    laid_out = ax.get_in_layout()
    ax.set_position((left, bottom, width * max(1 - inches / style.inches(ax)[0], 0.5), height))
    ax.set_in_layout(laid_out)


def _x_axis(ax: Axes, x: np.ndarray, log: bool) -> None:
    if log:
        style.log_scale(ax, x.min(), x.max())
    ax.set_xmargin(0.01)  # so that a mark at either end shows
    ax.xaxis.set_inverted(bool(x[0] > x[-1]))


def spread(places: np.ndarray, gap: float) -> np.ndarray:
    """The places within 0 to 1 that are nearest to `places`, in the same order, and at least `gap` apart."""
    order = np.argsort(places, kind="stable")
    steps = gap * np.arange(len(places))
    moved = np.empty(len(places))
    moved[order] = np.clip(scipy.optimize.isotonic_regression(places[order] - steps).x, 0, 1 - steps[-1]) + steps
    return moved


def _name_line_ends(ax: Axes, ends: np.ndarray, names: list[str]) -> None:
    if not names:
        return
    (width, height), (low, high) = style.inches(ax), ax.get_ylim()
    places = (ends - low) / (high - low)
    moved = spread(places, min(0.165 / height, 1 / len(names)))
    leaders = [[(1 + 0.02 / width, a), (1 + 0.17 / width, b)] for a, b in zip(places, moved, strict=True)]
    colours = [style.colour(rank) for rank in range(len(names))]
    lines = LineCollection(leaders, colors=colours, linewidths=0.9, transform=ax.transAxes, clip_on=False)
    ax.add_collection(lines, autolim=False)
    for name, place in zip(names, moved, strict=True):
        ax.text(1 + 0.21 / width, place, name, transform=ax.transAxes, va="center")


def _mark(ax: Axes, marks: Mapping[str, float]) -> None:
    lines = [
        ax.axvline(x, color=style.MUTED, linewidth=0.9, linestyle=style.DASHES[1 + index % 3])
        for index, x in enumerate(marks.values())
    ]
    if lines:
        style.legend(ax, lines, list(marks))
