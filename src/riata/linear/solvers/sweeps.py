"""One sweep of descent on a penalised quadratic: a variable at a time, or a group at a time.

In the eigenvectors of its own block of the Hessian, a group's exact update is a search in one number (Yang and Hastie,
2024). A large group takes a proximal step on a diagonal bound instead.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.blas import LOWER, VECTORS, fortran
from riata.linear.penalties.group_lasso import GroupLasso, group_norm, group_violation
from riata.linear.penalties.penalty import Penalty, coordinate_violation, prox
from riata.linear.solvers.hessians import move, slope
from riata.runtime.compiling import kernel, leaf

_LARGEST_ROTATED = 32  # members
_POWER_STEPS = 8
_FLAT = 1e-20  # the least curvature


class Task(NamedTuple):
    """One of the `Subproblems`, to be solved until no violation exceeds the tolerance."""

    alpha: float
    scale: float
    origin: Floats
    gradient: Floats
    tolerance: float
    sweeps: int  # at most


@leaf(inline="always")
def _update(hessian: Any, penalty: Penalty, task: Task, j: int, point: Floats, effect: Floats) -> float:
    """Gives the violation that the update removed."""
    value, rate = point[j], task.gradient[j] + task.scale * slope(hessian, j, effect)
    violation = coordinate_violation(penalty, j, task.alpha, value, rate)
    if violation != 0:
        point[j] = prox(penalty, j, task.alpha, value, rate, task.scale * hessian.diagonal[j])
        if point[j] != value:
            move(hessian, j, point[j] - value, effect)
        else:
            violation = 0.0
    return violation


@leaf
def by_variable(hessian: Any, penalty: Penalty, task: Task, point: Floats, effect: Floats, everything: bool) -> float:
    """Update each variable once, or only the non-zero ones. Gives the worst violation that it met."""
    worst = 0.0
    for j in range(len(point)):
        if point[j] != 0 or everything:
            worst = max(worst, _update(hessian, penalty, task, j, point, effect))
    return worst


class Blocks(NamedTuple):
    """The groups' own blocks of the Hessian, for the variables times their l1, in which the penalty is a plain norm."""

    curvatures: Floats  # in the order of the members
    rotated: Mask  # by group: whether its curvatures are along eigenvectors
    bases: Floats  # those eigenvectors, one after another
    offsets: Indices  # of each group's among the bases
    work: Floats  # three vectors

    @staticmethod
    def empty(penalty: GroupLasso) -> Blocks:
        sizes, count = penalty.starts[1:] - penalty.starts[:-1], len(penalty.members)
        areas = sizes * sizes * (sizes <= _LARGEST_ROTATED)
        ends, work = areas.cumsum(), np.empty((3, max(count, 3 * _LARGEST_ROTATED)))
        return Blocks(np.empty(count), np.zeros(len(sizes), bool), np.empty(ends[-1]), ends - areas, work)

    def for_one_thread(self) -> Blocks:
        return self._replace(work=np.empty(self.work.shape))


@leaf
def _largest_eigenvalue(hessian: Any, members: Any, work: Floats, effect: Floats) -> float:
    """Of the block with its diagonal scaled to 1, by the power method. Over half of it makes a step downhill."""
    vector, applied, length = work[0], work[1], 1.0
    for k in range(len(members)):
        vector[k], applied[k] = np.sin(k * k + 1.0) + 0.5, 0.0
    for turn in range(_POWER_STEPS + 1):
        for k, j in enumerate(members):
            wanted = vector[k] / length / np.sqrt(max(hessian.diagonal[j], _FLAT)) if turn < _POWER_STEPS else 0.0
            wanted *= hessian.diagonal[j] > _FLAT
            move(hessian, j, wanted - applied[k], effect)
            applied[k] = wanted
        if turn < _POWER_STEPS:
            squares = _FLAT
            for k, j in enumerate(members):
                vector[k] = slope(hessian, j, effect) / np.sqrt(max(hessian.diagonal[j], _FLAT))
                squares += vector[k] ** 2
            length = np.sqrt(squares)
    return max(length, 1.0)


@kernel
def decompose(hessian: Any, penalty: GroupLasso, blocks: Blocks, effect: Floats) -> None:
    """Fill in the blocks, probing the Hessian with an `effect` that is zero before and after."""
    l1, work = penalty.l1, blocks.work
    for group in range(len(blocks.rotated)):
        members = penalty.members[penalty.starts[group] : penalty.starts[group + 1]]
        size, curvatures = len(members), blocks.curvatures[penalty.starts[group] :]
        if size == 1:
            continue
        basis, coupled, bound = blocks.bases[blocks.offsets[group] :], False, 1.0
        if size > _LARGEST_ROTATED:
            bound = _largest_eigenvalue(hessian, members, work, effect)
        else:
            for k, j in enumerate(members):
                move(hessian, j, 1.0, effect)
                for other in range(k, size):
                    i = members[other]
                    product = slope(hessian, i, effect)
                    coupled |= other > k and product**2 > 1e-6 * hessian.diagonal[i] * hessian.diagonal[j]
                    basis[k * size + other] = product / (l1[i] * l1[j])
                move(hessian, j, -1.0, effect)
        if coupled:
            fortran("dsyev", (VECTORS, LOWER, size, basis, size, curvatures, work, work.shape[1], 0))
        blocks.rotated[group], floor = coupled, 1e-12 * curvatures[size - 1] if coupled else 0.0
        for k, j in enumerate(members):
            own = curvatures[k] if coupled else bound * hessian.diagonal[j] / l1[j] ** 2
            curvatures[k] = max(own, floor, _FLAT / l1[j] ** 2)


@leaf(forceinline=True)
def _shrink(free: Floats, curvatures: Floats, size: int, alpha: float, norm: float) -> None:
    """Overwrite `free` with the c that minimises Σ (curvatures c² / 2 - free c) + alpha ‖c‖. `norm` guesses ‖c‖.

    Newton's method finds ‖c‖ as the root of a concave function, which is a line if the curvatures are equal.
    """
    squares = 0.0
    for k in range(size):
        squares += free[k] * free[k]
    if squares <= alpha * alpha:
        norm = 0.0
    else:
        for _ in range(50):
            squares = rate = 0.0
            for k in range(size):
                inverse = 1 / (curvatures[k] * norm + alpha)
                square = (free[k] * inverse) ** 2
                squares += square
                rate += square * inverse * curvatures[k]
            step = (np.sqrt(squares) - 1) * squares / rate
            norm = max(norm + step, 0.0)
            if abs(step) <= 1e-7 * norm:
                break
    for k in range(size):
        free[k] *= norm / (curvatures[k] * norm + alpha)


@leaf
def by_group(
    hessian: Any,
    penalty: GroupLasso,
    task: Task,
    point: Floats,
    effect: Floats,
    blocks: Blocks,
    least: float,
    everything: bool,
) -> float:
    """As `by_variable`, for alpha above 0. A group whose violation is at most `least` is left as it is."""
    alpha, l1, l2, members, bases, worst = task.alpha, penalty.l1, penalty.l2, penalty.members, blocks.bases, 0.0
    slopes, free, curvatures = blocks.work[0], blocks.work[1], blocks.work[2]
    for group in range(len(blocks.rotated)):
        first = penalty.starts[group]
        size = penalty.starts[group + 1] - first
        if not everything and group_norm(penalty, group, point) == 0:
            continue
        if size == 1:
            worst = max(worst, _update(hessian, penalty, task, np.int64(members[first]), point, effect))
            continue
        ridge = 0.0  # the largest in the group, which bounds the others
        for k in range(size):
            j = members[np.uint64(first + k)]
            slopes[j] = task.gradient[j] + task.scale * slope(hessian, j, effect)
        violation = group_violation(penalty, group, alpha, point, slopes)
        worst = max(worst, violation)
        if violation <= least:
            continue
        for k in range(size):
            j = members[np.uint64(first + k)]
            slopes[j] = (slopes[j] + alpha * l2[j] * point[j]) / l1[j]
            ridge = max(ridge, alpha * l2[j] / l1[j] ** 2)
        rotated, offset = blocks.rotated[group], blocks.offsets[group]
        for k in range(size):
            curvatures[k] = curvature = task.scale * blocks.curvatures[np.uint64(first + k)] + ridge
            total = 0.0
            for other in range(0 if rotated else k, size if rotated else k + 1):
                j = members[np.uint64(first + other)]
                weight = bases[np.uint64(offset + k * size + other)] if rotated else 1.0
                total += weight * (curvature * l1[j] * point[j] - slopes[j])
            free[k] = total
        _shrink(free, curvatures, size, alpha, group_norm(penalty, group, point))
        for k in range(size):
            j, total = members[np.uint64(first + k)], 0.0 if rotated else free[k]
            for other in range(size if rotated else 0):
                total += bases[np.uint64(offset + other * size + k)] * free[other]
            value = total / l1[j] + 0.0
            move(hessian, j, value - point[j], effect)
            point[j] = value
    return worst
