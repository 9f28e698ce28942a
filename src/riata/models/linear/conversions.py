"""Other tools' penalties on riata's scale."""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.errors import InputError
from riata.linear.arrays import Floats
from riata.linear.families.registry import family_named
from riata.models.frames import check_row_order
from riata.models.inputs import as_numbers, as_weights, check_choice, per_column

# What each tool's fit may have had beyond the defaults.
_TOOLS = {
    "glmnet": {"numbers", "classes", "mix", "penalty_factor", "fit_intercept"},
    "glmnet_ridge": {"penalty_factor", "fit_intercept"},
    "lm.ridge": set(),
    "textbook_lasso": {"penalty_factor", "fit_intercept"},
    "sklearn_logistic": {"classes", "mix", "fit_intercept"},
}


def convert_penalty(
    tool: str,
    penalty: float,
    y: Any,
    *,
    family: str = "gaussian",
    power: float | None = None,
    mix: float | None = None,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    fit_intercept: bool = True,
) -> dict[str, Any]:
    """The keyword arguments with which a riata estimator repeats another tool's fit.

    ================== ================================================ =============================
    `tool`             `penalty` is                                     Give the result to
    ================== ================================================ =============================
    "glmnet"           `lambda`, with its `alpha` as `mix`              `ElasticNet`, `LogisticNet`
                                                                        or `CoxNet`
    "glmnet_ridge"     `lambda` of a gaussian fit with `alpha = 0`      `Ridge`
    "lm.ridge"         `lambda` of `MASS::lm.ridge`                     `Ridge`
    "textbook_lasso"   λ in RSS + λ ‖b‖₁                                `Lasso`
    "sklearn_logistic" `C`, with its `l1_ratio` as `mix`                `LogisticNet`
    ================== ================================================ =============================

    Parameters
    ----------
    tool : str
        One of those above. An option that cannot be carried over from it is refused.
    penalty : float
        Above 0.
    y : array-like of shape (n_samples,)
        The target of that fit. If glmnet's gaussian fit had an offset, give `y - offset`.
    family : str, default="gaussian"
        Of glmnet's fit, by its name in `fit_path`.
    power : float, optional
        Of the Tweedie family.
    mix : float, optional
        From 0 for ridge to 1 for the lasso. By default the tool's own default.
    sample_weight : array-like of shape (n_samples,), optional
        The weights of that fit. Give them to `fit` too.
    penalty_factor : array-like of shape (n_features,), optional
        The factors of that fit. glmnet rescales them to a mean of 1, and so does this.
    fit_intercept : bool, default=True
        Whether that fit had an intercept.

    Returns
    -------
    dict
        `alpha`, and each other parameter that the estimator needs. `LogisticNet` finds its family from y.

    Examples
    --------
    >>> import riata
    >>> riata.convert_penalty("glmnet", 0.5, [0, 1, 3, 8], family="poisson", mix=0.25)
    {'alpha': 0.5, 'l1_ratio': 0.25, 'family': 'poisson'}
    >>> riata.convert_penalty("glmnet_ridge", 3, [0, 0, 4, 4])
    {'alpha': 6.0}
    """
    check_choice(tool, "tool", list(_TOOLS))
    loss = family_named(family, power=power)
    if np.ndim(penalty) or not penalty > 0:
        raise InputError(f"The penalty must be one number above 0; got {penalty!r}.")
    usual_mix = float(tool in ("glmnet", "textbook_lasso"))
    mix = usual_mix if mix is None else mix
    if not 0 <= mix <= 1:
        raise InputError(f"mix must be between 0 and 1; got {mix!r}.")
    unusual = {
        "classes" if loss.has_classes else "numbers": not loss.quadratic and f"family={family!r}",
        "mix": mix != usual_mix and f"mix={mix!r}",
        "penalty_factor": penalty_factor is not None and "a penalty_factor",
        "fit_intercept": not fit_intercept and "fit_intercept=False",
    }
    if refused := [text for option, text in unusual.items() if text and option not in _TOOLS[tool]]:
        raise InputError(f"A fit of {tool!r} with {refused[0]} cannot be converted. A fit of 'glmnet' can.")
    check_row_order(None, y=y, sample_weight=sample_weight)
    weights, from_glmnet = as_weights(sample_weight, len(y)), tool.startswith("glmnet")
    # glmnet standardises a gaussian y, which weakens the ridge part alone.
    deviation = _glmnet_scale(y, weights, fit_intercept) if from_glmnet and loss.quadratic else 1.0
    converted = _converted(tool, penalty, mix, float(weights.sum()), deviation)
    if not (loss.quadratic or loss.has_classes or loss.has_events):
        converted |= {"family": loss.name} | ({} if power is None else {"power": power})
    if not fit_intercept and loss.has_intercept:
        converted["fit_intercept"] = False
    if penalty_factor is not None:
        converted["penalty_factor"] = _glmnet_factors(penalty_factor) if from_glmnet else penalty_factor
    return converted


def _converted(tool: str, penalty: float, mix: float, weight: float, deviation: float) -> dict[str, Any]:
    if tool == "lm.ridge":
        return {"alpha": penalty}
    if tool == "textbook_lasso":
        return {"alpha": penalty / (2 * weight), "standardize": False}
    if tool == "sklearn_logistic":
        return {"alpha": 1 / (weight * penalty), "l1_ratio": mix, "standardize": False}
    if tool == "glmnet_ridge":
        return {"alpha": weight * penalty / deviation}
    alpha = penalty * mix + penalty * (1 - mix) / deviation
    return {"alpha": alpha, "l1_ratio": penalty * mix / alpha}


def _glmnet_factors(penalty_factor: Any) -> Floats:
    if isinstance(penalty_factor, dict):
        raise InputError("glmnet rescales its factors by their mean, so give a penalty_factor for every column.")
    factors = per_column(penalty_factor, "penalty_factor", 1.0, None, np.size(penalty_factor))
    return factors / np.where(np.isinf(factors), 1, factors).mean()


def _glmnet_scale(y: Any, weights: Floats, centered: bool) -> float:
    values = as_numbers(np.ravel(y), "y", len(weights))
    center = np.average(values, weights=weights) if centered else 0.0
    return float(np.sqrt(np.average((values - center) ** 2, weights=weights))) or 1.0
