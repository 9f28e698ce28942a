"""`Encoding` for scikit-learn's pipelines. It stands apart because importing scikit-learn is slow."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from riata.terms.encoding import Encoding, Parts
from riata.terms.splines import curve_terms
from riata.terms.terms import Numbered


class Encoder(Encoding, TransformerMixin, BaseEstimator):
    """Turn a pandas frame or an array into a matrix of numbers, by rules learned from the training rows only.

    The outputs follow the order of the columns. Any column that does not hold numbers is a category.

    Parameters
    ----------
    kind : {"dummies", "indicators", "splines", "codes"}, default="dummies"
        "dummies" suits a regression. A missing number becomes the training mean. A category gives a 0/1 column, named
        `column=level`, for each level seen in training except the reference: the first of two levels, or the commonest
        of more. Missing is a level of its own. A level not seen in training gets the dummies' training means.

        "indicators" suits a penalised fit, whose answer would depend on the reference. It is the same, except that a
        category of three or more levels has a column for every level.

        "splines" gives the terms of the additive model. It is "indicators", and a numeric column of three or more
        values is followed by the terms of its curve, named `column~1`, `column~2` and so on. With the column they span
        the natural cubic splines on 4 to 20 knots among its training values, and go on straight beyond those. They
        come smoothest first and ever smaller, so a penalty smooths the curve as long as they are not standardised.

        "codes" suits a forest. Each column gives one, and NaN stays. The L levels seen in training become 0 to L - 1,
        and any other becomes L.
    sort : bool, default=True
        Whether levels keep their category's order, which for text is alphabetical. If not, they come in the order in
        which they first occur, so that renaming them changes nothing.
    limit : collection of str, default=()
        The numeric columns to guard against wild cells. A value that lies beyond the training values by over four
        times their range, or by more if they have a long tail, is read as the nearest of them. So is a lone training
        value that lies as far beyond the others.

    Attributes
    ----------
    feature_names_in_ : ndarray of shape (n_columns,)
        The names of a frame's columns. `get_feature_names_out()` gives those of the outputs.
    sources_ : ndarray of shape (n_outputs,)
        The position of each output's column. A category with one level has no dummy.
    categorical_ : ndarray of shape (n_outputs,)
        Whether each output comes from a category.
    levels_ : dict
        A category's levels in training, by its position. For dummies the reference is first, and None is missing.
    means_ : ndarray of shape (n_outputs,)
        The outputs' training means, or zeros for codes.
    splines_ : dict
        For "splines", by position: the `knots` of a column's curve, and the polynomial `pieces` of its terms.
    limits_ : dict
        By position: a value under `below` is read as `lowest`, and one over `above` as `highest`.

    Examples
    --------
    >>> import pandas as pd
    >>> from riata.tables import Encoder
    >>> train = pd.DataFrame({"dose": [1.0, None, 5.0, 6.0], "site": ["north", "south", "south", "west"]})
    >>> encoder = Encoder().fit(train)
    >>> encoder.get_feature_names_out().tolist()
    ['dose', 'site=north', 'site=west']
    >>> encoder.transform(train.head(2)).tolist()
    [[1.0, 1.0, 0.0], [4.0, 0.0, 0.0]]
    >>> Encoder("splines").fit(train).get_feature_names_out().tolist()[:4]
    ['dose', 'dose~1', 'dose~2', 'site=south']
    """

    # `set_output` wraps only the methods that this class defines itself.
    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Learn from the rows of X, and encode them. y is ignored."""
        return super().fit_transform(X)

    def transform(self, X: Any) -> np.ndarray:
        """The matrix of X, whose columns are matched by name."""
        check_is_fitted(self)
        return super().transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the outputs. An indicator's is `column=level`."""
        check_is_fitted(self)
        if self.kind != "splines":
            return super().get_feature_names_out(input_features)
        names = self._lines.get_feature_names_out(input_features)
        columns = self._column_names() if input_features is None else input_features
        curves = [f"{columns[index]}~{k}" for index, own in self.splines_.items() for k in range(1, len(own.knots) - 1)]
        return np.array([*names, *curves], object)[self._order]

    def _fit(self, numbers: np.ndarray, categories: dict[int, pd.Categorical]) -> None:
        if self.kind != "splines":
            return super()._fit(numbers, categories)
        lines = self._lines = Encoding("indicators", sort=self.sort, limit=self.limit)
        lines.feature_names_in_, lines.n_features_in_ = np.array(self._column_names(), object), self.n_features_in_
        lines._fit(numbers, categories)
        numeric, filled = lines.sources_[~lines.categorical_].tolist(), lines._encode(numbers.copy(), categories)
        curves = zip(numeric, map(curve_terms, filled[:, ~lines.categorical_].T), strict=True)
        self.splines_ = {index: curve for index, curve in curves if curve}
        widths = [len(curve.knots) - 2 for curve in self.splines_.values()]
        sources = np.r_[lines.sources_, np.repeat(list(self.splines_), widths)].astype(np.intp)
        self._order = np.argsort(sources, kind="stable")
        self.sources_, self.levels_, self.limits_ = sources[self._order], lines.levels_, lines.limits_
        self.categorical_ = np.isin(self.sources_, list(self.levels_))
        self.means_ = self._with_curves(filled).mean(axis=0)

    def _encode(self, numbers: np.ndarray, categories: dict[int, pd.Categorical]) -> np.ndarray:
        if self.kind != "splines":
            return super()._encode(numbers, categories)
        return self._with_curves(self._lines._encode(numbers, categories))

    def _with_curves(self, lines: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self._lines.sources_, list(self.splines_))
        curves = (curve.at(lines[:, place]) for place, curve in zip(places, self.splines_.values(), strict=True))
        return np.hstack([lines, *curves])[:, self._order]

    def _column_names(self) -> Any:
        return getattr(self, "feature_names_in_", Numbered(self.n_features_in_))

    def _split(self, X: Any, reset: bool) -> Parts:
        if isinstance(X, pd.DataFrame):
            return super()._split(X, reset)
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan", copy=True), {}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
