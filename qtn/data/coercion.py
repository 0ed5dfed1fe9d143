"""Whatever a user passes as data, as a `Dataset`."""

from typing import Any

import numpy as np

from qtn.data.binary import frame_table
from qtn.data.columns import to_dataset
from qtn.data.dataset import Dataset
from qtn.data.labels import Spellings
from qtn.data.table import Request


def as_dataset(data: Any, *, labelled: bool | None = None, label_spellings: Spellings = None) -> Dataset:
    """A `Dataset` from itself, one string, a list of strings or pairs, rows of numbers or a data frame.

    A frame reads as its file would, and the options are those of `read_dataset`.

    >>> as_dataset("fine film"), as_dataset([[0.1, 0.2, 0.3]])
    (Dataset(1 texts), Dataset(1 rows of features))
    """
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str):
        return Dataset([data])
    if hasattr(data, "columns"):
        return to_dataset(
            frame_table(data), Request("the data frame", labelled=labelled, spellings=label_spellings)
        )
    return Dataset(features=data) if _starts_with_number(data) else Dataset(data)


def _starts_with_number(data: Any) -> bool:
    while isinstance(data, list | tuple) and data:
        data = data[0]
    dtype = getattr(data, "dtype", None)
    return isinstance(data, int | float) or (isinstance(dtype, np.dtype) and dtype.kind in "biuf")
