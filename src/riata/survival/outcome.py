"""The one form of a survival outcome: a float array of rows × (start, stop, event).

A row is at risk at the times t with `start < t <= stop`. Without late entry its start is minus infinity, so that an
event at time 0 counts.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from riata.errors import InputError
from riata.language import Message

START, STOP, EVENT = range(3)


def as_outcome(y: Any, *, needs_event: bool = True) -> np.ndarray:
    """Check y, and return it as a new array of rows × (start, stop, event).

    y is an array or a frame with the columns (time, event) or (start, stop, event), or a structured array as in
    scikit-survival. What this returns passes again unchanged. Rows that are only scored may do without an event.
    """
    columns = _as_columns(y)
    outcome = np.full((len(columns), 3), -np.inf)
    outcome[:, 3 - columns.shape[1] :] = columns
    start, stop, event = outcome.T
    if (row := _first(np.isnan(start) | ~np.isfinite(stop) | np.isnan(event))) is not None:
        raise InputError(
            Message("y has a missing or infinite time or event at position {row}. Leave such rows out.", row=row)
        )
    if (row := _first((event != 0) & (event != 1))) is not None:
        message = Message(
            "The last column of y must be 1 or True for an event and 0 or False for censoring, but at position {row} "
            "it is {value:g}. Put the times first, and recode the event, as in `status == 2`.",
            row=row,
            value=event[row],
        )
        raise InputError(message)
    if (row := _first((stop < 0) | ((start < 0) & np.isfinite(start)))) is not None:
        raise InputError(
            Message("y has a negative time at position {row}. Count the times from the start of follow-up.", row=row)
        )
    if (row := _first(start >= stop)) is not None:
        message = Message(
            "At position {row}, y starts at {start:g} and stops at {stop:g}. Each start must be before its stop: "
            "correct such rows or leave them out.",
            row=row,
            start=start[row],
            stop=stop[row],
        )
        raise InputError(message)
    if needs_event and not event.any():
        raise InputError(Message("y has no events: every row is censored. Check that 1 or True marks an event."))
    return outcome


def is_outcome(y: Any) -> bool:
    """Whether y has the shape of one, and not that of one number or label for each row."""
    y = y if hasattr(y, "shape") else np.asarray(y, dtype=object)
    return bool(getattr(getattr(y, "dtype", None), "names", None)) or (len(y.shape) == 2 and y.shape[1] in (2, 3))


def has_late_entry(outcome: np.ndarray) -> bool:
    """Whether some row is not yet at risk when the first one stops."""
    return bool(len(outcome) and outcome[:, START].max() >= outcome[:, STOP].min())


def as_times(times: Any) -> np.ndarray:
    """Check the times at which curves are to be read, and return them as a vector."""
    message = Message("times must be a number or a list of numbers, none of them negative or missing.")
    try:
        values = np.atleast_1d(np.asarray(times, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(message) from error
    if values.ndim != 1 or not (values >= 0).all():
        raise InputError(message)
    return values


def _as_columns(y: Any) -> np.ndarray:
    message = Message(
        "A survival target y must have the columns (time, event) or (start, stop, event), all numbers or booleans, "
        "or be a structured array as in scikit-survival."
    )
    try:
        # Only pandas has `notna`, and it alone can turn its own missing value into NaN.
        values = y.to_numpy(np.float64, na_value=np.nan) if hasattr(y, "notna") else np.asarray(y)
        if values.dtype.names:
            # scikit-survival puts the event first, and makes it boolean.
            names = sorted(values.dtype.names, key=lambda name: values.dtype[name].kind == "b")
            values = np.column_stack([values[name] for name in names])
        columns = values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(message) from error
    if columns.ndim != 2 or columns.shape[1] not in (2, 3) or values.dtype.kind in "mM":
        raise InputError(message)
    return columns


def _first(faulty: np.ndarray) -> int | None:
    return int(faulty.argmax()) if faulty.any() else None
