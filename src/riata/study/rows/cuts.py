"""The splits of a stream. Each is a rule on a row's key and time, and no list of rows."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from riata.errors import InputError
from riata.language import Message
from riata.study.rows.base import FEWEST_GROUPS, FOLDS, Plan
from riata.study.rows.batches import Beside, mixed, share_of
from riata.study.rows.splits import too_little

# A single test set needs so many groups.
FEWEST_TEST_GROUPS = 50


@dataclass(frozen=True)
class Cut:
    """Test the rows whose keys fall in `keys`, as shares, and whose times fall in `times`; but only a `share` of them.

    Training rows have other keys, and earlier times.
    """

    keys: tuple[float, float] = (0, 0)
    times: tuple[float, float] | None = None
    share: float = 1.0

    def _has_key(self, rows: Beside) -> np.ndarray:
        shares = share_of(rows.keys)
        return (shares >= self.keys[0]) & (shares < self.keys[1])

    def train(self, rows: Beside) -> np.ndarray:
        return ~self._has_key(rows) & (True if self.times is None else rows.times < self.times[0])  # type: ignore[operator]

    def test(self, rows: Beside) -> np.ndarray:
        due = True if self.times is None else (rows.times >= self.times[0]) & (rows.times < self.times[1])  # type: ignore[operator]
        return self._has_key(rows) & due & (share_of(mixed(~rows.positions)) < self.share)


def plan_cuts(sample: Beside, share: float) -> Plan[Cut]:
    """From a random sample of the rows, cuts that test about this `share` of them: in one set if that is fair."""
    keys = np.unique(share_of(sample.keys))
    if len(keys) < FEWEST_GROUPS:
        raise InputError(Message("There are too few groups to hold any out. Leave out --group."))
    if share < 1 and sample.times is None and share * len(keys) >= FEWEST_TEST_GROUPS:
        return Plan([Cut((0, share))], Cut(), scheme="holdout")
    edges = np.r_[0, np.unique(np.quantile(keys[1:], np.arange(1, FOLDS) / FOLDS, method="lower")), 1].tolist()
    cuts = [Cut(span, None, share) for span in pairwise(edges)]
    if sample.times is not None:
        starts = np.unique(np.nanquantile(sample.times, np.arange(1, FOLDS + 1) / (FOLDS + 1), method="higher"))
        periods = pairwise([*starts.tolist(), np.inf])
        cuts = [Cut(cut.keys, period, min(1, FOLDS * share)) for cut, period in zip(cuts, periods, strict=False)]
    cuts = [cut for cut in cuts if cut.train(sample).any() and cut.test(sample).any()]
    if len(cuts) < 2:
        raise InputError(too_little(sample.times is not None))
    return Plan(cuts, Cut())
