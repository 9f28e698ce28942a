"""Survival curves from a Cox model's linear predictor. Hazards are kept as logarithms, so it need not be centred."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from riata.linear.arrays import Floats, Indices
from riata.linear.families.cox import Cox
from riata.linear.families.risk_sets import RiskSets
from riata.survival.curves import StepFunction
from riata.survival.outcome import STOP


def log_baseline_hazards(
    outcome: Floats, weights: Floats, predictor: Floats, ties: str = "efron", strata: Indices | None = None
) -> list[StepFunction]:
    """For each stratum, numbered from 0, the logarithm of the cumulative hazard where the predictor is 0.

    It is Breslow's (1972) estimate, with tied events taken by the rule of the fit.
    """
    family, strata = Cox(ties), np.zeros(len(outcome), np.int64) if strata is None else strata
    sets = RiskSets.of(family.with_strata(outcome, strata), weights, family.ties == "efron")
    running = np.log(sets.weights) + predictor[sets.rows]
    for start, stop in pairwise([*np.flatnonzero(sets.carries == 0), len(running)]):
        running[start:stop] = np.logaddexp.accumulate(running[start:stop])
    sums = np.full(len(sets.term_weights), -np.inf)
    np.logaddexp.at(sums, sets.terms, np.log(sets.factors) + running[sets.entries])
    steps, times = np.log(sets.term_weights / sets.term_units) - sums, outcome[sets.term_rows, STOP]
    edges = np.searchsorted(strata[sets.term_rows], np.arange(strata.max() + 2))
    return [_accumulated(times[start:stop][::-1], steps[start:stop][::-1]) for start, stop in pairwise(edges)]


def _accumulated(times: Floats, steps: Floats) -> StepFunction:
    last = np.diff(times, append=np.inf) > 0
    return StepFunction(times[last], np.logaddexp.accumulate(steps)[last], -np.inf)


def survival_probabilities(log_baseline: StepFunction, predictor: Floats, times: Any) -> Floats:
    """The chance of no event up to and including each time, as rows × times."""
    with np.errstate(over="ignore"):
        return np.exp(-np.exp(predictor[:, None] + log_baseline.at(times)))
