"""The public functions: they check the input, and put the parts of a diagnosis together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from riata.diagnostics.comparison import compare_fits
from riata.diagnostics.correlation import UnitColumns
from riata.diagnostics.factor import Factor, dense
from riata.diagnostics.result import Diagnosis
from riata.diagnostics.structure import from_factor, from_rows
from riata.diagnostics.terms import FEWEST_ROWS, Encoded, Terms, encode, filled, too_small
from riata.errors import InputError
from riata.evaluation.splits import Fold, Splitter, copied_rows, merge_groups
from riata.language import Message
from riata.runtime.threads import one_blas_thread
from riata.tables.target import find_target

LARGEST_RESAMPLED = 1500  # the side of the largest system that is solved for every resample
MOST_LOADINGS = 50_000_000


def diagnose(
    X: Any,
    y: Any = None,
    *,
    compare: bool = True,
    cv: Any = 5,
    groups: Any = None,
    positive: Any = None,
    random_state: int = 0,
) -> Diagnosis:
    """Measure how collinear the columns of X are, name their dependencies, and say what to do about them.

    Parameters
    ----------
    X : array, sparse matrix, or pandas or Polars frame, n × p
        Text and categorical columns count as categories. Cells may be missing.
    y : n numbers or labels, optional
        Of collinear columns, the advice then keeps those closest to it. Rows with no target are left out.
    compare : bool
        With y, whether to fit least squares beside ridge, which takes most of the time.
    cv : count of folds, scikit-learn splitter, or (train, test) index pairs
        For the held-out error.
    groups : n labels, optional
        Rows with the same label stay in one fold.
    positive : label, optional
        The one of two classes to code as 1. By default, that which names an event, or else the rarer.
    random_state : int
        The seed of the folds and the resamples.

    Returns
    -------
    Diagnosis
        With `vif` (generalised for categories: Fox and Monette, 1992), `condition_number`, `condition_indices`
        (Belsley, Kuh and Welsch, 1980), `dependencies`, `advice` and more. Print it for a summary.
    """
    target = None if y is None else _as_target(y)
    data = encode(X, None if target is None else target.notna().to_numpy())
    with one_blas_thread():
        matrix, terms = filled(data.matrix), data.terms
        if target is not None:
            terms = replace(terms, relevance=_relevance(matrix, target[data.kept]))
        diagnosis = replace(from_rows(matrix, terms, data.precision), notes=data.notes, filled=data.share_missing)
        if target is None:
            return diagnosis
        if target.hasnans:
            note = Message("Rows with no target are left out: {count:,}.", count=int(target.isna().sum()))
            diagnosis.notes.insert(0, note)
        if not compare:
            return diagnosis
        data = _affordable(data, diagnosis.notes, random_state)
        numbers = target.dtype == np.float64 and not target.dropna().isin([0, 1]).all()
        found, values = find_target(target[data.kept], "regression" if numbers else None, positive, [])
        folds = _folds(data, values, bool(found.classes), cv, groups, random_state)
        diagnosis = replace(diagnosis, found=diagnosis.details)
        comparison = compare_fits(data, values, list(found.classes), diagnosis, folds, random_state)
        return replace(diagnosis, comparison=comparison)


def diagnose_moments(
    count: float,
    mean: np.ndarray,
    cross: np.ndarray,
    names: Sequence[str],
    source: Sequence[str] | None = None,
    relevance: Mapping[str, float] | None = None,
) -> Diagnosis:
    """As `diagnose(X)`, from moments that can be merged over any number of row blocks.

    `mean` (p) and `cross` (p × p, the sums of products about the mean) describe `count` rows of the terms `names`.
    Where terms are the indicators of a category, one level left out, `source` names the column of each term.
    `relevance`, such as that of a sample's diagnosis, stands in for a target in the choice of columns to drop.
    """
    if count < FEWEST_ROWS or not len(names):
        raise too_small()
    if np.shape(mean) != (len(names),) or np.shape(cross) != (len(names),) * 2 or not np.isfinite(cross).all():
        raise InputError(f"For {len(names)} names, mean must hold as many finite numbers, and cross their square.")
    codes, columns = pd.factorize(pd.Index(names if source is None else source))
    by_term = np.array([relevance.get(name, 0.0) for name in names]) if relevance else None
    with one_blas_thread():
        factor = Factor.of_moments(count, np.asarray(mean, dtype=float), np.asarray(cross, dtype=float))
        return from_factor(factor, Terms(list(names), codes, list(columns), by_term))


def _as_target(y: Any) -> pd.Series:
    """Floats, or a categorical of text."""
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = pd.DataFrame(y).iloc[:, 0]
    if np.ndim(y) != 1:
        raise InputError("y must hold one number or label for each row.")
    target = pd.Series(y).infer_objects()
    target = target.rename("y" if target.name is None else target.name)
    if target.dtype.kind not in "iuf":
        return target.astype("string").astype("category")
    if np.isinf(target := target.astype(np.float64)).any():
        raise InputError("y holds an infinite value. Correct it, or make it NaN to leave the row out.")
    return target


def _relevance(matrix: Any, target: pd.Series) -> np.ndarray:
    """Each term's squared correlation with the target, or with the closest of its classes."""
    if target.dtype == np.float64:
        responses = UnitColumns.of(target.to_numpy()[:, None])[0]
    else:
        codes = target.cat.codes.to_numpy()
        responses = UnitColumns.of(sparse.coo_array((np.ones(len(codes)), (np.arange(len(codes)), codes))))[0]
    columns = UnitColumns.of(matrix)[0]
    correlations = dense(columns.matrix.T @ responses.matrix) - np.outer(columns.offset, responses.offset)
    return (correlations**2).max(axis=1)


def _affordable(data: Encoded, notes: list[Message], seed: int) -> Encoded:
    """All the rows, unless both they and the terms are so many that resampling would take hours."""
    rows, width = data.matrix.shape
    most = max(min(LARGEST_RESAMPLED, MOST_LOADINGS // width), 100)
    if min(rows, width) <= most:
        return data
    notes.append(
        Message("With so many columns, only ridge is fitted, and on {count:,} rows drawn at random.", count=most)
    )
    chosen = np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
    kept = np.isin(np.arange(len(data.kept)), np.flatnonzero(data.kept)[chosen])
    return replace(data, matrix=data.matrix[chosen], kept=kept)


def _folds(data: Encoded, values: np.ndarray, classify: bool, cv: Any, groups: Any, seed: int) -> list[Fold]:
    """Training and test rows, as positions in `data.matrix`."""
    if groups is not None and len(groups) != len(data.kept):
        raise InputError(f"X has {len(data.kept)} rows but groups has {len(groups)}. They must match.")
    labels = None if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0][data.kept]
    if isinstance(cv, int | np.integer):
        if cv < 2:
            raise InputError(f"cv must be at least 2, not {cv}.")
        copies = np.arange(len(values)) if sparse.issparse(data.matrix) else copied_rows(data.matrix)
        together = copies if labels is None else merge_groups(labels, copies)
        folds = Splitter.of(values, classify, together).folds(int(cv), seed=seed)
    elif hasattr(cv, "split"):
        folds = list(cv.split(data.matrix, values, *([] if labels is None else [labels])))
    else:
        position = np.where(data.kept, np.cumsum(data.kept) - 1, -1)
        folds = [(position[train][data.kept[train]], position[test][data.kept[test]]) for train, test in cv]
    folds = [(train, test) for train, test in folds if len(train) > 1 and len(test)]
    if not folds:
        raise InputError(Message("The rows or groups are too few to hold any out. Diagnose without a target."))
    return folds
