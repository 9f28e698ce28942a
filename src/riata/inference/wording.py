"""Sentences that name the terms which a regression could not fit as usual."""

from __future__ import annotations

from collections.abc import Iterator

from riata.inference.results import Effects, EmptyCell, Separation
from riata.language import Message
from riata.tables.names import some

MOST_NAMED = 5


def term_notes(found: Effects) -> Iterator[Message]:
    if found.separation:
        yield Message(
            "{cause} The usual estimate would be infinite, so Firth's correction was used.",
            cause=separation_cause(found.separation),
        )
    if constant := [term for term, others in found.dependent.items() if not others]:
        yield Message("No effect can be estimated for what does not vary: {names}.", names=some(constant))
    repeated = [(term, others) for term, others in found.dependent.items() if others]
    for term, others in repeated[:MOST_NAMED]:
        yield Message(
            "{term} follows exactly from {others}, so it has no effect of its own, and theirs include it.",
            term=term,
            others=some(others),
        )
    if rest := [term for term, _ in repeated[MOST_NAMED:]]:
        yield Message("These follow exactly from other terms too: {names}.", names=some(rest))


def separation_cause(separation: Separation) -> Message:
    if not (cells := separation.cells):
        return Message("The outcomes are separated perfectly by {names}.", names=some(separation.columns))
    named = [_cell(cell) for cell in sorted(cells, key=lambda cell: -cell.rows)[:MOST_NAMED]]
    if len(cells) > MOST_NAMED:
        return Message("There are {count:,} empty cells, such as: {cells}.", count=len(cells), cells=named)
    return Message("There is {cells}.", cells=named)


def _cell(cell: EmptyCell) -> Message:
    values = {"column": cell.column, "level": cell.level, "rows": cell.rows}
    if cell.outcome is None:
        return Message("no event where {column} = {level} (n = {rows:,})", **values)
    return Message("no “{label}” where {column} = {level} (n = {rows:,})", label=cell.outcome, **values)
