"""From terms and an outcome to their effects: which regressions to fit, and how to put their answers together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit
from scipy.stats import false_discovery_control

from riata.evaluation.intervals import Estimate
from riata.inference.controls import Controls
from riata.inference.design import Design
from riata.inference.fitting import dependencies, fit, null_dependencies, with_intercept
from riata.inference.imputation import imputation_count, imputations, outcome_terms, pool
from riata.inference.likelihood import Likelihood
from riata.inference.results import Effect, Effects, Separation
from riata.inference.separation import empty_cells, find_separation
from riata.inference.variance import Sampling, Variance, variances

EVENTS_PER_TERM = 5
# Least squares is exact however few the rows, and from here on it is nearly as precise as a selection.
ROWS_PER_TERM_IF_EXACT = 2
ALPHA = 0.05
LARGEST_RATIO = 100  # beyond which a number's effect is given per a smaller step
ALL_LEAD, LEAD = 16, 12  # up to so many effects all lead, and of more, so many


class _Regression(NamedTuple):
    """It is fitted for the sake of the `wanted` among its `terms`. Of terms that repeat each other, the first stay."""

    terms: np.ndarray
    wanted: np.ndarray


@dataclass
class _Remarks:
    """What the regressions met."""

    dependent: dict[int, list[int]] = field(default_factory=dict)
    separated: bool = False
    kinds: Counter[Variance] = field(default_factory=Counter)
    dispersions: list[float] = field(default_factory=list)


def is_ordinary(terms: int, likelihood: Likelihood, sampling: Sampling) -> bool:
    """Whether one regression on all the terms gives sound intervals."""
    needed = ROWS_PER_TERM_IF_EXACT if likelihood.family.quadratic else EVENTS_PER_TERM
    return terms <= 1 or likelihood.events(sampling.cases) >= needed * terms


def find_effects(
    design: Design,
    likelihood: Likelihood,
    sampling: Sampling,
    selected: Sequence[int] | None = None,
    forced: Sequence[int] = (),
    seed: int | None = 0,
) -> Effects:
    """Of all columns, or at least of the `selected`, which the same rows may have chosen in any way.

    Of columns that determine each other, the first selected keep their effects. Every effect is adjusted for the
    `forced` columns.
    """
    terms, remarks, events = design.terms, _Remarks(), likelihood.events(sampling.cases)
    columns = range(len(terms.columns)) if selected is None else selected
    first = np.full(len(terms.columns), len(columns))
    first[list(columns)] = range(len(columns))
    order = np.argsort(first[terms.sources], kind="stable")
    varies = np.nan_to_num(design.X).any(axis=0)
    ordinary, preferred, rescaling = is_ordinary(int(varies.sum()), likelihood, sampling), [], 0.0
    if ordinary:
        remarks.dependent = _dependent_where_complete(design.X, order)
        kept = order[~np.isin(order, list(remarks.dependent))]
        regressions, reported = [_Regression(kept, kept)], np.arange(len(terms))
    else:
        always = np.flatnonzero(np.isin(terms.sources, forced)).tolist()
        controls = Controls(np.nan_to_num(design.X), likelihood, sampling, always)
        owns = [own for column in columns if len(own := terms.of_column(column))]
        places = np.argsort(order)
        sets = ([*own, *controls.of_column(own.tolist())] for own in owns)
        regressions = [_Regression(order[np.sort(places[used])], own) for used, own in zip(sets, owns, strict=True)]
        preferred, rescaling = controls.of_outcome, controls.rescaling
        reported = np.flatnonzero(np.isin(terms.sources, columns))

    involved = np.unique(np.concatenate([reported, *(own.terms for own in regressions)]))
    X, count = design.X[:, involved] if len(involved) < len(terms) else design.X, 0
    completed: Iterable[np.ndarray] = [X]
    if np.isnan(X).any():
        count, places = imputation_count(X.size * len(regressions)), np.flatnonzero(np.isin(involved, preferred))
        completed = imputations(X, terms.sources[involved], outcome_terms(likelihood), places.tolist(), count, seed)
    found = np.full((3, max(count, 1), likelihood.equations, len(terms)), np.nan)
    for index, matrix in enumerate(completed):
        for regression in regressions:
            Z = with_intercept(matrix[:, np.searchsorted(involved, regression.terms)])
            _regress(likelihood, sampling, Z, regression, not ordinary, remarks, found[:, index])

    estimates, variance, freedom = (values[:, reported].T for values in pool(*found))
    tried, names = (len(terms) - len(remarks.dependent)) * likelihood.equations, terms.names
    deviations = design.deviations[reported, None]
    pooled = _Pooled(estimates / deviations, np.sqrt(variance) / deviations, freedom, rescaling, tried)
    known, chosen = ~np.isnan(estimates), np.isin(terms.sources[reported], columns)[:, None]
    leading = np.argwhere(known) if tried <= ALL_LEAD else _clearest(pooled, chosen)
    level = 1 - ALPHA if len(reported) == len(terms) else _level(known.sum(), tried)
    leading_level = _level(len(leading), tried)
    listed = partial(_listed, design, likelihood, reported, pooled)
    separation = find_separation(design, likelihood) if remarks.separated else None
    if not ordinary and (cells := empty_cells(design, likelihood, sorted(columns))):
        separation = Separation(cells, [])
    return Effects(
        effects=listed(np.argwhere(np.ones(known.shape)), level),
        level=level,
        leading=listed(leading, leading_level),
        leading_level=leading_level,
        measure=likelihood.measure,
        base_class=likelihood.classes[0] if likelihood.classes else None,
        other_class=likelihood.classes[1] if len(likelihood.classes) == 2 else None,
        ordinary=ordinary,
        tried=tried,
        rescaling=rescaling,
        rows=round(sampling.cases.sum()),
        events=round(events),
        variance=remarks.kinds.most_common(1)[0][0] if remarks.kinds else Variance.MODEL,
        dispersion=float(np.median(remarks.dispersions or [np.nan])),
        clusters=None if sampling.clusters is None else int(sampling.units),
        weighted=sampling.weighted,
        imputations=count,
        firth=remarks.separated or not (ordinary or likelihood.family.quadratic),
        separation=separation,
        dependent={names[term]: [names[other] for other in own] for term, own in sorted(remarks.dependent.items())},
    )


def _clearest(pooled: _Pooled, chosen: np.ndarray) -> np.ndarray:
    """Places, by p-value. Clear effects of the chosen terms come in first, then other clear ones, then the chosen."""
    worth = (2 * (pooled.p_adjusted < ALPHA) + (chosen | ~chosen.any())) * ~np.isnan(pooled.p_values)
    places, p_values = np.argwhere(worth), pooled.p_values[worth > 0]
    best = np.lexsort((p_values, -worth[worth > 0]))[:LEAD]
    return np.asarray(places[best[np.argsort(p_values[best], kind="stable")]])


def _level(picked: int, tried: int) -> float:
    """At which the intervals of the picked hold the false coverage rate (Benjamini and Yekutieli, 2005)."""
    return float(1 - ALPHA * picked / tried) if 0 < picked < tried else 1 - ALPHA


def _dependent_where_complete(X: np.ndarray, order: np.ndarray) -> dict[int, list[int]]:
    """Imputation would blur an exact dependency, so it is sought in the rows that have all of its terms."""

    def among(terms: list[int]) -> dict[int, list[int]]:
        Z = with_intercept(X[np.ix_(~gaps[:, terms].any(axis=1), terms)])
        found = dependencies(Z.T @ Z) if len(Z) > 2 * len(terms) else {}
        return {terms[place]: [terms[other] for other in others] for place, others in found.items()}

    gaps = np.isnan(X)
    suspects = among(order.tolist()) if gaps.any() else {}
    return {term: others for term, others in suspects.items() if term in among([*others, term])}


def _regress(
    likelihood: Likelihood,
    sampling: Sampling,
    Z: np.ndarray,
    regression: _Regression,
    crowded: bool,
    remarks: _Remarks,
    out: np.ndarray,
) -> None:
    """Write the wanted terms' estimates, variances and degrees of freedom into `out`, 3 × equations × terms.

    A regression that is `crowded` with controls gets corrections for its small sample.
    """
    terms = regression.terms
    if dependent := null_dependencies(likelihood, Z):
        own = {int(terms[place]): terms[others].tolist() for place, others in dependent.items()}
        remarks.dependent |= {term: others for term, others in own.items() if term in regression.wanted}
        Z, terms = np.delete(Z, list(dependent), axis=1), np.delete(terms, list(dependent))
    places = np.flatnonzero(np.isin(terms, regression.wanted, kind="table"))
    if not len(places) or Z.shape[1] >= sampling.cases.sum():
        return
    fitted = fit(likelihood, Z, crowded or remarks.separated)
    spread = variances(likelihood, sampling, Z, fitted, places)
    inflation = likelihood.inflation(len(terms)) if crowded else 1
    for part, values in zip(out, (fitted.coefs[:, places], inflation * spread.values, spread.freedom), strict=True):
        part[:, terms[places]] = values
    remarks.kinds[spread.kind] += 1
    remarks.dispersions.append(spread.dispersion)
    remarks.separated |= fitted.runaway is not None


class _Pooled(NamedTuple):
    """Terms × equations."""

    estimates: np.ndarray
    errors: np.ndarray
    freedom: np.ndarray
    rescaling: float  # on the log scale: how unsure the size of all the estimates is, though not their signs
    tried: int

    @property
    @np.errstate(divide="ignore", invalid="ignore")  # a perfect fit has no error
    def p_values(self) -> np.ndarray:
        return np.asarray(2 * stdtr(self.freedom, -abs(self.estimates) / self.errors))

    @property
    def p_adjusted(self) -> np.ndarray:
        """A term that was tried but not estimated counts as p = 1."""
        values = self.p_values
        if count := int(np.count_nonzero(known := ~np.isnan(values))):
            values[known] = false_discovery_control(np.r_[values[known], np.ones(max(self.tried - count, 0))])[:count]
        return values

    def intervals(self, level: float) -> np.ndarray:
        """With a last axis of the estimate and its limits."""
        margins = -stdtrit(self.freedom, (1 - level) / 2) * self.errors
        low, high = self.estimates - margins, self.estimates + margins
        low, high = low * np.exp(-self.rescaling * np.sign(low)), high * np.exp(self.rescaling * np.sign(high))
        return np.stack([self.estimates, low, high], axis=-1)


def _listed(
    design: Design,
    likelihood: Likelihood,
    terms: np.ndarray,
    pooled: _Pooled,
    wanted: np.ndarray,
    level: float,
) -> list[Effect]:
    p_values, adjusted, intervals = pooled.p_values, pooled.p_adjusted, pooled.intervals(level)
    outcomes = likelihood.classes[1:] if likelihood.outputs > 1 else [None]

    @np.errstate(over="ignore", divide="ignore")
    def effect(row: int, equation: int) -> Effect:
        term, interval = terms[row], intervals[row, equation]
        steepest = 0 if likelihood.family.quadratic else abs(pooled.estimates[row]).max()
        unit = design.unit(term, np.log(LARGEST_RATIO) / steepest)
        return Effect(
            term=design.terms.names[term],
            column=design.terms.columns[design.terms.sources[term]],
            level=design.levels[term],
            reference=design.references[term],
            outcome=outcomes[equation],
            coefficient=Estimate(*interval.tolist()),
            std_error=float(pooled.errors[row, equation]),
            p_value=float(p_values[row, equation]),
            p_adjusted=float(adjusted[row, equation]),
            unit=unit,
            reported=Estimate(*(interval * unit if likelihood.family.quadratic else np.exp(interval * unit)).tolist()),
        )

    return [effect(*place) for place in wanted.tolist()]
