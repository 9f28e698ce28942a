"""Select, then refit: the small regression that a paper reports, and the selections that `--select` names."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from riata.language import Message
from riata.report.results import Method
from riata.selection.methods import DEFAULT_METHODS, VOTE, selection_names
from riata.study.learners.base import Learner
from riata.study.learners.linear import Unpenalized
from riata.study.learners.selected import (
    BySelector,
    Intersection,
    Majority,
    Selected,
    Selection,
    SelectThenLearn,
    TunedLasso,
)
from riata.targets import Target

_SHARED: dict[str, Selection] = {
    "lasso": TunedLasso(),
    "lasso_1se": TunedLasso(sparser=True),
    VOTE: Majority(tuple(BySelector(name, own_folds=True) for name in DEFAULT_METHODS)),
}


def selection_named(text: str) -> Selection:
    """A method, the vote, or the columns that all of `a+b` keep."""
    parts = [_SHARED.get(name) or BySelector(name) for name in selection_names(text)]
    return Intersection(tuple(parts)) if len(parts) > 1 else parts[0]


@dataclass(frozen=True)
class Refit(SelectThenLearn):
    name: str = "lasso_refit"
    selection: Selection = _SHARED["lasso_1se"]
    model: Learner = field(default_factory=Unpenalized)

    def coefficients(self, selected: Selected, own: np.ndarray) -> np.ndarray:
        return own

    def describe(self, target: Target, rows: int) -> Method:
        found = super().describe(target, rows)
        assert found.selection
        method = found.selection.label
        label = Message("Lasso + refit") if isinstance(self.selection, TunedLasso) else Message("Selection + refit")
        meaning = Message(
            "Ordinary regression, with no penalty, on the columns that the method “{method}” selects.", method=method
        )
        if self.selection == _SHARED["lasso_1se"]:
            statement = Message(
                "The refitted model was a regression with no penalty on the columns that the lasso kept at the "
                "strongest penalty within one standard error of the best."
            )
        else:
            statement = Message(
                "The refitted model was a regression with no penalty on the columns chosen by the method “{method}”.",
                method=method,
            )
        return replace(found, label=label, meaning=meaning, linear=True, statements=(statement, *found.statements))
