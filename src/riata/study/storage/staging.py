"""Hidden folders in which files are prepared, and the clearing of those that killed runs left."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from filelock import FileLock

from riata.errors import InputError
from riata.language import Message

PREFIX = ".riata-staging-"
# While a staging folder holds this file, it may hold the only copy of earlier results.
JOURNAL = "journal.json"


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold the lock at `path`, which the system frees if the process dies. Raises TimeoutError unless it may wait."""
    with FileLock(path, blocking=wait):
        try:
            yield
        finally:
            # filelock retries on a file that was unlinked under it. On Windows this fails, and filelock removes it.
            with suppress(OSError):
                path.unlink()


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """An empty hidden folder that lasts as long as the block. Any parent that was made for it goes too, if empty."""
    missing = list(takewhile(lambda path: not os.path.lexists(path), (folder, *folder.parents)))
    stage = folder / f"{PREFIX}{secrets.token_hex(4)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for other in {path.with_suffix("") for path in folder.glob(f"{PREFIX}*")}:
            with suppress(OSError), locked(other.with_suffix(".lock"), wait=False):
                _discard(other)
        with locked(stage.with_suffix(".lock")):
            try:
                # Not `mkdtemp`: on Windows, files made in its folder stay closed to other users after they are moved.
                stage.mkdir()
                yield stage
            finally:
                _discard(stage)
    finally:
        for made in missing:
            with suppress(OSError):
                made.rmdir()


def _discard(stage: Path) -> None:
    if not (stage / JOURNAL).exists():
        shutil.rmtree(stage, ignore_errors=True)


def check_writable(folder: Path) -> None:
    """Try it, in the folder or its nearest parent, as `os.access` passes every folder on Windows."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    probe = nearest / f"{PREFIX}{secrets.token_hex(4)}"
    try:
        probe.mkdir()
    except OSError as error:
        if nearest.is_dir() and not isinstance(error, PermissionError) and os.access(nearest, os.W_OK):
            raise  # such as a full disk, which is no fault of the input
        raise InputError(
            Message("{path} is not a folder that you can write in. Choose another --out.", path=str(nearest))
        ) from None
    _discard(probe)
