"""A frame as a matrix of numbers, by rules learned from the training rows only."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd

MISSING_LEVEL = "(missing)"
# A new matrix of the numeric columns, and the others by position.
Parts = tuple[np.ndarray, dict[int, pd.Categorical]]


class Encoding:
    """Turn a frame of float64 and categorical columns (n × p) into a float64 matrix, in the order of its columns.

    kind="dummies", for linear models. A missing number becomes the training mean. A category gives a 0/1 column,
    named `column=level`, for each level seen in training except the reference: the first of two levels, or the
    commonest of more. Missing is a level of its own. A level not seen in training gets the dummies' training means.

    kind="codes", for forests. Each column gives one. NaN stays. The L levels seen in training become 0 to L - 1, and
    any other becomes L.

    Attributes
    ----------
    feature_names_in_ : the p input names. `get_feature_names_out()` gives the output names.
    sources_ : for each output, the position of its input column. A category with one level has no dummy.
    categorical_ : for each output, whether it comes from a category.
    levels_ : a category's levels in training, by position. For dummies the reference is first, and None is missing.
    means_ : for each output, its training mean (dummies only).
    """

    def __init__(self, kind: str = "dummies") -> None:
        self.kind = kind

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(*self._split(X, reset=True))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        parts = self._split(X, reset=True)
        self._fit(*parts)
        return self._encode(*parts)

    def transform(self, X: Any) -> np.ndarray:
        return self._encode(*self._split(X, reset=False))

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
        if self.kind not in ("dummies", "codes"):
            raise ValueError(f"kind must be 'dummies' or 'codes', not {self.kind!r}.")
        self.levels_: dict[int, list[Any]] = {}
        shares = []
        for index, values in categories.items():
            labels = [*values.categories.tolist(), None]
            counts = np.roll(np.bincount(values.codes.astype(np.intp) + 1, minlength=len(labels)), -1)
            seen = np.flatnonzero(counts if self.kind == "dummies" else counts[:-1]).tolist()
            if self.kind == "dummies" and len(seen) > 2:
                seen.insert(0, seen.pop(int(np.argmax(counts[seen]))))
            self.levels_[index] = [labels[code] for code in seen]
            shares.append(counts[seen[1:]] / len(values))
        self._lay_out()
        self.means_ = np.zeros(len(self.sources_))
        if self.kind == "dummies":
            self.means_[~self.categorical_] = _means(numbers)
            self.means_[self.categorical_] = np.concatenate([[], *shares])

    def _lay_out(self) -> None:
        widths, labelled = np.ones(self.n_features_in_, np.intp), np.zeros(self.n_features_in_, bool)
        labelled[list(self.levels_)] = True
        if self.kind == "dummies":
            widths[list(self.levels_)] = [len(levels) - 1 for levels in self.levels_.values()]
        self.sources_ = np.repeat(np.arange(self.n_features_in_), widths)
        self.categorical_ = labelled[self.sources_]

    def _encode(self, numbers: np.ndarray, categories: dict[int, pd.Categorical]) -> np.ndarray:
        if self.kind == "dummies":
            np.copyto(numbers, self.means_[~self.categorical_], where=np.isnan(numbers))
        if not self.levels_:
            return numbers
        matrix = np.zeros((len(numbers), len(self.sources_)), order="F")
        matrix[:, ~self.categorical_] = numbers
        for index, start in zip(self.levels_, np.searchsorted(self.sources_, list(self.levels_)), strict=True):
            terms = self._terms(index, categories[index])
            matrix[:, start : start + len(terms)] = terms.T
        return matrix

    def _terms(self, index: int, values: pd.Categorical) -> np.ndarray:
        """The outputs of one category, each as a row."""
        known, count = {level: code for code, level in enumerate(self.levels_[index])}, len(self.levels_[index])
        codes = np.array([known.get(label, count) for label in (*values.categories.tolist(), None)])[values.codes]
        if self.kind == "codes":
            return np.where(values.codes < 0, np.nan, codes)[None]
        dummies = np.equal(np.arange(1, count)[:, None], codes).astype(float)
        dummies[:, codes == count] = self.means_[self.sources_ == index, None]
        return dummies

    def vectors(self, X: pd.DataFrame) -> list[np.ndarray]:
        """The outputs of a converted table's columns. Numbers are not copied, so their NaN stays."""
        vectors: list[np.ndarray] = []
        for index, (_, column) in enumerate(X.items()):
            vectors.extend(self._terms(index, column.array) if index in self.levels_ else [column.to_numpy()])
        return vectors

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        if input_features is None:
            input_features = self.feature_names_in_
        names = np.asarray(input_features, dtype=object)[self.sources_]
        if self.kind == "dummies":
            names[self.categorical_] = [
                f"{input_features[index]}={MISSING_LEVEL if level is None else level}"
                for index, levels in self.levels_.items()
                for level in levels[1:]
            ]
        return names

    def to_dict(self) -> dict[str, Any]:
        """The fitted encoder as plain data, fit for JSON."""
        return {
            "kind": self.kind,
            "columns": self.feature_names_in_.tolist(),
            "levels": {str(index): levels for index, levels in self.levels_.items()},
            "means": self.means_.tolist(),
        }

    @classmethod
    def of_levels(cls, kind: str, columns: list[str], levels: dict[int, list[Any]]) -> Self:
        """An encoder whose means are not known yet, and which so leaves missing numbers as they are."""
        encoder = cls(kind)
        encoder.feature_names_in_, encoder.n_features_in_ = np.array(columns, dtype=object), len(columns)
        encoder.levels_ = levels
        encoder._lay_out()
        encoder.means_ = np.full(len(encoder.sources_), np.nan if kind == "dummies" else 0.0)
        return encoder

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """The inverse of `to_dict`. Raises KeyError, TypeError or ValueError if `data` is damaged."""
        columns = [str(name) for name in data["columns"]]
        levels = dict(sorted((int(index), list(own)) for index, own in dict(data["levels"]).items()))
        sound = all(0 <= index < len(columns) and len(set(own)) == len(own) for index, own in levels.items())
        if data["kind"] not in ("dummies", "codes") or not sound:
            raise ValueError("The encoder's kind or levels are not valid.")
        encoder = cls.of_levels(data["kind"], columns, levels)
        encoder.means_ = np.array(data["means"], dtype=np.float64)
        if encoder.means_.shape != encoder.sources_.shape or not np.isfinite(encoder.means_).all():
            raise ValueError("The encoder's means do not fit its columns.")
        return encoder


def _means(numbers: np.ndarray) -> np.ndarray:
    """Column means without NaN; 0 for a column with no value."""
    means = numbers.mean(axis=0)
    gaps = np.flatnonzero(np.isnan(means))
    present = ~np.isnan(numbers[:, gaps])
    means[gaps] = numbers[:, gaps].sum(axis=0, where=present) / np.maximum(1, present.sum(axis=0))
    return means
