"""Why a likelihood has no maximum: empty cells, or else the columns that part the outcomes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from riata.inference.design import Design
from riata.inference.fitting import maximize, null_dependencies, with_intercept
from riata.inference.likelihood import Likelihood
from riata.inference.results import EmptyCell, Separation

MOST_CROSSED = 3  # columns that make up a cell
_TAKES_PART = 0.05  # of the largest move


def find_separation(design: Design, likelihood: Likelihood) -> Separation:
    """Of the regression on all the terms, with missing cells at the mean."""
    cells = empty_cells(design, likelihood, range(len(design.terms.columns)))
    Z = with_intercept(np.nan_to_num(design.X))
    kept = np.delete(np.arange(Z.shape[1]), list(null_dependencies(likelihood, Z)))
    if cells or (runaway := maximize(likelihood, Z[:, kept]).runaway) is None:
        return Separation(cells, [] if cells else list(design.terms.columns))
    sizes, moves = abs(runaway[:, :-1]).max(axis=0), runaway @ Z[:, kept].T
    terms = kept[np.argsort(-sizes)[: np.count_nonzero(sizes >= _TAKES_PART * sizes.max())]]
    columns = list(dict.fromkeys(design.terms.sources[terms].tolist()))
    moves = abs(moves - np.median(moves, axis=1, keepdims=True)).max(axis=0)
    if len(columns) <= MOST_CROSSED:
        cells = list(_crossed(design, likelihood, sorted(columns), moves >= _TAKES_PART * moves.max()))
    return Separation(cells, [] if cells else [design.terms.columns[column] for column in columns])


def empty_cells(design: Design, likelihood: Likelihood, columns: Iterable[int]) -> list[EmptyCell]:
    """The levels of single columns at which an outcome never occurs."""
    return [cell for column in columns for cell in _crossed(design, likelihood, [column], slice(None))]


def _crossed(
    design: Design, likelihood: Likelihood, columns: Sequence[int], rows: np.ndarray | slice
) -> Iterator[EmptyCell]:
    """Among the combinations of levels that some `rows` have. None unless every column has levels."""
    coded = [own for column in columns if (own := design.as_levels(column))]
    if len(coded) < len(columns):
        return
    shape, occurrences = [len(labels) + 1 for labels, _ in coded], likelihood.occurrences
    cells = np.ravel_multi_index([codes for _, codes in coded], shape, mode="wrap")
    for cell in np.flatnonzero(np.bincount(cells[rows])):
        members, codes = cells == cell, np.unravel_index(cell, shape)
        if all(code < size - 1 for code, size in zip(codes, shape, strict=True)):
            parts = zip(columns, coded, codes, strict=True)
            levels = {design.terms.columns[column]: labels[code] for column, (labels, _), code in parts}
            for outcome in np.flatnonzero(~occurrences[members].any(axis=0)):
                yield EmptyCell(levels, likelihood.classes[outcome] if likelihood.classes else None, int(members.sum()))
