"""A test set beside the cross-validation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from riata.evaluation.intervals import Difference, Estimate

if TYPE_CHECKING:
    from riata.evaluation.table_one import TableOne

# A smaller fall in an AUC, a concordance or a share explained is not worth a caution, however sure.
SLIGHT_FALL = 0.02

# By model and then by metric: its value less the best model's, on the same rows.
Differences = dict[str, dict[str, Difference]]


@dataclass(frozen=True)
class External:
    """`change` is the best model's skill on the test set less its corrected cross-validated one."""

    cohorts: TableOne  # the outcome's columns come first
    outcome_columns: int
    validated: Differences
    tested: Differences
    change: Estimate

    @property
    def is_worse(self) -> bool:
        return bool(self.change.high < 0 and self.change.estimate < -SLIGHT_FALL)


def change(before: Estimate, after: Estimate) -> Estimate:
    """Between independent estimates, whose intervals may be lopsided (Zou and Donner, 2008)."""
    value = after.estimate - before.estimate
    down = np.hypot(after.estimate - after.low, before.high - before.estimate)
    up = np.hypot(after.high - after.estimate, before.estimate - before.low)
    return Estimate(value, value - float(down), value + float(up))
