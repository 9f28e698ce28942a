"""Finding and moving a node's rows in a table that is mostly zeros, without visiting the zeros.

A node is a stretch of an array of rows, `order`. Each row's place there is kept, so a column's nonzeros tell
which of the node's rows are not zero in it. The rest are all alike, and need not move when the node is split.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.forest.coding.codes import Codes, SparseCodes
from riata.forest.intrinsics import at, inlined, integer
from riata.forest.trees import Node, Split, goes_right

NOWHERE = 1 << 31
SEARCH_COST = 12  # of finding a cell in its row, in steps along a column's list
LINK_COST = 3  # of linking a cell, likewise


class SparseWorkspace(NamedTuple):
    """One thread's scratch memory for a sparse table."""

    nonzeros: SparseCodes
    places: np.ndarray  # by row
    found_rows: np.ndarray  # what `gather_nonzeros` found
    found_codes: np.ndarray
    links: np.ndarray  # one node's nonzeros: the previous link in the same column or -1, the row, and the code
    heads: np.ndarray  # by column: its last link, counting all links ever made, so that none need be erased
    span: np.ndarray  # that count before and after the current links were made
    stack: np.ndarray  # of nodes

    @classmethod
    def of(cls, codes: Codes) -> SparseWorkspace | None:
        if codes.nonzeros is None:
            return None
        rows = len(codes.nonzeros.rows.starts) - 1
        return cls(
            nonzeros=codes.nonzeros,
            places=np.empty(rows, np.uint32),
            found_rows=np.empty(rows + 1, np.uint32),
            found_codes=np.empty(rows + 1, np.uint16),
            links=np.empty((len(codes.nonzeros.rows.codes), 3), np.int32),
            heads=np.full(len(codes.plain), -1, np.int64),
            span=np.zeros(2, np.int64),
            stack=np.empty((rows + 1, 3), np.int64),
        )


@inlined
def index_rows(sparse_work: SparseWorkspace | None, order: np.ndarray, count: int) -> None:
    """Start a tree with the rows `order[:count]`."""
    if sparse_work is not None:
        for row in range(len(sparse_work.places)):
            sparse_work.places[row] = NOWHERE
        for place in range(count):
            sparse_work.places[order[place]] = place


@inlined
def link_by_column(sparse_work: SparseWorkspace | None, order: np.ndarray, node: Node, tries: int) -> bool:
    """Chain the node's nonzeros by column, if that costs less than reading `tries` columns' lists. Say if it did."""
    if sparse_work is None:
        return False
    if LINK_COST * node.size * len(sparse_work.heads) > tries * len(sparse_work.places):
        return False
    rows, links, heads = sparse_work.nonzeros.rows, sparse_work.links, sparse_work.heads
    before, count = sparse_work.span[1], 0
    for place in range(node.start, node.start + node.size):
        row = order[at(place)]
        for k in range(rows.starts[row], rows.starts[row + 1]):
            column = rows.positions[at(k)]
            links[at(count), 0] = max(heads[column] - before, -1)
            links[at(count), 1], links[at(count), 2] = row, rows.codes[at(k)]
            heads[column] = before + count
            count += 1
    sparse_work.span[0], sparse_work.span[1] = before, before + count
    return True


@inlined
def is_all_zero(sparse_work: SparseWorkspace | None, column: int) -> bool:
    """Whether a column is all zeros in the node that was linked last."""
    if sparse_work is None:
        return False
    return sparse_work.heads[at(column)] < sparse_work.span[0]


@inlined
def gather_nonzeros(sparse_work: SparseWorkspace, order: np.ndarray, node: Node, column: int, linked: bool) -> int:
    """Find the node's rows that are not zero in a column, with their codes, by the cheapest way. Count them."""
    columns, rows = sparse_work.nonzeros.columns, sparse_work.nonzeros.rows
    found_rows, found_codes, count = sparse_work.found_rows, sparse_work.found_codes, 0
    if linked:
        k = sparse_work.heads[at(column)] - sparse_work.span[0]
        while k >= 0:
            found_rows[at(count)], found_codes[at(count)] = sparse_work.links[at(k), 1], sparse_work.links[at(k), 2]
            k = integer(sparse_work.links[at(k), 0])
            count += 1
    elif columns.starts[at(column + 1)] - columns.starts[at(column)] <= SEARCH_COST * node.size:
        for k in range(columns.starts[at(column)], columns.starts[at(column + 1)]):
            row = columns.positions[at(k)]
            found_rows[at(count)], found_codes[at(count)] = row, columns.codes[at(k)]
            count += at(integer(sparse_work.places[row]) - node.start) < at(node.size)
    else:
        for place in range(node.start, node.start + node.size):
            row = order[at(place)]
            k, length = rows.starts[row], rows.starts[row + 1] - rows.starts[row]
            while length > 1:
                half = length >> 1
                k += half * (rows.positions[at(k + half)] <= column)
                length -= half
            if length:
                found_rows[at(count)], found_codes[at(count)] = row, rows.codes[at(k)]
                count += rows.positions[at(k)] == column
    return count


@inlined
def partition_sparse(
    sparse_work: SparseWorkspace, order: np.ndarray, pairs: np.ndarray | None, node: Node, split: Split
) -> int:
    """Put the node's rows that go left before the others, and count them. Any `pairs` beside `order` move too."""
    column, missing_left, cut = split
    zeros_right = goes_right(integer(sparse_work.nonzeros.zeros[at(column)]), missing_left, cut)
    edge, step = (node.start, 1) if zeros_right else (node.start + node.size - 1, -1)
    for k in range(gather_nonzeros(sparse_work, order, node, column, np.bool_(False))):
        if goes_right(integer(sparse_work.found_codes[k]), missing_left, cut) != zeros_right:
            row, other = sparse_work.found_rows[k], order[at(edge)]
            place = sparse_work.places[row]
            order[place], order[at(edge)] = other, row
            sparse_work.places[other], sparse_work.places[row] = place, edge
            if pairs is not None:
                for half in range(2):
                    here, there = at(2 * place + half), at(2 * edge + half)
                    pairs[here], pairs[there] = pairs[there], pairs[here]
            edge += step
    return edge - node.start + (not zeros_right)
