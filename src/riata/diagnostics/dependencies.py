"""Naming exact and near dependencies as equations."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from riata.diagnostics.correlation import UnitColumns, gather
from riata.diagnostics.factor import Factor, triangle
from riata.diagnostics.findings import HIGH_VIF, Dependency
from riata.diagnostics.inflation import Inflation
from riata.diagnostics.null_space import blame_least_relevant, solve_null_space
from riata.terms.terms import Terms

MOST_NEAR_EQUATIONS = 20
PERFECT_CORRELATION = 1 - 1e-13


def _equation(
    terms: Terms,
    mean: np.ndarray,
    sd: np.ndarray,
    involved: np.ndarray,
    weights: np.ndarray,
    unexplained: float = 0.0,
    rounding: float = 1e-12,
) -> Dependency:
    """The first of `involved` as a sum of the rest, whose standardised `weights` are good to `rounding`."""
    subject, others = involved[0], involved[1:]
    order = np.argsort(-np.abs(weights), kind="stable") if unexplained else np.argsort(others)
    others, units = others[order], sd[subject] / sd[others[order]]
    coefficients = weights[order] * units
    # A coefficient that is round but for rounding is made so, or large means would blow its error up into an intercept.
    tidy = np.array([float(f"{coefficient:.6g}") for coefficient in coefficients])
    coefficients = np.where(np.abs(tidy - coefficients) <= rounding * units, tidy, coefficients)
    intercept = float(mean[subject] - coefficients @ mean[others])
    return Dependency(
        subject=terms.names[subject],
        terms=[terms.names[term] for term in others],
        coefficients=coefficients,
        intercept=intercept if abs(intercept) > max(rounding, 1e-9) * sd[subject] else 0.0,
        unexplained=unexplained,
        columns=terms.columns_of(involved),
    )


def exact_dependencies(
    factor: Factor, terms: Terms, relevance: np.ndarray | None = None, blamed: np.ndarray | None = None
) -> tuple[list[Dependency], np.ndarray]:
    """An equation for each rank that is lost, and a term to drop for each. Without those the rest are independent.

    They are the least relevant, or among those `blamed`, or else the totals.
    """
    surplus, rows = solve_null_space(factor, False if blamed is None else ~blamed)
    if relevance is not None:
        blame_least_relevant(factor, terms, relevance, surplus, rows)
    shared = np.count_nonzero(rows, axis=0) > 1
    equations = []
    for index, row in enumerate(rows):
        # A total reads best as the sum of its parts: it is the only term with its sign.
        opposed = np.flatnonzero(row < 0)
        subject = opposed[0] if len(opposed) == 1 and np.count_nonzero(row) > 2 else surplus[index]
        if relevance is None and blamed is None:  # the total goes, unless other equations need it
            subject = surplus[index] if shared[subject] else subject
            surplus[index] = subject
        others = np.setdiff1d(np.flatnonzero(row), subject)
        weights = -row[others] / row[subject]
        involved, rounding = np.append(subject, others), np.abs(row / row[subject]) @ factor.rounding
        equation = _equation(terms, factor.mean, factor.sd, involved, weights, rounding=max(rounding, 1e-12))
        equations.append(replace(equation, surplus=terms.names[surplus[index]]))
    return equations, surplus


def copies(
    columns: UnitColumns, strongest: np.ndarray, terms: Terms, mean: np.ndarray, sd: np.ndarray
) -> tuple[list[Dependency], np.ndarray]:
    """Terms that repeat an earlier one but for their units, and their equations.

    In a wide table every term depends on the others, and these are the only dependencies that are worth naming.
    """
    equations, subjects = [], []
    for members, correlations in gather(
        columns, np.flatnonzero(np.abs(strongest) >= PERFECT_CORRELATION), PERFECT_CORRELATION
    ):
        for copy, correlation in zip(members[1:], correlations[1:], strict=True):
            equation = _equation(terms, mean, sd, np.array([copy, members[0]]), np.sign([correlation]))
            equations.append(replace(equation, surplus=equation.subject))
            subjects.append(copy)
    return equations, np.array(subjects, dtype=np.intp)


def near_dependencies(factor: Factor, terms: Terms) -> list[Dependency]:
    """Explain the column with the highest VIF by the others, drop it, and so on. The terms must be independent."""
    inflation, equations = Inflation(factor, terms.sources, len(terms.columns)), []
    for _ in range(MOST_NEAR_EQUATIONS):
        if not (worst := inflation.worst(HIGH_VIF)):
            break
        if equation := _near_equation(factor, terms, inflation, worst[0]):
            equations.append(equation)
        inflation.remove(worst[0])
    return sorted(equations, key=lambda equation: equation.unexplained)


def _near_equation(factor: Factor, terms: Terms, inflation: Inflation, column: int) -> Dependency | None:
    """For the column's most inflated term, unless chance accounts for that."""
    own = np.flatnonzero(terms.sources == column)
    vifs = (inflation.inverse_root[own] ** 2).sum(axis=1)
    subject, present = own[vifs.argmax()], np.flatnonzero(inflation.sizes[terms.sources])
    # Many columns explain much of anything by chance, so judge by the adjusted R².
    unexplained = (factor.count - 1) / (factor.count - len(present)) / vifs.max()
    if unexplained >= 1 / HIGH_VIF:
        return None
    goal = min(3 * unexplained, 1 / HIGH_VIF)
    others, weights, left = _explain(factor.root, subject, np.setdiff1d(present, subject), goal)
    return _equation(terms, factor.mean, factor.sd, np.append(subject, others), weights, left)


def _explain(
    root: np.ndarray, subject: int, candidates: np.ndarray, goal: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Few terms that leave at most `goal` of the subject's variance: add the best in turn, then drop the needless."""
    residual, rest = root[:, subject].copy(), root[:, candidates]
    chosen: list[int] = []
    while residual @ residual > goal and len(chosen) < len(candidates):
        lengths = np.einsum("ij,ij->j", rest, rest)
        lengths[chosen] = np.inf
        gains = (residual @ rest) ** 2 / lengths
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        direction = rest[:, chosen[-1]] / np.sqrt(lengths[chosen[-1]])
        residual -= direction * (direction @ residual)
        rest -= np.outer(direction, direction @ rest)
    others = candidates[chosen]
    while True:
        upper = triangle(root[:, [*others, subject]])
        inverse = np.linalg.inv(upper[:-1, :-1])
        weights, left = inverse @ upper[:-1, -1], float(upper[-1, -1] ** 2)
        costs = weights**2 / (inverse**2).sum(axis=1)
        if left + costs.min() > goal:
            return others, weights, left
        others = np.delete(others, costs.argmin())
