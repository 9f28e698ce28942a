"""The times at which a survival study reads its curves."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from riata.errors import InputError
from riata.language import Message
from riata.survival.outcome import EVENT, START, STOP

MOST_HORIZONS = 8
# Default horizons leave at least this share of the rows under observation, or else their scores would be wild.
STILL_FOLLOWED = 0.2
# By what the column's name says of its unit.
_CALENDAR_STEPS = {
    r"(?<![a-z])days?|days$|天|日": (1, 2, 7, 30, 90, 180, 365, 730, 1825),
    r"month|(?<![a-z])mos?(?![a-z])|月": (1, 3, 6, 12, 24, 60),
}


def horizon_label(time: float) -> str:
    return f"{time:.12g}"


def default_horizons(outcome: np.ndarray, unit: str) -> tuple[float, ...]:
    """Up to three round times, such as 1, 3 and 5 years. `unit` is any text that may name that of the times."""
    stops = outcome[:, STOP]
    events, origin = stops[outcome[:, EVENT] == 1], max(0.0, outcome[:, START].min())
    limit = np.quantile(stops, 1 - STILL_FOLLOWED)
    span = (limit - origin) or stops.max() or 1.0
    steps = 10 ** np.floor(np.log10(span / 3)) * np.array([1, 2, 5])
    for pattern, calendar in _CALENDAR_STEPS.items():
        if re.search(pattern, unit.lower()) and span >= 3:
            steps = np.array(calendar, float)
    step = steps[steps <= span / 3 * (1 + 1e-9)].max()
    first = origin // step
    multiples = np.array([1, 3, 5] if (first + 5) * step <= limit else [1, 2, 3])
    # Where those come before the events, or at the very end, the events' own times must do.
    for times in ((first + multiples) * step, np.quantile(events, [0.5], method="lower"), [events.min()]):
        times = np.array([float(horizon_label(time)) for time in times]).clip(min=0)
        if (usable := (times >= events.min()) & (times < stops.max()) & (times > 0)).any():
            return tuple(times[usable].tolist())
    raise InputError(Message("No row is followed beyond an event, so there are no times to compare. Check --duration."))


def checked_horizons(given: Sequence[float], longest: float, name: str) -> tuple[float, ...]:
    """In order. `longest` is the longest follow-up in the column of that `name`."""
    try:
        times = np.unique(np.asarray(given, dtype=np.float64))
    except (TypeError, ValueError):
        times = np.array([np.nan])
    if not (times > 0).all():
        raise InputError(Message('--horizon must be a number above 0, in the units of "{name}".', name=name))
    if times[-1] > longest:
        raise beyond_follow_up(times[-1], longest, name)
    return tuple(times.tolist())


def horizons_to_score(given: Sequence[float], outcome: np.ndarray, name: str) -> tuple[float, ...]:
    """Each must have an event by then, and a row followed beyond it."""
    longest, first = outcome[:, STOP].max(), outcome[outcome[:, EVENT] == 1, STOP].min()
    times = checked_horizons(given, longest, name)
    if times[-1] == longest:
        raise beyond_follow_up(longest, longest, name)
    if times[0] < first:
        message = Message(
            '--horizon {time:g} comes before the first event, at {first:g}. Give it in the units of "{name}".',
            time=times[0],
            first=first,
            name=name,
        )
        raise InputError(message)
    if len(times) > MOST_HORIZONS:
        raise InputError(
            Message("A study takes at most {most} horizons; riata predict takes more.", most=MOST_HORIZONS)
        )
    return times


def beyond_follow_up(time: float, longest: float, name: str) -> InputError:
    message = Message(
        "--horizon {time:g} is beyond the data: no row is followed past {longest:g}. Give an earlier one, in the units "
        'of "{name}".',
        time=time,
        longest=longest,
        name=name,
    )
    return InputError(message)
