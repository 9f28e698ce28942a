"""The splits of a cross-validation, from a count, a splitter, index pairs or a fold label for each row."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from riata.blocks.rows import NO_TRAINING_ROWS
from riata.errors import InputError
from riata.language import Message, tr
from riata.linear.arrays import Floats, Indices
from riata.linear.path.validation import Split
from riata.models.inputs import check_length


def splits_of(
    cv: Any, X: Any, y: Floats, weights: Floats, groups: Any, classes: Any, seed: Any, events: bool = False
) -> list[Split]:
    """`y` holds places among `classes`, if there are any. They are shared out evenly, as are `events`."""
    stratified = events or classes is not None
    rows, target = len(y), y.astype(np.int64) if stratified else y
    if not hasattr(cv, "split") or type(cv).__module__.startswith("sklearn.model_selection"):
        X = np.empty((rows, 0))  # they only count its rows, but would first copy a CSC matrix
    if groups is not None:
        check_length(groups := np.asarray(groups), "groups", rows)
    if isinstance(cv, Integral):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            cv = list(_splitter(int(cv), target, groups, stratified, seed).split(X, target, groups))
    elif np.isscalar(cv):
        raise InputError(f"cv must be a whole number, a splitter, (train, test) pairs or fold labels; got {cv!r}.")
    elif hasattr(cv, "__len__") and not hasattr(cv, "split") and np.isscalar(next(iter(cv), None)):
        check_length(labels := np.asarray(cv), "cv", rows)
        cv = [(labels != label, labels == label) for label in np.unique(labels)]
    elif hasattr(cv, "split"):
        cv = cv.split(X, target, groups)
    splits = [(_as_rows(train, rows), _as_rows(test, rows)) for train, test in cv]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise InputError("cv must give at least one split, each with training rows and test rows.")
    if not weights.all() and not all(weights[train].any() for train, _ in splits):
        raise InputError(NO_TRAINING_ROWS)
    if classes is not None:
        _check_classes(splits, y.astype(np.int64), weights, classes)
    return splits


def check_events(splits: list[Split], weighted_events: Floats) -> None:
    count = np.count_nonzero(weighted_events)
    if not all(weighted_events[train].any() for train, _ in splits):
        raise InputError(
            Message(
                "A training fold has no events: the number of events is {count}. "
                "Collect more of them, or fit at a fixed alpha.",
                count=count,
            )
        )
    if count < min(len(splits), 5):
        text = tr("The number of events is only {count}, so the chosen alpha is uncertain.", count=count)
        warnings.warn(text, UserWarning, stacklevel=5)


def check_count(count: int) -> None:
    if count < 2:
        raise InputError(f"cv must be at least 2; got {count}.")


def _splitter(count: int, y: Any, groups: Any, stratified: bool, seed: Any) -> Any:
    """A small table gets as many folds as it can fill."""
    from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

    check_count(count)
    if stratified:
        count = min(count, np.bincount(y).max())
    count = min(count, len(y if groups is None else np.unique(groups)))
    if count < 2:
        raise InputError(Message("Cross-validation needs at least two groups, and a class with two rows."))
    kinds = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
    return kinds[stratified](count, shuffle=True, random_state=seed)


def _as_rows(indices: Any, rows: int) -> Indices:
    indices = np.asarray(indices)
    if indices.dtype == bool and indices.shape == (rows,):
        return np.flatnonzero(indices)
    numbers = np.require(indices, np.int64, ("C", "W"))
    # Seen as unsigned, a negative number is too large as well.
    if indices.size and (indices.ndim != 1 or indices.dtype.kind not in "iu" or numbers.view(np.uint64).max() >= rows):
        raise InputError(f"Each split must be two lists of row numbers from 0 to {rows - 1}.")
    return numbers


def _check_classes(splits: list[Split], codes: Indices, weights: Floats, classes: Any) -> None:
    counts = np.bincount(codes[weights > 0], minlength=len(classes))
    rarest = int(np.argmin(np.where(counts > 0, counts, len(codes))))
    facts = {"label": classes[rarest], "count": int(counts[rarest])}
    if any(np.count_nonzero(np.bincount(codes[train], weights[train])) < 2 for train, _ in splits):
        raise InputError(
            Message(
                "A training fold has only one class: the number of rows of class {label} is {count}. "
                "Collect more of them, or fit at a fixed alpha.",
                **facts,
            )
        )
    if counts[rarest] < min(len(splits), 5):
        text = tr("The number of rows of class {label} is only {count}, so the chosen alpha is uncertain.", **facts)
        warnings.warn(text, UserWarning, stacklevel=6)
