"""A separate test table, without the rows that the models have already seen."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.report.results import Finding
from riata.study.rows.base import Structure
from riata.study.rows.columns import find_copies, group_numbers, read_weights
from riata.tables import Dataset, ReadOptions
from riata.targets import Target
from riata.terms.encoding import Encoding


@dataclass(frozen=True)
class External:
    """`rows` are those of `data` to score. The other arrays cover all of its rows."""

    data: Dataset
    rows: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    findings: list[Finding]


def read_external(
    source: object, data: Dataset, target: Target, structure: Structure, options: ReadOptions
) -> External:
    """The group and weight columns are used if the table has them."""
    test, names = _read(source, data, structure, options)
    both = pd.concat([data.X, test.X], ignore_index=True)
    copies = find_copies(Encoding("codes").fit_transform(both), np.r_[data.y, test.y], target)
    groups = copies[len(data.y) :]
    seen = np.isin(groups, copies[: len(data.y)])
    if structure.group and structure.group in names:
        subjects = test.column(structure.group)
        groups = group_numbers(subjects)
        # Two tables may each number their subjects from 1, so only a named group is taken to mean the same in both.
        if not structure.guessed:
            seen |= subjects.isin(data.column(structure.group).dropna()).to_numpy()
    weights = read_weights(test, structure.weight if structure.weight in names else None)
    rows = np.flatnonzero(~seen & (weights > 0))
    findings = []
    if seen.any():
        message = Message(
            "Rows of the test table that were not scored, because they or their subjects are in the training table "
            "too: {count:,} of {total:,}.",
            count=seen.sum(),
            total=len(seen),
        )
        findings.append(Finding("test_overlap", message, warning=not len(rows)))
    return External(test, rows, weights, groups, findings)


def _read(source: object, data: Dataset, structure: Structure, options: ReadOptions) -> tuple[Dataset, list[str]]:
    try:
        test = data.read_test(source, options)
    except InputError as error:
        raise InputError(Message("In the test table: {fault}", fault=error.args[0])) from None
    names = [name for name in (structure.group, structure.weight) if name in data.features]
    for name in (structure.group, structure.weight):
        if name is not None and name not in names:
            wider = replace(data, schema=replace(data.schema, columns=(*data.schema.columns, data.table.columns[name])))
            try:
                test, data = wider.read_test(source, options), wider
            except InputError:
                continue
            names.append(name)
    return test, [name for name in names if name]
