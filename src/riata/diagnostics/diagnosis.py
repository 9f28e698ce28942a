"""The public functions: they check the input, and put the parts of a diagnosis together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from riata.diagnostics.correlation import UnitColumns
from riata.diagnostics.factor import Factor, dense
from riata.diagnostics.fits.comparison import compare_fits
from riata.diagnostics.inputs import Encoded, as_target, coded_target, encode, target_to_fit, too_small
from riata.diagnostics.missing import FEWEST_ROWS, filled
from riata.diagnostics.result import Diagnosis
from riata.diagnostics.structure import from_factor, from_rows
from riata.errors import InputError
from riata.evaluation.copies import copied_rows
from riata.evaluation.splits import Fold, Splitter, merge_groups
from riata.language import Message
from riata.models import frames
from riata.runtime.threads import one_blas_thread
from riata.survival.outcome import is_outcome
from riata.targets import Target
from riata.terms.terms import Terms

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
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        Text and categorical columns count as categories. Cells may be missing.
    y : array of shape (n_samples,), optional
        Numbers or labels. Of collinear columns, the advice then keeps those closest to it. Rows with no target are left
        out. Survival, as the columns (time, event) or (start, stop, event), stands as its log-rank scores.
    compare : bool, default=True
        With y, whether to fit least squares beside ridge, which takes most of the time.
    cv : int, splitter or iterable, default=5
        For the held-out error: a count of folds, a scikit-learn splitter, or (train, test) row numbers.
    groups : array of shape (n_samples,), optional
        Rows with the same label stay in one fold.
    positive : label, optional
        The one of two classes to code as 1. By default, that which names an event, or else the rarer.
    random_state : int, default=0
        The seed of the folds and the resamples.

    Returns
    -------
    Diagnosis
        With `vif` (generalised for categories: Fox and Monette, 1992), `condition_number`, `condition_indices`
        (Belsley, Kuh and Welsch, 1980), `dependencies`, `advice` and more. Print it for a summary.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X = load_diabetes(as_frame=True, scaled=False).data
    >>> found = riata.diagnose(X.assign(load=X["bmi"] + 2 * X["bp"]))
    >>> found.equations[0]
    load = bmi + 2·bp
    >>> print(found.vif["s1"].round(1), found.redundant)
    59.2 ['load', 's1']
    """
    frames.check_row_order(X, y=y, groups=groups)
    values = None if y is None else as_target(y)
    data = encode(X, None if values is None else values.notna().to_numpy())
    with one_blas_thread():
        matrix = filled(data.matrix)
        relevance = None if values is None else _relevance(matrix, *coded_target(values[data.kept]))
        diagnosis = from_rows(matrix, data.terms, data.precision, relevance)
        diagnosis = replace(diagnosis, notes=data.notes, filled=data.share_missing)
        if values is None:
            return diagnosis
        if values.hasnans:
            note = Message("Rows with no target are left out: {count:,}.", count=int(values.isna().sum()))
            diagnosis.notes.insert(0, note)
        if not compare:
            return diagnosis
        if is_outcome(y):
            note = Message(
                "Least squares and ridge are fitted to the log-rank scores: each row's events, less those expected in "
                "its follow-up. Collinearity unsettles a Cox model in the same way, but these are no log hazard ratios."
            )
            diagnosis.notes.append(note)
        data = _affordable(data, diagnosis.notes, random_state)
        target, y = target_to_fit(values[data.kept], positive)
        folds = _folds(data, y, target, cv, groups, random_state)
        diagnosis = replace(diagnosis, found=diagnosis.details)
        return replace(diagnosis, comparison=compare_fits(data, target, y, diagnosis, folds, random_state))


def diagnose_moments(
    count: float,
    mean: np.ndarray,
    cross: np.ndarray,
    names: Sequence[str],
    source: Sequence[str] | None = None,
    relevance: Mapping[str, float] | None = None,
) -> Diagnosis:
    """As `diagnose(X)`, from moments that can be merged over any number of row blocks.

    Parameters
    ----------
    count : float
        The number of rows.
    mean : ndarray of shape (n_terms,)
        The terms' means.
    cross : ndarray of shape (n_terms, n_terms)
        Their sums of products about the means.
    names : sequence of str
        Their names.
    source : sequence of str, optional
        The name of each term's column, where some are the indicators of a category with one level left out.
    relevance : dict, optional
        By term, such as that of a sample's diagnosis. It stands in for a target in the choice of columns to drop.

    Returns
    -------
    Diagnosis
        With everything but a `comparison`.

    Examples
    --------
    >>> import numpy as np
    >>> from riata.diagnostics import diagnose_moments
    >>> found = diagnose_moments(100, np.zeros(2), np.array([[100, 80], [80, 100]]), ["a", "b"])
    >>> found.vif.round(2).to_dict()
    {'a': 2.78, 'b': 2.78}
    """
    if count < FEWEST_ROWS or not len(names):
        raise too_small()
    if np.shape(mean) != (len(names),) or np.shape(cross) != (len(names),) * 2 or not np.isfinite(cross).all():
        raise InputError(f"For {len(names)} names, mean must hold as many finite numbers, and cross their square.")
    codes, columns = pd.factorize(pd.Index(names if source is None else source))
    by_term = np.array([relevance.get(name, 0.0) for name in names]) if relevance else None
    with one_blas_thread():
        factor = Factor.of_moments(count, np.asarray(mean, dtype=float), np.asarray(cross, dtype=float))
        return from_factor(factor, Terms(list(names), codes, list(columns), columns[codes] != list(names)), by_term)


def _relevance(matrix: Any, target: Target, y: np.ndarray) -> np.ndarray:
    """Each term's squared correlation with the target, or with the closest of its classes."""
    responses = UnitColumns.of(target.responses(y))[0]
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


def _folds(data: Encoded, values: np.ndarray, target: Target, cv: Any, groups: Any, seed: int) -> list[Fold]:
    """Training and test rows, as positions in `data.matrix`."""
    if groups is not None and len(groups) != len(data.kept):
        raise InputError(f"X has {len(data.kept)} rows but groups has {len(groups)}. They must match.")
    labels = None if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0][data.kept]
    if isinstance(cv, int | np.integer):
        if cv < 2:
            raise InputError(f"cv must be at least 2, not {cv}.")
        copies = np.arange(len(values)) if sparse.issparse(data.matrix) else copied_rows(data.matrix)
        together = copies if labels is None else merge_groups(labels, copies)
        folds = Splitter.stratified(target.strata(values), together).folds(int(cv), seed=seed)
    elif hasattr(cv, "split"):  # as scikit-learn tells a splitter, and without loading it
        folds = list(cv.split(data.matrix, values, *([] if labels is None else [labels])))
    else:
        position = np.where(data.kept, np.cumsum(data.kept) - 1, -1)
        folds = [(position[train][data.kept[train]], position[test][data.kept[test]]) for train, test in cv]
    folds = [(train, test) for train, test in folds if len(train) > 1 and len(test)]
    if not folds:
        raise InputError(Message("The rows or groups are too few to hold any out. Diagnose without a target."))
    return folds
