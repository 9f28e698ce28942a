"""How well risks and survival curves predict times to an event, some of which are censored."""
