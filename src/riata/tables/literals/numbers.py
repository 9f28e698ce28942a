"""Numbers as people write them: 1,234.5 and 1.234,5, (12), 12%, $12 and 12 kg."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from math import nan
from typing import NamedTuple

_CURRENCY = "[$€£¥₹]"
_UNIT = rf"%|{_CURRENCY}|°[CF]?|[kmμ]?g|[kcmnμ]m|m[lL]|mmHg|岁|元|天| [^\W\d_][\w/%°^]{{0,9}}"
_SPELLING = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<currency>{_CURRENCY}) ?(?P<late_sign>-?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<minus>-?)(?: ?(?P<unit>{_UNIT}))?"
)
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
# A bound, such as <0.01, is no number, but it shows that its column holds numbers.
BOUND = re.compile(rf"(?P<side>[<>≤≥~＜＞]|小于|低于|大于)=? ?(?P<limit>-?[\d.,]+(?:[eE][-+]?\d+)?(?: ?(?:{_UNIT}))?)")
BELOW = ("<", "≤", "＜", "小于", "低于")
_CHOICES = re.compile(r"([12]?\d)(?: ?[,;|，；、 ] ?[12]?\d)*")


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; NaN where it cannot be read so."""

    point: float = nan
    comma: float = nan
    unit: str = ""


@lru_cache(maxsize=1 << 16)
def read_number(text: str) -> Number:
    if not text.isascii():
        # NFKC would turn 10³ into 103.
        text = "".join(c if c.isdigit() and not c.isdecimal() else unicodedata.normalize("NFKC", c) for c in text)
        text = text.replace("−", "-").replace("–", "-").replace("’", "'")
    bracketed = text.startswith("(") and text.endswith(")")
    match = _SPELLING.fullmatch(text[1:-1] if bracketed else text)
    if not match:
        return Number()
    signs = match["sign"] + (match["late_sign"] or "") + match["minus"] + "-" * bracketed
    if len(signs) > 1:
        return Number()
    unit = (match["currency"] or "") + (match["unit"] or "").strip()
    exponent = int((match["exponent"] or "e0")[1:]) - 2 * (unit == "%")

    def value(mark: str) -> float:
        if not _DIGITS[mark].fullmatch(match["digits"]):
            return nan
        whole, _, fraction = match["digits"].partition(mark)
        whole = re.sub(r"\D", "", whole)
        return float(f"{signs}{whole}.{fraction}e{exponent}") if (whole + fraction).isdigit() else nan

    return Number(value("."), value(","), unit)


def is_number(text: str) -> bool:
    point, comma, _ = read_number(text)
    return point == point or comma == comma


def choices_in(texts: Iterable[str]) -> list[list[int]]:
    """Each cell as a list of small numbers, if all may be the ticked answers to a question, and some are several."""
    ticked = []
    for text in texts:
        answers = list(map(int, re.findall(r"\d+", text))) if _CHOICES.fullmatch(text) else []
        if not answers or len(set(answers)) < len(answers) or 0 in answers[1:]:
            return []
        ticked.append(answers)
    return ticked if any(len(answers) > 1 for answers in ticked) else []
