"""Figures of Shapley values. `values` is rows × columns, and `cells` is the frame of those rows and columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter

from riata.language import tr
from riata.plots import style
from riata.plots.rankings import plot_bars
from riata.plots.text import SIZE, label, labels, text_width

SHADES = LinearSegmentedColormap.from_list("cells", [style.BLUE, "#9a7fb0", style.ORANGE])(np.linspace(0, 1, 7))
SWARM_BINS = 80
LEVELS_PER_INCH = 5
SMALL = SIZE - 1.5


@style.styled
def plot_beeswarm(values: np.ndarray, cells: pd.DataFrame, title: str) -> Figure:
    """A line of dots for each column, coloured by the rank of the row's cell."""
    names, shades = zip(*(_shades(column) for _, column in cells.items()), strict=True)
    keys = {tr("Low value"): SHADES[0], tr("High value"): SHADES[-1]}
    if np.min(shades) < 0:
        keys[tr("Category or missing")] = style.FAINT
    figure, ax = style.row_axes(names, top=0.35)
    ax.set_xlim(*_padded(np.append(values, 0)))
    heights = np.column_stack([row + _swarm(own, ax.get_xlim()) for row, own in enumerate(values.T)])
    ax.axvline(0, color=style.MUTED, linewidth=0.7)
    for shade, colour in [(-1, style.FAINT), *sorted(enumerate(SHADES), key=lambda pair: abs(pair[0] - 3))]:
        own = np.transpose(shades) == shade
        _dots(ax, values[own], heights[own], colour, 2.6, alpha=0.8)
    _legend(ax, keys)
    style.fit_ticks(ax)
    style.titles(ax, title)
    return figure


def _shades(column: pd.Series) -> tuple[str, np.ndarray]:
    """Its name in the figure, and each cell's place in `SHADES` or -1. Of two levels, the second is the high one."""
    numbers, levels = positions(column)
    name = f"{column.name} = {levels[1]}" if len(levels) == 2 else str(column.name)
    ranks = pd.Series(numbers if len(levels) in (0, 2) else np.full(len(numbers), np.nan)).rank()
    shares = (ranks - ranks.min()) / (ranks.max() - ranks.min() or 1)
    return name, (shares * (len(SHADES) - 1)).round().fillna(-1).to_numpy(int)


def positions(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Numbers, years, or places among the levels, with NaN for a missing cell. Only a category has levels."""
    if column.dtype.kind == "M":
        return (column.dt.year + (column.dt.dayofyear - 1) / 366).to_numpy(float, na_value=np.nan), []
    if column.dtype.kind in "fiu":
        return column.to_numpy(float, na_value=np.nan), []
    levels = column.astype("category").cat.remove_unused_categories().cat
    return np.where(levels.codes < 0, np.nan, levels.codes), list(map(str, levels.categories))


def _swarm(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """Offsets that stack close values on both sides of their line."""
    bins = pd.Series(np.round(values * SWARM_BINS / (limits[1] - limits[0])))
    places = bins.groupby(bins).cumcount().to_numpy()
    return np.asarray((places + 1) // 2 * (-1) ** places * min(0.1, 0.8 / (places.max() + 1)))


def _padded(values: np.ndarray) -> tuple[float, float]:
    low, high = values.min(), values.max()
    margin = 0.05 * (high - low or abs(high) or 1)
    return low - margin, high + margin


def _dots(ax: Axes, x: np.ndarray, y: np.ndarray, colour: Any, size: float, alpha: float) -> None:
    """As one path of tiny round strokes, which takes a quarter of the bytes of markers. Set the limits first."""
    if not len(x):
        return
    ends = np.repeat(np.column_stack([x, y]).astype(float), 2, axis=0)
    ends[1::2, 0] += np.ptp(ax.get_xlim()) / style.inches(ax)[0] / 2000
    path = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(x)))
    path.should_simplify = False
    ax.add_artist(PathPatch(path, fill=False, color=colour, alpha=alpha, linewidth=size, capstyle="round", snap=False))


def _legend(ax: Axes, colours: dict[str, Any], width: float | None = None) -> None:
    style.legend(ax, [Line2D([], [], ls="", marker="o", color=own) for own in colours.values()], [*colours], width)


@style.styled
def plot_mean_absolute(names: Sequence[str], means: np.ndarray, outputs: Sequence[str], title: str) -> Figure:
    """A bar for each row of `means`, with a part for each of the `outputs`. The smallest parts share a colour."""
    if means.shape[1] == 1:
        return plot_bars(names, {title: means[:, 0]})
    shown = np.sort(np.argsort(-means.sum(axis=0), kind="stable")[: len(style.PALETTE)])
    keys = {str(outputs[output]): style.colour(place) for place, output in enumerate(shown)}
    keys |= {tr("Others"): style.FAINT} if len(shown) < len(outputs) else {}
    edges = np.column_stack([np.zeros(len(means)), means[:, shown].cumsum(axis=1), means.sum(axis=1)])
    figure, ax = style.row_axes(names, top=style.legend_height([*keys], 0.55 * style.WIDE))
    for colour, starts, stops in zip(keys.values(), edges.T, edges.T[1:], strict=False):
        _bars(ax, starts, stops, colour)
    ax.set_xlim(0, 1.04 * edges.max() or 1)
    _legend(ax, keys)
    style.fit_ticks(ax)
    style.titles(ax, title)
    return figure


def _bars(ax: Axes, starts: np.ndarray, stops: np.ndarray, colours: Any) -> None:
    spans = enumerate(zip(starts, stops, strict=True))
    bars = [[(a, y - 0.33), (b, y - 0.33), (b, y + 0.33), (a, y + 0.33)] for y, (a, b) in spans]
    ax.add_collection(PolyCollection(bars, facecolors=colours, linewidths=0), autolim=False)


@style.styled
def plot_waterfall(names: Sequence[str], values: np.ndarray, base: float, title: str) -> Figure:
    """One row's values as steps from its base value, at the bottom, to its prediction."""
    stops = base + values[::-1].cumsum()[::-1]
    starts, texts = stops - values, [f"{value:+.3g}".replace("-", "−") for value in values]
    figure, ax = style.row_axes(names, right=text_width(texts) + 0.2, top=0.35)
    _bars(ax, starts, stops, [style.ORANGE if value > 0 else style.BLUE for value in values])
    ax.set_xlim(*_padded(np.append(stops, base)))
    for row, text in enumerate(texts):
        place = max(starts[row], stops[row]), row
        ax.annotate(text, place, xytext=(3, 0), textcoords="offset points", va="center", color=style.MUTED)
    marks = {tr("Base value"): (base, "--"), tr("This row"): (stops[0], "-")}
    lines = [ax.axvline(x, color=style.MUTED, linewidth=0.8, linestyle=dashes) for x, dashes in marks.values()]
    style.legend(ax, lines, [f"{name}: {style.tick_text(float(f'{x:.4g}'))}" for name, (x, _) in marks.items()])
    style.fit_ticks(ax)
    style.titles(ax, title)
    return figure


@style.styled
def plot_shapes(
    values: np.ndarray, cells: pd.DataFrame, outputs: Sequence[str], title: str, height: float = 2.6
) -> Figure:
    """A panel for each column, of its values against its cells. Here `values` has a third axis, for the `outputs`."""
    count, gap, left = cells.shape[1], 0.22, style.left_margin(values)
    each = min((style.WIDE - left - 0.15 - gap * (count - 1)) / count, 2.2 * height)
    width = left + 0.15 + count * (each + gap) - gap
    shown = np.sort(np.argsort(-abs(values).sum(axis=(0, 1)), kind="stable")[: len(style.PALETTE)])
    keys = {str(outputs[output]): style.colour(place) for place, output in enumerate(shown) if len(shown) > 1}
    panels = [_Panel(column, each) for _, column in cells.items()]
    bottom = 0.3 + max(panel.overhang for panel in panels)
    top = 0.25 + (style.legend_height([*keys], width - left) if keys else 0)
    figure = style.new_figure(width, bottom + height + top)
    for place, panel in enumerate(panels):
        ax = style.add_axes(figure, left + place * (each + gap), bottom, each, height)
        ax.set_ylim(*_padded(np.append(values[:, :, shown], 0)))
        panel.draw(ax, values[:, place, shown])
        ax.tick_params(labelsize=SMALL, left=not place, labelleft=not place)
    first = figure.axes[0]
    style.titles(first, y=title)
    if keys:
        _legend(first, keys, width - left)
        first.get_legend().set_bbox_to_anchor((0, 1 + 0.25 / height))  # type: ignore[union-attr]
    return figure


class _Panel:
    """Where one column's cells lie along an axis. A category shows its commonest levels. Missing cells come last."""

    def __init__(self, column: pd.Series, width: float) -> None:
        self.column, self.width = column, width
        self.x, levels = positions(column)
        self.missing, self.levels = np.isnan(self.x), []
        if levels or self.missing.all():
            codes, names = np.where(self.missing, len(levels), self.x).astype(int), [*levels, tr("(missing)")]
            counts = np.bincount(codes)
            kept = np.sort(np.argsort(-counts, kind="stable")[: min(int(LEVELS_PER_INCH * width), (counts > 0).sum())])
            self.x = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), np.nan)
            self.levels = labels([names[code] for code in kept], max(0.9, width / len(kept) - 0.1), SMALL)
        longest = text_width(self.levels, SMALL)
        self.slanted = longest * len(self.levels) > 0.95 * width
        self.overhang = max(0.7 * longest - 0.05, 0) * self.slanted

    def draw(self, ax: Axes, values: np.ndarray) -> None:
        jitter = np.random.default_rng(0).uniform(-1, 1, len(self.x))
        x = self._by_level(ax, jitter) if self.levels else self._by_number(ax, jitter)
        seen = (x >= ax.get_xlim()[0]) & (x <= ax.get_xlim()[1])
        ax.axhline(0, color=style.FAINT, linewidth=0.7)
        for place, own in enumerate(values.T):
            _dots(ax, x[seen], own[seen], style.colour(place), 2 + min(self.width / 4, 1), alpha=0.65)
        ax.set_title(label(self.column.name, self.width + 0.3), fontsize=SIZE, pad=4)

    def _by_level(self, ax: Axes, jitter: np.ndarray) -> np.ndarray:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if self.slanted else {}
        ax.set_xticks(range(len(self.levels)), self.levels, **slant)
        ax.set_xlim(-0.6, len(self.levels) - 0.4)
        return np.asarray(self.x + 0.25 * jitter)

    def _by_number(self, ax: Axes, jitter: np.ndarray) -> np.ndarray:
        """A cell far beyond all but a hundredth of the others is left out, as it would squeeze them together."""
        present = self.x[~self.missing]
        least, most = np.quantile(present, [0.01, 0.99])
        reach = most - least or np.inf
        low, high = _padded(present[(present >= least - reach) & (present <= most + reach)])
        x, strip = np.where(self.x > high, np.nan, self.x), (high - low) * 0.18 / self.width * self.missing.any()
        ax.set_xlim(low, high + strip)
        style.fit_ticks(ax)
        ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick <= high])
        if self.column.dtype.kind == "M":
            ax.xaxis.set_major_formatter(FuncFormatter(lambda year, _: f"{year:g}"))
        if strip:
            ax.axvspan(high, high + strip, color=style.GRID, linewidth=0, zorder=0)
            options = {"rotation": 90, "ha": "center", "va": "top", "size": SMALL, "color": style.MUTED}
            ax.text(high + strip / 2, 0.98, tr("(missing)"), transform=ax.get_xaxis_transform(), **options)
        return np.where(self.missing, high + strip * (0.5 + 0.3 * jitter), x)
