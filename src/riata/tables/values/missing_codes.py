"""Numbers that stand for a missing value, such as 99999 or -200: they look like codes, and lie beyond a wide gap."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from riata.tables.literals.labels import number_label

# The rows that show how a column's other values are spread.
SAMPLE_ROWS = 20_000
_MOST_CODES = 5
_NINES = re.compile(r"9+(\.9+)?")
# Surveys tell reasons apart by the codes next to the nines: 97, 98 and 99, or 7777 and 9999.
_NEAR_NINES = re.compile(r"9*[6-9]|7+|8+")


def is_nines(value: float) -> bool:
    return abs(value) % 10 >= 9 and bool(_NINES.fullmatch(number_label(abs(value))))


def codes_in(values: np.ndarray) -> dict[float, int]:
    """The codes of a whole column and their rows. Most columns are cleared by their least and greatest values."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    for value in (low, high):
        if is_nines(value) or (low < 0 and _is_round(value) and np.count_nonzero(values == value) > 1):
            return find_codes(values[:SAMPLE_ROWS], extremes_of(values))
    return {}


def may_be_code(value: float) -> bool:
    """Whether a column's least or greatest value leaves open that it has codes."""
    return is_nines(value) or _is_round(value)


def _is_round(value: float) -> bool:
    return abs(value) >= 1 and value % (1 if abs(value) < 99 else 0.25) == 0


def extremes_of(values: np.ndarray) -> Counter[float]:
    """The rows of the outermost values, from each end up to the first that can be no code. Those of batches add up."""
    found: Counter[float] = Counter()
    for outermost in (np.fmin, np.fmax):
        rest = values
        for _ in range(_MOST_CODES + 1):
            value = float(outermost.reduce(rest, initial=np.nan))
            if not np.isfinite(value):
                break
            others = rest != value
            found[value] = len(rest) - int(np.count_nonzero(others))
            if not (value % 0.25 == 0 or is_nines(value)):
                break
            rest = rest[others]
    return found


def find_codes(sample: np.ndarray, extremes: Counter[float]) -> dict[float, int]:
    """The codes of a column and their rows, from some of its values and the `extremes_of` all."""
    distinct = np.union1d(sample[np.isfinite(sample)], list(extremes))
    codes: dict[float, int] = {}
    # A code at one end hides one at the other. So the low end is first judged without any nines at the high end.
    for sign in (-1, 1, -1):
        rising = np.sort(sign * distinct[~np.isin(distinct, list(codes))])
        if len(rising) < 3 or not (is_nines(rising[-1]) or extremes[sign * rising[-1]] > 1):
            continue
        inner = int(sign < 0 and rising[0] < -9 and is_nines(rising[0]) and not codes)
        for count in range(min(_MOST_CODES, len(rising) - inner - 2), 0, -1):
            rows = {float(sign * value): extremes[sign * value] for value in rising[-count:]}
            if _are_codes(rising[-count:], rising[inner:-count], sum(rows.values()), sign):
                codes |= rows
                break
    return dict(sorted(codes.items()))


def _are_codes(outer: np.ndarray, rest: np.ndarray, rows: int, sign: int) -> bool:
    """`outer` lies above `rest`. Both are distinct rising values, which have been multiplied by `sign`."""
    gap, span = outer[0] - rest[-1], rest[-1] - rest[0]
    alone_in_sign = outer[0] > 0 >= rest[-1]
    repeated = rows >= 3 * len(outer)
    labels = [number_label(abs(value)) for value in outer.tolist()]
    if any(map(_NINES.fullmatch, labels)) and all(_NINES.fullmatch(x) or _NEAR_NINES.fullmatch(x) for x in labels):
        if not alone_in_sign:
            return outer[0] > 0 and _are_far_nines(outer, rest, repeated)
        if repeated or outer[-1] >= 999 or (outer[-1] >= 99 and gap > span):
            return _is_wide_at_the_edge(gap, rest)
    if sign < 0 and rows >= 3 and set(outer) <= {2, 3} and rest[-1] == -1 and _is_scale(rest, 10):
        return True  # 问卷星 writes -2 for an empty answer and -3 for a skipped one
    if len(rest) < 10 or not all(map(_is_round, outer)):
        return False
    if alone_in_sign and repeated:
        return _is_wide_at_the_edge(gap, rest) and gap > outer[-1] - outer[0]
    # A negative number that recurs exactly, far from all others, is a code even if some of them are negative too.
    return sign < 0 < outer[0] and len(outer) == 1 and rows > 1 and gap > 3 * span


def _are_far_nines(outer: np.ndarray, rest: np.ndarray, repeated: bool) -> bool:
    gap, span = outer[0] - rest[-1], rest[-1] - rest[0]
    if outer[-1] < 10:  # a 9 is too common a number, except beside a short scale of answers
        return repeated and _is_scale(rest, 5) and outer[0] >= 7
    if 2 * sum(number_label(value).endswith("9") for value in rest[-20:].tolist()) > len(rest[-20:]):
        return False  # prices
    if gap < 0.3 * outer[0]:
        return False  # 99 after the years 92 and 95
    if len(rest) < 10 and not repeated:
        return bool(gap > 10 * span)
    long_tail = rest[-1] - np.median(rest) > 0.8 * span
    return bool(gap > (1 if repeated and not long_tail else 2) * span)


def _is_scale(values: np.ndarray, most: int) -> bool:
    """Whether the values count up from 0 or 1, as the answers to a question do."""
    sizes = np.abs(values)
    return bool(sizes.min() <= 1 and sizes.max() <= most and (np.diff(values) == 1).all())


def _is_wide_at_the_edge(gap: float, rest: np.ndarray) -> bool:
    """A column of one sign ends sharply, so a gap is wide if it is wide for the values next to it."""
    edge = rest[-max(2, len(rest) // 10) :]
    return bool(gap > edge[-1] - edge[0] and gap > 2 * np.diff(edge).mean())
