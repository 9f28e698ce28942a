"""A frame as a matrix of numbers, by rules learned from the training rows only."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from riata.terms.imputation import Regression, imputed
from riata.terms.limits import Limit, Tails, within_limits
from riata.terms.terms import Terms, level_name

KINDS = ("dummies", "indicators", "codes")
# A new matrix of the numeric columns, and the others by position.
Parts = tuple[np.ndarray, dict[int, pd.Categorical]]


class Encoding:
    """Turn a frame of float64 and categorical columns into a float64 matrix. `Encoder` documents the rules."""

    _imputation: Mapping[Any, Regression] = {}  # by column; the others' missing cells get their means

    def __init__(self, kind: str = "dummies", *, sort: bool = True, limit: Collection[Any] = ()) -> None:
        self.kind, self.sort, self.limit = kind, sort, limit

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the levels, limits and means from the rows of X. y is ignored."""
        self._fit(*self._split(X, reset=True))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        parts = self._split(X, reset=True)
        self._fit(*parts)
        return self._encode(*parts)

    def transform(self, X: Any) -> np.ndarray:
        return self._encode(*self._split(imputed(X, self._imputation), reset=False))

    def imputing(self, regressions: Mapping[Any, Regression]) -> Self:
        """The same fitted encoder, which first fills in those of its columns that have one of these."""
        encoder, own = copy(self), set(self._column_names() if regressions else ())
        encoder._imputation = {name: regression for name, regression in regressions.items() if name in own}
        return encoder

    def with_limits_of(self, other: Encoding) -> Self:
        """The same fitted encoder, which reads wild cells as another of the same columns does."""
        encoder = copy(self)
        encoder.limits_ = other.limits_
        return encoder

    @property
    def imputation(self) -> Mapping[Any, Regression]:
        return self._imputation

    @property
    def inputs(self) -> list[Any]:
        """The columns that it reads: its own, then those that serve only to fill in their missing cells."""
        others = (name for regression in self._imputation.values() for name in regression.inputs)
        return list(dict.fromkeys([*self._column_names(), *others]))

    def _split(self, X: pd.DataFrame, reset: bool) -> Parts:
        if reset:
            self.feature_names_in_, self.n_features_in_ = X.columns.to_numpy(object), X.shape[1]
            dtypes = X.dtypes.to_numpy()
            labelled = [
                int(index) for index in np.flatnonzero(dtypes != np.dtype(float)) if dtypes[index].kind not in "fiub"
            ]
        else:
            if hasattr(self, "feature_names_in_") and not np.array_equal(X.columns, self.feature_names_in_):
                X = X[self.feature_names_in_]
            labelled = list(self.levels_)
        numbers = X.iloc[:, np.delete(np.arange(X.shape[1]), labelled)] if labelled else X
        labels = (series.array for _, series in X.iloc[:, labelled].items()) if labelled else ()
        return numbers.to_numpy(np.float64, copy=True), {
            index: array if isinstance(array, pd.Categorical) else pd.Categorical(array)
            for index, array in zip(labelled, labels, strict=True)
        }

    def _fit(self, numbers: np.ndarray, categories: dict[int, pd.Categorical]) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"kind must be 'dummies', 'indicators', 'splines' or 'codes', not {self.kind!r}.")
        self.levels_: dict[int, list[Any]] = {}
        shares = []
        for index, values in categories.items():
            self.levels_[index], counts = self._levels(values)
            shares.append(counts[self._first_coded(index) :] / len(values))
        self._lay_out()
        self.limits_ = self._learn_limits(numbers)
        self.means_ = np.zeros(len(self.sources_))
        if self.kind != "codes":
            self.means_[~self.categorical_] = _means(self._limit_in_place(numbers))
            self.means_[self.categorical_] = np.concatenate([[], *shares])

    def _levels(self, values: pd.Categorical) -> tuple[list[Any], np.ndarray]:
        """The levels that occur, and their numbers of rows."""
        labels = [*values.categories.tolist(), None]
        codes = np.where(values.codes < 0, len(labels) - 1, values.codes.astype(np.intp))
        counts = np.bincount(codes, minlength=len(labels))
        seen = np.flatnonzero(counts) if self.sort else pd.unique(codes)
        if self.kind == "codes":
            seen = seen[seen < len(labels) - 1]
        elif len(seen) > 2:
            commonest = np.argmax(counts[seen])
            seen = np.append(seen[commonest], np.delete(seen, commonest))
        else:
            seen = np.sort(seen)  # which of two has the indicator changes only a sign
        return [labels[code] for code in seen], counts[seen]

    def _first_coded(self, index: int) -> int:
        """How many of a category's levels come before the first that has an indicator."""
        return 0 if self.kind == "indicators" and len(self.levels_[index]) > 2 else 1

    def _lay_out(self) -> None:
        widths, labelled = np.ones(self.n_features_in_, np.intp), np.zeros(self.n_features_in_, bool)
        labelled[list(self.levels_)] = True
        if self.kind != "codes":
            widths[labelled] = [len(levels[self._first_coded(index) :]) for index, levels in self.levels_.items()]
        self.sources_ = np.repeat(np.arange(self.n_features_in_), widths)
        self.categorical_ = labelled[self.sources_]

    def _learn_limits(self, numbers: np.ndarray) -> dict[int, Limit]:
        if not len(self.limit):
            return {}
        numeric = self.sources_[~self.categorical_]
        watched = np.flatnonzero(pd.Index(self._column_names())[numeric].isin(list(self.limit)))
        return {int(numeric[watched[place]]): own for place, own in Tails.of(numbers[:, watched]).limits().items()}

    def _limit_in_place(self, numbers: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.sources_[~self.categorical_], list(self.limits_))
        for place, limit in zip(places, self.limits_.values(), strict=True):
            numbers[:, place] = limit.apply(numbers[:, place])
        return numbers

    def _encode(self, numbers: np.ndarray, categories: dict[int, pd.Categorical]) -> np.ndarray:
        self._limit_in_place(numbers)
        if self.kind != "codes":
            np.copyto(numbers, self.means_[~self.categorical_], where=np.isnan(numbers))
        if not self.levels_:
            return numbers
        matrix = np.zeros((len(numbers), len(self.sources_)), order="F")
        matrix[:, ~self.categorical_] = numbers
        for index, start in zip(self.levels_, np.searchsorted(self.sources_, list(self.levels_)), strict=True):
            self._outputs(index, categories[index], matrix.T[start:])
        return matrix

    def _outputs(self, index: int, values: pd.Categorical, zeros: np.ndarray | None = None) -> np.ndarray:
        """The outputs of one category, each as a row. They are written into the first of `zeros`, if given."""
        known, count = {level: code for code, level in enumerate(self.levels_[index])}, len(self.levels_[index])
        codes = np.array([known.get(label, count) for label in (*values.categories.tolist(), None)])[values.codes]
        first, means = self._first_coded(index), self.means_[self.sources_ == index, None]
        outputs = np.zeros((len(means), len(codes))) if zeros is None else zeros[: len(means)]
        if self.kind == "codes":
            outputs[0] = np.where(values.codes < 0, np.nan, codes)
        else:
            rows = np.flatnonzero((first <= codes) & (codes < count))
            outputs[codes[rows] - first, rows], outputs[:, codes == count] = 1, means
        return outputs

    def vectors(self, X: pd.DataFrame) -> list[np.ndarray]:
        """The outputs of a converted table's columns. Numbers keep their NaN, and are copied only to be limited."""
        vectors: list[np.ndarray] = []
        for index, (_, column) in enumerate(self.limited(X).items()):
            vectors.extend(self._outputs(index, column.array) if index in self.levels_ else [column.to_numpy()])
        return vectors

    def limited(self, X: pd.DataFrame) -> pd.DataFrame:
        """The frame as the encoder reads it: with its wild cells limited, and otherwise as it is."""
        return within_limits(X, {self._column_names()[index]: limit for index, limit in self.limits_.items()})

    def _column_names(self) -> Any:
        return self.feature_names_in_

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the outputs. An indicator's is `column=level`."""
        if input_features is None:
            input_features = self._column_names()
        names = np.asarray(input_features, dtype=object)[self.sources_]
        if self.kind != "codes":
            names[self.categorical_] = [
                level_name(input_features[index], level)
                for index, levels in self.levels_.items()
                for level in levels[self._first_coded(index) :]
            ]
        return names

    def terms(self) -> Terms:
        """The outputs, with their names and their columns."""
        names, is_indicator = self.get_feature_names_out().tolist(), self.categorical_ & (self.kind != "codes")
        return Terms(names, self.sources_, list(self._column_names()), is_indicator)

    def take(self, columns: Sequence[int] | np.ndarray) -> Self:
        """The fitted encoder of only the input columns at these rising positions."""
        places = {int(column): place for place, column in enumerate(columns)}
        levels = {places[column]: own for column, own in self.levels_.items() if column in places}
        encoder = self.of_levels(self.kind, [self._column_names()[column] for column in places], levels)
        encoder.means_ = self.means_[np.isin(self.sources_, columns)]
        encoder.limits_ = {places[column]: own for column, own in self.limits_.items() if column in places}
        return encoder.imputing(self._imputation)

    def as_dummies(self) -> Self:
        """The same fitted encoder, with each category's first level as its reference."""
        encoder = self.of_levels("dummies", list(self._column_names()), self.levels_)
        encoder.means_, encoder.limits_ = np.delete(self.means_, self._references()), self.limits_
        return encoder.imputing(self._imputation)

    def for_dummies(self, coefs: np.ndarray, intercepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients (any axes × terms) and intercepts that predict the same from `as_dummies()`."""
        references, of_reference = self._references(), np.zeros((*coefs.shape[:-1], self.n_features_in_))
        of_reference[..., self.sources_[references]] = coefs[..., references]
        relative = coefs - of_reference[..., self.sources_]
        return np.delete(relative, references, axis=-1), intercepts + of_reference.sum(axis=-1)

    def _references(self) -> np.ndarray:
        """The outputs that dummies do without."""
        return np.searchsorted(self.sources_, [index for index in self.levels_ if not self._first_coded(index)])

    def to_dict(self) -> dict[str, Any]:
        """The fitted encoder as plain data, fit for JSON."""
        limits = {str(index): limit._asdict() for index, limit in self.limits_.items()}
        imputation = {name: regression.to_dict() for name, regression in self._imputation.items()}
        return {
            "kind": self.kind,
            "columns": self.feature_names_in_.tolist(),
            "levels": {str(index): levels for index, levels in self.levels_.items()},
            "means": self.means_.tolist(),
            **({"limits": limits} if limits else {}),
            **({"imputation": imputation} if imputation else {}),
        }

    @classmethod
    def of_levels(cls, kind: str, columns: list[str], levels: dict[int, list[Any]]) -> Self:
        """An encoder whose means are not known yet, and which so leaves missing numbers as they are."""
        encoder = cls(kind)
        encoder.feature_names_in_, encoder.n_features_in_ = np.array(columns, dtype=object), len(columns)
        encoder.levels_, encoder.limits_ = levels, {}
        encoder._lay_out()
        encoder.means_ = np.full(len(encoder.sources_), 0.0 if kind == "codes" else np.nan)
        return encoder

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """The inverse of `to_dict`. Raises KeyError, TypeError or ValueError if `data` is damaged."""
        columns = [str(name) for name in data["columns"]]
        levels = dict(sorted((int(index), list(own)) for index, own in dict(data["levels"]).items()))
        sound = all(0 <= index < len(columns) and len(set(own)) == len(own) for index, own in levels.items())
        if data["kind"] not in KINDS or not sound:
            raise ValueError("The encoder's kind or levels are not valid.")
        encoder = cls.of_levels(data["kind"], columns, levels)
        encoder.means_ = np.array(data["means"], dtype=np.float64)
        if encoder.means_.shape != encoder.sources_.shape or not np.isfinite(encoder.means_).all():
            raise ValueError("The encoder's means do not fit its columns.")
        for index, stored in dict(data.get("limits", {})).items():
            limit = encoder.limits_[int(index)] = Limit(*(float(stored[field]) for field in Limit._fields))
            if int(index) not in encoder.sources_[~encoder.categorical_] or not (np.diff(limit) >= 0).all():
                raise ValueError("The encoder's limits do not fit its columns.")
        imputation = dict(data.get("imputation", {}))
        return encoder.imputing({name: Regression.from_dict(own) for name, own in imputation.items()})


def _means(numbers: np.ndarray) -> np.ndarray:
    """Column means without NaN; 0 for a column with no value."""
    means = numbers.mean(axis=0)
    gaps = np.flatnonzero(np.isnan(means))
    present = ~np.isnan(numbers[:, gaps])
    means[gaps] = numbers[:, gaps].sum(axis=0, where=present) / np.maximum(1, present.sum(axis=0))
    return means
