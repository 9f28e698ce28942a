"""Sentences that name the terms which a regression could not fit as usual."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce

from riata.inference.results import Effects, EmptyCell, Separation
from riata.language import Message
from riata.tables.names import some
from riata.terms.terms import MISSING_LEVEL

MOST_NAMED = 5


def term_notes(found: Effects) -> Iterator[Message]:
    if found.separation:
        yield firth_note(found.separation)
    if constant := [term for term, others in found.dependent.items() if not others]:
        yield Message("No effect can be estimated for what does not vary: {names}.", names=some(constant))
    lacking = (own.term for own in found.effects if math.isnan(own.std_error) and own.term not in found.dependent)
    if names := list(dict.fromkeys(lacking)):
        yield Message("The rows are too few to estimate the effects of {names}.", names=some(names))
    repeated = [(term, others) for term, others in found.dependent.items() if others]
    for term, others in repeated[:MOST_NAMED]:
        yield Message(
            "{term} follows exactly from {others}, so it has no effect of its own, and theirs include it.",
            term=term,
            others=some(others),
        )
    if rest := [term for term, _ in repeated[MOST_NAMED:]]:
        yield Message("These follow exactly from other terms too: {names}.", names=some(rest))


def firth_note(separation: Separation) -> Message:
    return Message(
        "{cause} The usual estimate would be infinite, so Firth's correction was used.", cause=_cause(separation)
    )


def _cause(separation: Separation) -> Message:
    if len(separation.columns) > MOST_NAMED:
        return Message("Many columns together separate the outcome perfectly, in some or all of the rows.")
    if not (cells := separation.cells):
        return Message(
            "The outcome is separated perfectly, in some or all of the rows, by {names}.",
            names=some(separation.columns),
        )
    named = [_cell(cell) for cell in sorted(cells, key=lambda cell: -cell.rows)[:MOST_NAMED]]
    if len(cells) > MOST_NAMED:
        return Message("There are {count:,} empty cells, such as: {cells}.", count=len(cells), cells=named)
    return Message("There is {cells}.", cells=named)


def _cell(cell: EmptyCell) -> Message:
    levels = (
        Message("{column} = {level}", column=column, level=Message("(missing)") if level == MISSING_LEVEL else level)
        for column, level in cell.levels.items()
    )
    joined = reduce(lambda first, second: Message("{first} & {second}", first=first, second=second), levels)
    values = {"levels": joined, "rows": cell.rows}
    if cell.outcome is None:
        return Message("no event where {levels} (n = {rows:,})", **values)
    return Message("no “{label}” where {levels} (n = {rows:,})", label=cell.outcome, **values)
