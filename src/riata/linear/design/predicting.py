"""X times coefficients, in double precision and without a copy of X."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from riata.linear.arrays import Floats
from riata.linear.design.column_views import ColumnViews
from riata.linear.design.compressed import CompressedMatrix
from riata.linear.design.dense import DenseDesign

_SMALL = 1 << 16  # entries


def times(X: Any, coefs: Floats) -> Floats:
    """X @ coefs.T"""
    if sparse.issparse(X):
        large = len(coefs) == 1 and X.format == "csr" and X.nnz > _SMALL
        return CompressedMatrix.of(X).multiply(coefs) if large else X @ coefs.T
    if isinstance(X, ColumnViews) or (X.dtype == np.float32 and X.size >= _SMALL):  # NumPy would copy all of X
        return DenseDesign.of(X).multiply(np.pad(coefs, ((0, 0), (0, 1)))).T
    return X @ coefs.T
