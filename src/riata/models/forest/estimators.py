"""The kinds of forest."""

from riata.models.forest.classifier import RandomForestClassifier
from riata.models.forest.regressor import RandomForestRegressor

__all__ = ["RandomForestClassifier", "RandomForestRegressor"]
