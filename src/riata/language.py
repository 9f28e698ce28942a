"""Sentences for people, in English or Chinese.

English is written in the code. The gettext files in `locale/zh/`, one for each layer, make up the Chinese catalogue.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "zh")
_language: ContextVar[str] = ContextVar("language", default="en")


def current_language() -> str:
    return _language.get()


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Translate into `language` inside the block."""
    if language not in LANGUAGES:
        raise ValueError(f"The language must be one of {', '.join(LANGUAGES)}, not {language!r}.")
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


@cache
def catalogue(language: str) -> dict[str, str]:
    translations: dict[str, str] = {}
    for file in sorted(Path(__file__).with_name("locale").glob(f"{language}/*.po")):
        from babel.messages.pofile import read_po

        with file.open("rb") as stream:
            translations |= {str(entry.id): str(entry.string) for entry in read_po(stream) if entry.id}
    return translations


def tr(template: str, /, **values: Any) -> str:
    """Translate `template` now and fill in its `{fields}`. A list or tuple is written as an enumeration."""
    translations = catalogue(current_language())
    comma = "、" if current_language() == "zh" else ", "
    values = {key: comma.join(map(str, v)) if isinstance(v, list | tuple) else v for key, v in values.items()}
    return translations.get(template, template).format(**values)


class Message:
    """A sentence that is translated when it is shown, so that one result can be read in either language."""

    def __init__(self, template: str, /, **values: Any) -> None:
        self.template = template
        self.values = values

    def __str__(self) -> str:
        return tr(self.template, **self.values)

    def translations(self) -> dict[str, str]:
        """By language."""
        found = {}
        for language in LANGUAGES:
            with speaking(language):
                found[language] = str(self)
        return found

    def __repr__(self) -> str:
        return repr(str(self))
