"""The forest estimators."""
