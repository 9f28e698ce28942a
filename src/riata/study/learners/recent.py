"""Repeating what was last known. Forward in time, that is what a model must beat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from riata.language import Message
from riata.report.results import Method
from riata.study.learners.base import Fitted, Learner
from riata.study.learners.linear import constant
from riata.study.rows.base import Training
from riata.targets import Target


@dataclass(frozen=True)
class Recent(Learner):
    """The baseline of the latest `share` of the training rows, or with 0 of their last moment."""

    share: float

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"recent@{self.share}"

    def fit(self, training: Training) -> Fitted:
        y, weights, times = training.outcomes()
        assert times is not None
        late = times >= np.quantile(times, 1 - self.share, method="higher")
        # The earlier rows count as one more, so that no class or event is called impossible.
        if training.target.is_discrete or training.target.has_baseline:
            late = late + weights.mean() / weights.sum()
        return constant(training, y, weights * late)

    def describe(self, target: Target, rows: int) -> Method:
        return Method(Message("Last known value"), Message("Repeats the latest values of the target."))


RECENT = [Recent(share) for share in (0, 0.03, 0.2)]
