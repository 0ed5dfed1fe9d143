"""Data sets, in memory and in files."""

from qtn.data.dataset import Dataset
from qtn.data.files import find_splits, read_dataset, write_dataset

__all__ = ["Dataset", "find_splits", "read_dataset", "write_dataset"]
