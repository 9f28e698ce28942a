"""The group lasso (Yuan and Lin, 2006) with a ridge. A group may span the outputs, as in the multi-task lasso."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.penalties.elastic_net import ElasticNet, NetTerms
from riata.linear.penalties.penalty import coordinate_violation, entry_alpha, violation_scale
from riata.linear.penalties.variables import Variables
from riata.linear.settings import Settings
from riata.runtime.compiling import leaf


class _Fields(NamedTuple):
    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats
    unit: Floats
    gradient_scale: float
    labels: Indices  # of each variable's group
    members: Any  # the variables group by group. Unsigned, so that kernels need not check for wrapping
    starts: Indices  # of each group among the members, and their end


class GroupLasso(_Fields, NetTerms):
    """alpha (Σ_g ‖l1_g b_g‖ + Σ l2 b² / 2). A variable that stands alone has the elastic net's terms and bounds."""

    name = "group_lasso"
    separable = False

    @classmethod
    def of(cls, variables: Variables, settings: Settings, gradient_scale: float) -> Self:
        net, width = ElasticNet.of(variables, settings, gradient_scale), len(settings.factors) + 1
        labels, sizes = np.arange(settings.outputs * width).reshape(-1, width), np.ones(width)
        if settings.grouped:
            labels[1:] = labels[0]
        if (groups := settings.column_groups) is not None:
            labels[:, :-1] = labels[:, :1] + groups
            sizes[:-1] = np.bincount(groups, (settings.factors > 0) & (settings.factors < np.inf))[groups]
        l1 = (net.l1.reshape(-1, width) * np.sqrt(np.maximum(sizes, 1))).ravel()
        alone = (l1 == 0) | (net.lower == net.upper)
        return cls._indexed((l1, *net[1:]), np.where(alone, len(l1) + np.arange(len(l1)), labels.ravel()))

    @classmethod
    def _indexed(cls, terms: Any, labels: Indices) -> Self:
        members = labels.argsort(kind="stable")
        ordered, edges = labels[members], np.ones(len(labels) + 1, bool)
        edges[1:-1] = ordered[1:] != ordered[:-1]
        return cls._make((*terms, labels, members.view(np.uint64), edges.nonzero()[0]))

    def restricted(self, variables: Indices) -> Self:
        if len(variables) == len(self.labels):
            return self
        return self._indexed(self.at_zero().restricted(variables), self.labels[variables])

    def whole_groups(self, chosen: Mask) -> Mask:
        touched = np.zeros(self.labels.max() + 1, bool)
        touched[self.labels[chosen]] = True
        return touched[self.labels]

    def value(self, alpha: float, point: Floats) -> float:
        total = 0.0
        for group in range(len(self.starts) - 1):
            total += group_norm(self, group, point)
        for j in range(len(point)):
            total += self.l2[j] * point[j] * point[j] / 2
        return alpha * total

    def kkt_violation(self, alpha: float, point: Floats, gradient: Floats) -> float:
        worst = 0.0
        for group in range(len(self.starts) - 1):
            worst = max(worst, group_violation(self, group, alpha, point, gradient))
        return worst

    def fill_entry_alphas(self, gradient: Floats, out: Floats) -> None:
        for group in range(len(self.starts) - 1):
            entry = group_entry_alpha(self, group, gradient)
            for k in range(self.starts[group], self.starts[group + 1]):
                out[self.members[k]] = entry


@leaf(forceinline=True)
def group_norm(penalty: GroupLasso, group: int, point: Floats) -> float:
    squares = 0.0
    for k in range(penalty.starts[group], penalty.starts[group + 1]):
        j = penalty.members[np.uint64(k)]
        squares += (penalty.l1[j] * point[j]) ** 2
    return np.sqrt(squares)


@leaf(forceinline=True)
def _dual_norm(penalty: GroupLasso, group: int, gradient: Floats) -> float:
    squares = 0.0
    for k in range(penalty.starts[group], penalty.starts[group + 1]):
        j = penalty.members[np.uint64(k)]
        squares += (gradient[j] / penalty.l1[j]) ** 2
    return np.sqrt(squares)


@leaf(forceinline=True)
def group_entry_alpha(penalty: GroupLasso, group: int, gradient: Floats) -> float:
    first = penalty.starts[group]
    if penalty.starts[group + 1] - first == 1:
        return entry_alpha(penalty, penalty.members[first], gradient)
    return _dual_norm(penalty, group, gradient)


@leaf(forceinline=True)
def group_violation(penalty: GroupLasso, group: int, alpha: float, point: Floats, gradient: Floats) -> float:
    """The length of what is left of the group's gradient, each entry over its `violation_scale`."""
    first, last = penalty.starts[group], penalty.starts[group + 1]
    if last - first == 1:
        j = penalty.members[first]
        return coordinate_violation(penalty, j, alpha, point[j], gradient[j])
    norm, share, pull, squares = group_norm(penalty, group, point), 1.0, 0.0, 0.0
    if norm > 0:
        pull = alpha / norm
    else:
        dual = _dual_norm(penalty, group, gradient)
        if dual <= alpha:
            return 0.0
        share = 1 - alpha / dual
    for k in range(first, last):
        j = penalty.members[np.uint64(k)]
        left = share * gradient[j] + (alpha * penalty.l2[j] + pull * penalty.l1[j] ** 2) * point[j]
        squares += (left / violation_scale(penalty.unit[j], alpha, penalty.gradient_scale)) ** 2
    return np.sqrt(squares)
