"""Where a study's rows come from: a table in memory, or files that are read a batch at a time."""
