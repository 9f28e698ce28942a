"""The lasso, and a forest for what it leaves: straight trends stay exact, and curves and interactions are added."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from riata.language import Message
from riata.report.results import Method
from riata.study.learners.base import Fitted, Learner
from riata.study.learners.forest import PILOT_ROWS, SURE_EVIDENCE, RandomForest, tune
from riata.study.learners.linear import LASSO
from riata.study.rows.base import Training
from riata.study.rows.table import TableTraining
from riata.study.storage.predictors import Forest, Linear
from riata.study.storage.residual_forest import Lines, ResidualForest
from riata.targets import Target


class ForestOfResiduals(Learner):
    """Unless the forest's pilot surely predicts the residuals, the model is the lasso itself."""

    name = "residual_forest"

    def suits(self, target: Target) -> bool:
        return ResidualForest.suits(target)

    def fit(self, training: Training) -> Fitted:
        # The forest takes missing numbers as they are, and makes up for the mean that the lasso gives them.
        lasso, codes = LASSO.fit_with_means(training), training.encoder("codes")
        assert isinstance(training, TableTraining) and isinstance(lasso.predictor, Linear)
        residuals = training.with_y(training.y - lasso.predict(training.X))
        settings, evidence = tune(residuals)
        if evidence < SURE_EVIDENCE:
            alone = LASSO.fit(training)
            return replace(alone, same_as=LASSO.name, settings=alone.settings | {"trees": 0}, tuning=None)
        forest = RandomForest(settings).fit(residuals)
        assert isinstance(forest.predictor, Forest)
        # Strength has the variance of both parts, so that a column which only the forest needs is ranked too.
        explained = evidence / min(training.size, PILOT_ROWS) * residuals.y.var()
        return replace(
            forest,
            encoder=codes.with_limits_of(training.encoder("indicators")),
            predictor=ResidualForest(
                training.target, Lines.of(lasso.predictor, lasso.encoder, codes), forest.predictor
            ),
            strength=np.sqrt(lasso.strength**2 + explained * forest.importances),
            importances=np.full(len(training.names), np.nan),
            settings=lasso.settings | forest.settings,
        )

    def describe(self, target: Target, rows: int) -> Method:
        forest = RandomForest().describe(target, rows)
        return Method(
            Message("Lasso + residual forest"),
            Message("A lasso, plus a random forest for the curves and interactions that it leaves unexplained."),
            tuned=True,
            statements=(
                *forest.statements,
                Message(
                    "The residual forest (Zhang, Nettleton and Zhu, 2019) was grown on a lasso's residuals and added "
                    "to it, where a pilot forest clearly predicted them."
                ),
            ),
            papers=(
                *forest.papers,
                "Zhang H, Nettleton D, Zhu Z (2019). Regression-enhanced random forests. arXiv:1904.10416.",
            ),
        )
