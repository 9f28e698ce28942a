"""The ways of fitting that the commands compare."""
