"""The path functions and the linear estimators."""
