"""The part of a Hessian that joins different rows, for a loss that is no sum over them."""

from __future__ import annotations

import numpy as np

from riata.linear.arrays import Floats
from riata.linear.blas import add_squares, mirror
from riata.linear.design import tiles
from riata.linear.design.base import Design
from riata.linear.design.spans import in_spans, total
from riata.linear.families.family import Coupling
from riata.linear.methods import method
from riata.runtime.compiling import inner, kernel

_CHUNK_ENTRIES = 1 << 17
_APPLY_WORK = 100  # multiply-adds in the time that an entry of X takes
_CANCELLED = 1e-13  # a curvature that is left with this share of its size is rounding
_apply = method("apply")


def subtract_coupling(coupling: Coupling | None, design: Design, gram: Floats) -> None:
    """gram -= (B Z).T @ (B Z), with a few columns of Z in hand at a time."""
    if coupling is None:
        return
    width, terms = design.columns, len(coupling.scales)
    coupled, chunk = np.empty((width, terms)), max(8, _CHUNK_ENTRIES // design.rows)

    def fill(first: int, last: int) -> None:
        for left in range(first, last, chunk):
            right = min(left + chunk, last)
            columns = design if right - left == width else design.select(np.arange(left, right))
            _apply_to(coupling, columns.tile(0, design.rows), coupled[left:right])

    def squares(start: int, stop: int) -> Floats:
        return coupled[:, start:stop] @ coupled[:, start:stop].T

    in_spans(fill, width, design.rows * width * _APPLY_WORK)
    _subtract(total(in_spans(squares, terms, terms * width**2 / 2, terms / (width + 1) / 4)), gram)


@inner
def subtract_coupling_of_tile(coupling: Coupling | None, matrix: tiles.Dense, rows: int, gram: Floats) -> None:
    """The same inside a kernel, for a matrix that fits in one tile. For None it compiles to nothing."""
    if coupling is not None:
        width, terms = len(gram) - 1, len(coupling.scales)
        tile, coupled, squares = np.empty((width + 1, rows)), np.empty((width, terms)), np.zeros((width, width))
        if width:
            tiles.load(matrix, 0, 0, rows, tile)
            _apply_to(coupling, tile, coupled)
            add_squares(coupled, 0, terms, squares, matrix.in_strips)
            mirror(squares)
        _subtract(squares, gram)


@kernel
def _apply_to(coupling: Coupling, columns: Floats, out: Floats) -> None:
    _apply(coupling, columns, out)


@kernel
def _subtract(squares: Floats, gram: Floats) -> None:
    """A column that the loss does not see, such as one that is constant in each stratum, is left with exact zeros.

    The intercept is held at 0, and keeps its own curvature as the yardstick of a step.
    """
    width = len(squares)
    seen = np.empty(width)
    for j in range(width):
        seen[j] = gram[j, j] - squares[j, j] > _CANCELLED * gram[j, j]
    for j in range(width):
        gram[j, width] = gram[width, j] = 0.0
        for i in range(width):
            gram[j, i] = (gram[j, i] - squares[j, i]) * seen[j] * seen[i]
