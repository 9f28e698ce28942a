"""A forest as plain arrays, for files that must open in every later release. docs/forests.md describes them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from riata.errors import InputError
from riata.forest.coding.binning import MAX_LEVELS, MISSING, Bins
from riata.forest.trees import LEAST_WEIGHT, MAX_COLUMNS, MAX_NODES, Forest, Trees, pack, unpack
from riata.language import Message

_TYPES = {"b": np.bool_, "i": np.int64, "f": np.float64}


def require(condition: object, name: str) -> None:
    if not condition:
        raise InputError(
            Message("The saved forest is damaged: its array {name} is missing or wrong. Fit it again.", name=name)
        )


def read_array(arrays: Mapping[str, np.ndarray], name: str, kinds: str, *shape: int | None) -> np.ndarray:
    """A copy of `arrays[name]`, which must have one of NumPy's dtype `kinds`, and this shape. None is any length."""
    array = np.asarray(arrays.get(name, None))
    require(array.dtype.kind in kinds and array.ndim == len(shape), name)
    require(all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)), name)
    return np.array(array, dtype=_TYPES.get(kinds), order="C")


def forest_to_arrays(forest: Forest, width: int) -> dict[str, np.ndarray]:
    bins, trees, columns = forest
    categorical, level_counts = np.zeros(width, np.bool_), np.zeros(width, np.int64)
    categorical[columns], level_counts[columns] = bins.categorical, (np.diff(bins.starts) - 1) * bins.categorical
    child, column, missing_left, cut = unpack(trees.nodes)
    leaf = cut == MISSING
    cut[leaf] = 0
    threshold = np.where(leaf | bins.categorical[column], cut, bins.cuts[bins.starts[column] + cut])
    levels = bins.cuts[np.repeat(bins.categorical, np.diff(bins.starts))]
    ranks = trees.level_codes[:, np.isfinite(levels)].astype(np.int32)
    return {
        "tree_starts": trees.starts.copy(),
        "column": np.where(leaf, -1, columns[column]).astype(np.int32),
        "threshold": threshold,
        "missing_left": missing_left.astype(np.bool_),
        "left_child": np.where(leaf, -1, child).astype(np.int32),
        "value_row": np.where(leaf, trees.outcomes.astype(np.int64), -1),
        "values": trees.values.copy(),
        "categorical": categorical,
        "level_counts": level_counts,
        "levels": levels[np.isfinite(levels)],
        "level_ranks": np.where(ranks == MISSING, -1, ranks),
    } | ({"node_weights": trees.weights.copy()} if len(trees.weights) else {})


def forest_from_arrays(arrays: Mapping[str, np.ndarray]) -> Forest:
    """Kernels check no index, so everything that they rely on is checked here."""
    categorical = read_array(arrays, "categorical", "b", None)
    require(0 < len(categorical) <= MAX_COLUMNS, "categorical")
    column = read_array(arrays, "column", "i", None)
    require(((column >= -1) & (column < len(categorical))).all(), "column")
    split = column >= 0
    starts, child = _read_shape(arrays, split)
    values = read_array(arrays, "values", "f", None, None)
    require(values.size and np.isfinite(values).all(), "values")
    outcomes = np.where(split, 0, read_array(arrays, "value_row", "i", len(column)))
    require(((outcomes >= 0) & (outcomes < len(values))).all(), "value_row")
    missing_left = read_array(arrays, "missing_left", "b", len(column)) & split

    levels, level_codes = _read_levels(arrays, categorical, len(starts) - 1)
    threshold = read_array(arrays, "threshold", "f", len(column))
    require((threshold[split] > -np.inf).all(), "threshold")
    order = np.argsort(column, kind="stable")
    cut, cuts = np.full(len(column), MISSING), []
    for j, nodes in enumerate(np.split(order, np.searchsorted(column[order], np.arange(len(categorical))))[1:]):
        if categorical[j]:
            require(np.isin(threshold[nodes], np.arange(len(levels[j]) + 1)).all(), "threshold")
            cuts.append(np.append(levels[j], np.inf))
            cut[nodes] = threshold[nodes]
        else:
            cuts.append(np.union1d(threshold[nodes], np.inf))
            require(len(cuts[j]) - 1 <= MAX_LEVELS, "threshold")
            cut[nodes] = np.searchsorted(cuts[j], threshold[nodes])
    bins = Bins.of(np.concatenate(cuts), np.array([len(own) for own in cuts]), categorical)
    nodes = pack(child, np.maximum(column, 0), missing_left, cut)
    trees = Trees(nodes, starts, outcomes.astype(np.uint32), values, level_codes)
    if "node_weights" in arrays:
        weights = read_array(arrays, "node_weights", "f", len(column))
        require(((weights > LEAST_WEIGHT / 2) & (weights < 1 / LEAST_WEIGHT)).all(), "node_weights")
        trees = trees._replace(weights=weights.astype(np.float32))
    return Forest.of(bins, trees)


def _read_shape(arrays: Mapping[str, np.ndarray], split: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where trees start, and each node's left child. Every node but a root must follow its one parent, in its tree."""
    starts = read_array(arrays, "tree_starts", "i", None)
    require(len(starts) > 1 and starts[0] == 0 and starts[-1] == len(split), "tree_starts")
    sizes = np.diff(starts)
    require((starts[1:] > starts[:-1]).all() and sizes.max() <= MAX_NODES, "tree_starts")
    root = np.repeat(starts[:-1], sizes)
    number = np.arange(len(split)) - root
    child = read_array(arrays, "left_child", "i", len(split))
    require(((child > number) & (child < np.repeat(sizes, sizes) - 1))[split].all(), "left_child")
    left = (root + child)[split]
    require((np.bincount(np.concatenate([left, left + 1]), minlength=len(split)) == (number > 0)).all(), "left_child")
    return starts, np.where(split, child, number)


def _read_levels(
    arrays: Mapping[str, np.ndarray], categorical: np.ndarray, tree_count: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each column's levels, and each tree's codes for them."""
    counts = read_array(arrays, "level_counts", "i", len(categorical))
    require(((counts >= 0) & (counts <= MAX_LEVELS * categorical)).all(), "level_counts")
    levels = read_array(arrays, "levels", "f", counts.sum())
    owner = np.repeat(np.arange(len(counts)), counts)
    require(np.isfinite(levels).all() and ((levels[1:] > levels[:-1]) | (np.diff(owner) > 0)).all(), "levels")
    ranks = read_array(arrays, "level_ranks", "i", tree_count, len(levels))
    require(((ranks >= -1) & (ranks < counts[owner])).all(), "level_ranks")
    ends = np.cumsum(counts)
    codes = np.insert(np.where(ranks < 0, MISSING, ranks), ends[categorical], MISSING, axis=1)
    return np.split(levels, ends[:-1]), np.ascontiguousarray(codes, np.uint16)
