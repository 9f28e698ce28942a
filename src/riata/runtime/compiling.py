"""Compiling kernels with Numba, and keeping them on disk."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba import extending
from numba.core import event
from platformdirs import user_cache_path

# Full fastmath would assume that no value is NaN or infinite.
OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


@cache
def _cache_root() -> Path | None:
    """The first folder that only this user controls: cached kernels are code."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    preferred = Path(os.environ.get("RIATA_CACHE_DIR") or user_cache_path("riata"))
    for folder in (preferred, Path(tempfile.gettempdir(), f"riata-kernels-{user}")):
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.stat().st_uid == user and os.access(folder, os.W_OK):
                return folder
    return None


@cache
def _fingerprint(layer: Path) -> str:
    """Numba misses edits to a kernel that is called from another file, so the cache is named for all that it can call.

    That is the kernel's own layer, with its subfolders, and this one.
    """
    files = [file for folder in (Path(__file__).parent, layer) for file in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _layer_of(function: Callable[..., Any]) -> Path:
    """The folder directly under `riata` that holds the function, however deep."""
    return Path(function.__code__.co_filename).parents[max(0, function.__module__.count(".") - 2)]


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile on first call, release the GIL, and cache the machine code. `options` go to `numba.njit`."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(**(OPTIONS | options))(function)
    root = _cache_root()
    if root is not None and not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        settings = vars(numba.config)
        usual = settings["CACHE_DIR"]
        settings["CACHE_DIR"] = str(root / _fingerprint(_layer_of(function)))
        try:
            compiled.enable_caching()
        finally:
            settings["CACHE_DIR"] = usual
    return compiled


# For kernels that take microseconds. Handing the GIL to another thread and waiting to get it back would take longer.
brief: Any = partial(kernel, nogil=False)
# For functions that only kernels call. Without entry points for Python and C they compile in half the time.
inner: Any = partial(numba.njit, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)
# And for those that allocate nothing: counting references to their arrays would cost more than a short loop.
leaf: Any = partial(inner, _nrt=False)
# Typed loosely, as a call does not pass the typing context that the definition takes first.
intrinsic: Any = extending.intrinsic


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` whenever a kernel is compiled rather than read from the cache."""

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            callback()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
