"""Which columns matter: by shuffling them in held-out rows, and by how often they were selected."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from riata.diagnostics import Diagnosis, near_twins
from riata.evaluation.intervals import Spread
from riata.report.results import Importance, Ranked
from riata.runtime.threads import parallel_map
from riata.study.conclusions.shapes import FALLING, RISING, UNCLEAR, cancelling_pairs, find_shapes
from riata.study.learners.base import Fitted
from riata.study.rows.splits import Split
from riata.study.rows.table import TableRows
from riata.study.storage.predictors import Linear
from riata.study.validation import Validation

SIGNS = {RISING: 1, FALLING: -1}
SHOWN = 30
# Each fold shuffles only the clusters that its own model leans on most; the rest count as 0 there.
TRIED = 40
# A fold's rows are repeated or sampled to about this many, or a fifth of a large fold.
SHUFFLED_ROWS = 400


@dataclass(frozen=True)
class Answer:
    """The fields are those of `Results`. The keys of `shapes` are the key columns."""

    importance: list[Importance]
    selector: str | None
    ranking: list[Ranked]
    shapes: dict[str, str]
    cancelling: list[tuple[str, str]]


def find_answer(validation: Validation[TableRows], best: str, diagnosis: Diagnosis | None, has_lead: bool) -> Answer:
    table, fit, method = validation.rows, validation.fits[best], validation.methods[best]
    pairs = (
        list(cancelling_pairs(table.limited, fit.coefficients)) if method.linear and table.target.outputs == 1 else []
    )
    clusters = _cluster_numbers(table, diagnosis)
    # Near copies stand for one another, so within their cluster only a pull that the rest leaves standing counts.
    pairs = [
        pair for pair in pairs if clusters[pair[0]] != clusters[pair[1]] or (clusters == clusters[pair[0]]).sum() == 2
    ]
    twins = clusters.copy()
    for first, second in pairs:
        clusters[clusters == clusters[second]] = clusters[first]
    importance, ranking = held_out_importance(validation, best, clusters), rank_columns(validation, best)
    diffuse = not method.selects and len(table.names) > len(table.y)
    keys = table.X.columns.get_indexer(key_columns(importance, ranking, diffuse) if has_lead else []).tolist()
    others = [column for column in fit.ranked[: 10 * SHOWN] if twins[column] not in twins[keys]]
    shapes = find_shapes(table, keys, others, validation.seed)
    paired = {table.names[column] for pair in pairs for column in pair}
    for key, name in zip(keys, shapes, strict=True):
        opposed = method.linear and SIGNS.get(shapes[name], 0) * fit.coefficients[key] < 0
        shapes[name] = UNCLEAR if name in paired or opposed else shapes[name]
    signs = dict.fromkeys(paired, 0) | {name: SIGNS.get(shape, 0) for name, shape in shapes.items()}
    columns = [replace(column, direction=signs.get(column.name, column.direction)) for column in ranking.columns]
    named = [(table.names[first], table.names[second]) for first, second in pairs if {first, second} & set(keys)]
    return Answer(importance, ranking.selector, columns, shapes, named)


def _cluster_numbers(table: TableRows, diagnosis: Diagnosis | None) -> np.ndarray:
    """For each column, a number that it shares with its near copies. Shuffled alone, they would hide one another."""
    numbers = np.arange(table.X.shape[1])
    for cluster in diagnosis.clusters if diagnosis else []:
        members = table.X.columns.get_indexer(cluster.terms)
        numbers[members[members >= 0]] = members.max()
    return numbers


def held_out_importance(validation: Validation[TableRows], name: str, clusters: np.ndarray) -> list[Importance]:
    table, plan = validation.rows, validation.plan
    pairs = [(split, fold.fits[name]) for split, fold in zip(plan.outer, validation.folds, strict=True) if fold.fits]
    rises = np.array(parallel_map(lambda pair: _shuffle(table, *pair, clusters), pairs))
    test_to_train = sum(len(split.test) for split, _ in pairs) / sum(len(split.train) for split, _ in pairs)
    means = rises.mean(axis=0)
    strength = validation.fits[name].strength + np.mean([fit.strength for _, fit in pairs], axis=0)
    tried = np.flatnonzero(rises.any(axis=0))
    found = []
    for cluster in tried[np.argsort(-means[tried], kind="stable")[:SHOWN]]:
        members = np.flatnonzero(clusters == cluster)
        names = table.names[members[np.argsort(-strength[members], kind="stable")]].tolist()
        spread = Spread.across_folds(rises[:, cluster], test_to_train)
        found.append(Importance(names, spread.around(float(means[cluster]))))
    return found


def _shuffle(table: TableRows, split: Split, fit: Fitted, clusters: np.ndarray) -> np.ndarray:
    """For each cluster, how much the log loss or RMSE of one fold rises."""
    random = np.random.default_rng(split.seed)
    rows = random.permutation(split.test)[: max(SHUFFLED_ROWS, len(split.test) // 5)]
    copies = min(10, max(1, SHUFFLED_ROWS // len(rows)))
    matrix = np.asfortranarray(np.tile(fit.encode(table.X.iloc[rows]), (copies, 1)))
    rows, size = np.tile(rows, copies), len(rows)
    y, weights = table.observed.y[rows], table.observed.weights[rows]
    order = np.concatenate([random.permutation(size) for _ in range(copies)])

    def loss() -> float:
        return table.target.metrics.mean_loss(y, table.observed.expected(fit.predictor.predict(matrix), rows), weights)

    of_terms, before = clusters[fit.sources], loss()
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


@dataclass(frozen=True)
class Ranking:
    selector: str | None
    columns: list[Ranked]


def rank_columns(validation: Validation[TableRows], best: str) -> Ranking:
    """The final selection, then the columns that only some folds chose."""
    table, fits, methods = validation.rows, validation.fits, validation.methods
    selecting = [name for name in validation.names if methods[name].selects]
    selector = max(selecting, key=lambda name: methods[name].precedence, default=None)
    fit, shares = fits[selector or best], validation.frequency(selector or best)
    others = np.flatnonzero(~fit.used & (shares > 0))
    runners_up = others[np.argsort(-shares[others], kind="stable")][:10]
    order = np.r_[fit.ranked if selector else fit.ranked[:SHOWN], runners_up]
    forests = [fits[name] for name in validation.names if not np.isnan(fits[name].importances).all()]
    on_the_same = (forest for forest in forests if (forest.used == fit.used).all())
    forest = next(on_the_same, next((forest for forest in forests if forest.used.all()), None))
    categorical = table.categorical
    numeric = np.flatnonzero(~categorical)
    asked = order[~categorical[order]][:200]
    found = near_twins(table.codes[:, numeric], np.searchsorted(numeric, asked)) if len(asked) else []
    twins = {column: [table.names[numeric[j]] for j, _ in own[:10]] for column, own in zip(asked, found, strict=True)}
    signs = np.sign(np.nan_to_num(fit.coefficients)) * ~categorical * (table.target.outputs == 1)
    in_folds = [fold.fits[selector or best].coefficients for fold in validation.folds if fold.fits]
    signs *= np.mean(signs * np.nan_to_num(in_folds) < 0, axis=0) < 0.1
    outputs = _strongest_outputs(fit, table, order)
    columns = [
        Ranked(
            name=table.names[column],
            selected=bool(selector and fit.used[column]),
            frequency=float(shares[column]),
            coefficient=float(fit.coefficients[column]),
            output=outputs.get(column),
            direction=int(signs[column]),
            forest_importance=float(forest.importances[column]) if forest and forest.used[column] else np.nan,
            twins=twins.get(column, []),
        )
        for column in order
    ]
    return Ranking(selector, columns)


def _strongest_outputs(fit: Fitted, table: TableRows, columns: np.ndarray) -> dict[int, int]:
    """Of many classes, the one whose score each column moves most."""
    model = fit.predictor
    if table.target.outputs == 1 or not isinstance(model, Linear):
        return {}
    matrix, sources = fit.encode(table.X), fit.sources
    parts = ((column, sources == column) for column in columns.tolist() if fit.used[column])
    return {column: int((matrix[:, own] @ model.coefficients[:, own].T).std(axis=0).argmax()) for column, own in parts}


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
