"""Finding the column that names subjects when the user has not: splitting a subject's rows flatters every score."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from riata.study.problem import Jobs
from riata.tables import Dataset, Role
from riata.terms.encoding import Encoding

FEWEST_NAMED, FEWEST_UNNAMED = 5, 10
# Rows to a value. Larger groups are as likely to be sites or kinds as subjects, and only earn a caution.
SURELY_SUBJECTS, PERHAPS_SUBJECTS = 20, 100
# The share of a typical column's variation that must lie between the subjects.
ALIKE = 0.35
MOST_COLUMNS = 50


def with_subjects(data: Dataset, jobs: Jobs, declared: Collection[str] = ()) -> tuple[Dataset, Jobs]:
    """Group by a subject id unasked, unless time orders the rows or the user `declared` the column a predictor."""
    if jobs.group:
        return data, jobs
    if ids := _repeated_ids(data):
        return data, replace(jobs, suspects=tuple(ids)) if jobs.time else replace(jobs, group=ids[0], guessed="name")
    rows_each = _lookalikes(data)
    name = next(iter(rows_each), None)
    if name is None or jobs.time or rows_each[name] > SURELY_SUBJECTS or name in (*declared, *data.keep):
        return data, replace(jobs, suspects=tuple(rows_each))
    # Numbers in no order may be a fact about each subject, such as age, and so remain a predictor.
    measured = data.X[name].dtype == np.float64 and not data.X[name].is_monotonic_increasing
    if not measured and len(data.features) > 1:
        schema = replace(data.schema, columns=tuple(column for column in data.schema.columns if column.name != name))
        data = replace(data, X=data.X.drop(columns=name), schema=schema, left_out=data.left_out | {name: Role.ID})
    return data, replace(jobs, group=name, guessed="values")


def _repeated_ids(data: Dataset) -> list[str]:
    """Ids that name subjects rather than rows, the one with fewest subjects first."""
    ids = {name: data.column(name) for name, role in data.left_out.items() if role == Role.ID}
    repeated = [name for name, labels in ids.items() if FEWEST_NAMED <= labels.nunique() < labels.count()]
    return sorted(repeated, key=lambda name: ids[name].nunique())


def _lookalikes(data: Dataset) -> dict[str, float]:
    """Columns within whose values the others, or the class, hardly change: likeliest first, with rows to a value."""
    encoder = Encoding("codes")
    # Copies of a row are alike whatever they are grouped by, and are kept together anyway.
    rows = np.flatnonzero(~data.X.iloc[:, :MOST_COLUMNS].duplicated())
    # In a sorted file, neighbouring rows would be alike too.
    rows = np.random.default_rng(0).permutation(rows)
    codes, y = encoder.fit_transform(data.X)[rows], data.y[rows]
    whole = np.flatnonzero(~(codes % 1 > 0).any(axis=0))
    distinct = (np.diff(np.sort(codes[:, whole], axis=0), axis=0) > 0).sum(axis=0) + 1
    rows_each = (~np.isnan(codes[:, whole])).sum(axis=0) / distinct
    plausible = (distinct >= FEWEST_UNNAMED) & (rows_each >= 1.5) & (rows_each <= PERHAPS_SUBJECTS)
    numeric = np.flatnonzero(~encoder.categorical_)[:MOST_COLUMNS]
    found = []
    for index, size in zip(whole[plausible][:MOST_COLUMNS], rows_each[plausible], strict=False):
        labels, ordered = codes[:, index], not encoder.categorical_[index]
        likeness = _likeness(labels, codes[:, numeric[numeric != index]], ordered)
        if data.target.classes and _fixes_class(labels, y, ordered):
            likeness += 1
        if likeness:
            found.append((likeness, data.features[index], float(size)))
    return {name: size for _, name, size in sorted(found, reverse=True)}


def _likeness(labels: np.ndarray, others: np.ndarray, ordered: bool) -> float:
    """The median share of the other columns' variation that lies between the labels, or 0 if that is little.

    What two neighbouring numbers share does not count: there the number is a measurement, and the rest follows it.
    """
    if others.shape[1] < 2:
        return 0.0
    known = ~np.isnan(labels)
    order = np.argsort(labels[known], kind="stable")
    same = np.diff(labels[known][order]) == 0
    ranks = pd.DataFrame(others[known][order]).rank()
    steps = ranks.diff().iloc[1:] ** 2
    apart = steps[~same].mean() if ordered else 2 * ranks.var()
    share = (1 - steps[same].mean() / apart[apart > 0]).median()
    chance = min(0.8, 3 / np.sqrt(min(same.sum(), (~same).sum()) * min(others.shape[1], 4)))
    return float(share) if share > max(ALIKE, chance) else 0.0


def _fixes_class(labels: np.ndarray, y: np.ndarray, ordered: bool) -> bool:
    """Whether each label has one class, beyond chance, and not merely because the class follows from cut-offs."""
    groups = pd.Series(y).groupby(labels)
    shares = np.bincount(y) / len(y)
    by_chance = sum(np.log(np.sum(shares**size)) for size in groups.size().clip(upper=100))
    changes = np.count_nonzero(np.diff(groups.first()))
    return bool(groups.nunique().max() == 1 and by_chance < -14 and (not ordered or changes > 2 * len(shares)))
