"""The matrix H as coordinate descent uses it: a Gram matrix, or the columns themselves when that would be too large.

All keep what the step d has done so far in an array `effect`. From it `slope` gives (H d)[j] and `quadratic_form`
gives dᵀ H d, and `move` adds to d[j]. These three are compiled.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from riata.linear.arrays import Floats, Indices
from riata.linear.design.sparse_kernels import ScaledColumns, line_product
from riata.linear.methods import inlined_method
from riata.runtime.compiling import kernel

_LANES = 32  # a short row is padded to a multiple of this, as a vectorised loop is slow on its remainder
_DAMPING = 1e-6  # of a class's block, so that it can be inverted whatever its columns
slope, move, quadratic_form = inlined_method("slope"), inlined_method("move"), inlined_method("quadratic_form")


class Gram(NamedTuple):
    matrix: Floats
    diagonal: Floats

    @property
    def size(self) -> int:
        """The entries that a sweep reads."""
        return self.matrix.size

    @property
    def rows(self) -> int:
        """Of X, that a sweep touches."""
        return 0

    def empty_effect(self) -> Floats:
        return np.zeros((1, len(self.diagonal)))

    def spelled_out(self) -> Gram:
        return self

    def slope(self, j: int, effect: Floats) -> float:
        return effect[0, j]

    def move(self, j: int, step: float, effect: Floats) -> None:
        for i in range(len(self.matrix)):
            effect[0, i] += step * self.matrix[j, i]

    def quadratic_form(self, step: Floats, effect: Floats) -> float:
        total = 0.0
        for j in range(len(step)):
            total += step[j] * effect[0, j]
        return total


class SharedGram(Gram):
    """One matrix for each of several tasks, which H does not join. The diagonal is that of them all."""

    @property
    def size(self) -> int:
        return len(self.matrix) * len(self.diagonal)

    def move(self, j: int, step: float, effect: Floats) -> None:
        column = np.uint32(j) % np.uint32(len(self.matrix))
        first = np.uint64(j) - np.uint64(column)
        for i in range(np.uint64(len(self.matrix))):
            effect[0, first + i] += step * self.matrix[column, i]

    def spelled_out(self) -> Gram:
        return Gram(block_diag(*[self.matrix] * (len(self.diagonal) // len(self.matrix))), self.diagonal)


class ClassBlocks(NamedTuple):
    """Stands in for a multinomial Hessian, in a size that grows with the number of classes and not with its square.

    With D_k the Hessian's block for class k, dᵀ H d is the least of Σ (d_k - s)ᵀ D_k (d_k - s) over s, as the loss
    ignores what all classes share. The effect has a line for each class, and one for that shared part.
    """

    own: Floats  # variables × columns: each one's row of its class's D
    shared: Floats  # the same rows times the inverse root of Σ D_k
    outputs: Indices
    places: Indices  # of the variables among the columns
    diagonal: Floats

    @staticmethod
    def of(grams: Floats, outputs: Indices, places: Indices) -> ClassBlocks:
        values, vectors = np.linalg.eigh(grams.sum(axis=0))
        roots = np.where(values > 1e-10 * values[-1], values, np.inf) ** -0.5
        rows = grams[outputs, places]
        own, shared = np.pad([rows, rows @ (vectors * roots)], ((0, 0), (0, 0), (0, -len(values) % _LANES)))
        own[np.arange(len(own)), places] += _DAMPING * (grams[outputs, places, places] + grams[outputs, -1, -1]) + 1e-30
        diagonal = own[np.arange(len(own)), places] - (shared**2).sum(axis=1)
        return ClassBlocks(own, shared, outputs, places, diagonal)

    @property
    def size(self) -> int:
        return 2 * self.own.size

    @property
    def rows(self) -> int:
        return 0

    def empty_effect(self) -> Floats:
        return np.zeros((self.outputs[-1] + 2, self.own.shape[1]))

    def slope(self, j: int, effect: Floats) -> float:
        total = effect[self.outputs[j], self.places[j]]
        for i in range(effect.shape[1]):
            total -= self.shared[j, i] * effect[-1, i]
        return total

    def move(self, j: int, step: float, effect: Floats) -> None:
        output = self.outputs[j]
        for i in range(effect.shape[1]):
            effect[output, i] += step * self.own[j, i]
        for i in range(effect.shape[1]):
            effect[-1, i] += step * self.shared[j, i]

    def quadratic_form(self, step: Floats, effect: Floats) -> float:
        total = 0.0
        for j in range(len(step)):
            total += step[j] * slope(self, j, effect)
        return total


class Columns(NamedTuple):
    """Variable j is column j of `scaled`, in the predictor outputs[j]. The columns are read where X holds them.

    The effect has a line for each output, with each row's change times its curvature, and one more for the change that
    the classes of a multinomial fit share. Each output's line ends with the columns' product with the ones, and the
    ones' total coefficient.
    """

    scaled: ScaledColumns
    outputs: Indices
    own: Floats  # outputs × rows: the curvature
    even: float  # its value, if all rows have the same; else 0
    shared: Floats  # outputs × rows: the class probabilities; empty for other families
    with_ones: Floats  # variables × outputs: each column's product with each output's ones, before its offset
    among_ones: Floats
    diagonal: Floats

    @property
    def size(self) -> int:
        return self.scaled.arrays.size

    @property
    def rows(self) -> int:
        return self.own.shape[1]

    def empty_effect(self) -> Floats:
        return np.zeros((len(self.own) + bool(len(self.shared)), self.rows + 2))

    def slope(self, j: int, effect: Floats) -> float:
        (starts, stops, rows, values), centers, factors, offsets = self.scaled
        start, stop, center = np.uint64(starts[j]), np.uint64(stops[j]), centers[j]
        output, height, total = self.outputs[j], effect.shape[1] - 2, 0.0
        last = np.uint64(len(effect) - 1)
        if len(self.shared) and len(rows):
            for entry in range(start, stop):
                i = np.uint64(rows[entry])
                total += values[entry] * (effect[output, i] - self.own[output, i] * effect[last, i])
        elif len(self.shared):
            for k in range(stop - start):
                total += (values[start + k] - center) * (effect[output, k] - self.own[output, k] * effect[last, k])
        elif len(rows):
            total = line_product(rows, values, start, stop, effect[output])
        else:
            for entry in range(start, stop):
                total += (values[entry] - center) * effect[output, entry - start]
        total, ones = total * factors[j], effect[output, height]
        for other in range(len(self.among_ones)):
            total += self.with_ones[j, other] * effect[other, height + 1]
            ones += self.among_ones[output, other] * effect[other, height + 1]
        return total - offsets[j] * ones

    def move(self, j: int, step: float, effect: Floats) -> None:
        (starts, stops, rows, values), centers, factors, offsets = self.scaled
        start, stop, center = np.uint64(starts[j]), np.uint64(stops[j]), centers[j]
        output, height, own, scale = self.outputs[j], effect.shape[1] - 2, self.own, step * factors[j]
        last = np.uint64(len(effect) - 1)
        if len(self.shared) and len(rows):
            for entry in range(start, stop):
                i, change = np.uint64(rows[entry]), scale * values[entry]
                effect[output, i] += change * own[output, i]
                effect[last, i] += change * self.shared[output, i]
        elif len(self.shared):
            for k in range(stop - start):
                effect[output, k] += scale * (values[start + k] - center) * own[output, k]
            for k in range(stop - start):
                effect[last, k] += scale * (values[start + k] - center) * self.shared[output, k]
        elif not len(rows) and self.even:
            scale *= self.even
            for entry in range(start, stop):
                effect[output, entry - start] += scale * (values[entry] - center)
        elif not len(rows):
            for entry in range(start, stop):
                effect[output, entry - start] += scale * (values[entry] - center) * own[0, entry - start]
        elif self.even:
            scale *= self.even
            for entry in range(start, stop):
                effect[output, rows[entry]] += scale * values[entry]
        else:
            for entry in range(start, stop):
                effect[output, rows[entry]] += scale * values[entry] * own[0, rows[entry]]
        for other in range(len(self.among_ones)):
            effect[other, height] += step * self.with_ones[j, other]
        effect[output, height + 1] -= step * offsets[j]

    def quadratic_form(self, step: Floats, effect: Floats) -> float:
        height, outputs, own, total = effect.shape[1] - 2, len(self.among_ones), self.own, 0.0
        for output in range(outputs):
            for i in range(height):
                total += effect[output, i] * (effect[output, i] / max(own[output, i], 1e-300))
            for i in range(height if len(self.shared) else 0):
                total -= own[output, i] * effect[-1, i] ** 2
            total += 2 * effect[output, height] * effect[output, height + 1]
            for other in range(outputs):
                total += effect[output, height + 1] * self.among_ones[output, other] * effect[other, height + 1]
        return total


def on_columns(scaled: ScaledColumns, outputs: Indices, own: Floats, shared: Floats) -> Columns:
    """Row i's Hessian is diag(own_i) - own_i shared_iᵀ."""
    among_ones = np.diag(own.sum(axis=1)) - (own @ shared.T if len(shared) else 0)
    even, with_ones = float(own.max() if own.max() == own.min() else 0), np.zeros((len(outputs), len(own)))
    hessian = Columns(scaled, outputs, own, even, shared, with_ones, among_ones, np.empty(len(outputs)))
    _fill_products(hessian)
    return hessian


@kernel
def _fill_products(hessian: Columns) -> None:
    """Fill in the products with the ones, and the diagonal."""
    (starts, stops, rows, values), centers, factors, offsets = hessian.scaled
    own, shared = hessian.own, hessian.shared
    for j in range(len(offsets)):
        start, stop, output, squares, ones = np.uint64(starts[j]), np.uint64(stops[j]), hessian.outputs[j], 0.0, 0.0
        center, factor = centers[j], factors[j]
        for entry in range(start, stop):
            i = np.uint64(rows[entry]) if len(rows) else entry - start
            value = (values[entry] - center) * factor
            squares += value * own[output, i] * value
            ones += value * own[output, i]
        for other in range(len(shared)):
            shared_squares = shared_ones = 0.0
            for entry in range(start, stop):
                i = np.uint64(rows[entry]) if len(rows) else entry - start
                value = (values[entry] - center) * factor
                shared_squares += value * own[output, i] * shared[other, i] * value
                shared_ones += value * own[output, i] * shared[other, i]
            hessian.with_ones[j, other] = -shared_ones
            squares -= shared_squares * (other == output)
        hessian.with_ones[j, output] += ones
        cross, level = hessian.with_ones[j, output], hessian.among_ones[output, output]
        hessian.diagonal[j] = squares - 2 * offsets[j] * cross + offsets[j] ** 2 * level
