"""A Cholesky factor of some of a Gram matrix's columns, updated as they enter and leave."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.runtime.compiling import leaf
from riata.runtime.vectors import aligned_empty, lane_sum, registers, vectors_of

# A column whose squared distance from the others' span is below this share of its length adds nothing to them.
DEPENDENT = 1e-12
_DOUBTFUL = 1e-6  # and below this share, rounding may be all there is to it
# With this share added to each column's length the factor stays accurate, however dependent the columns are. A solver
# that works from the true gradient loses nothing by it.
DAMPING = 1e-13
IF_CLEARLY_INDEPENDENT, IF_INDEPENDENT, ALWAYS = range(3)
_BLOCK = 8
_PANEL = 64  # columns that stay in cache while they are eliminated
_load, _store, _splat = vectors_of(_BLOCK)


class Factor(NamedTuple):
    upper: Floats  # upper[:size, :size].T @ upper[:size, :size] is the members' Gram matrix
    members: Indices
    size: Indices  # one number
    scratch: Floats

    # What the active-set method asks of any factor. These are compiled.

    def clear(self) -> None:
        self.size[0] = 0

    def admit(self, queue: Indices, gram: Floats, ridges: Floats, alpha: float, taken: Mask) -> None:
        """Add the columns that are marked as `taken`, and mark the others that are clearly independent."""
        added = append_block(self, queue, gram, ridges, alpha) if len(queue) >= 3 else 0
        for k, j in enumerate(queue):
            when, ridge = ALWAYS if taken[j] else IF_CLEARLY_INDEPENDENT, alpha * ridges[j] + DAMPING * gram[j, j]
            taken[j] = k < added or append(self, j, gram[j], ridge, when)

    def remove(self, position: int) -> None:
        remove(self, position)

    def solve(self, vector: Floats) -> None:
        solve(self, vector)

    def add_products(self, gram: Floats, columns: Indices, steps: Floats, out: Floats) -> None:
        """out += steps @ gram[columns], four at a time."""
        last = len(columns) - 1
        for k in range(0, len(columns), 4):
            a, b, c, d = columns[k], columns[min(k + 1, last)], columns[min(k + 2, last)], columns[min(k + 3, last)]
            p, q = steps[k], steps[k + 1] if k < last else 0.0
            r, s = steps[k + 2] if k + 1 < last else 0.0, steps[k + 3] if k + 2 < last else 0.0
            for i in range(len(out)):
                out[i] += (p * gram[a, i] + q * gram[b, i]) + (r * gram[c, i] + s * gram[d, i])


def empty_factor(capacity: int) -> Factor:
    room = (capacity // _BLOCK + 2) * _BLOCK
    # An odd number of cache lines to a row keeps a column's entries in different cache sets.
    upper = aligned_empty(room, room | _BLOCK)
    return Factor(upper, np.empty(capacity, np.int64), np.zeros(1, np.int64), np.zeros(room))


def copied(factor: Factor) -> Factor:
    other, size = empty_factor(len(factor.members)), factor.size[0]
    other.upper[:size, :size], other.members[:size], other.size[0] = (
        factor.upper[:size, :size],
        factor.members[:size],
        size,
    )
    return other


@leaf
def _forward(factor: Factor) -> None:
    """Solve for the scratch vector with the triangle's transpose. On a few dozen members BLAS takes twice as long."""
    upper, vector, step = factor.upper, factor.scratch, factor.upper.shape[1]
    own = registers(_BLOCK, 0.0)
    for first in range(0, factor.size[0], _BLOCK):
        sums = registers(4, _splat(0.0))
        for part in range(4):
            sums[part] = _splat(0.0)
        for top in range(0, first, 4):
            for part in range(4):
                sums[part] = sums[part] + vector[np.uint64(top + part)] * _load(upper, (top + part) * step + first)
        _store(vector, first, _load(vector, first) - ((sums[0] + sums[1]) + (sums[2] + sums[3])))
        for k in range(_BLOCK):
            column = np.uint64(first + k)
            rest = vector[column]
            for i in range(_BLOCK):
                if i < k:
                    rest -= own[i] * upper[np.uint64(first + i), column]
            vector[column] = own[k] = rest * (1 / upper[column, column]) if first + k < factor.size[0] else 0.0


@leaf
def _backward(factor: Factor) -> None:
    """And then with the triangle."""
    upper, vector, step, size = factor.upper, factor.scratch, factor.upper.shape[1], factor.size[0]
    own, sums = registers(_BLOCK, 0.0), registers(_BLOCK, _splat(0.0))
    for k in range(size):
        _store(upper, k * step + size, 0.0)  # the last block is read whole
    for first in range((size - 1) // _BLOCK * _BLOCK, -1, -_BLOCK):
        for k in range(_BLOCK):
            sums[k] = _splat(0.0)
        for left in range(first + _BLOCK, size, _BLOCK):
            for k in range(_BLOCK):
                sums[k] = sums[k] + _load(vector, left) * _load(upper, (first + k) * step + left)
        for k in range(_BLOCK - 1, -1, -1):
            row = np.uint64(first + k)
            rest = vector[row] - lane_sum(sums[k])
            for i in range(_BLOCK - 1, -1, -1):
                if i > k:
                    rest -= own[i] * upper[row, np.uint64(first + i)]
            own[k] = rest * (1 / upper[row, row]) if first + k < size else 0.0
        for k in range(_BLOCK):
            vector[np.uint64(first + k)] = own[k]


@leaf
def solve(factor: Factor, vector: Floats) -> None:
    """Overwrite the vector with the Gram matrix's inverse times it."""
    for k in range(factor.size[0]):
        factor.scratch[k] = vector[k]
    _forward(factor)
    _backward(factor)
    for k in range(factor.size[0]):
        vector[k] = factor.scratch[k]


@leaf
def append(factor: Factor, column: int, products: Floats, ridge: float, when: int) -> bool:
    """Add a column, given its products with all columns. Says whether it was added.

    A dependent one gets a tiny pivot, so that the next step runs along the dependency until some coefficient is zero.
    """
    upper, members, size, new = factor.upper, factor.members, factor.size[0], factor.scratch
    for k in range(size):
        new[k] = products[members[k]]
    _forward(factor)
    length = rest = products[column] + ridge
    for k in range(size):
        rest -= new[k] * new[k]
    for k in range(size):
        upper[size, k] = new[k]  # out of the way of solving
    least = DEPENDENT * length
    if rest < _DOUBTFUL * length:
        # The rounding in `rest` grows with the coefficients that build the column from the members.
        _backward(factor)
        for k in range(size):
            least += 2e-15 * new[k] ** 2 * length
    if not length > 0 or (when != ALWAYS and rest <= (least if when == IF_INDEPENDENT else _DOUBTFUL * length)):
        return False
    for k in range(size):
        upper[k, size] = upper[size, k]
    upper[size, size] = np.sqrt(max(abs(rest), least))
    members[size] = column
    factor.size[0] += 1
    return True


@leaf(inline="always")
def gather(factor: Factor, count: int, gram: Floats) -> None:
    """Copy in the products of the `count` columns that are listed after the members, for `eliminate`."""
    members, size = factor.members, factor.size[0]
    columns = members[size:]
    for k in range(size + count):
        source, row = gram[members[k]], factor.upper[k, size:]
        for new in range(max(0, k - size), count):
            row[np.uint64(new)] = source[np.uint64(columns[new])]


@leaf(forceinline=True)
def _eliminate_tile(upper: Floats, top: int, height: int, left: int) -> None:
    """Finish a block of columns in these rows. The rows above are finished, and so are the columns of their pivots."""
    step, rows = upper.shape[1], registers(_BLOCK, _splat(0.0))
    for k in range(_BLOCK):
        rows[k] = _load(upper, (top + min(k, height - 1)) * step + left)
    for i in range(top):
        above = _load(upper, i * step + left)
        for k in range(_BLOCK):
            rows[k] = rows[k] - upper[np.uint64(i), np.uint64(top + k)] * above
    for k in range(_BLOCK):
        if k < height:
            row = np.uint64(top + k)
            if top == left:
                _store(upper, (top + k) * step + left, rows[k])
            own = rows[k] * (1 / (np.sqrt(upper[row, row]) if top == left else upper[row, row]))
            _store(upper, (top + k) * step + left, own)
            for later in range(_BLOCK):
                if later > k:
                    rows[later] = rows[later] - upper[row, np.uint64(top + later)] * own


@leaf
def eliminate(factor: Factor, count: int) -> bool:
    """Extend the triangle over the gathered columns. Says whether their pivots were all positive.

    On the few hundred columns of an active set, LAPACK takes two to four times as long.
    """
    upper, size, end = factor.upper, factor.size[0], factor.size[0] + count
    for k in range(end):
        _store(upper, k * upper.shape[1] + end, 0.0)  # blocks are read whole, and stray numbers can be slow
        for column in range(k - (k - size) % _BLOCK if k > size else k, k):
            upper[k, column] = 0.0
    for first in range(size, end, _PANEL):
        top, last = 0, min(first + _PANEL, end)
        while top < last:
            height = min(_BLOCK, (size if top < size else end) - top)
            for left in range(max(first, top), last, _BLOCK):
                _eliminate_tile(upper, top, height, left)
            top += height
    positive = True
    for k in range(size, end):
        positive &= upper[k, k] > 0
    return positive


@leaf
def append_block(factor: Factor, columns: Indices, gram: Floats, ridges: Floats, alpha: float) -> int:
    """Add damped columns up to the first that may be dependent, at matrix speed. Gives the number added."""
    upper, size, count = factor.upper, factor.size[0], len(columns)
    for k in range(count):
        factor.members[size + k] = columns[k]
    gather(factor, count, gram)
    for k in range(count):
        upper[size + k, size + k] += alpha * ridges[columns[k]] + DAMPING * upper[size + k, size + k]
    if not eliminate(factor, count):
        return 0
    for k in range(count):
        column = columns[k]
        if upper[size + k, size + k] ** 2 <= _DOUBTFUL * (gram[column, column] + alpha * ridges[column]):
            count = k
            break
    factor.size[0] += count
    return count


@leaf
def remove(factor: Factor, position: int) -> None:
    """Take out the member at this position, and restore the triangle by Givens rotations."""
    upper, members, size = factor.upper, factor.members, factor.size[0] - 1
    spill, tail = factor.scratch[: size - position], size - position
    for k in range(position):
        row = upper[k, position:]
        for i in range(tail):
            row[i] = row[i + 1]
    for i in range(tail):
        spill[i] = upper[position, position + 1 + i]
    for k in range(position, size):
        source, row, rest = upper[k + 1, k + 1 : size + 1], upper[k, k:size], spill[k - position :]
        radius = np.sqrt(source[0] ** 2 + rest[0] ** 2)
        cosine, sine = source[0] / radius, rest[0] / radius
        for i in range(len(row)):
            kept, moved = source[i], rest[i]
            row[i] = cosine * kept + sine * moved
            rest[i] = cosine * moved - sine * kept
        members[k] = members[k + 1]
    factor.size[0] = size
