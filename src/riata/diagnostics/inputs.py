"""From the caller's table to a numeric matrix of terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import narwhals
import numpy as np
import pandas as pd
from scipy import sparse

from riata.diagnostics.factor import TEXT_PRECISION
from riata.diagnostics.missing import FEWEST_ROWS, choose_rows
from riata.errors import InputError
from riata.evaluation.survival.groups import log_rank_scores
from riata.language import Message
from riata.models import frames
from riata.survival.outcome import as_outcome, is_outcome
from riata.tables import limits
from riata.tables.names import some
from riata.tables.target import find_target
from riata.targets import Number, Target, target_of, target_with
from riata.terms.encoding import Encoding
from riata.terms.terms import Numbered, Terms


@dataclass(frozen=True)
class Encoded:
    """`matrix` is dense with NaN for missing cells, or sparse. `kept` marks the input rows that it holds."""

    matrix: Any
    terms: Terms
    kept: np.ndarray
    precision: float
    notes: list[Message]

    @property
    def share_missing(self) -> float:
        """Of the cells in the terms that are not wholly empty."""
        if sparse.issparse(self.matrix) or not (missing := np.isnan(self.matrix)).any():
            return 0.0
        shares = missing.mean(axis=0)
        return float(shares[shares < 1].mean())


def encode(X: Any, usable: np.ndarray | None = None) -> Encoded:
    """Turn categories into indicators, and settle what to do about missing cells.

    `usable` marks the rows that may be used at all.
    """
    numeric = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    table = X if numeric or sparse.issparse(X) else _as_frame(X)
    rows = table.shape[0]
    if usable is not None and len(usable) != rows:
        raise InputError(f"X has {rows} rows but y has {len(usable)}. They must match.")
    usable = np.ones(rows, dtype=bool) if usable is None else usable
    if usable.sum() < FEWEST_ROWS or not table.shape[1]:
        raise too_small()
    if numeric:
        names = list(Numbered(X.shape[1]))
        return _encode_numbers(X.astype(np.float64, copy=False), names, usable, _precision([X.dtype]))
    return _encode_sparse(table, usable) if sparse.issparse(table) else _encode_frame(table, usable)


def too_small() -> InputError:
    return InputError(Message("A diagnosis needs at least three rows and one column."))


def _as_frame(X: Any) -> pd.DataFrame:
    if frames.is_frame(X) and not isinstance(X, pd.DataFrame):
        X = narwhals.from_native(X, eager_only=True).to_pandas()
    if not isinstance(X, pd.DataFrame):
        if np.ndim(X) != 2:
            raise InputError("X must be a table of rows and columns: an array, a sparse matrix or a data frame.")
        X = pd.DataFrame(X, copy=False).add_prefix("x")
    return X.set_axis(_distinct(X.columns.map(str)), axis=1).infer_objects()


def _distinct(names: pd.Index) -> list[str]:
    if names.has_duplicates:
        raise InputError(
            Message('More than one column is named "{name}". Rename one.', name=names[names.duplicated()][0])
        )
    return list(names)


def _precision(dtypes: Any) -> float:
    kinds = [getattr(dtype, "numpy_dtype", dtype) for dtype in set(dtypes)]
    return max([TEXT_PRECISION, *(float(np.finfo(k).eps) for k in kinds if isinstance(k, np.dtype) and k.kind == "f")])


def _refuse_infinity(name: str) -> InputError:
    return InputError(
        Message('The column "{name}" holds an infinite value. Correct it, or leave the cell empty.', name=name)
    )


def _encode_sparse(X: Any, usable: np.ndarray) -> Encoded:
    matrix = sparse.csr_array(X, dtype=np.float64)[usable]
    matrix.sum_duplicates()
    if np.isnan(matrix.data).any():
        raise InputError("A sparse X cannot have missing cells. Fill them in, or pass a dense table.")
    if np.isinf(matrix.data).any():
        raise _refuse_infinity(f"x{matrix.indices[np.isinf(matrix.data)][0]}")
    terms = Terms.of_numbers(list(Numbered(matrix.shape[1])))
    return Encoded(matrix, terms, usable, _precision([X.dtype]), [])


def _check_finite(numbers: np.ndarray, names: list[str]) -> None:
    if (infinite := np.isinf(numbers)).any():
        raise _refuse_infinity(names[infinite.any(axis=0).argmax()])


def _encode_numbers(numbers: np.ndarray, names: list[str], usable: np.ndarray, precision: float) -> Encoded:
    _check_finite(numbers, names)
    return _of_chosen_rows(numbers if usable.all() else numbers[usable], Terms.of_numbers(names), usable, precision)


def _of_chosen_rows(matrix: np.ndarray, terms: Terms, usable: np.ndarray, precision: float) -> Encoded:
    """`matrix` holds the usable rows."""
    kept = usable.copy()
    kept[usable], matrix, notes = choose_rows(matrix, terms.is_indicator, precision)
    return Encoded(matrix, terms, kept, precision, notes)


def _encode_frame(frame: pd.DataFrame, usable: np.ndarray) -> Encoded:
    columns, kinds = list(frame.columns), np.array([dtype.kind for dtype in frame.dtypes])
    if "c" in kinds:
        raise InputError("X holds complex numbers. Give their real and imaginary parts as columns of their own.")
    precision, frame = _precision(frame.dtypes), frame.copy(deep=False)
    for column in np.flatnonzero(kinds == "O"):
        if pd.api.types.infer_dtype(frame.iloc[:, column]) in ("decimal", "floating", "integer", "mixed-integer-float"):
            frame[columns[column]], kinds[column] = pd.to_numeric(frame.iloc[:, column].astype(object)), "f"
    for name in frame.columns[np.isin(kinds, ["M", "m"])]:
        frame[name] = (frame[name] - frame[name].min()) / pd.Timedelta(days=1)
    numeric = np.isin(kinds, list("biufMm"))
    source = np.flatnonzero(numeric)
    numbers = (frame if numeric.all() else frame.iloc[:, source]).to_numpy(dtype=np.float64, na_value=np.nan)
    if numeric.all():
        return _encode_numbers(numbers, columns, usable, precision)
    _check_finite(numbers, [columns[column] for column in source])

    levels = frame.iloc[:, ~numeric].nunique(dropna=False)
    ids = levels.index[levels > min(max(10, len(frame) / 2), limits.LEVELS)]
    notes = [Message("Left out, for having too many different labels: {names}.", names=some(ids))] if len(ids) else []
    if len(ids) == len(columns):
        raise InputError(notes[0])
    encoder = Encoding()
    matrix, terms = encoder.fit_transform(frame.drop(columns=ids)[usable]), encoder.terms()
    _distinct(pd.Index(terms.names))
    # Missing cells stay missing, so that each training fold can fill them from its own rows.
    matrix[:, ~terms.is_indicator] = numbers[usable]
    data = _of_chosen_rows(matrix, terms, usable, precision)
    return replace(data, notes=data.notes + notes)


def as_target(y: Any) -> pd.Series:
    """Floats, or a categorical of text. A survival target becomes its log-rank scores."""
    kinds = narwhals.dependencies
    if kinds.is_into_dataframe(y) or kinds.is_into_series(y):
        y = y if isinstance(y, pd.DataFrame | pd.Series) else narwhals.from_native(y, allow_series=True).to_pandas()
    if is_outcome(y):
        return _log_rank_scores(y)
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = pd.DataFrame(y).iloc[:, 0]
    if np.ndim(y) != 1:
        raise InputError("y must hold one number or label for each row, or the columns (time, event).")
    target = pd.Series(y).infer_objects()
    target = target.rename("y" if target.name is None else target.name)
    if target.dtype.kind not in "iuf":
        return target.astype("string").astype("category")
    if np.isinf(target := target.astype(np.float64)).any():
        raise InputError("y holds an infinite value. Correct it, or make it NaN to leave the row out.")
    return target


def _log_rank_scores(y: Any) -> pd.Series:
    """NaN where a time or an event is missing."""
    known = pd.DataFrame(y).notna().all(axis=1).to_numpy()
    scores = np.full(len(known), np.nan)
    scores[known] = log_rank_scores(as_outcome((y if isinstance(y, pd.DataFrame) else np.asarray(y))[known]))
    return pd.Series(scores, name="y")


def coded_target(values: pd.Series) -> tuple[Target, np.ndarray]:
    """From `as_target`, as it stands: numbers as numbers, and labels in their own order."""
    if values.dtype == np.float64:
        return Number(), values.to_numpy()
    return target_with(values.cat.categories.tolist()), values.cat.codes.to_numpy()


def target_to_fit(values: pd.Series, positive: Any) -> tuple[Target, np.ndarray]:
    """From `as_target`, checked as a study's is. 0 and 1 are classes, and the positive class comes second."""
    numbers = values.dtype == np.float64 and not values.isin([0, 1]).all()
    column, y = find_target(values, "regression" if numbers else None, positive, [])
    return target_of(column), y
