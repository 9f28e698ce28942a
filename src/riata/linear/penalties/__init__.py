"""The penalties, one a file. They see standardised coefficients, never X."""
