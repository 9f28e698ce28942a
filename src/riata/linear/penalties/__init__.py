"""The penalties, on standardised coefficients."""
