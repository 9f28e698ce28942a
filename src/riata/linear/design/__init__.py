"""X as the solvers see it, however it is stored."""
