"""A Cox model with no penalty on a model's strongest columns, to check that its hazard ratios hold over time."""

from __future__ import annotations

import numpy as np
import pandas as pd

from riata.evaluation.survival.hazards import check_hazards
from riata.evaluation.survival.metrics import outcome_of
from riata.inference.fitting import dependencies, with_intercept
from riata.models.errors import SeparationError
from riata.report.results import Hazards, Refit
from riata.study.rows.table import TableRows
from riata.study.validation import Validation
from riata.targets import Target
from riata.terms.encoding import Encoding

MOST_TERMS = 40
EVENTS_PER_TERM = 5


def check_proportional(validation: Validation[TableRows], name: str) -> Refit | None:
    """On all columns if the events can bear that, or else on those of the model `name`."""
    rows, external, target = validation.rows, validation.plan.external, validation.rows.target
    if not target.layout.checks_hazards:
        return None
    events = int(target.events(rows.y).sum())
    columns = affordable_columns(rows.X, np.arange(len(rows.names)), events)
    if len(columns) < len(rows.names):
        columns = affordable_columns(rows.X, validation.fits[name].ranked, events)
    if not len(columns):
        return None
    X, tested = rows.X.iloc[:, columns], None
    encoder = Encoding("dummies", sort=False, limit=[name for name in rows.wild if name in X]).fit(X)
    if external and len(own := external.rows):
        test = external.data.X.iloc[own, columns]
        tested = find_hazards(target, encoder, test, external.data.y[own], external.weights[own])
    fitted = find_hazards(target, encoder, X, rows.y, rows.weights)
    return Refit(name, X.columns.tolist(), fitted, tested)


def affordable_columns(X: pd.DataFrame, ranked: np.ndarray, events: int) -> np.ndarray:
    """As many of the `ranked` columns as the events can bear, in the table's order."""
    room, chosen = min(MOST_TERMS, max(1, events // EVENTS_PER_TERM)), []
    for column in ranked[: 10 * MOST_TERMS].tolist():
        values = X.iloc[:, column]
        if (terms := 1 if values.dtype == np.float64 else values.nunique(dropna=False) - 1) <= room:
            chosen.append(column)
            room -= terms
    return np.sort(np.array(chosen, int))


def find_hazards(
    target: Target, encoder: Encoding, X: pd.DataFrame, y: np.ndarray, weights: np.ndarray
) -> Hazards | None:
    """`encoder` gives the dummies of X. None if no term has an estimate."""
    matrix, names = np.asarray(encoder.transform(X)), encoder.get_feature_names_out()
    kept = _estimable(matrix, target.events(y))
    if not kept.any():
        return None
    try:
        slopes = target.unpenalized().fit(matrix[:, kept], y, sample_weight=weights).coef_
        check = check_hazards(matrix[:, kept], outcome_of(y), slopes, encoder.sources_[kept], weights)
    except (SeparationError, np.linalg.LinAlgError):
        return None
    columns = encoder.feature_names_in_[encoder.sources_]
    return Hazards(columns[kept].tolist(), check, names[~kept].tolist())


def _estimable(matrix: np.ndarray, events: np.ndarray) -> np.ndarray:
    """The terms that earlier ones do not determine among the events. A level with no event is not among them."""
    at_events = matrix[events]
    kept = (at_events != at_events[:1]).any(axis=0)
    if kept.any():
        Z = with_intercept((at_events[:, kept] - at_events[:, kept].mean(axis=0)) / at_events[:, kept].std(axis=0))
        kept[np.flatnonzero(kept)[list(dependencies(Z.T @ Z))]] = False
    return np.asarray(kept)
