"""The final linear models as an equation, a nomogram and penalty paths."""

from __future__ import annotations

import numpy as np

from riata.report.results import Axis, Equation, Nomogram, Term, Trace
from riata.study.learners.base import Fitted, Tuning
from riata.study.rows.table import TableRows
from riata.study.storage.predictors import Linear
from riata.targets.base import round_marks
from riata.terms.terms import MISSING_LEVEL, strongest

MOST_AXES = 20
MOST_LINES = 200


def make_equation(name: str, fit: Fitted, rows: TableRows, nomogram: Nomogram | None) -> Equation:
    model, standardized = fit.predictor, fit.standardized
    assert isinstance(model, Linear) and standardized is not None
    columns, names, categorical = rows.names[fit.sources], fit.encoder.get_feature_names_out(), fit.encoder.categorical_
    sizes, has_ratios = abs(standardized).max(axis=0), bool(rows.target.link().ratio_titles)
    with np.errstate(over="ignore"):
        ratios, ratios_per_sd = np.exp(model.coefficients[0]), np.exp(standardized[0])
    terms = [
        Term(
            name=names[index],
            column=columns[index],
            level=names[index][len(columns[index]) + 1 :] if categorical[index] else None,
            coefficients=model.coefficients[:, index],
            standardized=standardized[:, index],
            odds_ratio=float(ratios[index]) if has_ratios else None,
            odds_ratio_per_sd=float(ratios_per_sd[index]) if has_ratios else None,
        )
        for index in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ]
    limits = {fit.encoder.feature_names_in_[place]: limit for place, limit in fit.encoder.limits_.items()}
    return Equation(name, model.intercepts, terms, limits, nomogram, model.baseline)


def make_nomogram(name: str, fit: Fitted, rows: TableRows) -> Nomogram | None:
    """None for several outputs, or for too many columns to draw."""
    model = fit.predictor
    assert isinstance(model, Linear)
    drawn = (
        [column for column in fit.ranked if model.coefficients[:, fit.sources == column].any()]
        if len(fit.ranked) <= MOST_AXES
        else []
    )
    if rows.target.outputs > 1 or not drawn:
        return None
    rulers = []
    for column in drawn:
        slopes = model.coefficients[0, fit.sources == column]
        if levels := fit.encoder.levels_.get(int(fit.used[:column].sum())):
            labels, effects = [MISSING_LEVEL if level is None else str(level) for level in levels], np.r_[0, slopes]
        else:
            ticks = np.unique(rows.limited.iloc[:, column].dropna())
            ticks = ticks if len(ticks) <= 3 else round_marks(ticks[0], ticks[-1])
            labels, effects = [f"{tick:.10g}" for tick in ticks], slopes[0] * ticks
        rulers.append((rows.names[column], labels, effects))
    per_point = max(np.ptp(effects) for *_, effects in rulers) / 100
    axes = [Axis(name, labels, (effects - effects.min()) / per_point) for name, labels, effects in rulers]
    total = float(sum(axis.points.max() for axis in axes))
    lowest = model.intercepts[0] + sum(effects.min() for *_, effects in rulers)
    outcomes = [
        Axis("", [f"{mark:.10g}" for mark in marks], (scores - lowest) / per_point)
        for marks, scores in rows.target.nomogram_marks(lowest, lowest + total * per_point, model.baseline)
    ]
    return Nomogram(name, axes, total, outcomes)


def make_trace(tuning: Tuning) -> Trace:
    tuned, scale, terms = tuning
    by_output = tuned.path.standardized_coefs.reshape(len(tuned.alphas), -1, len(terms)) * scale
    coefficients = strongest(by_output, axis=1)
    order = np.lexsort((-abs(coefficients).max(axis=0), -abs(coefficients[tuned.index_min])))
    order = order[coefficients[:, order].any(axis=0)][:MOST_LINES]
    return Trace(
        alphas=tuned.alphas,
        names=terms[order].tolist(),
        coefficients=coefficients[:, order],
        nonzero=np.count_nonzero(coefficients, axis=1),
        mean_loss=tuned.mean_loss * scale**2,
        se_loss=tuned.se_loss * scale**2,
        alpha_min=float(tuned.alpha_min),
        alpha_1se=float(tuned.alpha_1se),
    )
