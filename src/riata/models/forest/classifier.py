"""The random forest for classes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from riata.blocks.lazy import lazy_on_dask
from riata.docstrings import with_shared
from riata.errors import InputError
from riata.forest.growing.response import Response
from riata.forest.growing.training import TreeParameters
from riata.forest.storage import read_array
from riata.forest.trees import Forest
from riata.language import Message, tr
from riata.models import inputs
from riata.models.base import estimator
from riata.models.forest.arrays import read_class_forest
from riata.models.forest.base import BaseForest
from riata.models.forest.inputs import check_one_target
from riata.models.forest.inspection import PartialDependence
from riata.models.forest.parameters import NONE, Allowed, instance_of, one_of
from riata.models.forest.passages import PASSAGES
from riata.models.scoring import ScoresSources


@with_shared(PASSAGES)
@estimator(kw_only=True)
class RandomForestClassifier(ScoresSources, ClassifierMixin, BaseForest):
    """A random forest for two or more classes. It takes NaN, text, categories and sparse matrices as they are.

    Each tree grows on a bootstrap sample. At each node it takes, among `max_features` random columns, the split that
    most lowers the weighted Gini impurity, ``1 - Σ p²``, or the entropy. The forest averages its leaves' class shares.

    Parameters
    ----------
    $n_estimators
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity. The last two are the same.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        The columns tried at each split: a count, a fraction, a function of their number, or None for all.
    $min_samples_leaf
    $growth
    class_weight : dict, "balanced" or "balanced_subsample", optional
        A weight for each class, or equal total weights in the table, or in each tree's sample.
    voting : {"soft", "hard"}, default="soft"
        Whether to average the trees' class shares, or to give each tree one vote.
    $ignored

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.
    n_classes_ : int
        Their number.
    $attributes
    oob_score_ : float
        With `oob_score`: the out-of-bag accuracy.
    oob_decision_function_ : ndarray of shape (rows, classes)
        With `oob_score`: the out-of-bag probabilities, or NaN for a row that every tree saw.
    oob_errors_ : ndarray of shape (n_estimators,)
        With `oob_score`: the out-of-bag error rate after each tree.

    References
    ----------
    $references

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from riata import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> forest.oob_score_ > 0.9
    True
    >>> sorted(X.columns[forest.feature_importances_ > 0.25])
    ['petal length (cm)', 'petal width (cm)']
    """

    criterion: str = "gini"
    max_features: float | str | None = "sqrt"
    class_weight: Any = None
    voting: str = "soft"

    _allowed: ClassVar[dict[str, list[Allowed]]] = BaseForest._allowed | {
        "criterion": [one_of("gini", "entropy", "log_loss")],
        "class_weight": [instance_of("a dict", dict), one_of("balanced", "balanced_subsample"), NONE],
        "voting": [one_of("soft", "hard")],
    }

    @lazy_on_dask
    @with_shared(PASSAGES)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean of the trees' class shares, or with hard voting the shares of their votes.

        Parameters
        ----------
        $new_rows

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.

        Examples
        --------
        $example_classifier
        >>> forest.classes_.tolist(), forest.predict_proba([[0]])
        (['high', 'low'], array([[0., 1.]]))
        """
        return self._outputs(X)

    @lazy_on_dask
    @with_shared(PASSAGES)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithm of `predict_proba`.

        Parameters
        ----------
        $new_rows

        Returns
        -------
        ndarray of shape (rows, classes)
            Minus infinity for a class that no tree predicts.

        Examples
        --------
        $example_classifier
        >>> forest.predict_log_proba([[0]])
        array([[-inf,   0.]])
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @lazy_on_dask
    @with_shared(PASSAGES)
    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row.

        Parameters
        ----------
        $new_rows

        Returns
        -------
        ndarray of shape (rows,)
            Labels from `classes_`. A tie goes to the first.

        Examples
        --------
        $example_classifier
        >>> forest.predict([[0], [10]]).tolist()
        ['low', 'high']
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _forest(self) -> Forest:
        forest = super()._forest()
        if self.voting != "hard":
            return forest
        votes = np.eye(self.n_classes_)[forest.trees.values.argmax(axis=1)]
        return forest._replace(trees=forest.trees._replace(values=votes))

    def _tree_parameters(self, rows: int, columns: int) -> TreeParameters:
        parameters = super()._tree_parameters(rows, columns)
        return parameters._replace(entropy=self.criterion != "gini", balance=self.class_weight == "balanced_subsample")

    def _read_y(self, y: Any, rows: int, start: int = 0) -> np.ndarray:
        check_one_target(y)
        return inputs.as_labels(y, "y", rows, start)

    def _target_levels(self, y: np.ndarray) -> np.ndarray:
        return np.unique(y)

    def _set_target_levels(self, levels: np.ndarray) -> None:
        self.classes_, self.n_classes_ = levels, len(levels)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        known = np.isin(y, self.classes_)
        if not known.all():
            raise InputError(Message("The forest was not trained on the class {label}.", label=y[~known][0]))
        return np.searchsorted(self.classes_, y)

    def _response(self, y: np.ndarray, weights: np.ndarray) -> Response:
        return Response.of_classes(self._labels(y), self.n_classes_, weights)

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

    def _oob_error(self, outputs: np.ndarray, response: Response, predicted: np.ndarray) -> float:
        return float(np.mean(outputs.argmax(axis=1) != response.labels, where=predicted))

    def _oob_error_title(self) -> str:
        return tr("Out-of-bag error rate")

    def _set_out_of_bag(self, outputs: np.ndarray) -> tuple[np.ndarray, Callable[..., float]]:
        self.oob_decision_function_ = outputs
        return self.classes_[outputs.argmax(axis=1)], accuracy_score

    def _row_losses(self, outputs: np.ndarray, observed: np.ndarray) -> np.ndarray:
        # Halving the sum over classes gives the usual Brier score for two.
        return 0.5 * np.square(outputs - observed).sum(axis=1)

    def _name_outputs(self, dependence: PartialDependence) -> PartialDependence:
        return replace(dependence, classes=self.classes_)

    def _describe_leaf(self, value: np.ndarray) -> str:
        return f"{self.classes_[value.argmax()]} ({value.max():.0%})"

    def _target_arrays(self) -> dict[str, np.ndarray]:
        return {"classes": np.array(self.classes_.tolist()), "hard_voting": np.array(self.voting == "hard")}

    def _restore_forest(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.forest_ = read_class_forest(arrays)
        self._set_target_levels(read_array(arrays, "classes", "biufUS", self.forest_.trees.values.shape[1]))
        self.voting = "hard" if read_array(arrays, "hard_voting", "b") else "soft"
