"""The columns as they are, overall and by class."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from riata.evaluation.table_one import TableOne, table_one
from riata.report.results import Column, Data, Finding, Summary
from riata.report.units import Units
from riata.study.rows.table import TableRows

SHOWN = 30
# A first table with more is not printed. Of more columns, it has only as many as are SHOWN.
MOST_CHARACTERISTICS, MOST_GROUPS = 80, 6


def describe(rows: TableRows, findings: list[Finding]) -> Data:
    data, target, codes, categorical = rows.sample, rows.target, rows.codes, rows.categorical
    numeric = np.flatnonzero(~categorical)
    numbers, y = codes[:, numeric], rows.y
    parts = [np.ones(len(y), bool), *(y == index for index in range(len(target.classes)))]
    summaries = np.stack([_summaries(numbers[part]) for part in parts], axis=1).tolist()
    strengths = target.association(numbers, y)
    names, missing, nothing = rows.names, np.isnan(codes).sum(axis=0).tolist(), np.zeros((0, len(parts)), int)

    columns = {}
    for index, strength, own in zip(numeric, strengths.tolist(), summaries, strict=True):
        columns[index] = Column(names[index], False, missing[index], strength, [Summary(*s) for s in own], [], nothing)
    for index in np.flatnonzero(categorical):
        values = rows.X.iloc[:, index].array.remove_unused_categories()
        counts = [np.bincount(values.codes[part & ~values.isna()], minlength=len(values.categories)) for part in parts]
        strength = float(np.sqrt(target.explained_by_levels(np.unique(values.codes, return_inverse=True)[1], y)))
        levels = [str(level) for level in values.categories]
        columns[index] = Column(names[index], True, missing[index], strength, [], levels, np.transpose(counts))

    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    varying, two_valued = np.flatnonzero(high > low), (high > low) & ~((numbers > low) & (numbers < high)).any(axis=0)
    pairs = {names[numeric[index]]: (low[index], high[index]) for index in np.flatnonzero(two_valued)}
    shown = np.sort(varying[np.argsort(-abs(strengths[varying]), kind="stable")[:SHOWN]])
    frame = pd.DataFrame(numbers[:, shown])
    standardized = (frame - frame.mean()) / frame.std(ddof=0)
    described = [columns[index] for index in sorted(columns)]
    return Data(
        source=data.table.source or "",
        target=data.target.name,
        kind=target,
        classes=list(target.classes),
        class_counts=[int(part.sum()) for part in parts[1:]],
        y=rows.observed.y,
        lines=data.lines,
        columns=described,
        notes=data.notes,
        findings=findings,
        shown=names[numeric[shown]].tolist(),
        standardized=standardized.to_numpy(),
        correlation=standardized.corr().to_numpy(),
        units=replace(Units.of(data.schema.columns), pairs=pairs),
        table_one=_table_one(rows, described),
    )


def _table_one(rows: TableRows, columns: list[Column]) -> TableOne:
    order = np.argsort([-abs(np.nan_to_num(column.association)) for column in columns], kind="stable")
    shown = np.sort(order[:SHOWN] if len(columns) > MOST_CHARACTERISTICS else order)
    groups, names = rows.target.outcome_groups(rows.y)
    structure = rows.structure
    independent = not (structure.group or structure.time or structure.weight)
    return table_one(
        rows.X.iloc[:, shown], groups, names if len(names) <= MOST_GROUPS else [], independent, len(columns)
    )


def _summaries(numbers: np.ndarray) -> np.ndarray:
    """Columns × the fields of `Summary`. NumPy's nanquantile would take a Python call for each column."""
    frame = pd.DataFrame(numbers)
    ordered, last = np.sort(numbers, axis=0), np.maximum(frame.count().to_numpy() - 1, 0)
    places = np.outer([0.5, 0.25, 0.75], last)
    below, above = (np.take_along_axis(ordered, end(places).astype(int), axis=0) for end in (np.floor, np.ceil))
    return np.column_stack([frame.mean(), frame.std(), *(below + (above - below) * (places % 1))])
