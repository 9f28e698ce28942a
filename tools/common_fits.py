"""Small fits that compile the kernels of a study of numbers or classes, in two processes of about equal work.

They use the engines alone, so that the build needs neither scikit-learn nor pandas.
"""

from __future__ import annotations

from concurrent.futures import ProcessPoolExecutor

import numpy as np

random = np.random.default_rng(0)
X = random.normal(size=(300, 20))
y = X[:, :5].sum(axis=1) + random.normal(size=len(X))


def validate(family: str, target: np.ndarray) -> None:
    from riata.linear.design.rows import Block
    from riata.linear.families.registry import family_named
    from riata.linear.path import validation
    from riata.linear.path.fitter import Fitter
    from riata.linear.settings import Settings

    halves = np.array_split(np.arange(len(X)), 2)
    settings, splits = Settings.plain(X.shape[1], family=family_named(family)), [tuple(halves), tuple(halves[::-1])]
    block = Block.of(X, target, np.ones(len(X)), settings.family)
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


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for job in [pool.submit(linear), pool.submit(forests)]:
            job.result()
