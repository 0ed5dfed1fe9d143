"""Data sets, in memory and in files."""

from qtn.data.coercion import as_dataset
from qtn.data.dataset import Dataset
from qtn.data.files import find_splits, read_dataset, write_dataset
from qtn.data.readers import AbstractReader, Reading
from qtn.data.vocabulary import Tokens

__all__ = [
    "AbstractReader",
    "Dataset",
    "Reading",
    "Tokens",
    "as_dataset",
    "find_splits",
    "read_dataset",
    "write_dataset",
]
