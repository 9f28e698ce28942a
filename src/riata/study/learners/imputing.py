"""Missing numbers filled in from the other columns, where the inner folds show that to predict better than the mean."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from riata.models.linear.results import CVPath
from riata.study.rows.base import Training
from riata.study.rows.table import TableTraining
from riata.terms.imputation import Regression, imputed, learn_imputation

MOST_COLUMNS = 30
MOST_ROWS = 5_000
# The share of a column's variance that imputing must restore, to be worth a model that needs more columns.
LEAST_RESTORED = 0.01

Completed = tuple[Training, dict[str, Regression]]


def completed(training: Training, validate: Callable[[Training], CVPath]) -> Completed:
    """The rows to fit on, and the regressions that filled them. `validate` is tried with and without those."""

    # None stands for the rows as they are: rows that remembered themselves would outlive their fold.
    def decide() -> Completed | None:
        if not isinstance(training, TableTraining) or not (regressions := _regressions(training)):
            return None
        filled = replace(training, X=imputed(training.X, regressions))
        filled.once(completed, lambda: None)
        return (filled, regressions) if is_gain(validate(training), validate(filled)) else None

    return training.once(completed, decide) or (training, {})


def is_gain(before: CVPath, after: CVPath) -> bool:
    """Whether the least loss falls by over half a standard error, on the same folds."""
    gains = before.fold_losses[:, before.index_min] - after.fold_losses[:, after.index_min]
    return bool(gains.mean() > 0.5 * gains.std(ddof=len(gains) > 1) / len(gains) ** 0.5)


def _regressions(training: TableTraining) -> dict[str, Regression]:
    """For the columns whose gaps hide the most of the target."""
    encoder = training.encoder("indicators")
    numeric = encoder.sources_[~encoder.categorical_]
    shares = training.X.isna().to_numpy().mean(axis=0)
    if not len(gappy := numeric[shares[numeric] >= LEAST_RESTORED]):
        return {}
    rows = np.sort(np.random.default_rng(training.seed).permutation(training.size)[:MOST_ROWS])
    X = encoder.limited(training.X.iloc[rows])
    hidden = shares[gappy] * training.target.association(X.iloc[:, gappy].to_numpy(), training.y[rows]) ** 2
    gappy = gappy[np.argsort(-hidden, kind="stable")[:MOST_COLUMNS]]
    missing = dict(zip(training.names[gappy], shares[gappy], strict=True))
    found = learn_imputation(X, missing).items()
    return {name: own for name, own in found if missing[name] * (1 - own.spread**2 / X[name].var()) >= LEAST_RESTORED}
