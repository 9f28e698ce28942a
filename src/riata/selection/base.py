"""What all selectors share: fitting, the ranking by name, and the plot."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils._set_output import _get_output_config  # what `set_output` chose has no public getter
from sklearn.utils.validation import check_is_fitted

from riata.docstrings import with_shared
from riata.errors import InputError
from riata.models import frames
from riata.models.base import check_columns, estimator
from riata.runtime.threads import lazy
from riata.selection.columns import as_table, is_numeric, remember_columns
from riata.selection.data import SelectionData
from riata.terms.terms import Numbered

if TYPE_CHECKING:
    from matplotlib.figure import Figure


SHARED_DOCS = {
    "keep_and_task": """
        keep : str, int or list of them, optional
            The names or positions of columns that are kept whatever the data say.
        task : {"auto", "classification", "regression", "count", "survival"}, default="auto"
            With "auto", labels, two values, and codes such as 0, 1, 2 are classes. The columns (time, event) or
            (start, stop, event) are survival. Whole numbers that pile up near 0 and thin out in a tail are counts;
            for an exposure, give the rate as y and the exposure as `sample_weight`. Other targets are numbers.
    """,
    "n_jobs": """
        n_jobs : int, optional
            The number of threads. By default, all cores.
    """,
    "attributes": """
        support_ : ndarray of shape (n_features,)
            Which columns are kept. It may be none.
        selected_ : list of str
            The names of the kept columns, best first. An array's columns are x0, x1 and so on.
        ranking_ : ndarray of shape (n_features,)
            Each column's rank. 1 is the best, and kept columns come before the others.
        n_features_in_ : int
            The number of columns.
        feature_names_in_ : ndarray of shape (n_features,)
            Their names, if X had strings for names.
    """,
    "diabetes": """
        >>> import riata
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    """,
}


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


@with_shared(SHARED_DOCS)
@estimator(kw_only=True)
class Selector(SelectorMixin, BaseEstimator):
    """A scikit-learn selector that keeps or drops whole columns, categorical ones included.

    No verdict depends on the names of a category's levels. A level of under five rows, and of at most a tenth as many
    as the commonest, counts as the commonest.

    Parameters
    ----------
    $keep_and_task

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The evidence for each column, in the method's own measure.
    $attributes
    """

    keep: Any = None
    task: str = "auto"

    @abstractmethod
    def _choose(self, data: SelectionData) -> Choice: ...

    @abstractmethod
    def score_label(self) -> str:
        """What `scores_` measures, in words."""

    def cutoff(self) -> float | None:
        """The score that parts kept columns from dropped ones, if there is one."""
        return None

    def coefficients(self) -> np.ndarray | None:
        """Each column's standardised coefficient, if one linear model made the choice."""
        return None

    def remarks(self) -> list[str]:
        """What a reader of the choice should know about it, in the current language."""
        return []

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose among the columns of X.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Cells may be missing, and a frame's columns may hold text, categories or dates.
        y : array of shape (n_samples,)
            Numbers or class labels. For survival, the columns (time, event) or (start, stop, event), or a structured
            array as in scikit-survival.
        sample_weight : array of shape (n_samples,), optional
            Whole numbers count as repeated rows, except in random draws.
        groups : array of shape (n_samples,), optional
            Rows with the same label belong to one subject.

        Returns
        -------
        self
        """
        frames.check_row_order(X, y=y, sample_weight=sample_weight, groups=groups)
        table = as_table(X)
        remember_columns(self, table, y)
        forced = np.zeros(table.shape[1], bool) if self.keep is None else _forced_mask(self.keep, self._names())
        choice = self._choose(SelectionData.of(table, y, self._task(), forced, sample_weight, groups))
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
        return np.fromiter(Numbered(self.n_features_in_), object)

    def _get_support_mask(self) -> np.ndarray:
        if not hasattr(self, "support_"):
            check_is_fitted(self, "support_")
        return self.support_

    def transform(self, X: Any) -> Any:
        """The kept columns of X. A frame with categories or dates stays a frame, as an array cannot hold them."""
        support = self._get_support_mask()
        is_frame = frames.is_frame(X)
        if not is_frame:
            X = _as_array(X)
        check_columns(self, X, X.shape[1])
        if not support.any():
            warnings.warn("No features were selected, so no column is left.", NothingSelectedWarning, stacklevel=3)
        framed = isinstance(X, pd.DataFrame) and _get_output_config("transform", self)["dense"] != "default"
        if is_frame and not framed and is_numeric(X):
            plain = frames.to_numpy(X)
            X = _as_array(plain if plain.dtype.kind == "f" else X)
        return frames.take_columns(X, np.flatnonzero(support))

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
    plain = type(X) is np.ndarray or (sparse.issparse(X) and X.format == "csr")
    if plain and X.ndim == 2 and X.dtype.kind == "f" and all(X.shape):
        return X
    return check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)


def _forced_mask(keep: Any, names: np.ndarray) -> np.ndarray:
    """Which of the named columns `keep` holds, by name or position."""
    forced = np.zeros(len(names), bool)
    for column in [keep] if isinstance(keep, str | Integral) else keep:
        if isinstance(column, str) and column in names:
            forced[names == column] = True
        elif isinstance(column, int | np.integer) and not isinstance(column, bool) and 0 <= column < len(names):
            forced[column] = True
        else:
            raise InputError(f"keep holds {column!r}, which is neither the name nor the position of a column.")
    return forced


def check_count(name: str, value: Any) -> None:
    if value is not None and (not isinstance(value, int | np.integer) or value < 1):
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")


def check_share(name: str, value: Any) -> None:
    if not 0 < value <= 1:
        raise InputError(f"{name} must be above 0 and at most 1, not {value!r}.")
