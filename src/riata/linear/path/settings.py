"""Former names, until their last callers have moved."""

from riata.linear.settings import NotFinite, Settings  # noqa: F401
