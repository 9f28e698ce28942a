"""Cyclic coordinate descent with soft thresholding (Friedman, Hastie and Tibshirani, 2010).

Every few sweeps it extrapolates from its last iterates (Bertrand and Massias, 2021). The quadratic term is a Gram
matrix, or the columns themselves when that would be too large. `effect` is what the step so far has done to it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from riata.linear.arrays import Floats, Indices
from riata.linear.design.sparse_kernels import Scaled, line_product
from riata.linear.penalties.elastic_net import Penalty, cost, pull, yardstick
from riata.linear.solvers import cholesky
from riata.linear.solvers.cholesky import Factor
from riata.runtime.compiling import OPTIONS, inner, kernel, leaf

_MEMORY = 5  # sweeps between extrapolations
_QUICK = 20  # sweeps


class Gram(NamedTuple):
    matrix: Floats
    diagonal: Floats


class Columns(NamedTuple):
    """Variable j is column j of `scaled`, in the predictor outputs[j]. The columns are read where X holds them.

    The effect has a line for each output, with each row's change times its curvature, and one more for the change that
    the classes of a multinomial fit share. Each output's line ends with the columns' product with the ones, and the
    ones' total coefficient.
    """

    scaled: Scaled
    outputs: Indices
    own: Floats  # outputs × rows: the curvature
    even: float  # its value, if all rows have the same; else 0
    shared: Floats  # outputs × rows: the class probabilities; empty for other families
    with_ones: Floats  # variables × outputs: each column's product with each output's ones, before its offset
    among_ones: Floats
    diagonal: Floats


def _gram_slope(system: Gram, j: int, effect: Floats) -> float:
    return effect[0, j]


def _gram_move(system: Gram, j: int, step: float, effect: Floats) -> None:
    for i in range(len(system.matrix)):
        effect[0, i] += step * system.matrix[j, i]


def _gram_bend(system: Gram, step: Floats, effect: Floats) -> float:
    total = 0.0
    for j in range(len(step)):
        total += step[j] * effect[0, j]
    return total


def _column_slope(system: Columns, j: int, effect: Floats) -> float:
    (starts, stops, rows, values), centers, factors, offsets = system.scaled
    start, stop, center = np.uint64(starts[j]), np.uint64(stops[j]), centers[j]
    output, height, total = system.outputs[j], effect.shape[1] - 2, 0.0
    if len(system.shared):
        for entry in range(start, stop):
            i = np.uint64(rows[entry]) if len(rows) else entry - start
            total += (values[entry] - center) * (effect[output, i] - system.own[output, i] * effect[-1, i])
    elif len(rows):
        total = line_product(rows, values, start, stop, effect[0])
    else:
        for entry in range(start, stop):
            total += (values[entry] - center) * effect[0, entry - start]
    total, ones = total * factors[j], effect[output, height]
    for other in range(len(system.among_ones)):
        total += system.with_ones[j, other] * effect[other, height + 1]
        ones += system.among_ones[output, other] * effect[other, height + 1]
    return total - offsets[j] * ones


def _column_move(system: Columns, j: int, step: float, effect: Floats) -> None:
    (starts, stops, rows, values), centers, factors, offsets = system.scaled
    start, stop, center = np.uint64(starts[j]), np.uint64(stops[j]), centers[j]
    output, height, own, scale = system.outputs[j], effect.shape[1] - 2, system.own, step * factors[j]
    if len(system.shared):
        for entry in range(start, stop):
            i = np.uint64(rows[entry]) if len(rows) else entry - start
            change = scale * (values[entry] - center)
            effect[output, i] += change * own[output, i]
            effect[-1, i] += change * system.shared[output, i]
    elif not len(rows):
        for entry in range(start, stop):
            effect[0, entry - start] += scale * (values[entry] - center) * own[0, entry - start]
    elif system.even:
        scale *= system.even
        for entry in range(start, stop):
            effect[0, rows[entry]] += scale * values[entry]
    else:
        for entry in range(start, stop):
            effect[0, rows[entry]] += scale * values[entry] * own[0, rows[entry]]
    for other in range(len(system.among_ones)):
        effect[other, height] += step * system.with_ones[j, other]
    effect[output, height + 1] -= step * offsets[j]


def _column_bend(system: Columns, step: Floats, effect: Floats) -> float:
    height, outputs, own, total = effect.shape[1] - 2, len(system.among_ones), system.own, 0.0
    for output in range(outputs):
        for i in range(height):
            total += effect[output, i] * (effect[output, i] / max(own[output, i], 1e-300))
        for i in range(height if len(system.shared) else 0):
            total -= own[output, i] * effect[-1, i] ** 2
        total += 2 * effect[output, height] * effect[output, height + 1]
        for other in range(outputs):
            total += effect[output, height + 1] * system.among_ones[output, other] * effect[other, height + 1]
    return total


def _by_storage(for_gram: Any, for_columns: Any) -> Any:
    def operation(*arguments: Any) -> Any:
        raise TypeError("Only kernels can call this.")

    options: Any = OPTIONS | {"forceinline": True, "_nrt": False}

    @overload(operation, strict=False, jit_options=options)
    def choose(*arguments: Any) -> Any:
        return for_gram if arguments[0].instance_class is Gram else for_columns

    return operation


_slope = _by_storage(_gram_slope, _column_slope)
_move = _by_storage(_gram_move, _column_move)
_bend = _by_storage(_gram_bend, _column_bend)


@leaf
def _sweep(
    system: Any, penalty: Penalty, alpha: float, slopes: Floats, point: Floats, effect: Floats, everything: bool
) -> float:
    """Update each variable once, or only the non-zero ones. Gives the worst breach that it met."""
    l1, l2, lower, upper, unit, steepest = penalty
    worst = 0.0
    for j in range(len(point)):
        value, curvature = point[j], system.diagonal[j] + alpha * l2[j]
        if (value == 0 and not everything) or not curvature > 0:
            continue
        slope = slopes[j] + _slope(system, j, effect) + alpha * l2[j] * value
        breach = pull(value, slope, alpha * l1[j], lower[j], upper[j])
        if breach != 0:
            worst = max(worst, abs(breach) / yardstick(unit[j], alpha, steepest))
            free = curvature * value - slope
            shrunk = max(free - alpha * l1[j], 0.0) + min(free + alpha * l1[j], 0.0)
            point[j] = min(max(shrunk / curvature, lower[j]), upper[j])
            _move(system, j, point[j] - value, effect)
    return worst


@leaf
def _shift(system: Any, point: Floats, target: Floats, effect: Floats) -> None:
    for j in range(len(point)):
        if target[j] != point[j]:
            _move(system, j, target[j] - point[j], effect)
            point[j] = target[j]


@inner
def _terms(system: Any, anchor: Floats, slopes: Floats, point: Floats, effect: Floats) -> tuple[float, float]:
    step, along = np.empty(len(point)), 0.0
    for j in range(len(point)):
        step[j] = point[j] - anchor[j]
        along += step[j] * slopes[j]
    return along, _bend(system, step, effect)


@inner
def _extrapolate(penalty: Penalty, history: Floats, factor: Factor, out: Floats) -> None:
    """Anderson's mix of the last iterates, kept to the signs and bounds of the latest."""
    products, mix = np.empty(_MEMORY), np.empty(_MEMORY)
    factor.size[0] = 0
    for a in range(_MEMORY):
        for b in range(a + 1):
            total = 0.0
            for j in range(len(out)):
                total += (history[a + 1, j] - history[a, j]) * (history[b + 1, j] - history[b, j])
            products[b] = total
        cholesky.append(factor, a, products, 1e-10 * products[a] + 1e-300, cholesky.ALWAYS)
        mix[a] = 1.0
    cholesky.solve(factor, mix)
    total = 0.0
    for a in range(_MEMORY):
        total += mix[a]
    for j in range(len(out)):
        latest = value = history[_MEMORY, j]
        for a in range(_MEMORY - 1):
            value += mix[a] / total * (history[a + 1, j] - latest)
        if penalty.l1[j] > 0 and not value * latest > 0:
            value = 0.0
        out[j] = min(max(value, penalty.lower[j]), penalty.upper[j]) if np.isfinite(value) else latest


class Task(NamedTuple):
    """Minimise slopes·d + dᵀ H d / 2 + the penalty at anchor + d, until no breach exceeds the tolerance."""

    alpha: float
    anchor: Floats
    slopes: Floats
    tolerance: float
    sweeps: int  # at most


@kernel
def descend(
    system: Any, penalty: Penalty, task: Task, factor: Factor, point: Floats, effect: Floats
) -> tuple[float, float, float, int]:
    """Start at `point`, with `effect` zeroed, and leave the solution there.

    Gives slopes·d, dᵀ H d, the breach and the number of sweeps.
    """
    alpha, anchor, slopes = task.alpha, task.anchor, task.slopes
    history, mixed = np.empty((_MEMORY + 1, len(point))), np.empty(len(point))
    for j in range(len(point)):
        history[0, j], point[j] = point[j], anchor[j]
    _shift(system, point, history[0], effect)
    sweeps, worst = 0, np.inf
    while sweeps < task.sweeps:
        # The slower it converges, the larger the error that a given breach hides.
        tolerance = max(task.tolerance * min(1.0, _QUICK / (sweeps + 1)) ** 2, min(task.tolerance, 1e-7))
        everything = sweeps % _MEMORY == 0 or worst <= 2 * tolerance
        worst = _sweep(system, penalty, alpha, slopes, point, effect, everything)
        sweeps += 1
        if everything and worst <= tolerance:
            break
        age = (sweeps - 1) % _MEMORY + 1
        for j in range(len(point)):
            history[age, j] = point[j]
        if age == _MEMORY:
            along, bend = _terms(system, anchor, slopes, point, effect)
            before = along + bend / 2 + cost(penalty, alpha, point)
            _extrapolate(penalty, history, factor, mixed)
            _shift(system, point, mixed, effect)
            along, bend = _terms(system, anchor, slopes, point, effect)
            if not along + bend / 2 + cost(penalty, alpha, point) <= before + 1e-14 * abs(before):
                _shift(system, point, history[_MEMORY], effect)
            for j in range(len(point)):
                history[0, j] = point[j]
    along, bend = _terms(system, anchor, slopes, point, effect)
    return along, bend, worst, sweeps


def mixing_factor() -> Factor:
    return cholesky.empty_factor(_MEMORY)


def on_columns(scaled: Scaled, outputs: Indices, own: Floats, shared: Floats) -> Columns:
    """Row i's Hessian is diag(own_i) - own_i shared_iᵀ."""
    among_ones = np.diag(own.sum(axis=1)) - (own @ shared.T if len(shared) else 0)
    even, with_ones = float(own.max() if own.max() == own.min() else 0), np.zeros((len(outputs), len(own)))
    system = Columns(scaled, outputs, own, even, shared, with_ones, among_ones, np.empty(len(outputs)))
    _weigh(system)
    return system


@kernel
def _weigh(system: Columns) -> None:
    """Fill in the products with the ones, and the diagonal."""
    (starts, stops, rows, values), centers, factors, offsets = system.scaled
    own, shared = system.own, system.shared
    for j in range(len(offsets)):
        start, output, squares, ones = np.uint64(starts[j]), system.outputs[j], 0.0, 0.0
        for entry in range(start, np.uint64(stops[j])):
            i = np.uint64(rows[entry]) if len(rows) else entry - start
            value = (values[entry] - centers[j]) * factors[j]
            weighted = value * own[output, i]
            squares += weighted * value
            ones += weighted
            if len(shared):
                squares -= weighted * value * shared[output, i]
                for other in range(len(shared)):
                    system.with_ones[j, other] -= weighted * shared[other, i]
        system.with_ones[j, output] += ones
        cross, level = system.with_ones[j, output], system.among_ones[output, output]
        system.diagonal[j] = squares - 2 * offsets[j] * cross + offsets[j] ** 2 * level
