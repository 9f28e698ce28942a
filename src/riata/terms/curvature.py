"""How strongly a fit's residuals bend along each column: a score test of a smooth curve against a line."""

from __future__ import annotations

import numpy as np

from riata.terms.splines import rank_waves

WAVES = 6
MOST_ROWS = 20_000  # a curve that so many do not show is too slight to matter
_CELLS_AT_ONCE = 50_000
# The variances to try for a curve, as multiples of that of its estimate.
_SIGNALS = np.geomspace(0.5, 1e5, 16)[:, None, None]


def tested_rows(count: int) -> np.ndarray | slice:
    """All, or a sample of a long table's."""
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_ROWS]) if count > MOST_ROWS else slice(None)


def curvature_evidence(numbers: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each column, twice the log likelihood ratio of a curve made of `rank_waves` at random heights to a line.

    `residuals` is rows × outputs, times the rows' weights. The scores' variance is taken from the residuals
    themselves, so the test serves any family, and noise whose size varies.
    """
    width = max(1, _CELLS_AT_ONCE // len(numbers))
    blocks = (numbers[:, start : start + width].T for start in range(0, numbers.shape[1], width))
    residuals = residuals / (abs(residuals).max() or 1)
    return np.concatenate([[], *(_evidence(np.ascontiguousarray(block), residuals) for block in blocks)])


def bends(numbers: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """A rough measure of the same in a few passes, to sift very many columns by."""
    distances = abs(numbers - numbers.mean(axis=0))
    distances -= distances.mean(axis=0)
    squares = np.einsum("ij,ij->j", distances, distances)
    return np.asarray(((residuals.T @ distances) ** 2).sum(axis=0) / np.where(squares > 0, squares, np.inf))


def centered_ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank, and a missing value counts as middling. It is several times as quick as SciPy's."""
    known, ranks = ~np.isnan(values), np.zeros(len(values))
    _, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks[known] = (np.cumsum(counts) - (counts + len(places)) / 2)[places]
    return ranks


def _evidence(columns: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    waves = rank_waves(np.array([centered_ranks(column) for column in columns]) / columns.shape[1] + 0.5, WAVES)
    lines = columns - columns.mean(axis=1, keepdims=True)
    lines /= np.maximum(abs(lines).max(axis=1, keepdims=True), 1e-300)
    terms, ratios = np.dstack([np.ones_like(lines), lines, waves]), np.zeros((len(_SIGNALS), len(columns)))
    for residual in residuals.T:
        parts = terms * residual[:, None]
        scores, variance = parts.sum(axis=1)[:, :, None], parts.swapaxes(1, 2) @ parts
        # The intercept and the line are profiled out.
        shared = variance[:, 2:, :2] @ np.linalg.pinv(variance[:, :2, :2], hermitian=True)
        sizes, axes = np.linalg.eigh(variance[:, 2:, 2:] - shared @ variance[:, :2, 2:])
        sizes = np.where(sizes > 1e-9 * variance[:, 0, :1], sizes, 0)
        along = (axes.swapaxes(1, 2) @ (scores[:, 2:] - shared @ scores[:, :2]))[:, :, 0]
        squares = along**2 / np.where(sizes > 0, sizes, np.inf)
        signals = _SIGNALS * sizes / np.maximum(sizes[:, -1:], 1e-300)
        ratios += (squares * signals / (1 + signals) - np.log1p(signals)).sum(axis=2)
    return np.asarray(ratios.max(axis=0))
