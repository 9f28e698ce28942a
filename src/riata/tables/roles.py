"""What each column is for: a predictor, or an id, free text or a constant that is left out."""

from __future__ import annotations

import re
from enum import StrEnum

import numpy as np
import pandas as pd

from riata.language import Message
from riata.tables.vocabulary import (
    CODE,
    COMMENT,
    COUNTER,
    MEASUREMENT,
    SERIAL,
    SOME_ID,
    SUBJECT_ID,
    is_id_name,
    words_of,
)


class Role(StrEnum):
    """NUMBER, CATEGORY and DATE are predictors. An ID may have repeats, when it names subjects rather than rows."""

    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    ID = "id"
    ROW_NUMBER = "row_number"
    TEXT = "text"
    CONSTANT = "constant"
    EMPTY = "empty"
    UNREADABLE = "unreadable"
    OUTCOME = "outcome"  # a follow-up time, or the status of another event

    @property
    def is_predictor(self) -> bool:
        return self in (Role.NUMBER, Role.CATEGORY, Role.DATE)

    @property
    def label(self) -> Message:
        """The role in words, for the terminal and the report."""
        return _LABELS[self]


_LABELS = {
    Role.NUMBER: Message("number"),
    Role.CATEGORY: Message("category"),
    Role.DATE: Message("date"),
    Role.ID: Message("id"),
    Role.ROW_NUMBER: Message("row number"),
    Role.TEXT: Message("free text"),
    Role.CONSTANT: Message("constant"),
    Role.EMPTY: Message("empty"),
    Role.UNREADABLE: Message("unreadable"),
    Role.OUTCOME: Message("outcome"),
}

FEWEST_SUBJECTS = 5
_PRESSURE = re.compile(r"(\d{2,3}) ?/ ?(\d{2,3})(?: ?mmHg)?")


def names_subjects(labels: pd.Series, named: bool) -> bool:
    """Whether the repeats in an id show subjects. Unless it is `named` as an id, a few may be namesakes or chance."""
    counts = labels.value_counts()
    counts = counts[counts > 0]
    repeated = counts[counts > 1]
    if len(counts) < FEWEST_SUBJECTS:
        return False
    return len(repeated) > 0 if named else len(repeated) >= FEWEST_SUBJECTS and repeated.sum() >= 0.2 * counts.sum()


def role_of_numbers(values: np.ndarray, name: str | None, first: bool) -> Role:
    """The role of a numeric column. `name` is "" for a blank in the header, and None if there is no header.

    Being all different or sorted makes no id: measurements are too. It takes a name, or an exact count of the rows.
    """
    words = words_of(name or "")
    named = name is not None and (is_id_name(name) or bool(COUNTER.fullmatch(words)))
    if named and SOME_ID.fullmatch(words):
        known = values[~np.isnan(values)]
        distinct = len(np.unique(known))
        if FEWEST_SUBJECTS <= distinct < len(known) and (SUBJECT_ID.fullmatch(words) or not (known % 1).any()):
            return Role.ID
    start = [value for value in values[:200].tolist() if value == value]
    if 1 < len(set(start)) < len(start) and not (named or first):
        return Role.NUMBER
    if len(set(start)) > 1 and any(value % 1 for value in start):
        return Role.NUMBER
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low):
        return Role.EMPTY
    if low == high:
        # A box that is ticked with 1 or left blank.
        return Role.CATEGORY if low == 1 and np.isnan(values).any() else Role.CONSTANT
    if low < 0 or not (named or first or high - low + 1 == len(values)):
        return Role.NUMBER
    values = values[~np.isnan(values)]
    if (values != np.floor(values)).any():
        return Role.NUMBER
    rows, rising = len(values), bool((values[1:] > values[:-1]).all())
    counts_rows = rising and high - low + 1 == rows
    distinct = rows if rising else len(np.unique(values))
    if named and _names_an_id(
        words, distinct, rows, dense=rising or high - low < 3 * rows, unnamed=name == "" and first
    ):
        return Role.ROW_NUMBER if counts_rows and low <= 1 else Role.ID
    if named and (SOME_ID.fullmatch(words) or CODE.fullmatch(words)):
        return Role.CATEGORY
    if MEASUREMENT.search(words) or re.fullmatch(r"x\d*|t", name or "") or (low >= 1800 and high <= 2100):
        return Role.NUMBER
    if counts_rows and low <= 1 and rows >= (10 if first else 30):
        return Role.ROW_NUMBER
    if first and rows >= 30 and distinct == rows == high - low + 1 and (low <= 1 or (rising and low % 100 <= 1)):
        return Role.ID
    if first and rows >= 20 and distinct >= 0.9 * rows and (values % 10 == 0).mean() < 0.3:
        # Long serial numbers. Under a name, which could be that of an amount, they must all start alike.
        start_alike = low >= 1e7 and high - low < 0.05 * low
        if start_alike or (name is None and np.median(values) >= 1e5):
            return Role.ID
    return Role.NUMBER


def _names_an_id(words: str, distinct: int, rows: int, dense: bool, unnamed: bool) -> bool:
    if SUBJECT_ID.fullmatch(words):
        return distinct > 2 or distinct == rows
    if SOME_ID.fullmatch(words):
        return distinct >= FEWEST_SUBJECTS or 2 * distinct > rows
    if CODE.fullmatch(words):
        return distinct > 50 or 2 * distinct > rows
    if SERIAL.fullmatch(words) or unnamed:
        return distinct >= 0.9 * rows or words in ("unnamed 0", "index level") or unnamed
    return distinct == rows and dense and bool(COUNTER.fullmatch(words))


def role_of_labels(levels: tuple[str, ...], filled: int, rows: int, name: str | None, first: bool) -> Role:
    """The role of a column with these levels in `filled` of its rows."""
    if not filled:
        return Role.EMPTY
    if len(levels) == 1:
        return Role.CONSTANT if filled == rows else Role.CATEGORY
    count = len(levels)
    # A "subject" can be maths or history, whereas the labels of people are many, or are numbered.
    coded = count > 12 or count == filled or any(character.isdigit() for character in levels[0])
    coded = coded or bool(SOME_ID.fullmatch(words_of(name or "")) and count >= FEWEST_SUBJECTS)
    if name is not None and coded and _names_an_id(words_of(name), count, filled, dense=count > 4, unnamed=False):
        return Role.ID
    prose = is_prose(levels)
    unique = count >= 0.9 * filled and (filled >= 10 or prose or (name == "" and first))
    if unique or (count > 30 and 2 * count > filled) or (prose and count > 100):
        return role_of_text(levels, name)
    return Role.CATEGORY


def role_of_text(texts: tuple[str, ...], name: str | None) -> Role:
    """The role of labels that are mostly different. Unlike names and codes, comments have words in lower case."""
    sample = texts[:: max(1, len(texts) // 100)]
    phrases = sum(bool(re.search(r" [a-z]{2,}\b|[，。！]", text)) for text in sample)
    is_comment = 2 * phrases > len(sample) or bool(COMMENT.search(words_of(name or "")))
    return Role.TEXT if is_comment or is_prose(texts) or are_pressures(texts) else Role.ID


def are_pressures(levels: tuple[str, ...]) -> bool:
    """Blood pressures such as 120/80 are nearly all different, as ids are, and their chance repeats are no subjects."""
    if len(levels) < 5:
        return False
    pairs = [(int(match[1]), int(match[2])) for match in map(_PRESSURE.fullmatch, levels[:100]) if match]
    plausible = sum(50 <= upper <= 300 and 30 <= lower < upper for upper, lower in pairs)
    return plausible >= 0.9 * len(levels[:100])


def is_prose(texts: tuple[str, ...]) -> bool:
    """Four words or so, on average. Two Chinese characters make a word."""
    sample = texts[:: max(1, len(texts) // 100)]
    return sum(len(re.findall(r"[\u4e00-\u9fff]{1,2}|[^\s\u4e00-\u9fff]+", text)) for text in sample) >= 4 * len(sample)
