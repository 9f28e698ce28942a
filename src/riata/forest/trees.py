"""How trees are held in memory, and which way a node sends a code.

A node is one 64-bit word: its left child (the right one comes next), its column, whether missing values go left, and
the highest code that goes left. A leaf is its own left child and sends every code there.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.forest.coding.binning import MISSING, Bins
from riata.forest.intrinsics import at, inlined

MISSING_LEFT = 1 << 16
COLUMN_SHIFT = 17
CHILD_SHIFT = 38
MAX_COLUMNS = 1 << (CHILD_SHIFT - COLUMN_SHIFT)
MAX_NODES = 1 << (63 - CHILD_SHIFT)
LEAST_WEIGHT = 1e-30  # of a node, so that single precision holds it
NARROW_BELOW = 0.8  # of the columns in use: to leave out fewer would not repay picking out the rest

Split = tuple[int, int, int]  # a column, whether missing values go left, and the cut


class Trees(NamedTuple):
    """Tree t is `nodes[starts[t]:starts[t + 1]]`, root first and parents before children."""

    nodes: np.ndarray
    starts: np.ndarray
    outcomes: np.ndarray  # by node: the row of `values` that a leaf predicts
    values: np.ndarray  # means of the response's values; all pure leaves with one label share a row
    level_codes: np.ndarray  # trees × levels: each tree's own order for the levels of categorical columns
    weights: np.ndarray = np.empty(0, np.float32)  # by node: of its rows in the bag; empty if they were not saved


class Forest(NamedTuple):
    """The bins and the trees count columns along `columns`, so what no tree reads costs neither memory nor time."""

    bins: Bins
    trees: Trees
    columns: np.ndarray  # of the table, rising; every categorical one is among them

    @classmethod
    def of(cls, bins: Bins, trees: Trees) -> Forest:
        """From bins and trees that count all columns of the table."""
        sizes = np.diff(bins.starts)
        kept = bins.categorical | (sizes > 1)
        if kept.mean() > NARROW_BELOW:
            return cls(bins, trees, np.arange(len(kept), dtype=np.int32))
        child, column, missing_left, cut = unpack(trees.nodes)
        kept[column] = True  # a split on being missing needs no cut, and a leaf reads column 0
        nodes = pack(child, np.cumsum(kept)[column] - 1, missing_left, cut)
        narrow = Bins.of(bins.cuts[np.repeat(kept, sizes)], sizes[kept], bins.categorical[kept])
        return cls(narrow, trees._replace(nodes=nodes), np.flatnonzero(kept).astype(np.int32))

    @property
    def size(self) -> int:
        return len(self.trees.starts) - 1

    def select(self, X: Any) -> Any:
        """The forest's columns of a dense or sparse table."""
        return X if X.shape[1] == len(self.columns) else X[:, self.columns]

    def places(self, columns: Any) -> np.ndarray:
        """The forest's numbers for those of the table's columns that it has."""
        places = np.searchsorted(self.columns, columns)
        return places[self.columns.take(places, mode="clip") == columns]


class Node(NamedTuple):
    """A node with the rows that reach it."""

    number: int
    start: int  # of its stretch in an array of rows
    size: int


def pack(child: Any, column: Any, missing_left: Any, cut: Any) -> Any:
    return child << CHILD_SHIFT | column << COLUMN_SHIFT | missing_left * MISSING_LEFT | cut


def unpack(word: Any) -> tuple[Any, Any, Any, Any]:
    return word >> CHILD_SHIFT, (word >> COLUMN_SHIFT) & (MAX_COLUMNS - 1), (word >> 16) & 1, word & MISSING


# The same arithmetic serves whole arrays in NumPy and single words in kernels.
pack_word, unpack_word = inlined(pack), inlined(unpack)


@inlined
def tree_code(code: int, level_start: int, level_codes: np.ndarray) -> int:
    """A cell's code as one tree sees it."""
    if level_start >= 0 and code != MISSING:
        return level_codes[at(level_start + code)]
    return code


@inlined
def goes_right(code: int, missing_left: int, cut: int) -> bool:
    # Adding one wraps the missing code round from the highest to the lowest.
    return (code + missing_left) & MISSING > cut + missing_left
