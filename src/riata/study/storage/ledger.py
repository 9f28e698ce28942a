"""The record of the files that riata wrote in a folder, by which it tells them from the user's."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

LEDGER = ".riata-files.json"


class Entry(NamedTuple):
    kind: str  # of the run that wrote the file
    sha256: str

    def matches(self, path: Path) -> bool:
        return path.is_file() and _hash(path) == self.sha256


Ledger = dict[str, Entry]


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def ledger_for(folder: Path, kind: str) -> Ledger:
    """Of every file in the folder."""
    return {name: Entry(kind, _hash(folder / name)) for name in files_in(folder)}


def recorded_in(folder: Path) -> Ledger:
    """The entries of the folder's ledger whose files are still there."""
    ledger = {name: entry for name, entry in read_ledger(folder / LEDGER).items() if (folder / name).is_file()}
    if "results.json" in ledger and ledger["results.json"].kind == "study" and _is_fit(folder / "results.json"):
        return {name: entry._replace(kind="fit") if entry.kind == "study" else entry for name, entry in ledger.items()}
    return ledger


def _is_fit(results: Path) -> bool:
    """riata 0.1 recorded a fit as a study."""
    with suppress(ValueError, TypeError):
        keys = set(json.loads(results.read_bytes()))
        return "family" in keys and "verdict" not in keys
    return False


def read_ledger(path: Path) -> Ledger:
    """Empty if it is absent or damaged. Names that lead out of the folder are dropped."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        entries = ((name, Entry(*map(str, entry))) for name, entry in json.loads(path.read_bytes()).items())
        return {name: entry for name, entry in entries if not Path(name).anchor and ".." not in Path(name).parts}
    return {}


def write_ledger(path: Path, ledger: Ledger) -> None:
    path.write_text(json.dumps(ledger, indent=1) + "\n", encoding="utf-8")


def _hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
