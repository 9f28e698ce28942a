"""From a table and the user's choices to predictors and a target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.names import some
from riata.tables.options import ReadOptions, as_list
from riata.tables.roles import Role
from riata.tables.schema import Schema, read_like
from riata.tables.table import Table, Wanted
from riata.tables.target import TargetColumn, find_target
from riata.tables.values.columns import Column


@dataclass
class Dataset:
    """What `prepare` returns.

    X: the predictors of the rows that have a target, float64 or categorical, numbered from 0.
    y: floats for regression; otherwise codes into `target.classes`, so that 1 is the positive class.
    rows: the positions of these rows in `table.frame`.
    keep: the names of the columns that the user wants in every model.
    left_out: the columns that were left out unasked, and their roles. excluded: those that the user left out.
    notes: how the file was read, and what was left out.
    schema: what `read_like` needs to read a new table in the same way.
    """

    X: pd.DataFrame
    y: np.ndarray
    target: TargetColumn
    table: Table
    rows: np.ndarray
    keep: list[str]
    left_out: dict[str, Role]
    excluded: list[str]
    notes: list[Message]
    schema: Schema

    @property
    def features(self) -> list[str]:
        return list(self.X.columns)

    @property
    def lines(self) -> np.ndarray:
        """Each row's line in the file."""
        return self.table.lines[self.rows]

    def column(self, wanted: str | int) -> pd.Series:
        """Any column of the table whatever its role, for the rows of X, as for --group, --time or --weight."""
        return self.table.column(wanted).iloc[self.rows].reset_index(drop=True)

    def read_test(self, source: object, options: ReadOptions | None = None) -> Dataset:
        """Another table with the same predictors and target, coded alike, as for --test."""
        table = read_like(source, self.schema, options, with_target=True)
        notes = list(table.notes)
        rows = _rows_with_target(table.frame[self.target.name], notes)
        values = table.frame[self.target.name].iloc[rows]
        y = values.cat.codes.to_numpy(np.intp) if self.target.classes else values.to_numpy()
        if self.target.classes and y.max() >= len(self.target.classes):
            raise InputError(
                Message(
                    'The target "{name}" of the test table has classes that the model has not seen: {names}.',
                    name=self.target.name,
                    names=some(values.cat.categories[len(self.target.classes) :]),
                )
            )
        X = table.frame[self.features].iloc[rows].reset_index(drop=True)
        return Dataset(X, y, self.target, table, rows, self.keep, {}, [], notes, self.schema)


def prepare(
    table: Table,
    target: str | int,
    *,
    task: str | None = None,
    positive: object = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    reserve: Wanted = None,
) -> Dataset:
    """Split a table into predictors and target, leaving out the rows that have no target.

    task: "binary", "multiclass", "classification" (either) or "regression"; found from the target if None.
    positive: the positive class of a binary target, in any case; by default the label that names an event.
    exclude: columns to leave out. keep: columns to use whatever their role.
    reserve: columns with another job, such as those of --group, --time and --weight. They are no predictors unless
        they are also kept; get them with `Dataset.column`.
    """
    name = table.find(target)
    excluded, kept = table.find_all(exclude), table.find_all(keep)
    reserved = [table.find(wanted) for wanted in as_list(reserve) if wanted is not None]
    if name in kept or name in reserved:
        raise InputError(Message('The target "{name}" cannot have a second job.', name=name))
    notes = list(table.notes)
    values = table.column(name)
    rows = _rows_with_target(values, notes)
    found, y = find_target(values.iloc[rows], task, positive, notes)

    aside = {name, *excluded, *(other for other in reserved if other not in kept)}
    X = table.frame[table.predictors(list(aside), kept)]
    roles = dict(table.roles)
    if len(rows) < len(X):
        X = X.iloc[rows].reset_index(drop=True)
        useless = {other: role for other, role in _useless(X).items() if other not in kept}
        X, roles = X.drop(columns=list(useless)), roles | useless
    used = set(X.columns)
    left_out = {other: role for other, role in roles.items() if other not in used and other not in aside}
    notes += left_out_notes(left_out)
    if not used:
        raise no_predictors()
    columns = tuple(table.columns[other] for other in X.columns)
    limits.check_shape(len(X), sum(max(1, len(column.levels)) for column in columns))
    stored = Column(name, "category", found.classes) if found.classes else table.columns[name]
    schema = Schema(columns, stored, tuple(table.options.na), None if table.has_header else len(table.columns))
    return Dataset(X, y, found, table, rows, kept, left_out, excluded, notes, schema)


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


def _rows_with_target(values: pd.Series, notes: list[Message]) -> np.ndarray:
    rows = np.flatnonzero(values.notna())
    if not len(rows):
        raise InputError(Message('The target "{name}" is empty.', name=values.name))
    if len(rows) < len(values):
        notes.append(no_target_note(str(values.name), len(rows), len(values)))
    return rows


def no_target_note(name: str, kept: int, total: int) -> Message:
    return Message(
        'Rows left out because they have no "{name}": {count:,} of {total:,}.',
        name=name,
        count=total - kept,
        total=total,
    )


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
