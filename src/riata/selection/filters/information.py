"""Mutual information, and the chi-square test of independence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import chdtrc, digamma, rel_entr

NEIGHBOURS = 3
_APART = 1e6  # between two levels, in standard deviations: no row has a neighbour in another level


class Variable(NamedTuple):
    codes: np.ndarray  # its levels or bins, from 0
    values: np.ndarray | None = None  # if it is continuous: with variance 1 and no ties


def information_and_p_value(first: Variable, second: Variable) -> tuple[float, float]:
    """Their mutual information, and the p-value of a chi-square test on their codes."""
    if first.values is None and second.values is not None:
        first, second = second, first
    # The estimate needs neighbours within a level, and more rows than neighbours.
    discrete = first if first.values is None else second
    neighbours = np.bincount(discrete.codes).max() if discrete.values is None else len(discrete.codes)
    if not first.codes.any() or not second.codes.any() or neighbours <= NEIGHBOURS:
        return 0.0, 1.0
    observed = cross_table(first.codes, second.codes)
    if first.values is None:
        score = information_of_table(observed)
    else:
        score = information_by_neighbours(first.values, second.codes if second.values is None else second.values)
    chi_square, freedom = independence(observed)
    return score, chdtrc(freedom, chi_square)


def cross_table(first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The counts of two codings from 0, without the levels that no row has."""
    height, width = first.max() + 1, second.max() + 1
    counts = np.bincount(first * width + second, weights, height * width).reshape(height, width)
    return counts[counts.any(axis=1)][:, counts.any(axis=0)]


def _expected(observed: np.ndarray) -> np.ndarray:
    return np.outer(observed.sum(axis=1), observed.sum(axis=0) / observed.sum())


def independence(observed: np.ndarray) -> tuple[float, int]:
    """Chi-square of a cross table, and its degrees of freedom.

    Pearson's overstates the evidence of a rare cell, and the likelihood ratio that of many small ones: take the lesser.
    """
    expected = _expected(observed)
    statistic = min(((observed - expected) ** 2 / expected).sum(), 2 * rel_entr(observed, expected).sum())
    return max(float(statistic), 0.0), max((observed.shape[0] - 1) * (observed.shape[1] - 1), 1)


def information_of_table(observed: np.ndarray) -> float:
    return max(float(rel_entr(observed, _expected(observed)).sum() / observed.sum()), 0.0)


def information_by_neighbours(values: np.ndarray, other: np.ndarray) -> float:
    """The estimate of Kraskov and others (2004), or that of Ross (2014) if `other` holds integer codes.

    Numbers must have variance 1 and no ties. scikit-learn gives the same, but builds several trees for each column.
    """
    coded, ranks = other.dtype.kind == "i", np.full(len(values), NEIGHBOURS)
    if coded:
        sizes = np.bincount(other)[other]
        values, other, sizes = values[sizes > 1], other[sizes > 1], sizes[sizes > 1]
        ranks = np.minimum(NEIGHBOURS, sizes - 1)
    if len(values) <= NEIGHBOURS:
        return 0.0
    points = np.column_stack([values, other * _APART if coded else other])
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    distances = tree.query(points, NEIGHBOURS + 1, p=np.inf)[0]
    # Short of the neighbour by more than rounding, but by far less than the noise that breaks ties.
    radii = np.maximum(distances[np.arange(len(points)), ranks] - 1e-14, 1e-15)
    counts = [_count_within(values, radii), sizes if coded else _count_within(other, radii)]
    return max(float(digamma(len(points)) + np.mean(digamma(ranks) - digamma(counts).sum(axis=0))), 0.0)


def _count_within(values: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For each value, how many lie within its radius, itself included. The counts come in the values' sorted order."""
    order = np.argsort(values)
    values, radii = values[order], radii[order]
    return values.searchsorted(values + radii, "right") - values.searchsorted(values - radii, "left")
