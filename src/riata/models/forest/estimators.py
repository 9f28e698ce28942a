"""The kinds of forest."""

from riata.models.forest.classifier import RandomForestClassifier
from riata.models.forest.regressor import RandomForestRegressor
from riata.models.forest.survival import RandomSurvivalForest

__all__ = ["RandomForestClassifier", "RandomForestRegressor", "RandomSurvivalForest"]
