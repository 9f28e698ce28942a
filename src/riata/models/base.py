"""What the linear estimators share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from riata.blocks.from_dask import is_source
from riata.linear.arrays import Floats
from riata.models import frames, inputs
from riata.models.linear.preparing import as_offsets

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def estimator(*, kw_only: bool = False) -> Callable[[Class], Class]:
    """A dataclass, as scikit-learn reads the parameters from __init__. It brings its own repr."""
    return dataclass(repr=False, eq=False, kw_only=kw_only)  # type: ignore[return-value]


def absent(advice: str) -> Any:
    """An attribute that scikit-learn's class has and this one lacks. Reading it says what to read instead."""

    def refuse(self: Any) -> None:
        raise AttributeError(advice)

    return property(refuse, doc=advice)


def remember_columns(model: Any, X: Any, width: int, names: list[str] | None = None) -> None:
    """Set `n_features_in_`, and `feature_names_in_` if X has strings for labels. A source has its `names` instead."""
    labels = frames.column_labels(X) or names
    vars(model).pop("feature_names_in_", None)
    if labels and all(isinstance(label, str) for label in labels):
        model.feature_names_in_ = np.array(labels, object)
    model.n_features_in_ = width


def check_columns(model: Any, X: Any, width: int) -> None:
    """Raise or warn as scikit-learn does, unless X, which is `width` wide, has the columns of the fit."""
    if frames.column_labels(X) != list(getattr(model, "feature_names_in_", ())) or width != model.n_features_in_:
        validate_data(model, X, reset=False, skip_check_array=True)


class RoutesGroups:
    """For an estimator that hands the `groups` of its `fit` to its `cv`. It goes before `BaseEstimator`."""

    cv: Any

    def get_metadata_routing(self) -> Any:
        """The metadata that this estimator asks for. Unless told otherwise, it wants `groups` if its splitter does.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        request = super().get_metadata_routing()  # type: ignore[misc]
        if request.fit.requests["groups"] is None and hasattr(self.cv, "get_metadata_routing"):
            wanted = self.cv.get_metadata_routing().split.requests.get("groups", False)
            request.fit.add_request(param="groups", alias=wanted)
        return request


class LinearModel(BaseEstimator):
    coef_: Floats
    intercept_: Any
    standardized_coef_: Floats

    def _remember(self, X: Any, coef: Floats, intercept: Any, deviations: Floats, names: list[str] | None) -> None:
        self.coef_, self.standardized_coef_ = coef, coef * deviations
        self.intercept_ = intercept if np.ndim(intercept) else float(intercept)
        if X is None:  # more rows of the same columns
            return
        self.__dict__.pop("feature_names_in_", None)
        if names and (not frames.is_frame(X) or inputs.column_labels(X) == names):
            self.feature_names_in_ = np.array(names, object)
        self.n_features_in_ = len(deviations)

    def _check_further_rows(self, X: Any) -> None:
        """Rows for `partial_fit` must have the columns that earlier rows had."""
        if hasattr(self, "coef_") and not is_source(X) and np.ndim(X) == 2:
            check_columns(self, X, np.shape(X)[1])

    def _linear_predictor(self, X: Any, offset: Any = None) -> Floats:
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        names, matrix = inputs.feature_names(X), inputs.as_matrix_in_place(X, 1)
        check_columns(self, X, matrix.shape[1])
        predictor = inputs.linear_predictor(matrix, self.coef_, names) + self.intercept_
        if offset is not None:
            predictor += as_offsets(offset, len(predictor), np.size(self.intercept_)).reshape(predictor.shape)
        return predictor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
