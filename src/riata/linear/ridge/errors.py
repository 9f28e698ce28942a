"""Former names, until their last callers have moved."""

from riata.linear.ridge.inference import DeferredInference, Inference, Unavailable  # noqa: F401
from riata.linear.ridge.validation import generalized_cv, held_out, leave_one_out, ridge_grid  # noqa: F401

Evidence = DeferredInference
