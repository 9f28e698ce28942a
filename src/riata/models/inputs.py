"""Checking what a caller gives a linear model. The caller's arrays are neither changed nor, as a rule, copied.

scikit-learn takes longer to import than most fits take to run, so it is loaded only where an input needs it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from riata.errors import InputError
from riata.language import Message
from riata.linear.arrays import Floats, Indices
from riata.linear.design.column_views import ColumnViews
from riata.linear.design.predicting import times
from riata.linear.settings import NotFinite
from riata.models import frames

LARGEST = np.float64(1e150)  # a plain float would be cast to X's precision
_LONG = 20_000  # rows, at which copying a column takes longer than asking a frame for it
ONE_ROW = Message("A fit needs at least 2 rows, but X has 1 sample.")
NO_WEIGHT = "Every sample weight is zero: at least one must be above zero."


def names_or_numbers(names: Sequence[str] | None, count: int) -> Sequence[str]:
    return [f"x{column}" for column in range(count)] if names is None else names


def as_matrix_in_place(X: Any, least_rows: int = 2) -> Any:
    """As `as_matrix`, but the columns of a long frame stay where they are."""
    if isinstance(X, ColumnViews):
        return X
    long_frame = frames.is_frame(X) and len(X) >= _LONG
    if long_frame and not frames.is_sparse(X) and not frames.is_one_array(X):
        vectors = frames.column_arrays(X)
        numbers = all(vector.ndim == 1 and vector.dtype.kind in "biuf" for vector in vectors)
        if numbers and any(vector.dtype == float for vector in vectors):
            return ColumnViews(vectors, partial(as_matrix, X))
    return as_matrix(X, least_rows)


def as_matrix(X: Any, least_rows: int = 2) -> Any:
    """A float32 or float64 array, or a CSR or CSC matrix. Its values are checked by the first pass over them."""
    # scikit-learn's checks would take longer than a small fit, so what needs no conversion goes past them.
    plain = frames.to_numpy(X) if frames.is_frame(X) and not frames.is_sparse(X) else X
    known = type(plain) is np.ndarray or (sparse.issparse(plain) and plain.format in ("csr", "csc"))
    usable = known and plain.ndim == 2 and plain.dtype in (np.float64, np.float32) and all(plain.shape)
    matrix = plain if usable else _converted(X)
    if matrix.shape[0] < least_rows:
        raise InputError(ONE_ROW)
    return matrix


def _converted(X: Any) -> Any:
    from sklearn.utils import check_array

    try:
        return check_array(X, accept_sparse=("csc", "csr"), dtype=(np.float64, np.float32), ensure_all_finite=False)
    except (ValueError, TypeError) as error:
        columns = zip(frames.column_labels(X), frames.column_arrays(X), strict=True) if frames.is_frame(X) else ()
        text = [name for name, column in columns if not _is_numeric(column)]
        if not text:
            raise
        message = Message("These columns do not hold numbers: {names}. Encode them or leave them out.", names=text[:8])
        raise InputError(message) from error


def _is_numeric(column: Any) -> bool:
    try:
        numbers = np.asarray(column, float)
    except (ValueError, TypeError):
        return False
    return numbers.ndim == 1 and column.dtype.kind not in "mM"


def resolution(X: Any) -> float:
    """A spread below this share of the mean is rounding."""
    return max(float(np.finfo(X.dtype).eps), 1e-14)


def not_finite(X: Any, names: Sequence[str] | None, start: int = 0) -> InputError:
    """Here and below, `start` is the number of the first row."""
    entries = sparse.coo_array(X) if sparse.issparse(X) else None
    values = np.asarray(X) if entries is None else entries.data
    first = np.unravel_index(np.argmax(~(np.abs(values) < LARGEST)), values.shape)
    row, column = first if entries is None else (entries.row[first], entries.col[first])
    where = {"row": start + int(row), "column": repr(names[int(column)]) if names else int(column)}
    if np.isfinite(values[first]):
        return InputError(Message("X is too large to square at row {row}, column {column}. Rescale it.", **where))
    message = Message(
        "X has {value} at row {row}, column {column} (counting from 0). Impute the value or leave the row out.",
        value="NaN" if np.isnan(values[first]) else "infinity",
        **where,
    )
    return InputError(message)


@contextmanager
def naming_bad_values(X: Any, names: Sequence[str] | None) -> Iterator[None]:
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            yield
    except NotFinite:
        raise not_finite(X, names) from None


def linear_predictor(X: Any, coefs: Floats, names: Sequence[str] | None) -> Floats:
    """X @ coefs.T, where the last axis of `coefs` runs over the columns."""
    if X.shape[1] != coefs.shape[-1]:
        raise InputError(f"X has {X.shape[1]} features, but the model was fitted on {coefs.shape[-1]}.")
    with np.errstate(invalid="ignore"):
        predictor = times(X, coefs.reshape(-1, X.shape[1]))
    if not np.isfinite(predictor).all():
        raise not_finite(X, names)
    return predictor.reshape(X.shape[0], *coefs.shape[:-1])


def check_length(values: Any, name: str, rows: int) -> None:
    if values.ndim == 0 or len(values) != rows:
        raise InputError(f"X has {rows} rows but {name} has shape {values.shape}: give one for each row.")


def as_numbers(values: Any, name: str, rows: int, start: int = 0) -> Floats:
    """Finite numbers, with one row for each row of X."""
    if values is None:
        raise InputError(f"A fit requires {name} to be passed, but the target {name} is None.")
    if sparse.issparse(values) or np.asarray(values).dtype.kind == "c":
        raise InputError(f"Sparse or Complex data not supported for {name}.")
    try:
        numbers = np.asarray(values, float)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{name} must hold numbers ({error}). For classes, use LogisticNet or a family for them."
        ) from None
    check_length(numbers, name, rows)
    if np.count_nonzero(np.abs(numbers) < LARGEST) < numbers.size:
        first = tuple(np.argwhere(~(np.abs(numbers) < LARGEST))[0])
        row = start + int(first[0])
        if np.isfinite(numbers[first]):
            raise InputError(f"{name} is too large to square at row {row} (counting from 0). Rescale it.")
        raise InputError(f"{name} has NaN or infinity at row {row} (counting from 0). Leave that row out.")
    return numbers


def as_vector(values: Any, name: str, rows: int, start: int = 0) -> Floats:
    numbers = as_numbers(values, name, rows, start)
    if numbers.size > rows:
        raise InputError(
            f"{name} should be a 1d array. For several targets use MultiTaskLasso, Ridge or MultiOutputRegressor."
        )
    return _flat(numbers)


def _flat(values: Any) -> Any:
    if values.ndim == 1:
        return values
    from sklearn.utils import column_or_1d

    return column_or_1d(values, warn=True)


def as_some_weights(sample_weight: Any, rows: int, start: int = 0) -> Floats:
    """For part of the rows, which may all have weight zero."""
    if sample_weight is None:
        return np.ones(rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = as_numbers(sample_weight, "sample_weight", rows, start)
    if weights.ndim != 1 or weights.min() < 0:
        raise InputError("sample_weight must be one number for each row, and none may be negative.")
    return weights


def as_weights(sample_weight: Any, rows: int) -> Floats:
    weights = as_some_weights(sample_weight, rows)
    if not weights.any():
        raise InputError(NO_WEIGHT)
    return weights


def as_labels(y: Any, name: str, rows: int, start: int = 0) -> Any:
    if y is None:
        raise InputError("A fit requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    check_length(labels, name, rows)
    if labels.size > rows:
        raise InputError(
            f"{name} should be a 1d array of labels. Give counts or shares as one row for each outcome, "
            "with the count as its sample_weight."
        )
    labels = _flat(labels)
    if labels.dtype.kind == "O":
        missing = [
            label is None or ((label == label) is not True and not isinstance(label, np.generic)) for label in labels
        ]
        if any(missing):
            raise InputError(
                f"y has no label (NaN) at row {start + missing.index(True)} (counting from 0). Leave that row out."
            )
    if labels.dtype.kind in "cO" or (labels.dtype.kind == "f" and (as_numbers(labels, name, rows, start) % 1).any()):
        from sklearn.utils.multiclass import check_classification_targets

        check_classification_targets(labels)
    return labels


def as_classes(y: Any, weights: Floats) -> tuple[Any, Any]:
    """The sorted labels, and each row's place among them."""
    labels = as_labels(y, "y", len(weights))
    classes = np.unique(labels)
    codes = np.searchsorted(classes, labels)
    check_classes(classes, np.bincount(codes, weights))
    return classes, codes


def check_classes(classes: Any, weights: Any) -> None:
    """`weights` has each class's total."""
    if len(present := classes[weights > 0]) < 2:
        raise InputError(Message("y has only one class, {label}. A classifier needs at least two.", label=present[0]))


def as_strata(strata: Any, rows: int) -> tuple[Any, Any]:
    """The sorted labels, and each row's place among them."""
    labels = np.asarray(strata)
    check_length(labels, "strata", rows)
    advice = "strata must be one label for each row, all numbers or all text, and none missing."
    try:
        if labels.size > rows or (labels != labels).any():
            raise InputError(advice)
        return np.unique(labels.ravel(), return_inverse=True)
    except TypeError:
        raise InputError(advice) from None


def as_offsets(offset: Any, rows: int, outputs: int) -> Floats:
    """rows × outputs"""
    offsets = as_numbers(offset, "offset", rows).reshape(rows, -1)
    check_offsets(offsets.T, outputs)
    return offsets


def check_offsets(offsets: Floats | None, outputs: int) -> None:
    """They are outputs × rows."""
    if offsets is not None and len(offsets) != outputs:
        raise InputError(f"offset must have {outputs} number(s) for each row; it has {len(offsets)}.")


def _by_name(values: Any, name: str, names: Sequence[str] | None, count: int) -> dict[int, Any] | None:
    """A dict or a series by column name, as a dict by the columns' places. None for anything else."""
    if not isinstance(values, dict) and not (
        names and hasattr(values, "items") and isinstance(next(iter(values.keys())), str)
    ):
        return None
    known = {str(column): place for place, column in enumerate(names or range(count))}
    if unknown := [str(column) for column in values.keys() if str(column) not in known]:  # noqa: SIM118
        raise InputError(f"{name} names columns that X does not have: {unknown}.")
    return {known[str(column)]: value for column, value in values.items()}


def as_column_groups(groups: Any, names: Sequence[str] | None, count: int) -> Indices | None:
    """Each column's group, numbered from 0. None if every column stands alone, as one that a dict leaves out does."""
    if groups is None:
        return None
    advice = f"column_groups must be a label for each of the {count} columns, or a dict from their names to labels."
    given = _by_name(groups, "column_groups", names, count)
    labels = np.asarray(groups, None if hasattr(groups, "dtype") else object) if given is None else None
    if labels is not None and labels.shape != (count,):
        raise InputError(advice)
    if labels is not None and labels.dtype.kind in "iuU":
        codes = np.unique(labels, return_inverse=True)[1]
    else:
        given = dict(enumerate(labels)) if labels is not None else given or {}
        if not all(np.isscalar(label) and label == label for label in given.values()):
            raise InputError(f"{advice} Each label is a number or text, and none may be missing.")
        numbers: dict[Any, int] = {}
        codes = np.array([numbers.setdefault(given.get(place, (place,)), len(numbers)) for place in range(count)])
    return None if codes.max() == count - 1 else codes


def per_column(values: Any, name: str, default: float, names: Sequence[str] | None, count: int) -> Floats:
    """One number for all columns, one for each, or a dict by column name."""
    if values is None:
        return np.full(count, default)
    if (given := _by_name(values, name, names, count)) is not None:
        numbers = np.full(count, default)
        numbers[list(given)] = list(given.values())
    else:
        numbers = np.array(values, float)
    if numbers.shape not in ((), (count,)) or np.isnan(numbers).any():
        raise InputError(f"{name} must be one number, or one for each of the {count} columns, with no NaN.")
    return numbers + np.zeros(count)


def as_alphas(alphas: Any) -> Floats:
    """From largest to smallest."""
    numbers = np.array(alphas, float, ndmin=1)
    numbers[::-1].sort()  # NaN comes first
    if numbers.ndim != 1 or not len(numbers) or not 0 <= numbers[-1] <= numbers[0] < np.inf:
        raise InputError(f"Each alpha must be a finite number, 0 or above; got {alphas!r}.")
    return numbers


def check_choice(value: Any, name: str, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
