"""Delimited text: its encoding, its dialect, its rows and its numbers."""
