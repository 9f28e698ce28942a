"""A selector's y, as a `Target` and its coded values."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from riata.errors import InputError
from riata.models.inputs import check_choice
from riata.survival.outcome import START, STOP, as_outcome, is_outcome
from riata.tables.target import is_count
from riata.targets import Count, Number, Survival, Target, target_with

MOST_CLASS_CODES = 20


def read_target(y: Any, task: str) -> tuple[Target, np.ndarray]:
    check_choice(task, "task", ("auto", "classification", "regression", "count", "survival"))
    if task == "survival" or (task == "auto" and is_outcome(y)):
        outcome = as_outcome(y)
        return Survival(), outcome if np.isfinite(outcome[:, START]).any() else outcome[:, STOP:].copy()
    name = str(getattr(y, "name", None) or "")
    labelled = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf"):
        y = pd.Series(column_or_1d(y, warn=True)).infer_objects().to_numpy()
    numeric = y.dtype.kind in "biuf"
    if not np.isfinite(y).all() if numeric else pd.isna(y).any():
        raise InputError("y contains NaN or infinity. Leave out the rows that have no target.")
    if task == "count" or (task == "auto" and numeric and not labelled and is_count(y.astype(np.float64), name)):
        if not numeric or y.min() < 0:
            raise InputError('With task="count", y must hold numbers from 0.')
        return Count(), y.astype(np.float64)
    if task == "regression" or (task == "auto" and numeric and not labelled and not _are_codes(y)):
        return Number(), y.astype(np.float64)
    codes, levels = pd.factorize(y, sort=True)
    if len(levels) < 2:
        raise InputError(f"y has only one class, {levels[0]}.")
    return target_with(levels.tolist()), codes


def _are_codes(y: np.ndarray) -> bool:
    """Whether numbers stand for classes: they take two values, or count up from 0 or 1 without a gap."""
    if len(set(y[: 2 * MOST_CLASS_CODES].tolist())) > MOST_CLASS_CODES:  # spares sorting a long target
        return False
    levels = np.unique(y).astype(np.float64)
    few = 2 < len(levels) <= min(MOST_CLASS_CODES, len(y) / 2)
    return len(levels) == 2 or (few and levels[0] in (0, 1) and bool((np.diff(levels) == 1).all()))


def of_classes_present(target: Target, y: np.ndarray) -> tuple[Target, np.ndarray]:
    """The same without any class that these rows lack."""
    if not target.is_discrete:
        return target, y
    present, codes = np.unique(y, return_inverse=True)
    return target_with([target.classes[code] for code in present]), codes
