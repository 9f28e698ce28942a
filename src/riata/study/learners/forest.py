"""The random forest of every command."""

from __future__ import annotations

import numpy as np

from riata.language import Message
from riata.report.results import Method
from riata.study.learners.base import Fitted, Learner
from riata.study.rows.base import Training
from riata.study.storage.predictors import Forest
from riata.targets import Target

# Keeps the forests of a long table within memory.
MOST_LEAVES = 10_000
STREAMED_LEAF = 5


def tree_count(rows: int) -> int:
    return 300 if rows <= 5000 else 100


class RandomForest(Learner):
    name = "forest"

    def fit(self, training: Training) -> Fitted:
        X, y, weights = training.matrix("codes")
        encoder, trees = training.encoder("codes"), tree_count(training.study_size)
        forest = training.target.forest(
            trees,
            min_samples_leaf=STREAMED_LEAF if y is None else 1 + len(y) // MOST_LEAVES,
            categorical_features=encoder.categorical_,
            random_state=training.seed,
        ).fit(X, y, sample_weight=weights)
        importances, columns = forest.feature_importances_, len(training.names)
        predictor, unknown = Forest.of(training.target, forest), np.full(columns, np.nan)
        return Fitted(encoder, predictor, np.ones(columns, bool), importances, unknown, importances, {"trees": trees})

    def describe(self, target: Target, rows: int) -> Method:
        return Method(
            Message("Random forest"),
            Message("The average of many decision trees. It can find curves and interactions."),
            statements=(Message("Each random forest (Breiman, 2001) had {trees:,} trees.", trees=tree_count(rows)),),
            papers=("Breiman L (2001). Random forests. Machine Learning 45, 5–32.",),
        )
