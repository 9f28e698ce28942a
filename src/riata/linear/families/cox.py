"""Times to an event: the loss is minus Cox's (1972) log partial likelihood, up to a constant.

Tied events follow Efron (1977) or Breslow (1974). With weights, each of Efron's terms has the mean weight of the tied
events, as in Therneau and Grambsch (2000).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.errors import InputError
from riata.language import Message
from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.families.elementary import exp, log
from riata.linear.families.family import Family
from riata.linear.families.log_link import LogLink
from riata.linear.families.risk_sets import STRATUM, RiskSets
from riata.survival.outcome import EVENT, as_outcome

_PLAIN = 200.0  # predictors up to this size can be exponentiated and added up as they are
_ALIKE = 0.2  # nested risk sets whose sums differ by less than this share have nearly the same means


class _Ties(NamedTuple):
    ties: str = "efron"


class _ProportionalHazards(LogLink):
    """The "mean" is the hazard relative to the baseline, and the solvers' y is the event."""

    name = "cox"
    row_separable = False
    has_intercept = False
    has_events = True

    def typical_curvature(self, mean: float, variance: float) -> float:
        return mean

    def saturated_loss(self, y: Floats, weights: Floats) -> float:
        """As in the Poisson form of the model. Were it 0, it would not tell the solvers the size of rounding."""
        return float(weights @ y)

    def gradient_scale(self, mean: float, residual: float) -> float:
        return mean**0.5


class Cox(_ProportionalHazards, _Ties):
    def __new__(cls, ties: Any = "efron") -> Any:
        if not isinstance(ties, str) or ties not in ("efron", "breslow"):
            raise InputError(f"ties must be 'efron' or 'breslow'; got {ties!r}.")
        return _Ties.__new__(cls, ties)

    def as_table(self, y: Any) -> Floats:
        return as_outcome(y)

    def with_strata(self, y: Floats, strata: Indices) -> Floats:
        return np.column_stack([y, strata])

    def on_rows(self, y: Floats, weights: Floats) -> tuple[Family, Floats]:
        outcome = np.array(y if y.shape[1] > STRATUM else self.with_strata(y, np.zeros(len(y), int)), order="C")
        return PartialLikelihood.of(outcome, weights, self.ties == "efron"), y[:, EVENT]


class _Data(NamedTuple):
    outcome: Floats
    efron: bool
    sets: RiskSets


class PartialLikelihood(_ProportionalHazards, _Data):
    """The family on given rows. The weights that its methods get must be a multiple of those that it was made with."""

    @staticmethod
    def of(outcome: Floats, weights: Floats, efron: bool) -> PartialLikelihood:
        if not weights @ outcome[:, EVENT] > 0:
            raise InputError(Message("Every row with an event has weight zero, so there is nothing to fit."))
        return PartialLikelihood(outcome, efron, RiskSets.of(outcome, weights, efron))

    def reweighted(self, weights: Floats) -> Family:
        return PartialLikelihood.of(self.outcome, weights, self.efron)

    def loss_and_gradient(self, y: Floats, weights: Floats, predictor: Floats) -> float:
        sets, line = self.sets, predictor[0]
        means, sums, loss = _risk_sums(sets, line)
        scale = weights[sets.rows[0]] / sets.weights[0]
        for term in range(len(sums)):
            loss += sets.term_weights[term] * log(sums[term])
            sums[term] = scale * sets.term_weights[term] / sums[term]
        loss *= scale
        for i in range(len(y)):
            loss += weights[i] * y[i] * (1 - line[i])
            line[i] = -weights[i] * y[i]
        _add_expected_events(means, sums, line)
        return loss

    def curvature(self, y: Floats, weights: Floats, predictor: Floats, shared: Floats) -> RiskSetMeans:
        sets, line = self.sets, predictor[0]
        means, sums, _ = _risk_sums(sets, line)
        scale = weights[sets.rows[0]] / sets.weights[0]
        for term in range(len(sums)):
            means.scales[term] = np.sqrt(scale * sets.term_weights[term]) / sums[term]
            sums[term] = scale * sets.term_weights[term] / sums[term]
        for i in range(len(y)):
            line[i] = 0.0
        _add_expected_events(means, sums, line)
        return means


class RiskSetMeans(NamedTuple):
    """The `Coupling`: each risk set's mean of a column, weighted by risk, times the root of the term's weight.

    The arrays are as in `RiskSets`, with each entry's risk for its weight.
    """

    rows: Any
    risks: Floats
    carries: Floats
    entries: Any
    terms: Any
    factors: Floats
    scales: Floats
    term_weights: Floats
    term_units: Floats
    nested: Mask  # empty if the sums have been rescaled

    def apply(self, columns: Floats, out: Floats) -> None:
        rows, risks, carries, entries, terms, factors, scales = self[:7]
        running = np.empty(len(rows))
        for j in range(len(out)):
            total = 0.0
            for entry in range(len(rows)):
                running[entry] = total = carries[entry] * total + risks[entry] * columns[j, rows[entry]]
            for term in range(len(scales)):
                out[j, term] = 0.0
            total, last = 0.0, terms[0]
            for k in range(len(entries)):
                if terms[k] != last:
                    out[j, last] += total * scales[last]
                    total, last = 0.0, terms[k]
                total += factors[k] * running[entries[k]]
            out[j, last] += total * scales[last]

    def coarsened(self) -> RiskSetMeans:
        """Runs of like terms become one, with their mean."""
        if not len(self.nested):
            return self
        roots, starts = np.sqrt(self.term_weights), ~self.nested
        bands = np.floor(np.log(roots * self.term_units / self.scales) / _ALIKE)
        starts[0], starts[1:] = True, starts[1:] | (bands[1:] != bands[:-1])
        runs, terms = starts.cumsum() - 1, self.terms.view(np.int64)
        factors = self.factors * (self.scales * roots)[terms]
        scales: Any = np.bincount(runs, self.term_weights) ** -0.5
        return self._replace(terms=runs[terms].view(np.uint64), factors=factors, scales=scales, nested=starts[:0])


def _risk_sums(sets: RiskSets, predictor: Floats) -> tuple[RiskSetMeans, Floats, float]:
    """The means but for their scales, each term's sum, and what rescaling has taken off the loss."""
    rows, weights, carries, entries, terms, factors = sets[:6]
    risks, running, sums = np.empty(len(rows)), np.empty(len(rows)), np.zeros(len(sets.term_weights))
    extreme, taken_off = 0, 0.0
    for entry in range(len(rows)):
        risks[entry] = predictor[rows[entry]]
        extreme += abs(risks[entry]) > _PLAIN
    if extreme:
        carries, factors, taken_off = _rescale(sets, risks)
    for entry in range(len(rows)):
        risks[entry] = weights[entry] * exp(risks[entry])
    total = 0.0
    for entry in range(len(rows)):
        running[entry] = total = carries[entry] * total + risks[entry]
    for k in range(len(entries)):
        sums[terms[k]] += factors[k] * running[entries[k]]
    by_term = running[: len(sums)], sets.term_weights, sets.term_units, sets.nested[: 0 if extreme else len(sums)]
    return RiskSetMeans(rows, risks, carries, entries, terms, factors, *by_term), sums, taken_off


def _rescale(sets: RiskSets, exponents: Floats) -> tuple[Floats, Floats, float]:
    """Take each sum's largest exponent so far off its entries. Gives the carries and factors that make up for it."""
    carries, factors = np.empty(len(exponents)), np.empty(len(sets.factors))
    shifts, largest = np.empty(len(exponents)), np.empty(len(sets.term_weights))
    shift, taken_off = 0.0, 0.0
    for entry in range(len(exponents)):
        before, continues = shift, sets.carries[entry] > 0
        shifts[entry] = shift = max(before, exponents[entry]) if continues else exponents[entry]
        carries[entry] = np.exp(before - shift) if continues else 0.0
        exponents[entry] -= shift
    for term in range(len(largest)):
        largest[term] = -np.inf
    for k in range(len(factors)):
        largest[sets.terms[k]] = max(largest[sets.terms[k]], shifts[sets.entries[k]])
    for k in range(len(factors)):
        factors[k] = sets.factors[k] * np.exp(shifts[sets.entries[k]] - largest[sets.terms[k]])
    for term in range(len(largest)):
        taken_off += sets.term_weights[term] * largest[term]
    return carries, factors, taken_off


def _add_expected_events(means: RiskSetMeans, hazards: Floats, out: Floats) -> None:
    """Add each row's risk times the hazards of the terms at which it is at risk: the running sums, transposed."""
    rows, risks, carries, entries, terms, factors = means[:6]
    own, total, carry = np.zeros(len(rows)), 0.0, 0.0
    for k in range(len(entries)):
        own[entries[k]] += factors[k] * hazards[terms[k]]
    for back in range(len(rows)):
        entry = np.uint64(len(rows) - 1 - back)
        total, carry = carry * total + own[entry], carries[entry]
        out[rows[entry]] += risks[entry] * total


COMPILED = (_risk_sums, _rescale, _add_expected_events)
