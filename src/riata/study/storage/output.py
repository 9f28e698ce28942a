"""Writing results so that a failure leaves the earlier ones whole, and other commands' and the user's files alone."""

from __future__ import annotations

import json
import math
import os
import shutil
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from riata.errors import InputError
from riata.language import Message, tr
from riata.study.storage.ledger import LEDGER, Ledger, files_in, ledger_for, recorded_in, write_ledger
from riata.study.storage.staging import check_writable, staging_in
from riata.study.storage.swapping import NEW, alone_in, in_arrival_order, swap

MODEL_FILE = "model.riata"
# The kinds of run, and what each writes beside report.html and results.json. Of those that are sent to one folder, the
# first here has the folder itself, and each other has a subfolder of its own name.
KINDS = {"study": [MODEL_FILE, "manuscript.docx"], "fit": [MODEL_FILE], "selection": ["reduced.csv"], "diagnosis": []}


def folder_for(out: Path, kind: str) -> Path:
    """Where a run of this kind would be saved. Raises InputError if it could not be, so ask before the work."""
    check_writable(out)
    if not out.exists():
        return out
    # Staging, even of nothing, clears away what killed runs left.
    with alone_in(out), staging_in(out):
        if _may_take(out, kind):
            _check_ours(out, ["report.html", "results.json", *KINDS[kind]])
            return out
    return folder_for(out / kind, kind)


def save_results(out: Path, kind: str, write: Callable[[Path], object]) -> Path:
    """Have `write` fill an empty folder, move all its files or none to `folder_for(out, kind)`, and return that.

    Files that an earlier run of the same kind wrote, and that nobody has changed since, are removed. A file that the
    user has changed is set aside under another name before it is replaced.
    """
    folder = folder_for(out, kind)
    with staging_in(folder) as stage:
        (stage / NEW).mkdir()
        write(stage / NEW)
        with alone_in(folder):
            overtaken = not _may_take(folder, kind)  # by a run that finished meanwhile
            notes = [] if overtaken else _publish(stage, kind)
        if overtaken:
            return save_results(out, kind, partial(shutil.copytree, stage / NEW, dirs_exist_ok=True))
    if folder != out:
        notes.append(tr("{out} holds another command's results, so these are in {folder}.", out=out, folder=folder))
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return folder


def _kind_in(folder: Path) -> str | None:
    """A model with no record, as after copying the visible files, counts as a study's."""
    ledger = recorded_in(folder)
    if MODEL_FILE not in ledger and (folder / MODEL_FILE).exists():
        return "study"
    return ledger[in_arrival_order(ledger)[-1]].kind if ledger else None


def _may_take(folder: Path, kind: str) -> bool:
    """Whether the folder holds no other kind of results, or one that gives way and has a free subfolder to go to."""
    held, order = _kind_in(folder), list(KINDS)
    if held is None or held == kind:
        return True
    gives_way = held in order[order.index(kind) :]
    return gives_way and not (folder / held).is_file() and not files_in(folder / held)


def _check_ours(folder: Path, names: Collection[str]) -> None:
    ours = recorded_in(folder)
    for name in names:
        if os.path.lexists(folder / name) and name not in ours:
            raise not_ours(folder / name)
    for parent in {(folder / name).parent for name in names}:
        check_writable(parent)


def not_ours(path: Path) -> InputError:
    return InputError(
        Message("{path} exists, and riata did not write it. Move it, or choose another --out.", path=str(path))
    )


def _publish(stage: Path, kind: str) -> list[str]:
    """Swap the staged files in. Return what the user must be told of earlier files that now have other names."""
    folder, new, notes = stage.parent, stage / NEW, []
    written, earlier = ledger_for(new, kind), recorded_in(folder)
    _check_ours(folder, written)
    leaving: set[str] = set()
    if (held := _kind_in(folder)) and held != kind:
        moved = {name: entry for name, entry in earlier.items() if entry.kind == held}
        _copy_run(folder, moved, new / held)
        leaving.update(moved)
        notes.append(tr("Another command's results were in {out}, and are now in {to}.", out=folder, to=folder / held))
    for name in sorted(earlier.keys() - leaving):
        edited = not earlier[name].matches(folder / name)
        if edited and name in written:
            copy = _free_name(folder, name)
            shutil.copy2(folder / name, new / copy)
            notes.append(
                tr("{name} had been changed, so that version was kept as {copy}.", name=name, copy=folder / copy)
            )
        stale = earlier[name].kind == kind and not edited
        if stale or name in written:
            leaving.add(name)
    staying = {name: entry for name, entry in earlier.items() if name not in leaving}
    swap(stage, leaving, ledger_for(new, kind), staying | written)
    return notes


def _copy_run(folder: Path, files: Ledger, target: Path) -> None:
    for name in files:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, target / name)
    write_ledger(target / LEDGER, files)


def _free_name(folder: Path, name: str) -> str:
    path = Path(name)
    names = (path.with_stem(f"{path.stem}-edited-{number}").as_posix() for number in count(1))
    return next(free for free in names if not os.path.lexists(folder / free))


@contextmanager
def writing_file(path: Path) -> Iterator[Path]:
    """Give a path to write, which replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise InputError(Message("{path} is a folder. Give --out the name of a file.", path=str(path)))
    check_writable(path.parent)
    with staging_in(path.parent) as stage:
        (stage / NEW).mkdir()
        yield stage / NEW / path.name
        (stage / NEW / path.name).replace(path)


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
