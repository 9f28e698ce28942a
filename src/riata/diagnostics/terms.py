"""From the caller's table to a numeric matrix of terms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from riata.errors import InputError
from riata.language import Message, tr
from riata.runtime.threads import lazy
from riata.tables import limits
from riata.tables.names import some
from riata.terms.encoding import MISSING_LEVEL, Encoding

FEWEST_ROWS = 3
TEXT_PRECISION = 1e-14  # numbers that have been through a file often keep only 15 digits


@dataclass(frozen=True)
class Terms:
    """The names of the terms, and for each the index of its column."""

    names: list[str]
    source: np.ndarray
    columns: list[str]
    relevance: np.ndarray | None = None  # with a target: each term's squared correlation with it

    @classmethod
    def numeric(cls, names: list[str]) -> Terms:
        return cls(names, np.arange(len(names)), names)

    @lazy
    def counts(self) -> np.ndarray:
        return np.bincount(self.source, minlength=len(self.columns))

    def take(self, terms: np.ndarray) -> Terms:
        relevance = None if self.relevance is None else self.relevance[terms]
        return Terms([self.names[term] for term in terms.tolist()], self.source[terms], self.columns, relevance)

    def columns_of(self, terms: Any) -> list[str]:
        return [self.columns[column] for column in np.unique(self.source[terms])]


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
        names = [f"x{column}" for column in range(X.shape[1])]
        return _encode_numbers(X.astype(np.float64, copy=False), names, usable, _precision([X.dtype]))
    return _encode_sparse(table, usable) if sparse.issparse(table) else _encode_frame(table, usable)


def worded(text: str) -> str:
    """A term's name, or text that holds some, with the encoder's word for a missing level in the current language."""
    return text.replace(f"={MISSING_LEVEL}", "=" + tr("(missing)"))


def too_small() -> InputError:
    return InputError(Message("A diagnosis needs at least three rows and one column."))


def filled(matrix: Any, learn_from: Any = slice(None)) -> Any:
    """The matrix with each missing cell replaced by its column's mean over the rows `learn_from`."""
    if sparse.issparse(matrix) or not (missing := np.isnan(matrix)).any():
        return matrix
    known = np.maximum((~missing[learn_from]).sum(axis=0), 1)
    return np.where(missing, np.nansum(matrix[learn_from], axis=0) / known, matrix)


def _as_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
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
    terms = Terms.numeric([f"x{column}" for column in range(matrix.shape[1])])
    return Encoded(matrix, terms, usable, _precision([X.dtype]), [])


def _check_finite(numbers: np.ndarray, names: list[str]) -> None:
    if (infinite := np.isinf(numbers)).any():
        raise _refuse_infinity(names[infinite.any(axis=0).argmax()])


def _encode_numbers(numbers: np.ndarray, names: list[str], usable: np.ndarray, precision: float) -> Encoded:
    _check_finite(numbers, names)
    kept, notes = _choose_rows(numbers, usable, len(names))
    return Encoded(numbers if kept.all() else numbers[kept], Terms.numeric(names), kept, precision, notes)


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
    kept, notes = _choose_rows(numbers, usable, len(source) + (levels.drop(ids) - 1).sum())
    if len(ids):
        notes.append(Message("Left out, for having too many different labels: {names}.", names=some(ids)))
    if len(ids) == len(columns):
        raise InputError(notes[-1])
    frame, encoder = frame.drop(columns=ids), Encoding()
    matrix = encoder.fit_transform(frame[kept])
    # Missing cells stay missing, so that each training fold can fill them from its own rows.
    matrix[:, ~encoder.categorical_] = numbers[kept]
    terms = Terms(_distinct(pd.Index(encoder.get_feature_names_out())), encoder.sources_, list(frame.columns))
    return Encoded(matrix, terms, kept, precision, notes)


def _choose_rows(numbers: np.ndarray, usable: np.ndarray, width: int) -> tuple[np.ndarray, list[Message]]:
    """Filling in cells weakens correlations and hides exact dependencies, so prefer the complete rows.

    They will do if they are at least half, if every column still varies, and if least squares stays possible.
    """
    if not (missing := np.isnan(numbers)).any():
        return usable, []
    missing[:, missing[usable].all(axis=0)] = False
    complete = usable & ~missing.any(axis=1)
    count, total = int(complete.sum()), int(usable.sum())
    if count == total:
        return usable, []
    if count >= max(total / 2, FEWEST_ROWS, min(width + 2, 0.9 * total if width >= total else total)):
        varied = np.fmax.reduce(numbers[usable]) > np.fmin.reduce(numbers[usable])
        if np.ptp(numbers[complete], axis=0)[varied].all():
            return complete, [missing_note(count, total, filled=False)]
    return usable, [missing_note(count, total, filled=True)]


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
