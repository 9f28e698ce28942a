"""The final linear models as an equation, a nomogram and penalty paths."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from riata.report.results import Axis, Equation, Nomogram, Term, Trace
from riata.study.learners.base import Fitted, Tuning
from riata.study.rows.table import TableRows
from riata.study.storage.predictors import Linear
from riata.targets.base import marks_inside, round_marks
from riata.terms.terms import MISSING_LEVEL, strongest

MOST_AXES = 20
MOST_LINES = 200
LEAST_TURN = 2  # points; less cannot be read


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
    if rows.target.outputs > 1 or len(fit.ranked) > MOST_AXES:
        return None
    rulers = [(rows.names[column], *_ruler(fit, model, rows, column)) for column in fit.ranked]
    if not (rulers := [ruler for ruler in rulers if np.ptp(ruler[2])]):
        return None
    per_point = max(np.ptp(effects) for *_, effects in rulers) / 100
    axes = [Axis(name, labels, (effects - effects.min()) / per_point) for name, labels, effects in rulers]
    total = float(sum(axis.points.max() for axis in axes))
    numeric = set(rows.names[~rows.categorical])
    axes = [part for axis in axes for part in (_stretches(axis) if axis.name in numeric else [axis])]
    lowest = model.intercepts[0] + sum(effects.min() for *_, effects in rulers)
    outcomes = [
        Axis("", [f"{mark:.10g}" for mark in marks], (scores - lowest) / per_point)
        for marks, scores in rows.target.nomogram_marks(lowest, lowest + total * per_point, model.baseline)
    ]
    return Nomogram(name, axes, total, outcomes)


def level_effects(fit: Fitted, model: Linear, column: int) -> tuple[list[str], np.ndarray]:
    """A category's levels, and what each adds to the scores: levels × outputs."""
    levels, slopes = fit.encoder.levels_[int(fit.used[:column].sum())], model.coefficients[:, fit.sources == column]
    return [MISSING_LEVEL if level is None else str(level) for level in levels], np.pad(slopes.T, ((1, 0), (0, 0)))


def _ruler(fit: Fitted, model: Linear, rows: TableRows, column: int) -> tuple[list[str], np.ndarray]:
    """Labels, and what each adds to the score."""
    if rows.categorical[column]:
        levels, effects = level_effects(fit, model, column)
        return levels, effects[:, 0]
    term, values = int(np.argmax(fit.sources == column)), rows.limited.iloc[:, column].dropna().to_numpy()
    ticks = np.unique(values) if len(values) else np.zeros(1)
    if len(ticks) > 3:
        ticks = _curved_marks(values) if term in model.curves else round_marks(ticks[0], ticks[-1])
    return [f"{tick:.10g}" for tick in ticks], model.contribution(term, ticks)[:, 0]


def _curved_marks(values: np.ndarray) -> np.ndarray:
    """A curve cannot be read between far marks, so they are finer where the rows lie, and stop where those do."""
    low, *inner, high = np.quantile(values, [0, 0.02, 0.5, 0.98, 1])
    ends = np.round([low, high], 2 - int(np.floor(np.log10(high - low))))
    marks = np.concatenate([marks_inside(low, high), marks_inside(*inner[:2]), marks_inside(*inner[1:]), ends])
    marks = np.unique([float(f"{mark:.10g}") for mark in marks])
    return marks if (values % 1).any() else marks[marks % 1 == 0]


def _stretches(axis: Axis) -> list[Axis]:
    """A ruler for each run of marks along which the points keep rising, or keep falling."""
    points, ends, furthest = axis.points, [0], 0
    for mark, point in enumerate(points):
        run, step = points[furthest] - points[ends[-1]], point - points[furthest]
        if abs(run) >= LEAST_TURN and -np.sign(run) * step >= LEAST_TURN:
            ends.append(furthest)
        if abs(point - points[ends[-1]]) >= abs(points[furthest] - points[ends[-1]]):
            furthest = mark
    return [Axis(axis.name, axis.labels[a : b + 1], points[a : b + 1]) for a, b in pairwise([*ends, len(points) - 1])]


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
