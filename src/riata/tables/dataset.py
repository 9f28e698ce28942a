"""From a table in memory and the user's choices to predictors and a target."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables import limits
from riata.tables.names import some
from riata.tables.options import ReadOptions
from riata.tables.predictors import Prepared, choose_columns, empty_target
from riata.tables.schema import read_like
from riata.tables.table import Table, Wanted
from riata.tables.target import TargetColumn

__all__ = ["Dataset", "dataset_of", "no_target_note", "prepare"]


@dataclass(kw_only=True)
class Dataset(Prepared):
    """The predictors and the target of a table, as `prepare` returns them.

    Attributes
    ----------
    X : pandas.DataFrame
        The predictors of the rows that have a target, float64 or categorical, numbered from 0.
    y : numpy.ndarray
        Floats for regression; otherwise codes into `target.classes`, so that 1 is the positive class. For
        survival, the columns (time, event) or (start, stop, event). For a count with an exposure, the rate.
    observed, exposures : numpy.ndarray
        y before it was divided by any exposures, and those, or else None.
    features : list of str
        The names of the columns of X.
    target : TargetColumn
        The target's `name`, `task`, `classes` and `positive` class.
    table : Table
        The whole table.
    rows : numpy.ndarray
        The positions of the rows of X in `table.frame`.
    keep, excluded : list of str
        The columns that the user wants in every model, and in none.
    left_out : dict of str to Role
        The columns that were left out unasked, with their roles.
    notes : list of Message
        How the file was read, and what was left out.
    schema : Schema
        What `read_like` needs to read a new table in the same way.

    Examples
    --------
    >>> from riata.tables import prepare, read_table
    >>> data = prepare(read_table({"dose": [1.5, 2.5, 4.0, 3.0], "y": [0.2, None, 0.9, 0.5]}), "y")
    >>> data.rows.tolist(), data.y.tolist()
    ([0, 2, 3], [0.2, 0.9, 0.5])
    """

    X: pd.DataFrame
    y: np.ndarray
    target: TargetColumn
    table: Table
    rows: np.ndarray

    @property
    def features(self) -> list[str]:
        return list(self.X.columns)

    @property
    def lines(self) -> np.ndarray:
        """Each row's line in the file."""
        return self.table.lines[self.rows]

    @property
    def exposures(self) -> np.ndarray | None:
        return self.column(self.target.exposure).to_numpy() if self.target.exposure else None

    @property
    def observed(self) -> np.ndarray:
        return self.column(self.target.name).to_numpy() if self.target.exposure else self.y

    def column(self, wanted: str | int) -> pd.Series:
        """Any column of the table whatever its role, for the rows of X, as for --group, --time or --weight."""
        return self.table.column(wanted).iloc[self.rows].reset_index(drop=True)

    def read_test(self, source: object, options: ReadOptions | None = None) -> Dataset:
        """Another table with the same predictors and target, coded alike, as for --test."""
        schema = replace(self.schema, columns=(*self.schema.columns, *self.target.companions))
        table = read_like(source, schema, options, with_target=True)
        notes, labels = list(table.notes), self.target.labels
        rows, y = _rows_with_target(table, self.target, notes)
        values = table.frame[self.target.name].iloc[rows]
        if labels and not values.isin(labels).all():
            raise InputError(
                Message(
                    'The target "{name}" of the test table has classes that the model has not seen: {names}.',
                    name=self.target.name,
                    names=some(values.cat.categories[len(labels) :]),
                )
            )
        X = table.frame[self.features].iloc[rows].reset_index(drop=True)
        return replace(self, X=X, y=y, table=table, rows=rows, left_out={}, excluded=[], notes=notes)


def prepare(
    table: Table,
    target: str | int,
    *,
    task: str | None = None,
    positive: object = None,
    exclude: Wanted = None,
    keep: Wanted = None,
    reserve: Wanted = None,
    duration: str | int | None = None,
    entry: str | int | None = None,
    exposure: str | int | None = None,
) -> Dataset:
    """Split a table into predictors and target, leaving out the rows that have no target.

    Ids, row numbers, free text, and constant and empty columns are left out, and listed in the notes. Nothing is
    learned from the values, so the result may be split into folds.

    Parameters
    ----------
    table : Table
        As `read_table` returns it.
    target : str or int
        The column to predict: a name in any case, a position from 1, or "last".
    task : {"binary", "multiclass", "classification", "regression", "count", "survival"}, optional
        By default, found from the target. "classification" is binary or multiclass.
    positive : object, optional
        The positive class of a binary target, in any case. By default, the label that names an event.
    exclude, keep : str, int or a list of them, optional
        Columns to leave out, and columns to use whatever their role.
    reserve : str, int or a list of them, optional
        Columns with another job, such as groups, times and weights. They are no predictors unless they are also
        kept. `Dataset.column` gives them.
    duration, entry : str or int, optional
        The follow-up time, and its start if rows enter late. The target is then the event, and `positive` its code.
        By default, a column whose name means follow-up is taken if the target is a status.
    exposure : str or int, optional
        The time or population at risk. The target is then a count, and y its rate.

    Returns
    -------
    Dataset
        With `X`, `y`, `features`, `target`, `notes` and `schema`.

    Raises
    ------
    InputError
        If a column is unknown, or one that is needed cannot be read.

    Examples
    --------
    >>> from riata.tables import prepare, read_table
    >>> table = read_table({"id": [1, 2, 3], "dose": [1.5, 2.5, 4.0], "outcome": ["case", "control", "case"]})
    >>> data = prepare(table, "outcome")
    >>> data.features, data.target.positive, data.y.tolist()
    (['dose'], 'case', [1, 0, 1])
    """
    prepared, _ = choose_columns(
        table,
        target,
        task=task,
        positive=positive,
        exclude=exclude,
        keep=keep,
        reserve=reserve,
        duration=duration,
        entry=entry,
        exposure=exposure,
    )
    return dataset_of(prepared, table)


def dataset_of(prepared: Prepared, table: Table) -> Dataset:
    """The rows of `table` that have the chosen target."""
    assert prepared.target
    notes = list(table.notes)
    rows, y = _rows_with_target(table, prepared.target, notes)
    prepared.target.check(y)
    shared = {field.name: getattr(prepared, field.name) for field in fields(Prepared)}
    shared["notes"] = notes + prepared.notes[len(table.notes) :]
    limits.check_shape(len(rows), sum(max(1, len(column.levels)) for column in prepared.schema.columns))
    X = table.frame[prepared.features]
    if len(rows) < len(X):
        X = X.iloc[rows].reset_index(drop=True)
    return Dataset(**shared, X=X, y=y, table=table, rows=rows)


def _rows_with_target(table: Table, target: TargetColumn, notes: list[Message]) -> tuple[np.ndarray, np.ndarray]:
    """Their positions, and their y."""
    frame = pd.DataFrame({name: table.column(name) for name in target.names})
    rows = np.arange(len(frame))
    for name in target.names:
        before, rows = len(rows), rows[frame[name].notna().to_numpy()[rows]]
        if not len(rows):
            raise empty_target(name)
        if len(rows) < before:
            notes.append(no_target_note(name, len(rows), before))
    y = target.values(frame.iloc[rows], table.lines[rows])
    if target.exposure and not (at_risk := ~np.isnan(y)).all():
        notes.append(no_target_note(target.exposure, int(at_risk.sum()), len(rows)))
        return rows[at_risk], y[at_risk]
    return rows, y


def no_target_note(name: str, kept: int, total: int) -> Message:
    return Message(
        'Rows left out because they have no "{name}": {count:,} of {total:,}.',
        name=name,
        count=total - kept,
        total=total,
    )
