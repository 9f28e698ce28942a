"""A separate test table, without the rows that the models have already seen."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.evaluation.copies import copied_rows
from riata.language import Message
from riata.report.results import Finding
from riata.study.rows.base import Structure
from riata.study.rows.columns import Observed, as_cases, join_copies
from riata.tables import Dataset, ReadOptions
from riata.targets import Target
from riata.terms.encoding import Encoding

MOST_COLUMNS = 200


@dataclass(frozen=True)
class External:
    """`rows` are those of `data` to score. The other arrays cover all of its rows."""

    data: Dataset
    rows: np.ndarray
    observed: Observed
    groups: np.ndarray
    findings: list[Finding]

    @property
    def weights(self) -> np.ndarray:
        """To fit `data.y` with."""
        return self.observed.fitting_weights


def read_external(
    source: object, data: Dataset, target: Target, structure: Structure, options: ReadOptions
) -> External:
    """The group, weight and frequency columns are used if the table has them."""
    subject = structure.group or next((name for name in data.left_out if data.table.is_named_id(name)), None)
    test, names = _read(source, data, [subject, structure.weight, structure.frequency], options)
    weight, frequency = (name if name in names else None for name in (structure.weight, structure.frequency))
    test = as_cases(test, frequency)
    codes = Encoding("codes").fit_transform(pd.concat([data.X, test.X], ignore_index=True))
    # The outcome has no say, or rows would be dropped for agreeing with a training row.
    copies = np.arange(len(codes)) if structure.frequency else copied_rows(codes)
    groups = copies[len(data.y) :]
    seen = np.isin(groups, copies[: len(data.y)])
    if subject and subject in names:
        known, subjects = data.column(subject), test.column(subject)
        if structure.group:
            groups, seen = join_copies(groups, subjects), seen & subjects.isna().to_numpy()
        is_named = subject == structure.group and subject not in structure.guessed
        facts = np.column_stack([codes[:, :MOST_COLUMNS], target.responses(np.concatenate([data.y, test.y]))])
        is_numbering = not structure.group or _numbered_from_one(known, subjects)
        if is_named or not is_numbering or _namesakes_are_alike(known, subjects, facts):
            seen |= subjects.isin(known.dropna()).to_numpy()
    observed = Observed.of(test, weight, frequency)
    rows = np.flatnonzero(~seen & (observed.weights > 0))
    findings = []
    if seen.any():
        message = Message(
            "Rows of the test table that were not scored, because they or their subjects are in the training table "
            "too: {count:,} of {total:,}.",
            count=seen.sum(),
            total=len(seen),
        )
        findings.append(Finding("test_overlap", message, warning=not len(rows)))
    return External(test, rows, observed, groups, findings)


def _numbered_from_one(*tables: pd.Series) -> bool:
    """Whether each table counts its subjects from the same start, as in 1, 2, 3 or P001, P002, P003."""
    numbers = [
        pd.to_numeric(pd.Series(ids.dropna().unique()).astype(str).str.extract(r"(\d+)(?:\.0)?\D*$")[0])
        for ids in tables
    ]
    counted = all(own.notna().all() and own.max() - own.min() < 1.25 * own.nunique() for own in numbers)
    return counted and len({own.min() for own in numbers}) == 1 and numbers[0].min() % 100 <= 1


def _namesakes_are_alike(known: pd.Series, subjects: pd.Series, facts: np.ndarray) -> bool:
    """Whether subjects with one id in both tables resemble each other in the `facts` of all rows, beyond chance."""
    ranks = pd.DataFrame(facts).rank()
    first = ranks[: len(known)].groupby(known.astype(object).to_numpy()).mean()
    second = ranks[len(known) :].groupby(subjects.astype(object).to_numpy()).mean()
    shared = first.index.intersection(second.index)
    if len(shared) < 3:
        return False
    first, second = (
        ((own - own.mean()) / own.std(ddof=0)).fillna(0).to_numpy() for own in (first.loc[shared], second.loc[shared])
    )
    random = np.random.default_rng(0)
    strangers = [np.sum(first * random.permutation(second)) for _ in range(100)]
    # Cohorts that list their subjects in the same order of arm or sex agree in a column or two, and not throughout.
    agreeing = np.mean(first * second, axis=0)
    return bool(np.sum(first * second) > 3 * np.std(strangers) and np.median(agreeing) > 0.2)


def _read(source: object, data: Dataset, wanted: list[str | None], options: ReadOptions) -> tuple[Dataset, list[str]]:
    """With those of the `wanted` columns that it has."""
    try:
        test = data.read_test(source, options)
    except InputError as error:
        raise InputError(Message("In the test table: {fault}", fault=error.args[0])) from None
    predictors = data.features
    names = [name for name in wanted if name and name in data.features]
    for name in wanted:
        if name is not None and name not in names:
            wider = replace(data, schema=replace(data.schema, columns=(*data.schema.columns, data.table.columns[name])))
            try:
                test, data = wider.read_test(source, options), wider
            except InputError:
                continue
            names.append(name)
    return replace(test, X=test.X[predictors]), names
