"""Random forests for classes and for numbers."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import assert_all_finite
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.multiclass import check_classification_targets

from riata.blocks.lazy import lazy_on_dask
from riata.errors import InputError
from riata.forest.growing.training import Target
from riata.forest.trees import Forest
from riata.language import Message
from riata.models.base import estimator
from riata.models.forest.base import BaseForest
from riata.models.scoring import ScoresSources


@estimator(kw_only=True)
class RandomForestClassifier(ScoresSources, ClassifierMixin, BaseForest):
    """A random forest for two or more classes (Breiman, 2001). It takes NaN, categories and sparse matrices.

    Parameters are scikit-learn's, but `n_jobs=None` means all cores. There are two more:

    - `categorical_features`: a mask, positions or names. By default a frame's text and category columns.
    - `voting`: "soft" averages the trees' class shares; "hard" gives each tree one vote.

    `feature_importances_` is the fall in Gini impurity as the out-of-bag rows confirm it, so noise scores near 0
    however many values it has; `gini_importances_` is the uncorrected fall. Each sums to 1. `oob_score=True` adds
    `oob_score_`, `oob_decision_function_` (rows × classes) and `oob_errors_`, the error rate after each tree.
    """

    criterion: str = "gini"
    max_features: float | str | None = "sqrt"
    class_weight: Any = None
    voting: str = "soft"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = BaseForest._parameter_constraints | {
        "criterion": [StrOptions({"gini", "entropy", "log_loss"})],
        "class_weight": [dict, StrOptions({"balanced", "balanced_subsample"}), None],
        "voting": [StrOptions({"soft", "hard"})],
    }

    @lazy_on_dask
    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows × classes: the mean of the trees' class shares, or the shares of their votes."""
        return self._outputs(X)

    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @lazy_on_dask
    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _forest(self) -> Forest:
        forest = super()._forest()
        if self.voting != "hard":
            return forest
        votes = np.eye(self.n_classes_)[forest.trees.values.argmax(axis=1)]
        return forest._replace(trees=forest.trees._replace(values=votes))

    def _learn_target(self, y: np.ndarray) -> None:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self.n_classes_ = len(self.classes_)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        known = np.isin(y, self.classes_)
        if not known.all():
            raise InputError(Message("The forest was not trained on the class {label}.", label=y[~known][0]))
        return np.searchsorted(self.classes_, y)

    def _target(self, y: np.ndarray, weights: np.ndarray) -> Target:
        return Target.of_classes(self._labels(y), self.n_classes_, weights)

    def _reweigh(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.class_weight in (None, "balanced_subsample"):  # each tree balances its own bag
            return weights
        labels = self._labels(y)
        if self.class_weight == "balanced":
            return weights / np.maximum(np.bincount(labels, weights), np.finfo(float).tiny)[labels]
        classes = self.classes_.tolist()
        # A fold may lack a class, so a key is only suspect if some class has no weight.
        if (unknown := set(self.class_weight) - set(classes)) and set(classes) - set(self.class_weight):
            raise ValueError(f"class_weight names {sorted(unknown, key=str)}, but the classes are {classes}.")
        factors = np.array([self.class_weight.get(label, 1) for label in classes], np.float64)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise ValueError("Class weights must be finite and not negative.")
        return weights * factors[labels]

    def _error(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return 1 - truth[np.arange(len(truth)), predictions.argmax(axis=1)]

    def _set_out_of_bag(self, predictions: np.ndarray) -> tuple[np.ndarray, Any]:
        self.oob_decision_function_ = predictions
        return self.classes_[predictions.argmax(axis=1)], accuracy_score


@estimator(kw_only=True)
class RandomForestRegressor(ScoresSources, RegressorMixin, BaseForest):
    """A random forest for a numeric target (Breiman, 2001). It takes NaN, categories and sparse matrices.

    Parameters are scikit-learn's, but each split tries a third of the columns, and `n_jobs=None` means all cores.
    `categorical_features` is a mask, positions or names; by default a frame's text and category columns.

    `feature_importances_` is the fall in squared error as the out-of-bag rows confirm it, so noise scores near 0
    however many values it has; `gini_importances_` is the uncorrected fall. Each sums to 1. `oob_score=True` adds
    `oob_score_` (R²), `oob_prediction_` and `oob_errors_`, the mean squared error after each tree.
    """

    criterion: str = "squared_error"
    max_features: float | str | None = 1 / 3

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = BaseForest._parameter_constraints | {
        "criterion": [StrOptions({"squared_error", "friedman_mse"})]
    }

    @lazy_on_dask
    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]

    def _target(self, y: np.ndarray, weights: np.ndarray) -> Target:
        y = y.astype(np.float64)
        assert_all_finite(y, input_name="y")
        return Target.of_numbers(y, weights)

    def _error(self, predictions: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.square(predictions - truth)[:, 0]

    def _set_out_of_bag(self, predictions: np.ndarray) -> tuple[np.ndarray, Any]:
        self.oob_prediction_ = predictions[:, 0]
        return self.oob_prediction_, r2_score
