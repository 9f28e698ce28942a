"""Users' words in figures: fonts that can draw them, their widths, and labels that stay plain text."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font

SIZE = 9.0  # points
HINTING = 1.05  # text can be this much wider than measured, once its letters are fitted to a screen's pixels
LATIN_FONTS = ("Arial", "Helvetica", "Liberation Sans")
CHINESE_FONTS = (
    "PingFang SC",
    "Microsoft YaHei",
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Hiragino Sans GB",
    "Noto Sans CJK JP",  # the only name under which older Matplotlib lists Noto's collection
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "SimHei",
    "Arial Unicode MS",
)
_BUNDLED = "DejaVu Sans"
_UNPRINTABLE = ("Cc", "Cs", "Cn", "Zl", "Zp")  # Unicode categories that break a line, or XML


@cache
def font_families() -> list[str]:
    """The installed fonts to draw with. Matplotlib takes each character from the first that has it."""
    if not _first_installed(CHINESE_FONTS):
        _add_new_fonts()
    return [*_first_installed(LATIN_FONTS), _BUNDLED, *_first_installed(CHINESE_FONTS)]


def _first_installed(names: tuple[str, ...]) -> list[str]:
    installed = {font.name for font in fontManager.ttflist if font.name in names and Path(font.fname).exists()}
    return [name for name in names if name in installed][:1]


def _add_new_fonts() -> None:
    """Matplotlib lists the machine's fonts once, in a cache that it does not renew when one is installed."""
    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # a damaged font, or one of bitmaps
            fontManager.addfont(path)


def drawable(text: str) -> bool:
    """Whether the installed fonts have every character of `text`."""
    fonts = [get_font(findfont(_family(name))) for name in font_families()]
    return all(any(font.get_char_index(ord(character)) for font in fonts) for character in set(text) - {"\n"})


def _family(name: str) -> FontProperties:
    return FontProperties(family=[name])


@cache
def _advance(character: str) -> float:
    """Its width in ems. The bundled font is wider than those that browsers use, so what fits in it fits in them."""
    font = get_font(findfont(_family(_BUNDLED)))
    if not font.get_char_index(ord(character)):
        return 1.0
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100


def text_width(texts: str | Iterable[str], size: float = SIZE) -> float:
    """The width in inches of a text, or of the widest of several."""
    texts = [texts] if isinstance(texts, str) else texts
    return max((sum(map(_advance, text)) for text in texts), default=0.0) * size / 72


def _fitting(text: str, width: float, size: float) -> str:
    """The longest start of `text` that fits in `width`."""
    for count, character in enumerate(text):
        width -= _advance(character) * size / 72
        if width < 0:
            return text[:count]
    return text


def _without_middle(text: str, width: float, size: float) -> str:
    if text_width(text, size) <= width:
        return text
    room = width - text_width("…", size)
    return _fitting(text, room * 0.55, size) + "…" + _fitting(text[::-1], room * 0.45, size)[::-1]


def _around(text: str, start: int, width: float, size: float) -> str:
    """The head of `text`, and then what follows `start`."""
    head = _fitting(text[:start], width * 0.25, size)
    joined = head + ("…" if len(head) < start else "") + text[start:]
    return joined if text_width(joined, size) <= width else _fitting(joined, width - text_width("…", size), size) + "…"


def _clashes(shown: list[str], texts: list[str]) -> list[list[int]]:
    """The places of different texts that are shown alike."""
    places = defaultdict(list)
    for index, text in enumerate(shown):
        places[text].append(index)
    return [alike for alike in places.values() if len({texts[index] for index in alike}) > 1]


def shortened(names: Iterable[object], width: float, size: float = SIZE) -> list[str]:
    """Each name on one line of at most `width` inches. Different names stay different.

    A long name loses its middle, since names in a family tend to differ at one end. Where they differ in the middle,
    that part is kept instead, and as a last resort they are numbered.
    """
    texts = ["".join(" " if unicodedata.category(c) in _UNPRINTABLE else c for c in str(name)) for name in names]
    shown = [_without_middle(text, width, size) for text in texts]
    for alike in _clashes(shown, texts):
        places = zip(*(texts[index] for index in alike), strict=False)
        common = len(list(takewhile(lambda characters: len(set(characters)) == 1, places)))
        start = common - len(_fitting(texts[alike[0]][:common][::-1], width * 0.2, size))
        for index in alike:
            shown[index] = _around(texts[index], start, width, size)
    for alike in _clashes(shown, texts):
        for index in alike:
            number = f" #{index + 1}"
            shown[index] = _without_middle(texts[index], width - text_width(number, size), size) + number
    return shown


def labels(names: Iterable[object], width: float = 2.2, size: float = SIZE) -> list[str]:
    """The `shortened` names, escaped so that Matplotlib never reads them as mathematics."""
    return [text.replace("$", r"\$") for text in shortened(names, width, size)]


def label(text: object, width: float = 2.2, size: float = SIZE) -> str:
    return labels([text], width, size)[0]
