"""Which columns matter: by shuffling them in held-out rows, and by how often they were selected."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from riata.diagnostics import Diagnosis, near_twins
from riata.evaluation.intervals import Spread
from riata.evaluation.metrics import row_losses
from riata.report.results import Importance, Ranked
from riata.runtime.threads import parallel_map
from riata.study.fitting import Fit
from riata.study.plan import Plan, Split
from riata.study.problem import Problem
from riata.study.validation import Validation

SHOWN = 30
# Each fold shuffles only the clusters that its own model leans on most; the rest count as 0 there.
TRIED = 40
# A fold's rows are repeated or sampled to about this many, or a fifth of a large fold.
SHUFFLED_ROWS = 400


def cluster_numbers(problem: Problem, diagnosis: Diagnosis | None) -> np.ndarray:
    """For each column, a number that it shares with its near copies. Shuffled alone, they would hide one another."""
    numbers = np.arange(problem.X.shape[1])
    for cluster in diagnosis.clusters if diagnosis else []:
        members = problem.X.columns.get_indexer(cluster.terms)
        numbers[members[members >= 0]] = members.max()
    return numbers


def held_out_importance(
    problem: Problem, plan: Plan, validation: Validation, name: str, clusters: np.ndarray
) -> list[Importance]:
    pairs = [(split, fold.fits[name]) for split, fold in zip(plan.outer, validation.folds, strict=True) if fold.fits]
    rises = np.array(parallel_map(lambda pair: _shuffle(problem, *pair, clusters), pairs))
    test_to_train = sum(len(split.test) for split, _ in pairs) / sum(len(split.train) for split, _ in pairs)
    means = rises.mean(axis=0)
    strength = validation.fits[name].strength + np.mean([fit.strength for _, fit in pairs], axis=0)
    tried = np.flatnonzero(rises.any(axis=0))
    found = []
    for cluster in tried[np.argsort(-means[tried], kind="stable")[:SHOWN]]:
        members = np.flatnonzero(clusters == cluster)
        names = problem.names[members[np.argsort(-strength[members], kind="stable")]].tolist()
        spread = Spread.across_folds(rises[:, cluster], test_to_train)
        found.append(Importance(names, spread.around(float(means[cluster]))))
    return found


def _shuffle(problem: Problem, split: Split, fit: Fit, clusters: np.ndarray) -> np.ndarray:
    """For each cluster, how much the log loss or RMSE of one fold rises."""
    random = np.random.default_rng(split.seed)
    rows = random.permutation(split.test)[: max(SHUFFLED_ROWS, len(split.test) // 5)]
    copies = min(10, max(1, SHUFFLED_ROWS // len(rows)))
    matrix = np.asfortranarray(np.tile(fit.encode(problem.X.iloc[rows]), (copies, 1)))
    y, weights = np.tile(problem.y[rows], copies), np.tile(problem.weights[rows], copies)
    order = np.concatenate([random.permutation(len(rows)) for _ in range(copies)])

    def loss() -> float:
        mean = np.average(row_losses(y, fit.predictor.predict(matrix)), weights=weights)
        return float(mean if problem.classes else np.sqrt(mean))

    of_terms, before = clusters[fit.encoder.sources_[fit.terms]], loss()
    strength = np.bincount(clusters, fit.strength, len(clusters))
    present = np.unique(of_terms)
    rises = np.zeros(len(clusters))
    for cluster in present[np.argsort(-strength[present], kind="stable")[:TRIED]]:
        terms = np.flatnonzero(of_terms == cluster)
        original = matrix[:, terms]
        matrix[:, terms] = original[order]
        rises[cluster] = loss() - before
        matrix[:, terms] = original
    return rises


def frequency(validation: Validation, name: str) -> np.ndarray:
    """For each column, the share of folds in which the model used it."""
    return np.mean([fold.used[name] for fold in validation.folds], axis=0)


@dataclass(frozen=True)
class Ranking:
    selector: str | None
    columns: list[Ranked]


def rank_columns(problem: Problem, validation: Validation, best: str) -> Ranking:
    """The final selection, then the columns that only some folds chose."""
    names, fits = validation.names, validation.fits
    preferred = ["lasso_forest"] * (validation.training.candidates.select != "lasso") + ["lasso", "lasso_forest"]
    selector = next((name for name in [*preferred, *names] if name in names and selects(name)), None)
    fit, shares = fits[selector or best], frequency(validation, selector or best)
    others = np.flatnonzero(~fit.used & (shares > 0))
    runners_up = others[np.argsort(-shares[others], kind="stable")][:10]
    order = np.r_[fit.ranked if selector else fit.ranked[:SHOWN], runners_up]
    forests = [selector or "", "lasso_forest" if selector == "lasso" else "", "forest"]
    forest = next((fits[name] for name in forests if "forest" in name and name in names), None)

    categorical = problem.categorical
    numeric = np.flatnonzero(~categorical)
    asked = order[~categorical[order]][:200]
    found = near_twins(problem.X.iloc[:, numeric].to_numpy(), np.searchsorted(numeric, asked)) if len(asked) else []
    twins = {column: [problem.names[numeric[j]] for j, _ in own[:10]] for column, own in zip(asked, found, strict=True)}
    signs = np.sign(np.nan_to_num(fit.coefficients)) * ~categorical * (len(problem.classes) <= 2)
    columns = [
        Ranked(
            name=problem.names[column],
            selected=bool(selector and fit.used[column]),
            frequency=float(shares[column]),
            coefficient=float(fit.coefficients[column]),
            direction=int(signs[column]),
            forest_importance=float(forest.importances[column]) if forest and forest.used[column] else np.nan,
            twins=twins.get(column, []),
        )
        for column in order
    ]
    return Ranking(selector, columns)


def selects(name: str) -> bool:
    return name.startswith(("lasso", "elastic_net"))


def key_columns(importance: list[Importance], ranking: Ranking, diffuse: bool) -> list[str]:
    """Columns whose shuffling costs a fair share of the most, and does so surely or after a steady selection.

    A `diffuse` model misses no single column among its very many, so there the steady selection alone decides.
    """
    by_frequency = sorted(ranking.columns, key=lambda column: -column.frequency)
    steady = [column.name for column in by_frequency if column.selected and column.frequency >= 0.8]
    if diffuse and steady:
        return steady[:5]
    keys = []
    for item in importance:
        if item.loss.estimate > max(0, 0.1 * importance[0].loss.estimate):
            names = [name for name in item.columns if name in steady] or (item.columns if item.loss.low > 0 else [])
            keys += names[:1]
    return keys[:5]
