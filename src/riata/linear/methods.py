"""Calling a named tuple's methods from kernels.

A kernel is compiled for the class of the tuple that it is given, so the call costs nothing and can be cached. Numba's
jitclasses and functions as arguments cannot be. Its `overload_method` would claim the name for all named tuples.
"""

from __future__ import annotations

from typing import Any

from numba.extending import overload

from riata.runtime.compiling import OPTIONS


def method(name: str, **options: Any) -> Any:
    """A function f for which f(owner, *arguments) is owner.name(*arguments), in Python and in kernels alike."""

    def call(owner: Any, *arguments: Any) -> Any:
        return getattr(owner, name)(*arguments)

    def implementation(owner: Any, *_: Any) -> Any:
        return getattr(owner.instance_class, name)

    compiling: Any = OPTIONS | options
    overload(call, strict=False, jit_options=compiling)(implementation)
    return call


def inlined_method(name: str) -> Any:
    """For a method that inner loops call, and that allocates nothing."""
    return method(name, forceinline=True, _nrt=False)
