"""From validated models to the typed results that a report shows."""
