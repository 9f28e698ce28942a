"""The parameters that both forests take, and the rules and seeds that follow from them."""

from __future__ import annotations

from dataclasses import KW_ONLY
from math import ceil, isqrt
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from riata.errors import InputError
from riata.forest.growing.training import Rules
from riata.forest.trees import MAX_COLUMNS, MAX_NODES
from riata.language import Message
from riata.models.base import estimator

_COUNT = Interval(Integral, 1, None, closed="left")
_FRACTION = Interval(RealNotInt, 0, 1, closed="right")


@estimator()
class ForestParameters(BaseEstimator):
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
    verbose: int = 0  # accepted as scikit-learn does; nothing is printed

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_estimators": [_COUNT],
        "max_features": [_COUNT, _FRACTION, StrOptions({"sqrt", "log2"}), None],
        "max_depth": [_COUNT, None],
        "min_samples_split": [Interval(Integral, 2, None, closed="left"), _FRACTION],
        "min_samples_leaf": [_COUNT, _FRACTION],
        "max_samples": [_COUNT, Interval(RealNotInt, 0, None, closed="neither"), None],
        "bootstrap": ["boolean"],
        "oob_score": ["boolean", callable],
        "categorical_features": ["array-like", StrOptions({"from_dtype"}), None],
        "random_state": ["random_state", np.random.Generator],
        "n_jobs": [Integral, None],
        "warm_start": ["boolean"],
        "verbose": ["verbose"],
    }

    def _rules(self, rows: int, columns: int) -> Rules:
        if 2 * rows > MAX_NODES or columns > MAX_COLUMNS:
            raise InputError(
                Message(
                    "A forest takes at most {rows:,} rows and {columns:,} columns at once. Fit it to a sample.",
                    rows=MAX_NODES // 2,
                    columns=MAX_COLUMNS,
                )
            )
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise ValueError("oob_score and max_samples need bootstrap=True.")
        named: dict[Any, int] = {"sqrt": isqrt(columns), "log2": columns.bit_length() - 1, None: columns}
        max_features = _count(named.get(self.max_features, self.max_features), columns, int)
        leaf = min(rows, _count(self.min_samples_leaf, rows, ceil))
        return Rules(
            max_features=min(max_features, columns),
            max_depth=int(min(self.max_depth or rows, rows)),
            min_samples_split=max(2 * leaf, min(rows + 1, _count(self.min_samples_split, rows, ceil))),
            min_samples_leaf=leaf,
            draws=_count(self.max_samples or rows, rows, round) if self.bootstrap else 0,
            entropy=self.criterion in ("entropy", "log_loss"),
            balance=getattr(self, "class_weight", None) == "balanced_subsample",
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
