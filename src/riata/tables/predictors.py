"""Which columns a study uses, and how: one decision for a table in memory and for a stream."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables.counts import count_column, task_with_exposure
from riata.tables.follow_up import FollowUp, find_event, find_follow_up, part_of_outcome, status_of, swap_note
from riata.tables.names import some
from riata.tables.options import as_list
from riata.tables.roles import Role
from riata.tables.schema import Schema
from riata.tables.table import Table, Wanted
from riata.tables.target import TargetColumn, find_target


class Choices(NamedTuple):
    """The user's choices of columns, by their exact names. `aside` are those that are not to be predictors."""

    target: str | None
    task: str | None
    kept: list[str]
    aside: list[str]


@dataclass(frozen=True)
class Survey:
    """What all the rows that have a target show of each column.

    table: the kinds, levels and roles. Of a stream, its frame holds only the first rows.
    counted: the values of the target and of the categories, in no order. Beyond a million rows of a stream they only
        keep their shares.
    """

    table: Table
    counted: dict[str, pd.Series]

    def values(self, name: str) -> pd.Series:
        return self.counted[name] if name in self.counted else self.table.column(name)


@dataclass(kw_only=True)
class Prepared:
    """The fields that a `Dataset` and a `Stream` share. `Dataset` describes them."""

    target: TargetColumn | None
    keep: list[str]
    left_out: dict[str, Role]
    excluded: list[str]
    notes: list[Message]
    schema: Schema

    @property
    def features(self) -> list[str]:
        """The names of the predictors, in the table's order."""
        return [column.name for column in self.schema.columns]


def survey_in_memory(table: Table, choices: Choices) -> Survey:
    frame, roles = table.frame, table.roles
    counted = {}
    if choices.target is not None:
        counted[choices.target] = values = table.column(choices.target)
        if values.hasnans and values.count():
            frame = frame[values.notna()]
            roles = roles | _useless(frame[[name for name, role in roles.items() if role.is_predictor]])
    categories = {name: frame[name] for name, column in table.columns.items() if column.kind == "category"}
    return Survey(table.with_roles(roles), categories | counted)


def choose_columns(
    table: Table,
    target: str | int | None,
    *,
    task: str | None = None,
    positive: object = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    reserve: Wanted = None,
    duration: str | int | None = None,
    entry: str | int | None = None,
    exposure: str | int | None = None,
    guess_counts: bool = True,
    take_survey: Callable[[Table, Choices], Survey] = survey_in_memory,
) -> tuple[Prepared, Survey]:
    """Decide on the target, which may be None, and the predictors. The parameters are those of `prepare`.

    `table` may hold only the first rows, if `take_survey` looks at the others.
    """
    name = None if target is None else table.find(target)
    excluded, kept = table.find_all(exclude), table.find_all(keep)
    reserved = [table.find(wanted) for wanted in as_list(reserve) if wanted is not None]
    at_risk = None if exposure is None else table.find(exposure)
    if at_risk:
        task, reserved = task_with_exposure(task, (duration, entry) != (None, None)), [*reserved, at_risk]
    if at_risk in kept:
        raise part_of_outcome(str(at_risk))
    if name in kept or name in reserved:
        raise InputError(Message('The target "{name}" cannot have a second job.', name=name))
    may_swap, swapped = task in (None, "survival") and duration is None, []
    if name and may_swap and (status := status_of(table, name, [*excluded, *reserved, *kept])):
        name, duration, swapped = status, name, [swap_note(name, status)]
    follow_up = (
        FollowUp()
        if name is None
        else find_follow_up(table, name, task, (entry, duration), [*excluded, *reserved], kept)
    )
    aside = [*excluded, *(other for other in reserved if other not in kept), *([] if name is None else [name])]
    aside += [*follow_up.times, *follow_up.others]
    survey = take_survey(table, Choices(name, task, kept, aside))
    table, notes = survey.table, [*survey.table.notes, *swapped]

    found = stored = None
    if name is not None:
        values = survey.values(name).dropna()
        if values.empty:
            raise empty_target(name)
        found = (
            find_event(table, values, follow_up, positive, notes)
            if follow_up.times
            else find_target(values, task, positive, notes, guess_counts)[0]
        )
        if found.task == "count":
            found = count_column(found, table.columns[at_risk] if at_risk else None, task is None, notes)
        stored = table.columns[name].as_classes(found.labels) if found.labels else table.columns[name]
    columns = tuple(table.columns[other] for other in table.predictors(aside, kept))
    if not columns:
        raise no_predictors()
    placed = {*aside, *(column.name for column in columns)}
    left_out = {other: role for other, role in table.roles.items() if other not in placed}
    options, width = table.options, None if table.has_header else len(table.columns)
    schema = Schema(columns, stored, tuple(options.na), width, options.below_limit, options.transpose)
    notes += follow_up.notes() + left_out_notes(left_out)
    left_out |= dict.fromkeys(follow_up.others, Role.OUTCOME)
    return Prepared(target=found, keep=kept, left_out=left_out, excluded=excluded, notes=notes, schema=schema), survey


def empty_target(name: str) -> InputError:
    return InputError(Message('The target "{name}" is empty.', name=name))


def no_predictors() -> InputError:
    return InputError(
        Message(
            "No column is left to predict from. Ids, free text, and constant and empty columns are left out; "
            "use one all the same with --keep."
        )
    )


def left_out_notes(left_out: dict[str, Role]) -> list[Message]:
    """One note for each role among the columns that were left out unasked."""
    return [
        Message("Left out ({role}): {names}.", role=role.label, names=some(n for n in left_out if left_out[n] == role))
        for role in dict.fromkeys(left_out.values())
    ]


def _useless(X: pd.DataFrame) -> dict[str, Role]:
    """The columns that vary only in rows that were left out."""
    useless = {}
    for name, series in X.items():
        values = (
            series.to_numpy() if series.dtype == np.float64 else np.where(series.isna(), np.nan, series.array.codes)
        )
        if np.isnan(values).all():
            useless[name] = Role.EMPTY
        elif (values == values[0]).all():
            useless[name] = Role.CONSTANT
    return useless
