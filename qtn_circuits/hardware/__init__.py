"""Export to Quantinuum's ion traps: qubit reuse, offline compilation, costs, and counts to probabilities."""

from .estimate import Estimate
from .export import Export, export_programs
from .nexus import fetch
from .plot import plot_samples
from .summary import Summary

__all__ = ["Estimate", "Export", "Summary", "export_programs", "fetch", "plot_samples"]
