"""Least squares beside ridge."""
