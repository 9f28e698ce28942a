"""Finding what each column holds: numbers, dates, the labels of a category, or other text."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riata.tables import limits
from riata.tables.literals.numbers import BOUND, CODE
from riata.tables.roles import is_id_name
from riata.tables.values.columns import Column, Kind
from riata.tables.values.convert import Converter
from riata.tables.values.spellings import Spellings, readable

_PROBE = 5 * limits.LEVELS


def find_kind(converter: Converter, name: str, asked: Kind | None = None) -> Column:
    """What the column holds, unless the user `asked` for a kind."""
    raw = converter.raw[name]
    if asked == "category" or (asked is None and (pa.types.is_dictionary(raw.type) or _has_long_codes(raw))):
        return Column(name, "category", converter.levels(name))
    if converter.is_parsed(name):
        return Column(name, "date" if pa.types.is_timestamp(raw.type) else "number")
    if asked is None and len(raw) > 4 * _PROBE:
        # A long column of ids or time stamps would cost a Python call for every row.
        probe = Spellings(raw.take(np.linspace(0, len(raw) - 1, _PROBE).astype(int)), converter.missing)
        if len(probe.texts) > 0.98 * _PROBE:
            if _kind(probe) == "category":
                return Column(name, "text")
            with suppress(pa.ArrowInvalid):
                converter.raw[name] = raw.cast(pa.timestamp("us", "UTC" if probe.texts[0].endswith("Z") else None))
                return Column(name, "date")
    spellings = converter.spellings(name)
    kind = asked or ("category" if is_id_name(name) and _has_words(spellings) else _kind(spellings))
    if kind == "category":
        return Column(name, kind, converter.levels(name))
    return Column(name, kind, unit=_unit(spellings) if kind == "number" else "")


def _has_long_codes(raw: pa.ChunkedArray) -> bool:
    return raw.type == pa.int64() and (pc.max(raw[:_PROBE]).as_py() or 0) > 2**53


def _has_words(spellings: Spellings) -> bool:
    return bool((spellings.filled & ~readable(spellings.numbers)).any())


def _kind(spellings: Spellings) -> Kind:
    filled = spellings.filled
    if not filled.any():
        return "category" if spellings.labels else "number"
    if not any(character.isdigit() for text in spellings.texts for character in text):
        return "category"
    if _holds_numbers(spellings):
        return "number"
    return "date" if 2 * spellings.rows(readable(spellings.dates)) > spellings.rows(filled) else "category"


def _holds_numbers(spellings: Spellings) -> bool:
    """Whether the column is meant to hold numbers, even if some cells are not."""
    texts, filled = spellings.texts, spellings.filled
    numbers = readable(spellings.numbers)
    if not numbers.any():
        return False
    whole = all(text.isdecimal() for text, number in zip(texts, numbers, strict=True) if number)
    if whole and any(CODE.fullmatch(text) for text in texts):
        return False
    units = set(spellings.units[numbers]) - {""}
    if len(units) > (1 if numbers.sum() <= 12 else 5):
        return False  # 1 day, 2 weeks, 3 months
    others = filled & ~numbers
    if not others.any():
        return True
    # A few whole numbers beside labels that come up again and again, as in 0, 1, 2, 3+, are a scale of answers.
    recurring = spellings.counts[others].max() >= 3 and spellings.rows(others) > 0.05 * spellings.rows(filled)
    if recurring and numbers.sum() <= 10 and (whole or spellings.units[numbers].all()):
        return False
    words = others & np.array([not BOUND.fullmatch(text) for text in texts])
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
