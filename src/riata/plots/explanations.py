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
    figure, ax = style.row_axes(names, top=style.legend_height(list(keys), 3.9))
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
    """Numbers, days since 1970, or places among the levels, with NaN for a missing cell. Only a category has levels."""
    if column.dtype.kind == "M":
        return ((column - pd.Timestamp(0, tz=column.dt.tz)) / pd.Timedelta(days=1)).to_numpy(float), []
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
    # Sorted, or their order in an SVG would link a row's cells from panel to panel.
    ends = np.repeat(np.column_stack([x, y]).astype(float)[np.lexsort((y, x))], 2, axis=0)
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
    texts = ["+" * int(value > 0) + _rounded(value, 3) for value in values]
    figure, ax = style.row_axes(names, right=text_width(texts) + 0.25, top=0.5)
    _bars(ax, stops - values, stops, [style.ORANGE if value > 0 else style.BLUE for value in values])
    ax.set_xlim(*_padded(np.append(stops, base)))
    for row, text in enumerate(texts):
        ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", color=style.MUTED)
    marks = {tr("Base value"): (base, "--"), tr("This row"): (stops[0], "-")}
    lines = [ax.axvline(x, color=style.MUTED, linewidth=0.8, linestyle=dashes) for x, dashes in marks.values()]
    style.legend(ax, lines, [f"{name}: {_rounded(x, 4)}" for name, (x, _) in marks.items()])
    style.fit_ticks(ax)
    style.titles(ax, title)
    return figure


def _rounded(value: float, digits: int) -> str:
    return style.tick_text(float(f"{value:.{digits}g}"))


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
    panels = [_Panel(cells.iloc[:, place], values[:, place, shown], each) for place in range(count)]
    bottom = 0.3 + max(panel.overhang for panel in panels)
    top = 0.25 + (style.legend_height([*keys], width - left) if keys else 0)
    figure = style.new_figure(width, bottom + height + top)
    for place, panel in enumerate(panels):
        ax = style.add_axes(figure, left + place * (each + gap), bottom, each, height)
        ax.set_ylim(*_padded(np.append(values[:, :, shown], 0)))
        panel.draw(ax)
        ax.tick_params(labelsize=SMALL, left=not place, labelleft=not place)
    first = figure.axes[0]
    style.titles(first, y=title)
    if keys:
        _legend(first, keys, width - left)
        first.get_legend().set_bbox_to_anchor((0, 1 + 0.25 / height))  # type: ignore[union-attr]
    return figure


class _Panel:
    """One column's values, rows × outputs, along its cells. Missing cells come last."""

    def __init__(self, column: pd.Series, values: np.ndarray, width: float) -> None:
        self.column, self.values, self.width = column, values, width
        self.x, levels = positions(column)
        self.missing, self.jitter = np.isnan(self.x), np.random.default_rng(0).uniform(-1, 1, len(values))
        self.levels = self._place_levels([*levels, tr("(missing)")]) if levels or self.missing.all() else []
        longest = text_width(self.levels, SMALL)
        self.slanted = longest * len(self.levels) > 0.95 * width
        self.overhang = max(0.7 * longest - 0.05, 0) * self.slanted

    def _place_levels(self, names: list[str]) -> list[str]:
        """If there is no room for all, those that contribute least share the last place."""
        codes, room = np.where(self.missing, len(names) - 1, self.x).astype(int), int(LEVELS_PER_INCH * self.width)
        kept = np.unique(codes)
        others = [tr("Others")] * (len(kept) > room)
        if others:
            kept = np.sort(kept[np.argsort(-np.bincount(codes, abs(self.values).sum(axis=1))[kept])[: room - 1]])
        self.x = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), len(kept))
        return labels([names[code] for code in kept] + others, max(0.9, self.width / len(kept) - 0.1), SMALL)

    def draw(self, ax: Axes) -> None:
        x = self._by_level(ax) if self.levels else self._by_number(ax)
        seen = ~np.isnan(x)
        ax.axhline(0, color=style.FAINT, linewidth=0.7, zorder=0.5)
        for place, own in enumerate(self.values.T):
            _dots(ax, x[seen], own[seen], style.colour(place), 2 + min(self.width / 4, 1), alpha=0.65)
        ax.set_title(label(self.column.name, self.width + 0.3), fontsize=SIZE, pad=4)

    def _by_level(self, ax: Axes) -> np.ndarray:
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if self.slanted else {}
        ax.set_xticks(range(len(self.levels)), self.levels, **slant)
        ax.set_xlim(-0.6, len(self.levels) - 0.4)
        return np.asarray(self.x + 0.25 * self.jitter)

    def _by_number(self, ax: Axes) -> np.ndarray:
        x = np.where(_is_wild(self.x), np.nan, self.x)
        low, high = _padded(x[~np.isnan(x)])
        strip = (high - low) * 0.18 / self.width * self.missing.any()
        ax.set_xlim(low, high + strip)
        if self.column.dtype.kind == "M":
            count = max(2, int(self.width))
            ticks = np.round(low + (high - low) * (np.arange(count) + 0.5) / count)
            texts = np.datetime_as_string(ticks.astype("M8[D]"), "M" if high - low > 60 * count else "D").tolist()
        else:
            style.fit_ticks(ax)
            ticks = ax.get_xticks()[(ax.get_xticks() >= low) & (ax.get_xticks() <= high)]
            texts = [style.tick_text(tick).replace(",", "," * int(high >= 1e4)) for tick in ticks]  # may be years
        ax.set_xticks(ticks, texts)
        if strip:
            ax.axvspan(high, high + strip, color=style.GRID, linewidth=0, zorder=0)
            y, side = (0.02, "bottom") if self.values[self.missing].mean() > np.mean(ax.get_ylim()) else (0.98, "top")
            options: dict[str, Any] = {"rotation": 90, "ha": "center", "va": side, "size": SMALL, "color": style.MUTED}
            ax.text(high + strip / 2, y, tr("(missing)"), transform=ax.get_xaxis_transform(), **options)
        return np.where(self.missing, high + strip * (0.5 + 0.3 * self.jitter), x)


def _is_wild(numbers: np.ndarray) -> np.ndarray:
    """Whether a cell lies so far beyond all but a hundredth of the others that it would squeeze them together."""
    least, most = np.nanquantile(numbers, [0.01, 0.99])
    return np.asarray(abs(numbers - (least + most) / 2) > 3 * (most - least or np.inf))
