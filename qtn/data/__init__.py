"""Data sets, in memory and in files."""

from qtn.data.coercion import as_dataset
from qtn.data.dataset import Dataset
from qtn.data.files import find_splits, read_dataset, write_dataset

__all__ = ["Dataset", "as_dataset", "find_splits", "read_dataset", "write_dataset"]
