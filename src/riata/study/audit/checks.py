"""Checks of the table that need no model: what could make the scores too good, or too shaky."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riata.language import Message
from riata.report.results import Finding
from riata.study.rows.base import Rows
from riata.study.rows.columns import counts_cases
from riata.study.rows.stream import first_rows
from riata.study.rows.table import TableRows
from riata.tables.names import some
from riata.targets import Target
from riata.terms.curvature import centered_ranks

RARE = 10
FEW_EVENTS = 20
EVENTS_PER_COLUMN = 5


def check(rows: Rows) -> list[Finding]:
    """Ids and constants are already in the notes. Of a stream only the first rows are seen, so nothing is counted."""
    if not isinstance(rows, TableRows):
        return [*_giveaways(TableRows(first_rows(rows.sample), rows.target)), *_wild(rows)]
    return [
        *_giveaways(rows),
        *_copies(rows),
        *_wild(rows),
        *_counts(rows),
        *_classes(rows),
        *_events(rows),
        *_missing(rows),
    ]


def _giveaways(rows: TableRows) -> Iterator[Finding]:
    y, target, codes, categorical = rows.y, rows.target, rows.codes, rows.categorical
    shares, parts = np.zeros(len(categorical)), target.parts(y)
    shares[~categorical] = _explained_by_order(codes[:, ~categorical], y, target)
    for index in np.flatnonzero(categorical):
        shares[index] = max(_explained_by_groups(codes[:, index], part) for part in parts)
    # Whether a cell is filled in can tell as much as its value.
    gaps = np.isnan(codes)
    for index in np.flatnonzero(gaps.any(axis=0)):
        shares[index] = max(shares[index], *(_explained_by_groups(gaps[:, index], part) for part in parts))
    # Among many columns and few rows, one will match by chance.
    beyond_chance = len(y) * shares > 2 * np.log(len(shares)) + 10
    if names := rows.names[beyond_chance & (shares >= target.giveaway)].tolist():
        message = Message(
            "One column alone all but gives the target away: {names}. If it is only known after the outcome, or is "
            "worked out from it, leave it out with --exclude.",
            names=some(names),
        )
        yield Finding("gives_target_away", message, warning=True, columns=tuple(names))


def _explained_by_order(numbers: np.ndarray, y: np.ndarray, target: Target) -> np.ndarray:
    ranks = np.array([centered_ranks(column) for column in numbers.T]).reshape(numbers.shape[::-1])
    return target.explained_by_order(numbers, ranks.T, y)


def _explained_by_groups(labels: np.ndarray, values: np.ndarray) -> float:
    """The adjusted R² of the columns of `values`, all together, on the labels."""
    groups = pd.factorize(labels, use_na_sentinel=False)[0]
    frame = pd.DataFrame(values, dtype=float)
    within = ((frame - frame.groupby(groups).transform("mean")) ** 2).to_numpy().sum()
    total, freedom = frame.var().sum(), len(groups) - groups.max() - 1
    return float(1 - within / freedom / total) if freedom and total else 0.0


def _copies(rows: TableRows) -> Iterator[Finding]:
    if rows.copies:
        message = Message(
            "Duplicate rows: {count:,}. Each was kept with the row that it repeats, so that no model was tested on a "
            "row that it had seen.",
            count=rows.copies,
        )
        yield Finding("duplicates", message)


def _wild(rows: Rows) -> Iterator[Finding]:
    if rows.wild:
        cells = (f"{name} ({', '.join(f'{value:.6g}' for value in own.values[:3])})" for name, own in rows.wild.items())
        message = Message(
            "Cells far beyond the rest of their column: {names}. The linear models read each as the column's nearest "
            "ordinary value. Check whether they are slips.",
            names=some(cells, 5),
        )
        yield Finding("wild_cells", message, columns=tuple(rows.wild))


def _counts(rows: TableRows) -> Iterator[Finding]:
    for name in rows.names[~rows.categorical]:
        if not rows.structure.frequency and counts_cases(rows.sample, name):
            message = Message('If "{name}" counts the cases in each row, give --frequency "{name}".', name=name)
            yield Finding("frequency", message, warning=True, columns=(name,))


def _classes(rows: TableRows) -> Iterator[Finding]:
    if not rows.target.classes:
        return
    counts = rows.splitter.groups_by_stratum()
    if rows.structure.group and counts.sum() > rows.splitter.groups.max() + 1:
        counts = np.bincount(rows.splitter.strata)  # where groups mix the classes, each row is an event of its own
    rare = [f"{label} ({count})" for label, count in zip(rows.target.classes, counts, strict=True) if count < RARE]
    if rare:
        message = Message(
            "Rare classes, with fewer than {limit} independent rows: {names}. The scores for them are very uncertain.",
            limit=RARE,
            names=some(rare),
        )
        yield Finding("rare_class", message, warning=True)
    elif counts.min() < max(FEW_EVENTS, EVENTS_PER_COLUMN * rows.X.shape[1]):
        message = Message(
            'Events are few for the number of columns ({columns:,}): the smallest class, "{label}", has {count:,} '
            "independent rows. The scores allow for that, but another sample might select other columns.",
            columns=rows.X.shape[1],
            label=rows.target.classes[counts.argmin()],
            count=counts.min(),
        )
        yield Finding("few_events", message, warning=bool(counts.min() < FEW_EVENTS))


def _events(rows: TableRows) -> Iterator[Finding]:
    """A censored row tells far less than one with an event."""
    events = rows.target.events(rows.y)
    if not events.all() and events.sum() < max(FEW_EVENTS, EVENTS_PER_COLUMN * rows.X.shape[1]):
        message = Message(
            "Events are few ({count:,}) for the number of columns ({columns:,}). The scores allow for that, but "
            "another sample might select other columns.",
            columns=rows.X.shape[1],
            count=events.sum(),
        )
        yield Finding("few_events", message, warning=bool(events.sum() < FEW_EVENTS))


def _missing(rows: TableRows) -> Iterator[Finding]:
    counts = np.isnan(rows.codes).sum(axis=0)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if len(order):
        message = Message(
            "Missing cells: {count:,}, in {names}. For the linear models a missing number became the mean of the "
            "training fold, or was predicted from the other columns where that did better. A missing label became a "
            "level of its own. Forests took them as they are.",
            count=counts.sum(),
            names=some([f"{rows.names[index]} ({counts[index]:,})" for index in order], 5),
        )
        yield Finding("missing", message, columns=tuple(rows.names[order]))
