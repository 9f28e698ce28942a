"""When two spellings are the same label."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_WHOLE = re.compile(r"-?\d+[.,]0{1,2}")
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")


def tidy(text: str) -> str:
    """Without padding, with single spaces and composed accents."""
    if "\0" in text or not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


@lru_cache(maxsize=1 << 16)
def fold(text: str) -> str:
    """What the spellings of one label share: `Yes`, `YES `, `ｙｅｓ` and `yes.` fold alike, as do `1` and `1.0`."""
    key = tidy(unicodedata.normalize("NFKC", text)).casefold().replace("’", "'").replace("–", "-")
    if _WHOLE.fullmatch(key):
        return key.rstrip("0")[:-1]
    return key.rstrip(".。") or key


def number_label(value: float) -> str:
    return str(int(value)) if value % 1 == 0 and abs(value) < 1e19 else repr(value)


def as_label(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return number_label(float(value)) if isinstance(value, float | np.floating) else str(value)


def group_spellings(counts: Mapping[str, int]) -> dict[str, list[str]]:
    """Each level, under its commonest spelling, with all its spellings."""
    groups: dict[str, list[str]] = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups[fold(text)].append(text)
    levels: dict[str, list[str]] = {}
    for key, spellings in groups.items():
        # In the genotypes AA, Aa and aa, case is the whole difference.
        if _GENOTYPE.fullmatch(key) and any(not (text.isupper() or text.islower()) for text in spellings):
            levels |= {text: [text] for text in spellings}
        else:
            levels[spellings[0]] = spellings
    return levels


def natural_order(label: str) -> list[tuple[float, str]]:
    """A sort key that puts `dose 2` before `dose 10`."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", label.casefold())
    return [(float(part), "") if index % 2 else (0.0, part) for index, part in enumerate(parts)]


class Levels:
    """Finds a label among known levels: as spelled, in another case or padding, or as a code that lost its zeros."""

    def __init__(self, levels: Sequence[str]) -> None:
        self.exact = {level: index for index, level in enumerate(levels)}
        self.loose = []
        for simplify in (fold, _plain):
            keys = [simplify(level) for level in levels]
            counts = Counter(keys)
            self.loose.append((simplify, {key: index for index, key in enumerate(keys) if counts[key] == 1}))

    def find(self, label: str) -> int | None:
        if label in self.exact:
            return self.exact[label]
        return next((known[simplify(label)] for simplify, known in self.loose if simplify(label) in known), None)


def _plain(label: str) -> str:
    """A label as a spreadsheet or a data frame gives it back: 020 as 20, 0.50 as 0.5, T as TRUE or 1."""
    key = fold(label)
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", key):
        return number_label(float(key))
    return {"t": "1", "true": "1", "f": "0", "false": "0"}.get(key, key)
