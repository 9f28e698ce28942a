"""`riata.infer`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from riata.diagnostics.factor import dense
from riata.errors import InputError
from riata.inference.design import Design, check_references, coded_columns, with_base_class
from riata.inference.effects import find_effects
from riata.inference.likelihood import Likelihood
from riata.inference.results import Effects
from riata.inference.variance import Sampling
from riata.inference.wording import term_notes
from riata.linear.families.family import Family
from riata.linear.families.registry import family_named
from riata.models import frames, inputs
from riata.runtime.threads import one_blas_thread
from riata.selection.columns import as_table
from riata.terms.terms import Numbered


def infer(
    X: Any,
    y: Any,
    family: str = "gaussian",
    groups: Any = None,
    *,
    sample_weight: Any = None,
    frequency: Any = None,
    offset: Any = None,
    reference: Mapping[Any, Any] | None = None,
    base_class: Any = None,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Each column's effect with the others held fixed, with a 95% interval and a p-value.

    The effects are the coefficients b of the regression on all columns, whose linear predictor is b0 + x·b. With at
    least five rows or events to a term (two rows for least squares), they minimise the family's loss with no penalty,
    and the intervals are Wald's or Student's. With fewer, each comes from a regression on the columns that predict
    either y or that column (Belloni, Chernozhukov and Hansen, 2014), which assumes that those are few.

    Counts may be overdispersed. Missing cells are imputed many times, and the results pooled by Rubin's rules. Where
    the likelihood has no maximum, the estimates have Firth's (1993) correction.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        All the columns that were considered: after a selection on the same rows, the intervals would be too narrow.
        Cells may be missing, and a frame's columns may hold text, categories or dates, which count in days.
    y : array-like of shape (n_samples,)
        Numbers, counts or class labels. For "cox", the columns (time, event) or (start, stop, event), or a structured
        array as in scikit-survival.
    family : {"gaussian", "binomial", "multinomial", "poisson", "cox"}, default="gaussian"
        Cox's ties follow Efron's rule.
    groups : array-like of shape (n_samples,), optional
        Rows with the same label form a cluster. The variance is then the sandwich, with one degree of freedom fewer
        than there are clusters.
    sample_weight : array-like of shape (n_samples,), optional
        Survey weights. Their scale does not matter, and the variance is the sandwich.
    frequency : array-like of shape (n_samples,), optional
        How many cases each row stands for.
    offset : array-like of shape (n_samples,), optional
        Added to the linear predictor, such as the logarithm of an exposure.
    reference : dict, optional
        By column, the level that the others are compared with. By default the first of two, or the commonest of more.
        A column of up to 20 whole numbers that is named here is taken for a category.
    base_class : label, optional
        The class that the odds are against. By default the first in sorted order.
    random_state : int or None, default=0
        The seed of the imputations.

    Returns
    -------
    DataFrame
        Indexed by term, without the intercept: a column's name, or `column=level`. With more than two classes, by term
        and class. `estimate`, `low`, `high` and `std_error` are on the linear predictor's scale, so their exponentials
        are odds, rate or hazard ratios. `p_adjusted` holds the false discovery rate (Benjamini and Hochberg, 1995).
        A term that others determine has NaN. `attrs` has the `method`, and `notes` that name such terms and any
        empty cells.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> effects = riata.infer(X, y)
    >>> effects.loc["bmi", ["estimate", "low", "high"]].round(2).tolist()
    [5.6, 4.19, 7.01]
    >>> effects.index[effects["p_adjusted"] < 0.05].tolist()
    ['sex', 'bmi', 'bp', 's5']
    """
    frames.check_row_order(X, y=y, groups=groups, sample_weight=sample_weight, frequency=frequency, offset=offset)
    table, kind = as_table(X), family_named(family)
    if not isinstance(table, pd.DataFrame):
        table = pd.DataFrame(dense(table), columns=list(Numbered(table.shape[1])), copy=False)
    count = len(table)
    weights, cases = inputs.as_weights(sample_weight, count), inputs.as_weights(frequency, count)
    if (cases % 1).any():
        raise InputError("frequency must hold whole numbers. For survey weights, give sample_weight.")
    rows = np.flatnonzero(weights * cases)
    if len(rows) < 2:
        raise InputError("Effects need at least two rows that have a weight.")
    # Tied events and imputed cells differ from case to case.
    if frequency is not None and (not kind.row_separable or table.isna().any(axis=None)):
        rows, cases = np.repeat(rows, cases[rows].astype(np.intp)), np.ones(count)
    table, weights, cases = table.iloc[rows], weights[rows], cases[rows]
    codes = coded_columns(table, reference or {})
    table = table.astype(dict.fromkeys(codes, "Int64")).astype(dict.fromkeys(codes, "category"))
    check_references(table, reference or {})
    values, classes = _outcome(y, kind, count, rows, base_class)
    offsets = None if offset is None else inputs.as_vector(offset, "offset", count)[rows]
    likelihood = Likelihood.of(kind, values, cases * weights / np.average(weights, weights=cases), classes, offsets)
    sampling = Sampling(cases, _clusters(groups, count, rows), weighted=bool(np.ptp(weights)))
    with one_blas_thread():
        return _as_frame(find_effects(Design.of(table, reference or {}), likelihood, sampling, seed=random_state))


def _outcome(y: Any, family: Family, count: int, rows: np.ndarray, base: Any) -> tuple[np.ndarray, tuple[str, ...]]:
    if family.has_classes:
        labels, codes = inputs.as_classes(inputs.as_labels(y, "y", count)[rows], np.ones(len(rows)))
        family.outputs(len(labels))
        return with_base_class(codes, [str(label) for label in labels], base)
    if base is not None:
        raise InputError("base_class needs the binomial or multinomial family.")
    values = family.as_table(y)
    values = inputs.as_vector(y, "y", count) if values is None else values
    inputs.check_length(values, "y", count)
    family.check_values(values)
    family.check_total(float(values[rows].sum()))
    return values[rows], ()


def _clusters(groups: Any, count: int, rows: np.ndarray) -> np.ndarray | None:
    if groups is None:
        return None
    inputs.check_length(labels := np.asarray(groups), "groups", count)
    clusters = pd.factorize(labels[rows])[0]
    if clusters.min() < 0 or clusters.max() < 1:
        raise InputError("groups must give every row a label, and there must be at least two clusters.")
    return np.asarray(clusters)


def _as_frame(found: Effects) -> pd.DataFrame:
    rows = [
        (own.term, own.outcome, *vars(own.coefficient).values(), own.p_value, own.p_adjusted, own.std_error)
        for own in found.effects
    ]
    frame = pd.DataFrame(
        rows, columns=["term", "class", "estimate", "low", "high", "p_value", "p_adjusted", "std_error"]
    )
    many = frame["class"].notna().any()
    frame = frame.set_index(["term", "class"]) if many else frame.drop(columns="class").set_index("term")
    frame.attrs = {"method": found.method, "notes": [str(note) for note in term_notes(found)]}
    return frame
