"""A selector and a model as one estimator."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter

from riata.diagnostics.factor import dense
from riata.errors import InputError
from riata.models import frames
from riata.models.base import check_columns, estimator
from riata.selection.base import NothingSelectedWarning, Selector
from riata.selection.columns import (
    as_table,
    categorical_mask,
    has_missing,
    remember_columns,
)
from riata.survival.outcome import as_outcome
from riata.targets.null_survival import NullSurvival
from riata.terms.encoder import Encoder


@estimator()
class SelectThenFit(MetaEstimatorMixin, BaseEstimator):
    """Pick columns with `selector`, and train `model` on them: for example a lasso, then a forest.

    Cross-validating this estimator repeats the selection in each fold, which is the only honest way to score it.
    If nothing is selected it warns, and predicts the mean or the shares of the classes. Categories and missing
    cells are encoded and imputed for a model that cannot take them itself.

    Parameters
    ----------
    selector : transformer
        One of riata's selectors, or any other that has `get_support`.
    model : classifier, regressor or survival model
        It sees the kept columns in the table's order.

    Attributes
    ----------
    selector_, model_ : estimator
        The fitted copies.
    encoder_ : Encoder or None
        What stands between the two.
    nothing_selected_ : bool
        Whether `model_` is only the base rate.
    classes_ : ndarray of shape (n_classes,)
        If the model is a classifier.

    Examples
    --------
    >>> import riata
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = riata.SelectThenFit(riata.LassoSelector(n_features=3), riata.Ridge())
    >>> print(round(cross_val_score(model, X, y).mean(), 2))
    0.46
    >>> model.fit(X, y).selector_.selected_
    ['bmi', 's5', 'bp']
    """

    selector: Any
    model: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Select, then train. Weights and subject groups go to each of the two steps that takes them."""
        frames.check_row_order(X, y=y, sample_weight=sample_weight, groups=groups)
        table = as_table(X)
        remember_columns(self, table, y)
        survives = self._predicts_survival()
        y = as_outcome(y) if survives else column_or_1d(y, warn=True)
        extras = {"sample_weight": sample_weight, "groups": groups}
        classifies = is_classifier(self.model)
        if classifies:
            check_classification_targets(y)
        if sample_weight is not None and not has_fit_parameter(self.model, "sample_weight"):
            raise InputError(f"{type(self.model).__name__} takes no sample weights.")

        self.selector_ = clone(self.selector)
        if isinstance(self.selector_, Selector) and self.selector_.task == "auto":
            self.selector_.task = "survival" if survives else "classification" if classifies else "regression"
        self.selector_.fit(table, y, **accepted(self.selector_, extras))

        self.nothing_selected_ = not self.selector_.get_support().any()
        kept = self._kept(table)
        self.encoder_ = None
        if self.nothing_selected_:
            message = "Nothing was selected, so the model predicts the base rate."
            warnings.warn(message, NothingSelectedWarning, stacklevel=2)
            self.model_ = NullSurvival() if survives else DummyClassifier() if classifies else DummyRegressor()
        else:
            self.model_ = clone(self.model)
            if not takes_as_is(self.model, table):
                output = "pandas" if hasattr(self, "feature_names_in_") else "default"
                self.encoder_ = Encoder(sort=False).set_output(transform=output).fit(dense(kept))
        self.model_.fit(self._encode(kept), y, **accepted(self.model_, extras))
        if classifies:
            self.classes_ = self.model_.classes_
        return self

    def _predicts_survival(self) -> bool:
        return hasattr(self.model, "predict_survival")

    def _kept(self, table: Any) -> Any:
        return frames.take_columns(table, np.flatnonzero(self.selector_.get_support()))

    def _encode(self, kept: Any) -> Any:
        if self.encoder_ is None:
            return kept
        plain = isinstance(kept, np.ndarray) and not (self.encoder_.levels_ or hasattr(self, "feature_names_in_"))
        if plain and not has_missing(kept):
            return kept.astype(np.float64, copy=False)  # all that the encoder would do
        return self.encoder_.transform(dense(kept))

    def _call(self, method: str, X: Any, *arguments: Any) -> Any:
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        table = as_table(X)
        check_columns(self, table, table.shape[1])
        return getattr(self.model_, method)(self._encode(self._kept(table)), *arguments)

    def predict(self, X: Any) -> np.ndarray:
        """The model's predictions from the kept columns of X."""
        return self._call("predict", X)

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The model's probabilities, rows × `classes_`."""
        return self._call("predict_proba", X)

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The model's scores, or the log odds of the base rate if nothing was selected."""
        check_is_fitted(self, "model_")
        if not self.nothing_selected_:
            return self._call("decision_function", X)
        logs = np.log(self._call("predict_proba", X))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    @available_if(_predicts_survival)
    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """The model's chances of no event, rows × `times`."""
        return self._call("predict_survival", X, times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for classes, R² for numbers, and the concordance for survival."""
        if self._predicts_survival():
            return float(self._call("score", X, y, sample_weight))
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags, model, selector = super().__sklearn_tags__(), get_tags(self.model), get_tags(self.selector)
        tags.estimator_type = model.estimator_type
        tags.classifier_tags, tags.regressor_tags = model.classifier_tags, model.regressor_tags
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = False
        tags.target_tags.required = True
        tags.input_tags.sparse = model.input_tags.sparse and selector.input_tags.sparse
        tags.input_tags.allow_nan = selector.input_tags.allow_nan
        return tags


def accepted(estimator: Any, extras: dict[str, Any]) -> dict[str, Any]:
    """Those of `extras` that are given, and that the estimator's `fit` takes."""
    return {name: value for name, value in extras.items() if value is not None and has_fit_parameter(estimator, name)}


def takes_as_is(model: Any, table: Any) -> bool:
    """Whether `model` can be given the table's categories and missing cells. A pipeline is left to do its own."""
    if isinstance(model, Pipeline) or hasattr(model, "categorical_features"):
        return True
    if get_tags(model).input_tags.allow_nan:
        return not categorical_mask(table).any()
    # A dense table gets an encoder even if it is complete, for the cells that new rows may lack.
    return sparse.issparse(table) and not has_missing(table)
