"""Dates in their usual spellings, as days since 1970."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from functools import lru_cache
from math import nan
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?:(?:t|,? ?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(day + _TIME, re.ASCII)
    for day in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月(?: ?(?P<day>\d\d?) ?日?)?",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark)(?P<year>\d{4})",
        r"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark)(?P<year>\d\d)",
        r"(?P<first>\d\d)(?P<mark>\.)(?P<next>\d\d)\.(?P<year>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{3,9})\.?,?[- /]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.?[- ](?:(?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ])?(?P<year>\d{4})",
    )
]
_EPOCH = datetime(1970, 1, 1)


class Date(NamedTuple):
    """A cell's days since 1970 if the day comes first, and if the month does; NaN where it cannot be read so."""

    dmy: float = nan
    mdy: float = nan


@lru_cache(maxsize=1 << 16)
def read_date(text: str) -> Date:
    match = next(filter(None, (spelling.fullmatch(text.lower()) for spelling in _SPELLINGS)), None)
    if match is None:
        return Date()
    parts = {name: value for name, value in match.groupdict().items() if value}
    if "first" not in parts:
        days = _days(parts, parts["month"], parts.get("day", "1"))
        return Date(days, days)
    dmy = _days(parts, parts["next"], parts["first"])
    # Nobody who writes dates with points puts the month first.
    return Date(dmy, dmy if parts["mark"] == "." else _days(parts, parts["first"], parts["next"]))


def is_date(text: str) -> bool:
    dmy, mdy = read_date(text)
    return dmy == dmy or mdy == mdy


def _days(parts: dict[str, str], month: str, day: str) -> float:
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year += 2000 if year < 30 else 1900  # as spreadsheets do
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    try:
        month_number = int(month) if month.isdigit() else _MONTH_NUMBERS[month]
        moment = datetime(year, month_number, int(day), hour, int(parts.get("minute", 0)))
    except (KeyError, ValueError):
        return nan
    offset = timedelta(hours=int(parts.get("hours", 0)), minutes=int(parts.get("minutes", 0)))
    elapsed = moment - _EPOCH + timedelta(seconds=float(parts.get("second", 0)))
    return (elapsed + offset if parts.get("sign") == "-" else elapsed - offset) / timedelta(days=1)
