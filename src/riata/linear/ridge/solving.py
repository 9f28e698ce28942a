"""Former names, until their last callers have moved."""

from riata.linear.ridge.solver import DIRECT_LIMIT, RIDGE_CONDITION, SOLVERS, RidgeSolver, direct_solver  # noqa: F401

RidgeProblem = RidgeSolver
