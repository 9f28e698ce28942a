"""Recognising a time to an event: the column of follow-up, and the codes of the event."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from riata.errors import InputError
from riata.language import Message
from riata.tables.literals.labels import Levels, as_label
from riata.tables.names import some
from riata.tables.table import Table
from riata.tables.target import TargetColumn, code_and_words, find_target
from riata.tables.values.columns import Column

FEWEST_EVENTS = 5
MOST_CODES = 6

_UNIT = r"(days?|d|weeks?|wks?|months?|mos?|mths?|m|years?|yrs?|y)"
_ENDPOINT = (
    r"(os|pfs|dfs|rfs|efs|dss|css|dfi|pfi|mfs|dmfs|ttp|vital|events?|death|dead|died|deceased|mortality|relapsed?"
    r"|recur(rence|red)?|progress(ion|ed)|fail(ure|ed)?|fu|follow ?up|cens(or(ed|ing)?)?"
    r"|(overall |(disease|event|relapse|recurrence|progression|metastasis) (free|specific) )?surv(ival)?)"
)
_ENDPOINT_ZH = r"(随访|总?生存|(无病|无进展|无复发|无事件)生存|存活|死亡|复发|进展|终点|结局|事件|删失|os|pfs|dfs|rfs)"
# Names are matched as lower-case words.
_FOLLOW_UP = re.compile(
    rf"({_ENDPOINT} ?(time|duration|days|weeks|months|years|yrs|mos?)|[rdps]time|(obs|observation) ?time|tte|lenfol"
    rf"|(time|t|days|months|years) (to |of )?(last )?{_ENDPOINT}|follow ?up|t?stop|time|时间"
    rf"|(overall |.* free )?survival|{_ENDPOINT_ZH} ?(时间|时长|期|天数|月数|年数)|观察时间)"
    rf"( (in )?{_UNIT}| ?[天日周月年]| 个?月)?"
)
# These are follow-up only in a table that has no plainer name for it.
_LENGTH = re.compile(rf"(duration|days|weeks|months|years|t)( {_UNIT})?")
_STATUS = re.compile(
    rf"status|(is |has |event )?{_ENDPOINT}( ?(status|stat|event|indicator|flag|cens(or)?))?|[pdr]stat(us)?|cnsr|alive"
    rf"|survived|delta|状态|(是否)?{_ENDPOINT_ZH} ?(状态|情况|结局|事件|与否)?"
)
# Any target may be called this, so it takes more than a column called time.
_OUTCOME = re.compile(r"outcome|endpoint")
# Where 1 or yes says that there was no event.
_REVERSED = re.compile(r"(is )?(censored|alive)|cnsr|survived|(是否)?(删失|存活)|是否生存")
_EVENT_WORDS = re.compile(
    r"(dead|died|deceased|death|relapsed?|recurred|recurrence|progressed|censored)\b.*|死亡.*|已?故|去世|复发.*|删失"
)
_YES_OR_NO = ({"no", "yes"}, {"n", "y"}, {"false", "true"}, {"f", "t"}, {"否", "是"}, {"无", "有"})
_STARTS = {"stop": "start", "tstop": "tstart"}


@dataclass(frozen=True)
class SurvivalColumn(TargetColumn):
    """A status with its follow-up. Of the status's `codes`, the `events` are events, and the rest censored.

    y has the columns (time, event), or with an entry (start, stop, event).
    """

    codes: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    times: tuple[Column, ...] = ()  # the entry, if there is one, and the duration

    @property
    def positive(self) -> str:
        return ", ".join(self.events)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.codes

    @property
    def companions(self) -> tuple[Column, ...]:
        return self.times

    def values(self, frame: pd.DataFrame, lines: np.ndarray | None = None) -> np.ndarray:
        codes, labels = pd.factorize(frame[self.name])
        happened = np.isin(list(map(as_label, labels)), self.events)[codes]
        names = [column.name for column in self.times]
        times = frame[names].to_numpy(np.float64)
        for row, column in np.argwhere(times < 0)[:1]:
            message = Message(
                'Line {line}: "{name}" is negative ({value:g}). Count time from the start of follow-up, or remove the '
                "row.",
                line="?" if lines is None else lines[row],
                name=names[column],
                value=times[row, column],
            )
            raise InputError(message)
        for row in np.flatnonzero((np.diff(times) <= 0).any(axis=1))[:1]:
            message = Message(
                'Line {line}: "{entry}" is not before "{duration}". Count both from the same origin, and remove any '
                "row that was never at risk.",
                line="?" if lines is None else lines[row],
                entry=names[0],
                duration=names[1],
            )
            raise InputError(message)
        return np.column_stack([times, happened])

    def check(self, y: np.ndarray) -> None:
        if (count := int(y[:, -1].sum())) < FEWEST_EVENTS:
            raise _too_few_events(self.name, count)


class FollowUp(NamedTuple):
    """`times` are the entry and the duration, if survival is to be studied. `others` reveal an outcome too."""

    times: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    guessed: bool = False

    def notes(self) -> list[Message]:
        if not self.others:
            return []
        if self.times:
            return [Message("Left out (other outcomes and their follow-up): {names}.", names=some(self.others))]
        message = Message(
            "Left out (follow-up, which is known only with the outcome): {names}. Rows followed for different lengths "
            "of time are better compared with --task survival.",
            names=some(self.others),
        )
        return [message]


def find_follow_up(
    table: Table, target: str, task: str | None, given: Sequence[str | int | None], aside: list[str], kept: list[str]
) -> FollowUp:
    """`given` are the user's entry and duration. Columns that are `aside` have other jobs, and are not considered."""
    entry, duration = (None if wanted is None else table.find(wanted) for wanted in given)
    if target in (entry, duration) or (entry and entry == duration):
        raise InputError(Message("--target names the event, --duration its time and --entry the start: three columns."))
    asked = task == "survival" or entry is not None or duration is not None
    is_status = asked or _is_status(table, target)
    if not is_status and not _is_status(table, target, _OUTCOME):
        return FollowUp()
    taken = {*aside, target, entry, duration}
    free = [name for name in table.columns if name not in taken]
    found = _times_named(table, free, _FOLLOW_UP)
    if not is_status:
        found = [name for name in found if _words(name) not in ("time", "时间", "stop")]
    elif not found and duration is None:
        found = _times_named(table, free, _LENGTH)
    several = len(found) + bool(duration) > 1 or bool(_times_named(table, aside, _FOLLOW_UP))
    statuses = [name for name in free if _is_status(table, name)] if several and (found or duration) else []
    if duration is None and len(found) == 1:
        duration, found = found[0], []
    if duration and entry is None:
        entry = next((name for name in free if _words(name) == _STARTS.get(_words(duration))), None)
    times = tuple(name for name in (entry, duration) if name)
    if clash := [name for name in times if name in kept]:
        raise part_of_outcome(clash[0])
    others = [name for name in free if name in {*found, *statuses} - {*times, *kept}]
    if task not in (None, "survival"):
        return FollowUp(others=(*times, *others))
    if duration is None and found:
        message = Message(
            'Several columns look like follow-up times: {names}. Name the one that goes with "{target}" with '
            "--duration. The other outcomes will be left out.",
            names=some(found),
            target=target,
        )
        raise InputError(message)
    if duration is None and asked:
        raise InputError(Message("A survival study needs the follow-up time. Name its column with --duration."))
    return FollowUp(times, tuple(others), guessed=not asked)


def status_of(table: Table, target: str, aside: list[str]) -> str | None:
    """The event, if the user named its follow-up time as the target. As a plain number, that would ignore censoring."""
    if not _times_named(table, [target], _FOLLOW_UP):
        return None
    statuses = [name for name in table.columns if name not in (target, *aside) and _is_status(table, name)]
    if len(statuses) > 1:
        message = Message(
            '"{name}" looks like a follow-up time. Give it to --duration, and its event to --target, one of: {names}. '
            "If it is a plain number, give --task regression.",
            name=target,
            names=some(statuses),
        )
        raise InputError(message)
    return next(iter(statuses), None)


def swap_note(duration: str, status: str) -> Message:
    return Message(
        '"{duration}" looks like the follow-up time of "{name}", which is now the target. To predict it as a plain '
        "number, give --task regression.",
        duration=duration,
        name=status,
    )


def part_of_outcome(name: str) -> InputError:
    return InputError(Message('"{name}" is part of the outcome, so it cannot be kept as a predictor.', name=name))


def _times_named(table: Table, names: list[str], pattern: re.Pattern[str]) -> list[str]:
    named = [name for name in names if pattern.fullmatch(_words(name)) and table.columns[name].kind == "number"]
    return [name for name in named if name in table.problems or table.frame[name].nunique() > 2]


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _is_status(table: Table, name: str, names: re.Pattern[str] = _STATUS) -> bool:
    """Whether it is called a status and coded as one, or is in words for death or relapse."""
    named = bool(names.fullmatch(_words(name)))
    if table.columns[name].kind != "category":
        if not named or table.columns[name].kind != "number":
            return False
        labels = [as_label(value) for value in table.frame[name].dropna().unique()[: MOST_CODES + 1]]
    else:
        labels = list(table.columns[name].levels)
    if not 0 < len(labels) <= MOST_CODES:
        return False
    words = {code_and_words(label)[1] for label in labels}
    coded = words <= set("01234") or words in _YES_OR_NO or (named and "event" in words)
    return (named and coded) or any(map(_EVENT_WORDS.fullmatch, words))


def find_event(
    table: Table, values: pd.Series, follow_up: FollowUp, positive: object, notes: list[Message]
) -> SurvivalColumn:
    """The target, with a note on how it was read. `values` are the status's, with no missing cell."""
    name = str(values.name)
    for time in follow_up.times:
        if table.column(time).dtype != np.float64 or table.columns[time].kind != "number":
            message = Message(
                '"{name}" must hold lengths of time as numbers, such as days since the start of follow-up.', name=time
            )
            raise InputError(message)
    distinct = np.unique(values) if values.dtype == np.float64 else values.cat.remove_unused_categories().cat.categories
    codes = tuple(map(as_label, distinct))
    if len(codes) > 2 * MOST_CODES:
        message = Message(
            'With a follow-up time, --target names the event, but "{name}" has {count:,} different values. Give the '
            "status to --target, and the time to --duration.",
            name=name,
            count=len(codes),
        )
        raise InputError(message)
    events = _default_events(values, codes, follow_up) if positive is None else _named_events(name, codes, positive)
    facts = {"name": name, "events": some(events), "duration": follow_up.times[-1]}
    if censored := [code for code in codes if code not in events]:
        message = Message(
            'Survival study: the time is "{duration}", the event is "{name}" = {events}, and censored is {censored}. '
            "Name another event with --positive.",
            censored=some(censored),
            **facts,
        )
    else:
        message = Message(
            'Survival study: the time is "{duration}", and every row has the event ("{name}" = {events}).', **facts
        )
    notes.append(message)
    if len(follow_up.times) > 1:
        notes.append(Message('Each row is at risk only after its "{entry}".', entry=follow_up.times[0]))
    if follow_up.guessed:
        message = Message(
            '"{duration}" was taken for the follow-up time by its name. To predict the status alone, give --task '
            "classification.",
            duration=follow_up.times[-1],
        )
        notes.append(message)
    times = tuple(table.columns[time] for time in follow_up.times)
    return SurvivalColumn(name, "survival", (), codes, events, times)


def _default_events(values: pd.Series, codes: tuple[str, ...], follow_up: FollowUp) -> tuple[str, ...]:
    name = str(values.name)
    if len(codes) > 2:
        message = Message(
            '"{name}" has the codes {codes}, and "{duration}" is its follow-up time. Name the event with --positive; '
            "the rest then count as censored.",
            name=name,
            codes=some(codes),
            duration=follow_up.times[-1],
        )
        raise InputError(message)
    words = {code_and_words(code)[1] for code in codes}
    reverse = bool(_REVERSED.fullmatch(_words(name))) and (words <= {"0", "1"} or words in _YES_OR_NO)
    if len(codes) == 2:
        return (find_target(values, "binary", None, [])[0].classes[not reverse],)
    is_event = words & {"1", "yes", "true", "是"} or (
        _EVENT_WORDS.fullmatch(min(words)) and not words & {"censored", "删失"}
    )
    if bool(is_event) == reverse:
        raise _too_few_events(name, 0)
    return codes


def _named_events(name: str, codes: tuple[str, ...], positive: object) -> tuple[str, ...]:
    """One code, or a list such as `1,2`."""
    levels, text = Levels(codes), as_label(positive)
    places = [levels.find(text)] if levels.find(text) is not None else list(map(levels.find, text.split(",")))
    if None in places:
        message = Message(
            'No row of "{name}" is "{label}", so there are no events. Its codes are: {codes}.',
            name=name,
            label=text,
            codes=some(codes),
        )
        raise InputError(message)
    return tuple(code for place, code in enumerate(codes) if place in places)


def _too_few_events(name: str, count: int) -> InputError:
    if not count:
        return InputError(
            Message(
                'There are no events in "{name}": every row is censored. Name the event with --positive.', name=name
            )
        )
    message = Message(
        'A survival study needs at least {least} events, and "{name}" has {count}.',
        least=FEWEST_EVENTS,
        name=name,
        count=count,
    )
    return InputError(message)
