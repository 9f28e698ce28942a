"""Column names: making them unique, and finding the one that the user means."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from riata.errors import InputError
from riata.language import Message
from riata.tables.literals.labels import fold, tidy

GARBLED = Message(
    "If names or labels look garbled, the encoding was guessed wrongly: give --encoding, such as gbk, "
    "windows-1252, big5, shift_jis or windows-1251."
)


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def unique_names(written: Sequence[str], notes: list[Message]) -> list[str]:
    """Trim the names, name unnamed columns by position, and number repeats: a, a_2."""
    names = [tidy(name) for name in written]
    taken, renamed = set(names), []
    repeats: dict[str, int] = {}
    for position, name in enumerate(names):
        if name and name not in repeats:
            repeats[name] = 1
            continue
        stem = unique = name or default_name(position)
        while unique in taken:
            repeats[stem] = repeats.get(stem, 1) + 1
            unique = f"{stem}_{repeats[stem]}"
        taken.add(unique)
        names[position] = unique
        renamed += [unique] if name else []
    if renamed:
        notes.append(Message("Repeated column names were numbered: {names}.", names=some(renamed)))
    return names


def name_key(name: str) -> str:
    """What is left of a name when case and the gaps between words are ignored."""
    return re.sub(r"(?<=\D)[\s_.-]+|[\s_.-]+(?!\d)", "", fold(name))


class Names:
    """Looks columns up by name: as spelled, or else in another case or spacing if only one column fits.

    The `unplaced` ones, which come from a frame's index, have no position.
    """

    def __init__(self, names: Iterable[str], unplaced: Collection[str] = ()) -> None:
        self.names = list(names)
        self.placed = [name for name in self.names if name not in unplaced]
        self.exact = set(self.names)
        self.loose: dict[str, list[str]] = {}

    def get(self, wanted: str) -> str | None:
        if wanted in self.exact:
            return wanted
        if not self.loose:
            for name in self.names:
                self.loose.setdefault(name_key(name), []).append(name)
        fitting = self.loose.get(name_key(wanted), [])
        return fitting[0] if len(fitting) == 1 else None

    def find(self, wanted: str | int) -> str:
        """As `get`, but a position from 1 or `last` will do too, and an unknown column is an error."""
        wanted = tidy(str(wanted))
        if name := self.get(wanted):
            return name
        position = -1 if wanted == "last" else int(wanted) if re.fullmatch(r"-?\d{1,6}", wanted) else 0
        if 0 < abs(position) <= len(self.placed):
            return self.placed[position - (position > 0)]
        raise self.unknown(wanted)

    def find_all(self, wanted: Iterable[str | int]) -> list[str]:
        """As `find`, where an entry that is no name may also be a list, `a,b`, or a range of positions, `1-5`."""
        found: list[str] = []
        for entry in map(str, wanted):
            for part in self._listed(entry):
                span = None if self.get(part) else re.fullmatch(r" ?(\d{1,6})-(\d{1,6}) ?", part)
                ends = sorted(map(int, span.groups())) if span else []
                found += map(self.find, range(ends[0], ends[1] + 1)) if ends else [self.find(part)]
        return list(dict.fromkeys(found))

    def _listed(self, entry: str) -> list[str]:
        """The parts of a list, which a Chinese keyboard writes with commas of its own. A name is never split."""
        parts = [entry]
        for comma in ",，、":
            parts = [piece for part in parts for piece in ([part] if self.get(tidy(part)) else part.split(comma))]
        return parts

    def unknown(self, wanted: str) -> InputError:
        if self.names[-1:] == [default_name(len(self.names) - 1)] and self.names[0] == default_name(0):
            return InputError(
                Message(
                    'There is no column "{name}": the table has no header. Give a position from 1 to {count}, '
                    "or the line of the names with --header.",
                    name=wanted,
                    count=len(self.names),
                )
            )
        by_fold = {fold(name): name for name in self.names}
        nearest = get_close_matches(fold(wanted), by_fold, n=3, cutoff=0.6)
        nearest += [key for key in by_fold if fold(wanted) in key and key not in nearest][:2]
        if nearest:
            names = [by_fold[key] for key in nearest]
            return InputError(Message('There is no column "{name}". Nearest names: {names}.', name=wanted, names=names))
        fault = Message(
            'There is no column "{name}". The columns are: {names}.', name=wanted, names=some(self.names, 12)
        )
        if wanted.isascii() or all(map(str.isascii, self.names)):
            return InputError(fault)
        return InputError(Message("{fault} {advice}", fault=fault, advice=GARBLED))


def on_its_side(name: str) -> InputError:
    return InputError(
        Message(
            'There is no column "{name}", but a row has that name. If the table has a variable in each row, '
            "give --transpose.",
            name=name,
        )
    )


def find_column(names: Iterable[str], wanted: str | int) -> str:
    """The column that `wanted` means: a name in any case, a position from 1, or `last`.

    Raises InputError, with the nearest names, if there is none.
    """
    return Names(names).find(wanted)


def some(names: Iterable[str], limit: int = 8) -> list[str]:
    """The first few names, short enough for one line of a message."""
    listed = list(names)
    return [shorten(name) for name in listed[:limit]] + ([f"… (+{len(listed) - limit:,})"] if listed[limit:] else [])


def shorten(text: str) -> str:
    text = "".join(character if character.isprintable() else "\ufffd" for character in text[:61])
    return text if len(text) <= 60 else text[:59] + "…"
