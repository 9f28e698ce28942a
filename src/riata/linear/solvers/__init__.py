"""Solving one penalised objective."""
