"""Sending rows down the trees."""
