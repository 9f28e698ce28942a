"""One quick model validated in a cautious way, and on shuffled folds of the same sizes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from riata.evaluation.intervals import Spread
from riata.evaluation.scoring import Scorer
from riata.evaluation.splits import Fold, Splitter, merge_groups
from riata.language import Message
from riata.runtime.threads import parallel_map
from riata.study.rows.base import FOLDS
from riata.study.rows.table import TableRows
from riata.study.storage.predictors import forest_predictor

TREES = 60
MOST_ROWS = 2_000
MOST_COLUMNS = 300
FEWEST_CLUSTERS = 40  # in a sample of a long table


@dataclass(frozen=True)
class Trial:
    """The model's skill both ways. It `differs` if the cautious loss is higher beyond their paired interval."""

    column: str
    metric: Message
    usual: float
    cautious: float
    differs: bool


def by_cluster(rows: TableRows, name: str, labels: np.ndarray) -> Trial | None:
    """The cluster's own column takes no part: the question is whether the others give it away."""
    random = np.random.default_rng(0)
    places = random.permutation(labels.max() + 1)[labels]
    clusters = max(FEWEST_CLUSTERS, np.searchsorted(np.bincount(places).cumsum(), MOST_ROWS))
    chosen = random.permutation(np.flatnonzero(places < clusters))[:MOST_ROWS]
    usual = rows.splitter.take(chosen)
    cautious = Splitter.stratified(usual.strata, merge_groups(usual.groups, labels[chosen]), usual.time)
    return _compare(rows, name, chosen, rows.names != name, cautious, usual)


def forward(rows: TableRows, name: str) -> Trial | None:
    chosen = np.random.default_rng(0).permutation(len(rows.y))[:MOST_ROWS]
    usual = rows.splitter.take(chosen)
    cautious = replace(usual, time=rows.X[name].to_numpy()[chosen])
    return _compare(rows, name, chosen, np.ones(len(rows.names), bool), cautious, usual)


def _compare(
    rows: TableRows, name: str, chosen: np.ndarray, allowed: np.ndarray, cautious: Splitter, usual: Splitter
) -> Trial | None:
    """None if the cautious way is not open to these rows."""
    target, random, y, weights = rows.target, np.random.default_rng(0), rows.y[chosen], rows.weights[chosen]
    columns = np.flatnonzero(allowed)[np.argsort(rows.names[allowed] != name, kind="stable")[:MOST_COLUMNS]]
    X, strata = rows.codes[np.ix_(chosen, columns)], len(np.unique(usual.strata))
    strict = [
        fold
        for fold in cautious.folds(FOLDS, FOLDS if cautious.is_panel else 1)
        if len(np.unique(usual.strata[fold[0]])) == strata
    ]
    if len(strict) < 2 or not len(columns):
        return None
    size = round(np.mean([len(train) for train, _ in strict]))
    shuffled = [
        (random.permutation(train)[:size], test)
        for train, test in usual.folds(2 * FOLDS if size > 0.8 * len(y) else FOLDS)
    ]

    def predict(fold: Fold) -> np.ndarray:
        forest = target.forest(TREES, categorical_features=rows.categorical[columns], random_state=0)
        return forest_predictor(target, forest.fit(X[fold[0]], y[fold[0]], sample_weight=weights[fold[0]])).predict(
            X[fold[1]]
        )

    skills, losses = [], np.full((2, len(y)), np.nan)
    for own, folds in zip(losses, (shuffled, strict), strict=True):
        predictions = parallel_map(predict, folds)
        skills.append(float(Scorer(y, folds, target.metrics, weights).pooled(predictions)[target.metrics.skill]))
        for (_, test), predicted in zip(folds, predictions, strict=True):
            own[test] = target.metrics.of_rows(y, weights).row_losses(y[test], predicted)
    # Roots, as a few large errors would otherwise hide a steady difference.
    rises = np.diff(np.sqrt(losses[:, ~np.isnan(losses).any(axis=0)]), axis=0)[0]
    differs = len(rises) > 2 and Spread(rises.var(ddof=1) / len(rises), len(rises) - 1).around(rises.mean()).low > 0
    return Trial(
        name,
        target.metrics.labels[target.metrics.skill].name,
        skills[0],
        skills[1],
        bool(differs and not skills[1] >= skills[0]),
    )
