"""The former home of two names, which `study.large_diagnosis` still imports from here."""

from riata.diagnostics.inputs import too_small
from riata.diagnostics.missing import missing_note

__all__ = ["missing_note", "too_small"]
