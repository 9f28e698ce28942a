"""The best model's Shapley values, on few enough rows that no table or forest makes them slow."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from riata.explanations.attribution import Scale
from riata.report.explained import Explained
from riata.study.explaining import attribute, cells, rows_at_once
from riata.study.rows.table import TableRows
from riata.study.validation import Validation

FEWEST_ROWS, MOST_ROWS = 64, 384
SHOWN = 12


def explain_best(validation: Validation[TableRows], best: str, key_columns: Sequence[str]) -> Explained | None:
    """None if the model uses no column."""
    table, model = validation.rows, validation.model(best)
    count = np.clip(2 * rows_at_once(model), FEWEST_ROWS, MOST_ROWS)
    rows = np.random.default_rng(validation.seed).permutation(len(table.y))[:count]
    frame = table.X.iloc[rows]
    found, own = attribute(model, frame), slice(-table.target.outputs, None)
    values = found.values[:, :, own]
    if not values.any():
        return None
    means = np.average(abs(values), axis=0, weights=table.weights[rows])
    order = np.argsort(-means.sum(axis=1), kind="stable")[: np.count_nonzero(means.any(axis=1))]
    names = pd.Index(model.features)[order]
    shown = order[(np.arange(len(order)) < SHOWN) | names.isin(key_columns)]
    return Explained(
        model=best,
        scale=found.scale,
        outputs=model.classes[own],
        base_values=found.base[own],
        mean_absolute=pd.DataFrame(means[order], names),
        cells=cells(model, frame).iloc[:, shown],
        values=values[:, shown],
        exposure=next((column.name for column in table.target.inputs), None),
        rescaled=found.scale is Scale.PROBABILITY and validation.fits[best].settings.get("calibration", 1) != 1,
    )
