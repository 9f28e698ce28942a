"""Passages of docstrings that several public names share."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from string import Template
from typing import TypeVar

Documented = TypeVar("Documented")


def with_shared(passages: Mapping[str, str]) -> Callable[[Documented], Documented]:
    """Replace each `$name` in a docstring, alone on its line, by that passage, such as a parameter's entry."""

    def decorate(documented: Documented) -> Documented:
        if documented.__doc__:  # `python -OO` drops docstrings
            texts = {name: inspect.cleandoc(text) for name, text in passages.items()}
            documented.__doc__ = Template(inspect.cleandoc(documented.__doc__)).substitute(texts)
        return documented

    return decorate
