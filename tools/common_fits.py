"""Small fits that compile the commonest kernels, as many as the cores can do side by side, and at least two.

They use the engines alone, so that the build needs neither scikit-learn nor pandas.
"""

from __future__ import annotations

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

random = np.random.default_rng(0)
X = random.normal(size=(300, 20))
y = X[:, :5].sum(axis=1) + random.normal(size=len(X))


def validate(family: str, target: np.ndarray, **options: Any) -> None:
    from riata.linear.design.rows import Block
    from riata.linear.families.registry import family_named
    from riata.linear.path import validation
    from riata.linear.path.fitter import Fitter
    from riata.linear.settings import Settings

    halves = np.array_split(np.arange(len(X)), 2)
    splits = [tuple(halves), tuple(halves[::-1])]
    settings = Settings.plain(X.shape[1], family=family_named(family), **options)
    block = Block.of(X, target, np.ones(len(X)), settings.family)
    if not settings.family.quadratic:
        block.response.curvature(np.zeros((1, len(X))))
    by_rows = block, validation.folds_of_rows(block, splits)
    sample, folds = validation.folds_of_moments(block, splits) if settings.family.quadratic else by_rows
    whole = Fitter(sample, settings)
    validation.cross_validate(whole, folds, settings, whole.grid(20), grow=False).solution.dense_coefs()


def forests() -> None:
    from riata.forest.coding.binning import find_bins
    from riata.forest.coding.codes import encode, has_infinity
    from riata.forest.explaining.shapley import shapley_values
    from riata.forest.growing.grower import grow
    from riata.forest.growing.joining import join
    from riata.forest.growing.response import Response
    from riata.forest.growing.sampling import out_of_bag_mask
    from riata.forest.growing.training import TrainingSet, TreeParameters
    from riata.forest.predicting.averaging import out_of_bag, predict

    response, seeds = Response.of_numbers(y, np.ones(len(X))), np.arange(4, dtype=np.uint64)
    of_frame = np.asfortranarray(X)
    of_frame.flags.writeable = False
    for table in (X, np.asfortranarray(X), of_frame):
        has_infinity(table)
        bins = find_bins(table, np.zeros(X.shape[1], bool))
        training = TrainingSet(bins, encode(table, bins), response, TreeParameters(5, 99, 2, 1, len(X)))
        forest = join(grow(training, seeds), bins, response.values)
        out_of_bag(forest, encode(forest.select(table), forest.bins), out_of_bag_mask(seeds, response.weights, len(X)))
        predict(forest, table), shapley_values(forest, table)


def linear() -> None:
    validate("binomial", y > 0)
    validate("gaussian", y)


LEVELS = np.arange(X.shape[1]) // 2  # a category's indicators are penalised as a group
JOBS = [
    linear,
    forests,
    partial(validate, "binomial", y > 0, column_groups=LEVELS),
    partial(validate, "gaussian", y, column_groups=LEVELS),
    partial(validate, "cox", np.column_stack([np.zeros(len(X)), np.exp(-y), X[:, -1] < 1])),
    partial(validate, "poisson", np.round(np.exp(y / 4))),
]

if __name__ == "__main__":
    from riata.runtime.threads import thread_count

    jobs = JOBS[: max(2, thread_count())]
    with ProcessPoolExecutor(len(jobs)) as pool:
        for running in [pool.submit(job) for job in jobs]:
            running.result()
