"""The sentences that the page, the manuscript and the terminal share."""
