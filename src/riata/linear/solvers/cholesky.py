"""A Cholesky factor of some of a Gram matrix's columns, updated as they enter and leave."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.blas import LOWER, PLAIN, RIGHT, TRANSPOSED, fortran
from riata.runtime.compiling import leaf

# A column whose squared distance from the others' span is below this share of its length adds nothing to them.
DEPENDENT = 1e-12
_DOUBTFUL = 1e-6  # and below this share, rounding may be all there is to it
# With this share added to each column's length the factor stays accurate, however dependent the columns are. A solver
# that works from the true gradient loses nothing by it.
DAMPING = 1e-13
IF_CLEARLY_INDEPENDENT, IF_INDEPENDENT, ALWAYS = range(3)


class Factor(NamedTuple):
    upper: Floats  # upper[:size, :size].T @ upper[:size, :size] is the members' Gram matrix
    members: Indices
    size: Indices  # one number
    scratch: Floats


def empty_factor(capacity: int) -> Factor:
    # The odd row length keeps a column's entries in different cache sets.
    upper = np.empty((capacity, capacity | 1))
    return Factor(upper, np.empty(capacity, np.int64), np.zeros(1, np.int64), np.empty(capacity))


def copied(factor: Factor) -> Factor:
    other, size = empty_factor(len(factor.members)), factor.size[0]
    other.upper[:size, :size], other.members[:size], other.size[0] = (
        factor.upper[:size, :size],
        factor.members[:size],
        size,
    )
    return other


@leaf
def solve(factor: Factor, vector: Floats) -> None:
    """Overwrite the vector with the Gram matrix's inverse times it."""
    upper, size = factor.upper, factor.size[0]
    fortran("dtrsv", (LOWER, PLAIN, PLAIN, size, upper, upper.shape[1], vector, 1))
    fortran("dtrsv", (LOWER, TRANSPOSED, PLAIN, size, upper, upper.shape[1], vector, 1))


@leaf
def append(factor: Factor, column: int, products: Floats, ridge: float, when: int) -> bool:
    """Add a column, given its products with all columns. Says whether it was added.

    A dependent one gets a tiny pivot, so that the next step runs along the dependency until some coefficient is zero.
    """
    upper, members, size, new = factor.upper, factor.members, factor.size[0], factor.scratch
    for k in range(size):
        new[k] = products[members[k]]
    fortran("dtrsv", (LOWER, PLAIN, PLAIN, size, upper, upper.shape[1], new, 1))
    length = rest = products[column] + ridge
    for k in range(size):
        rest -= new[k] * new[k]
    for k in range(size):
        upper[k, size] = new[k]
    least = DEPENDENT * length
    if rest < _DOUBTFUL * length:
        # The rounding in `rest` grows with the coefficients that build the column from the members.
        fortran("dtrsv", (LOWER, TRANSPOSED, PLAIN, size, upper, upper.shape[1], new, 1))
        for k in range(size):
            least += 2e-15 * new[k] ** 2 * length
    if not length > 0 or (when != ALWAYS and rest <= (least if when == IF_INDEPENDENT else _DOUBTFUL * length)):
        return False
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


@leaf(inline="always")
def eliminate(factor: Factor, count: int) -> bool:
    """Extend the triangle over the gathered columns. Says whether their pivots were all positive."""
    upper, size = factor.upper, factor.size[0]
    step, side, corner = upper.shape[1], upper[0, size:], upper[size, size:]
    if size:
        fortran("dtrsm", (RIGHT, LOWER, TRANSPOSED, PLAIN, count, size, 1.0, upper, step, side, step))
        fortran("dsyrk", (LOWER, PLAIN, count, size, -1.0, side, step, 1.0, corner, step))
    return fortran("dpotrf", (LOWER, count, corner, step, 0)) == 0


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
