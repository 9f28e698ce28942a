"""Lengths of time and times of day: 2:43:40, 43:40, 1 day, 6:00:00, 1h 30m and 2小时30分."""

from __future__ import annotations

import re
from functools import lru_cache
from math import nan
from typing import NamedTuple

SECONDS = {"days": 86400, "hours": 3600, "minutes": 60}
_CLOCK = re.compile(
    r"(?P<sign>-?)(?:(?P<days>\d+) ?(?:days?|d|天),? ?(?P<plus>\+?))?(?P<first>\d{1,4}):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?:[.,](?P<fraction>\d+))? ?(?P<half>[ap]m)?"
)
_WORDED = re.compile(
    r"p?(?:(\d+) ?(?:days?|d|天),? ?)?t?(?:(\d+) ?(?:hours?|hrs?|h|个?小时|时),? ?)?"
    r"(?:(\d+) ?(?:minutes?|mins?|m|分钟?),? ?)?(?:(\d+(?:\.\d+)?) ?(?:seconds?|secs?|s|秒))?"
)


class Duration(NamedTuple):
    """A cell's seconds if 43:40 is hours and minutes, and if it is minutes and seconds; NaN if it is no duration.

    parts: how many numbers it has. One alone, as in 30 min, may as well be a label or another unit.
    """

    as_hours: float = nan
    as_minutes: float = nan
    parts: int = 0


@lru_cache(maxsize=1 << 16)
def read_duration(text: str) -> Duration:
    text = text.lower().replace("：", ":")
    if clock := _CLOCK.fullmatch(text):
        return _clock_duration(clock)
    worded = _WORDED.fullmatch(text)
    if not worded or not any(worded.groups()):
        return Duration()
    seconds = sum(float(part or 0) * size for part, size in zip(worded.groups(), (86400, 3600, 60, 1), strict=True))
    return Duration(seconds, seconds, sum(map(bool, worded.groups())))


def _clock_duration(clock: re.Match[str]) -> Duration:
    first, second, fraction = int(clock["first"]), int(clock["second"]), float(f"0.{clock['fraction'] or 0}")
    if clock["half"]:
        first = first % 12 + 12 * (clock["half"] == "pm")
    as_hours = 3600 * first + 60 * second + int(clock["third"] or 0) + fraction
    as_minutes = 60 * first + second + fraction
    if clock["third"] or clock["days"] or clock["half"]:
        as_minutes = as_hours
    elif clock["fraction"]:
        as_hours = as_minutes
    sign = -1 if clock["sign"] else 1
    # Python and pandas write minus one hour as -1 day, 23:00:00.
    days, sign = sign * 86400 * int(clock["days"] or 0), 1 if clock["days"] else sign
    return Duration(days + sign * as_hours, days + sign * as_minutes, 2 + bool(clock["third"]))


def is_duration(text: str) -> bool:
    return read_duration(text).parts > 1
