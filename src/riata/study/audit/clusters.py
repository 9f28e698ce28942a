"""Finding a column that may name subjects, though its name does not say so."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riata.study.rows.columns import group_numbers
from riata.study.rows.table import TableRows
from riata.tables import Role

FEWEST_SUBJECTS = 5
# The share of a typical column's variation that must lie between the subjects.
ALIKE = 0.35
MOST_COLUMNS = 50
MOST_ROWS = 20_000


@dataclass(frozen=True)
class Cluster:
    name: str
    labels: np.ndarray  # a number for each row
    is_measurement: bool  # whether its values are quantities, and not codes
    fixes_target: bool
    precedence: tuple[bool, bool, float]  # codes, then whole numbers, then by likeness


def find_cluster(rows: TableRows) -> Cluster | None:
    """The column within whose values the other predictors, or the target, hardly change. A code goes first."""
    if not (candidates := _repeating(rows)):
        return None
    # Copies of a row are alike whatever they are grouped by, and in a sorted file neighbours would be too.
    distinct = np.flatnonzero(~rows.X.iloc[:MOST_ROWS, :MOST_COLUMNS].duplicated())
    distinct = np.random.default_rng(0).permutation(distinct)
    ranks = pd.DataFrame(rows.codes[distinct, :MOST_COLUMNS], columns=rows.names[:MOST_COLUMNS]).rank()
    found = []
    for name, column in candidates.items():
        if column.iloc[distinct].count() < 1.5 * column.iloc[distinct].nunique() and name in rows.names:
            continue  # only copies repeat it
        labels, others = group_numbers(column), ranks.drop(columns=name, errors="ignore")
        if (np.bincount(labels) ** 2.0).sum() * (FEWEST_SUBJECTS - 0.5) > len(labels) ** 2:
            continue  # the effective number of groups is too small, as where a measurement has a ceiling
        values = column.to_numpy() if column.dtype == np.float64 else None
        is_measurement = values is not None and _is_measurement(values[distinct], others)
        order = labels if values is None else values
        likeness = _likeness(order[distinct], others, ordered=values is not None)
        fixes_target = not is_measurement and _fixes_target(order[distinct], rows.y[distinct], values is not None)
        if likeness or fixes_target:
            precedence = not is_measurement, not np.any(order % 1 > 0), likeness + fixes_target
            found.append(Cluster(name, labels, is_measurement, fixes_target, precedence))
    return max(found, key=lambda cluster: cluster.precedence, default=None)


def _repeating(rows: TableRows) -> dict[str, pd.Series]:
    """Labels and numbers with several rows to a value. Dates, durations and free text are never among them."""
    data, codes = rows.sample, np.sort(rows.codes[:MOST_ROWS], axis=0)
    values = (np.diff(codes, axis=0) > 0).sum(axis=0) + 1
    repeat = (values >= FEWEST_SUBJECTS) & (np.count_nonzero(~np.isnan(codes), axis=0) >= 1.5 * values)
    whole = ~(codes[:, repeat] % 1 > 0).any(axis=0)
    names = rows.names[repeat][np.argsort(~whole, kind="stable")]
    names = [name for name in names if data.table.roles[name] in (Role.NUMBER, Role.CATEGORY)][:MOST_COLUMNS]
    repeated = {name: data.column(name) for name in data.table.subject_ids() if name in data.left_out}
    return repeated | {name: rows.X[name] for name in names}


def _likeness(labels: np.ndarray, ranks: pd.DataFrame, ordered: bool) -> float:
    """The median share of the other columns' variation that lies between the labels, or 0 if that is little.

    What two neighbouring numbers share does not count: there the rest merely follows a measurement.
    """
    known = ~np.isnan(labels)
    order = np.argsort(labels[known], kind="stable")
    same, ranks = np.diff(labels[known][order]) == 0, ranks[known].iloc[order]
    if ranks.shape[1] < 2 or not same.any():
        return 0.0
    steps = ranks.diff().iloc[1:] ** 2
    apart = steps[~same].mean() if ordered else 2 * ranks.var()
    shares = 1 - steps[same].mean() / apart[apart > 0]
    # Two facts about each subject, such as age and height, tell subjects apart however much the rest varies.
    facts = (shares > 0.99) & (2 * ranks.nunique() > max((~same).sum(), 2 * FEWEST_SUBJECTS - 1))
    chance = min(0.8, 2.2 / np.sqrt(min(same.sum(), (~same).sum() if ordered else np.inf) * min(ranks.shape[1], 4)))
    return float(shares.median()) if shares.median() > max(ALIKE, chance) else ALIKE * (facts.sum() >= 2)


def _is_measurement(values: np.ndarray, ranks: pd.DataFrame) -> bool:
    """Codes are whole numbers that count up without gaps, or whose order says nothing of any other column."""
    known = ~np.isnan(values)
    distinct = np.unique(values[known])
    if (distinct % 1).any():
        return True
    if np.ptp(distinct) + 1 <= 1.25 * len(distinct):
        return False
    means = ranks[known].groupby(values[known]).mean()
    means, random = ((means - means.mean()) / means.std()).fillna(0).to_numpy(), np.random.default_rng(0)
    orders = np.array([np.arange(len(means)), *(random.permutation(len(means)) for _ in range(400))])
    trends = (((orders - orders.mean()) @ means) ** 2).sum(axis=1)
    return bool(np.mean(trends[1:] >= trends[0]) < 0.025)


def _fixes_target(labels: np.ndarray, y: np.ndarray, ordered: bool) -> bool:
    """Whether each of many labels has one outcome, beyond chance, and not merely because of cut-offs on a scale."""
    outcomes = np.unique(y, axis=0, return_inverse=True)[1].ravel()
    groups = pd.Series(outcomes).groupby(labels)
    if groups.ngroups < 2 * FEWEST_SUBJECTS or groups.nunique().max() > 1:
        return False
    shares = np.bincount(outcomes) / len(y)
    by_chance = sum(np.log(np.sum(shares**size)) for size in groups.size().clip(upper=20))
    turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0]))) if (steps := np.diff(groups.first())).any() else 0
    return bool(by_chance < -14 and (not ordered or turns > 3))
