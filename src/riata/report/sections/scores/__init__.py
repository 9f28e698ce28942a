"""The panels on how well a model predicts."""
