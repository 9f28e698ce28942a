"""Ridge and least squares as scikit-learn estimators, with their standard errors."""

from riata.models.linear.ridge.estimators import LinearRegression, Ridge, RidgeCV

__all__ = ["LinearRegression", "Ridge", "RidgeCV"]
