"""The kinds of thing to predict. Each answers for its own fitting, scoring and wording."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from riata.targets.base import Target
from riata.targets.binary import Binary
from riata.targets.classes import Multiclass
from riata.targets.count import Count
from riata.targets.number import Number
from riata.targets.survival import Survival

# By the `task` of a table's target column, of results.json and of a saved model.
TARGETS: dict[str, type[Target]] = {kind.task: kind for kind in (Number, Count, Binary, Multiclass, Survival)}

__all__ = ["TARGETS", "Binary", "Count", "Multiclass", "Number", "Survival", "Target", "target_of", "target_with"]


def target_of(column: Any) -> Target:
    """The target that a `TargetColumn` describes."""
    return TARGETS[column.task].of(column)


def target_with(classes: Sequence[Any], name: str = "y") -> Target:
    """The target that has these classes, or a number if there are none."""
    return {0: Number, 2: Binary}.get(len(classes), Multiclass)(name, tuple(classes))
