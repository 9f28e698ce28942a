"""One step of least angle regression, on a Gram matrix.

Ties are steps of length zero, taken one column at a time. All tolerances are relative, so units do not matter.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.blas import combine
from riata.linear.solvers import cholesky
from riata.linear.solvers.cholesky import Factor
from riata.runtime.compiling import brief, kernel, leaf

_TIE = 1e-11  # a step below this share of alpha has no length


class State(NamedTuple):
    """Arrays by `place` are permuted so that the active columns come first, and the rest are contiguous."""

    factor: Factor
    products: Floats  # by place and place: only the active columns' rows
    column_at: Indices
    place_of: Indices
    correlations: Floats  # by place, over the column's penalty: the active ones are at ±alpha
    refused: Mask  # by column: in the active columns' span
    penalties: Floats  # by column
    coefs: Floats  # by column
    direction: Floats
    rates: Floats  # by place
    entries: Floats  # by place: the alpha at which each inactive column would enter
    rounding: float  # a correlation that cannot be told from 0


@leaf
def _swap(state: State, a: int, b: int, rows: int) -> None:
    for row in range(rows):
        state.products[row, a], state.products[row, b] = state.products[row, b], state.products[row, a]
    state.correlations[a], state.correlations[b] = state.correlations[b], state.correlations[a]
    state.column_at[a], state.column_at[b] = state.column_at[b], state.column_at[a]
    state.place_of[state.column_at[a]], state.place_of[state.column_at[b]] = a, b


@leaf
def _keep_products(state: State, row: int, products: Floats) -> None:
    for place in range(len(state.column_at)):
        other = np.uint64(state.column_at[place])
        state.products[row, place] = products[other] / state.penalties[other]


@brief
def enter(state: State, column: int, products: Floats) -> bool:
    size = state.factor.size[0]
    if not cholesky.append(state.factor, column, products, 0.0, cholesky.IF_INDEPENDENT):
        state.refused[column] = True
        return False
    _swap(state, size, state.place_of[column], size)
    _keep_products(state, size, products)
    return True


@brief
def resume(state: State, gram: Floats) -> None:
    """Put the factor's members in their places."""
    members = state.factor.members[: state.factor.size[0]]
    for place in range(len(members)):
        _swap(state, place, state.place_of[members[place]], 0)
    for place in range(len(members)):
        _keep_products(state, place, gram[members[place]])


@leaf
def _leave(state: State, member: int) -> None:
    column, last = state.factor.members[member], state.factor.size[0] - 1
    place = state.place_of[column]
    cholesky.remove(state.factor, member)
    for other in range(len(state.column_at)):
        state.products[place, other] = state.products[last, other]
        state.refused[other] = False
    _swap(state, place, last, last)
    state.coefs[column] = 0.0


@leaf
def _next_entry(state: State, alpha: float, floor: float) -> tuple[float, int]:
    """The largest alpha above the floor at which an inactive column's correlation reaches it. Ties go to the first."""
    size, column = state.factor.size[0], -1
    rates, correlations, entries = state.rates[size:], state.correlations[size:], state.entries[size:]
    for i in range(len(entries)):
        at_zero = correlations[i] - alpha * rates[i]
        closing = 1 - rates[i] if at_zero > 0 else 1 + rates[i]
        real = closing > 1e-10 and abs(at_zero) > 1e-9 * abs(correlations[i])
        entries[i] = min(abs(at_zero) / closing, alpha) if real else 0.0
    for i in range(len(entries)):
        if entries[i] > floor * (1 - _TIE):
            other = state.column_at[size + i]
            sooner = entries[i] > floor * (1 + _TIE) or other < column
            if sooner and entries[i] * state.penalties[other] > state.rounding and not state.refused[other]:
                floor, column = entries[i], other
    return floor, column


@brief
def advance(state: State, alpha: float, floor: float, lasso: bool) -> tuple[float, int, bool]:
    """Lower alpha to the next event. Gives the new alpha, the column or -1 at the floor, and whether it is to enter."""
    members, size, direction = state.factor.members, state.factor.size[0], state.direction
    rates, correlations = state.rates[size:], state.correlations[size:]
    for k in range(size):
        direction[k] = state.penalties[members[k]] * (
            1.0 if state.correlations[state.place_of[members[k]]] > 0 else -1.0
        )
    cholesky.solve(state.factor, direction)
    for k in range(size):
        state.rates[state.place_of[members[k]]] = direction[k]
    combine(state.rates[:size], state.products, size, rates)
    event, column = _next_entry(state, alpha, floor) if size < len(state.products) else (floor, -1)
    leaving = -1
    for k in range(size if lasso else 0):
        shrinking = -direction[k] if state.correlations[state.place_of[members[k]]] > 0 else direction[k]
        if shrinking > 0 and abs(state.coefs[members[k]]) < (alpha - max(event, 1e-9 * alpha)) * shrinking:
            event, column, leaving = alpha - abs(state.coefs[members[k]]) / shrinking, members[k], k
    event = alpha if column >= 0 and event > alpha * (1 - _TIE) else event
    step = alpha - event
    for k in range(size):
        state.coefs[members[k]] += step * direction[k]
    for i in range(len(rates)):
        correlations[i] -= step * rates[i]
    if leaving >= 0:
        place = state.place_of[column]
        state.correlations[place] = np.sign(state.correlations[place]) * event
        _leave(state, leaving)
    return event, column, leaving < 0


@brief
def largest(correlations: Floats, active: int) -> float:
    largest = 0.0
    for place in range(active, len(correlations)):
        largest = max(largest, abs(correlations[place]))
    return largest


@kernel
def missed(gradients: Floats, penalties: Floats, limits: Floats, chosen: Mask, priorities: Floats) -> bool:
    """Whether at some knot a column that was not chosen passes the limit. Gives how close each came, there or last."""
    for knot in range(len(limits)):
        count = 0
        for j in range(len(chosen)):
            count += (abs(gradients[knot, j]) > limits[knot] * penalties[j]) & ~chosen[j]
        if count or knot == len(limits) - 1:
            for j in range(len(chosen)):
                priorities[j] = abs(gradients[knot, j]) / penalties[j]
            return count > 0
    return False
