"""The active-set method's factor for `ClassBlocks`, whose cost grows with the number of classes and not its cube.

Each class's block is inverted on its active variables by the sweep operator (Goodnight, 1979). What the classes
share has the rank of one block, and is solved for by Woodbury's identity.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.solvers import cholesky
from riata.linear.solvers.hessians import ClassBlocks, move, slope
from riata.runtime.compiling import leaf


class ClassFactor(NamedTuple):
    """It has the methods of `cholesky.Factor` that the active-set method calls."""

    members: Indices
    size: Indices  # one number
    hessian: ClassBlocks
    starts: Indices  # of each class's variables, and their end
    tableau: Floats  # for each variable, its `own` row and then its `shared` one, as the sweeps have left them
    ridges: Floats  # that the members came in with
    capacitance: Floats
    small: cholesky.Factor  # of the capacitance; empty if that has changed
    effect: Floats  # scratch

    @staticmethod
    def empty(hessian: ClassBlocks) -> ClassFactor:
        (count, width), outputs = hessian.own.shape, hessian.outputs
        members, starts = np.empty(count, np.int64), np.searchsorted(outputs, np.arange(outputs[-1] + 2))
        swept = np.hstack([hessian.own, hessian.shared]), np.zeros(count), np.eye(width), cholesky.empty_factor(width)
        return ClassFactor(members, np.zeros(1, np.int64), hessian, starts, *swept, hessian.empty_effect())

    def clear(self) -> None:
        own, shared, width = self.hessian.own, self.hessian.shared, len(self.capacitance)
        for j in range(len(own) if self.size[0] else 0):
            for i in range(width):
                self.tableau[j, i], self.tableau[j, np.uint64(width + i)] = own[j, i], shared[j, i]
        for j in range(width):
            for i in range(width):
                self.capacitance[j, i] = i == j
        self.size[0] = self.small.size[0] = 0

    def admit(self, queue: Indices, gram: Floats, ridges: Floats, alpha: float, taken: Mask) -> None:
        """The blocks are damped, so none is refused."""
        for j in queue:
            self.members[self.size[0]], self.ridges[j], taken[j] = j, alpha * ridges[j], True
            self.tableau[j, self.hessian.places[j]] += self.ridges[j]
            self.size[0] += 1
            _sweep(self, j, 1.0)

    def remove(self, position: int) -> None:
        j = self.members[position]
        _sweep(self, j, -1.0)
        self.tableau[j, self.hessian.places[j]] -= self.ridges[j]
        self.size[0] -= 1
        self.members[position] = self.members[self.size[0]]

    def solve(self, vector: Floats) -> None:
        outputs, places, tableau, sides = self.hessian.outputs, self.hessian.places, self.tableau, self.effect
        width, shared = len(self.capacitance), self.effect[-1]
        _zero(sides)
        for k in range(self.size[0]):
            j = self.members[k]
            sides[outputs[j], places[j]] = vector[k]
            for i in range(width):
                shared[i] += vector[k] * tableau[j, np.uint64(width + i)]
        if not self.small.size[0]:
            for j in range(width):
                for i in range(width):
                    self.small.upper[j, i] = self.capacitance[j, i]
            # If rounding has spoilt it, the blocks alone give a step that is short but sound.
            self.small.size[0] = width if cholesky.eliminate(self.small, width) else 0
        cholesky.solve(self.small, shared)
        for i in range(self.small.size[0], width):
            shared[i] = 0.0
        for k in range(self.size[0]):
            j, total = self.members[k], 0.0
            for i in range(width):
                total += tableau[j, np.uint64(width + i)] * shared[i] - tableau[j, i] * sides[outputs[j], i]
            vector[k] = total

    def add_products(self, gram: Floats, columns: Indices, steps: Floats, out: Floats) -> None:
        _zero(self.effect)
        for k in range(len(columns)):
            move(self.hessian, columns[k], steps[k], self.effect)
        for j in range(len(out)):
            out[j] += slope(self.hessian, j, self.effect)


@leaf
def _zero(table: Floats) -> None:
    for j in range(len(table)):
        for i in range(table.shape[1]):
            table[j, i] = 0.0


@leaf
def _sweep(factor: ClassFactor, j: int, way: float) -> None:
    """Take a variable into its block's inverse, or with `way` -1 out of it."""
    tableau, width, place, output = (
        factor.tableau,
        len(factor.capacitance),
        factor.hessian.places[j],
        factor.hessian.outputs[j],
    )
    row, inverse = tableau[j], 1 / tableau[j, place]
    for other in range(factor.starts[output], factor.starts[output + 1]):
        if other != j:
            target = tableau[other]
            share = target[place] * inverse
            for i in range(2 * width):
                target[i] -= share * row[i]
            target[place] = way * share
    shared = row[width:]
    for other in range(width):
        share = shared[other] * inverse
        for i in range(width):
            factor.capacitance[other, i] -= share * shared[i]
    for i in range(2 * width):
        row[i] *= way * inverse
    row[place], factor.small.size[0] = -inverse, 0
