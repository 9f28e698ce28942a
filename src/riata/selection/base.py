"""What all selectors share: fitting, the ranking by name, and the plot."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted

from riata.models.base import check_columns, estimator
from riata.runtime.threads import lazy
from riata.selection.columns import as_table, is_numeric, remember_columns, take_columns
from riata.selection.problem import Problem, forced_mask

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class NothingSelectedWarning(UserWarning):
    """No column was worth keeping."""


class Ranking(Protocol):
    """Each column's score. The columns rank by each of `keys` in turn, lowest first."""

    @property
    def scores(self) -> np.ndarray: ...

    @property
    def keys(self) -> tuple[np.ndarray, ...]: ...


class Scores(NamedTuple):
    scores: np.ndarray
    keys: tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Choice:
    """A selector's verdict on each column."""

    support: np.ndarray
    ranking: Ranking

    @classmethod
    def by(cls, support: np.ndarray, scores: np.ndarray, *keys: np.ndarray) -> Choice:
        return cls(support, Scores(scores, keys))

    @classmethod
    def in_order(cls, support: np.ndarray, scores: np.ndarray, order: np.ndarray) -> Choice:
        return cls.by(support, scores, np.argsort(order))

    @lazy
    def order(self) -> np.ndarray:
        """The columns best first, and the kept ones before the others. Sorting waits until someone asks."""
        return np.lexsort((*self.ranking.keys[::-1], ~self.support))

    def best(self, count: int, forced: np.ndarray) -> Choice:
        """With only the first `count` of the kept columns, besides those that are forced."""
        support = self.support.copy()
        support[self.order[~forced[self.order]][count:]] = False
        return Choice(support, self.ranking)


@estimator(kw_only=True)
class Selector(SelectorMixin, BaseEstimator):
    """A scikit-learn selector that keeps or drops whole columns, categorical ones included.

    Parameters of every selector
    ----------------------------
    keep : names or positions of columns that are kept whatever the data say.
    task : "classification", "regression", or "auto": labels, two values, and codes such as 0, 1, 2 are classes.

    Attributes of every selector
    ----------------------------
    support_ : (columns,) which are kept. It may be none.
    selected_ : the names of the kept columns, best first.
    scores_ : (columns,) the evidence for each, in the method's own measure.
    ranking_ : (columns,) each one's rank. 1 is the best, and kept columns come before the others.
    """

    keep: Any = None
    task: str = "auto"

    @abstractmethod
    def _choose(self, problem: Problem) -> Choice: ...

    @abstractmethod
    def score_label(self) -> str:
        """What `scores_` measures, in words."""

    def cutoff(self) -> float | None:
        """The score that parts kept columns from dropped ones, if there is one."""
        return None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose among the columns of X. Rows with the same label in `groups` belong to one subject."""
        table = as_table(X)
        remember_columns(self, table, y)
        forced = np.zeros(table.shape[1], bool) if self.keep is None else forced_mask(self.keep, self._names())
        choice = self._choose(Problem.of(table, y, self._task(), forced, sample_weight, groups))
        self.support_ = choice.support | forced
        self._choice = Choice(self.support_, choice.ranking)
        return self

    @property
    def scores_(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self._choice.ranking.scores

    @property
    def ranking_(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return np.argsort(self._choice.order) + 1

    @property
    def selected_(self) -> list[str]:
        check_is_fitted(self, "support_")
        return self._names()[self._choice.order[: self.support_.sum()]].tolist()

    def _task(self) -> str:
        return self.task

    def _names(self) -> np.ndarray:
        if hasattr(self, "feature_names_in_"):
            return np.asarray(self.feature_names_in_)
        return np.array([f"x{index}" for index in range(self.n_features_in_)], dtype=object)

    def _get_support_mask(self) -> np.ndarray:
        if not hasattr(self, "support_"):
            check_is_fitted(self, "support_")
        return self.support_

    def transform(self, X: Any) -> Any:
        """The kept columns of X. A frame with categories or dates stays a frame, as an array cannot hold them."""
        support = self._get_support_mask()
        is_frame = hasattr(X, "columns")
        if not is_frame:
            X = _as_array(X)
        check_columns(self, X, X.shape[1])
        if not support.any():
            warnings.warn("No features were selected, so no column is left.", NothingSelectedWarning, stacklevel=3)
        framed = isinstance(X, pd.DataFrame) and _get_output_config("transform", self)["dense"] != "default"
        if is_frame and not framed and is_numeric(X):
            plain = X.to_numpy()
            X = _as_array(plain if plain.dtype.kind == "f" else X)
        return take_columns(X, support)

    def ranking(self) -> pd.DataFrame:
        """Each column's rank, score and verdict, by name and best first."""
        check_is_fitted(self, "support_")
        columns = {"rank": self.ranking_, "score": self.scores_, "selected": self.support_}
        return pd.DataFrame(columns, index=pd.Index(self._names(), name="column")).sort_values("rank")

    def plot(self, top: int = 30) -> Figure:
        """The scores of the `top` best columns, with the kept ones marked."""
        from riata.plots.selection import plot_ranking

        best = self.ranking().head(top)
        scores, kept = best["score"].to_numpy(), best["selected"].to_numpy()
        return plot_ranking(list(best.index), scores, kept, self.score_label(), self.cutoff())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _as_array(X: Any) -> Any:
    """An array or a CSR matrix of the same type of number. One of floats needs none of scikit-learn's checks."""
    plain = type(X) is np.ndarray or getattr(X, "format", None) == "csr"
    if plain and X.ndim == 2 and X.dtype.kind == "f" and all(X.shape):
        return X
    return check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)


def check_count(name: str, value: Any) -> None:
    if value is not None and (not isinstance(value, int | np.integer) or value < 1):
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def check_share(name: str, value: Any) -> None:
    if not 0 < value <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {value!r}.")
