"""The selection methods by name, as `--select` and `--method` know them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from riata.errors import InputError
from riata.language import Message
from riata.selection.base import Selector
from riata.selection.filters.selector import FilterSelector
from riata.selection.forest import ForestSelector
from riata.selection.lasso import LassoSelector
from riata.selection.stability import StabilitySelector
from riata.selection.wrapper import WrapperSelector


@dataclass(frozen=True)
class Method:
    title: Message
    description: Message
    selector: type[Selector]
    settings: dict[str, Any] = field(default_factory=dict)


METHODS = {
    "lasso": Method(
        Message("Lasso"),
        Message("Keeps the columns with a non-zero coefficient, at the penalty that predicts best."),
        LassoSelector,
    ),
    "lasso_1se": Method(
        Message("Sparser lasso"),
        Message("The lasso at the strongest penalty that predicts within one standard error of the best."),
        LassoSelector,
        {"rule": "1se"},
    ),
    "elastic_net": Method(
        Message("Elastic net"),
        Message("Half lasso and half ridge. It tends to keep correlated columns together."),
        LassoSelector,
        {"l1_ratio": 0.5},
    ),
    "stability": Method(
        Message("Stability selection"),
        Message("Keeps the columns that the lasso picks again and again on random halves of the rows."),
        StabilitySelector,
    ),
    "forest": Method(
        Message("Boruta"),
        Message("Keeps every column that a random forest finds more useful than shuffled copies."),
        ForestSelector,
    ),
    "forward": Method(
        Message("Forward selection"),
        Message("Adds the column that most lowers the cross-validated error of a linear model, one at a time."),
        WrapperSelector,
    ),
    "backward": Method(
        Message("Backward elimination"),
        Message("Drops the column that a cross-validated linear model misses least, one at a time."),
        WrapperSelector,
        {"direction": "backward"},
    ),
    "recursive": Method(
        Message("Recursive elimination"),
        Message("Drops the weakest coefficients and refits. Cross-validation says when to stop."),
        WrapperSelector,
        {"direction": "recursive"},
    ),
    "filter": Method(
        Message("F test"),
        Message("Tests each column alone, and holds the false discovery rate to 5%."),
        FilterSelector,
    ),
    "correlation": Method(
        Message("Correlation filter"),
        Message("Ranks each column by its correlation with the target, and holds the false discovery rate to 5%."),
        FilterSelector,
        {"method": "correlation"},
    ),
    "mutual_info": Method(
        Message("Mutual information"),
        Message("Tests each column alone for a relation of any shape, and holds the false discovery rate to 5%."),
        FilterSelector,
        {"method": "mutual_info"},
    ),
    "auc": Method(
        Message("AUC filter"),
        Message("Tests each column alone by ranks, and holds the false discovery rate to 5%."),
        FilterSelector,
        {"method": "auc"},
    ),
    "mrmr": Method(
        Message("mRMR filter"),
        Message("Adds columns while they say more about the target than about those already kept."),
        FilterSelector,
        {"method": "mrmr"},
    ),
    "vif": Method(
        Message("VIF pruning"),
        Message("Drops the most collinear column until no VIF is above 10. It does not judge relevance."),
        FilterSelector,
        {"method": "vif"},
    ),
}
DEFAULT_METHODS = ("lasso", "elastic_net", "stability", "forest", "forward", "filter", "mrmr")
VOTE = "vote"  # of those
# Other names that people know the methods by.
ALIASES = {
    "boruta": "forest",
    "wrapper": "forward",
    "rfe": "recursive",
    "f": "filter",
    "f_test": "filter",
    "majority": VOTE,
}


def method_name(name: str, also: Sequence[str] = ()) -> str:
    """The key of `METHODS`, or the one of `also`, that `name` stands for."""
    key, known = name.strip().lower().replace("-", "_"), [*METHODS, *also]
    key = ALIASES.get(key, key)
    if key not in known:
        raise InputError(
            Message("There is no selection method {name}. Choose from: {known}.", name=repr(name), known=known)
        )
    return key


def selection_names(text: str) -> list[str]:
    """The parts of a selection such as `lasso_1se+forest`, any of which may be the vote."""
    return list(dict.fromkeys(method_name(part, [VOTE]) for part in text.split("+")))


def make_selector(name: str, **settings: Any) -> Selector:
    """The selector of a method, with those of `settings` (task, keep, cv, random_state, n_features) that it takes."""
    method = METHODS[method_name(name)]
    selector = method.selector(**method.settings)
    known = selector.get_params()
    return selector.set_params(**{key: value for key, value in settings.items() if key in known})
