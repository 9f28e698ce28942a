"""Telling copied rows from rows that are equal by chance."""

from __future__ import annotations

import numpy as np

BLOCKS = 8


def copied_rows(X: np.ndarray) -> np.ndarray:
    """Group numbers that join the rows of X (numbers, with NaN for missing) that are copies of one another.

    Coarse columns make equal rows by chance, and new rows will repeat them too. So equal rows count as copies only if
    chance is unlikely to give that row again, and if such rows repeat far more often than chance would have them.
    """
    # Equal rows must have equal bytes: adding 0 turns -0 into 0.
    X = np.where(np.isnan(X), np.inf, X + 0.0)
    if np.diff(np.sort(X.view(f"u{X.itemsize}").sum(axis=1))).all():
        return np.arange(len(X))  # rows whose bytes add up differently differ, and sums are quick to sort
    pattern = _numbered(X)
    _, first, counts = np.unique(pattern, return_index=True, return_counts=True)
    if len(first) == len(X):
        return np.arange(len(X))
    expected = np.maximum(_from_independent_columns(X, first, counts), _from_near_misses(X[first]))
    unlikely = expected < 0.5
    copied = unlikely & (counts > 1)
    if copied.sum() <= 2 * expected[unlikely].sum():
        return np.arange(len(X))
    return np.unique(np.where(copied[pattern], first[pattern], np.arange(len(X))), return_inverse=True)[1]


def _numbered(X: np.ndarray) -> np.ndarray:
    """Equal rows get equal numbers."""
    X = np.ascontiguousarray(X)
    return np.unique(X.view(np.dtype((np.void, X.itemsize * X.shape[1]))).ravel(), return_inverse=True)[1]


def _from_independent_columns(X: np.ndarray, first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How often each of the distinct rows `first` would come again, if the other rows' columns were drawn apart."""
    expected, typical = np.full(len(first), float(len(first))), float(len(X))
    for column in X.T:
        if typical < 1 and expected.sum() < 0.01:
            break
        _, value, sizes = np.unique(column, return_inverse=True, return_counts=True)
        expected *= (sizes[value[first]] - counts) / len(X)
        typical *= float(np.sum((sizes / len(X)) ** 2))
    # Where even a typical row would come again, no row is surely a copy.
    return expected if typical < 1 else np.full(len(first), np.inf)


def _from_near_misses(distinct: np.ndarray) -> np.ndarray:
    """The same from the rows that differ only in one block of columns, which allows for columns that go together."""
    rows, expected = len(distinct), np.zeros(len(distinct))
    blocks = np.column_stack(
        [_numbered(block) for block in np.array_split(distinct, min(BLOCKS, distinct.shape[1]), axis=1)]
    )
    for index in range(blocks.shape[1] if blocks.shape[1] > 1 else 0):
        elsewhere, own = _numbered(np.delete(blocks, index, axis=1)), blocks[:, index]
        near, alike = np.bincount(elsewhere)[elsewhere] - 1, np.bincount(own)[own] - 1
        expected = np.maximum(expected, near * alike / (rows - alike))
    return expected
