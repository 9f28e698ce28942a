"""The learners by name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from riata.errors import InputError
from riata.language import Message
from riata.study.learners.additive import SparseAdditive
from riata.study.learners.base import Learner
from riata.study.learners.forest import RandomForest
from riata.study.learners.linear import ELASTIC_NET, LASSO, RIDGE, Unpenalized
from riata.study.learners.refit import Refit, selection_named
from riata.study.learners.residual_forest import ForestOfResiduals
from riata.study.learners.selected import FixedLasso, SelectThenLearn, TunedLasso
from riata.targets import Target

_SELECTED = "lasso_forest"
# In the order in which a report shows them.
LEARNERS: dict[str, Learner] = {
    learner.name: learner
    for learner in (
        Unpenalized(),
        RIDGE,
        LASSO,
        ELASTIC_NET,
        Refit(),
        SparseAdditive(),
        RandomForest(),
        SelectThenLearn(_SELECTED, TunedLasso(), RandomForest()),
        ForestOfResiduals(),
    )
}


def learners_named(
    target: Target, models: Sequence[str] | str | None, alphas: Sequence[float], select: str | None
) -> list[Learner]:
    """Those of `--models`, with those that select on the columns of `--select`, and one more for each `--alpha`."""
    known = [name for name, learner in LEARNERS.items() if learner.suits(target)]
    listed = (models if isinstance(models, str) else ",".join(models or known)).split(",")
    asked = {name.strip().lower().replace("-", "_") for name in listed}
    if unknown := sorted(asked - set(known)):
        raise InputError(
            Message('There is no model "{name}" for this target. Choose from: {known}.', name=unknown[0], known=known)
        )
    if not all(0 < alpha < np.inf for alpha in alphas):
        raise InputError(Message("--alpha must be a number above 0."))
    if len(alphas) and target.outputs > 1:
        raise InputError(Message("--alpha fits a squared loss, which needs a numeric target or two classes."))
    learners = {name: learner for name, learner in LEARNERS.items() if name in asked}
    if select:
        for name in asked & {Refit.name, _SELECTED} or [_SELECTED] * (select != "lasso"):
            learners[name] = replace(
                cast(SelectThenLearn, LEARNERS[name]), selection=selection_named(select), asked=True
            )
    for alpha in alphas:
        name = f"{_SELECTED}@{alpha:.12g}"
        learners[name] = SelectThenLearn(name, FixedLasso(float(alpha)), RandomForest())
    return list(learners.values())
