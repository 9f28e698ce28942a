"""The kinds of saved model, by their names in model.riata."""

from riata.study.storage.predictors import Additive, Forest, Linear, Predictor, SurvivalForest
from riata.study.storage.residual_forest import ResidualForest

PREDICTORS: dict[str, type[Predictor]] = {
    own.kind: own for own in (Linear, Additive, Forest, SurvivalForest, ResidualForest)
}
