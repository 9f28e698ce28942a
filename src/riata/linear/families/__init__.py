"""The losses, one family a file. They see the linear predictor and the target, never X.

Only `response` loads Numba, so a saved model can predict without it.
"""
