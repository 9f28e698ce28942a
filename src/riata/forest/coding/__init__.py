"""Columns as small ordered integers."""
