"""Solving one penalised problem."""
