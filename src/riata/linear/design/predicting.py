"""X times coefficients, in double precision and without a copy of X."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from riata.linear.arrays import Floats
from riata.linear.design.column_views import ColumnViews
from riata.linear.design.compressed import CompressedMatrix
from riata.linear.design.dense import DenseDesign
from riata.linear.design.spans import in_spans
from riata.runtime.compiling import kernel


def times(X: Any, coefs: Floats) -> Floats:
    """X @ coefs.T"""
    if isinstance(X, ColumnViews):
        return DenseDesign.of(X).multiply(np.pad(coefs, ((0, 0), (0, 1)))).T
    if len(coefs) == 1 and sparse.issparse(X) and X.format == "csr" and X.nnz > 1 << 16:
        return CompressedMatrix.of(X).multiply(coefs)
    if X.dtype == np.float64 or X.size < 1 << 16 or sparse.issparse(X):
        return X @ coefs.T
    # NumPy would first make a float64 copy of all of X.
    if len(coefs) > 1:
        return np.concatenate([part @ coefs.T for part in np.array_split(X, min((X.size >> 17) + 1, len(X)))])
    out, vector = np.zeros(len(X)), np.array(coefs[0])
    in_spans(lambda start, stop: _add_products(X, vector, start, stop, out), len(X), 8 * X.size)
    return out[:, None]


@kernel
def _add_products(X: Any, coefs: Floats, start: int, stop: int, out: Floats) -> None:
    """For one vector this is at least three times as fast as a design's tiles, which copy X before they multiply."""
    rows, columns = range(np.uint64(start), np.uint64(stop)), range(np.uint64(len(coefs)))
    if X.strides[0] < X.strides[1]:
        for j in columns:
            for i in rows:
                out[i] += X[i, j] * coefs[j]
    else:
        for i in rows:
            total = 0.0
            for j in columns:
                total += X[i, j] * coefs[j]
            out[i] = total
