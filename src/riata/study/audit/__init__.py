"""What must be known of a table before any model is scored on it."""
