"""Finding what each column holds: numbers, durations, dates, the labels of a category, or other text."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa

from riata.tables import limits
from riata.tables.literals.dates import find_first_year, is_date
from riata.tables.literals.durations import SECONDS
from riata.tables.literals.labels import as_label
from riata.tables.literals.missing import is_result
from riata.tables.literals.numbers import BOUND, choices_in
from riata.tables.values.columns import Column, Kind
from riata.tables.values.convert import Converter
from riata.tables.values.spellings import Spellings, readable
from riata.tables.vocabulary import is_birth_name, is_code_name, is_id_name, is_measurement_name

_PROBE = 5 * limits.LEVELS


def find_kind(converter: Converter, name: str, asked: Kind | None = None) -> Column:
    """What the column holds, unless the user `asked` for a kind."""
    if asked == "number":
        converter.use_codes(name)
    raw = converter.raw[name]
    if asked == "category" or (asked is None and (pa.types.is_dictionary(raw.type) or _has_long_codes(raw))):
        return _category(converter, name)
    if pa.types.is_timestamp(raw.type):
        return Column(name, "date")
    if pa.types.is_duration(raw.type):
        in_days = not (raw.drop_null().to_numpy() % np.timedelta64(1, "D")).any()
        return Column(name, "number", duration="days" if in_days else "hours")
    if converter.is_parsed(name):
        return Column(name, "date" if asked is None and _has_compact_dates(converter, name) else "number")
    if asked is None and len(raw) > 4 * _PROBE:
        # A long column of ids or time stamps would cost a Python call for every row.
        probe = Spellings(raw.take(np.linspace(0, len(raw) - 1, _PROBE).astype(int)), converter.missing)
        if len(probe.texts) > 0.98 * _PROBE:
            if _of_text(converter, probe, name).kind == "category":
                return Column(name, "text")
            with suppress(pa.ArrowInvalid):
                converter.raw[name] = raw.cast(pa.timestamp("us", "UTC" if probe.texts[0].endswith("Z") else None))
                return Column(name, "date")
    spellings = converter.spellings(name)
    if asked == "number":
        return _duration(spellings, name) or Column(name, "number", unit=_unit(spellings))
    column = _of_text(converter, spellings, name)
    return _category(converter, name) if column.kind == "category" else column


def _category(converter: Converter, name: str) -> Column:
    return Column(name, "category", converter.levels(name), codes=tuple(converter.codes.get(name, {}).items()))


def _has_long_codes(raw: pa.ChunkedArray) -> bool:
    return raw.type == pa.int64() and np.fmax.reduce(raw[:_PROBE].to_numpy(), initial=0) > 2**53


def _has_compact_dates(converter: Converter, name: str) -> bool:
    """Whole numbers such as 20200131. Few other numbers of eight digits have a month and a day."""
    raw = converter.raw[name]
    first = next((value for cell in raw[:_PROBE] if (value := cell.as_py())), 0)
    return 19e6 < first < 21e12 and is_date(as_label(first)) and _are_compact_dates(converter.spellings(name), name)


def _are_compact_dates(spellings: Spellings, name: str) -> bool:
    if is_id_name(name) or not is_date(spellings.texts[int(np.argmax(spellings.filled))]):
        return False
    return spellings.rows(readable(spellings.dates())) >= max(2, 0.95 * spellings.rows(spellings.filled))


def _of_text(converter: Converter, spellings: Spellings, name: str) -> Column:
    """A category's levels are left out."""
    filled, labels = spellings.filled, Column(name, "category")
    if not filled.any():
        return labels if spellings.labels else Column(name, "number")
    if not any(character.isdigit() for text in spellings.texts for character in text):
        return labels
    if is_id_name(name) and (filled & ~readable(spellings.numbers)).any():
        return labels
    if duration := _duration(spellings, name):
        return duration
    if _are_padded_codes(spellings, name) or _are_choices(converter, spellings):
        return labels
    if _holds_numbers(spellings, bool(converter.options.below_limit)) and not _are_compact_dates(spellings, name):
        return Column(name, "number", unit=_unit(spellings))
    if 2 * spellings.rows(readable(spellings.dates())) > spellings.rows(filled):
        return Column(name, "date", first_year=find_first_year(spellings.texts, is_birth_name(name)))
    return labels


def _duration(spellings: Spellings, name: str) -> Column | None:
    as_hours, as_minutes, parts = spellings.durations
    sure, doubtful = (parts > 1) & (as_hours == as_minutes), as_hours != as_minutes
    doubtful &= parts > 1
    rows = spellings.rows(spellings.filled)
    if not sure.any() and not doubtful.any():
        return _duration_in_one_unit(spellings, name)
    if not sure.any():
        # Titres and ratios, such as 1:40, shares that add up, such as 70:30, and a few times of day are labels.
        are_shares = len(set(as_minutes[doubtful] // 60 + as_minutes[doubtful] % 60)) == 1
        varied = len(set(as_hours[doubtful] // 3600)) > 1 or doubtful.sum() > 8
        few = doubtful.sum() <= 5 and rows >= 3 * doubtful.sum()
        if few or are_shares or not varied or spellings.rows(doubtful) < 0.9 * rows:
            return None
        return Column(name, "number", duration="hours")
    if 2 * spellings.rows(parts > 0) <= rows:
        return None
    if parts.max() == 2 and np.abs(as_hours[sure]).max() < 3600:
        return Column(name, "number", duration="minutes")
    # Beside 1:02:03, the cell 59:30 is minutes and seconds; beside 12:30:15, the cell 12:45 is not.
    typical = np.log1p(np.median(np.abs(as_hours[sure])))
    misfit = [np.abs(np.log1p(np.abs(own[doubtful])) - typical).sum() for own in (as_hours, as_minutes)]
    return Column(name, "number", duration="minutes" if misfit[1] < misfit[0] else "hours")


def _duration_in_one_unit(spellings: Spellings, name: str) -> Column | None:
    """Cells such as 45s. A few are the labels of time points, and 12m or 80分 may be metres or marks."""
    seconds, _, parts = spellings.durations
    is_time = (parts == 1) & np.array([not text.lower().endswith(("m", "分")) for text in spellings.texts])
    # A bare number among them, or a unit that numbers are read with, makes them plain numbers.
    if is_time.sum() <= 12 or readable(spellings.numbers).any() or (spellings.filled & (parts == 0)).sum() > 2:
        return None
    if not (seconds[is_time] % SECONDS["days"]).any():
        return Column(name, "number", duration="days")
    return Column(name, "number", duration="minutes" if np.median(seconds[is_time]) < SECONDS["hours"] else "hours")


def _are_padded_codes(spellings: Spellings, name: str) -> bool:
    """Zeros pad a number whose values fill a range, and a code whose values are few, scattered or all different."""
    numbers = readable(spellings.numbers)
    texts = [text for text, is_number in zip(spellings.texts, numbers, strict=True) if is_number]
    if not texts or not all(map(str.isdecimal, texts)):
        return False
    if max(map(len, texts)) > 15:  # no float holds so many digits
        return True
    if not any(len(text) > 1 and text[0] == "0" for text in texts):
        return False
    lettered = (re.fullmatch(r"\d+[A-Za-z]|[A-Za-z]\d+", text) for text in spellings.texts)
    if is_code_name(name) or any(lettered):
        return True
    values, rows = np.unique(list(map(int, texts))), spellings.rows(numbers)
    middle = values[len(values) // 20 : len(values) - len(values) // 20]
    fills_range = len(middle) >= 0.3 * min(middle[-1] - middle[0] + 1, rows)
    if is_measurement_name(name):
        return not fills_range
    return not fills_range or len(values) <= 8 or max(map(len, texts)) > 4 or len(values) == rows >= 30


def _are_choices(converter: Converter, spellings: Spellings) -> bool:
    """Whether the cells list the answers that were ticked, as 1, 2 and "1,2" do, rather than being decimals."""
    ticked = choices_in(text for text, filled in zip(spellings.texts, spellings.filled, strict=True) if filled)
    if not ticked:
        return False
    if spellings.rows(spellings.filled & ~readable(spellings.numbers)) > 1:
        return True
    mark = converter.options.decimal or converter.shown_mark
    lists = [own for own in ticked if len(own) > 1]
    alone, listed = {own[0] for own in ticked if len(own) == 1}, {answer for own in lists for answer in own}
    if mark == "," or any(len(own) > 2 for own in lists) or (5 not in alone and all(own[1] == 5 for own in lists)):
        return False
    rising = len(lists) > 1 and all(own == sorted(own) for own in lists)
    if mark == ".":
        return rising or 2 * len(listed & alone) >= len(listed)
    return rising and listed <= alone


def _holds_numbers(spellings: Spellings, with_bounds: bool) -> bool:
    """Whether the column is meant to hold numbers, even if some cells are not."""
    texts, filled = spellings.texts, spellings.filled
    numbers = readable(spellings.numbers)
    others = filled & ~numbers
    words = others & np.array([not BOUND.fullmatch(text) for text in texts])
    if not numbers.any():
        return with_bounds and not words.any()
    whole = all(text.isdecimal() for text, number in zip(texts, numbers, strict=True) if number)
    units = set(spellings.units[numbers]) - {""}
    if len(units) > (1 if numbers.sum() <= 12 else 5):
        return False  # 1 day, 2 weeks, 3 months
    if not (words if with_bounds else others).any():
        return True
    are_measured = not whole or (numbers.sum() > 2 and spellings.counts[numbers].max() == 1)
    if are_measured and not units and all(is_result(texts[index]) for index in np.flatnonzero(words)):
        return True
    # A few whole numbers beside labels that come up again and again, as in 0, 1, 2, 3+, are a scale of answers.
    recurring = spellings.counts[others].max() >= 3 and spellings.rows(others) > 0.05 * spellings.rows(filled)
    if recurring and numbers.sum() <= 10 and (whole or spellings.units[numbers].all()):
        return False
    share = 1 - spellings.rows(words) / spellings.rows(filled)
    if words.sum() <= 10:
        return share >= 0.5 or numbers.sum() > 2 * words.sum() + 2
    return share >= (0.9 if whole else 0.5)


def _unit(spellings: Spellings) -> str:
    numbers = readable(spellings.numbers)
    rows: Counter[str] = Counter({"": 0})
    for unit, count in zip(spellings.units[numbers], spellings.counts[numbers], strict=True):
        rows[unit] += count
    return rows.most_common(1)[0][0]
