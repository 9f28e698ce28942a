"""What the forests for classes and for numbers share."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NoReturn, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import _check_sample_weight, column_or_1d

from riata.blocks.from_dask import is_source
from riata.blocks.lazy import lazy_on_dask
from riata.forest.coding.binning import find_bins
from riata.forest.coding.codes import encode_compactly
from riata.forest.explaining.perturbation import Probe
from riata.forest.growing.grower import TreeBatch, grow
from riata.forest.growing.joining import join
from riata.forest.growing.training import Rules, Target, Training
from riata.forest.predicting.averaging import find_leaves, out_of_bag, predict, staged_out_of_bag
from riata.forest.trees import Forest
from riata.models.forest import arrays as forest_arrays
from riata.models.forest import inspection as forest_inspection
from riata.models.forest import rules as forest_rules
from riata.models.forest.history import History, basis, fingerprint
from riata.models.forest.inputs import read_rows, read_training
from riata.models.forest.parameters import ForestParameters
from riata.models.forest.streaming import fit_source
from riata.models.linear.source_problem import open_source

_DEFLATE_BELOW = 20  # nodes for each column
_DEFLATED = ("forest_", "feature_importances_", "gini_importances_", "is_categorical_")


class BaseForest(ForestParameters):
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees. X is rows × columns, and may hold NaN; rows of weight 0 are as if absent.

        A Dask collection or a `riata.blocks.Source` is read a batch at a time. If it is long, each tree bootstraps an
        even sample of 131,072 rows (fewer if X is wide; a larger count as `max_samples` raises it), to which
        fractions among the parameters then refer.
        """
        self._validate_params()
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_") or name == "_history"}
        resuming = self.warm_start and self.__sklearn_is_fitted__()
        if resuming and (is_source(X) or "_history" not in fitted):
            raise ValueError("warm_start=True adds trees only to a forest that was fitted here, to a table in memory.")
        for name in fitted:
            delattr(self, name)
        try:
            if is_source(X):
                fit_source(self, open_source(X, y, sample_weight))
            else:
                self._fit_table(X, y, sample_weight, fitted["_history"] if resuming else None)
        except BaseException:
            if resuming:
                self.__dict__.update(fitted)
            raise
        return self

    @lazy_on_dask
    def apply(self, X: Any) -> np.ndarray:
        """Rows × trees: the leaf that each row reaches, counted from the tree's root as `to_arrays` counts nodes."""
        return find_leaves(self._forest(), read_rows(self, X), self.n_jobs)

    @property
    def estimators_(self) -> NoReturn:
        raise AttributeError(
            "riata's trees are not separate estimators. Read them with export_text(tree), apply(X) or to_arrays()."
        )

    def permutation_importance(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        n_repeats: int = 5,
        sample_weight: Any = None,
        random_state: Any = 0,
    ) -> forest_inspection.PermutationImportance:
        """How much the squared error (the Brier score, for classes) rises when a column is shuffled.

        Columns in one of `groups` are shuffled together. It is a list of lists of columns, a mapping from names to
        such lists, one label for each column, or a number: the rank correlation from which columns are grouped.
        Given the training rows, only the trees that never saw a row predict it (Breiman, 2001).
        """
        forest, X, y = self._forest(), read_rows(self, X), column_or_1d(y)
        if X.shape[0] != len(y):
            raise ValueError(f"X has {X.shape[0]} rows, but y has {len(y)}.")
        kept, weights = self._weigh(y, sample_weight)
        X, target = (X if kept.all() else X[kept]), self._target(y[kept], weights)
        history, unseen = getattr(self, "_history", None), None
        if history and history.draws and history.fingerprint == fingerprint(X, target):
            unseen = out_of_bag(history.seeds, target.weights, history.draws)
        probe = Probe(forest, X, unseen, self.n_jobs)
        members = forest_inspection.read_groups(self, X, groups)
        return forest_inspection.permute(probe, target, members, n_repeats, np.random.default_rng(random_state))

    def partial_dependence(
        self, X: Any, feature: int | str, *, grid: Any = 50, max_rows: int = 2000
    ) -> forest_inspection.PartialDependence:
        """The mean prediction over the rows of X with one column set to each value in turn (Friedman, 2001).

        `grid` is the values, or how many quantiles to take. A longer X is sampled down to `max_rows`.
        """
        return forest_inspection.vary(self, self._forest(), read_rows(self, X), feature, grid, max_rows)

    def export_text(self, tree: int = 0, *, max_depth: int | None = None) -> str:
        """One tree as indented rules, down to `max_depth`."""
        return forest_rules.describe(self, self._forest(), tree, max_depth)

    def plot_oob_error(self, ax: Any = None) -> Any:
        """The out-of-bag error as trees are added. It needs a fit with `oob_score=True`."""
        from riata.plots.forests import plot_oob_error

        if not hasattr(self, "oob_errors_"):
            raise ValueError("Fit the forest with oob_score=True first.")
        return plot_oob_error(self.oob_errors_, classes=not is_regressor(self), ax=ax)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The fitted forest as arrays of numbers and text, for `numpy.savez` and `from_arrays`."""
        self._forest()
        return forest_arrays.to_arrays(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The forest that `to_arrays` described. Damaged arrays raise `InputError`."""
        return forest_arrays.from_arrays(cls, arrays)

    def __getstate__(self) -> dict[str, Any]:
        """Small trees on a wide table are outweighed by arrays over the columns, which are mostly alike."""
        state = dict(super().__getstate__())
        if "forest_" in state and len(self.forest_.trees.nodes) < _DEFLATE_BELOW * self.n_features_in_:
            state["deflated"] = zlib.compress(pickle.dumps({name: state.pop(name) for name in _DEFLATED}), 1)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "deflated" in state:
            state.update(pickle.loads(zlib.decompress(state.pop("deflated"))))
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "forest_")

    def _read(self, X: Any, y: Any, sample_weight: Any, classes: np.ndarray | None = None) -> tuple[Any, ...]:
        """Learn the columns and classes. Return X and y without the rows of weight 0, and what `_weigh` does."""
        X, y = read_training(self, X, y, numeric_target=is_regressor(self))
        self._learn_target(y if classes is None else classes)
        kept, weights = self._weigh(y, sample_weight)
        return (X, y, kept, weights) if kept.all() else (X[kept], y[kept], kept, weights)

    def _fit_table(self, X: Any, y: Any, sample_weight: Any, earlier: History | None) -> None:
        X, y, kept, weights = self._read(X, y, sample_weight)
        rules = self._rules(*X.shape)
        bins = find_bins(X, self.is_categorical_, self.n_jobs)
        training = Training(bins, encode_compactly(X, bins, self.n_jobs), self._target(y, weights), rules)
        seeds, groves = earlier.resume(X, training, self._draw_seeds()) if earlier else (self._draw_seeds(), [])
        grown = sum(len(grove.trees.starts) - 1 for grove in groves)
        groves += grow(training, seeds[grown:], self.n_jobs)
        self.forest_ = join(groves, bins, training.target.values, self.n_jobs)
        self._set_importances(groves, rules)
        history = History(fingerprint(X, training.target), seeds, rules.draws)
        if self.warm_start:
            history = history._replace(groves=tuple(groves), basis=basis(training))
        self._remember(history, X, y, training.target, kept)

    def _learn_target(self, y: np.ndarray) -> None:
        """Note the classes, if there are any."""

    def _target(self, y: np.ndarray, weights: np.ndarray) -> Target:
        raise NotImplementedError

    def _error(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Each row's error, from the forest's outputs and the target's values."""
        raise NotImplementedError

    def _set_out_of_bag(self, predictions: np.ndarray) -> tuple[np.ndarray, Any]:
        """Keep the out-of-bag outputs. Return them as `predict` would, and the default score function."""
        raise NotImplementedError

    def _forest(self) -> Forest:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.forest_

    def _outputs(self, X: Any) -> np.ndarray:
        return predict(self._forest(), read_rows(self, X), self.n_jobs)

    def _weigh(self, y: np.ndarray, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
        """A mask of the rows that count, and their weights."""
        weights = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        weights = self._reweigh(y, weights)
        if not (weights > 0).any():
            raise ValueError("Every weight is zero. At least one row must have a positive weight.")
        return weights > 0, weights[weights > 0]

    def _reweigh(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights

    def _set_importances(self, groves: Sequence[TreeBatch], rules: Rules) -> None:
        inside, outside = reduce(np.add, (grove.gains for grove in groves))
        self.gini_importances_ = _shares(inside)
        self.feature_importances_ = _shares(outside if rules.draws else inside)

    def _remember(self, history: History, X: Any, y: np.ndarray, target: Target, kept: np.ndarray) -> None:
        self._history = history
        if self.oob_score:
            self._score_out_of_bag(out_of_bag(history.seeds, target.weights, history.draws), X, y, target, kept)

    def _score_out_of_bag(self, unseen: np.ndarray, X: Any, y: np.ndarray, target: Target, kept: np.ndarray) -> None:
        forest = self._forest()
        codes = encode_compactly(forest.select(X), forest.bins, self.n_jobs)
        stages = staged_out_of_bag(forest, codes, unseen, self.n_jobs)
        truth = target.values[target.labels]
        self.oob_errors_ = np.full(forest.size, np.nan)
        for tree, predictions in enumerate(stages):
            judged = ~np.isnan(predictions[:, 0])
            if judged.any():
                self.oob_errors_[tree] = np.mean(self._error(predictions, truth), where=judged)
        every_row = np.full((len(kept), truth.shape[1]), np.nan)
        every_row[kept] = predictions
        predicted, score = self._set_out_of_bag(every_row)
        score = self.oob_score if callable(self.oob_score) else score
        self.oob_score_ = score(y[judged], predicted[kept][judged]) if judged.any() else np.nan


def _shares(gains: np.ndarray) -> np.ndarray:
    gains = np.maximum(gains, 0)
    return gains / (gains.sum() or 1)
