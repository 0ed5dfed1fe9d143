"""Data sets, in memory and in files."""

from qtn.data.dataset import Dataset

__all__ = ["Dataset"]
