"""`Encoding` for scikit-learn's pipelines. It stands apart because importing scikit-learn is slow."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from riata.terms.encoding import Encoding, Parts


class Encoder(Encoding, TransformerMixin, BaseEstimator):
    """A transformer from a frame or an array to a float64 matrix. `Encoding` gives the rules and the attributes."""

    # `set_output` wraps only the methods that this class defines itself.
    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return super().fit_transform(X)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return super().transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        if input_features is None and not hasattr(self, "feature_names_in_"):
            input_features = [f"x{index}" for index in range(self.n_features_in_)]
        return super().get_feature_names_out(input_features)

    def _split(self, X: Any, reset: bool) -> Parts:
        if isinstance(X, pd.DataFrame):
            return super()._split(X, reset)
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan", copy=True), {}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
