"""Following the solutions as the penalty falls."""
