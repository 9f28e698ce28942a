"""A final model as plain data, with what a form needs to know of its columns."""

from __future__ import annotations

import numpy as np
import pandas as pd

from riata.report.plain_model import Input, PlainModel
from riata.report.results import Equation
from riata.study.storage.output import plain
from riata.study.storage.predictors import Additive, Linear
from riata.study.validation import Validation
from riata.tables.values.columns import Column
from riata.targets.base import round_marks

# A form of more columns is of no use, and nor is an equation.
MOST_INPUTS, MOST_TERMS = 150, 2000
MOST_CELLS = 5_000_000  # of the contributions that are averaged


def plain_models(validation: Validation, best: str, equation: Equation | None) -> dict[str, PlainModel]:
    """Of the best model, the equation's, and any that has curves in place of an equation."""
    others = [name for name in validation.names if isinstance(validation.fits[name].predictor, Additive)]
    names = dict.fromkeys([best, *([equation.model] if equation else []), *others])
    return {name: model for name in names if (model := plain_model(validation, name))}


def plain_model(validation: Validation, name: str) -> PlainModel | None:
    """None for a forest, and for a model that reads too many columns."""
    fit = validation.fits[name]
    predictor, encoder = fit.predictor, fit.encoder
    if not isinstance(predictor, Linear) or len(encoder.inputs) > MOST_INPUTS or len(encoder.sources_) > MOST_TERMS:
        return None
    model = validation.model(name)
    sample, columns = validation.rows.sample, {column.name: column for column in model.schema.columns}
    X, ranked = sample.X[list(encoder.inputs)], validation.rows.names[fit.ranked]
    ordered = dict.fromkeys([*(name for name in columns if name not in sample.X), *ranked, *columns])
    inputs = [_input(columns[own], X[own] if own in X else sample.column(own)) for own in ordered if own in columns]
    description, arrays = predictor.describe()
    averaged = X.iloc[:: 1 + len(X) * predictor.coefficients.size // MOST_CELLS]
    blank = encoder.transform(X.iloc[:0].reindex([0]))[0]
    return PlainModel(
        name=name,
        target=model.target,
        inputs=inputs,
        encoder=plain(encoder.to_dict()),
        predictor=plain(description | {key: arrays[key] for key in ("intercepts", "coefficients")}),
        baseline=predictor.baseline,
        centres=predictor.contributions(encoder.transform(averaged)).mean(axis=0).tolist(),
        fills=dict(zip(encoder.get_feature_names_out().tolist(), blank.tolist(), strict=True)),
    )


def _input(column: Column, values: pd.Series) -> Input:
    """Its range is rounded outwards, since the extremes are single rows' own."""
    if column.kind == "category":
        commonest = values.value_counts(dropna=False).idxmax()
        return Input(column.name, list(column.levels), None if pd.isna(commonest) else str(commonest), 0, 0, ())
    if (known := values.dropna()).empty:
        return Input(column.name, None, None, 0, 0, column.missing)
    ends = np.array([known.min(), known.max()])
    if column.kind == "date":
        years = ends.astype("datetime64[D]").astype("datetime64[Y]") + np.arange(2)
        low, high = years.astype("datetime64[D]").astype(float) - [0, 1]
    else:
        low, high = round_marks(*ends)[[0, -1]]
    middle = float(known.quantile(0.5, interpolation="lower"))
    middle = round(middle, 2 - int(np.floor(np.log10(high - low)))) if high > low and middle % 1 else middle
    return Input(column.name, None, middle, float(low), float(high), column.missing)
