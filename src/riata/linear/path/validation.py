"""Cross-validation of a path. Each fold learns its own means, scales and adaptive factors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from riata.linear.arrays import Floats, Indices, Mask
from riata.linear.design import rows as passes
from riata.linear.design.moments import Moments, StackedMoments
from riata.linear.design.rows import Block
from riata.linear.path.fitter import SATURATED, Fitter, Guide, Sample
from riata.linear.path.screening import FEW
from riata.linear.path.solution import NONE, Solution
from riata.linear.settings import Settings
from riata.runtime.compiling import kernel
from riata.runtime.threads import parallel_map


class Increment(NamedTuple):
    """Held-out rows, under a loss that joins rows. Theirs is what they add to the training rows' loss.

    For Cox's this is the cross-validated partial likelihood (Verweij and van Houwelingen, 1993).
    """

    train: Block
    both: Block


Split = tuple[Indices, Indices]
HeldOut = Sample | Increment
Fold = Callable[[], tuple[Sample, HeldOut]]  # gives the training and the held-out sample when they are needed
_GROWTH = 20  # alphas added at a time
_DEEPEST = 1e-10  # the smallest alpha over the largest
_LARGEST_EFFECT = 5.0  # on any training row's predictor, of a forced column that separates a fold
_OVERFITTED = 1.25  # times the least held-out loss, if that is also more than the empty model's
_FLAT = 1e-4  # a curve that falls by less than this share in a step has reached its floor


class Validated(NamedTuple):
    solution: Solution  # on all rows
    mean_loss: Floats
    se_loss: Floats
    fold_losses: Floats
    worst_violations: Floats  # over the folds
    limited: Indices  # forced columns that separate the outcomes in some fold


class _Score(NamedTuple):
    losses: Floats
    weight: float
    violations: Floats
    limited: Indices
    end: Solution | None


@kernel
def _mark_subset(train: Indices, test: Indices, subset: int, subsets: Indices, seen: Mask) -> bool:
    """Mark the test rows as `subset`, if no other subset has any of them and the training rows are exactly the rest."""
    if len(train) + len(test) != len(subsets):
        return False
    for row in train:
        seen[np.uint64(row)] = True
    for row in test:
        seen[np.uint64(row)] = subsets[np.uint64(row)] < 0
    covered = 0
    for row in range(len(seen)):
        covered += seen[row]
    if covered == len(subsets):
        for row in test:
            subsets[np.uint64(row)] = subset
    return covered == len(subsets)


def folds_of_rows(block: Block, splits: Sequence[Split]) -> list[Fold]:
    def fold(split: Split) -> tuple[Sample, HeldOut]:
        in_train, in_test = (np.bincount(rows, minlength=block.design.rows) for rows in split)
        train = block.reweighted(in_train)
        if block.response.family.row_separable:
            return train, block.reweighted(in_test)
        both = in_train + in_test
        return train, Increment(train, block if (both == 1).all() else block.reweighted(both))

    return [partial(fold, split) for split in splits]


def _folds_of_subsets(subsets: StackedMoments, count: int) -> list[Fold]:
    return [
        partial(lambda subset: (subsets.pooled(without=subset), subsets.only(subset)), subset)
        for subset in range(count)
    ]


def folds_of_moments(block: Block, splits: Sequence[Split]) -> tuple[Moments, list[Fold]]:
    """The whole sample and the folds. One pass serves each run of splits whose test rows do not overlap."""
    design, response = block.design, block.response
    most = max(2, min(64, int(max(design.size, 4e6) / (design.columns + 2) ** 2)))
    whole, folds = None, list[Fold]()
    while len(folds) < len(splits):
        labels, count = np.full(design.rows, -1), 0
        for train, test in splits[len(folds) : len(folds) + most]:
            if not _mark_subset(train, test, count, labels, np.zeros(design.rows, bool)):
                break
            count += 1
        if count:
            labels[rest := labels < 0] = count
            subsets = design.moments(response.targets, response.weights, labels, count + int(rest.any()))
            whole = whole or subsets.pooled()
            folds += _folds_of_subsets(subsets, count)
        else:
            (of_rows,) = folds_of_rows(block, splits[len(folds) : len(folds) + 1])
            folds.append(partial(_as_moments, of_rows))
    return whole or passes.moments(block), folds


def _as_moments(fold: Fold) -> tuple[Sample, Sample]:
    train, test = fold()
    assert isinstance(train, Block) and isinstance(test, Block)
    return train.reduce(passes.moments, Moments.merge), test.reduce(passes.moments, Moments.merge)


def held_out_loss(test: HeldOut, solution: Solution, tasks: int = 1) -> tuple[Floats, float]:
    """The mean squared error or deviance at each alpha, and the rows' weight. Several targets' are averaged."""
    if isinstance(test, Moments):
        errors = test.mean_squared_errors(solution.coefs, solution.columns, solution.center, solution.levels)
        return errors.sum(axis=1) / tasks, test.weight
    points = np.concatenate([solution.coefs, solution.levels[:, :, None]], axis=2).reshape(
        -1, len(solution.columns) + 1
    )
    if isinstance(test, Increment):
        losses, weight = passes.added_deviance(solution.columns, solution.center, points, test.train, test.both)
    else:
        losses, weight = test.reduce(
            partial(passes.deviance, solution.columns, solution.center, points), passes.add_pairs
        )
    return losses / (tasks * weight or 1), weight


def _finite_fit(
    fitter: Fitter, settings: Settings, alphas: Floats, start: Solution | None, guide: Guide | None
) -> tuple[Solution, Indices]:
    """A fold's path, and the forced columns that had to be given bounds because they separate its outcomes.

    Their coefficients would otherwise stop wherever rounding left them, and so would the held-out loss.
    """
    solution, limited = fitter.follow(guide, start) if guide else fitter.solve(alphas, start), NONE
    while len(solution.separating):
        columns = np.setdiff1d(solution.separating[settings.factors[solution.separating] == 0], limited)
        if not len(columns):
            break
        limits = np.full(len(settings.factors), np.inf)
        limits[columns] = [_LARGEST_EFFECT / fitter.largest_deviation(column) for column in columns]
        settings = replace(
            settings, lower=np.maximum(settings.lower, -limits), upper=np.minimum(settings.upper, limits)
        )
        solution, limited = Fitter(fitter.sample, settings).solve(alphas, start), np.union1d(limited, columns)
    return solution, limited


def cross_validate(
    whole: Fitter,
    folds: Sequence[Fold],
    settings: Settings,
    alphas: Floats,
    grow: bool,
    each: Callable[..., list[Any]] = parallel_map,
    cut_short: bool = False,
) -> Validated:
    """With `grow`, the geometric grid is continued for as long as the loss is still falling at its end.

    With `cut_short` too, a deep grid whose last fits are the costliest ends once they are plainly overfitted.
    `each` maps a function over the whole sample and the folds.
    """
    rows_per_weight = whole.count / whole.sample.weight if isinstance(whole.sample, Moments) else 0.0

    def score(alphas: Floats, guide: Guide | None, task: tuple[Fold | None, Solution | None]) -> _Score | Solution:
        fold, start = task
        if fold is None:
            return guide.solution if guide else whole.solve(alphas, start)
        train, test = fold()
        count = train.weight * rows_per_weight if isinstance(train, Moments) else None
        solution, limited = _finite_fit(Fitter(train, settings, count), settings, alphas, start, guide)
        return _Score(
            *held_out_loss(test, solution, settings.tasks),
            solution.violations,
            limited,
            solution.last() if grow else None,
        )

    parts: list[Validated] = []
    starts: list[Solution | None] = [None] * (len(folds) + 1)
    costly = not settings.family.quadratic and len(whole.penalty.lower) > FEW and alphas[-1] < 1e-3 * alphas[0]
    cuts = np.unique(len(alphas) * np.arange(4, 10) // 10) if cut_short and grow and costly else NONE
    grid, *later = filter(len, np.split(alphas, cuts))
    while True:
        guide = whole.guide(grid, starts[0]) if whole.can_guide else None
        solution, *scores = each(partial(score, grid, guide), zip([None, *folds], starts, strict=True))
        assert isinstance(solution, Solution)
        kept = [item for item in scores if isinstance(item, _Score)]
        parts.append(_averaged(solution, kept))
        curve = np.concatenate([part.mean_loss for part in parts])
        falling = len(curve) > 1 and curve.argmin() == len(curve) - 1 and curve[-1] < (1 - _FLAT) * curve[-2]
        # Squared error can fall until rounding shows. Separable classes would only grow ever more certain.
        perfect = curve[-1] < 1e-12 * curve[0] if settings.family.quadratic else solution.explained[-1] > SATURATED
        if later and curve[-1] <= max(_OVERFITTED * curve.min(), curve[0]):
            grid = later.pop(0)
        elif grow and falling and not perfect and grid[-1] > _DEEPEST * alphas[0]:
            grid = grid[-1] * (alphas[1] / alphas[0]) ** np.arange(1, max(2, _GROWTH * len(alphas) // 100) + 1)
        else:
            break
        starts = [solution, *(item.end for item in kept)]
    if len(parts) == 1:
        return parts[0]
    measures = (np.concatenate([part[field] for part in parts], axis=-1) for field in range(1, 5))
    mean, error, losses, violations = measures
    return Validated(
        Solution.joined([part.solution for part in parts]), mean, error, losses, violations, parts[0].limited
    )


def _averaged(solution: Solution, scores: list[_Score]) -> Validated:
    losses, weights = np.array([score.losses for score in scores]), np.array([score.weight for score in scores])
    shares = weights / weights.sum()
    mean = shares @ losses
    error = np.hypot.reduce(np.sqrt(shares / max(np.count_nonzero(weights) - 1, 1))[:, None] * (losses - mean))
    violations = np.array([score.violations for score in scores]).max(axis=0)
    limited = np.concatenate([score.limited for score in scores])
    return Validated(solution, mean, error, losses, violations, np.unique(limited) if len(limited) else NONE)
