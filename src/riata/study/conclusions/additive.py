"""The final additive model as curves and a nomogram."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from riata.report.results import AdditiveFit, Curve
from riata.study.conclusions.equation import level_effects, make_nomogram
from riata.study.learners.base import Fitted
from riata.study.rows.table import TableRows
from riata.study.storage.predictors import Additive
from riata.study.validation import Validation

POINTS = 30  # evenly spaced, and as many quantiles


def describe_additive(validation: Validation[TableRows]) -> AdditiveFit | None:
    for name in validation.names:
        if isinstance(model := (fit := validation.fits[name]).predictor, Additive):
            curves = list(_curves(fit, model, validation.rows))
            return AdditiveFit(name, curves, make_nomogram(name, fit, validation.rows), fit.same_as in validation.names)
    return None


def _curves(fit: Fitted, model: Additive, rows: TableRows) -> Iterator[Curve]:
    """The strongest column first."""
    matrix, none = fit.encode(rows.X), np.zeros(0)
    for column in fit.ranked:
        terms = np.flatnonzero(fit.sources == column).tolist()
        mean = sum(model.contribution(term, matrix[:, term]).mean(axis=0) for term in terms)
        if rows.categorical[column]:
            levels, effects = level_effects(fit, model, column)
            yield Curve(rows.names[column], False, none, levels, effects - mean, none)
        elif len(known := rows.limited.iloc[:, column].dropna().to_numpy()):
            rug = np.unique(np.quantile(np.sort(known), np.linspace(0, 1, 100), method="nearest"))
            values = np.union1d(np.linspace(rug[0], rug[-1], POINTS), rug[:: 1 + len(rug) // POINTS])
            effects = model.contribution(terms[0], values) - mean
            yield Curve(rows.names[column], terms[0] in model.curves, values, [], effects, rug)
