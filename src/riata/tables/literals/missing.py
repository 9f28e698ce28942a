"""When a cell says that it has no value."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from riata.tables.literals.labels import fold

USUAL_MISSING = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "?", "."),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
_USUAL = {mark.casefold() for mark in USUAL_MISSING}
# Among numbers or dates these can only mean "no value". Among labels they can be a label: "-" is a negative test.
_NO_VALUE = re.compile(
    r"'?[-–—_*?./\\… ]+|\.[a-z]|\\n|n\.? ?a|k\.? ?a|unk|dk|tb[ad]|qns|miss|empty|pending|skip(ped)?|omitted"
    r"|ni|nask|asku|navu"
    r"|(data |value |system )?(missing|unknown|unavailable)( data| values?)?|refus(ed|al)( to \w+)?"
    r"|declined?( to \w+)?|withheld|redacted|confidential|inapplicable|does not apply|unsure"
    r"|lost( to follow ?up)?|insufficient (sample|data)|(prefer|rather) not( to)? \w+"
    r"|(don'?t|do not|can'?t|cannot) (know|remember|recall|say)"
    r"|(not ?(yet )?|un|non ?)(avail(able)?|applicable|known|reported|recorded|measured|tested|done|performed|assessed"
    r"|evaluated|evaluable|collected|stated|specified|given|provided|answered|asked|determined|documented|disclosed"
    r"|obtained|examined|analy[sz]ed|sampled|entered|ascertained|defined|taken|sure)"
    r"|no ?(data|answer|value|info(rmation)?|record|entry|sample|reading|measurement|result|reply)"
    r"|unbekannt|keine angabe|fehlt|inconnue?|manquante?|non renseignée?|desconocid[oa]|sin datos?|ns/nc"
    r"|(数据|资料|信息)?(缺失值?|缺测|缺省|不详|不明|丢失)|缺考?|暂缺|空缺|空值?|跳过|未知|不清楚?|不知道?|不确定|不适用"
    r"|不记得|记不清|拒答|拒绝(回答|检查)?|失访|漏[测填查]|待[查定测补]|保密|暂?无(数据|记录|资料|信息)|暂无"
    r"|(未|没有?)(测[量定试]?|查|做|检[测查验]?|填[写报]?|记录|提供|回答|作?答|评[估价]|采[集样]|报告|统计)"
)
# A word that carries a result is no missing value: as one, the lowest values would count as average ones.
_RESULT = re.compile(
    r".*(detect|quanti|negative|positive|trace|absent|below|above|limit).*|neg|pos|none|nil|low|high|n\.?d|[<>b]?l?o?[dq]l?"
    r"|undetermined|suppressed|tntc|no growth|not reached|未见|未达到"
    r"|未检出|未检测到|阴性|阳性|痕量|微量|.*检[出测]限"
)


@lru_cache(maxsize=1 << 12)
def _means_no_value(text: str) -> bool:
    key = fold(text)
    words = key.strip("[]()<>【】").replace("_", " ").strip() or key
    if is_result(words):
        return False
    if key in _USUAL or words in _USUAL or _NO_VALUE.fullmatch(words) or _NO_VALUE.fullmatch(words.replace("-", " ")):
        return True
    # Registries put the reason for a gap in square brackets. Without any, "blank" is a laboratory's dose of zero.
    return bool(re.fullmatch(r"\[[a-z ]+\]|\((blank|空白)\)", key))


def is_result(text: str) -> bool:
    return bool(_RESULT.fullmatch(fold(text)))


def is_blank(text: str) -> bool:
    """Whether a cell says that there is no number or date."""
    return not text or (not text[-1].isdigit() and _means_no_value(text))


class Missing:
    """The spellings of a missing value: the usual ones and those that the user gave."""

    def __init__(self, given: Iterable[str] = ()) -> None:
        self.given = {fold(mark) for mark in given}
        self.usual = () if "" in self.given else USUAL_MISSING
        self.numbers = [float(mark) for mark in self.given if re.fullmatch(r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|inf)", mark)]

    def as_label(self, text: str) -> bool:
        return not text or text in self.usual or (bool(self.given) and fold(text) in self.given)

    def as_number(self, text: str) -> bool:
        return is_blank(text) or self.as_label(text)
