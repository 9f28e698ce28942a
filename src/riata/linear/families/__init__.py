"""The losses. They see the linear predictor and the target, never X."""
