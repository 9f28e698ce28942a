"""The exact dependencies among terms, and which term to blame for each."""

from __future__ import annotations

import numpy as np

from riata.diagnostics.factor import Factor, Spectrum
from riata.terms.terms import Terms

MAJOR_WEIGHT = 0.5  # in a dependency, as a share of the second largest
TIE = 1e-9  # between relevances


def solve_null_space(factor: Factor, spared: np.ndarray | bool = False) -> tuple[np.ndarray, np.ndarray]:
    """One term to blame for each exact dependency, and the dependencies. Later terms are blamed first, `spared` last.

    Row i of the second result is a null vector with 1 at the i-th of those terms and 0 at the others.
    """
    spectrum = factor.spectrum
    rows = spectrum.null.T * spectrum.dependent
    pivots = np.zeros(len(rows), dtype=np.intp)
    for step in range(len(rows)):
        sizes = np.abs(rows[step:]).max(axis=0)
        if (others := sizes * (sizes > spectrum.null_error) * np.logical_not(spared)).any():
            sizes = others
        pivot = pivots[step] = np.flatnonzero(sizes >= 0.01 * sizes.max())[-1]
        best = step + np.abs(rows[step:, pivot]).argmax()
        rows[[step, best]] = rows[[best, step]]
        _pivot(rows, step, pivot)
    return pivots[::-1], _without_rounding(rows, pivots, spectrum)[::-1]


def blame_least_relevant(
    factor: Factor, terms: Terms, relevance: np.ndarray, pivots: np.ndarray, rows: np.ndarray
) -> None:
    """Move the blame that `solve_null_space` laid on a whole column to the term least related to the target.

    A minor term is passed over, as the others would stay nearly dependent without it.
    """
    for index, row in enumerate(rows):
        if terms.counts[terms.sources[pivots[index]]] == 1:
            weights = np.abs(row)
            major = np.flatnonzero(weights >= MAJOR_WEIGHT * np.sort(weights)[-2])
            least = major[relevance[major] <= relevance[major].min() + TIE]
            pivots[index] = pivots[index] if pivots[index] in least else least[-1]
            _pivot(rows, index, pivots[index])
    _without_rounding(rows, pivots, factor.spectrum)


def _pivot(rows: np.ndarray, row: int, term: int) -> None:
    """Make `term` 1 in one null vector and 0 in the others."""
    unit = rows[row] / rows[row, term]
    rows -= np.outer(rows[:, term], unit)
    rows[row] = unit


def _without_rounding(rows: np.ndarray, pivots: np.ndarray, spectrum: Spectrum) -> np.ndarray:
    rows[np.abs(rows) <= spectrum.null_error * np.linalg.norm(rows, axis=1, keepdims=True)] = 0
    rows[np.arange(len(rows)), pivots] = 1
    return rows
