"""Exchanging a folder's files for staged ones, so that a kill at any moment can be undone.

All the old files leave before any new one arrives, so two runs never mix. results.json is the first to leave and the
last to arrive, so a folder that has it is whole.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from riata.study.storage.ledger import LEDGER, Ledger, files_in, read_ledger, write_ledger
from riata.study.storage.staging import JOURNAL, PREFIX, locked

LOCK = ".riata-lock"
# In a staging folder: the files to come, and those that have left.
NEW, OLD = "new", "old"
_LAST = {"model.riata": 1, "report.html": 2, "results.json": 3}


def in_arrival_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (_LAST.get(name, 0), Path(name).name != LEDGER, name))


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Wait for any other run's swap in the folder, and undo one that was cut short."""
    with locked(folder / LOCK):
        for journal in list(folder.glob(f"{PREFIX}*/{JOURNAL}")):
            if files_in(journal.parent / NEW):
                _undo(journal.parent)
            journal.unlink(missing_ok=True)
        yield


def swap(stage: Path, leaving: Iterable[str], arriving: Ledger, ledger: Ledger) -> None:
    """In the folder of `stage`, exchange `leaving` for the staged files, and record `ledger`. Only while `alone_in`."""
    folder = stage.parent
    (stage / OLD).mkdir()
    if (folder / LEDGER).is_file():
        shutil.copyfile(folder / LEDGER, stage / OLD / LEDGER)
    write_ledger(stage / LEDGER, ledger)
    write_ledger(stage / JOURNAL, arriving)
    try:
        for name in reversed(in_arrival_order(leaving)):
            os.renames(folder / name, stage / OLD / name)
        (stage / LEDGER).replace(folder / LEDGER)
        for name in in_arrival_order(arriving):
            os.renames(stage / NEW / name, folder / name)
    except BaseException:
        _undo(stage)
        raise
    (stage / JOURNAL).unlink()


def _undo(stage: Path) -> None:
    """It may itself be cut short, and run again."""
    folder, arriving = stage.parent, read_ledger(stage / JOURNAL)
    for name in reversed(in_arrival_order(arriving)):
        if not (stage / NEW / name).exists() and arriving[name].matches(folder / name):
            os.renames(folder / name, stage / NEW / name)
    if (stage / OLD / LEDGER).exists():
        (stage / OLD / LEDGER).replace(folder / LEDGER)
    for name in in_arrival_order(files_in(stage / OLD)):
        if not os.path.lexists(folder / name):
            os.renames(stage / OLD / name, folder / name)
    (stage / JOURNAL).unlink()
