"""A fitted forest estimator as plain arrays: its trees, and the names that go with them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from riata.errors import InputError
from riata.forest.storage import forest_from_arrays, forest_to_arrays, read_array, require
from riata.forest.survival.leaves import LeafTimes
from riata.forest.survival.storage import leaf_times_from_arrays
from riata.forest.trees import Forest
from riata.language import Message

FORMAT = 2  # format 1 is the same, but has no node weights


def to_arrays(model: Any) -> dict[str, np.ndarray]:
    texts = [model.categories_.get(j, ()) for j in range(model.n_features_in_)]
    arrays = forest_to_arrays(model.forest_, model.n_features_in_) | {
        "format": np.array(FORMAT if len(model.forest_.trees.weights) else 1),
        "feature_importances": model.feature_importances_.copy(),
        "gini_importances": model.gini_importances_.copy(),
        "text_counts": np.array([len(own) for own in texts]),
        "texts": np.array([text for own in texts for text in own], dtype=str),
    }
    if hasattr(model, "feature_names_in_"):
        arrays["feature_names"] = model.feature_names_in_.astype(str)
    return arrays


def read_forest(arrays: Mapping[str, np.ndarray], classifier: bool) -> Forest:
    """The trees alone, which is all that prediction from codes needs."""
    return read_class_forest(arrays) if classifier else read_number_forest(arrays)


def read_class_forest(arrays: Mapping[str, np.ndarray]) -> Forest:
    forest = _read_trees(arrays)
    shares = forest.trees.values
    require((shares >= 0).all() and np.allclose(shares.sum(axis=1), 1), "values")
    return forest


def read_number_forest(arrays: Mapping[str, np.ndarray]) -> Forest:
    forest = _read_trees(arrays)
    require(forest.trees.values.shape[1] == 1 and not {"classes", "event_times"} & set(arrays), "values")
    return forest


def read_survival_forest(arrays: Mapping[str, np.ndarray]) -> tuple[Forest, LeafTimes]:
    """The trees, which predict risks, and what curves need besides."""
    forest = _read_trees(arrays)
    require(forest.trees.values.shape[1] == 1, "values")
    return forest, leaf_times_from_arrays(arrays, len(forest.trees.values))


def _read_trees(arrays: Mapping[str, np.ndarray]) -> Forest:
    version = read_array(arrays, "format", "i")
    if version > FORMAT:
        raise InputError(Message("This forest was saved by a newer riata. Upgrade riata to open it."))
    require(version >= 1, "format")
    require(version == 1 or "node_weights" in arrays, "node_weights")
    return forest_from_arrays(arrays)


def restore_columns(model: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Give a model that has its `forest_` what `to_arrays` wrote about the columns."""
    forest = model.forest_
    model.is_categorical_ = read_array(arrays, "categorical", "b", None)
    columns = model.n_features_in_ = len(model.is_categorical_)
    for name in ("feature_importances", "gini_importances"):
        setattr(model, f"{name}_", read_array(arrays, name, "f", columns))
    if "feature_names" in arrays:
        model.feature_names_in_ = read_array(arrays, "feature_names", "U", columns).astype(object)

    texts, counts = read_array(arrays, "texts", "U", None), read_array(arrays, "text_counts", "i", columns)
    require(((counts >= 0) & (counts <= len(texts))).all() and counts.sum() == len(texts), "text_counts")
    model.categories_ = {j: own for j, own in enumerate(np.split(texts, np.cumsum(counts)[:-1])) if len(own)}
    for j, own in model.categories_.items():
        require(model.is_categorical_[j], "text_counts")
        levels = forest.bins.cuts_of(forest.places([j])[0])[:-1]
        require(np.isin(levels, np.arange(len(own))).all(), "text_counts")
        require(len(set(own)) == len(own), "texts")
