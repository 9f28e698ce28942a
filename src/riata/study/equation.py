"""The final linear models as an equation, a nomogram and penalty paths."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from riata.models.linear.results import CVPath
from riata.report.results import Axis, Equation, Nomogram, Term, Trace
from riata.study.fitting import Fit, Training, strongest
from riata.study.predictors import Linear
from riata.terms.encoding import MISSING_LEVEL

MOST_AXES = 20
MOST_LINES = 200
PROBABILITIES = np.array([0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.99])


def make_equation(name: str, fit: Fit, training: Training) -> Equation:
    assert isinstance(fit.predictor, Linear)
    model, columns = fit.predictor, training.problem.names[fit.encoder.sources_[fit.terms]]
    names, categorical = fit.encoder.get_feature_names_out()[fit.terms], fit.encoder.categorical_[fit.terms]
    standardized = model.coefficients * training.scales[fit.terms]
    sizes, binary = abs(standardized).max(axis=0), model.family == "binomial"
    with np.errstate(over="ignore"):
        ratios, ratios_per_sd = np.exp(model.coefficients[0]), np.exp(standardized[0])
    terms = [
        Term(
            name=names[index],
            column=columns[index],
            level=names[index][len(columns[index]) + 1 :] if categorical[index] else None,
            coefficients=model.coefficients[:, index],
            standardized=standardized[:, index],
            odds_ratio=float(ratios[index]) if binary else None,
            odds_ratio_per_sd=float(ratios_per_sd[index]) if binary else None,
        )
        for index in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ]
    drawable = model.family != "multinomial" and 0 < len({term.column for term in terms}) <= MOST_AXES
    return Equation(name, model.intercepts, terms, _nomogram(model, fit, training) if drawable else None)


def _nomogram(model: Linear, fit: Fit, training: Training) -> Nomogram:
    sources, rulers = fit.encoder.sources_[fit.terms], []
    for column in fit.ranked[fit.coefficients[fit.ranked] != 0]:
        slopes = model.coefficients[0, sources == column]
        if column in fit.encoder.levels_:
            labels = [MISSING_LEVEL if level is None else str(level) for level in fit.encoder.levels_[column]]
            effects = np.r_[0, slopes]
        else:
            values = training.X.iloc[:, column]
            ticks = np.unique(values.dropna())
            ticks = ticks if len(ticks) <= 3 else _ticks(ticks[0], ticks[-1])
            labels, effects = [f"{tick:.10g}" for tick in ticks], slopes[0] * ticks
        rulers.append((training.problem.names[column], labels, effects))
    per_point = max(np.ptp(effects) for *_, effects in rulers) / 100
    axes = [Axis(name, labels, (effects - effects.min()) / per_point) for name, labels, effects in rulers]
    total = float(sum(axis.points.max() for axis in axes))
    lowest = model.intercepts[0] + sum(effects.min() for *_, effects in rulers)
    low, high = lowest, lowest + total * per_point
    if model.family == "binomial":
        outcomes = PROBABILITIES[(logit(PROBABILITIES) >= low) & (logit(PROBABILITIES) <= high)]
        outcomes = outcomes if len(outcomes) >= 3 else _inside(expit(low), expit(high))
        outcomes = outcomes[(outcomes > 0) & (outcomes < 1)]
        scores = logit(outcomes)
    else:
        outcomes = scores = _inside(low, high)
    labels = [f"{outcome:.10g}" for outcome in outcomes]
    return Nomogram(axes, total, Axis("", labels, (scores - lowest) / per_point))


def _ticks(low: float, high: float) -> np.ndarray:
    """A few round numbers that span low to high."""
    if not high > low:
        return np.array([low])
    steps = 10 ** np.floor(np.log10((high - low) / 8)) * np.array([1, 2, 5, 10])
    step = steps[np.argmax(steps >= (high - low) / 8)]
    return step * np.arange(np.floor(low / step), np.ceil(high / step) + 1) + 0.0


def _inside(low: float, high: float) -> np.ndarray:
    ticks = _ticks(low, high)
    return ticks[(ticks >= low) & (ticks <= high)]


def make_trace(tuned: CVPath, scale: float, training: Training) -> Trace:
    """`scale` is what y was divided by for tuning."""
    coefficients = tuned.path.standardized_coefs * scale
    coefficients = strongest(coefficients, axis=1) if coefficients.ndim == 3 else coefficients
    order = np.lexsort((-abs(coefficients).max(axis=0), -abs(coefficients[tuned.index_min])))
    order = order[coefficients[:, order].any(axis=0)][:MOST_LINES]
    return Trace(
        alphas=tuned.alphas,
        names=training.dummies.get_feature_names_out()[order].tolist(),
        coefficients=coefficients[:, order],
        nonzero=np.count_nonzero(coefficients, axis=1),
        mean_loss=tuned.mean_loss * scale**2,
        se_loss=tuned.se_loss * scale**2,
        alpha_min=float(tuned.alpha_min),
        alpha_1se=float(tuned.alpha_1se),
    )
