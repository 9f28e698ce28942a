"""A matrix whose columns lie apart in memory, as those of a data frame or an Arrow table do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from riata.linear.arrays import Floats


class ColumnViews:
    """The engine reads the `vectors` where they are. To all else this is an array, which `stack` makes when needed."""

    ndim, dtype = 2, np.dtype(float)

    def __init__(self, vectors: list[Any], stack: Callable[[], Floats]) -> None:
        self.vectors = [np.ascontiguousarray(vector, float) for vector in vectors]
        self.shape = len(vectors[0]), len(vectors)
        self._stack = stack
        self._stacked: Floats | None = None

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if self._stacked is None:
            self._stacked = self._stack()
        return np.array(self._stacked, dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __reduce__(self) -> Any:
        raise TypeError("A design knows scattered columns by their addresses, so they cannot be copied or pickled.")
