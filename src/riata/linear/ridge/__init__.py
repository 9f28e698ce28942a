"""Ridge and least squares, by decompositions."""
