"""Growing survival trees as regression trees on log-rank scores.

The scores of a group of rows add up to its observed events less those expected, which is the numerator of the log-rank
test (Peto and Peto, 1972). So the split that most lowers their squared error has about the largest test statistic.
"""

from __future__ import annotations

from itertools import chain, groupby

import numpy as np

from riata.forest.growing.grower import TreeBatch, grow
from riata.forest.growing.response import Response, relative_weights
from riata.forest.growing.training import TrainingSet
from riata.runtime.threads import parallel_map
from riata.survival.curves import RiskTable, StepFunction, nelson_aalen
from riata.survival.outcome import EVENT, START, STOP

EXPECTED = 3  # the column of a response's values that follows the outcome's three
# The log-rank test is blind to hazards that cross, so some trees weigh each time by a power of the share of events that
# are still to come. The trees take these powers in turn, in runs that are long enough to repay a task.
POWERS = (0,) * 8 + (3,) * 4


def survival_response(outcome: np.ndarray, weights: np.ndarray) -> Response:
    """A row's values are its outcome, and the events expected of it if all rows had one hazard."""
    weights = relative_weights(weights)
    expected = _while_at_risk(nelson_aalen(outcome, weights), outcome)
    values = np.column_stack([np.maximum(outcome, -1), expected])  # a start of -1 is as early, and can be averaged
    order = np.lexsort(outcome.T)  # labels that follow from the outcome let the training rows be recognised
    labels = np.empty(len(order), np.uint32)
    labels[order] = np.arange(len(order))
    return Response(labels, values[order], outcome[:, EVENT] - expected, weights)


def log_rank_scores(outcome: np.ndarray, weights: np.ndarray, power: float) -> np.ndarray:
    """Each row's term in a log-rank test that weighs a time by this power of the share of events after it."""
    table = RiskTable.of(outcome, weights)
    emphasis = (1 - (np.cumsum(table.events) - table.events / 2) / table.events.sum()) ** power
    observed = outcome[:, EVENT] * StepFunction(table.times, emphasis, 1.0).at(outcome[:, STOP])
    return observed - _while_at_risk(StepFunction(table.times, np.cumsum(emphasis * table.hazards), 0.0), outcome)


def grow_survival_trees(training: TrainingSet, seeds: np.ndarray, first: int, n_jobs: int | None) -> list[TreeBatch]:
    """Grow the trees of `seeds[first:]`, from a `survival_response`."""
    response = training.response
    scores = {power: log_rank_scores(response.observed, response.weights, power) for power in set(POWERS)}

    def grow_run(run: tuple[int, list[int]]) -> list[TreeBatch]:
        power, trees = run
        return grow(training._replace(response=response._replace(scores=scores[power])), seeds[trees], n_jobs=1)

    runs = groupby(range(first, len(seeds)), key=lambda tree: POWERS[tree % len(POWERS)])
    return list(chain(*parallel_map(grow_run, [(power, list(trees)) for power, trees in runs], n_jobs)))


def _while_at_risk(cumulative: StepFunction, outcome: np.ndarray) -> np.ndarray:
    return cumulative.at(outcome[:, STOP]) - cumulative.at(outcome[:, START])
