"""Dates in their usual spellings, as days since 1970. pandas parses them."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

# pandas would also take May, T1, MARCH1 or 1.2.3 for a date, so it is only asked about text with a month and a year.
_DATED = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d[-/]\d\d?|\d\d?[-/]\d\d?[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d\.\d\d\.\d\d"
    r"|(\d\d?\D{0,3})?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\D{0,8}(\d\d?\D{1,4})?(\d\d)?\d\d"
)
_CLOCK = re.compile(r"(?:t|,? )(?=\d\d?:\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])\d\d?\D\d+")
_CHINESE = re.compile(r" ?[年月] ?(?=\d)")


def _split(text: str) -> tuple[str, str]:
    """The day, or "" if there is none, and the time of day."""
    day, *clock = _CLOCK.split(_CHINESE.sub("-", text.lower()).replace("日", " ").replace("月", " "), 1)
    day = day.strip()
    has_year = len(numbers := re.findall(r"\d+", day)) > 1 or any(len(number) == 4 for number in numbers)
    return day if has_year and _DATED.fullmatch(day) else "", "".join(clock).upper()


def is_date(text: str) -> bool:
    """Whether the text has the form of a date, even of one that does not exist."""
    return bool(_split(text)[0])


def read_dates(texts: Sequence[str]) -> dict[str, np.ndarray]:
    """Each text's days since 1970 if the day comes first ("dmy") and if the month does ("mdy"), or NaN."""
    # Time stamps are all different, but their days and their times of day are few.
    (day_codes, days), (clock_codes, clocks) = (
        pd.factorize(np.array(parts, object)) for parts in zip(*map(_split, texts), strict=True)
    )
    times = _days(_parsed([f"1970-01-01 {clock}" for clock in clocks]))[clock_codes]
    days = [_with_century(day) for day in days]
    leading = [_YEAR_LAST.fullmatch(day) for day in days]
    first = np.array([int(match[1]) if match else 0 for match in leading])
    day_first = _parsed([day if match else None for day, match in zip(days, leading, strict=True)], dayfirst=True)
    month_first = _parsed(days)
    # pandas takes the order for a hint, and swaps day and month where it must.
    mdy = np.where((first == 0) | (month_first.month == first), _days(month_first), np.nan)
    dmy = np.where(first == 0, mdy, np.where(day_first.day == first, _days(day_first), np.nan))
    # Nobody who writes dates with points puts the month first.
    mdy = np.where([bool(match and match[2] == ".") for match in leading], dmy, mdy)
    return {"dmy": dmy[day_codes] + times, "mdy": mdy[day_codes] + times}


def _with_century(day: str) -> str:
    if not day or re.search(r"\d{4}", day):
        return day
    return f"{day[:-2]}{20 if int(day[-2:]) < 30 else 19}{day[-2:]}"  # as spreadsheets do


def _parsed(texts: Sequence[str | None], dayfirst: bool = False) -> pd.DatetimeIndex:
    return pd.to_datetime(pd.Index(texts, object), format="mixed", dayfirst=dayfirst, utc=True, errors="coerce")


def _days(moments: pd.DatetimeIndex) -> np.ndarray:
    return days_since_1970(moments.tz_localize(None).to_numpy())


def days_since_1970(moments: np.ndarray) -> np.ndarray:
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "D")
