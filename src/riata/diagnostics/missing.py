"""Which rows to use when some numbers are missing.

Filling in cells weakens correlations and hides exact dependencies, so the complete rows are preferred.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from riata.diagnostics.factor import LARGEST_FACTOR, Factor
from riata.language import Message

FEWEST_ROWS = 3


def filled(matrix: Any, learn_from: Any = slice(None)) -> Any:
    """The matrix with each missing cell replaced by its column's mean over the rows `learn_from`."""
    if sparse.issparse(matrix) or not (missing := np.isnan(matrix)).any():
        return matrix
    known = np.maximum((~missing[learn_from]).sum(axis=0), 1)
    return np.where(missing, np.nansum(matrix[learn_from], axis=0) / known, matrix)


def choose_rows(
    matrix: np.ndarray, is_indicator: np.ndarray, precision: float
) -> tuple[np.ndarray, np.ndarray, list[Message]]:
    """Which rows to use, their matrix, and notes that say so.

    The complete rows will do if they are at least half, if every number still varies, and least squares stays possible.
    """
    total, width = matrix.shape
    missing = np.isnan(matrix)
    empty = missing.all(axis=0)
    complete = ~(missing & ~empty).any(axis=1)
    count = int(complete.sum())
    if count == total:
        return complete, matrix, []
    enough = count >= max(total / 2, FEWEST_ROWS, min(width + 2, 0.9 * total if width >= total else total))
    varied = (np.fmax.reduce(matrix) > np.fmin.reduce(matrix)) & ~is_indicator
    if not (enough and np.ptp(matrix[complete], axis=0)[varied].all()):
        return np.ones(total, bool), matrix, [missing_note(count, total, filled=True)]

    kept, matrix = complete.copy(), np.where(empty, 0, matrix)
    if width < count and width <= LARGEST_FACTOR:
        for row, values in _counterexamples(matrix, complete, precision).items():
            kept[row], matrix[row] = True, values
    if kept.sum() == count:
        return kept, matrix[kept], [missing_note(count, total, filled=False)]
    note = Message(
        "Of {total:,} rows, the {count:,} with no missing number are used. So are {extra:,} more, with their missing "
        "numbers estimated, as a level would vanish or a dependency would look exact without them.",
        total=total,
        count=count,
        extra=int(kept.sum()) - count,
    )
    return kept, matrix[kept], [note]


def _counterexamples(matrix: np.ndarray, complete: np.ndarray, precision: float) -> dict[int, np.ndarray]:
    """Enough of the other rows to refute every exact dependency, or constant, that holds in only the complete ones.

    Their missing cells are estimated by regression, so that they hide no dependency that is real.
    """
    factor = Factor.of_rows(matrix[complete], precision)
    spectrum, scales = factor.spectrum, np.where(factor.sd > 0, factor.sd, np.maximum(np.abs(factor.mean), 1))
    null, found = spectrum.null * spectrum.dependent[:, None], {}
    for row in np.flatnonzero(~complete).tolist():
        if not null.size:
            break
        values = (matrix[row] - factor.mean) / scales
        unknown = np.isnan(values)
        values[unknown] = 0
        rounding = 100 * (spectrum.null_error @ np.abs(values) + factor.rounding.max()) + 1e-8
        if np.linalg.norm(_closest(values, unknown, null) @ null) <= rounding:
            continue
        values = _closest(_closest(values, unknown, spectrum.inverse_root), unknown, null)
        found[row] = np.where(unknown, factor.mean + scales * values, matrix[row])
        null = null @ np.linalg.svd([values @ null])[2][1:].T  # the dependencies that this row obeys
    return found


def _closest(values: np.ndarray, unknown: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The values, with the unknown ones moved as little as makes `values @ directions` shortest."""
    left, sizes, right = np.linalg.svd(directions[unknown], full_matrices=False)
    moved = values.copy()
    moved[unknown] -= left @ (right @ (values @ directions) / np.where(sizes > 1e-8, sizes, np.inf))
    return moved


def missing_note(count: int, total: int, filled: bool) -> Message:
    """What was done about missing numbers, where `count` rows are complete."""
    if not filled:
        return Message(
            "Only the rows with no missing number are used: {count:,} of {total:,}.", count=count, total=total
        )
    return Message(
        "The complete rows ({count:,} of {total:,}) would not do, so each missing number is replaced by its column's "
        "mean. This blurs the correlations.",
        count=count,
        total=total,
    )
