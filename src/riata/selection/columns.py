"""Arrays, sparse matrices and frames, handled alike and without copies."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import narwhals
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from riata.diagnostics.factor import dense
from riata.errors import InputError
from riata.models import base, frames
from riata.models.inputs import as_matrix


def as_table(X: Any) -> Any:
    """X as a float array, a sparse array, or a pandas frame of numbers and categories. Times become days."""
    if frames.is_frame(X) and not isinstance(X, pd.DataFrame):
        X = narwhals.from_native(X, eager_only=True).to_pandas()
    if sparse.issparse(X):
        return _as_compressed(X)
    if not isinstance(X, pd.DataFrame):
        return as_matrix(X, least_rows=1)
    kinds = {dtype.kind for dtype in set(X.dtypes.to_numpy())}
    if not kinds or "c" in kinds:
        raise InputError("X must have at least one column, and no complex numbers.")
    if kinds <= set("biuf"):
        return X
    X = X.infer_objects()
    for name, dtype in X.dtypes.items():
        if dtype.kind in "Mm":
            elapsed = X[name] - pd.Timestamp(0, tz=X[name].dt.tz) if dtype.kind == "M" else X[name]
            X[name] = elapsed / pd.Timedelta(days=1)
    return X


def is_numeric(frame: Any) -> bool:
    """Whether an array of numbers can hold the frame."""
    if not isinstance(frame, pd.DataFrame):
        return all(
            dtype.is_numeric() or dtype == narwhals.Boolean for dtype in narwhals.from_native(frame).schema.values()
        )
    return not categorical_mask(frame).any() or not categorical_mask(frame.infer_objects()).any()


def remember_columns(estimator: Any, table: Any, y: Any) -> None:
    """Set `n_features_in_` and `feature_names_in_`. Only odd input needs the slow `validate_data`."""
    plain_labels = not isinstance(table, pd.DataFrame) or (
        table.columns.inferred_type == "string" and table.columns.is_unique
    )
    if y is None or not plain_labels:
        validate_data(estimator, table, y, skip_check_array=True)
    base.remember_columns(estimator, table, table.shape[1])


def _as_compressed(X: Any) -> Any:
    """A CSR or CSC array of floats with each cell stored at most once."""
    if X.format not in ("csr", "csc") or X.dtype not in (np.float64, np.float32) or X.ndim != 2 or not all(X.shape):
        X = as_matrix(X, least_rows=1)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return (sparse.csr_array if X.format == "csr" else sparse.csc_array)(X)


def categorical_mask(table: Any) -> np.ndarray:
    if isinstance(table, pd.DataFrame):
        return np.array([dtype.kind not in "biuf" for dtype in table.dtypes.to_numpy()], dtype=bool)
    return np.zeros(table.shape[1], bool)


def has_missing(matrix: Any) -> bool:
    """Whether a dense or sparse matrix of floats holds NaN. Raises ValueError if it holds an infinity."""
    values = matrix.data[None] if sparse.issparse(matrix) else matrix
    if np.isfinite(np.einsum("ij->", values)):
        return False
    return bool(np.isnan(check_array(values, ensure_all_finite="allow-nan", input_name="X")).any())


def take_rows(table: Any, rows: np.ndarray) -> Any:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def column_blocks(matrix: Any) -> Iterator[np.ndarray]:
    """The matrix in dense float64 pieces of about 16 MB."""
    width = max(1, 2**21 // matrix.shape[0])
    matrix = matrix.tocsc() if sparse.issparse(matrix) else matrix
    for start in range(0, matrix.shape[1], width):
        yield np.asfortranarray(dense(matrix[:, start : start + width]), np.float64)
