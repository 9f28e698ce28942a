"""Writing results so that a failure leaves the earlier ones whole, and the user's own files alone."""

from __future__ import annotations

import hashlib
import json
import math
import os
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from riata.errors import InputError
from riata.language import Message, tr

STUDY_FILES = ("report.html", "results.json", "model.riata")
# For each file that riata wrote in a folder: the kind of run, and the file's hash.
LEDGER = ".riata-files.json"


def check_folder(folder: Path, names: Iterable[str] = ("report.html", "results.json")) -> None:
    """Refuse a folder that cannot be written, or in which `names` would replace files that riata did not write."""
    ours = _read_ledger(folder)
    for name in names:
        path = folder / name
        if path.is_dir() or (os.path.lexists(path) and name not in ours):
            raise not_ours(path)
        _check_parent(path)


def not_ours(path: Path) -> InputError:
    return InputError(
        Message("{path} exists, and riata did not write it. Move it, or choose another --out.", path=str(path))
    )


def _check_parent(path: Path) -> None:
    parent = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(
            Message("{path} is not a folder that you can write in. Choose another --out.", path=str(parent))
        )


@contextmanager
def writing_folder(folder: Path, kind: str = "study") -> Iterator[Path]:
    """Give an empty folder to fill, whose files move into `folder` only if the block succeeds.

    Files that an earlier run of the same `kind` wrote, and that nobody has changed since, are then removed. A file that
    the user has changed is set aside under another name before it is replaced.
    """
    _check_parent(folder / LEDGER)
    fresh = not folder.exists()
    home = folder.parent if fresh else folder
    home.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".riata-", dir=home) as temporary:
        new, old = Path(temporary, "new"), Path(temporary, "old")
        new.mkdir()
        yield new
        files = sorted(path for path in new.rglob("*") if path.is_file())
        written = {path.relative_to(new).as_posix(): [kind, _hash(path)] for path in files}
        check_folder(folder, written)
        earlier = {name: entry for name, entry in _read_ledger(folder).items() if (folder / name).is_file()}
        changed = [name for name, (_, digest) in earlier.items() if digest != _hash(folder / name)]
        stale = [name for name, (run, _) in earlier.items() if run == kind and name not in (*written, *changed)]
        copies = {name: _free_name(folder, name) for name in changed if name in written}
        for name, copy in copies.items():
            shutil.copy2(folder / name, new / copy)
        (new / LEDGER).write_text(to_json(earlier | written), encoding="utf-8")
        if fresh:
            new.rename(folder)
        else:
            # The ledger goes before our files, so that even a killed run leaves no file of ours unrecorded.
            _swap(folder, new, old, [*copies.values(), LEDGER, *written, *stale])
    for name, copy in copies.items():
        note = tr("{name} had been changed, so that version was kept as {copy}.", name=name, copy=str(folder / copy))
        warnings.warn(note, stacklevel=3)


def _free_name(folder: Path, name: str) -> str:
    path = Path(name)
    names = (path.with_stem(f"{path.stem}-edited-{number}").as_posix() for number in count(1))
    return next(free for free in names if not os.path.lexists(folder / free))


def _swap(folder: Path, new: Path, old: Path, names: list[str]) -> None:
    """Replace `names` in `folder` by their versions in `new`, if any. Undo it all if a step fails."""
    moves = []
    for name in names:
        if os.path.lexists(folder / name):
            moves.append((folder / name, old / name))
        if (new / name).exists():
            moves.append((new / name, folder / name))
    started = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            started.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(started):
            if not os.path.lexists(source):
                target.replace(source)
        raise


@contextmanager
def writing_file(path: Path) -> Iterator[Path]:
    """Give a path to write, which replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise InputError(Message("{path} is a folder. Give --out the name of a file.", path=str(path)))
    _check_parent(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".riata-", dir=path.parent) as temporary:
        yield Path(temporary, path.name)
        Path(temporary, path.name).replace(path)


def _read_ledger(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        ledger = json.loads((folder / LEDGER).read_bytes())
        entries = ((name, [kind, digest]) for name, (kind, digest) in ledger.items())
        return {name: entry for name, entry in entries if not Path(name).anchor and ".." not in Path(name).parts}
    return {}


def _hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def to_json(value: Any) -> str:
    return json.dumps(plain(value), ensure_ascii=False, indent=1, allow_nan=False) + "\n"


def plain(value: Any) -> Any:
    """Fit for strict JSON: arrays become lists, messages become text, and what is not a finite number becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Message) else value
