"""Tuning and fitting one model to a source of encoded rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from riata.blocks import Batch, Source
from riata.blocks.columns import filled
from riata.linear.design.moments import Moments
from riata.models.linear.dataset import prepare
from riata.models.linear.fitting import cv_path_of
from riata.models.linear.options import Options
from riata.models.linear.paths import cv_path, fit_path
from riata.models.linear.results import CVPath, Path
from riata.study.batches import gathered, is_small
from riata.study.predictors import Forest, Linear, Predictor

FOLDS = 10
# With more terms, the products of all pairs would take more memory than the rows.
WIDE_TERMS = 1_000
MOST_HELD_CELLS = 50_000_000
TREES = 100
MOST_LEAVES = 10_000


@dataclass(frozen=True)
class Recipe:
    """`l1_ratio` is None for a forest, which needs to know the terms that are `categorical`."""

    family: str
    classes: int
    l1_ratio: float | None
    categorical: np.ndarray
    seed: int


@dataclass(frozen=True)
class Learned:
    """A model, with the `means` that fill its missing numbers and the classes that were `present` in its rows.

    `strength` is each term's standardised coefficient, or its importance. `tuned` is for y divided by `scale`.
    """

    predictor: Predictor
    means: np.ndarray | None
    present: np.ndarray | None
    strength: np.ndarray
    settings: dict[str, float]
    tuned: CVPath | None = None
    scale: float = 1.0
    rows: int = 0  # where the pass for the moments has counted them

    def predict(self, X: np.ndarray, classes: int) -> np.ndarray:
        X = np.asarray(X)  # stacking refuses infinity
        outputs = self.predictor.predict(X if self.means is None else np.asarray(filled(X, self.means)))
        if self.present is None:
            return outputs
        probabilities = np.zeros((len(X), classes))
        probabilities[:, self.present] = outputs
        return probabilities


def learn(source: Source, recipe: Recipe, alpha: float | None = None) -> Learned:
    """A linear model's penalty is `alpha`, or else that of the least cross-validated loss."""
    if recipe.l1_ratio is None:
        return _forest(source, recipe)
    options: dict[str, Any] = {"family": recipe.family, "l1_ratio": recipe.l1_ratio}
    folds = FOLDS if source.rows is None else min(FOLDS, max(2, source.rows // 3))
    # The elastic net's mix, and ridge's grid, would otherwise depend on the units of y.
    scaled = recipe.family == "gaussian" and recipe.l1_ratio < 1
    source, means, scale = replace(source, moments=None), None, 1.0
    data: dict[str, Any] = {"X": source}
    if len(recipe.categorical) > WIDE_TERMS or (recipe.family != "gaussian" and is_small(source)):
        means, deviation = _means(source)
        scale = deviation if scaled else 1.0
        source = source.map(partial(_filled_and_scaled, means, scale))
        data = gathered(source) if is_small(source, MOST_HELD_CELLS) else {"X": source}
    else:
        source.impute = True

    tuned = None
    if alpha is not None:
        path, index = fit_path(data["X"], data.get("y"), alphas=[alpha], **options), 0
    else:
        if scaled and means is None:
            tuned, scale = _tuned_on_scaled_moments(source, Options(**options), folds, recipe.seed)
        else:
            tuned = cv_path(**data, cv=folds, random_state=recipe.seed, **options)
        path, index = tuned.path, tuned.index_min
    if means is not None:
        return replace(_linear(path, index, scale, means), tuned=tuned)
    assert source.moments
    means, rows = source.moments.mean[: len(recipe.categorical)], round(source.moments.weight)
    return replace(_linear(path, index, scale, means), tuned=tuned, rows=rows)


def _linear(path: Path, index: int, scale: float, means: np.ndarray) -> Learned:
    coefficients, intercepts = np.atleast_2d(path.coefs[index]) * scale, np.atleast_1d(path.intercepts[index]) * scale
    standardized = coefficients * path.deviations
    strength = np.take_along_axis(standardized, np.abs(standardized).argmax(axis=0)[None], axis=0)[0]
    # The penalty that gives this same fit to y in its own units.
    l1, l2 = path.alphas[index] * path.l1_ratio * scale, path.alphas[index] * (1 - path.l1_ratio)
    settings = {"alpha": float(l1 + l2), "l1_ratio": float(l1 / (l1 + l2)) if l1 + l2 else path.l1_ratio}
    return Learned(Linear(path.family, intercepts, coefficients), means, path.classes, strength, settings, None, scale)


def _tuned_on_scaled_moments(source: Source, options: Options, folds: int, seed: int) -> tuple[CVPath, float]:
    """`cv_path` on y over its standard deviation, which is known only after the one pass."""
    data = prepare(source, None, options, cv=folds, seed=seed).with_unit_target()
    return cv_path_of(data), data.target_scale


def _means(source: Source) -> tuple[np.ndarray, float]:
    """Of X's columns, without NaN; and the standard deviation of y."""

    def merge(left: Any, right: Any) -> Any:
        return left[0] + right[0], left[1].merge(right[1])

    (sums, counts), y = source.reduce(_sums, merge)
    return sums / np.maximum(counts, 1), float(np.sqrt(y.cross[0, 0] / y.weight)) or 1.0


def _sums(batch: Batch) -> tuple[np.ndarray, Moments]:
    y = Moments(len(batch.y), batch.y.mean(keepdims=True), np.atleast_2d(batch.y.var() * len(batch.y)))
    return np.array([np.nansum(batch.X, axis=0), (~np.isnan(batch.X)).sum(axis=0)]), y


def _filled_and_scaled(means: np.ndarray, scale: float, batch: Batch) -> Batch:
    return batch._replace(X=filled(np.asarray(batch.X), means), y=batch.y if scale == 1 else batch.y / scale)


def _forest(source: Source, recipe: Recipe) -> Learned:
    from riata.models.forest.estimators import RandomForestClassifier, RandomForestRegressor

    rows = source.rows or 0
    forest = (RandomForestClassifier if recipe.classes else RandomForestRegressor)(
        TREES, categorical_features=recipe.categorical, random_state=recipe.seed
    )
    if is_small(source):
        forest.set_params(min_samples_leaf=1 + rows // MOST_LEAVES).fit(*gathered(source, ("X", "y")).values())
    else:
        forest.set_params(min_samples_leaf=5).fit(replace(source, names=None))
    present = getattr(forest, "classes_", None)
    return Learned(Forest.of(forest), None, present, forest.feature_importances_, {"trees": TREES})
