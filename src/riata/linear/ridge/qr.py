"""The spectrum by QR of the rows, which keeps the digits that cross-products lose."""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.design.base import Design
from riata.linear.design.spans import in_spans
from riata.linear.ridge.spectrum import Spectrum


def triangle(design: Design, columns: Indices, targets: Floats, weights: Floats) -> Any:
    """R of the QR decomposition of these columns and then the targets, with weighted rows, a block at a time."""
    width = len(columns) + len(targets)
    height = max(8 * width, 65_536 // width)

    def part(start: int, stop: int) -> Any:
        own, upper = design.take(slice(start, stop)), np.zeros((width, width))
        for top in range(start, stop, height):
            rows = slice(top, min(top + height, stop))
            block = np.vstack([own.tile(top - start, rows.stop - start)[columns], targets[:, rows]])
            upper = joined(upper, (block * np.sqrt(weights[rows])).T)
        return upper

    return joined(*in_spans(part, design.rows, 4.0 * design.rows * width**2, design.rows / height))


def joined(*blocks: Floats) -> Any:
    """R of blocks of rows, or of their own Rs (Demmel et al., 2012)."""
    return np.linalg.qr(np.hstack([block.T for block in blocks]).T, mode="r")


def centered_triangle(design: Design, targets: Floats, weights: Floats, mean: Floats) -> Any:
    """R of a column of ones, the columns and the targets, about the whole table's `mean` of both."""
    width = design.columns
    centered = design.standardized(mean[:width], np.ones(width))
    return triangle(centered, np.arange(-1, width), targets - mean[width:, None], weights)


def spectrum_of_rows(
    design: Design, center: Floats, factor: Floats, targets: Floats, weights: Floats, centered: bool
) -> Spectrum:
    """By QR of the columns (X - center) * factor whose factor is not 0."""
    # Scaling by powers of two rounds nothing. The rest of the factor is applied to the triangle.
    used, (rest, exponents) = np.flatnonzero(factor), np.frexp(factor)
    scaled, count = design.standardized(center, np.ldexp(1.0, exponents)), len(used)
    # The column of ones goes first, and takes up the rounding of the means.
    chosen = np.append(len(factor), used)[not centered :]
    whole = triangle(scaled, chosen, targets, weights)
    upper, width = whole[centered:, centered:], len(whole)
    left, lengths, right = np.linalg.svd(upper[:count, :count] * rest[used])
    # Values far from zero are rounded in proportion to the mean, which must not pass for a further direction.
    offsets = np.abs(right) @ np.abs(center * factor)[used] * weights.sum() ** 0.5
    lengths[lengths <= np.finfo(float).eps * (max(width, 30) * lengths.max(initial=0) + offsets)] = 0
    return Spectrum(lengths**2, right.T, upper[:count, count:].T @ left, (upper[count:, count:] ** 2).sum(axis=0))
