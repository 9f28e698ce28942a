"""Compiled kernels on disk, in one file for each kernel and signature.

Numba's own cache keeps an index, which two processes can corrupt between them, and it fails on a damaged file or a
full disk. Here a file is named for all that its code depends on, appears whole or not at all, and is checked when read.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import tempfile
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from platformdirs import user_cache_path

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_BUILT = Path(__file__).with_name("kernels")  # those that were compiled while the package was built


@cache
def _root() -> Path | None:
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
    """A hash of all that a kernel can call: its layer, with the subfolders, and the compiling itself."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), *sorted(layer.rglob("*.py"))]
    versions = f"{sys.version_info[:2]} {numba.__version__}".encode()
    return hashlib.sha256(b"".join([versions, *(file.read_bytes() for file in files)])).hexdigest()[:16]


def _read(file: Path) -> bytes | None:
    """Its payload, if it is there and whole."""
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return payload if hashlib.sha256(payload).digest() == checksum else None


class KernelCache(NullCache):
    """What a Numba dispatcher asks before it compiles `function`, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = f"{function.__module__}.{function.__qualname__}"
        self.layer = Path(function.__code__.co_filename).parents[max(0, function.__module__.count(".") - 2)]

    def _file(self, root: Path, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(f"{signature} {codegen.magic_tuple()}".encode()).hexdigest()[:16]
        return root / _fingerprint(self.layer) / f"{self.name}-{key}.bin"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        stored = (_read(self._file(root, sig, target_context.codegen())) for root in (_BUILT, _root()) if root)
        if not (payload := next(filter(None, stored), None)):
            return None
        signature, reduced = pickle.loads(payload)
        # Named tuples of one name but of different modules are spelled alike.
        return CompileResult._rebuild(target_context, *reduced) if signature == sig else None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if (root := _root()) is None or cres.library.has_dynamic_globals:
            return
        file = self._file(root, sig, cres.codegen)
        payload, partial = serialize.dumps((sig, cres._reduce())), file.with_name(f"{uuid.uuid4().hex}.part")
        with suppress(OSError):
            file.parent.mkdir(exist_ok=True)
            try:
                partial.write_bytes(hashlib.sha256(payload).digest() + payload)
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)
