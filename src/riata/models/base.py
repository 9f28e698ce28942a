"""What all estimators share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from sklearn.utils.validation import validate_data

from riata.models import frames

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
    names = [label for label in frames.column_labels(X) if isinstance(label, str)]
    if names != list(getattr(model, "feature_names_in_", ())) or width != model.n_features_in_:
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
