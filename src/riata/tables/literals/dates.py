"""Dates in their usual spellings, as days since 1970. pandas parses them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[-/., ]{0,2}"
# pandas would also take May, T1, MARCH1 or 1.2.3 for a date, so it is only asked about text with a month and a year.
_DATED = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d[-/]\d\d|\d\d?[-/]\d\d?[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d\.\d\d\.\d\d"
    rf"|\d\d?\D{{0,3}}{_MONTH}(\d\d)?\d\d|{_MONTH}(\d\d?\D{{1,4}})?\d{{4}}"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)(?:[t ]?([0-2]\d)([0-5]\d)([0-5]\d)?)?")
SPREADSHEET_FIRST_YEAR = 1930
_CLOCK = re.compile(r"(?:t|,? )(?=\d\d?:\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])\d\d?\D\d+")
_CHINESE = re.compile(r"(\d{4}) ?年 ?(\d\d?) ?月(?: ?(\d\d?)(?![\d:]) ?日?)? ?")


def _split(text: str) -> tuple[str, str]:
    """The day, or "" if there is none, and the time of day."""
    if compact := _COMPACT.fullmatch(text.lower()):
        return "-".join(compact.groups()[:3]), ":".join(filter(None, compact.groups()[3:]))
    day, *clock = _CLOCK.split(_CHINESE.sub(lambda date: f"{date[1]}-{date[2]}-{date[3] or 1} ", text.lower()), 1)
    return day.strip() if _DATED.fullmatch(day.strip()) else "", "".join(clock).upper()


def is_date(text: str) -> bool:
    """Whether the text has the form of a date, even of one that does not exist."""
    return bool(_split(text)[0])


def read_dates(texts: Sequence[str], first_year: int) -> dict[str, np.ndarray]:
    """Each text's days since 1970 if the day comes first ("dmy") and if the month does ("mdy"), or NaN.

    A year of two digits lies in the hundred years from `first_year` on.
    """
    # Time stamps are all different, but their days and their times of day are few.
    (day_codes, days), (clock_codes, clocks) = (
        pd.factorize(np.array(parts, object)) for parts in zip(*map(_split, texts), strict=True)
    )
    times = _days(_parsed([f"1970-01-01 {clock}" for clock in clocks]))[clock_codes]
    days = [f"{day[:-2]}{_year(int(day[-2:]), first_year)}" if _lacks_century(day) else day for day in days]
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


def _lacks_century(day: str) -> bool:
    return bool(day) and not re.search(r"\d{4}", day)


def _year(digits: int, first_year: int) -> int:
    return first_year + (digits - first_year) % 100


def find_first_year(texts: Sequence[str], is_past: bool) -> int:
    """Where the hundred years start in which a column's years of two digits lie closest together; 0 if it has none.

    They end within ten years from now, or by now if they are surely past, as births are.
    """
    days = (_split(text)[0] for text in texts)
    digits = {int(day[-2:]) for day in days if _lacks_century(day)}
    if not digits:
        return 0
    now = date.today().year
    latest = now if is_past else now + 10
    spans = []
    for last in (_year(own, latest - 99) for own in digits):
        first = min(_year(own, last - 99) for own in digits)
        spans.append((first < now - 125, last - first, first))
    _, span, first = min(spans)
    centred = first - (99 - span) // 2  # which leaves room at both ends for the dates of new rows
    return min(centred, now - 99) if is_past else centred


def _parsed(texts: Sequence[str | None], dayfirst: bool = False) -> pd.DatetimeIndex:
    return pd.to_datetime(pd.Index(texts, object), format="mixed", dayfirst=dayfirst, utc=True, errors="coerce")


def _days(moments: pd.DatetimeIndex) -> np.ndarray:
    return days_since_1970(moments.tz_localize(None).to_numpy())


def days_since_1970(moments: np.ndarray) -> np.ndarray:
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "D")
