"""The part of a diagnosis that needs no target and no resampling."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from riata.diagnostics.correlation import UnitColumns, find_clusters, like_beside_like, strongest_partners
from riata.diagnostics.dependencies import copies, exact_dependencies, near_dependencies
from riata.diagnostics.factor import LARGEST_FACTOR, Factor
from riata.diagnostics.findings import Cluster, Dependency, Details
from riata.diagnostics.inflation import Inflation
from riata.diagnostics.redundancy import greedy_list, shortest_list
from riata.diagnostics.result import Diagnosis
from riata.errors import InputError
from riata.language import Message
from riata.runtime.threads import one_blas_thread
from riata.terms.terms import Terms

LARGEST_CORRELATION = 500
MOST_SHOWN = 40


def from_rows(X: Any, terms: Terms, precision: float, relevance: np.ndarray | None) -> Diagnosis:
    """`relevance` is by term."""
    rows, width = X.shape
    if width < rows and width <= LARGEST_FACTOR:
        return from_factor(Factor.of_rows(X, precision), terms, relevance)
    columns, mean, sd = UnitColumns.of(X)
    varying = _varying(sd)
    relevance = None if relevance is None else relevance[varying]
    if len(varying) < rows and len(varying) <= LARGEST_FACTOR:
        return from_rows(X[:, varying], terms.take(varying), precision, relevance)
    columns = columns.take(varying)
    diagnosis = _without_factor(rows, columns, terms.take(varying), mean[varying], sd[varying], relevance)
    return _with_rank(diagnosis, columns) if rows <= LARGEST_FACTOR else diagnosis


def from_factor(factor: Factor, terms: Terms, relevance: np.ndarray | None) -> Diagnosis:
    varying = _varying(factor.sd)
    factor, terms = factor.take(varying), terms.take(varying)
    relevance = None if relevance is None else relevance[varying]
    rows, width = round(factor.count), len(varying)
    if width >= rows:
        columns = UnitColumns(factor.root, np.zeros(width))
        return _with_rank(_without_factor(rows, columns, terms, factor.mean, factor.sd, relevance), columns)

    rank = len(factor.spectrum.values)
    eigenvalues = np.append(factor.spectrum.values**2, np.zeros(width - rank))
    with np.errstate(over="ignore"):
        vifs = np.exp(Inflation(factor, terms.sources, len(terms.columns)).log_vif())
    condition_number = np.inf if rank < width else float(eigenvalues[0] / eigenvalues[-1])
    details = partial(_details, factor, terms, relevance)
    return Diagnosis(rows, terms, rank, vifs, details, eigenvalues, condition_number, relevance)


def _details(factor: Factor, terms: Terms, relevance: np.ndarray | None) -> Details:
    with one_blas_thread():
        exact, surplus, redundant = _what_to_drop(factor, terms, relevance)
        independent = np.setdiff1d(np.arange(len(terms)), surplus)
        indices, proportions = factor.belsley()
        return replace(
            _correlations(UnitColumns(factor.root, np.zeros(len(terms))), terms),
            equations=exact + near_dependencies(factor.take(independent), terms.take(independent)),
            redundant=[terms.columns[column] for column in redundant],
            redundant_levels=_levels_besides(terms, surplus, redundant),
            condition_indices=indices,
            variance_proportions=pd.DataFrame(proportions, columns=["(intercept)", *terms.names]),
        )


def _what_to_drop(
    factor: Factor, terms: Terms, relevance: np.ndarray | None
) -> tuple[list[Dependency], np.ndarray, list[int]]:
    """The exact dependencies, the surplus term of each, and the columns to drop for them and for high VIFs."""
    exact, surplus = exact_dependencies(factor, terms, relevance)
    whole, independent = _wholly(terms, surplus), np.setdiff1d(np.arange(len(terms)), surplus)
    by_column = None if relevance is None else terms.by_column(np.add, relevance)
    greedy = partial(greedy_list, factor.take(independent), terms.take(independent))
    lists = [whole + greedy(by_column)]
    if by_column is not None and len(lists[0]) > len(whole):
        lists.append(whole + greedy(None))

    levels = np.isin(np.arange(len(terms)), surplus) & ~np.isin(terms.sources, whole)
    others = np.flatnonzero(~levels)
    redundant = shortest_list(factor.take(others), terms.take(others), lists, by_column)
    if not set(whole) <= set(redundant):
        exact, surplus = exact_dependencies(factor, terms, blamed=levels | np.isin(terms.sources, redundant))
    return exact, surplus, redundant


def _varying(sd: np.ndarray) -> np.ndarray:
    if not sd.any():
        raise InputError(Message("Every column is constant, so there is nothing to diagnose."))
    return np.flatnonzero(sd)


def _wholly(terms: Terms, chosen: np.ndarray) -> list[int]:
    """The columns all of whose terms are among `chosen`."""
    counts = np.bincount(terms.sources[chosen], minlength=len(terms.columns))
    return np.flatnonzero((counts == terms.counts) & (counts > 0)).tolist()


def _levels_besides(terms: Terms, surplus: np.ndarray, dropped: list[int]) -> list[str]:
    """The names of the surplus terms whose columns stay."""
    return [terms.names[term] for term in np.sort(surplus[~np.isin(terms.sources[surplus], dropped)])]


def _without_factor(
    rows: int, columns: UnitColumns, terms: Terms, mean: np.ndarray, sd: np.ndarray, relevance: np.ndarray | None
) -> Diagnosis:
    pairs = _correlations(columns, terms)
    equations, subjects = copies(columns, pairs.strongest["correlation"].to_numpy(), terms, mean, sd)
    whole = _wholly(terms, subjects)
    redundant, levels = [terms.columns[column] for column in whole], _levels_besides(terms, subjects, whole)
    details = replace(pairs, equations=equations, redundant=redundant, redundant_levels=levels)
    condition_number = np.inf if len(columns) >= rows or equations else np.nan
    vifs = np.full(len(terms.columns), np.nan)
    return Diagnosis(rows, terms, None, vifs, details, condition_number=condition_number, term_relevance=relevance)


def _with_rank(diagnosis: Diagnosis, columns: UnitColumns) -> Diagnosis:
    values = columns.row_spectrum()[0][: diagnosis.rows - 1]
    return replace(diagnosis, rank=len(values), eigenvalues=values)


def _correlations(columns: UnitColumns, terms: Terms) -> Details:
    """Only what pairs of terms can tell."""
    names = np.array(terms.names, dtype=object)
    partner, strongest = strongest_partners(columns)
    clusters = find_clusters(columns, strongest)
    shown = _worth_showing([members for members, _ in clusters], partner, strongest)
    shown = shown[like_beside_like(columns.correlations(shown, shown))]
    held = np.arange(len(names)) if len(names) <= LARGEST_CORRELATION else shown
    correlation = np.clip(columns.correlations(held, held), -1, 1)
    np.fill_diagonal(correlation, 1)
    return Details(
        strongest=pd.DataFrame({"partner": names[partner], "correlation": strongest}, index=names),
        correlation=pd.DataFrame(correlation, index=names[held], columns=names[held]),
        shown=list(names[shown]),
        clusters=[Cluster(list(names[members]), correlations) for members, correlations in clusters],
    )


def _worth_showing(clusters: list[np.ndarray], partner: np.ndarray, strongest: np.ndarray) -> np.ndarray:
    """A spread of each of the largest clusters, then the strongest pairs."""
    share = max(5, MOST_SHOWN // max(len(clusters), 1))
    spreads = [members[:: -(-len(members) // share)] for members in clusters[:MOST_SHOWN]]
    order = np.argsort(-np.abs(strongest).round(9), kind="stable")
    return np.sort(pd.unique(np.concatenate([*spreads, np.column_stack([order, partner[order]]).ravel()]))[:MOST_SHOWN])
