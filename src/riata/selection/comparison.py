"""Several selectors side by side, each scored with its selection repeated inside every fold."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
from sklearn.base import clone

from riata.diagnostics import near_twins
from riata.evaluation.intervals import Difference, Estimate, Spread
from riata.evaluation.metrics import metrics
from riata.evaluation.scoring import Choice, Scorer
from riata.evaluation.splits import Fold
from riata.runtime.threads import parallel_map
from riata.selection.base import Selector
from riata.selection.problem import Problem

MAJORITY, ALL, BASELINE = "majority", "all", "baseline"
MOST_TWINS_ASKED = 500


class Split(Protocol):
    """Rows to select and fit on, rows to predict, and folds of the training rows to tune on."""

    @property
    def train(self) -> np.ndarray: ...

    @property
    def test(self) -> np.ndarray: ...

    @property
    def inner(self) -> list[Fold]: ...


# From the kept columns and a split, to the predictions for its test rows.
Predict = Callable[[np.ndarray, Split], np.ndarray]


@dataclass(frozen=True)
class Outcome:
    """What one way of choosing columns did."""

    selected: list[str]  # on all rows, best first
    support: np.ndarray  # the same, for each column
    frequency: np.ndarray  # for each column, the share of folds that kept it
    metrics: dict[str, Estimate]  # on held-out rows
    versus_all: Difference  # in the primary metric
    selector: Selector | None  # fitted on all rows


@dataclass(frozen=True)
class Comparison:
    """`outcomes` holds the methods, then their `majority` if there are three or more, `all` columns and `baseline`."""

    columns: list[str]
    methods: list[str]
    outcomes: dict[str, Outcome]
    metric: str  # the primary one: log_loss or rmse
    recommended: str  # of the methods that score within a standard error of the best, the one with fewest columns
    headline: dict[str, Estimate]  # its metrics, corrected for the choice among methods
    beats_baseline: bool
    order: np.ndarray  # the columns, by votes and then by mean rank
    twins: dict[str, list[tuple[str, float]]]  # for kept numeric columns that have any: names and correlations

    @property
    def selected(self) -> list[str]:
        return self.outcomes[self.recommended].selected

    @property
    def votes(self) -> np.ndarray:
        """For each column, how many methods kept it."""
        return np.sum([self.outcomes[method].support for method in self.methods], axis=0)

    @property
    def agreement(self) -> np.ndarray:
        """Methods × methods: of the columns that either kept, the share that both did (Jaccard's index)."""
        kept = np.array([self.outcomes[method].support for method in self.methods], dtype=float)
        both = kept @ kept.T
        either = np.add.outer(np.diag(both), np.diag(both)) - both
        return np.divide(both, either, out=np.ones_like(both), where=either > 0)


def compare_selectors(
    selectors: Mapping[str, Selector],
    problem: Problem,
    splits: Sequence[Split],
    whole: Split,
    predict: Predict,
    advance: Callable[[], None] = lambda: None,
    forward: bool = False,
) -> Comparison:
    """Run every selector on all rows and in each split, calling `advance` after each run and each split's scoring.

    If the splits run `forward` in time, selectors tune on their inner folds, which do too, and not on shuffled ones.
    """
    frame: pd.DataFrame = problem.table
    names = frame.columns.to_numpy(object)

    def select(split: Split, name: str) -> Selector:
        selector, rows = clone(selectors[name]), split.train
        if forward and hasattr(selector, "cv"):
            selector.cv = split.inner
        weights, groups = (None if values is None else values[rows] for values in (problem.weights, problem.groups))
        selector.fit(frame.iloc[rows], problem.y[rows], weights, groups)
        advance()
        return selector

    def verdicts(split: Split) -> tuple[dict[str, Selector], dict[str, np.ndarray]]:
        fitted = dict(zip(selectors, parallel_map(partial(select, split), selectors), strict=True))
        supports = {name: selector.get_support() for name, selector in fitted.items()}
        if len(supports) > 2:
            supports[MAJORITY] = np.mean(list(supports.values()), axis=0) > 0.5
        return fitted, supports | {ALL: np.ones(problem.n_columns, bool), BASELINE: np.zeros(problem.n_columns, bool)}

    def validate(split: Split) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        supports = verdicts(split)[1]
        distinct = {support.tobytes(): support for support in supports.values()}
        predicted = {key: predict(support, split) for key, support in distinct.items()}
        advance()
        return supports, {name: predicted[support.tobytes()] for name, support in supports.items()}

    fitted, final = verdicts(whole)
    by_fold = parallel_map(validate, splits)
    predictions = {name: [predicted[name] for _, predicted in by_fold] for name in final}
    folds = [(split.train, split.test) for split in splits]
    scorer = Scorer(problem.y, folds, problem.n_classes, problem.weights, problem.groups)
    mean_ranks = np.mean([selector.ranking_ for selector in fitted.values()], axis=0)
    order = np.lexsort((mean_ranks, -np.sum([final[name] for name in fitted], axis=0)))
    outcomes = {
        name: Outcome(
            fitted[name].selected_ if name in fitted else names[order[support[order]]].tolist(),
            support,
            np.mean([supports[name] for supports, _ in by_fold], axis=0),
            scorer.estimates(predictions[name]),
            scorer.compare(predictions[name], predictions[ALL]),
            fitted.get(name),
        )
        for name, support in final.items()
    }
    recommended, shifts = _recommend(scorer, outcomes, predictions)
    kept = order[np.any([final[name] for name in fitted], axis=0)[order]]
    leading = final[recommended][kept] | (np.arange(len(kept)) < MOST_TWINS_ASKED)
    return Comparison(
        columns=names.tolist(),
        methods=list(selectors),
        outcomes=outcomes,
        metric=scorer.metric,
        recommended=recommended,
        headline=scorer.estimates(predictions[recommended], shifts),
        beats_baseline=_beats(scorer, predictions[recommended], predictions[BASELINE], shifts),
        order=order,
        twins=_twins(problem, kept[leading]),
    )


def _recommend(
    scorer: Scorer, outcomes: Mapping[str, Outcome], predictions: Mapping[str, Any]
) -> tuple[str, dict[str, float]]:
    """The sparsest method that is about as good as the best, and what each metric owes to choosing among methods."""
    rivals = {name: predicted for name, predicted in predictions.items() if name not in (ALL, BASELINE)}
    choice = scorer.choose(rivals, predictions[BASELINE])
    raw = outcomes[choice.best].metrics
    shifts = {name: float(np.nan_to_num(choice.metrics[name].estimate - raw[name].estimate)) for name in raw}
    by_fold = np.array([metrics(sums)[scorer.metric] for sums in scorer.tallies(rivals[choice.best])])
    standard_error = Spread.across_folds(by_fold, scorer.test_to_train).variance ** 0.5
    gaps = {name: scorer.compare(predicted, rivals[choice.best]) for name, predicted in rivals.items()}
    close = [name for name, gap in gaps.items() if gap.estimate <= standard_error and gap.low <= 0]
    useful = [name for name in close if _beats(scorer, rivals[name], predictions[BASELINE], shifts)]
    losses = {name: outcome.metrics[scorer.metric].estimate for name, outcome in outcomes.items()}
    if not useful and losses[choice.best] + shifts[scorer.metric] < losses[BASELINE]:
        return choice.best, shifts
    return min(useful or rivals, key=lambda name: (len(outcomes[name].selected), losses[name])), shifts


def _beats(scorer: Scorer, predicted: Any, baseline: Any, shifts: Mapping[str, float]) -> bool:
    gain = scorer.compare(predicted, baseline, shifts[scorer.metric])
    return Choice("", scorer.estimates(predicted, shifts), gain).beats_baseline


def _twins(problem: Problem, columns: np.ndarray) -> dict[str, list[tuple[str, float]]]:
    numeric = np.flatnonzero(~problem.categorical)
    asked = columns[~problem.categorical[columns]]
    if not len(asked):
        return {}
    found = near_twins(problem.terms.matrix[:, problem.terms.starts[numeric]], np.searchsorted(numeric, asked))
    names = problem.table.columns.tolist()
    return {
        names[column]: [(names[numeric[twin]], correlation) for twin, correlation in twins]
        for column, twins in zip(asked, found, strict=True)
        if twins
    }
