"""Collinearity diagnostics."""

from riata.diagnostics.correlation import near_twins
from riata.diagnostics.diagnosis import diagnose, diagnose_moments
from riata.diagnostics.findings import Cluster, Comparison, Dependency
from riata.diagnostics.inflation import prune_by_vif
from riata.diagnostics.result import Diagnosis

__all__ = [
    "Cluster",
    "Comparison",
    "Dependency",
    "Diagnosis",
    "diagnose",
    "diagnose_moments",
    "near_twins",
    "prune_by_vif",
]
