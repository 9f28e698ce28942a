"""The parameters that all forests take, and the trees' parameters and seeds that follow from them."""

from __future__ import annotations

from collections.abc import Callable, Sized
from dataclasses import KW_ONLY
from math import ceil, inf, isqrt
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from riata.errors import InputError
from riata.forest.growing.training import TreeParameters
from riata.forest.trees import MAX_COLUMNS, MAX_NODES
from riata.language import Message
from riata.models.base import estimator
from riata.models.ignored import IgnoredByForests


class Allowed(NamedTuple):
    """Some of the values that a parameter may have."""

    description: str
    holds: Callable[[Any], bool]


def one_of(*words: str) -> Allowed:
    return Allowed(", ".join(map(repr, words)), lambda value: isinstance(value, str) and value in words)


def instance_of(description: str, *kinds: type) -> Allowed:
    return Allowed(description, lambda value: isinstance(value, kinds))


def _whole_from(least: int) -> Allowed:
    return Allowed(f"a whole number from {least}", lambda value: isinstance(value, Integral) and int(value) >= least)


def _is_positive_float(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) < inf


NONE = instance_of("None", type(None))
_BOOLEAN = instance_of("True, False", bool, np.bool_)
_FRACTION = Allowed("a fraction in (0, 1]", lambda value: _is_positive_float(value) and value <= 1)
_COLUMNS = Allowed("a list of columns", lambda value: isinstance(value, Sized) and not isinstance(value, str))
_GENERATOR = instance_of("a NumPy generator", np.random.Generator, np.random.RandomState)


@estimator()
class ForestParameters(IgnoredByForests, BaseEstimator):
    n_estimators: int = 100
    _: KW_ONLY
    criterion: str
    max_features: float | str | None
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    bootstrap: bool = True
    max_samples: float | None = None
    categorical_features: Any = "from_dtype"
    oob_score: Any = False
    random_state: Any = None
    n_jobs: int | None = None
    warm_start: bool = False

    _allowed: ClassVar[dict[str, list[Allowed]]] = {
        "n_estimators": [_whole_from(1)],
        "max_features": [_whole_from(1), _FRACTION, one_of("sqrt", "log2"), NONE],
        "max_depth": [_whole_from(1), NONE],
        "min_samples_split": [_whole_from(2), _FRACTION],
        "min_samples_leaf": [_whole_from(1), _FRACTION],
        "max_samples": [_whole_from(1), Allowed("a fraction above 0", _is_positive_float), NONE],
        "bootstrap": [_BOOLEAN],
        "oob_score": [_BOOLEAN, Allowed("a function", callable)],
        "categorical_features": [_COLUMNS, one_of("from_dtype"), NONE],
        "random_state": [_whole_from(0), _GENERATOR, NONE],
        "n_jobs": [instance_of("a whole number", Integral), NONE],
        "warm_start": [_BOOLEAN],
    }

    def _check_parameters(self) -> None:
        for name, kinds in self._allowed.items():
            value = getattr(self, name)
            if not any(kind.holds(value) for kind in kinds):
                choices = ", ".join(kind.description for kind in kinds)
                raise InputError(f"{name} of {type(self).__name__} takes: {choices}. Got {value!r}.")
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise InputError("oob_score and max_samples need bootstrap=True.")

    def _columns_to_try(self, columns: int) -> float | str | None:
        return self.max_features

    def _leaf_size(self, rows: int) -> float:
        return self.min_samples_leaf

    def _tree_parameters(self, rows: int, columns: int) -> TreeParameters:
        if 2 * rows > MAX_NODES or columns > MAX_COLUMNS:
            raise InputError(
                Message(
                    "A forest takes at most {rows:,} rows and {columns:,} columns at once. Fit it to a sample.",
                    rows=MAX_NODES // 2,
                    columns=MAX_COLUMNS,
                )
            )
        named: dict[Any, int] = {"sqrt": isqrt(columns), "log2": columns.bit_length() - 1, None: columns}
        wanted = self._columns_to_try(columns)
        max_features = _count(named.get(wanted, wanted), columns, int)
        leaf = min(rows, _count(self._leaf_size(rows), rows, ceil))
        return TreeParameters(
            max_features=min(max_features, columns),
            max_depth=int(min(self.max_depth or rows, rows)),
            min_samples_split=max(2 * leaf, min(rows + 1, _count(self.min_samples_split, rows, ceil))),
            min_samples_leaf=leaf,
            draws=_count(self.max_samples or rows, rows, round) if self.bootstrap else 0,
        )

    def _draw_seeds(self) -> np.ndarray:
        state = self.random_state
        if not isinstance(state, Integral):
            source = state if isinstance(state, np.random.Generator) else check_random_state(state)
            state = int.from_bytes(source.bytes(16))
        return np.random.SeedSequence(int(state)).generate_state(self.n_estimators, np.uint64)


def _count(value: Any, whole: int, rounding: Any) -> int:
    """A parameter that is either a count or a fraction of `whole`."""
    return max(1, int(value if isinstance(value, Integral) else rounding(round(value * whole, 9))))
