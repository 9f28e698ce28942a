"""Natural cubic splines, which go on straight beyond their outer knots, and the terms of a column's curve."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

MOST_KNOTS = 20
# A wave with k half-periods over a column's ranks is expected to be k ** -DECAY times as high as one with one.
DECAY = 1.5


class Spline(NamedTuple):
    """Several functions on the same knots, each as piecewise cubics.

    Piece i holds where i knots lie at or below x. It is a polynomial in x less the last of those, or the first knot.
    """

    knots: np.ndarray
    pieces: np.ndarray  # knots + 1 × powers from 0 to 3 × functions

    @classmethod
    def through(cls, knots: np.ndarray, values: np.ndarray) -> Spline:
        """The natural splines that take these values, knots × functions."""
        from scipy.interpolate import CubicSpline  # slow to load, and a saved model does without it

        cubics = CubicSpline(knots, values, bc_type="natural")
        pieces = np.zeros((len(knots) + 1, 4, values.shape[1]))
        pieces[1:-1] = cubics.c[::-1].swapaxes(0, 1)
        pieces[[0, -1], 0], pieces[[0, -1], 1] = values[[0, -1]], cubics(knots[[0, -1]], 1)
        return cls(knots, pieces)

    def at(self, x: np.ndarray) -> np.ndarray:
        """Rows × functions."""
        piece = np.searchsorted(self.knots, x, side="right")
        step, by_power = x - self.knots[np.maximum(piece - 1, 0)], self.pieces.transpose(1, 2, 0)
        values = by_power[3].take(piece, axis=1)
        for power in (2, 1, 0):
            values *= step
            values += by_power[power].take(piece, axis=1)
        return np.asarray(values.T)

    def combined(self, weights: np.ndarray) -> Spline:
        """The weighted sums of the functions, for functions × sums."""
        return Spline(self.knots, self.pieces @ weights)

    def raised(self, heights: np.ndarray) -> Spline:
        """With a constant added to each function."""
        return Spline(self.knots, self.pieces + np.outer([1, 0, 0, 0], heights))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], functions: int) -> Spline:
        """The inverse of `_asdict`. Raises KeyError, TypeError or ValueError if `data` is damaged."""
        knots, pieces = (np.array(data[field], np.float64) for field in cls._fields)
        shaped = knots.ndim == 1 and len(knots) > 0 and pieces.shape == (len(knots) + 1, 4, functions)
        if not (shaped and np.isfinite(knots).all() and np.isfinite(pieces).all() and (np.diff(knots) > 0).all()):
            raise ValueError("The curve's pieces do not fit its knots.")
        return cls(knots, pieces)


def rank_waves(ranks: np.ndarray, count: int) -> np.ndarray:
    """What a smooth effect is expected to be made of, along a new last axis. `ranks` run from 0 to 1.

    On ranks, the logarithm of a skewed column is smooth.
    """
    waves, first = np.empty((count + 1, *ranks.shape)), np.cos(np.pi * ranks)
    waves[0], waves[1] = 1, first
    for k in range(2, count + 1):
        waves[k] = 2 * first * waves[k - 1] - waves[k - 2]
    return np.asarray(np.moveaxis(waves[1:], 0, -1) * np.arange(1, count + 1) ** -DECAY)


def curve_terms(values: np.ndarray) -> Spline | None:
    """What a natural spline on a column's training `values` adds to a line; None with under three distinct ones.

    The terms are the principal components of the splines nearest to the `rank_waves`, so they come smoothest first,
    and each is as large as its part in a curve is expected to be. A penalty on their coefficients smooths. The waves
    run half by rank and half by value, so that a curve can bend both where the rows crowd and in a thin tail.
    """
    distinct, counts = np.unique(values, return_counts=True)
    knots = _knots(distinct, len(values))
    if len(knots) < 3:
        return None
    shares, span = (np.cumsum(counts) - counts / 2) / len(values), knots[-1] - knots[0]
    # Points between the knots keep a curve from swinging in a stretch that has no rows.
    between = np.interp(np.linspace(0, len(knots) - 1, 3 * len(knots) - 2), np.arange(len(knots)), knots)
    points = np.r_[np.repeat(distinct, counts)[np.linspace(0, len(values) - 1, 200).astype(int)], between]
    weights = np.r_[np.ones(200), np.full(len(between), 0.3)][:, None] / 200**0.5
    cardinal = Spline.through(knots, np.eye(len(knots)))
    design, lines = weights * cardinal.at(points), np.column_stack([np.ones(len(knots)), (knots - knots[0]) / span])
    waves = weights * rank_waves((np.interp(points, distinct, shares) + (points - knots[0]) / span) / 2, 2 * len(knots))
    heights = np.linalg.lstsq(design, waves)[0]
    heights -= lines @ np.linalg.lstsq(design[:200] @ lines, design[:200] @ heights)[0]
    heights = heights @ np.linalg.svd(design @ heights, full_matrices=False)[2][: len(knots) - 2].T
    return cardinal.combined(heights * np.where(heights[-1] < 0, -1, 1))


def _knots(distinct: np.ndarray, rows: int) -> np.ndarray:
    """Among the distinct values, from the lowest to the highest, and evenly spaced half by rank, half by value."""
    count = int(np.clip(1.4 * np.cbrt(rows), 4, MOST_KNOTS))
    if not 1e-80 < (span := distinct[-1] - distinct[0]) < 1e80:  # its cube must not overflow
        return distinct[:1]
    if len(distinct) > count:
        places = np.linspace(0, 1, len(distinct)) + (distinct - distinct[0]) / span
        distinct = distinct[np.interp(np.linspace(0, 2, count), places, np.arange(len(distinct))).round().astype(int)]
    return distinct[np.diff(distinct, prepend=-np.inf) > 1e-7 * span]  # nearer knots would leave no digits
