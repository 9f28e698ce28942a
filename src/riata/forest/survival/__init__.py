"""What a survival forest adds to the others: log-rank scores to split on, and leaves that hold times."""
