"""Other tools' penalties on riata's scale."""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.families.base import FAMILIES
from riata.models.inputs import as_numbers, as_weights, check_choice, per_column

_TOOLS = ("glmnet", "glmnet_ridge", "lm.ridge", "textbook_lasso", "sklearn_logistic")


def convert_penalty(
    tool: str,
    penalty: float,
    y: Any,
    *,
    family: str = "gaussian",
    mix: float | None = None,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    fit_intercept: bool = True,
) -> dict[str, Any]:
    """The keyword arguments with which riata repeats another tool's fit to the target `y`.

    | tool | `penalty` is | give the result to |
    | --- | --- | --- |
    | "glmnet" | `lambda`, with its `alpha` as `mix` | `ElasticNet` or `LogisticNet` |
    | "glmnet_ridge" | `lambda` of a gaussian fit with `alpha = 0` | `Ridge` |
    | "lm.ridge" | `lambda` of `MASS::lm.ridge` | `Ridge` |
    | "textbook_lasso" | λ in RSS + λ ‖b‖₁ | `Lasso` |
    | "sklearn_logistic" | `C`, with its `l1_ratio` as `mix` | `LogisticNet` |

    If glmnet's gaussian fit had an offset, give `y - offset`.
    """
    check_choice(tool, "tool", _TOOLS)
    check_choice(family, "family", list(FAMILIES))
    if np.ndim(penalty) or not penalty > 0:
        raise InputError(f"The penalty must be one number above 0; got {penalty!r}.")
    weights = as_weights(sample_weight, len(y))
    total = float(weights.sum())
    mix = float(tool == "glmnet") if mix is None else mix  # each tool's own default
    if not 0 <= mix <= 1:
        raise InputError(f"mix must be between 0 and 1; got {mix!r}.")
    if tool == "lm.ridge":
        return {"alpha": penalty}
    if tool == "textbook_lasso":
        return {"alpha": penalty / (2 * total), "standardize": False}
    if tool == "sklearn_logistic":
        return {"alpha": 1 / (total * penalty), "l1_ratio": mix, "standardize": False}
    # glmnet standardises a gaussian y, which weakens the ridge part alone.
    deviation = _glmnet_scale(y, weights, fit_intercept) if family == "gaussian" else 1.0
    if tool == "glmnet_ridge":
        return {"alpha": total * penalty / deviation}
    alpha = penalty * mix + penalty * (1 - mix) / deviation
    converted: dict[str, Any] = {"alpha": alpha, "l1_ratio": penalty * mix / alpha}
    if penalty_factor is not None:
        factors = per_column(penalty_factor, "penalty_factor", 1.0, None, len(penalty_factor))
        converted["penalty_factor"] = factors / np.where(np.isinf(factors), 1, factors).mean()
    return converted


def _glmnet_scale(y: Any, weights: Floats, centered: bool) -> float:
    values = as_numbers(np.ravel(y), "y", len(weights))
    center = np.average(values, weights=weights) if centered else 0.0
    return float(np.sqrt(np.average((values - center) ** 2, weights=weights))) or 1.0
