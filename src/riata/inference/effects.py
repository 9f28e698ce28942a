"""From terms and an outcome to their effects: which regressions to fit, and how to put their answers together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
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
from riata.inference.variance import Sampling, Variance, variances

EVENTS_PER_TERM = 5
# Least squares is exact however few the rows, and from here on it is nearly as precise as a selection.
ROWS_PER_TERM_IF_EXACT = 2
ALPHA = 0.05


class _Regression(NamedTuple):
    """It is fitted for the sake of the `wanted` among its `terms`. Both rise."""

    terms: np.ndarray
    wanted: np.ndarray


@dataclass
class _Remarks:
    """What the regressions met."""

    dependent: dict[int, list[int]] = field(default_factory=dict)
    runaway: set[int] = field(default_factory=set)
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

    The intervals of those hold the false coverage rate (Benjamini and Yekutieli, 2005). Every effect is adjusted for
    the `forced` columns.
    """
    terms, remarks, events = design.terms, _Remarks(), likelihood.events(sampling.cases)
    columns = range(len(terms.columns)) if selected is None else sorted(selected)
    varies = np.nan_to_num(design.X).any(axis=0)
    ordinary, preferred, rescaling = is_ordinary(int(varies.sum()), likelihood, sampling), [], 0.0
    if ordinary:
        remarks.dependent = _dependent_where_complete(design.X)
        kept = np.delete(np.arange(len(terms)), list(remarks.dependent))
        regressions, reported = [_Regression(kept, kept)], np.arange(len(terms))
    else:
        always = np.flatnonzero(np.isin(terms.sources, forced)).tolist()
        controls = Controls(np.nan_to_num(design.X), likelihood, events, always)
        owns = [own for column in columns if len(own := terms.of_column(column))]
        regressions = [_Regression(np.union1d(own, controls.of_column(own.tolist())).astype(int), own) for own in owns]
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
    deviations, shown = design.deviations[reported, None], np.isin(terms.sources[reported], columns)
    tried = (len(terms) - len(remarks.dependent)) * likelihood.equations
    picked = np.count_nonzero(~np.isnan(estimates[shown]))
    level = 1 - ALPHA * (max(picked, 1) / tried if picked < tried and selected is not None else 1)
    pooled = _Pooled(estimates / deviations, np.sqrt(variance) / deviations, freedom, rescaling)
    names = terms.names
    return Effects(
        effects=_listed(design, likelihood, reported, shown, pooled, tried, level),
        measure=likelihood.measure,
        base_class=likelihood.classes[0] if likelihood.classes else None,
        ordinary=ordinary,
        tried=tried,
        level=level,
        rows=round(sampling.cases.sum()),
        events=round(events),
        variance=remarks.kinds.most_common(1)[0][0] if remarks.kinds else Variance.MODEL,
        dispersion=float(np.median(remarks.dispersions or [np.nan])),
        clusters=None if sampling.clusters is None else int(sampling.units),
        weighted=sampling.weighted,
        imputations=count,
        firth=bool(remarks.runaway) or not (ordinary or likelihood.family.quadratic),
        separation=find_separation(design, likelihood, sorted(remarks.runaway), () if ordinary else columns),
        dependent={names[term]: [names[other] for other in own] for term, own in sorted(remarks.dependent.items())},
    )


def _dependent_where_complete(X: np.ndarray) -> dict[int, list[int]]:
    """Imputation would blur an exact dependency, so it is sought in the rows that have all of its terms."""

    def among(terms: list[int]) -> dict[int, list[int]]:
        Z = with_intercept(X[np.ix_(~gaps[:, terms].any(axis=1), terms)])
        return dependencies(Z.T @ Z) if len(Z) > 2 * len(terms) else {}

    gaps = np.isnan(X)
    suspects = among(list(range(X.shape[1]))) if gaps.any() else {}
    return {term: others for term, others in suspects.items() if len(others) in among([*others, term])}


def _regress(
    likelihood: Likelihood,
    sampling: Sampling,
    Z: np.ndarray,
    regression: _Regression,
    firth: bool,
    remarks: _Remarks,
    out: np.ndarray,
) -> None:
    """Write the wanted terms' estimates, variances and degrees of freedom into `out`, 3 × equations × terms."""
    terms = regression.terms
    if dependent := null_dependencies(likelihood, Z):
        own = {int(terms[place]): terms[others].tolist() for place, others in dependent.items()}
        remarks.dependent |= {term: others for term, others in own.items() if term in regression.wanted}
        Z, terms = np.delete(Z, list(dependent), axis=1), np.delete(terms, list(dependent))
    places = np.flatnonzero(np.isin(terms, regression.wanted, kind="table"))
    if not len(places) or Z.shape[1] >= sampling.cases.sum():
        return
    fitted = fit(likelihood, Z, firth)
    spread = variances(likelihood, sampling, Z, fitted, places)
    for part, values in zip(out, (fitted.coefs[:, places], spread.values, spread.freedom), strict=True):
        part[:, terms[places]] = values
    remarks.kinds[spread.kind] += 1
    remarks.dispersions.append(spread.dispersion)
    if fitted.runaway is not None:
        remarks.runaway.update(terms[runaway_terms(fitted.runaway)].tolist())


def runaway_terms(direction: np.ndarray) -> np.ndarray:
    """Those that take a fair part in it."""
    sizes = abs(direction[:, :-1]).max(axis=0)
    return np.flatnonzero(sizes >= 0.1 * sizes.max(initial=0))


def find_separation(
    design: Design, likelihood: Likelihood, runaway: Sequence[int], suspects: Sequence[int] = ()
) -> Separation | None:
    """From the terms that ran away, and any columns that were given Firth's correction without a trial."""
    terms = design.terms
    searched = range(len(terms.columns)) if len(runaway) else suspects
    cells = [cell for column in searched for cell in design.empty_cells(column, likelihood)]
    return Separation(cells, terms.columns_of(list(runaway)) if len(runaway) else []) if cells or len(runaway) else None


class _Pooled(NamedTuple):
    """Terms × equations."""

    estimates: np.ndarray
    errors: np.ndarray
    freedom: np.ndarray
    rescaling: float  # on the log scale: how unsure the size of all the estimates is, though not their signs

    def intervals(self, level: np.ndarray | float) -> np.ndarray:
        """With a last axis of the estimate and its limits."""
        margins = -stdtrit(self.freedom, (1 - level) / 2) * self.errors
        low, high = self.estimates - margins, self.estimates + margins
        low, high = low * np.exp(-self.rescaling * np.sign(low)), high * np.exp(self.rescaling * np.sign(high))
        return np.stack([self.estimates, low, high], axis=-1)


@np.errstate(over="ignore", divide="ignore", invalid="ignore")  # a perfect fit has no error, and a wild one no limit
def _listed(
    design: Design,
    likelihood: Likelihood,
    terms: np.ndarray,
    shown: np.ndarray,
    pooled: _Pooled,
    tried: int,
    level: float,
) -> list[Effect]:
    p_values = 2 * stdtr(pooled.freedom, -abs(pooled.estimates) / pooled.errors)
    adjusted, known = p_values.copy(), ~np.isnan(p_values)
    if count := int(known.sum()):  # a term that was not estimated counts as p = 1
        adjusted[known] = false_discovery_control(np.r_[p_values[known], np.ones(max(tried - count, 0))])[:count]
    units = np.array([design.unit(term) for term in terms])
    plain = pooled.intervals(1 - ALPHA)
    reported = pooled.intervals(np.where(shown, level, 1 - ALPHA)[:, None]) * units[:, None, None]
    reported = reported if likelihood.family.quadratic else np.exp(reported)
    outcomes = likelihood.classes[1:] if likelihood.outputs > 1 else [None]
    return [
        Effect(
            term=design.terms.names[term],
            column=design.terms.columns[design.terms.sources[term]],
            level=design.levels[term],
            reference=design.references[term],
            outcome=outcome,
            coefficient=Estimate(*plain[row, equation].tolist()),
            error=float(pooled.errors[row, equation]),
            p_value=float(p_values[row, equation]),
            p_adjusted=float(adjusted[row, equation]),
            shown=bool(shown[row]),
            unit=float(units[row]),
            reported=Estimate(*reported[row, equation].tolist()),
        )
        for row, term in enumerate(terms.tolist())
        for equation, outcome in enumerate(outcomes)
    ]
