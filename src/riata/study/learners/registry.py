"""The learners by name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from riata.errors import InputError
from riata.language import Message
from riata.selection.methods import method_name
from riata.study.learners.additive import SparseAdditive
from riata.study.learners.base import Learner
from riata.study.learners.forest import RandomForest
from riata.study.learners.linear import ELASTIC_NET, LASSO, RIDGE, Unpenalized
from riata.study.learners.selected import BySelector, FixedLasso, SelectThenLearn, TunedLasso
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
        SparseAdditive(),
        RandomForest(),
        SelectThenLearn(_SELECTED, TunedLasso(), RandomForest()),
    )
}


def learners_named(
    target: Target, models: Sequence[str] | str | None, alphas: Sequence[float], select: str
) -> list[Learner]:
    """Those of `--models`, with `lasso_forest` on the columns of `--select`, and one more for each `--alpha`."""
    listed = (models if isinstance(models, str) else ",".join(models or LEARNERS)).split(",")
    asked = {name.strip().lower().replace("-", "_") for name in listed}
    if unknown := sorted(asked - set(LEARNERS)):
        raise InputError(
            Message('There is no model "{name}". Choose from: {known}.', name=unknown[0], known=[*LEARNERS])
        )
    if not all(0 < alpha < np.inf for alpha in alphas):
        raise InputError(Message("--alpha must be a number above 0."))
    if len(alphas) and target.outputs > 1:
        raise InputError(Message("--alpha fits a squared loss, which needs a numeric target or two classes."))
    learners = {name: learner for name, learner in LEARNERS.items() if name in asked}
    if (method := method_name(select)) != "lasso":
        learners[_SELECTED] = SelectThenLearn(_SELECTED, BySelector(method), RandomForest())
    for alpha in alphas:
        name = f"{_SELECTED}@{alpha:.12g}"
        learners[name] = SelectThenLearn(name, FixedLasso(float(alpha)), RandomForest())
    return list(learners.values())
