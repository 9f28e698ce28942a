"""Times to an event, which may be censored: their checked form, their curves, and the concordance of risks."""
